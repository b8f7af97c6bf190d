// Builds a Nest by asking for each result's element, and following the reads back to the operands.

#include "compiler/analysis/nest.h"

#include "runtime/core/shapes.h"

#include "llvm/Support/SaveAndRestore.h"

#include <map>

namespace fusec::compiler {
namespace {

using llvm::ArrayRef;
using mlir::Value;

template <class Range>
std::strong_ordering compareRanges(const Range &a, const Range &b) {
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end());
}

struct ByContents {
  bool operator()(const NestNode &a, const NestNode &b) const {
    auto head = [](const NestNode &n) {
      return std::tie(n.op.kind, n.op.dtype, n.op.variant, n.op.approximate, n.op.acrossRows,
                      n.number, n.index, n.lookup);
    };
    auto order = head(a) <=> head(b);
    if (order == 0)
      order = compareRanges(a.op.operands, b.op.operands);
    return (order == 0 ? compareRanges(a.bounds, b.bounds) : order) < 0;
  }
};

class NestBuilder {
public:
  NestBuilder(fuse::FusionOp fusion, std::vector<ArrayLayout> arrays, bool wideSums)
      : wideSums(wideSums), operandCount(fusion->getNumOperands()) {
    nest.extents = {fusion.getRows(), fusion.getColumns(), 1};
    nest.arrays = std::move(arrays);
  }

  void store(unsigned array, Value value, const Index &placement) {
    Value part = computedPart(value);
    Indices at = unflatten(placement, fuse::shapeOf(part));
    int element = valueAt(part, at);
    if (auto scatter = value.getDefiningOp<fuse::ScatterOp>())
      return scatterTo(array, scatter, at, element);
    if (writerOf(value))
      at = sliceElement(value.getDefiningOp<fuse::UpdateOp>().getRanges(), at);
    NestNode node = access(NodeKind::Store, value, array, at);
    node.op.operands = {element};
    node.bounds.clear();
    nest.add(std::move(node));
  }

  Nest nest;
  /// An op that stands where fusion would not have put it.
  mlir::Operation *misplaced = nullptr;

private:
  int unique(NestNode node) {
    auto [entry, isNew] = known.try_emplace(node, nest.nodes.size());
    node.op.line = line;
    if (isNew)
      nest.add(std::move(node));
    return entry->second;
  }

  int map(fuse::MapKind kind, DType dtype, ArrayRef<int> operands, bool approximate = false) {
    return unique({{NodeKind::Map, dtype, llvm::SmallVector<int, 3>(operands),
                    static_cast<uint8_t>(kind), approximate}});
  }

  int cast(int operand, DType dtype) {
    return nest.nodes[operand].op.dtype == dtype ? operand
                                                 : unique({{NodeKind::Cast, dtype, {operand}}});
  }

  int member(const Operation &tuple, size_t which, DType dtype, NodeKind kind = NodeKind::Part) {
    return unique({{kind, dtype, {unique({tuple})}, static_cast<uint8_t>(which)}});
  }

  int position(const Index &index) {
    bool narrow = llvm::isInt<32>(index.min()) && llvm::isInt<32>(index.max() + 1);
    return unique(
        {.op = {NodeKind::Position, narrow ? DType::Int32 : DType::Int64}, .index = index});
  }

  /// A gather's table may be a reshape of an operand that is row-major.
  Strides stridesOf(Value array, unsigned number) const {
    return number < operandCount && array.getDefiningOp()
               ? rt::rowMajorStrides(fuse::shapeOf(array))
               : nest.arrays[number].strides;
  }

  /// An access is guarded by its own indices alone, not by the choices that lead to it, so that
  /// all who read an element share one load.
  NestNode access(NodeKind kind, Value array, unsigned number, const Indices &at) {
    Strides strides = stridesOf(array, number);
    NestNode node{.op = {kind, fuse::dtypeOf(array)}, .number = number, .at = at};
    for (auto [index, extent, stride] : llvm::zip_equal(at, fuse::shapeOf(array), strides)) {
      node.index = node.index + index * (extent == 1 ? 0 : stride);
      if (extent != 1 && !index.isWithin(extent))
        node.bounds.push_back({index, extent});
    }
    return node;
  }

