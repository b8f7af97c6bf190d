// Leaves no complex value. Each becomes real values, interleaved or in parts: see complex_forms.h.
//
//   a * b        ->  (a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)
//   z[i:j] = w   ->  z[i:j, :] = w, on arrays with a last axis of 2
//
// Arguments, results and all that enters a loop or a branch are interleaved, and so are the ops
// that treat both parts alike: views, joins, gathers, scatters and sums. These then touch only the
// memory that they would for a real array, and touch it once. Arithmetic that mixes the parts works
// on them by complex.def. A complex scalar argument keeps its place for its real part, and its
// imaginary part follows all the others.
#include "compiler/simplify/complex_forms.h"
#include "compiler/simplify/decompose.h"
#include "compiler/simplify/function_pass.h"
#include "compiler/simplify/passes.h"
#include "dialects/fuse/control.h"

#include "llvm/ADT/TypeSwitch.h"

namespace fusec::compiler {
namespace {

using namespace mlir;
using namespace fuse;

int64_t rankOf(Value value) { return std::ssize(shapeOf(value)); }

LogicalResult splitBlock(Block &body, FormsMap &forms);

/// Builds the real ops that stand for one op.
class Splitter : FormReader {
public:
  Splitter(OpBuilder &builder, Operation *op, FormsMap &forms)
      : FormReader(builder, op, forms), op(op) {}

  LogicalResult run() {
    return llvm::TypeSwitch<Operation *, LogicalResult>(op)
        .Case<EmptyOp, IotaOp, MapOp, CastOp, ReduceOp, CumulativeOp, BroadcastOp, ReshapeOp,
              TransposeOp, SliceOp, FlipOp, RollOp, PadOp, ConcatOp, UpdateOp, GatherOp, ScatterOp,
              CompactOp, MatmulOp>([&](auto typed) { return define(split(typed)); })
        .Case([&](RandomOp random) { return define(withStaticShape(random)); })
        .Case([&](ScanOp scan) { return splitScan(scan); })
        .Case([&](ControlOp control) { return splitControl(control); })
        .Case<func::ReturnOp, YieldOp>([&](auto) { return splitExit(); })
        .Default([&](Operation *) { return op->emitOpError("does not take complex numbers"); });
  }

private:
  /// From the op's real result, or the interleaved form of its complex one.
  LogicalResult define(Operand whole) {
    Value result = op->getResult(0);
    if (isComplex(result))
      forms[result] = {.interleaved = whole.value, .bornInterleaved = true};
    else
      result.replaceAllUsesWith(formula.conform(whole, result));
    return success();
  }

  LogicalResult define(Complex z) {
    if (!z.im.value)
      return define(z.re);
    forms[op->getResult(0)] = {.re = z.re.value, .im = z.im.value};
    return success();
  }

  /// Whether a map that treats both parts alike should stay interleaved. It then reads only the
  /// number that it writes, and needs no other point to run in place.
  bool staysInterleaved(ValueRange inputs) {
    auto born = [&](Value input) { return forms.lookup(input).bornInterleaved; };
    return llvm::any_of(inputs, born) && llvm::all_of(inputs, [&](Value input) {
             return born(input) || !isComplex(input) || sizeOf(input) < sizeOf(op->getResult(0));
           });
  }

  // Sources. One that is real may still take its extents from a complex value.

  Operand split(EmptyOp empty) {
    return formula.create<EmptyOp>(arrayType(op->getContext(), real_dtype(dtypeOf(empty.getType())),
                                             withAxis(shapeOf(empty.getType()), 2)));
  }

  Complex split(IotaOp iota) {
    DType dtype = dtypeOf(iota.getType());
    Operand steps = formula.create<IotaOp>(real_dtype(dtype), sizeOf(iota));
    return {steps, is_complex(dtype) ? formula.cast(0, real_dtype(dtype)) : Operand()};
  }

