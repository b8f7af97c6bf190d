// The copy for turn n goes to slot n of its ring and to mbarrier n, each modulo their count.

#include "compiler/schedule/stencil/rings.h"

#include "dialects/simt/ops.h"

namespace fusec::compiler::stencil {

using mlir::Value;

Rings::Rings(KernelBuilder &builder, Places &places, Value turns)
    : builder(builder), places(places), stencil(places.stencil),
      turns(builder.resize(turns, builder.getI32Type())) {
  if (stencil.shared.rings.empty())
    return;
  for (int64_t step : llvm::seq(stencil.tile.early))
    simt::MbarrierInitOp::create(builder, mbarrierFor(step),
                                 static_cast<int32_t>(stencil.shared.rings.size()),
                                 builder.negate(places.thread));
  builder.barrier();
  for (int64_t step : llvm::seq(stencil.tile.early))
    copy(step);
}

Value Rings::mbarrierFor(int64_t step) {
  Value number = builder.remainder(places.turnsSoFar(step), stencil.tile.early);
  return builder.shared(
      builder.add(builder.multiply(number, sizeof(int64_t)), stencil.shared.mbarriers));
}

Value Rings::slotFor(const Ring &ring, int64_t step) {
  Value slot = builder.remainder(places.turnsSoFar(llvm::mod(step, ring.slots)), ring.slots);
  return builder.shared(builder.add(builder.multiply(slot, ring.slotBytes), ring.start));
}

void Rings::await(int64_t step) {
  if (stencil.shared.rings.empty())
    return;
  Value count = places.turnsSoFar(step);
  Value phase = builder.divide(count, builder.like(count, stencil.tile.early));
  simt::MbarrierWaitOp::create(builder, mbarrierFor(step), builder.remainder(phase, 2));
}

Values Rings::read(int node, const Offset &first) {
  const Ring &ring = *std::ranges::find(stencil.shared.rings, node, &Ring::node);
  const SizedNode &load = stencil.nodes[node];
  Value own =
      builder.add(builder.multiply(places.inBlock[kY], stencil.tile.patch[kY] * ring.box[kX]),
                  builder.multiply(places.inBlock[kX], stencil.tile.patch[kX]));
  int64_t distance = (ring.before[kY] + first[kY]) * ring.box[kX] + ring.before[kX] + first[kX];
  return places.readVector(load.formula.op.dtype, load.widths[kInterior],
                           slotFor(ring, first[kZ] - stencil.flow.nodes[node].lead),
                           builder.add(own, distance));
}

void Rings::copy(int64_t step) {
  if (stencil.shared.rings.empty())
    return;
  Value needed =
      builder.both(builder.negate(places.thread), builder.less(places.turnsSoFar(step), turns));
  builder.when(needed, {}, [&] {
    for (const Ring &ring : stencil.shared.rings) {
      const SizedNode &load = stencil.nodes[ring.node];
      Offset start{step + stencil.flow.nodes[ring.node].lead, -ring.before[kY], -ring.before[kX]};
      Values coordinates;
      for (Axis axis : Grid{stencil.rank}.axes())
        coordinates.push_back(
            builder.resize(places.indexIn(load, axis, {start}), builder.getI32Type()));
      simt::CopyTileOp::create(
          builder, places.parameter(load.pointer), coordinates, slotFor(ring, step),
          mbarrierFor(step),
          static_cast<int32_t>(ring.box[kY] * ring.box[kX] * itemsize(load.formula.op.dtype)),
          nullptr);
    }
    return Values();
  });
}

} // namespace fusec::compiler::stencil