  int valueAt(Value value, const Indices &at) {
    auto &elements = computed[value];
    auto *found = llvm::find_if(elements, [&](const auto &entry) { return entry.first == at; });
    if (found != elements.end())
      return found->second;
    mlir::FileLineColLoc own = lineOf(value);
    llvm::SaveAndRestore computing(line, own ? own : line);
    int node = compute(value, at);
    computed[value].emplace_back(at, node);
    return node;
  }

  int compute(Value value, const Indices &at) {
    DType dtype = fuse::dtypeOf(value);
    if (auto argument = llvm::dyn_cast<mlir::BlockArgument>(value)) {
      unsigned number = argument.getArgNumber();
      if (!fuse::isScalar(value))
        return unique(access(NodeKind::Load, value, number, at));
      return unique({{NodeKind::Scalar, dtype}, uint64_t(nest.arrays[number].buffer.index)});
    }
    mlir::Operation *op = value.getDefiningOp();
    if (auto constant = llvm::dyn_cast<fuse::ConstantOp>(op))
      return unique({{NodeKind::Constant, dtype}, constant.getBits()});
    if (llvm::isa<fuse::IotaOp>(op))
      return cast(position(at.front()), dtype);
    auto reduction = llvm::dyn_cast<fuse::ReduceOp>(op);
    if (reduction && !op->hasAttr(kUnrolledAttr))
      return reduce(reduction, at);
    if (auto gather = llvm::dyn_cast<fuse::GatherOp>(op))
      return lookUp(gather, at);
    if (auto scan = llvm::dyn_cast<fuse::ScanOp>(op))
      return scanAt(scan, at);
    if (auto sort = llvm::dyn_cast<fuse::SortOp>(op))
      return sortAt(sort, at);
    if (auto philox = llvm::dyn_cast<fuse::PhiloxOp>(op))
      return randomWord(philox, at);

    auto reads = readsOf(op, at);
    if (reduction)
      return unroll(reduction, reads);
    llvm::SmallVector<int> operands;
    for (const Read &read : reads)
      operands.push_back(valueAt(read.operand, read.at));
    if (auto pointwise = llvm::dyn_cast<fuse::MapOp>(op))
      return map(pointwise.getKind(), dtype, operands, pointwise.getApproximate());
    if (llvm::isa<fuse::CastOp>(op))
      return cast(operands.front(), dtype);
    if (picks(op) && !reads.empty())
      return pick(dtype, reads, operands);
    // An empty array, or a position outside an array that nobody will pick.
    return unique({{NodeKind::Constant, dtype}});
  }

  int pick(DType dtype, ArrayRef<Read> reads, ArrayRef<int> values) {
    int picked = values.back();
    for (auto [read, value] : llvm::reverse(llvm::zip_equal(reads.drop_back(), values.drop_back())))
      picked = map(fuse::MapKind::Where, dtype,
                   {unique({.op = {NodeKind::Test}, .bounds = read.when}), value, picked});
    return picked;
  }

  int unroll(fuse::ReduceOp op, ArrayRef<Read> reads) {
    DType dtype = fuse::dtypeOf(op);
    // A sum starts from +0, as NumPy's does, so it is never -0.
    bool fromZero = op.getKind() == fuse::ReduceKind::Sum && is_float(dtype);
    int total =
        fromZero ? unique({{NodeKind::Constant, dtype}}) : valueAt(op.getInput(), reads.front().at);
    for (const Read &read : reads.drop_front(fromZero ? 0 : 1)) {
      int next = valueAt(op.getInput(), read.at);
      const Operation term = nest.nodes[next].op;
      total = addsProduct(op.getKind(), term)
                  ? map(fuse::MapKind::Fma, dtype, {term.operands[0], term.operands[1], total})
                  : map(combinerOf(op.getKind()), dtype, {total, next});
    }
    return total;
  }

