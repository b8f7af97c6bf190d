// Takes the sizes out of a tiled nest. A number is compiled in only where the code gains by it:
// zero and unit steps, distances within a vector, and the constants that change what an op costs.

#include "compiler/schedule/parameters.h"
#include "dialects/simt/ops.h"

#include <map>

namespace fusec::compiler {
namespace {

bool fitsNarrow(const Space &space, const rt::Target &target) {
  // Half the limit leaves room to add two such values, or a tile's overhang.
  int64_t limit = target.narrowIndexLimit / 2;
  std::function<bool(const Index &)> fits = [&](const Index &index) {
    return std::max({-index.min(), index.max(), std::abs(index.constant())}) < limit &&
           llvm::all_of(
               index.terms(), [&](auto &t) { return !t.digit.source || fits(*t.digit.source); });
  };
  const Nest &nest = space.nest;
  return std::max(nest.rows(), nest.columns()) < limit &&
         llvm::all_of(
             nest.nodes,
             [&](const NestNode &node) {
               return fits(node.index) &&
                      (!node.op.isAccess() ||
                       nest.arrays[node.number].buffer.bytes / itemsize(node.op.dtype) < limit) &&
                      llvm::all_of(node.bounds,
                                   [&](auto &b) { return fits(b.value) && b.limit < limit; });
             });
}

double instructionsOf(const Space &space) {
  double total = 0;
  for (auto [id, node] : llvm::enumerate(space.nest.nodes))
    total +=
        static_cast<double>(space.count(space.dependence[id])) * space.nest.instructionsOf(node.op);
  return total;
}

class Abstraction : Parameters {
public:
  Abstraction(const Tiled &tiled, const rt::Target &target, KernelCall &call)
      : Parameters(call), tiled(tiled), space(tiled.space), nest(space.nest), tiling(tiled.tiling),
        call(call) {
    form.wide = !fitsNarrow(space, target);
    form.footprint = tiled.footprint();
    form.onCpu = tiling.onCpu;
    form.rowsAdjacent = tiling.rowsAdjacent;
    form.resident = tiling.resident;
    form.masking = tiling.masking;
    form.parked = tiling.parked;
    form.transposed = tiling.transposed;
    form.registers = tiling.registers;
    form.sweeps = tiled.sweeps;
    form.combiners = nest.combiners;
    if (nest.extents[kSplit] > 1)
      form.splitDim = space.spread(kSplit).front();
  }

