// Gives each node its lead, and finds the queues and the halo that follow.

#include "compiler/analysis/stencil/flow.h"

#include <map>

namespace fusec::compiler::stencil {
namespace {

/// More of an array's single elements than this, such as the weights of a mask, would crowd the
/// queues out of the registers.
constexpr int kMaxHeldElements = 32;

class FlowBuilder {
public:
  FlowBuilder(Flow &flow, const Stencil &stencil) : flow(flow), nodes(stencil.nodes) {}

  /// Every node as early as its operands allow.
  void hasten() {
    for (auto [node, own] : llvm::zip_equal(nodes, flow.nodes)) {
      std::optional<int64_t> lead;
      forEachStreamed(node, [&](int operand, const Offset &distance) {
        int64_t ready = flow.nodes[operand].lead - delay(operand, distance);
        lead = std::min(lead.value_or(ready), ready);
      });
      own.lead = lead.value_or(own.lead);
    }
  }

  /// Every node but the outputs as late as its readers allow.
  void defer() {
    std::vector<std::optional<int64_t>> needed(nodes.size());
    for (size_t id : llvm::reverse(llvm::seq(nodes.size()))) {
      int64_t lead = flow.nodes[id].lead = needed[id].value_or(flow.nodes[id].lead);
      forEachStreamed(nodes[id], [&](int operand, const Offset &distance) {
        int64_t row = lead + delay(operand, distance);
        needed[operand] = std::max(needed[operand].value_or(row), row);
      });
    }
  }

  void findQueues() {
    for (Body body : {kBorder, kInterior}) {
      for (auto [node, own] : llvm::zip_equal(nodes, flow.nodes)) {
        if (!own.streams() || !own.runsIn(body))
          continue;
        for (const Offset &point : flow.pointsOf(node))
          for (auto [k, operand, distance] : llvm::enumerate(node.op.operands, node.distances))
            if (body == kBorder || own.chosen == 0 || own.chosen == k)
              read(operand, pointOf(nodes[operand], point, distance), own.lead + distance[kZ],
                   body);
      }
      // A point is first fetched along y, a turn after its owner has it, and then along x.
      for (Axis axis : {kX, kY}) {
        for (size_t k : llvm::seq(flow.queues.size())) {
          Queue queue = flow.queues[k];
          if (!queue.oldest[body] || flow.nodes[queue.node].source != Source::Computed ||
              !(axis == kX ? flow.isOutside(queue.point, kX) : flow.crossesWarps(queue)))
            continue;
          queue.point[axis] = llvm::mod(queue.point[axis], flow.patch[axis]);
          if (axis == kX)
            read(queue.node, queue.point, queue.newest, body);
          for (const Offset &point : flow.pointsOf(nodes[queue.node]))
            if (axis == kY && point[kY] == queue.point[kY])
              read(queue.node, point, queue.newest + 1, body);
        }
      }
    }
  }

  void findLateralHalo() {
    std::vector<Offset> before(nodes.size()), after(nodes.size());
    for (auto [id, node] : llvm::enumerate(nodes)) {
      for (Axis axis : kLateralAxes) {
        for (auto [operand, distance] : llvm::zip_equal(node.op.operands, node.distances)) {
          if (flow.nodes[operand].source != Source::Computed)
            continue;
          before[id][axis] = std::max(before[id][axis], before[operand][axis] - distance[axis]);
          after[id][axis] = std::max(after[id][axis], after[operand][axis] + distance[axis]);
        }
        if (node.isOutput()) {
          flow.before[axis] = std::max(flow.before[axis], before[id][axis]);
          flow.after[axis] = std::max(flow.after[axis], after[id][axis]);
        }
      }
    }
  }