  Operand withStaticShape(RandomOp random) {
    return formula.create<RandomOp>(random.getKind(), random.getElement(), random.getSeed(),
                                    random.getDraw(), shapeOf(random.getType()), ValueRange(),
                                    nullptr);
  }

  // Arithmetic

  Complex split(MapOp map) {
    constexpr std::array kAlike{MapKind::Add,      MapKind::Subtract, MapKind::Negative,
                                MapKind::Positive, MapKind::Round,    MapKind::Where};
    ValueRange inputs = map.getInputs();
    if (map.getKind() == MapKind::Complex)
      return {formula.of(inputs[0]), formula.of(inputs[1])};
    if (llvm::is_contained(kAlike, map.getKind()) && staysInterleaved(inputs))
      return {formula.map(map.getKind(), llvm::map_to_vector(inputs, [&](Value input) {
                            return formula.of(isComplex(input) ? interleaved(input)
                                                               : forBothParts(input));
                          }))};
    std::array<Complex, kMaxArity> operands;
    llvm::transform(inputs, operands.begin(), [&](Value input) { return parts(input); });
    return expandComplex(map.getKind(), operands[0], operands[1], operands[2]);
  }

  Operand isNonzero(Value value) {
    auto [re, im] = parts(value);
    return formula.bitwise_or(formula.cast(re, DType::Bool), formula.cast(im, DType::Bool));
  }

  Complex split(CastOp cast) {
    Value input = cast.getInput();
    DType dtype = real_dtype(dtypeOf(cast.getType()));
    if (dtype == DType::Bool)
      return {isNonzero(input)};
    if (staysInterleaved(input))
      return {formula.cast(formula.of(interleaved(input)), dtype)};
    // A missing part is the number 0.
    auto [re, im] = parts(input);
    return {formula.cast(re, dtype), formula.cast(im, dtype)};
  }

  /// One real product gives the interleaved result: row 2k of its right side is row k of the
  /// complex one, and row 2k + 1 is that times i.
  Operand split(MatmulOp product) {
    auto flattened = [&](Value whole, Shape shape) {
      shape.back() *= 2;
      return formula.reshape(formula.of(whole), shape).value;
    };
    Value left = product.getLeft(), right = product.getRight();
    Shape shape = rankOf(right) == 1 ? withAxis(shapeOf(right), 1) : Shape(shapeOf(right));
    std::array rows{flattened(interleaved(right), shape),
                    flattened(interleave(timesI(parts(right)), shapeOf(right)), shape)};
    shape[shape.size() - 2] *= 2;
    Value doubled =
        flattened(formula.create<ConcatOp>(ValueRange(rows), std::ssize(shape) - 1).value, shape);
    Operand flat = formula.create<MatmulOp>(flattened(interleaved(left), shapeOf(left)), doubled,
                                            product.getReduced());
    return formula.reshape(flat, withAxis(shapeOf(product.getType()), 2));
  }

  // Reductions and scans

  Complex split(ReduceOp reduction) {
    Value input = reduction.getInput();
    ReduceKind kind = reduction.getKind();
    Axes axes = reduction.resolveAxes();
    auto reduce = [&](ReduceKind by, Value real) {
      return formula.create<ReduceOp>(by, real, DenseI64ArrayAttr::get(op->getContext(), axes),
                                      reduction.getKeepdims(), reduction.getCorrectionAttr());
    };
    switch (kind) {
    case ReduceKind::Prod:
      return product(input, axes);
    case ReduceKind::All:
    case ReduceKind::Any:
      return {reduce(kind, formula.conform(isNonzero(input), DType::Bool, shapeOf(input)))};
    case ReduceKind::Var:
    case ReduceKind::Std: {
      Value both = reduce(ReduceKind::Var, interleaved(input)).value;
      Operand total = formula.of(partOf(both, 0)) + formula.of(partOf(both, 1));
      return {kind == ReduceKind::Std ? formula.sqrt(total) : total};
    }
    default:
      return {reduce(kind, interleaved(input))};
    }
  }

