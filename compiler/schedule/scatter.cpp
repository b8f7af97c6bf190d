// Atomics on one element take turns, so values are combined as near to their threads as can be: in
// the warp, where neighbouring points have one index, and then in the block's bins, if it has any.

#include "compiler/schedule/scatter.h"

#include "compiler/schedule/combiner.h"
#include "dialects/fuse/emit_pointwise.h"
#include "dialects/simt/ops.h"

namespace fusec::compiler {
namespace {

using fuse::MapKind;
using mlir::Value;
using mlir::ValueRange;
using mlir::arith::AtomicRMWKind;

AtomicRMWKind atomicKind(std::optional<MapKind> kind, DType dtype) {
  auto byType = [&](AtomicRMWKind floats, AtomicRMWKind withSign, AtomicRMWKind without) {
    return is_float(dtype) ? floats : fusec::kind(dtype) == DTypeKind::Signed ? withSign : without;
  };
  if (!kind)
    return AtomicRMWKind::assign;
  if (kind == MapKind::Add)
    return is_float(dtype) ? AtomicRMWKind::addf : AtomicRMWKind::addi;
  return kind == MapKind::Minimum
             ? byType(AtomicRMWKind::minimumf, AtomicRMWKind::mins, AtomicRMWKind::minu)
             : byType(AtomicRMWKind::maximumf, AtomicRMWKind::maxs, AtomicRMWKind::maxu);
}

} // namespace

ScatterEmitter::ScatterEmitter(KernelBuilder &builder, PointEmitter &emitter, const Form &form,
                               const NodeForm &node)
    : builder(builder), emitter(emitter), form(form), node(node), kind(node.op.accumulation()),
      destination(emitter.parameter(form.streams[node.tap.stream].pointer)) {}

Value ScatterEmitter::combine(Value a, Value b) {
  return fuse::emitMap(builder, builder.getLoc(), *kind, node.op.dtype, {a, b});
}

void ScatterEmitter::atomic(Value value, Value pointer, Value offset, Value mask) {
  simt::AtomicOp::create(builder, atomicKind(kind, node.op.dtype), value, pointer, offset, mask);
}

void ScatterEmitter::send(Value value, Value offset, Value mask) {
  if (form.onCpu) {
    if (kind)
      value =
          combine(simt::LoadOp::create(builder, value.getType(), destination, offset, mask), value);
    simt::StoreOp::create(builder, value, destination, offset, mask);
    return;
  }
  // Shared memory itself combines the lanes of a warp that count.
  const NodeForm &term = form.nodes[node.op.operands.front()];
  bool counts = kind == MapKind::Add && is_integer(node.op.dtype) && itemsize(node.op.dtype) == 4 &&
                term.op.kind == NodeKind::Constant && term.bits.is(1);
  if (kind && !(counts && node.bins))
    mergeRuns(value, offset, mask);
  if (!node.bins) {
    atomic(value, destination, offset, mask);
    return;
  }
  int64_t copies = int64_t{1} << node.bins->copyBits.value;
  Value element =
      builder.resize(builder.add(offset, emitter.number(node.bins->shift)), builder.getI32Type());
  Value copy = builder.bitAnd(builder.threadId(), builder.like(element, copies - 1));
  atomic(value, builder.shared(emitter.number(node.bins->start)),
         builder.add(builder.multiply(element, copies), copy), mask);
}

// A segmented scan, in which a lane that is masked off is a run of its own.
void ScatterEmitter::mergeRuns(Value &value, Value offset, Value &mask) {
  Value lane = builder.bitAnd(builder.threadId(),
                              builder.integer(builder.getI32Type(), simt::kWarpThreads - 1));
  Value one = builder.like(lane, 1), zero = builder.like(lane, 0);
  Value key = builder.select(mask, offset,
                             builder.like(offset, std::numeric_limits<int32_t>::min() *
                                                      (form.wide ? int64_t{1} << 32 : 1)));
  Value follows = builder.both(
      mask, builder.both(builder.less(zero, lane),
                         builder.equal(builder.fromLane(key, builder.add(lane, -1)), key)));
  Value followers = builder.ballot(follows);
  Values merged = builder.when(builder.less(zero, followers), {value, mask}, [&] {
    // `reaches` says that the run goes back at least `distance` lanes.
    Values scanned =
        builder.loop(zero, builder.like(lane, llvm::Log2_32(simt::kWarpThreads)), one,
                     {value, follows}, [&](Value step, ValueRange own) {
                       Value source = builder.subtract(lane, builder.shiftLeft(one, step)),
                             reaches = own[1];
                       Value total = combine(builder.fromLane(own[0], source), own[0]);
                       return Values{builder.select(reaches, total, own[0]),
                                     builder.both(reaches, builder.fromLane(reaches, source))};
                     });
    Value next = builder.bitAnd(builder.shiftRight(builder.shiftRight(followers, lane), one), one);
    return Values{scanned[0], builder.both(mask, builder.equal(next, zero))};
  });
  value = merged[0];
  mask = merged[1];
}

void ScatterEmitter::forEachSlot(llvm::function_ref<void(Value, Value, Value)> visit) {
  Value bins = builder.shared(emitter.number(node.bins->start));
  Value slots = emitter.number(node.bins->slots, builder.getI32Type());
  builder.loop(builder.like(slots, 0), slots, builder.blockThreads(), {},
               [&](Value first, ValueRange) {
                 Value slot = builder.add(first, builder.threadId());
                 visit(bins, slot, builder.less(slot, slots));
                 return Values();
               });
}

void ScatterEmitter::clearBins() {
  forEachSlot([&](Value bins, Value slot, Value valid) {
    simt::StoreOp::create(builder, identityOf(builder, *kind, node.op.dtype), bins, slot, valid);
  });
}

// A slot that nothing reached is left out, since it may lie in a gap of a strided destination.
void ScatterEmitter::sendBins() {
  forEachSlot([&](Value bins, Value slot, Value valid) {
    Value value =
        simt::LoadOp::create(builder, emitter.memoryType(node.op.dtype), bins, slot, valid);
    auto bits = [&](Value x) { return builder.toBits(x, builder.getI64Type()); };
    Value element = builder.shiftRight(slot, builder.like(slot, node.bins->copyBits.value));
    Value offset = builder.subtract(builder.resize(element, emitter.indexType()),
                                    emitter.number(node.bins->shift));
    if (node.bins->copyBits.value > 0)
      mergeRuns(value, offset, valid);
    Value untouched = builder.equal(bits(value), bits(identityOf(builder, *kind, node.op.dtype)));
    atomic(value, destination, offset, builder.both(valid, builder.negate(untouched)));
  });
}

} // namespace fusec::compiler
