// Takes the sizes out of a tiled stencil. The tile and the distances stay; boxes, strides and
// constants become parameters, so that the passes of a long loop are all one kernel.

#include "compiler/analysis/layouts.h"
#include "compiler/schedule/parameters.h"
#include "compiler/schedule/stencil/stencil.h"

#include "llvm/Support/FormatVariadic.h"

#include <map>

namespace fusec::compiler::stencil {
namespace {

/// More than the halo, the lead or the distance of any stencil that is worth streaming.
constexpr int64_t kFarthest = 4096;

class Abstraction : Parameters {
public:
  Abstraction(const Stencil &stencil, const Interior &interior, const Tiling &tiling,
              const rt::Target &target, KernelCall &call)
      : Parameters(call), stencil(stencil), interior(interior), tiling(tiling), call(call),
        form(call.form.stencil.emplace(
            StencilForm{stencil.grid.rank, tiling.tile, tiling.flow, tiling.shared})) {
    for (Axis axis : kAxes) {
      form.margins[axis] = tiling.margin(axis);
      origin[axis] = stencil.domain[axis].begin - tiling.margin(axis);
    }
    call.form.wide = !fitsNarrow(target);
    call.form.registers = tiling.registers;
  }

  void run() {
    for (Axis axis : kAxes) {
      bool used = llvm::is_contained(stencil.grid.axes(), axis);
      form.pitches[axis] =
          axis == kZ && used ? passed(tiling.segment) : Number{.value = tiling.pitch(axis)};
      form.extents[axis] = used ? passed(stencil.domain[axis].size()) : Number{.value = 1};
      if (stencil.grid.periods[axis] != 0)
        form.periods[axis] = divisor(stencil.grid.periods[axis]);
    }
    for (auto [id, node] : llvm::enumerate(stencil.nodes)) {
      form.nodes.push_back(sized(id, node));
      call.form.nodes.push_back({.op = node.op, .bits = bitsOf(id, node)});
    }
    findZones();
    form.blind = passed(0);

    Offset blocks = tiling.blocks(stencil.domain);
    call.launch.grid = {uint32_t(blocks[kX]), uint32_t(blocks[kY]), uint32_t(blocks[kZ])};
    call.launch.block[0] = uint32_t(tiling.tile.blockThreads());
    call.launch.sharedBytes = uint32_t(tiling.shared.bytes);
    call.note.schedule = describe();
    call.note.nanoseconds = static_cast<int64_t>(1e9 * tiling.seconds);
    for (const Node &node : stencil.nodes)
      if (node.op.isAccess() && !stencil.repeatsLoad(node))
        (node.isOutput() ? call.note.bytesWritten : call.note.bytesRead) +=
            volumeOf(node.box) * itemsize(node.op.dtype);
  }

private:
  /// An offset that is out of range is never used, but must not overflow into range.
  bool fitsNarrow(const rt::Target &target) const {
    int64_t limit = target.narrowIndexLimit / 2;
    return volumeOf(stencil.domain) < limit / 2 &&
           llvm::all_of(
               stencil.nodes,
               [&](const Node &node) {
                 return !node.op.isAccess() ||
                        stencil.arrays[node.number].buffer.bytes / itemsize(node.op.dtype) < limit;
               });
  }

  int span(Axis axis, Interval along) {
    auto [entry, isNew] = spans.try_emplace({axis, along}, form.spans.size());
    int64_t shift = origin[axis] - along.begin, period = stencil.grid.periods[axis];
    if (isNew)
      form.spans.push_back({passed(shift), passed(along.size()),
                            period == 0
                                ? Number{}
                                : passed(llvm::mod(shift, period) +
                                         llvm::divideCeilSigned(kFarthest, period) * period)});
    return entry->second;
  }

  Number stride(Axis axis, int64_t value) {
    if (value == 0 || (value == 1 && axis == kX))
      return {.value = value};
    auto [entry, isNew] = strides.try_emplace({axis, value});
    return isNew ? entry->second = passed(value) : entry->second;
  }

