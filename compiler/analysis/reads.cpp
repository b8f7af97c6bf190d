// The index map of each op of the fuse dialect.

#include "compiler/analysis/reads.h"

#include "dialects/fuse/scalar_function.h"

#include "llvm/ADT/TypeSwitch.h"

namespace fusec::compiler {
namespace {

using llvm::ArrayRef;
using mlir::Value;
using Reads = llvm::SmallVector<Read, 2>;

Read broadcastRead(Value operand, ArrayRef<Index> at) {
  ArrayRef<int64_t> shape = fuse::shapeOf(operand);
  Read read{operand};
  for (auto [index, extent] : llvm::zip_equal(at.take_back(shape.size()), shape))
    read.at.push_back(extent == 1 ? Index(0) : index);
  return read;
}

/// The read of an operand whose elements stand at `ranges` of the result.
Read placedRead(Value operand, ArrayRef<fuse::Range> ranges, ArrayRef<Index> at) {
  Read read{operand};
  for (auto [range, index] : llvm::zip_equal(ranges, at)) {
    int64_t step = range.count == 1 ? 1 : range.step;
    auto [position, between] = divide((index - range.start) * (step < 0 ? -1 : 1), std::abs(step));
    read.when.push_back({position, range.count});
    read.when.push_back({between, 1});
    read.at.push_back(range.count == 1 ? Index(0) : position);
  }
  return read;
}

Reads padReads(fuse::PadOp op, ArrayRef<Index> at) {
  llvm::SmallVector<fuse::Range> ranges;
  for (auto [before, extent] : llvm::zip_equal(op.getBefore(), fuse::shapeOf(op.getInput())))
    ranges.push_back({before, 1, extent});
  return {placedRead(op.getInput(), ranges, at), Read{op.getFill()}};
}

Reads concatReads(fuse::ConcatOp op, ArrayRef<Index> at) {
  auto axis = static_cast<size_t>(op.getAxis());
  auto length = [&](Value part) { return fuse::shapeOf(part)[axis]; };
  // Equal parts are all read at one position, so they share what they read in turn.
  std::optional<QuotientAndRemainder> stacked;
  if (llvm::all_equal(llvm::map_range(op.getInputs(), length)))
    stacked = divideExactly(at[axis], length(op.getInputs().front()));

  Reads reads;
  int64_t start = 0;
  for (auto [number, part] : llvm::enumerate(op.getInputs())) {
    Read &read = reads.emplace_back(Read{part, Indices(at)});
    if (stacked) {
      read.at[axis] = stacked->remainder;
      read.when.push_back({stacked->quotient - static_cast<int64_t>(number), 1});
    } else {
      read.at[axis] = length(part) == 1 ? Index(0) : at[axis] - start;
      read.when.push_back({at[axis] - start, length(part)});
    }
    start += length(part);
  }
  return reads;
}

Shape sweptAxes(mlir::Operation *op) {
  if (auto reduce = llvm::dyn_cast<fuse::ReduceOp>(op))
    return reduce.getAxes();
  auto scan = llvm::dyn_cast<fuse::ScanOp>(op);
  return {scan ? scan.getAxis() : llvm::cast<fuse::SortOp>(op).getAxis()};
}

Reads broadcastReads(mlir::ValueRange operands, ArrayRef<Index> at) {
  return llvm::map_to_vector<2>(operands,
                                [&](Value operand) { return broadcastRead(operand, at); });
}

Reads allReads(mlir::Operation *op, ArrayRef<Index> at) {
  ArrayRef<int64_t> shape = fuse::shapeOf(op->getResult(0));
  return llvm::TypeSwitch<mlir::Operation *, Reads>(op)
      .Case([&](fuse::ReshapeOp reshape) -> Reads {
        Value input = reshape.getInput();
        return {{input, unflatten(flatten(at, shape), fuse::shapeOf(input))}};
      })
      .Case([&](fuse::TransposeOp transpose) -> Reads {
        Read read{transpose.getInput(), Indices(at.size())};
        for (auto [axis, index] : llvm::zip_equal(transpose.getPermutation(), at))
          read.at[axis] = index;
        return {read};
      })
      .Case([&](fuse::SliceOp slice) -> Reads {
        return {{slice.getInput(), sliceElement(slice.getRanges(), at)}};
      })
      .Case([&](fuse::RollOp roll) -> Reads {
        Read read{roll.getInput(), Indices(at)};
        Index &rolled = read.at[roll.getAxis()];
        rolled = wrap(rolled - static_cast<int64_t>(roll.getShift()), shape[roll.getAxis()]);
        return {read};
      })
      .Case([&](fuse::GatherOp gather) -> Reads {
        Read table = broadcastRead(gather.getInput(), at);
        table.at[gather.getAxis()] = 0;
        table.gathers = true;
        return {table, broadcastRead(gather.getIndices(), at)};
      })
      .Case([&](fuse::PadOp pad) { return padReads(pad, at); })
      .Case([&](fuse::ConcatOp concat) { return concatReads(concat, at); })
      .Case([&](fuse::UpdateOp update) -> Reads {
        return {placedRead(update.getValue(), update.getRanges(), at),
                {update.getDestination(), Indices(at)}};
      })
      .Case([&](fuse::ReduceOp reduce) {
        Reads reads;
        Index row = flatten(at, shape);
        for (int64_t position : llvm::seq(sweptExtent(reduce)))
          reads.push_back({reduce.getInput(), sweptElement(reduce, row, position)});
        return reads;
      })
      .Case([&](fuse::ScatterOp) { return broadcastReads(op->getOperands().drop_front(), at); })
      .Default([&](mlir::Operation *) { return broadcastReads(op->getOperands(), at); });
}

} // namespace

bool isFusable(mlir::Operation *op) {
  if (llvm::isa<fuse::ConstantOp, fuse::EmptyOp>(op))
    return true;
  auto hasElements = [](Value v) { return fuse::isArrayType(v.getType()) && fuse::sizeOf(v) > 0; };
  if (!llvm::all_of(op->getOperands(), hasElements) || !llvm::all_of(op->getResults(), hasElements))
    return false;
  if (auto map = llvm::dyn_cast<fuse::MapOp>(op))
    return fuse::isPrimitive(map.getKind());
  if (auto reduce = llvm::dyn_cast<fuse::ReduceOp>(op))
    return fuse::isPrimitive(reduce.getKind()) && sweptExtent(reduce) > 1 &&
           llvm::equal(reduce.getAxes(), reduce.resolveAxes());
  if (auto scatter = llvm::dyn_cast<fuse::ScatterOp>(op))
    return scatter.getKind() != fuse::ScatterKind::Assign && scatter.getAxis() >= 0 &&
           llvm::equal(fuse::shapeOf(scatter.getValues()), scatter.getPoints());
  if (auto scan = llvm::dyn_cast<fuse::ScanOp>(op))
    return scan.getAxis() >= 0 && sweptExtent(op) > 1 &&
           fuse::ScalarFunction::of(scan.getCombiner());
  if (auto sort = llvm::dyn_cast<fuse::SortOp>(op))
    return sort.getAxis() >= 0 && sweptExtent(op) > 1 && !sort.getDescending();
  return picks(op) ||
         llvm::isa<fuse::IotaOp, fuse::CastOp, fuse::GatherOp, fuse::PhiloxOp, fuse::GemmOp>(op);
}

bool isView(mlir::Operation *op) {
  return llvm::isa<fuse::BroadcastOp, fuse::ReshapeOp, fuse::TransposeOp, fuse::SliceOp,
                   fuse::RollOp>(op);
}

Value behindViews(Value value) {
  while (value.getDefiningOp() && isView(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

bool picks(mlir::Operation *op) {
  return isView(op) || llvm::isa<fuse::PadOp, fuse::ConcatOp, fuse::UpdateOp>(op);
}

Reads readsOf(mlir::Operation *op, ArrayRef<Index> at) {
  Reads reads = allReads(op, at);
  if (!picks(op))
    return reads;
  Reads possible;
  for (Read &read : reads) {
    if (llvm::any_of(read.when, std::mem_fn(&Bound::neverHolds)))
      continue;
    llvm::erase_if(read.when, std::mem_fn(&Bound::alwaysHolds));
    possible.push_back(std::move(read));
    if (possible.back().when.empty())
      break;
  }
  return possible;
}

bool findsPosition(fuse::ReduceKind kind) {
  return kind == fuse::ReduceKind::Argmin || kind == fuse::ReduceKind::Argmax;
}

bool corrects(fuse::ReduceKind kind) {
  return kind == fuse::ReduceKind::SumExp || kind == fuse::ReduceKind::SumSquares;
}

int64_t sweptExtent(mlir::Operation *op) {
  int64_t extent = 1;
  for (int64_t axis : sweptAxes(op))
    extent *= fuse::shapeOf(op->getOperand(0))[axis];
  return extent;
}

ReductionShape sweptShape(mlir::Operation *op) {
  Value input = op->getOperand(0);
  ArrayRef<int64_t> shape = fuse::shapeOf(input);
  auto last = static_cast<int64_t>(shape.size()) - 1;
  while (shape[last] == 1)
    --last;
  return {fuse::sizeOf(input) / sweptExtent(op), sweptExtent(op), itemsize(fuse::dtypeOf(input)),
          !llvm::is_contained(sweptAxes(op), last),
          llvm::product_of(shape.drop_front(sweptAxes(op).back() + 1)) *
                  itemsize(fuse::dtypeOf(input)) % rt::kVectorBytes ==
              0};
}

Indices sweptElement(mlir::Operation *op, const Index &row, const Index &position) {
  ArrayRef<int64_t> shape = fuse::shapeOf(op->getOperand(0));
  Shape axes = sweptAxes(op);
  llvm::SmallVector<int64_t> kept(shape), swept(shape.size(), 1);
  for (int64_t axis : axes)
    std::swap(kept[axis], swept[axis]);
  Indices at = unflatten(row, kept), along = unflatten(position, swept);
  for (int64_t axis : axes)
    at[axis] = along[axis];
  return at;
}

Indices sliceElement(ArrayRef<fuse::Range> ranges, ArrayRef<Index> at) {
  Indices element;
  for (auto [range, index] : llvm::zip_equal(ranges, at))
    element.push_back(index * (range.count == 1 ? 0 : range.step) + range.start);
  return element;
}

mlir::Operation *writerOf(Value value) {
  auto update = value.getDefiningOp<fuse::UpdateOp>();
  bool writes = update ? update.getInPlace() : value.getDefiningOp<fuse::ScatterOp>() != nullptr;
  return writes ? value.getDefiningOp() : nullptr;
}

mlir::OpOperand *destinationOf(fuse::FusionOp fusion, Value yielded) {
  mlir::Operation *writer = writerOf(yielded);
  auto argument = writer ? llvm::dyn_cast<mlir::BlockArgument>(writer->getOperand(0)) : nullptr;
  return argument ? &fusion->getOpOperand(argument.getArgNumber()) : nullptr;
}

Value computedPart(Value result) {
  if (auto scatter = result.getDefiningOp<fuse::ScatterOp>())
    return scatter.getValues();
  return writerOf(result) ? result.getDefiningOp<fuse::UpdateOp>().getValue() : result;
}

} // namespace fusec::compiler
