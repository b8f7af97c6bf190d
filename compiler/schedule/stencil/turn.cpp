// Values are remembered by node and point. A row that an earlier turn made is found among them, so
// the queues are only the values that a trip of the loop hands to the next.

#include "compiler/schedule/stencil/turn.h"

#include "dialects/fuse/emit_pointwise.h"
#include "dialects/simt/ops.h"

#include "llvm/Support/SaveAndRestore.h"

namespace fusec::compiler::stencil {

using mlir::Value;
using mlir::ValueRange;

static Offset inRow(Offset point, int64_t row) {
  point[kZ] = row;
  return point;
}

TurnEmitter::TurnEmitter(KernelBuilder &builder, const Form &form, Places &places, Rings &rings)
    : builder(builder), stencil(*form.stencil), flow(stencil.flow), places(places), rings(rings) {
  for (int node : llvm::seq(static_cast<int>(stencil.nodes.size()))) {
    const Operation &op = formula(node).op;
    if (op.kind == NodeKind::Constant || op.kind == NodeKind::Scalar)
      known[keyOf(node, {})] = places.value(node, {});
    if (op.kind == NodeKind::Reduce) {
      reductions.push_back(node);
      combiners.emplace_back(builder, form, node);
    }
    for (auto [which, operand] : llvm::enumerate(op.operands))
      if (flow.nodes[node].streams() && flow.nodes[operand].source == Source::Once)
        for (const Offset &point : flow.pointsOf(formula(node)))
          operandAt(node, which, point);
  }
}

void TurnEmitter::forEachQueued(Body body, int64_t turn,
                                llvm::function_ref<void(int, const Offset &)> visit) {
  for (const Queue &queue : flow.queues)
    for (int64_t row : llvm::seq(queue.oldest[body].value_or(queue.newest), queue.newest))
      visit(queue.node, inRow(queue.point, turn + row));
}

Value TurnEmitter::zero(int node) {
  return builder.fromBits(builder.integer(builder.getI64Type(), 0),
                          fuse::registerType(builder.getContext(), formula(node).op.dtype));
}

Values TurnEmitter::initialState() {
  Values state = identitiesOf(combiners);
  forEachQueued(kBorder, 0, [&](int node, const Offset &) { state.push_back(zero(node)); });
  return state;
}

Values TurnEmitter::convert(ValueRange state, Body from, Body to) {
  llvm::DenseMap<Key, Value> held;
  auto next = state.begin() + std::ssize(reductions);
  forEachQueued(from, 0, [&](int node, const Offset &at) { held[keyOf(node, at)] = *next++; });
  Values converted = state.take_front(reductions.size());
  forEachQueued(to, 0, [&](int node, const Offset &at) {
    Value value = held.lookup(keyOf(node, at));
    converted.push_back(value ? value : zero(node));
  });
  return converted;
}

Values TurnEmitter::trip(Body body, Value turn, ValueRange state) {
  llvm::SaveAndRestore outside(known);
  places.body = body;
  totals = state.take_front(reductions.size());
  auto next = state.begin() + std::ssize(reductions);
  forEachQueued(body, 0, [&](int node, const Offset &at) { known[keyOf(node, at)] = *next++; });
  for (step = 0; step < stencil.tile.unroll; ++step) {
    places.turn = body == kBorder
                      ? builder.add(turn, builder.multiply(places.number(stencil.blind), step))
                      : turn;
    runTurn();
  }
  Values after = totals;
  forEachQueued(body, step,
                [&](int node, const Offset &at) { after.push_back(known.at(keyOf(node, at))); });
  return after;
}

void TurnEmitter::runTurn() {
  auto running =
      llvm::filter_to_vector(llvm::seq(static_cast<int>(flow.nodes.size())), [&](int node) {
        const NodeFlow &own = flow.nodes[node];
        return own.streams() && own.runsIn(places.body) && own.source != Source::Staged;
      });
  for (int node : running)
    if (formula(node).op.kind == NodeKind::Load)
      computeRow(node);
  rings.await(step);
  for (int node : running)
    formula(node).isOutput() ? output(node) : computeRow(node);
  for (const Queue &queue : flow.queues)
    if (queue.oldest[places.body])
      valueAt(queue.node, inRow(queue.point, step + queue.newest));

  for (const Plane &plane : stencil.shared.planes)
    publish(plane);
  if (!stencil.shared.planes.empty() || !stencil.shared.rings.empty())
    builder.barrier();
  rings.refill(step);
}

void TurnEmitter::computeRow(int node) {
  const SizedNode &sized = stencil.nodes[node];
  for (const Offset &point : flow.pointsOf(sized.formula)) {
    Offset at = inRow(point, step + flow.nodes[node].lead);
    if (sized.large && stencil.tile.early > 0 && point[kX] == 0 && !known.contains(keyOf(node, at)))
      places.prefetch(sized, {inRow(point, at[kZ] + stencil.tile.early)});
    valueAt(node, at);
  }
}

void TurnEmitter::output(int node) {
  const SizedNode &sized = stencil.nodes[node];
  auto total = llvm::find(reductions, node) - reductions.begin();
  Values line;
  for (const Offset &point : flow.pointsOf(sized.formula)) {
    Offset at = inRow(point, step + flow.nodes[node].lead);
    Value element = operandAt(node, 0, at);
    if (sized.formula.op.kind == NodeKind::Reduce) {
      Value next = combiners[total].combine(totals[total], element).front();
      totals[total] = builder.select(places.owns(sized, {at}), next, totals[total]);
      continue;
    }
    line.push_back(element);
    if (std::ssize(line) == flow.patch[kX])
      places.store(sized, {{at[kZ], at[kY], 0}}, std::exchange(line, {}));
  }
}

Value TurnEmitter::planesOf(const Plane &plane, int64_t turn) {
  Value count = places.turnsSoFar(turn);
  Value parity = builder.bitAnd(count, builder.like(count, 1));
  return builder.shared(
      builder.add(builder.multiply(parity, stencil.shared.planesBytes), plane.start));
}

void TurnEmitter::publish(const Plane &plane) {
  if (llvm::none_of(flow.queues, [&](const Queue &queue) {
        return queue.oldest[places.body] && plane.serves(queue, flow);
      }))
    return;
  Values line;
  for (const Offset &point : flow.pointsOf(formula(plane.node)))
    if (point[kY] == plane.line)
      line.push_back(valueAt(plane.node, inRow(point, step + plane.row + 1)));
  places.writeLine(formula(plane.node).op.dtype, line, planesOf(plane, step));
}

Value TurnEmitter::operandAt(int node, size_t which, const Offset &at) {
  int operand = formula(node).op.operands[which];
  const Offset &distance = formula(node).distances[which];
  return valueAt(operand, inRow(pointOf(formula(operand), at, distance), at[kZ] + distance[kZ]));
}

Value TurnEmitter::valueAt(int node, Offset at) {
  const Formula &of = formula(node);
  if (of.op.kind == NodeKind::Test)
    return places.isInside(stencil.nodes[node], {at});
  // An element that is loaded again at each turn must not be kept for the next.
  if (!of.variesAlong(kZ))
    at[kZ] = of.op.kind == NodeKind::Load && flow.nodes[node].source == Source::Anywhere ? step : 0;
  if (Value value = known.lookup(keyOf(node, at)))
    return value;
  Value made = flow.nodes[node].source == Source::Computed && flow.isOutside(at)
                   ? fromNeighbour(node, at)
                   : compute(node, at);
  return known[keyOf(node, at)] = made;
}

Value TurnEmitter::compute(int node, const Offset &at) {
  const SizedNode &sized = stencil.nodes[node];
  const Operation &op = sized.formula.op;
  auto operand = [&](size_t which) {
    Value value = operandAt(node, which, at);
    builder.standAt(op.line);
    return value;
  };
  auto operandType = [&] { return formula(op.operands.back()).op.dtype; };
  switch (op.kind) {
  case NodeKind::Position: {
    Value index = places.number(sized.first);
    for (Axis axis : kAxes)
      if (sized.spans[axis] >= 0)
        index = builder.add(index, places.indexIn(sized, axis, {at}));
    return builder.resize(index, fuse::registerType(builder.getContext(), op.dtype));
  }
  case NodeKind::Load:
    return load(node, at);
  case NodeKind::Cast:
    return fuse::emitCast(builder, builder.getLoc(), operand(0), operandType(), op.dtype);
  default:
    if (places.body == kInterior && flow.nodes[node].chosen != 0)
      return operand(flow.nodes[node].chosen);
    return fuse::emitMap(builder, builder.getLoc(), op.mapKind(), operandType(),
                         llvm::map_to_vector(llvm::seq(op.operands.size()), operand),
                         op.approximate);
  }
}

Value TurnEmitter::adopt(int node, Offset first, ValueRange line, const Offset &wanted) {
  Value found = line[wanted[kX] - first[kX]];
  for (Value element : line) {
    known.try_emplace(keyOf(node, first), element);
    ++first[kX];
  }
  return found;
}

Value TurnEmitter::load(int node, const Offset &at) {
  const SizedNode &sized = stencil.nodes[node];
  Offset first = at;
  first[kX] -= llvm::mod(at[kX], sized.widths[places.body]);
  return adopt(node, first,
               flow.nodes[node].source == Source::Staged ? rings.read(node, first)
                                                         : places.load(sized, {first}),
               at);
}

Value TurnEmitter::fromNeighbour(int node, const Offset &at) {
  Axis axis = flow.isOutside(at, kX) ? kX : kY;
  int64_t threads = llvm::divideFloorSigned(at[axis], flow.patch[axis]);
  Offset theirs = at;
  theirs[axis] -= threads * flow.patch[axis];
  // Threads at the edge of a tile get some other's value, and spoil only the halo.
  if (axis == kX)
    return builder.fromLane(valueAt(node, theirs), builder.add(places.thread, threads));
  const Plane &plane = *llvm::find_if(stencil.shared.planes, [&](const Plane &candidate) {
    return candidate.serves({node, inRow(at, 0), at[kZ] - step}, flow);
  });
  int64_t count = stencil.tile.blockThreads();
  Value owner = builder.min(builder.add(places.thread, threads * stencil.tile.threads[kX]),
                            builder.like(places.thread, count - 1));
  Values line =
      places.readLine(formula(node).op.dtype, formula(node).variesAlong(kX) ? flow.patch[kX] : 1,
                      planesOf(plane, step + 1), owner);
  return adopt(node, {at[kZ], at[kY], 0}, line, at);
}

void TurnEmitter::finish(ValueRange state) {
  Value one = builder.like(places.thread, 1), block = builder.like(one, 0);
  for (int axis : {2, 1, 0})
    block = builder.add(builder.multiply(block, builder.gridBlocks(axis)), builder.blockId(axis));
  for (auto [node, combiner, own] : llvm::zip(reductions, combiners, state)) {
    // The reduction's scratch lies over the rest of shared memory.
    builder.barrier();
    auto op = simt::ReduceOp::create(builder, own.getType(), one,
                                     builder.like(one, stencil.tile.blockThreads()), nullptr, own,
                                     /*to_first=*/true);
    fillCombiner(builder, op.getCombiner(), combiner, own);
    simt::StoreOp::create(builder, places.toMemory(op.getResult(0)),
                          places.parameter(stencil.nodes[node].pointer), block,
                          builder.less(places.thread, one));
  }
}

} // namespace fusec::compiler::stencil
