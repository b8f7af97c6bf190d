// The geometry of a tiling, and of its shared memory.

#include "compiler/analysis/stencil/tile.h"

#include "runtime/core/tensor_maps.h"

namespace fusec::compiler::stencil {
namespace {

int64_t roundUp(int64_t value, int64_t unit) { return llvm::divideCeilSigned(value, unit) * unit; }

Ring ringOf(int id, const Node &load, const Flow &flow, const Tile &tile) {
  Ring ring{id};
  Offset after{};
  int64_t oldest = flow.nodes[id].lead, vector = rt::kVectorBytes / itemsize(load.op.dtype);
  for (const Queue &queue : flow.queues) {
    if (queue.node != id)
      continue;
    oldest = std::min(oldest, queue.newest);
    for (Axis axis : kLateralAxes) {
      ring.before[axis] = std::max(ring.before[axis], -queue.point[axis]);
      after[axis] = std::max(after[axis], queue.point[axis] + 1 - tile.patch[axis]);
    }
  }
  ring.before[kX] = roundUp(ring.before[kX], vector);
  after[kX] = roundUp(after[kX], vector);
  for (Axis axis : kAxes)
    ring.box[axis] = ring.before[axis] + tile.extent(axis) + after[axis];
  ring.slots = flow.nodes[id].lead - oldest + tile.early;
  ring.slotBytes =
      roundUp(ring.box[kY] * ring.box[kX] * itemsize(load.op.dtype), rt::kTileAlignment);
  return ring;
}

} // namespace

int64_t Tiling::margin(Axis axis) const {
  return roundUp(flow.before[axis], axis == kX ? tile.patch[kX] : 1);
}

int64_t Tiling::pitch(Axis axis) const {
  if (axis == kZ)
    return segment;
  return tile.extent(axis) - margin(axis) -
         roundUp(flow.after[axis], axis == kX ? tile.patch[kX] : 1);
}

Offset Tiling::blocks(const Box &domain) const {
  Offset counts;
  for (Axis axis : kAxes)
    counts[axis] = llvm::divideCeilSigned(domain[axis].size(), pitch(axis));
  return counts;
}

int vectorWidth(const Stencil &stencil, const Node &access, const Offset &patch, Body body) {
  if (stencil.strideOf(access, kX) != 1)
    return 1;
  Interval along = access.box[kX] - stencil.domain[kX].begin;
  int64_t multiples = patch[kX] |
                      stencil.arrays[access.number].alignment / itemsize(access.op.dtype) |
                      (stencil.offsetOf(access) - along.begin) | stencil.strideOf(access, kY) |
                      stencil.strideOf(access, kZ);
  // At a border, a vector must lie wholly inside the box or wholly outside.
  if (body == kBorder)
    multiples |= along.begin | along.end | stencil.grid.periods[kX];
  return 1 << llvm::countr_zero(static_cast<uint64_t>(multiples));
}

bool isStageable(const Stencil &stencil, const Node &load, const Offset &patch) {
  return stencil.isWholeLoad(load) && stencil.grid.periods == Offset{} &&
         llvm::equal(load.at, stencil.grid.axes(),
                     [](Coordinate c, Axis a) { return c.axis == a; }) &&
         vectorWidth(stencil, load, patch, kInterior) * itemsize(load.op.dtype) ==
             rt::kTileUnitBytes;
}

rt::TensorMap tensorMapOf(const Stencil &stencil, const Ring &ring) {
  const Node &load = stencil.nodes[ring.node];
  const ArrayLayout &layout = stencil.arrays[load.number];
  rt::TensorMap map{{layout.buffer, layout.origin}, load.op.dtype, {}, layout.strides};
  for (Axis axis : stencil.grid.axes()) {
    map.shape.push_back(load.box[axis].size());
    map.box.push_back(ring.box[axis]);
  }
  return map;
}

SharedLayout layOutShared(const Stencil &stencil, const Flow &flow, const Tile &tile) {
  SharedLayout shared;
  auto take = [&](int64_t bytes) { return std::exchange(shared.bytes, shared.bytes + bytes); };
  auto lineBytes = [&](const Node &node) {
    return tile.blockThreads() * tile.patch[kX] * itemsize(node.op.dtype);
  };

  int64_t scratch = 0;
  for (auto [id, node, own] : llvm::enumerate(stencil.nodes, flow.nodes)) {
    if (own.source == Source::Staged) {
      Ring &ring = shared.rings.emplace_back(ringOf(static_cast<int>(id), node, flow, tile));
      ring.start = take(ring.slots * ring.slotBytes);
    }
    if (node.op.kind == NodeKind::Store &&
        vectorWidth(stencil, node, tile.patch, kBorder) < tile.patch[kX])
      scratch = std::max(scratch, lineBytes(node));
    if (node.op.kind == NodeKind::Reduce)
      scratch = std::max<int64_t>(scratch, tile.blockThreads() * sizeof(int64_t));
  }
  shared.scratch = take(scratch);

  int64_t planesStart = shared.bytes;
  for (const Queue &queue : flow.queues) {
    Plane plane{queue.node, queue.newest, llvm::mod(queue.point[kY], tile.patch[kY])};
    if (flow.crossesWarps(queue) && llvm::none_of(shared.planes, [&](const Plane &other) {
          return other.serves(queue, flow);
        })) {
      plane.start = take(lineBytes(stencil.nodes[queue.node]));
      shared.planes.push_back(plane);
    }
  }
  shared.planesBytes = shared.bytes - planesStart;
  take(shared.planesBytes);
  shared.mbarriers = take(shared.rings.empty() ? 0 : tile.early * sizeof(int64_t));
  return shared;
}

} // namespace fusec::compiler::stencil
