// The kernels of one pass of a radix sort on a GPU. A warp takes a stretch of its block's tile, 32
// keys at a time, so a tile's order is that of warp, turn and lane. The Scatter is:
//
//   each warp counts its keys' digits
//   a thread for each digit turns the counts into each warp's first slot in the sorted tile
//   each warp moves its keys to their slots in shared memory, ranking equal digits by ballots
//   the block stores the tile in order, so that each digit's keys make one run in memory

#include "compiler/schedule/sort/sort_emitter.h"
#include "dialects/fuse/emit_pointwise.h"
#include "dialects/simt/ops.h"

namespace fusec::compiler {
namespace {

using llvm::ArrayRef;
using mlir::ValueRange;
using simt::kWarpThreads;

class RadixEmitter : public SortEmitter {
public:
  RadixEmitter(KernelBuilder &builder, const Form &form)
      : SortEmitter(builder, form), threads(static_cast<int>(sort.threads.value)),
        keys(static_cast<int>(radix.tileKeys.value) / threads), thread(builder.threadId()),
        lane(builder.bitAnd(thread, int32(kWarpThreads - 1))),
        warp(builder.divide(thread, int32(kWarpThreads))), counters(plane(sort.planes.counters)),
        counts(parameter(radix.counts)) {}

  // The counters run on through the group, so before each tile they hold what precedes it.
  void emitCount() {
    Value group = placeBlock(number(radix.groups)), bits = number(radix.groupBits);
    auto publish = [&](Value entry) {
      for (Value own : ownDigits())
        builder.store(toIndex(builder.load(builder.getI32Type(), counters, own)), counts,
                      builder.add(countsAt(row, entry), toIndex(own)));
    };
    for (Value own : ownDigits())
      builder.store(int32(0), counters, own);
    Value end = builder.min(builder.shiftLeft(builder.add(group, 1), bits), number(radix.tiles));
    builder.loop(builder.shiftLeft(group, bits), end, builder.like(end, 1), {},
                 [&](Value tile, ValueRange) {
                   SortElements elements = fetch(tile, /*withPositions=*/false);
                   publish(tile);
                   builder.barrier();
                   for (const SortElement &element : elements)
                     increment(counterOf(element, int32(sort.planes.counters)));
                   builder.barrier();
                   return Values();
                 });
    publish(builder.add(number(radix.tiles), group));
  }

  // A block has one digit of one row, and a thread for each group.
  void emitScan() {
    Value own = placeBlock(number({.value = kDigits})), groups = number(radix.groups);
    auto at = [&](Value group) {
      return builder.add(countsAt(row, builder.add(number(radix.tiles), group)), own);
    };
    Value group = toIndex(thread), valid = builder.less(group, groups);
    Value count = simt::LoadOp::create(builder, indexType(), counts, at(group), valid);
    simt::ScanOp scan = sumsBefore(count, builder.blockThreads());
    simt::StoreOp::create(builder, scan.getPrefixes().front(), counts, at(group), valid);
    simt::StoreOp::create(builder, scan.getTotals().front(), counts, at(groups),
                          builder.negate(thread));
  }

  void emitScatter() {
    Value tile = placeBlock(number(radix.tiles));
    SortElements elements = fetch(tile, /*withPositions=*/true);
    auto inRow = llvm::map_to_vector(ownDigits(), [&](Value of) { return countInRow(tile, of); });

    Value table = builder.add(int32(sort.planes.counters), builder.multiply(warp, kTableBytes));
    for (int k = 0; k < kDigits; k += kWarpThreads)
      builder.store(int32(0), builder.shared(table), builder.add(lane, k));
    builder.warpBarrier();
    Values own;
    for (const SortElement &element : elements)
      increment(own.emplace_back(counterOf(element, table)));
    builder.barrier();
    assignSlots(inRow);
    builder.barrier();

    Value allLanes = builder.ballot(builder.integer(builder.getI1Type(), 1));
    for (auto [element, counter] : llvm::zip_equal(elements, own)) {
      Value slot = takeSlot(counter, allLanes);
      builder.store(element.code, plane(sort.planes.codes), slot);
      if (positionType)
        builder.store(element.position, plane(sort.planes.positions), slot);
    }
    builder.barrier();
    storeTile();
  }

private:
  /// The keys of a row that have some digit.
  struct InRow {
    Value inEarlierTiles, total;
  };

