// Variables become SSA values: a branch or a loop yields each variable from outside that it
// changes.

#include "compiler/pipeline/portable/import.h"

#include "dialects/fuse/emit_pointwise.h"
#include "dialects/simt/ops.h"
#include "runtime/core/shapes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/SetVector.h"

namespace fusec::compiler::portable {
namespace {

namespace scf = mlir::scf;
using Kind = Statement::Kind;
using llvm::ArrayRef;
using mlir::Type;
using mlir::Value;

llvm::SmallVector<Type> parameterTypes(mlir::Builder &builder, const TracedKernel &kernel,
                                       const Variant &variant) {
  Type pointer = builder.getType<simt::GlobalType>();
  Type index = builder.getIntegerType(variant.wide ? 64 : 32);
  llvm::SmallVector<Type> types;
  for (auto [parameter, given] : llvm::zip(kernel.parameters, variant.arguments)) {
    bool byValue = parameter.rank < 0 && given.isPlain;
    types.push_back(byValue ? builder.getIntegerType(itemsize(parameter.dtype) > 4 ? 64 : 32)
                            : pointer);
    types.append(2 * static_cast<size_t>(std::max(parameter.rank, 0)), index);
  }
  types.append(variant.rank, index);
  if (variant.checked)
    types.push_back(pointer);
  return types;
}

bool hasMeeting(const Statement &statement) {
  return llvm::is_contained({Kind::Shuffle, Kind::Ballot, Kind::Barrier, Kind::SubGroupBarrier},
                            statement.kind) ||
         llvm::any_of(statement.first, hasMeeting) || llvm::any_of(statement.second, hasMeeting);
}

class Importer {
public:
  Importer(KernelBuilder &builder, const TracedKernel &kernel, const Variant &variant)
      : builder(builder), kernel(kernel), variant(variant), values(kernel.variables.size() + 1),
        arithmetic(builder, variant.checked),
        accesses(builder, kernel, variant.checked ? builder.seat.parameters.back() : nullptr) {
    bindParameters();
    if (variant.checked)
      values[inBounds()] = builder.integer(builder.getI1Type(), 1);
  }

  void run() {
    // The last groups of a range may have threads to spare.
    Value isWanted;
    for (int axis = 0; axis < variant.rank && !kernel.cooperates; ++axis)
      isWanted = builder.both(
          isWanted, builder.less(id(IdKind::Global, axis, range[axis].getType()), range[axis]));
    builder.when(isWanted, {}, [&] {
      emit(kernel.body);
      return Values();
    });
    arithmetic.contract();
  }

private:
  /// One more variable, in a checked kernel: whether the thread has had no access skipped.
  [[nodiscard]] int inBounds() const { return static_cast<int>(kernel.variables.size()); }

  void bindParameters() {
    ArrayRef<Value> rest = builder.seat.parameters;
    auto take = [&](size_t count) {
      return Values(std::exchange(rest, rest.drop_front(count)).take_front(count));
    };
    for (auto [parameter, given] : llvm::zip(kernel.parameters, variant.arguments)) {
      size_t rank = std::max(parameter.rank, 0);
      View &view = views.emplace_back(
          View{take(1).front(), take(rank), take(rank), parameter.dtype, given.mayChange});
      if (rank > 0 && given.isPlain)
        view.strides.back() = builder.like(view.strides.back(), 1);
    }
    range = take(variant.rank);

    auto number = [&](int64_t value) { return builder.integer(builder.getI32Type(), value); };
    for (const auto &shared : ArrayRef(kernel.parameters).drop_front(kernel.argumentCount))
      views.push_back(
          {builder.shared(number(shared.offset)), llvm::map_to_vector<6>(shared.shape, number),
           llvm::map_to_vector<6>(rt::rowMajorStrides(shared.shape), number), shared.dtype});
  }

  Value id(IdKind kind, int axis, Type type) {
    bool isSize =
        llvm::is_contained({IdKind::LocalSize, IdKind::GroupCount, IdKind::GlobalSize}, kind);
    if (axis >= variant.rank)
      return builder.integer(type, isSize ? 1 : 0);
    switch (kind) {
    case IdKind::Local:
      return builder.resize(builder.threadId(axis), type);
    case IdKind::LocalSize:
      return builder.resize(builder.blockThreads(axis), type);
    case IdKind::Group:
      return builder.resize(builder.blockId(axis), type);
    case IdKind::GroupCount:
      return builder.resize(builder.gridBlocks(axis), type);
    case IdKind::Global:
      return builder.add(
          builder.multiply(id(IdKind::Group, axis, type), id(IdKind::LocalSize, axis, type)),
          id(IdKind::Local, axis, type));
    case IdKind::GlobalSize:
      return builder.resize(range[axis], type);
    }
    return nullptr;
  }

  Values valuesOf(ArrayRef<int> variables) const {
    return llvm::map_to_vector<6>(variables, [&](int variable) { return values[variable]; });
  }

  void bind(ArrayRef<int> variables, mlir::ValueRange bound) {
    for (auto [variable, value] : llvm::zip_equal(variables, bound))
      values[variable] = value;
  }

  /// Adds the variables that exist now, and that the statement changes.
  void findChanged(const Statement &statement, llvm::SetVector<int> &changed) const {
    if (statement.result >= 0 && values[statement.result])
      changed.insert(statement.result);
    for (const Statement &inner : llvm::concat<const Statement>(statement.first, statement.second))
      findChanged(inner, changed);
  }

