// Gives each fuse.empty a home, in a result or in the arena, and copies each piece's steps with its
// arguments and its temporaries moved to where the caller has them. Loops and branches become the
// runtime's. A while_loop whose state `a` cannot be computed in place takes two turns at a time:
//
//   while (go) { b = turn(a); if (go) a = turn(b); else a = b; }

#include "compiler/pipeline/splice.h"

#include "compiler/analysis/layouts.h"
#include "compiler/memory/arena.h"
#include "dialects/fuse/control.h"
#include "dialects/fuse/turns.h"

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
    const auto &bindings = buffer.space == rt::Space::Result ? results : arguments;
    const Origin origin =
        buffer.space == rt::Space::Arena ? arena : std::get<Origin>(bindings[buffer.index]);
    buffer = {origin.space, origin.index, buffer.begin + origin.offset, buffer.bytes, buffer.dtype};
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

  void append(std::vector<rt::Step> &steps, llvm::ArrayRef<rt::Step> piece) const {
    for (const rt::Step &step : piece)
      std::visit(*this, steps.emplace_back(step).work);
  }

  llvm::ArrayRef<Binding> arguments;
  llvm::ArrayRef<Binding> results;
  Origin arena;
};

rt::Pointer conditionAt(const Binding &binding) {
  const auto &[space, index, offset] = std::get<Origin>(binding);
  return {{space, index, offset, 1}, offset};
}

int64_t bytesOf(Value value) { return fuse::sizeOf(value) * itemsize(fuse::dtypeOf(value)); }

/// The results of a call that its piece leaves in spare buffers.
llvm::SmallVector<Value> sparedResults(mlir::func::CallOp call) {
  auto piece =
      mlir::SymbolTable::lookupNearestSymbolFrom<mlir::func::FuncOp>(call, call.getCalleeAttr());
  llvm::SmallVector<Value> spared;
  for (auto fusion : piece.getOps<fuse::FusionOp>())
    if (fusion->hasAttr(fuse::kSettlesAttr))
      spared.push_back(call.getResult(fusion.getHome(0).getPosition()));
  return spared;
}

/// The last op that touches the memory that starts as `value`, and its operand there if it only
/// reads. The results of a call, a loop or a branch take over the memory of its first operands.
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

llvm::SmallVector<Whereabouts> whereaboutsOf(fuse::LaunchOp launch,
                                             llvm::ArrayRef<Binding> operands) {
  llvm::SmallVector<Whereabouts> all;
  for (auto [value, binding] : llvm::zip_equal(launch.getOperands(), operands)) {
    const auto *origin = std::get_if<Origin>(&binding);
    if (!origin)
      all.emplace_back(std::get<rt::KernelArgument>(binding));
    else if (origin->space == rt::Space::Argument)
      all.emplace_back(
          argumentLayout(launch->getParentOfType<mlir::func::FuncOp>(), origin->index));
    else if (origin->space == rt::Space::Result)
      all.emplace_back(resultLayout(origin->index, value));
    else
      all.emplace_back(arenaLayout(origin->offset, fuse::dtypeOf(value), fuse::shapeOf(value)));
  }
  return all;
}

class Splicer {
public:
  Splicer(const llvm::StringMap<Routine> &pieces, Launcher launcher)
      : pieces(pieces), launcher(launcher) {}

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

  /// `depth` is the number of counted loops around the block.
  std::vector<rt::Step> stepsOf(mlir::Block &block, int depth) {
    std::vector<rt::Step> steps;
    for (Operation &op : block.without_terminator()) {
      if (auto constant = llvm::dyn_cast<fuse::ConstantOp>(op)) {
        bindings[constant] = rt::Immediate{constant.getBits()};
      } else if (auto empty = llvm::dyn_cast<fuse::EmptyOp>(op)) {
        bindings[empty] = place(empty);
      } else if (auto call = llvm::dyn_cast<mlir::func::CallOp>(op)) {
        addCall(steps, call);
      } else {
        addControl(steps, llvm::cast<fuse::ControlOp>(op), depth);
      }
      for (auto [offset, bytes] : std::exchange(freedAfter[&op], {}))
        arena.release(offset, bytes);
    }
    return steps;
  }

  Origin place(Value empty) {
    auto [user, use] = lastUseOf(empty);
    if (llvm::isa<mlir::func::ReturnOp>(user))
      return {rt::Space::Result, static_cast<int>(use->getOperandNumber())};
    return reserve(bytesOf(empty), user);
  }

  Origin reserve(int64_t bytes, Operation *lastUser) {
    if (bytes == 0)
      return {};
    int64_t offset = arena.allocate(bytes);
    freedAfter[lastUser].push_back({offset, bytes});
    return {rt::Space::Arena, 0, offset};
  }