  /// Sets the block's row, and gives its place among the row's blocks.
  Value placeBlock(Value blocksPerRow) {
    Value block = builder.blockId(0), count = builder.resize(blocksPerRow, block.getType());
    Value quotient = builder.divide(block, count);
    row = toIndex(quotient);
    return toIndex(builder.subtract(block, builder.multiply(quotient, count)));
  }

  Value rowStart(const Number &half) {
    return builder.add(number(half), builder.multiply(row, number(radix.pitch)));
  }

  Values ownDigits() {
    int each = kDigits / threads;
    return llvm::map_to_vector<6>(
        llvm::seq(each), [&](int k) { return builder.add(builder.multiply(thread, each), k); });
  }

  Value digitOf(const SortElement &element) { return digit(element.code, int32(radix.shift)); }

  /// Where an element's counter lies in shared memory, in bytes. A table of counters is aligned to
  /// its size, so this holds the digit too, and a thread needs no other register for that.
  Value counterOf(const SortElement &element, Value table) {
    return builder.add(table, builder.multiply(digitOf(element), kCounterBytes));
  }

  /// Each counter has a twin that holds the next slot for its keys.
  Value nextSlots(Value counter) {
    return builder.shared(builder.subtract(counter, int32(radix.twinDistance)));
  }

  void increment(Value counter) {
    simt::AtomicOp::create(builder, mlir::arith::AtomicRMWKind::addi, int32(1),
                           builder.shared(counter), int32(0), nullptr);
  }

  SortElements fetch(Value tile, bool withPositions) {
    Value inTile = builder.add(builder.multiply(warp, int64_t{keys} * kWarpThreads), lane);
    Value first = builder.add(builder.multiply(tile, radix.tileKeys.value), toIndex(inTile));
    if (!sort.produces)
      first = builder.add(rowStart(radix.source), first);
    SortElements elements;
    for (int64_t k : llvm::seq(keys)) {
      Value place = builder.add(first, k * kWarpThreads);
      elements.push_back(sort.produces ? SortElement{row, place}
                                       : loadScratch(place, withPositions));
    }
    if (sort.produces)
      produce(elements);
    return elements;
  }

  simt::ScanOp sumsBefore(ValueRange inputs, Value size) {
    Values zeros =
        llvm::map_to_vector<6>(inputs, [&](Value input) { return builder.like(input, 0); });
    auto op = simt::ScanOp::create(builder, inputs.getTypes(), inputs.getTypes(), int32(1), size,
                                   inputs, zeros);
    mlir::OpBuilder::InsertionGuard guard(builder);
    mlir::Block *body = builder.createBlock(&op.getCombiner());
    for (Value input : llvm::concat<Value>(inputs, inputs))
      body->addArgument(input.getType(), builder.getLoc());
    Values sums;
    for (size_t k : llvm::seq(inputs.size()))
      sums.push_back(builder.add(body->getArgument(k), body->getArgument(k + inputs.size())));
    simt::YieldOp::create(builder, sums);
    return op;
  }

  InRow countInRow(Value tile, Value own) {
    Value start = builder.add(countsAt(row, number(radix.tiles)), toIndex(own));
    auto ofGroup = [&](Value group, int64_t further, Value mask) -> Value {
      Value offset =
          builder.add(builder.add(start, builder.multiply(group, kDigits)), further * kDigits);
      return simt::LoadOp::create(builder, indexType(), counts, offset, mask);
    };
    auto sum = [&](Value begin, Value end) {
      auto addBatch = [&](Value group, ValueRange running) -> Values {
        Value left = builder.subtract(end, group), total = running.front();
        for (int k : llvm::seq(radix.summed))
          total = builder.add(total, ofGroup(group, k, builder.less(builder.like(left, k), left)));
        return {total};
      };
      return builder.loop(begin, end, builder.like(end, radix.summed), number({}), addBatch)[0];
    };
    Value group = builder.shiftRight(tile, number(radix.groupBits)), groups = number(radix.groups);
    Value inGroup =
        builder.load(indexType(), counts, builder.add(countsAt(row, tile), toIndex(own)));
    if (radix.summed == 0)
      return {builder.add(inGroup, ofGroup(group, 0, nullptr)), ofGroup(groups, 0, nullptr)};
    Value earlier = sum(builder.like(group, 0), group);
    return {builder.add(inGroup, earlier), builder.add(earlier, sum(group, groups))};
  }