  SizedNode sized(size_t id, const Node &node) {
    SizedNode result{node};
    for (Axis axis : kAxes)
      if (node.bounded & bit(axis))
        result.spans[axis] = span(axis, node.box[axis]);
    if (node.op.kind == NodeKind::Position)
      result.first = passed(node.at.front().shift);
    if (!node.op.isAccess() && !node.isOutput())
      return result;

    const ArrayLayout &layout = stencil.arrays[node.number];
    rt::Pointer pointer{layout.buffer, layout.origin, node.isOutput()};
    if (tiling.flow.nodes[id].source == Source::Staged) {
      result.pointer =
          parameter(ParameterType::TensorMap,
                    tensorMapOf(stencil, *std::ranges::find(tiling.shared.rings, id, &Ring::node)));
      result.widths.fill(rt::kVectorBytes / itemsize(node.op.dtype));
      return result;
    }
    if (node.op.isAccess()) {
      pointer.offset += stencil.offsetOf(node) * itemsize(node.op.dtype);
      for (Axis axis : kAxes)
        result.strides[axis] = stride(axis, stencil.strideOf(node, axis));
      // What only a spot needs gains nothing by vectors, whose width would vary with its place.
      for (Body body : {kBorder, kInterior})
        result.widths[body] =
            interior.live[id] ? vectorWidth(stencil, node, tiling.tile.patch, body) : 1;
      result.large = interior.live[id] && node.bounded == stencil.grid.all();
    }
    result.pointer = parameter(ParameterType::Pointer, pointer);
    return result;
  }

  Number bitsOf(size_t id, const Node &node) {
    DType dtype = node.op.dtype;
    if (node.op.kind == NodeKind::Scalar)
      return scalar(dtype, stencil.arrays[node.number].buffer.index);
    if (node.op.kind != NodeKind::Constant)
      return {};
    bool trivial =
        interior.live[id] && (node.number == 0 || node.number == fuse::fromInteger(1, dtype));
    return constant(dtype, node.number,
                    trivial || llvm::any_of(stencil.nodes, [&](const Node &user) {
                      return gainsByKnownOperand(user.op, dtype) &&
                             user.op.operands.back() == static_cast<int>(id);
                    }));
  }

  /// All the points that a block's turn touches, from its first thread's own.
  Box footprint() const {
    Box touched;
    for (auto [node, own] : llvm::zip_equal(stencil.nodes, tiling.flow.nodes)) {
      if (!own.streams())
        continue;
      touched[kZ] = touched[kZ] | Interval() + own.lead;
      for (auto [operand, distance] : llvm::zip_equal(node.op.operands, node.distances)) {
        touched[kZ] = touched[kZ] | Interval() + own.lead + distance[kZ];
        if (tiling.flow.nodes[operand].source == Source::Loaded)
          for (Axis axis : kLateralAxes)
            touched[axis] = touched[axis] | Interval() + distance[axis];
      }
    }
    // The interior lets the queues that it does not need run dry, and they take so long to refill.
    if (stencil.grid.rank > 1)
      touched[kZ].end += std::max<int64_t>(touched[kZ].size(), tiling.tile.early);
    int64_t vector = tiling.tile.patch[kX];
    touched[kX] = {llvm::divideFloorSigned(touched[kX].begin, vector) * vector,
                   llvm::divideCeilSigned(touched[kX].end - 1, vector) * vector + 1};
    for (Axis axis : kLateralAxes)
      touched[axis].end += tiling.tile.extent(axis) - 1;
    return touched;
  }

  void findZones() {
    Box touched = footprint();
    auto zone = [&](const Box &box, bool wholly) {
      Zone result;
      for (Axis axis : kAxes) {
        int64_t low = touched[axis].begin, high = touched[axis].end - 1;
        Interval along = box[axis] - origin[axis];
        along = {along.begin - (wholly ? low : high), along.end - (wholly ? high : low)};
        auto number = [&](int64_t value) {
          value = std::max<int64_t>(value, 0);
          return stencil.grid.all() & bit(axis) ? passed(value) : Number{.value = value};
        };
        result.begin[axis] = number(along.begin);
        result.end[axis] = number(std::max(along.begin, along.end));
      }
      return result;
    };
    form.core = zone(interior.core, true);
    for (const Box &spot : interior.spots)
      form.spots.push_back(zone(spot, false));
  }

