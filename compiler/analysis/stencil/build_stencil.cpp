// Makes the nodes of a placement's evaluations, each distinct one once.

#include "compiler/analysis/stencil/placement.h"

#include <map>

namespace fusec::compiler::stencil {
namespace {

using llvm::ArrayRef;
using mlir::Value;

/// A node, as seen from a point that is `distance` short of it.
struct Tap {
  int node = 0;
  Offset distance{};

  bool operator==(const Tap &) const = default;
};

struct ByContents {
  bool operator()(const Node &a, const Node &b) const {
    auto all = [](const Node &n) {
      return std::tie(n.op.kind, n.op.dtype, n.op.variant, n.op.approximate, n.number, n.bounded,
                      n.box, n.op.operands, n.distances, n.at);
    };
    return all(a) < all(b);
  }
};

class Builder {
public:
  Builder(const Placement &placement, mlir::ValueRange inputs)
      : placement(placement), grid(placement.grid), inputs(inputs),
        taps(placement.evaluations.size()) {
    for (size_t k : llvm::reverse(llvm::seq(taps.size()))) {
      line = lineOf(placement.evaluations[k].window.value);
      taps[k] = compute(placement.evaluations[k]);
    }
  }

  Stencil finish(ArrayRef<Output> outputs) {
    Stencil stencil{grid};
    llvm::DenseMap<int, int> renumbered;
    for (auto [number, output, requests] : llvm::enumerate(outputs, placement.outputs))
      for (int request : requests)
        collect(store(output, inputs.size() + number, request), stencil, renumbered);
    findDomain(stencil);
    return stencil;
  }

private:
  Tap add(Node node, ArrayRef<Tap> operands = {}) {
    for (Axis axis : kAxes) {
      Interval &along = node.box[axis];
      along = node.bounded & bit(axis) ? along + (grid.shortest(axis, along.begin) - along.begin)
                                       : Interval();
    }
    // In rank 1 the one row is streamed like any other.
    node.varies = node.bounded | (grid.rank == 1 && node.bounded ? bit(kZ) : 0);
    for (const Tap &operand : operands) {
      node.op.operands.push_back(operand.node);
      node.distances.push_back(operand.distance);
      node.varies |= nodes[operand.node].varies;
    }
    node.op.line = line;
    auto [entry, isNew] = known.try_emplace(node, nodes.size());
    if (isNew)
      nodes.push_back(std::move(node));
    return {entry->second};
  }

  Tap tapOf(int request) const {
    const Request &asked = placement.requests[request];
    Tap tap = taps[asked.evaluation];
    for (Axis axis : kAxes)
      tap.distance[axis] = nodes[tap.node].variesAlong(axis)
                               ? grid.shortest(axis, tap.distance[axis] + asked.distance[axis])
                               : 0;
    return tap;
  }

  Tap cast(Tap operand, DType dtype) {
    return nodes[operand.node].op.dtype == dtype ? operand
                                                 : add({{{NodeKind::Cast, dtype}}}, operand);
  }

  /// A node with an element at each point of the window.
  static Node spanning(const Window &window, Operation op, uint64_t number) {
    Node node{{std::move(op)}, number, window.box, window.axes(), window.at};
    for (auto [k, coordinate] : llvm::enumerate(node.at))
      coordinate.shift = window.indices(k).begin;
    return node;
  }

  /// A load takes in as much of its array as it can, so that it seldom ends within a vector.
  Window widened(Window window) const {
    for (auto [k, coordinate, extent] : llvm::enumerate(window.at, fuse::shapeOf(window.value))) {
      if (!coordinate.axis)
        continue;
      int64_t period = grid.periods[*coordinate.axis];
      Interval all{0, extent}, needed = window.indices(k);
      if (period != 0 && extent > period)
        all = Interval{0, period} +
              std::clamp((extent - period) / 2, needed.end - period, needed.begin);
      window.box[*coordinate.axis] = all - coordinate.shift;
    }
    return window;
  }

  Tap compute(const Evaluation &evaluation) {
    const Window &window = evaluation.window;
    DType dtype = fuse::dtypeOf(window.value);
    if (auto input = llvm::find(inputs, window.value); input != inputs.end()) {
      NodeKind kind = fuse::isScalar(window.value) ? NodeKind::Scalar : NodeKind::Load;
      return add(spanning(widened(window), {kind, dtype}, input - inputs.begin()));
    }
    mlir::Operation *op = window.value.getDefiningOp();
    if (auto constant = llvm::dyn_cast<fuse::ConstantOp>(op))
      return add({{{NodeKind::Constant, dtype}}, constant.getBits()});
    if (llvm::isa<fuse::IotaOp>(op)) {
      DType position = llvm::isInt<31>(fuse::sizeOf(window.value)) ? DType::Int32 : DType::Int64;
      return cast(add(spanning(widened(window), {NodeKind::Position, position}, 0)), dtype);
    }
    auto operands = llvm::map_to_vector(evaluation.reads, [&](int read) { return tapOf(read); });
    if (auto map = llvm::dyn_cast<fuse::MapOp>(op))
      return add({{{NodeKind::Map, dtype, {}, uint8_t(map.getKind()), map.getApproximate()}}},
                 operands);
    if (llvm::isa<fuse::CastOp>(op))
      return cast(operands.front(), dtype);
    if (operands.empty())
      return add({{{NodeKind::Constant, dtype}}});
    Tap picked = operands.pop_back_val();
    for (auto [read, tap] :
         llvm::reverse(llvm::zip_equal(ArrayRef(evaluation.reads).drop_back(), operands)))
      picked = pick(placement.requests[read], tap, picked, dtype);
    return picked;
  }