  /// The last of a running product, along the reduced axes made into one.
  Complex product(Value input, const Axes &axes) {
    DType dtype = real_dtype(dtypeOf(input));
    ArrayRef<int64_t> shape = shapeOf(op->getResult(0));
    if (sizeOf(input) == 0)
      return {formula.cast(1, dtype), formula.cast(0, dtype)};
    auto isKept = [&](int64_t axis) { return !llvm::is_contained(axes, axis); };
    SmallVector<int64_t> order = llvm::filter_to_vector(llvm::seq(rankOf(input)), isKept);
    llvm::append_range(order, axes);
    int64_t rows = elementCount(shape);
    SmallVector<Value, 2> factors = wholeParts(input);
    for (Value &part : factors)
      part = formula
                 .reshape(formula.create<TransposeOp>(part, ArrayRef<int64_t>(order)),
                          {rows, sizeOf(input) / rows})
                 .value;
    auto [re, im] = runningProduct(factors, 1, /*last=*/true);
    return {formula.reshape(re, shape), formula.reshape(im, shape)};
  }

  Complex runningProduct(ValueRange factors, int64_t axis, bool last) {
    auto scan = formula.create<ScanOp>(factors, axis, 0, last).value.getDefiningOp<ScanOp>();
    Block &body = scan.getCombiner().emplaceBlock();
    Type element = arrayType(op->getContext(), dtypeOf(factors[0]), {});
    body.addArguments(SmallVector<Type>(4, element), SmallVector<Location>(4, op->getLoc()));
    auto builder = OpBuilder::atBlockEnd(&body);
    auto yield = YieldOp::create(builder, op->getLoc(), ValueRange());
    Formula inner(builder, yield);
    auto factor = [&](unsigned first) {
      return Complex{inner.of(body.getArgument(first)), inner.of(body.getArgument(first + 1))};
    };
    auto [re, im] = factor(0) * factor(2);
    yield->setOperands({re.value, im.value});
    return withNextMember(scan);
  }

  Complex withNextMember(ScanOp scan) {
    auto next = cast<ScanOp>(OpBuilder(op).clone(*scan));
    next.setMember(scan.getMember() + 1);
    return {formula.of(scan), formula.of(next)};
  }

  Complex split(CumulativeOp scan) {
    int64_t axis = axisOf(scan.getAxis(), scan);
    if (scan.getKind() == ReduceKind::Prod)
      return runningProduct(wholeParts(scan.getInput()), axis, /*last=*/false);
    return {formula.create<CumulativeOp>(scan.getKind(), interleaved(scan.getInput()), axis)};
  }

  /// Each complex member of the tuple becomes two.
  LogicalResult splitScan(ScanOp old) {
    SmallVector<Value> inputs;
    for (Value input : old.getInputs())
      llvm::append_range(inputs, wholeParts(input));
    int64_t member =
        old.getMember() + llvm::count_if(old.getInputs().take_front(old.getMember()), isComplex);
    auto scan = formula
                    .create<ScanOp>(ValueRange(inputs), old.getAxis(), member, old.getLast(),
                                    old.getStepwise())
                    .value.getDefiningOp<ScanOp>();
    scan.getCombiner().takeBody(old.getCombiner());

    Block &body = *scan.getBody();
    FormsMap inner;
    for (BlockArgument argument : llvm::filter_to_vector(body.getArguments(), isComplex)) {
      auto insert = [&] {
        Type part = arrayType(op->getContext(), real_dtype(dtypeOf(argument)), {});
        return body.insertArgument(argument.getArgNumber(), part, argument.getLoc());
      };
      inner[argument] = {.re = insert(), .im = insert()};
    }
    if (failed(splitBlock(body, inner)))
      return failure();
    body.eraseArguments([](BlockArgument argument) { return isComplex(argument); });
    return isComplex(old) ? define(withNextMember(scan)) : define(formula.of(scan));
  }

  // Views and joins

