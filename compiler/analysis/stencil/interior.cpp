// A box that takes up most of the domain bounds the core, and any other is a spot.

#include "compiler/analysis/stencil/interior.h"

namespace fusec::compiler::stencil {
namespace {

/// Each costs every block a few instructions, and the kernel six parameters.
constexpr size_t kMaxSpots = 8;

/// The part of `whole` that lies in the node's box, moved by `periods`.
Box clipped(Box whole, const Node &node, const Offset &periods = {}) {
  for (Axis axis : kAxes)
    if (node.bounded & bit(axis))
      whole[axis] = whole[axis] & (node.box[axis] + periods[axis]);
  return whole;
}

Box hullOf(Box a, const Box &b) {
  for (Axis axis : kAxes)
    a[axis] = a[axis] | b[axis];
  return a;
}

void addSpot(llvm::SmallVector<Box> &spots, const Box &spot) {
  auto growth = [&](const Box &other) { return volumeOf(hullOf(other, spot)) - volumeOf(other); };
  if (volumeOf(spot) == 0)
    return;
  Box *nearest = std::ranges::min_element(spots, {}, growth);
  if (spots.size() == kMaxSpots || (!spots.empty() && growth(*nearest) == 0))
    *nearest = hullOf(*nearest, spot);
  else
    spots.push_back(spot);
}

} // namespace

Interior::Interior(const Stencil &stencil)
    : core(stencil.domain), live(stencil.nodes.size()), chosen(stencil.nodes.size()) {
  auto isLarge = [&](const Node &node) {
    return 2 * volumeOf(clipped(stencil.domain, node)) > volumeOf(stencil.domain);
  };
  llvm::SmallVector<const Node *> small;
  for (size_t id : llvm::reverse(llvm::seq(live.size()))) {
    const Node &node = stencil.nodes[id];
    // What is the same in every row is computed before the loops, with all its tests.
    if (!node.variesAlong(kZ) || !(live[id] || node.isOutput()))
      continue;
    if (node.isOutput() && !isLarge(node)) {
      small.push_back(&node);
      continue;
    }
    live[id] = true;
    core = clipped(core, node);
    llvm::ArrayRef<int> operands = node.op.operands;
    if (operands.size() > 1 && stencil.nodes[operands[0]].op.kind == NodeKind::Test) {
      const Node &test = stencil.nodes[operands[0]];
      chosen[id] = isLarge(test) ? 1 : 2;
      if (isLarge(test))
        core = clipped(core, test);
      else
        small.push_back(&test);
      operands = operands.slice(chosen[id], 1);
    }
    for (int operand : operands)
      live[operand] = true;
  }

  const auto &[z, y, x] = stencil.grid.periods;
  for (const Node *node : llvm::reverse(small))
    for (int64_t alongZ : {int64_t{0}, z, -z})
      for (int64_t alongY : {int64_t{0}, y, -y})
        for (int64_t alongX : {int64_t{0}, x, -x})
          addSpot(spots, clipped(core, *node, {alongZ, alongY, alongX}));
}

} // namespace fusec::compiler::stencil