  void run() {
    form.rows = axis(kRow);
    form.columns = axis(kColumn);
    form.columnBlocks = divisor(tiling.columnBlocks);
    int64_t adjacent = tiling.along(tiling.rowsAdjacent ? kRow : kColumn).threads;
    form.adjacentBits = tiling.onCpu ? Number{} : threadCount(llvm::Log2_64_Ceil(adjacent));
    if (const auto &peel = tiling.peel)
      form.peel = {{sum(peel->shift), passed(peel->shift.constant())},
                   passed(space.dims[peel->dim].extent)};
    if (const auto &strip = tiling.strip)
      form.strip = {strip->dim, passed(strip->length), passed(space.dims[strip->dim].extent)};
    if (!tiling.parked.empty())
      form.scratchBytes = passed(tiled.scratchBytes(), false);
    if (tiled.looksBack()) {
      const ArrayLayout &words = nest.arrays.back();
      llvm::SmallVector<int64_t> levels = tiled.lookBackLevels();
      form.lookBack = {
          parameter(ParameterType::Pointer, rt::Pointer{words.buffer, words.origin, true}),
          divisor(tiled.rowBlocks()), passed(std::ssize(levels)), passed(llvm::sum_of(levels)),
          passed(tiling.ahead)};
    }

    Streams streams = findStreams(space, form.footprint, tiling.peel, /*widens=*/!tiling.onCpu);
    for (const Stream &source : streams.streams)
      form.streams.push_back(stream(source));
    for (auto [id, source] : llvm::enumerate(nest.nodes)) {
      form.nodes.push_back(node(id, source));
      form.nodes.back().tap = streams.taps[id];
    }

    int64_t start = 0;
    for (const Bins &bins : tiling.bins) {
      const Stream &target = streams.of(bins.scatter);
      auto [begin, end] = elementSpan(nest.arrays[target.array], target.dtype);
      form.nodes[bins.scatter].bins = {passedUnlessZero(start),
                                       passed((end - begin) * bins.copies),
                                       {.value = llvm::Log2_64(bins.copies)},
                                       passedUnlessZero(target.base.constant() - begin)};
      start += tiled.binBytes(bins);
    }

    int64_t splits = nest.reducesAcrossRows() ? 1 : nest.extents[kSplit];
    call.launch.grid = {uint32_t(tiled.rowBlocks() * tiling.columnBlocks), uint32_t(splits), 1};
    call.launch.block[0] = uint32_t(tiling.blockThreads());
    call.launch.cluster = tiled.isClustered() ? uint32_t(tiling.columnBlocks) : 1;
    call.launch.sharedBytes = uint32_t(tiled.sharedBytes());
    call.note.schedule = tiled.describe();
    call.note.bytesRead = bytesMoved(NodeKind::Load);
    call.note.bytesWritten = bytesMoved(NodeKind::Store);
  }

private:
  /// A loop has one shape of block, so that its unrolled addresses are constants apart. So has a
  /// scan, whose shuffles are then unrolled.
  Number threadCount(int64_t value) {
    if (tiling.onCpu)
      return passed(value);
    bool isLoop = nest.columns() == 1 || space.spread(kColumn).empty();
    return isLoop || nest.has(NodeKind::Scan) ? Number{.value = value} : passed(value, false);
  }

  AxisForm axis(Variable which) {
    const AxisTiling &share = tiling.along(which);
    AxisForm result{.dims = space.spread(which), .vector = share.vector, .unroll = share.unroll};
    for (int dim : llvm::drop_begin(result.dims, !result.dims.empty()))
      result.extents.push_back(divisor(tiled.vectors(dim)));
    for (auto [number, dim] : llvm::enumerate(space.dims))
      if (dim.axis == which && dim.held)
        result.held.push_back(static_cast<int>(number));
    result.vectors = result.dims.empty() ? Number{.value = 1} : passed(tiled.vectors(which));
    result.threads = threadCount(share.threads);
    return result;
  }

  int digit(const Digit &of) {
    auto known = digits.find(Index(of));
    if (known != digits.end())
      return known->second;
    Index source =
        of.source ? *of.source : Index::variable(of.variable, space.dims[of.variable].extent);
    int64_t turns = source.max() / of.stride / of.extent;
    DigitForm result{affine(source), divisor(of.stride)};
    result.wrap = turns == 0 ? Wrap::Never : turns == 1 ? Wrap::Once : Wrap::Often;
    if (turns > 0)
      result.extent = turns == 1 ? Divisor{passed(of.extent)} : divisor(of.extent);
    form.digits.push_back(result);
    return digits[Index(of)] = static_cast<int>(form.digits.size()) - 1;
  }

  /// Equal sums are one, so that arrays with the same strides share their address arithmetic.
  int sum(const Index &index, DimSet compiledIn = 0) {
    std::pair key(index - index.constant(), compiledIn);
    auto known = sums.find(key);
    if (known != sums.end())
      return known->second;
    Sum result{.dims = dimsOf(index)};
    for (const auto &[part, coefficient] : index.terms()) {
      bool isDim = part.isOfVariable() && part.extent == space.dims[part.variable].extent;
      bool fixed = std::abs(coefficient) == 1 || (isDim && compiledIn & dimBit(part.variable));
      result.terms.push_back({isDim ? part.variable : -1, isDim ? -1 : digit(part),
                              fixed ? Number{.value = coefficient} : passed(coefficient)});
    }
    form.sums.push_back(std::move(result));
    return sums[key] = static_cast<int>(form.sums.size()) - 1;
  }