  int reduce(fuse::ReduceOp op, const Indices &at) {
    bool acrossRows = op->hasAttr(kAcrossRowsAttr);
    Index kept = nest.variable(acrossRows ? kColumn : kRow);
    Index reduced = nest.variable(acrossRows ? kRow : kColumn);
    if (flatten(at, fuse::shapeOf(op)) != kept || reduced.max() + 1 != sweptExtent(op))
      misplaced = op;

    DType dtype = fuse::computeType(fuse::dtypeOf(op.getInput()));
    bool adds = combinerOf(op.getKind()) == fuse::MapKind::Add;
    dtype = wideSums && adds && dtype == DType::Float32 ? DType::Float64 : dtype;
    Operation tuple{NodeKind::Reduce,
                    dtype,
                    {cast(valueAt(op.getInput(), sweptElement(op, kept, reduced)), dtype)},
                    static_cast<uint8_t>(op.getKind()),
                    false,
                    acrossRows};
    if (findsPosition(op.getKind()))
      tuple.operands.push_back(position(reduced));

    auto members = tupleOf(op.getKind(), dtype, nest.nodes[tuple.operands.back()].op.dtype);
    auto part = [&](size_t k) { return member(tuple, k, members[k]); };
    int result = part(members.size() - 1);
    // The running sum passes over infinite maxima, but x - max(x) would have been NaN for them.
    if (op.getKind() == fuse::ReduceKind::SumExp)
      result = map(fuse::MapKind::Add, dtype,
                   {result, map(fuse::MapKind::Subtract, dtype, {part(0), part(0)})});
    return cast(result, fuse::dtypeOf(op));
  }

  /// The element of the op's input at this point. Notes if `at` is not the element that goes with
  /// it.
  Indices inOrder(mlir::Operation *op, const Indices &at, bool oncePerRow = false) {
    Indices element = sweptElement(op, nest.variable(kRow), nest.variable(kColumn));
    if (nest.columns() != sweptExtent(op) ||
        at != (oncePerRow ? sweptElement(op, nest.variable(kRow), 0) : element))
      misplaced = op;
    return element;
  }

  int scanAt(fuse::ScanOp op, const Indices &at) {
    fuse::ScalarFunction combiner =
        fuse::ScalarFunction::of(op.getCombiner()).value_or(fuse::ScalarFunction());
    if (wideSums && combiner.asReduction() == fuse::ReduceKind::Sum &&
        fuse::dtypeOf(op) == DType::Float32)
      for (fuse::ScalarStep &step : combiner.steps)
        step.dtype = DType::Float64;
    auto number = llvm::find(nest.combiners, combiner) - nest.combiners.begin();
    if (number == std::ssize(nest.combiners))
      nest.combiners.push_back(combiner);

    Indices element = inOrder(op, at, op.getLast());
    Operation tuple{NodeKind::Scan, combiner.steps.front().dtype, {}, static_cast<uint8_t>(number)};
    for (auto [input, parameter] : llvm::zip(op.getInputs(), combiner.steps))
      tuple.operands.push_back(cast(valueAt(input, element), parameter.dtype));
    return cast(member(tuple, op.getMember(), combiner.steps[op.getMember()].dtype,
                       op.getLast() ? NodeKind::Last : NodeKind::Part),
                fuse::dtypeOf(op));
  }

  /// A sort of the keys alone shares the work of one that finds their positions.
  int sortAt(fuse::SortOp op, const Indices &at) {
    Operation tuple{
        NodeKind::Sort, fuse::dtypeOf(op.getInput()), {valueAt(op.getInput(), inOrder(op, at))}};
    if (llvm::any_of(op->getBlock()->getOps<fuse::SortOp>(),
                     std::mem_fn(&fuse::SortOp::getPositions)))
      tuple.operands.push_back(position(nest.variable(kColumn)));
    size_t which = op.getPositions() ? 1 : 0;
    return cast(member(tuple, which, nest.nodes[tuple.operands[which]].op.dtype),
                fuse::dtypeOf(op));
  }