  /// Turns each warp's count of a digit into its first slot, and notes for each digit how far its
  /// keys lie from their slots once they are stored.
  void assignSlots(ArrayRef<InRow> inRow) {
    Values digits = ownDigits(), ofWarps;
    Value inTile = int32(0), total = number({});
    for (auto [own, counted] : llvm::zip_equal(digits, inRow)) {
      total = builder.add(total, counted.total);
      for (int64_t other : llvm::seq(threads / kWarpThreads)) {
        ofWarps.push_back(
            builder.load(builder.getI32Type(), counters, builder.add(own, other * kDigits)));
        inTile = builder.add(inTile, ofWarps.back());
      }
    }
    ValueRange before = sumsBefore({inTile, total}, int32(threads)).getPrefixes();
    Value slot = before[0];
    Value place = sort.consumes ? before[1] : builder.add(rowStart(radix.target), before[1]);
    const Value *count = ofWarps.begin();
    for (auto [own, counted] : llvm::zip_equal(digits, inRow)) {
      builder.store(builder.subtract(builder.add(place, counted.inEarlierTiles), toIndex(slot)),
                    plane(sort.planes.offsets), own);
      place = builder.add(place, counted.total);
      for (int64_t other : llvm::seq(threads / kWarpThreads)) {
        builder.store(slot, nextSlots(int32(sort.planes.counters)),
                      builder.add(own, other * kDigits));
        slot = builder.add(slot, *count++);
      }
    }
  }

  /// The lanes whose counters are not this one's. The work is the same however many there are.
  Value otherLanes(Value counter, Value allLanes) {
    Value others = int32(0);
    for (int bit : llvm::seq(kDigitBits)) {
      Value isClear = builder.negate(builder.bitAnd(counter, int32(kCounterBytes << bit)));
      Value voters = builder.ballot(isClear);
      // ~x is x * -1 - 1. So it takes one predicated instruction of the idle multipliers, rather
      // than two of the units that all the rest competes for.
      Value negated = fuse::emitMap(builder, builder.getLoc(), fuse::MapKind::Multiply,
                                    DType::UInt32, {voters, allLanes});
      others = builder.bitOr(others,
                             builder.select(isClear, builder.subtract(negated, int32(1)), voters));
    }
    return others;
  }

  /// The lanes that share a counter take the next slots in order, and the last of them moves on.
  Value takeSlot(Value counter, Value allLanes) {
    Value peers = builder.bitXor(otherLanes(counter, allLanes), int32(-1));
    Value earlier = builder.bitXor(builder.shiftLeft(int32(-1), lane), int32(-1));
    Value later = builder.shiftLeft(int32(-2), lane), next = nextSlots(counter);
    Value slot = builder.add(builder.load(builder.getI32Type(), next, int32(0)),
                             builder.countBits(builder.bitAnd(peers, earlier)));
    builder.warpBarrier();
    simt::StoreOp::create(builder, builder.add(slot, 1), next, int32(0),
                          builder.negate(builder.bitAnd(peers, later)));
    builder.warpBarrier();
    return slot;
  }

  void storeTile() {
    Value step = int32(int64_t{threads} * sort.batch);
    builder.loop(int32(0), int32(radix.tileKeys), step, {}, [&](Value start, ValueRange) {
      SortElements elements;
      for (int64_t k : llvm::seq(sort.batch)) {
        Value slot = builder.add(builder.add(start, thread), k * threads);
        SortElement &element = elements.emplace_back();
        element.row = row;
        element.code = builder.load(codeType, plane(sort.planes.codes), slot);
        element.column = builder.add(
            builder.load(indexType(), plane(sort.planes.offsets), digitOf(element)), toIndex(slot));
        if (positionType)
          element.position = builder.load(positionType, plane(sort.planes.positions), slot);
      }
      if (sort.consumes)
        consume(elements);
      else
        for (const SortElement &element : elements)
          storeScratch(element, element.column);
      return Values();
    });
  }

  /// Of a block that counts or scatters, and of each of its threads.
  const int threads, keys;
  Value thread, lane, warp, row;
  /// In shared and in global memory.
  Value counters, counts;
};

} // namespace

void emitRadix(KernelBuilder &builder, const Form &form) {
  RadixEmitter emitter(builder, form);
  if (form.sort->kernel == SortKernel::Count)
    emitter.emitCount();
  else if (form.sort->kernel == SortKernel::Scan)
    emitter.emitScan();
  else
    emitter.emitScatter();
}

} // namespace fusec::compiler