  void findWarmUp() {
    std::vector<int64_t> firstRow(nodes.size(), std::numeric_limits<int64_t>::max());
    for (size_t id : llvm::reverse(llvm::seq(nodes.size()))) {
      if (!flow.nodes[id].streams())
        continue;
      if (nodes[id].isOutput()) {
        firstRow[id] = 0;
        flow.after[kZ] = std::max(flow.after[kZ], -flow.nodes[id].lead);
      }
      flow.before[kZ] = std::max(flow.before[kZ], flow.nodes[id].lead - firstRow[id]);
      forEachStreamed(nodes[id], [&](int operand, const Offset &distance) {
        firstRow[operand] = std::min(firstRow[operand], firstRow[id] + distance[kZ]);
      });
    }
  }

private:
  void forEachStreamed(const Node &node,
                       llvm::function_ref<void(int, const Offset &)> visit) const {
    for (auto [operand, distance] : llvm::zip_equal(node.op.operands, node.distances))
      if (flow.nodes[operand].streams())
        visit(operand, distance);
  }

  /// A row takes a turn to cross shared memory, so that one barrier a turn serves all.
  int64_t delay(int operand, const Offset &distance) const {
    return distance[kZ] + (flow.nodes[operand].source == Source::Computed && distance[kY] != 0);
  }

  void read(int node, const Offset &point, int64_t row, Body body) {
    if (!flow.nodes[node].streams())
      return;
    auto [entry, isNew] = numbers.try_emplace({node, point}, flow.queues.size());
    if (isNew)
      flow.queues.push_back({node, point, flow.isOutside(point) ? row : flow.nodes[node].lead});
    Queue &queue = flow.queues[entry->second];
    queue.newest = std::max(queue.newest, row);
    queue.oldest[body] = std::min(queue.oldest[body].value_or(row), row);
  }

  Flow &flow;
  const std::vector<Node> &nodes;
  std::map<std::pair<int, Offset>, size_t> numbers;
};

Source sourceOf(const Node &node, bool holdsElements) {
  if (node.op.operands.empty() && node.op.kind != NodeKind::Load)
    return Source::Anywhere;
  if (!node.variesAlong(kZ))
    return node.op.kind != NodeKind::Load || node.varies != 0 || holdsElements ? Source::Once
                                                                               : Source::Anywhere;
  return node.op.kind == NodeKind::Load ? Source::Loaded : Source::Computed;
}

} // namespace

Flow::Flow(const Stencil &stencil, const Interior &interior, const Tile &tile,
           const std::vector<bool> &stageable)
    : patch(tile.patch) {
  bool holdsElements = llvm::count_if(stencil.nodes, [](const Node &node) {
                         return node.op.kind == NodeKind::Load && node.varies == 0;
                       }) <= kMaxHeldElements;
  for (auto [id, node] : llvm::enumerate(stencil.nodes)) {
    Source source = sourceOf(node, holdsElements);
    if (stencil.isWholeLoad(node) && tile.supply == Supply::Neighbours)
      source = Source::Computed;
    if (stageable[id] && tile.supply == Supply::Tiles)
      source = Source::Staged;
    nodes.push_back({source, 0, interior.live[id], interior.chosen[id]});
  }

  FlowBuilder builder(*this, stencil);
  builder.hasten();
  builder.defer();
  if (tile.eager)
    builder.hasten();
  // The last output runs with the turn, which keeps the leads the same wherever the loads are.
  int64_t last = nodes.back().lead;
  for (auto [node, own] : llvm::zip_equal(stencil.nodes, nodes)) {
    bool early = node.op.kind == NodeKind::Load && own.inInterior && own.source != Source::Staged;
    own.lead = own.streams() ? own.lead - last + (early ? tile.ahead : 0) : 0;
  }
  builder.findQueues();
  builder.findLateralHalo();
  builder.findWarmUp();
}

llvm::SmallVector<Offset> Flow::pointsOf(const Formula &node) const {
  llvm::SmallVector<Offset> points;
  for (int64_t y : llvm::seq(node.variesAlong(kY) ? patch[kY] : 1))
    for (int64_t x : llvm::seq(node.variesAlong(kX) ? patch[kX] : 1))
      points.push_back({0, y, x});
  return points;
}

Offset pointOf(const Formula &operand, const Offset &point, const Offset &distance) {
  Offset moved{};
  for (Axis axis : kLateralAxes)
    moved[axis] = operand.variesAlong(axis) ? point[axis] + distance[axis] : 0;
  return moved;
}

} // namespace fusec::compiler::stencil