  int randomWord(fuse::PhiloxOp op, const Indices &at) {
    Operation words{NodeKind::Philox,
                    DType::UInt32,
                    {position(at[0]), valueAt(op.getDraw(), {}), valueAt(op.getSeed(), {})}};
    llvm::SmallVector<Read, 4> choices;
    llvm::SmallVector<int> values;
    for (int64_t word : llvm::seq(fuse::shapeOf(op).back())) {
      if (Bound picked{at[1] - word, 1}; !picked.neverHolds()) {
        choices.push_back({.when = {picked}});
        values.push_back(member(words, word, DType::UInt32));
      }
    }
    return values.empty() ? unique({{NodeKind::Constant, DType::UInt32}})
                          : pick(DType::UInt32, choices, values);
  }

  /// An access to `array` at `at`, but for one axis, along which data will decide.
  NestNode accessAlong(size_t axis, NodeKind kind, Value array, unsigned number, Indices at) {
    at[axis] = 0;
    NestNode node = access(kind, array, number, at);
    node.lookup = {fuse::shapeOf(array)[axis], stridesOf(array, number)[axis]};
    node.at[axis] = Index::variable(kSplit, node.lookup.extent);
    return node;
  }

  void scatterTo(unsigned array, fuse::ScatterOp op, const Indices &at, int element) {
    NestNode node = accessAlong(op.getAxis(), NodeKind::Store, op, array, at);
    auto reads = readsOf(op, at);
    node.op.operands = {element, valueAt(op.getIndices(), reads.front().at)};
    if (op.getMask())
      node.op.operands.push_back(valueAt(op.getMask(), reads.back().at));
    node.op.variant = static_cast<uint8_t>(op.getKind());
    node.point = flatten(at, op.getPoints());
    nest.add(std::move(node));
  }

  int lookUp(fuse::GatherOp op, const Indices &at) {
    auto reshape = op.getInput().getDefiningOp<fuse::ReshapeOp>();
    auto table = llvm::dyn_cast<mlir::BlockArgument>(reshape ? reshape.getInput() : op.getInput());
    if (!table || (reshape && nest.arrays[table.getArgNumber()].strides !=
                                  rt::rowMajorStrides(fuse::shapeOf(table)))) {
      misplaced = op.getInput().getDefiningOp<fuse::EmptyOp>() ? misplaced : op;
      return unique({{NodeKind::Constant, fuse::dtypeOf(op)}});
    }
    auto reads = readsOf(op, at);
    NestNode node =
        accessAlong(op.getAxis(), NodeKind::Load, op.getInput(), table.getArgNumber(), reads[0].at);
    if (reshape)
      node.at = llvm::map_to_vector<2>(
          fuse::shapeOf(table), [](int64_t extent) { return Index::variable(kSplit, extent); });
    node.op.operands = {valueAt(op.getIndices(), reads[1].at)};
    // Outside its own result, the position is garbage, and must not be reported as a fault.
    for (auto [index, extent] : llvm::zip_equal(at, fuse::shapeOf(op)))
      if (!index.isWithin(extent))
        node.bounds.push_back({index, extent});
    return unique(std::move(node));
  }

  bool wideSums;
  unsigned operandCount;
  llvm::DenseMap<Value, llvm::SmallVector<std::pair<Indices, int>, 1>> computed;
  std::map<NestNode, int, ByContents> known;
  /// Of the op that is being computed.
  mlir::FileLineColLoc line;
};

} // namespace

mlir::FailureOr<Nest> buildNest(fuse::FusionOp fusion, std::vector<ArrayLayout> arrays,
                                bool wideSums) {
  for (mlir::Operation &op : fusion.getBody()->without_terminator())
    if (!isFusable(&op))
      return op.emitOpError("is not a primitive on static shapes");
  NestBuilder builder(fusion, std::move(arrays), wideSums);
  for (auto [result, value] : llvm::enumerate(fusion.getYielded())) {
    mlir::AffineMap map = fusion.getPlacement(result);
    auto placement = Index::fromAffine(map.getResult(0), builder.nest.extents);
    if (!placement || !placement->isWithin(fuse::sizeOf(computedPart(value))))
      return fusion.emitOpError("places result ") << result << " outside its elements";
    builder.store(fusion->getNumOperands() + result, value, *placement);
  }
  if (builder.misplaced)
    return builder.misplaced->emitOpError("does not fit the fusion's rows and columns");
  builder.nest.prune();
  return std::move(builder.nest);
}

} // namespace fusec::compiler
