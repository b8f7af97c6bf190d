// Leaves only primitives, each in one form:
//
//   composite maps, softmax, mean, var, std, all, any  ->  their definitions
//   flip(x)                    ->  x[::-1]
//   reduce(x)                  ->  reduce(cast(x)), in the accumulator's dtype
//   reduce of 1 or 0 elements  ->  a reshape, or the identity
//   update(x, v)               ->  update(x, broadcast(v)), to the slice's shape
//   a value with no elements   ->  empty, which only `return` reads
//
// Axes become non-negative, a roll's shift lies in [1, extent), extents are numbers, and the
// function returns tensors. decompose.h lists the ops that have files of their own.
#include "compiler/simplify/decompose.h"

#include "compiler/simplify/function_pass.h"
#include "compiler/simplify/passes.h"
#include "dialects/fuse/control.h"

#include "llvm/ADT/TypeSwitch.h"

namespace fusec::compiler {
namespace {

using namespace mlir;
using namespace fuse;

/// Reductions of one array over one set of axes.
class Reducer {
public:
  Reducer(Formula &formula, Value input, Axes axes) : formula(formula), axes(std::move(axes)) {
    for (int64_t axis : this->axes)
      count *= shapeOf(input)[axis];
  }

  Operand reduce(ReduceKind kind, Operand x, bool keepdims, double correction = 0) {
    x = formula.cast(x, accumulatorType(kind, dtypeOf(x.value)));
    switch (kind) {
    case ReduceKind::All:
      return primitive(ReduceKind::Min, x, keepdims);
    case ReduceKind::Any:
      return primitive(ReduceKind::Max, x, keepdims);
    case ReduceKind::Mean:
      return primitive(ReduceKind::Sum, x, keepdims) / static_cast<double>(count);
    case ReduceKind::Var:
      return squaredDeviations(x, keepdims) /
             std::max(static_cast<double>(count) - correction, 0.0);
    case ReduceKind::Std:
      return formula.sqrt(reduce(ReduceKind::Var, x, keepdims, correction));
    case ReduceKind::SumExp:
      return count > 1 ? primitive(kind, x, keepdims)
                       : primitive(ReduceKind::Sum, exponentials(x), keepdims);
    case ReduceKind::SumSquares:
      return count > 1 ? primitive(kind, x, keepdims) : squaredDeviations(x, keepdims);
    default:
      return primitive(kind, x, keepdims);
    }
  }

  Operand exponentials(Operand x) { return formula.exp(x - reduce(ReduceKind::Max, x, true)); }

private:
  /// The difference of raw moments would cancel.
  Operand squaredDeviations(Operand x, bool keepdims) {
    Operand centred = x - reduce(ReduceKind::Mean, x, true);
    return primitive(ReduceKind::Sum, centred * centred, keepdims);
  }

  Operand primitive(ReduceKind kind, Operand x, bool keepdims) {
    if (count > 1)
      return formula.create<ReduceOp>(kind, x.value, ArrayRef<int64_t>(axes), keepdims);
    Shape shape = *reduceShape(ReduceKind::Sum, shapeOf(x.value), axes, keepdims);
    bool position = kind == ReduceKind::Argmin || kind == ReduceKind::Argmax;
    // A sum starts from +0, so it is never -0.
    if (count == 1 && !position)
      return formula.reshape(kind == ReduceKind::Sum ? x + 0 : x, shape);
    // Only all and any bring an empty min or max here.
    double identity = kind == ReduceKind::Prod || kind == ReduceKind::Min ? 1 : 0;
    return formula.of(formula.conform(identity, resultType(kind, dtypeOf(x.value)), shape));
  }