  Affine affine(const Index &index) { return {sum(index), passedUnlessZero(index.constant())}; }

  Guard guard(const Bound &bound) {
    auto known = guards.find(bound);
    if (known != guards.end())
      return known->second;
    // A test of held dims alone is decided when compiling.
    bool decided = !(dimsOf(bound.value) & (space.spreadSet() | space.spreadSet(kSplit)));
    return guards[bound] =
               decided ? Guard{{sum(bound.value, ~DimSet{0}), {.value = bound.value.constant()}},
                               {.value = bound.limit}}
                       : Guard{affine(bound.value), passed(bound.limit)};
  }

  StreamForm stream(const Stream &source) {
    const ArrayLayout &layout = nest.arrays[source.array];
    int64_t first = source.base.constant();
    rt::Pointer pointer{layout.buffer, layout.origin + first * itemsize(source.dtype),
                        source.written};
    StreamForm result{parameter(ParameterType::Pointer, pointer), sum(source.base, source.local),
                      source.local};
    for (const Bound &bound : source.guards)
      result.guards.push_back(guard(bound));
    if (source.checksSpan) {
      auto [begin, end] = elementSpan(layout, source.dtype);
      result.span = {{result.sum, passed(first - begin)}, passed(end - begin)};
    }
    result.width = source.width;
    result.written = source.written;
    return result;
  }

  bool isWorthCompilingIn(size_t id, const NestNode &constant) const {
    DType dtype = constant.op.dtype;
    if (constant.number == 0 || constant.number == fuse::fromInteger(1, dtype))
      return true;
    return llvm::any_of(nest.nodes, [&](const NestNode &user) {
      return gainsByKnownOperand(user.op, dtype) && user.op.operands.back() == static_cast<int>(id);
    });
  }

  NodeForm node(size_t id, const NestNode &source) {
    NodeForm result{source.op, space.dependence[id]};
    if (source.op.kind == NodeKind::Constant)
      result.bits = constant(source.op.dtype, source.number, isWorthCompilingIn(id, source));
    if (source.op.kind == NodeKind::Scalar)
      result.bits = scalar(source.op.dtype, static_cast<int>(source.number));
    if (source.op.kind == NodeKind::Position)
      result.index = affine(source.index);
    if (source.op.looksUp()) {
      result.extent =
          passed(source.lookup.extent, form.wide || !llvm::isInt<32>(source.lookup.extent));
      result.stride = source.lookup.stride == 1 ? Number{.value = 1} : passed(source.lookup.stride);
      if (form.fault < 0)
        form.fault = parameter(ParameterType::Pointer, rt::FaultRecord{});
    }
    if (source.op.kind == NodeKind::Test)
      for (const Bound &bound : source.bounds)
        result.guards.push_back(guard(bound));
    return result;
  }

  /// Counts each array's elements once, since the cache serves the repeats.
  int64_t bytesMoved(NodeKind kind) const {
    std::vector<int64_t> bytes(nest.arrays.size());
    for (auto [id, node] : llvm::enumerate(nest.nodes))
      if (node.op.kind == kind)
        bytes[node.number] =
            std::min(bytes[node.number] + space.bytesOf(id), nest.arrays[node.number].buffer.bytes);
    return llvm::sum_of(bytes);
  }

  const Tiled &tiled;
  const Space &space;
  const Nest &nest;
  const Tiling &tiling;
  KernelCall &call;
  Form &form = call.form;
  std::map<std::pair<Index, DimSet>, int> sums;
  std::map<Index, int> digits;
  std::map<Bound, Guard> guards;
};

} // namespace

KernelCall abstract(const Tiled &tiled, const rt::Target &target) {
  KernelCall call;
  Abstraction(tiled, target, call).run();
  call.note.nanoseconds = CostModel(target).nanoseconds(
      call.note.bytesRead + call.note.bytesWritten, instructionsOf(tiled.space));
  return call;
}

} // namespace fusec::compiler
