// Visits the values from last to first. By then all the windows that are wanted of a value are
// known. Those that lie near one another share one evaluation, and each of the others gets its own,
// which is always right, and at worst slow.
//
// Views and edge copies share none. Each reader chooses for itself between its neighbour and the
// edge's source, so the copy adds nothing to the radius; and on a torus the two are the same point.

#include "compiler/analysis/stencil/placement.h"

namespace fusec::compiler::stencil {
namespace {

using llvm::ArrayRef;
using mlir::Value;

constexpr size_t kMaxEvaluations = 8192;

class Placer {
public:
  Placer(Grid grid, ArrayRef<int64_t> frame, ArrayRef<Output> outputs)
      : placement{.grid = grid, .outputs = {outputs.size(), llvm::SmallVector<int, 1>()}},
        frame(frame), outputs(outputs) {}

  /// Also fails on finding a period, which the grid then has.
  bool decide(Value value, bool isInput) {
    for (auto [output, requests] : llvm::zip_equal(outputs, placement.outputs))
      if (output.value == value)
        requests = ask(output);
    llvm::SmallVector<int> all = std::move(wanted[value]);
    if (all.empty())
      return true;
    std::ranges::sort(all, {}, [&](int request) { return std::pair(-volume(request), request); });
    bool shared = isInput || !isTransparent(value.getDefiningOp(), all);
    if (shared && findPeriod(all))
      return false;

    std::vector<Cluster> clusters;
    for (int request : all)
      if (llvm::none_of(clusters, [&](Cluster &cluster) { return join(cluster, request, shared); }))
        clusters.push_back({{request}, indicesOf(window(request))});
    return llvm::all_of(clusters,
                        [&](const Cluster &cluster) { return evaluate(cluster, isInput); });
  }

  Placement placement;

private:
  using Hull = llvm::SmallVector<Interval, 3>;

  /// Requests that one evaluation can meet, the largest first.
  struct Cluster {
    llvm::SmallVector<int> requests;
    Hull indices;
  };

  const Grid &grid() const { return placement.grid; }
  const Window &window(int request) const { return placement.requests[request].window; }
  int64_t volume(int request) const { return volumeOf(window(request).box); }
  bool coversGrid(const Window &of) const {
    return llvm::equal(of.at, grid().axes(), [](Coordinate c, Axis a) { return c.axis == a; });
  }

  static Hull indicesOf(const Window &of) {
    return llvm::map_to_vector<3>(llvm::seq(of.at.size()), [&](size_t k) { return of.indices(k); });
  }

  int ask(Choice choice) {
    wanted[choice.window.value].push_back(static_cast<int>(placement.requests.size()));
    placement.requests.push_back({std::move(choice)});
    return static_cast<int>(placement.requests.size()) - 1;
  }

  llvm::SmallVector<int, 1> ask(const Output &output) {
    auto near = llvm::filter_to_vector(wanted[output.value], [&](int request) {
      return coversGrid(window(request)) &&
             2 * volume(request) > fuse::sizeOf(output.value) >> grid().rank;
    });
    llvm::SmallVector<Window, 1> pieces{{output.value}};
    for (auto [k, axis] : llvm::enumerate(grid().axes())) {
      int64_t shift = middleShift(output.value, k, near, 1);
      Interval part = output.part[k] - shift;
      int64_t length = grid().periods[axis] == 0 ? part.size() : grid().periods[axis];
      for (const Window &piece : std::exchange(pieces, {})) {
        for (int64_t begin = part.begin; begin < part.end; begin += length) {
          pieces.push_back(piece);
          pieces.back().at.push_back({axis, shift});
          pieces.back().box[axis] = part & Interval{begin, begin + length};
        }
      }
    }
    return llvm::map_to_vector<1>(pieces, [&](const Window &piece) { return ask(Choice{piece}); });
  }

  /// Of the requests' shifts, the one that is nearest to putting the value in the middle of the
  /// grid, so that no halo is wider than it must be. One that is a multiple of `vector` comes
  /// first.
  int64_t middleShift(Value value, size_t k, ArrayRef<int> requests, int64_t vector) const {
    int64_t middle = (fuse::shapeOf(value)[k] - frame[k]) / 2;
    auto rank = [&](int request) {
      int64_t shift = window(request).at[k].shift;
      bool aligned = shift % vector == 0 && std::abs(shift - middle) < vector;
      return std::tuple(!aligned, std::abs(shift - middle), std::abs(shift));
    };
    return requests.empty() ? middle
                            : window(*std::ranges::min_element(requests, {}, rank)).at[k].shift;
  }

