// Measures of a tiling in the making, and the choice of its vector.

#include "compiler/schedule/tiler.h"

#include <numeric>

namespace fusec::compiler {
namespace {

constexpr int kBlockThreads = 256;
/// Loaded by a thread before it uses any: with a multiprocessor half full, 64 KB are in flight.
constexpr double kBytesInFlight = 64;
/// Bounds on a thread's straight-line code, which compile time follows.
constexpr double kMaxInstructions = 1536, kMaxPoints = 32;
constexpr int kRegisterFile = 65536, kMaxRegisters = 255;
/// Peeling needs a thread for each element before the first vector and after the last.
constexpr int kMinPeeledVectors = 64;

} // namespace

Tiler::Tiler(Tiled &tiled, const CostModel &cost)
    : tiled(tiled), space(tiled.space), tiling(tiled.tiling), cost(cost), target(cost.target),
      blockThreads(std::min(kBlockThreads, target.maxBlockThreads)) {
  measureAgain();
}

void Tiler::measureAgain() {
  tiled.sweeps = orderSweeps(space);
  burden = measure(space, tiled.sweeps);
}

llvm::SmallVector<size_t> Tiler::streaming() const {
  return llvm::filter_to_vector(llvm::seq(space.nest.nodes.size()),
                                [this](size_t id) { return space.streams(id); });
}

bool Tiler::memoryRunsAlongRows() const {
  if (space.spread(kRow).empty())
    return false;
  int row = space.spread(kRow).back(), column = space.spread(kColumn).back();
  int64_t votes = 0;
  for (size_t id : streaming())
    votes += space.bytesOf(id) * (space.distance(id, row) < space.distance(id, column) ? 1 : -1);
  return votes > 0;
}

int Tiler::narrowestElement() const {
  int bytes = sizeof(double);
  for (size_t id : streaming())
    bytes = std::min(bytes, itemsize(space.nest.nodes[id].op.dtype));
  return bytes;
}

int64_t Tiler::threadsFilling(int bytes) const {
  return powerAbove(llvm::divideCeilSigned<int64_t>(bytes, narrowestElement() * tiled.points()));
}

int64_t Tiler::machineThreads() const {
  return int64_t{target.multiprocessors} * target.threadsPerMultiprocessor;
}

int Tiler::room() const {
  double limit = std::min({kMaxPoints, kMaxInstructions / (burden.instructions + 1),
                           (128 - kBaseRegisters) / (burden.registers + 0.01)});
  return powerBelow(limit / static_cast<double>(tiled.points()));
}

int Tiler::wanted() const {
  double bytes =
      std::max(burden.bytes + (space.nest.columns() == 1 ? burden.storedBytes : 0), 2.0) *
      static_cast<double>(tiled.points());
  return std::min(room(), powerBelow(kBytesInFlight / bytes));
}

bool Tiler::allowRegisters(double needed) {
  int bound = needed <= 64 ? 64 : needed <= 128 ? 128 : kMaxRegisters;
  int64_t available = kRegisterFile / tiling.blockThreads();
  tiling.registers = std::min(bound, powerBelow(static_cast<double>(available)));
  return needed <= tiling.registers;
}

// The vector fills an access of the widest array that streams, so that in each instruction a warp
// touches one unbroken run of every array. Where all step over a held dim, it makes whole accesses.
int Tiler::widestVector(int dim) const {
  int unbroken = 0, strided = 1;
  for (size_t id : streaming()) {
    int full = rt::kVectorBytes / itemsize(space.nest.nodes[id].op.dtype);
    int64_t step = space.distance(id, dim);
    if (step == 1)
      unbroken = unbroken ? std::min(unbroken, full) : full;
    else if (step <= kHeldExtent)
      strided = std::max<int>(strided, full / std::gcd<int64_t>(full, step));
  }
  return std::min(unbroken ? unbroken : strided, room());
}

// Without vector accesses, neighbouring threads should take neighbouring elements.
bool Tiler::vectorPays() const {
  Streams streams = findStreams(space, tiled.footprint(), tiling.peel);
  int64_t balance = 0;
  for (size_t id : streaming()) {
    bool wide = streams.of(id).width > 1 || llvm::is_contained(tiling.transposed, id);
    if (llvm::is_contained(llvm::map_range(tiling.bins, std::mem_fn(&Bins::scatter)), id))
      continue;
    // A scan costs less in vectors than a scatter's stores lose by them.
    if (space.nest.nodes[id].op.scatters() && space.nest.isOrdered() && !tiling.rowsAdjacent)
      continue;
    if (!wide && space.nest.nodes[id].op.kind == NodeKind::Store)
      return false;
    balance += wide ? 2 * space.bytesOf(id) : -space.bytesOf(id);
  }
  return balance >= 0;
}

bool Tiler::chooseVector(Variable axis) {
  if (space.spread(axis).empty())
    return true;
  int dim = space.spread(axis).back(), widest = widestVector(dim);
  int &chosen = tiling.along(axis).vector;
  for (chosen = widest; chosen > 1; chosen /= 2)
    if (space.dims[dim].extent % chosen == 0 && vectorPays())
      break;
  return chosen == widest;
}

bool Tiler::peelColumns() {
  llvm::SmallVector<size_t> accesses = streaming();
  if (space.spread(kColumn).size() != 1 || space.heldPoints() > 1 || accesses.empty())
    return false;
  int dim = space.spread(kColumn).front(), before = std::exchange(tiling.columns.vector, 1);
  Index along = Index::variable(dim, space.dims[dim].extent);
  // Stores come last, and it is they that must be in step.
  const Index &lead = space.nest.nodes[accesses.back()].index;
  tiling.columns.vector = widestVector(dim);
  tiling.peel = Peel{dim, lead - along};
  if (!tiling.peel->shift.dependsOn(dim) && tiling.columns.vector > before &&
      tiled.vectors(kColumn) >= kMinPeeledVectors && vectorPays())
    return true;
  tiling.columns.vector = before;
  tiling.peel.reset();
  return false;
}

} // namespace fusec::compiler