  std::string describe() const {
    const Tile &tile = tiling.tile;
    auto lateral = [&](auto extent) {
      return (stencil.grid.rank == 3 ? std::to_string(extent(kY)) + "x" : "") +
             std::to_string(extent(kX));
    };
    std::string text =
        llvm::formatv("stencil: tiles of {0} points that store {1}, {2} for each thread",
                      lateral([&](Axis axis) { return tile.extent(axis); }),
                      lateral([&](Axis axis) { return tiling.pitch(axis); }),
                      lateral([&](Axis axis) { return tile.patch[axis]; }));
    if (stencil.grid.rank > 1)
      text +=
          llvm::formatv(", streamed through {0} rows after {1}", tiling.segment, tiling.margin(kZ));
    if (stencil.grid.periods != Offset{})
      text += ", periodic";
    return text + (tile.supply == Supply::Tiles ? ", copied as tiles" : "");
  }

  const Stencil &stencil;
  const Interior &interior;
  const Tiling &tiling;
  KernelCall &call;
  StencilForm &form;
  Offset origin{};
  std::map<std::pair<Axis, Interval>, int> spans;
  std::map<std::pair<Axis, int64_t>, Number> strides;
};

/// Sends the Reduces of a result to scratch, with a share for each block. The shares are joined by
/// the one of `nests` that has as many columns.
void splitTotal(Stencil &stencil, uint64_t result, DType stored, int64_t blocks,
                int64_t &arenaBytes, std::map<int64_t, Nest> &nests) {
  auto pieces =
      llvm::filter_to_vector(llvm::make_pointer_range(stencil.nodes), [&](const Node *node) {
        return node->isOutput() && node->number == result;
      });
  const Operation &op = pieces.front()->op;
  DType dtype = op.dtype;
  int64_t shares = blocks * std::ssize(pieces);
  Nest &nest = nests.try_emplace(shares, Nest{{1, shares, 1}}).first->second;
  size_t scratch = nest.arrays.size();
  nest.arrays.push_back(arenaLayout(arenaBytes, dtype, {shares}));
  nest.arrays.push_back(stencil.arrays[result]);
  for (auto [k, piece] : llvm::enumerate(pieces)) {
    piece->number = stencil.arrays.size();
    stencil.arrays.push_back(arenaLayout(
        arenaBytes + static_cast<int64_t>(k) * blocks * itemsize(dtype), dtype, {blocks}));
  }
  arenaBytes += static_cast<int64_t>(llvm::alignTo(shares * itemsize(dtype), rt::kArenaAlignment));

  int total = nest.add({{NodeKind::Load, dtype}, scratch, nest.variable(kColumn)});
  if (shares > 1) {
    total = nest.add({{NodeKind::Reduce, dtype, {total}, op.variant}});
    total = nest.add({{NodeKind::Part, dtype, {total}}});
  }
  if (stored != dtype)
    total = nest.add({{NodeKind::Cast, stored, {total}}});
  nest.add({{NodeKind::Store, stored, {total}}, scratch + 1});
}

} // namespace

mlir::FailureOr<std::vector<Nest>> scheduleStencil(fuse::FusionOp fusion,
                                                   std::vector<ArrayLayout> arrays,
                                                   const CostModel &cost, Schedule &schedule) {
  mlir::FailureOr<Stencil> stencil = buildStencil(fusion, std::move(arrays));
  if (failed(stencil))
    return mlir::failure();
  Interior interior(*stencil);
  std::optional<Tiling> tiling = chooseTiling(*stencil, interior, cost);
  if (!tiling || cost.target.kind == rt::TargetKind::Cpu)
    return fusion.emitOpError("cannot be streamed: no tile of this target holds its halo");

  std::map<int64_t, Nest> nests;
  for (auto [result, value] : llvm::enumerate(fusion.getYielded()))
    if (Output::of(value).total)
      splitTotal(*stencil, fusion->getNumOperands() + result, fuse::dtypeOf(value),
                 llvm::product_of(tiling->blocks(stencil->domain)), schedule.arenaBytes, nests);
  KernelCall &call = schedule.calls.emplace_back();
  Abstraction(*stencil, interior, *tiling, cost.target, call).run();
  auto totals = llvm::make_second_range(nests);
  return std::vector<Nest>(totals.begin(), totals.end());
}

} // namespace fusec::compiler::stencil