  Complex split(BroadcastOp broadcast) {
    Value input = broadcast.getInput();
    if (!forms.lookup(input).bornInterleaved)
      return parts(input);
    Shape shape = withAxis(shapeOf(broadcast.getType()), 2);
    return {formula.create<BroadcastOp>(interleaved(input), ArrayRef<int64_t>(shape))};
  }

  Operand split(ReshapeOp reshape) {
    Value input = reshape.getInput();
    ArrayRef<int64_t> shape = shapeOf(reshape.getType());
    return isComplex(input) ? formula.reshape(formula.of(interleaved(input)), withAxis(shape, 2))
                            : formula.reshape(formula.of(input), shape);
  }

  Operand split(TransposeOp transpose) {
    int64_t rank = rankOf(transpose);
    Axes order = withAxis(*normalizeAxes(transpose.getPermutation(), rank), rank);
    return formula.create<TransposeOp>(interleaved(transpose.getInput()), ArrayRef<int64_t>(order));
  }

  Operand split(SliceOp slice) {
    return formula.create<SliceOp>(interleaved(slice.getInput()), slice.getBounds());
  }

  Operand split(FlipOp flip) {
    Axes axes = *normalizeAxes(flip.getAxes(), rankOf(flip));
    return formula.create<FlipOp>(interleaved(flip.getInput()), ArrayRef<int64_t>(axes));
  }

  Operand split(RollOp roll) {
    return formula.create<RollOp>(interleaved(roll.getInput()), axisOf(roll.getAxis(), roll),
                                  roll.getShift());
  }

  Complex split(PadOp pad) {
    SmallVector<Value, 2> inputs = wholeParts(pad.getInput()), fills = wholeParts(pad.getFill());
    auto padded = [&](size_t part) {
      return formula.create<PadOp>(inputs[part], fills[part], pad.getBefore(), pad.getAfter());
    };
    return {padded(0), padded(1)};
  }

  Operand split(ConcatOp concat) {
    SmallVector<Value> inputs =
        llvm::map_to_vector(concat.getInputs(), [&](Value input) { return interleaved(input); });
    return formula.create<ConcatOp>(ValueRange(inputs), axisOf(concat.getAxis(), concat));
  }

  Operand split(UpdateOp update) {
    Value destination = interleaved(update.getDestination());
    return formula.create<UpdateOp>(destination, interleaved(update.getValue()), update.getBounds(),
                                    false);
  }

  // Addresses that depend on data

  Operand split(GatherOp gather) {
    Value input = interleaved(gather.getInput());
    return formula.create<GatherOp>(input, forBothParts(gather.getIndices()),
                                    axisOf(gather.getAxis(), gather));
  }

  Operand split(ScatterOp scatter) {
    // A race between writers might take the two parts of an element from different ones.
    ScatterKind kind =
        scatter.getKind() == ScatterKind::Put ? ScatterKind::Assign : scatter.getKind();
    Value destination = interleaved(scatter.getDestination());
    Value indices = forBothParts(scatter.getIndices()), values = interleaved(scatter.getValues());
    return formula.create<ScatterOp>(kind, destination, indices, values,
                                     forBothParts(scatter.getMask()),
                                     axisOf(scatter.getAxis(), scatter));
  }

  Operand split(CompactOp compact) {
    return formula.create<CompactOp>(interleaved(compact.getInput()), compact.getMask(),
                                     axisOf(compact.getAxis(), compact));
  }

  // The edges of blocks

  Value inOnePiece(Value value) { return isComplex(value) ? interleaved(value) : value; }

  /// Notes that `real` stands for `old`, as its interleaved form if that is complex.
  static void standIn(Value old, Value real, FormsMap &known) {
    if (isComplex(old))
      known[old] = {.interleaved = real, .bornInterleaved = true};
    else
      old.replaceAllUsesWith(real);
  }