  llvm::SmallVector<Binding> bindingsOf(mlir::ValueRange values) const {
    return llvm::map_to_vector(values, [&](Value value) { return bindings.at(value); });
  }

  void addCall(std::vector<rt::Step> &steps, mlir::func::CallOp call) {
    const llvm::SmallVector<Binding> operands = bindingsOf(call.getOperands());
    for (auto [result, operand] : llvm::zip(call.getResults(), operands))
      bindings[result] = spares.lookup_or(result, operand);
    const Routine piece = pieces.lookup(call.getCallee());
    Relocation{operands, bindingsOf(call.getResults()), reserve(piece.arenaBytes, call)}.append(
        steps, piece.steps);
  }

  std::vector<rt::Step> stepsOf(mlir::Region &region, llvm::ArrayRef<Binding> operands, int depth) {
    auto control = llvm::cast<fuse::ControlOp>(region.getParentOp());
    for (auto [parameter, binding] : llvm::zip(control.getParameters(region), operands))
      bindings[parameter] = binding;
    return stepsOf(region.front(), depth);
  }

  void addControl(std::vector<rt::Step> &steps, fuse::ControlOp control, int depth) {
    Operation *op = control;
    const llvm::SmallVector<Binding> operands = bindingsOf(op->getOperands());
    if (auto loop = llvm::dyn_cast<fuse::ForLoopOp>(op)) {
      bindings[loop.getTurn()] = rt::Turn{depth};
      rt::Loop repeated{loop.getCount(), stepsOf(loop.getRegion(), operands, depth + 1)};
      if (!repeated.steps.empty())
        steps.push_back({std::move(repeated)});
    } else if (auto cond = llvm::dyn_cast<fuse::CondOp>(op)) {
      rt::Branch branch{conditionAt(operands.back()), stepsOf(cond.getIfTrue(), operands, depth),
                        stepsOf(cond.getIfFalse(), operands, depth)};
      if (!branch.steps.empty() || !branch.otherwise.empty())
        steps.push_back({std::move(branch)});
    } else if (auto launch = llvm::dyn_cast<fuse::LaunchOp>(op)) {
      steps.push_back(launcher(launch, whereaboutsOf(launch, operands)));
    } else {
      steps.push_back({rt::While{conditionAt(operands.front()),
                                 turnsOf(llvm::cast<fuse::WhileLoopOp>(op), operands, depth)}});
    }
    for (auto [result, binding] : llvm::zip(op->getResults(), operands))
      bindings[result] = binding;
  }

  /// One turn, or two if some of the state alternates with spare buffers.
  std::vector<rt::Step> turnsOf(fuse::WhileLoopOp loop, llvm::ArrayRef<Binding> operands,
                                int depth) {
    Operation *exit = loop.getBody()->getTerminator();
    auto last = llvm::dyn_cast_if_present<mlir::func::CallOp>(exit->getPrevNode());
    const llvm::SmallVector<Value> spared = last ? sparedResults(last) : llvm::SmallVector<Value>();
    auto positionOf = [](Value next) { return next.use_begin()->getOperandNumber(); };
    llvm::SmallVector<Binding> swapped(operands);
    for (Value next : spared)
      spares[next] = swapped[positionOf(next)] = reserve(bytesOf(next), loop);
    std::vector<rt::Step> steps = stepsOf(loop.getRegion(), operands, depth);
    if (spared.empty())
      return steps;

    rt::Branch second{conditionAt(swapped.front())};
    Relocation{bindingsOf(last.getOperands()), bindingsOf(last.getResults())}.append(
        second.otherwise, pieces.at(last.getCallee()).settling);
    for (Value next : spared)
      spares[next] = operands[positionOf(next)];
    second.steps = stepsOf(loop.getRegion(), swapped, depth);
    steps.push_back({std::move(second)});
    return steps;
  }

  const llvm::StringMap<Routine> &pieces;
  Launcher launcher;
  Arena arena;
  llvm::DenseMap<Value, Binding> bindings;
  /// For a result of a call that does not overwrite its operand: where it goes.
  llvm::DenseMap<Value, Binding> spares;
  llvm::DenseMap<Operation *, llvm::SmallVector<Range>> freedAfter;
};

} // namespace

std::vector<rt::Step> &Routine::stepsFor(fuse::FusionOp fusion) {
  return fusion->hasAttr(fuse::kSettlesAttr) ? settling : steps;
}

Routine splice(mlir::func::FuncOp function, const llvm::StringMap<Routine> &pieces,
               Launcher launcher) {
  return Splicer(pieces, launcher).run(function);
}

} // namespace fusec::compiler
