// Gives each fuse.empty a home, in a result or in the arena, and copies each piece's steps with its
// arguments and its temporaries moved to where the caller has them. A loop becomes an rt::Loop.

#include "compiler/pipeline/splice.h"

#include "compiler/memory/arena.h"

namespace fusec::compiler {
namespace {

using mlir::Operation;
using mlir::Value;

/// Where an array's first element lies: so many bytes from the origin of a buffer.
struct Origin {
  rt::Space space = rt::Space::Arena;
  int index = 0;
  int64_t offset = 0;
};

/// An array, or what fills the slot of a scalar.
using Binding = std::variant<Origin, rt::KernelArgument>;

/// Moves the steps of a piece into its caller's frame.
struct Relocation {
  void operator()(rt::Pointer &pointer) const {
    rt::Buffer &buffer = pointer.buffer;
    // A piece's results all overwrite its arguments, so no pointer leads to a Result.
    const Origin origin =
        buffer.space == rt::Space::Arena ? arena : std::get<Origin>(arguments[buffer.index]);
    buffer = {origin.space, origin.index, buffer.begin + origin.offset, buffer.bytes};
    pointer.offset += origin.offset;
  }

  void operator()(std::vector<rt::KernelArgument> &list) const {
    for (rt::KernelArgument &argument : list) {
      if (auto *pointer = std::get_if<rt::Pointer>(&argument))
        (*this)(*pointer);
      else if (auto *map = std::get_if<rt::TensorMap>(&argument))
        (*this)(map->first);
      else if (const auto *scalar = std::get_if<rt::ScalarArgument>(&argument))
        argument = std::get<rt::KernelArgument>(arguments[scalar->index]);
    }
  }

  void operator()(rt::Launch &launch) const { (*this)(launch.arguments); }
  void operator()(rt::HostCall &call) const { (*this)(call.arguments); }

  void operator()(rt::MatrixProduct &product) const {
    for (rt::Pointer *pointer :
         {&product.left.first, &product.right.first, &product.result.first, &product.workspace})
      (*this)(*pointer);
    if (product.bias)
      (*this)(*product.bias);
  }

  void operator()(auto & /*control*/) const { llvm_unreachable("a piece is straight-line code"); }

  llvm::ArrayRef<Binding> arguments;
  Origin arena;
};

/// The last op that touches the memory that starts as `value`, and its operand there if it only
/// reads. The results of a call or of a loop take over the memory of its first operands.
std::pair<Operation *, mlir::OpOperand *> lastUseOf(Value value) {
  while (!value.use_empty()) {
    mlir::OpOperand &use = *llvm::max_element(value.getUses(), [](auto &a, auto &b) {
      return a.getOwner()->isBeforeInBlock(b.getOwner());
    });
    if (use.getOperandNumber() >= use.getOwner()->getNumResults())
      return {use.getOwner(), &use};
    value = use.getOwner()->getResult(use.getOperandNumber());
  }
  return {value.getDefiningOp(), nullptr};
}

class Splicer {
public:
  explicit Splicer(const llvm::StringMap<Routine> &pieces) : pieces(pieces) {}

  Routine run(mlir::func::FuncOp function) && {
    for (auto [number, argument] : llvm::enumerate(function.getArguments())) {
      auto index = static_cast<int>(number);
      bindings[argument] = fuse::isScalar(argument) ? Binding(rt::ScalarArgument{index})
                                                    : Origin{rt::Space::Argument, index};
    }
    std::vector<rt::Step> steps = stepsOf(function.front(), 0);
    return {std::move(steps), arena.size()};
  }

private:
  struct Range {
    int64_t offset, bytes;
  };

  /// `depth` is the number of loops around the block.
  std::vector<rt::Step> stepsOf(mlir::Block &block, int depth) {
    std::vector<rt::Step> steps;
    for (Operation &op : block.without_terminator()) {
      if (auto constant = llvm::dyn_cast<fuse::ConstantOp>(op)) {
        bindings[constant] = rt::Immediate{constant.getBits()};
      } else if (auto empty = llvm::dyn_cast<fuse::EmptyOp>(op)) {
        bindings[empty] = place(empty);
      } else {
        auto operands =
            llvm::map_to_vector(op.getOperands(), [&](Value v) { return bindings.at(v); });
        if (auto loop = llvm::dyn_cast<fuse::ForLoopOp>(op))
          addLoop(steps, loop, operands, depth);
        else
          addCall(steps, llvm::cast<mlir::func::CallOp>(op), operands);
        for (auto [result, binding] : llvm::zip(op.getResults(), operands))
          bindings[result] = binding;
      }
      for (auto [offset, bytes] : freedAfter.lookup(&op))
        arena.release(offset, bytes);
    }
    return steps;
  }

  Origin place(Value empty) {
    auto [user, use] = lastUseOf(empty);
    if (llvm::isa<mlir::func::ReturnOp>(user))
      return {rt::Space::Result, static_cast<int>(use->getOperandNumber())};
    return reserve(fuse::sizeOf(empty) * itemsize(fuse::dtypeOf(empty)), user);
  }

  Origin reserve(int64_t bytes, Operation *lastUser) {
    if (bytes == 0)
      return {};
    int64_t offset = arena.allocate(bytes);
    freedAfter[lastUser].push_back({offset, bytes});
    return {rt::Space::Arena, 0, offset};
  }

  void addCall(std::vector<rt::Step> &steps, mlir::func::CallOp call,
               llvm::ArrayRef<Binding> operands) {
    Routine piece = pieces.lookup(call.getCallee());
    Relocation relocation{operands, reserve(piece.arenaBytes, call)};
    for (rt::Step &step : piece.steps)
      std::visit(relocation, steps.emplace_back(std::move(step)).work);
  }

  void addLoop(std::vector<rt::Step> &steps, fuse::ForLoopOp loop, llvm::ArrayRef<Binding> operands,
               int depth) {
    bindings[loop.getTurn()] = rt::Turn{depth};
    for (auto [parameter, binding] : llvm::zip_equal(loop.getParameters(), operands))
      bindings[parameter] = binding;
    rt::Loop repeated{loop.getCount(), stepsOf(*loop.getBody(), depth + 1)};
    if (!repeated.steps.empty())
      steps.push_back({std::move(repeated)});
  }

  const llvm::StringMap<Routine> &pieces;
  Arena arena;
  llvm::DenseMap<Value, Binding> bindings;
  llvm::DenseMap<Operation *, llvm::SmallVector<Range>> freedAfter;
};

} // namespace

Routine splice(mlir::func::FuncOp function, const llvm::StringMap<Routine> &pieces) {
  return Splicer(pieces).run(function);
}

} // namespace fusec::compiler