  LogicalResult splitControl(ControlOp old) {
    SmallVector<Value> operands =
        llvm::map_to_vector(op->getOperands(), [&](Value input) { return inOnePiece(input); });
    OpBuilder builder(op);
    ControlOp control = old.cloneEmpty(builder, operands);
    for (auto [region, replacement] : llvm::zip_equal(op->getRegions(), control->getRegions())) {
      Block &body = replacement.front();
      body.getOperations().splice(body.end(), region.front().getOperations());
      FormsMap inner;
      for (auto [before, now] : llvm::zip_equal(region.getArguments(), body.getArguments()))
        standIn(before, now, inner);
      if (failed(splitBlock(body, inner)))
        return failure();
    }
    for (auto [before, now] : llvm::zip_equal(op->getResults(), control->getResults()))
      standIn(before, now, forms);
    return control.inferResults();
  }

  LogicalResult splitExit() {
    SmallVector<Value> values;
    for (Value value : op->getOperands()) {
      if (isa<ScanOp>(op->getParentOp()))
        llvm::append_range(values, wholeParts(value));
      else
        values.push_back(inOnePiece(value));
    }
    op->setOperands(values);
    return success();
  }

  Operation *op;
};

bool touchesComplex(Operation &op) {
  return llvm::any_of(op.getOperands(), isComplex) || llvm::any_of(op.getResults(), isComplex) ||
         llvm::any_of(op.getRegions(),
                      [](Region &region) { return llvm::any_of(region.front(), touchesComplex); });
}

LogicalResult splitBlock(Block &body, FormsMap &forms) {
  OpBuilder builder(body.getParentOp()->getContext());
  SmallVector<Operation *> replaced;
  for (Operation &op : body) {
    if (!touchesComplex(op))
      continue;
    if (failed(Splitter(builder, &op, forms).run()))
      return failure();
    if (&op != body.getTerminator())
      replaced.push_back(&op);
  }
  for (Operation *op : llvm::reverse(replaced))
    op->erase();
  return success();
}

rt::Parameter withRealElements(rt::Parameter parameter) {
  if (is_complex(parameter.dtype) && !parameter.scalar) {
    for (int64_t &stride : parameter.strides)
      stride *= 2;
    parameter.shape.push_back(2);
    parameter.strides.push_back(1);
  }
  parameter.dtype = real_dtype(parameter.dtype);
  return parameter;
}

struct SplitComplexPass : BoundFunctionPass<SplitComplexPass> {
  static constexpr StringLiteral kFlag = "fuse-split-complex";
  static constexpr StringLiteral kSummary = "Rewrite complex values as their real parts";
  static constexpr bool kTakesComplex = true;

  void rewrite(func::FuncOp function) {
    Block &body = function.front();
    SmallVector<BlockArgument> given(body.getArguments());
    if (llvm::none_of(given, isComplex) && llvm::none_of(body, touchesComplex))
      return;

    SmallVector<rt::Parameter> parameters;
    auto addArgument = [&](BlockArgument old) {
      const rt::Parameter &real =
          parameters.emplace_back(withRealElements(parameterOf(function, old.getArgNumber())));
      Type element = elementType(&getContext(), real.dtype);
      return body.addArgument(real.scalar ? element : RankedTensorType::get(real.shape, element),
                              old.getLoc());
    };
    FormsMap forms;
    for (BlockArgument old : given) {
      Value real = addArgument(old);
      if (!isComplex(old))
        old.replaceAllUsesWith(real);
      else
        forms[old] =
            isScalar(old) ? Forms{.re = real} : Forms{.interleaved = real, .bornInterleaved = true};
    }
    for (BlockArgument old : given)
      if (isComplex(old) && isScalar(old))
        forms[old].im = addArgument(old);

    if (failed(splitBlock(body, forms)))
      return signalPassFailure();
    body.eraseArguments(0, given.size());
    function.setType(FunctionType::get(&getContext(), body.getArgumentTypes(),
                                       body.getTerminator()->getOperandTypes()));
    setParameters(function, parameters);
    eraseDeadOps(function);
  }
};

} // namespace

std::unique_ptr<Pass> createSplitComplexPass() { return std::make_unique<SplitComplexPass>(); }

} // namespace fusec::compiler