  void emit(ArrayRef<Statement> statements) {
    for (const Statement &statement : statements) {
      if (statement.site >= 0) {
        const rt::Site &site = kernel.sites[statement.site];
        builder.setLoc(mlir::FileLineColLoc::get(builder.getContext(), site.file, site.line, 0));
        if (variant.checked)
          simt::SiteOp::create(builder, statement.site);
      }
      if (statement.kind == Kind::When || statement.kind == Kind::While)
        emitControl(statement);
      else if (Value result = compute(statement))
        values[statement.result] = result;
    }
  }

  void emitControl(const Statement &statement) {
    llvm::SetVector<int> found;
    if (variant.checked)
      found.insert(inBounds());
    findChanged(statement, found);
    ArrayRef<int> changed = found.getArrayRef();
    const Values before = valuesOf(changed);
    const int condition = statement.operands.front();
    auto block = [&](ArrayRef<Statement> statements, mlir::ValueRange start) {
      bind(changed, start);
      emit(statements);
      return valuesOf(changed);
    };

    if (statement.kind == Kind::When) {
      auto side = [&](ArrayRef<Statement> statements) {
        return [&, statements](mlir::OpBuilder &, mlir::Location) {
          scf::YieldOp::create(builder, block(statements, before));
        };
      };
      auto branch = scf::IfOp::create(builder, values[condition], side(statement.first),
                                      side(statement.second));
      return bind(changed, branch.getResults());
    }
    auto test = [&](mlir::OpBuilder &, mlir::Location, mlir::ValueRange start) {
      Values state = block(statement.first, start);
      // What a skipped load gives may keep the loop going for ever, and the fault unreported.
      Value mayGoOn = hasMeeting(statement) ? nullptr : values[inBounds()];
      scf::ConditionOp::create(builder, builder.both(mayGoOn, values[condition]), state);
    };
    auto turn = [&](mlir::OpBuilder &, mlir::Location, mlir::ValueRange start) {
      scf::YieldOp::create(builder, block(statement.second, start));
    };
    auto loop =
        scf::WhileOp::create(builder, mlir::ValueRange(before).getTypes(), before, test, turn);
    bind(changed, loop.getResults());
  }

  /// Null if there is no one result.
  Value compute(const Statement &statement) {
    const Values operands = valuesOf(statement.operands);
    const DType dtype = statement.result < 0 ? DType::Bool : kernel.variables[statement.result];
    const Type type = fuse::registerType(builder.getContext(), dtype);
    auto operandType = [&] { return kernel.variables[statement.operands.back()]; };
    switch (statement.kind) {
    case Kind::Constant:
      return builder.fromBits(
          builder.integer(builder.getI64Type(), static_cast<int64_t>(statement.number)), type);
    case Kind::Id:
      return id(static_cast<IdKind>(statement.number / 3), static_cast<int>(statement.number % 3),
                type);
    case Kind::Extent:
      return builder.resize(views[statement.parameter].extents[statement.number], type);
    case Kind::Scalar:
      if (variant.arguments[statement.parameter].isPlain)
        return builder.fromBits(views[statement.parameter].pointer, type);
      [[fallthrough]];
    case Kind::Load:
    case Kind::Store:
    case Kind::Atomic:
      return accesses.emit(statement, views[statement.parameter], operands, values[inBounds()]);
    case Kind::Map:
      return arithmetic.map(statement.number, operandType(), operands);
    case Kind::Quotient:
      return arithmetic.quotient(dtype, operands[0], operands[1]);
    case Kind::Cast:
      return fuse::emitCast(builder, builder.getLoc(), operands[0], operandType(), dtype);
    case Kind::Shuffle:
      return builder.fromLane(operands[0], operands[1]);
    case Kind::Ballot:
      return builder.ballot(operands[0]);
    case Kind::Philox:
      llvm::copy(builder.philox(operands[0], operands[1], operands[2]), &values[statement.result]);
      break;
    case Kind::Barrier:
      builder.barrier();
      break;
    case Kind::SubGroupBarrier:
      builder.warpBarrier();
      break;
    case Kind::Print:
      simt::PrintOp::create(builder, statement.text, operands);
      break;
    case Kind::When:
    case Kind::While:
      break;
    }
    return nullptr;
  }

  KernelBuilder &builder;
  const TracedKernel &kernel;
  const Variant &variant;
  /// The present value of each variable.
  std::vector<Value> values;
  /// For each parameter. That of a scalar passed by value has its bits as the pointer.
  std::vector<View> views;
  Values range;
  Arithmetic arithmetic;
  Accesses accesses;
};

} // namespace

mlir::Operation *importKernel(mlir::OpBuilder &outer, const TracedKernel &kernel,
                              const Variant &variant, llvm::StringRef symbol) {
  KernelBuilder builder(outer.getUnknownLoc(), outer);
  mlir::Operation *module =
      builder.beginKernel(symbol, parameterTypes(builder, kernel, variant), /*registers=*/0);
  module->setAttr(simt::kOwnAttr, builder.getUnitAttr());
  mlir::Operation *function = builder.getBlock()->getParentOp();
  for (auto [name, bound] : {std::pair(simt::kThreadsAttr, kernel.maxThreads),
                             std::pair(simt::kBlocksAttr, kernel.minBlocks)})
    if (bound > 0)
      function->setAttr(name, builder.getI32IntegerAttr(bound));
  Importer(builder, kernel, variant).run();
  return module;
}

} // namespace fusec::compiler::portable