  Tap pick(const Choice &choice, Tap inside, Tap outside, DType dtype) {
    if (inside == outside || isZeroOutside(inside, choice, outside))
      return inside;
    Tap test = add({{{NodeKind::Test, DType::Bool}}, 0, choice.window.box, choice.tested});
    return add({{{NodeKind::Map, dtype, {}, uint8_t(fuse::MapKind::Where)}}},
               {test, inside, outside});
  }

  /// A load gives zeros outside its array, and so pads it for nothing.
  bool isZeroOutside(Tap inside, const Choice &choice, Tap outside) const {
    const Node &load = nodes[inside.node], &fill = nodes[outside.node];
    return load.op.kind == NodeKind::Load && fill.op.kind == NodeKind::Constant &&
           fill.number == 0 && llvm::all_of(kAxes, [&](Axis axis) {
             return !(choice.tested & bit(axis)) ||
                    (load.bounded & bit(axis) && grid.periods[axis] == 0 &&
                     load.box[axis] - inside.distance[axis] == choice.window.box[axis]);
           });
  }

  int store(const Output &output, uint64_t array, int request) {
    Tap element = tapOf(request);
    Operation op{NodeKind::Store, fuse::dtypeOf(output.value)};
    if (fuse::ReduceOp total = output.total) {
      op = {NodeKind::Reduce, fuse::computeType(op.dtype), {}, uint8_t(total.getKind())};
      element = cast(element, op.dtype);
    }
    Node node = spanning(placement.requests[request].window, op, array);
    for (auto [coordinate, part] : llvm::zip_equal(node.at, output.part))
      coordinate.shift -= part.begin;
    return add(std::move(node), element).node;
  }

  /// Appends what an output needs, depth first.
  void collect(int output, Stencil &stencil, llvm::DenseMap<int, int> &renumbered) const {
    llvm::SmallVector<int> path{output};
    while (!path.empty()) {
      const auto &operands = nodes[path.back()].op.operands;
      const int *next = llvm::find_if(operands, [&](int id) { return !renumbered.contains(id); });
      if (next != operands.end()) {
        path.push_back(*next);
        continue;
      }
      renumbered[path.back()] = static_cast<int>(stencil.nodes.size());
      for (int &operand : stencil.nodes.emplace_back(nodes[path.pop_back_val()]).op.operands)
        operand = renumbered[operand];
    }
  }

  /// It starts where a vector of the largest output does.
  void findDomain(Stencil &stencil) const {
    auto outputs = llvm::make_filter_range(stencil.nodes, std::mem_fn(&Node::isOutput));
    const Box &largest = llvm::max_element(outputs, [](const Node &a, const Node &b) {
                           return volumeOf(a.box) < volumeOf(b.box);
                         })->box;
    for (Axis axis : kAxes) {
      Interval &along = stencil.domain[axis] = largest[axis];
      for (const Node &output : outputs)
        along = along | output.box[axis];
      if (grid.periods[axis] != 0)
        along = Interval{0, grid.periods[axis]} + largest[axis].begin;
    }
    int64_t &begin = stencil.domain[kX].begin;
    begin -= llvm::mod(begin - largest[kX].begin, rt::kVectorBytes);
  }

  const Placement &placement;
  const Grid &grid;
  mlir::ValueRange inputs;
  /// For each evaluation.
  std::vector<Tap> taps;
  std::vector<Node> nodes;
  std::map<Node, int, ByContents> known;
  /// Of the op that is being computed.
  mlir::FileLineColLoc line;
};

} // namespace

std::optional<Stencil> buildStencil(ArrayRef<mlir::Operation *> ops, mlir::ValueRange inputs,
                                    ArrayRef<Output> outputs) {
  std::optional<Placement> placement = place(ops, inputs, outputs);
  if (!placement)
    return std::nullopt;
  return Builder(*placement, inputs).finish(outputs);
}

mlir::FailureOr<Stencil> buildStencil(fuse::FusionOp fusion, std::vector<ArrayLayout> arrays) {
  auto ops = llvm::to_vector(llvm::make_pointer_range(fusion.getBody()->without_terminator()));
  for (mlir::Operation *op : ops)
    if (!isLocal(op) &&
        !(isTotal(op) && llvm::all_of(op->getUsers(), llvm::IsaPred<fuse::YieldOp>)))
      return op->emitOpError("cannot be streamed: it does not read at constant distances");
  std::optional<Stencil> stencil = buildStencil(
      ops, fusion.getBody()->getArguments(), llvm::map_to_vector(fusion.getYielded(), Output::of));
  if (!stencil)
    return fusion.emitOpError(
        "cannot be streamed: its values do not lie on one grid of rank 1 to 3");
  stencil->arrays = std::move(arrays);
  return std::move(*stencil);
}

} // namespace fusec::compiler::stencil