  bool isTransparent(mlir::Operation *op, ArrayRef<int> requests) const {
    if (isView(op) || op->getNumOperands() == 0 || copiesEdge(op))
      return true;
    return picks(op) && llvm::all_of(requests, [&](int request) {
             auto choices = choicesOf(window(request), grid(), frame);
             return choices && choices->size() == 1;
           });
  }

  /// A thin window from the far end of a value shows that it wraps around.
  bool findPeriod(ArrayRef<int> all) {
    auto requests = llvm::filter_to_vector(all, [&](int id) { return coversGrid(window(id)); });
    for (auto [k, axis] : llvm::enumerate(grid().axes())) {
      if (requests.empty() || grid().periods[axis] != 0)
        continue;
      const Window &first = window(requests.front());
      Interval hull = first.indices(k);
      for (int request : requests)
        hull = hull | window(request).indices(k);
      for (int request : requests) {
        int64_t distance = std::abs(window(request).at[k].shift - first.at[k].shift);
        if (2 * distance > hull.size() && std::abs(hull.size() - distance) <= kReach &&
            2 * window(request).box[axis].size() < first.box[axis].size()) {
          placement.grid.periods[axis] = hull.size();
          return true;
        }
      }
    }
    return false;
  }

  bool join(Cluster &cluster, int request, bool shared) const {
    const Window &first = window(cluster.requests.front()), &other = window(request);
    int64_t reach = shared && coversGrid(first) ? kReach : 0;
    Hull both = cluster.indices;
    for (auto [k, a, b] : llvm::enumerate(first.at, other.at)) {
      both[k] = both[k] | other.indices(k);
      if (!a.axis || a.axis != b.axis) {
        if (a != b)
          return false;
        continue;
      }
      int64_t period = grid().periods[*a.axis];
      if (std::abs(grid().shortest(*a.axis, b.shift - a.shift)) > reach ||
          (period != 0 && both[k].size() > period))
        return false;
    }
    for (Axis axis : kAxes)
      if (!(first.axes() & bit(axis)) && first.box[axis] != other.box[axis])
        return false;
    cluster.requests.push_back(request);
    cluster.indices = std::move(both);
    return true;
  }

  bool evaluate(const Cluster &cluster, bool isInput) {
    Window own = window(cluster.requests.front());
    auto large = llvm::filter_to_vector(
        cluster.requests, [&](int request) { return 2 * volume(request) > volumeOf(own.box); });
    for (auto [k, coordinate] : llvm::enumerate(own.at)) {
      if (!coordinate.axis)
        continue;
      Axis axis = *coordinate.axis;
      int vector =
          isInput && axis == kX ? rt::kVectorBytes / itemsize(fuse::dtypeOf(own.value)) : 1;
      if (coversGrid(own))
        coordinate.shift = middleShift(own.value, k, large, vector);
      own.box[axis] = cluster.indices[k] - coordinate.shift;
      for (int request : cluster.requests)
        placement.requests[request].distance[axis] =
            grid().shortest(axis, window(request).at[k].shift - coordinate.shift);
    }
    for (int request : cluster.requests)
      placement.requests[request].evaluation = static_cast<int>(placement.evaluations.size());

    Evaluation evaluation{own};
    if (!isInput) {
      auto choices = choicesOf(own, grid(), frame);
      if (!choices)
        return false;
      for (Choice &choice : *choices)
        evaluation.reads.push_back(ask(std::move(choice)));
    }
    placement.evaluations.push_back(std::move(evaluation));
    return placement.evaluations.size() <= kMaxEvaluations;
  }

  ArrayRef<int64_t> frame;
  ArrayRef<Output> outputs;
  llvm::DenseMap<Value, llvm::SmallVector<int>> wanted;
};

} // namespace

std::optional<Placement> place(ArrayRef<mlir::Operation *> ops, mlir::ValueRange inputs,
                               ArrayRef<Output> outputs) {
  if (outputs.empty())
    return std::nullopt;
  ArrayRef<int64_t> frame = fuse::shapeOf(
      std::ranges::max_element(outputs, {}, [](auto &o) { return fuse::sizeOf(o.value); })->value);
  if (frame.empty() || frame.size() > kAxes.size() ||
      llvm::any_of(outputs, [&](const Output &o) { return o.part.size() != frame.size(); }))
    return std::nullopt;

  for (Grid grid{static_cast<int>(frame.size())};;) {
    Placer placer(grid, frame, outputs);
    if (llvm::all_of(llvm::reverse(ops),
                     [&](mlir::Operation *op) { return placer.decide(op->getResult(0), false); }) &&
        llvm::all_of(inputs, [&](Value input) { return placer.decide(input, true); }))
      return std::move(placer.placement);
    if (placer.placement.grid.periods == grid.periods)
      return std::nullopt;
    grid = placer.placement.grid;
  }
}

} // namespace fusec::compiler::stencil