  Formula &formula;
  Axes axes;
  int64_t count = 1;
};

// Each gives what replaces its op, or the op's own result. That result has elements.

Operand decompose(Formula &formula, MapOp op) {
  if (isPrimitive(op.getKind()))
    return formula.of(op);
  return formula.map(op.getKind(), llvm::map_to_vector(op.getInputs(), [&](Value input) {
                       return formula.of(input);
                     }));
}

Operand decompose(Formula &formula, ReduceOp op) {
  double correction = op.getCorrectionAttr() ? op.getCorrectionAttr().getValueAsDouble() : 0;
  return Reducer(formula, op.getInput(), op.resolveAxes())
      .reduce(op.getKind(), formula.of(op.getInput()), op.getKeepdims(), correction);
}

Operand decompose(Formula &formula, SoftmaxOp op) {
  Value input = op.getInput();
  Reducer along(formula, input, {axisOf(op.getAxis(), input)});
  Operand x = formula.cast(formula.of(input), computeType(dtypeOf(input)));
  Operand e = along.exponentials(x);
  return e / along.reduce(ReduceKind::Sum, e, true);
}

Operand decompose(Formula &formula, IotaOp op) {
  return formula.create<IotaOp>(dtypeOf(op.getResult()), sizeOf(op));
}

Operand decompose(Formula &formula, BroadcastOp op) { return formula.of(op.getInput()); }

Operand decompose(Formula &formula, ReshapeOp op) {
  return formula.reshape(formula.of(op.getInput()), shapeOf(op.getResult()));
}

Operand decompose(Formula &formula, TransposeOp op) {
  op.setPermutation(*normalizeAxes(op.getPermutation(), op.getPermutation().size()));
  return formula.of(op);
}

Operand decompose(Formula &formula, SliceOp op) {
  op.setBounds(boundsOf(op.getRanges(), shapeOf(op.getInput())));
  return formula.of(op);
}

Operand decompose(Formula &formula, FlipOp op) {
  SmallVector<Range> ranges;
  for (int64_t extent : shapeOf(op.getInput()))
    ranges.push_back({0, 1, extent});
  for (int64_t axis : op.getAxes()) {
    Range &range = ranges[axisOf(axis, op.getInput())];
    range = {range.count - 1, -1, range.count};
  }
  return formula.create<SliceOp>(op.getInput(), ArrayRef<Range>(ranges));
}

Operand decompose(Formula &formula, RollOp op) {
  op.setAxis(axisOf(op.getAxis(), op.getInput()));
  op.setShift(llvm::mod(op.getShift(), shapeOf(op.getInput())[op.getAxis()]));
  return formula.of(op.getShift() == 0 ? op.getInput() : op.getResult());
}

Operand decompose(Formula &formula, PadOp op) {
  return formula.of(sizeOf(op.getInput()) == 0 ? op.getFill() : op.getResult());
}

Operand decompose(Formula &formula, ConcatOp op) {
  SmallVector<Value> parts =
      llvm::filter_to_vector(op.getInputs(), [](Value part) { return sizeOf(part) > 0; });
  return formula.create<ConcatOp>(ValueRange(parts), axisOf(op.getAxis(), op));
}

Operand decompose(Formula &formula, UpdateOp op) {
  SmallVector<Range> ranges = op.getRanges();
  SmallVector<int64_t> shape = llvm::map_to_vector(ranges, std::mem_fn(&Range::count));
  if (elementCount(shape) == 0)
    return formula.of(op.getDestination());
  Operand value =
      formula.reshape(formula.of(op.getValue()), shapeOf(op.getValue()).take_back(shape.size()));
  return formula.create<UpdateOp>(op.getDestination(),
                                  formula.conform(value, dtypeOf(op.getValue()), shape),
                                  ArrayRef<Range>(ranges));
}

void decomposeAll(Block &body);

Operand decomposeAny(Formula &formula, Operation *op) {
  Value result = op->getResult(0);
  if (sizeOf(result) == 0)
    return formula.create<EmptyOp>(result.getType());
  for (Region &combiner : op->getRegions())
    decomposeAll(combiner.front());
  return llvm::TypeSwitch<Operation *, Operand>(op)
      .Case<MapOp, ReduceOp, SoftmaxOp, IotaOp, BroadcastOp, ReshapeOp, TransposeOp, SliceOp,
            FlipOp, RollOp, PadOp, ConcatOp, UpdateOp>(
          [&](auto typed) { return decompose(formula, typed); })
      .Case<GatherOp, ScatterOp, CompactOp, CountOp, CumulativeOp, ScanOp, SortOp, SearchOp,
            RandomOp, MatmulOp>([&](auto typed) { return compiler::decompose(formula, typed); })
      .Default(formula.of(result));
}

/// Arrays pass into a loop's state or a predicate, and out of a block, as tensors.
void conformAll(Operation *op, MutableArrayRef<OpOperand> uses) {
  OpBuilder builder(op);
  Formula formula(builder, op);
  for (OpOperand &use : uses) {
    Value value = use.get();
    Operand array =
        sizeOf(value) == 0 ? formula.create<EmptyOp>(value.getType()) : formula.of(value);
    use.set(formula.conform(array, value));
  }
}

void decomposeAll(Block &body) {
  OpBuilder builder(body.getParentOp()->getContext());
  for (Operation &op : body.without_terminator()) {
    if (auto control = dyn_cast<ControlOp>(op)) {
      conformAll(&op, op.getOpOperands().take_front(control.getNumCarried()));
      conformAll(&op, op.getOpOperands().drop_front(control.getInputs().size()));
      continue;
    }
    Formula formula(builder, &op);
    Value result = op.getResult(0);
    if (Operand replacement = decomposeAny(formula, &op); replacement.value != result)
      result.replaceAllUsesWith(formula.conform(replacement, result));
  }
}

struct DecomposePass : BoundFunctionPass<DecomposePass> {
  static constexpr StringLiteral kFlag = "fuse-decompose";
  static constexpr StringLiteral kSummary = "Rewrite every op as primitives in their one form";

  static void rewrite(func::FuncOp function) {
    for (Block *block : blocksOf(function)) {
      decomposeAll(*block);
      conformAll(block->getTerminator(), block->getTerminator()->getOpOperands());
    }
    Block &body = function.front();
    function.setFunctionType(FunctionType::get(function.getContext(), body.getArgumentTypes(),
                                               body.getTerminator()->getOperandTypes()));
    eraseDeadOps(function);
  }
};

} // namespace

std::unique_ptr<Pass> createDecomposePass() { return std::make_unique<DecomposePass>(); }

} // namespace fusec::compiler
