// Estimates of time on a target, from bytes, instructions and launches. Fusion's cuts and the
// schedules' parameters are all chosen with these, so that they agree.
#pragma once

#include "runtime/core/target.h"

#include <algorithm>

namespace fusec::compiler {

/// An axis this short can be held whole in a thread, where its elements share their common work.
inline constexpr int64_t kHeldExtent = 4;
/// The least that a read from memory fetches.
inline constexpr int kSectorBytes = 32;
/// What computing an address and loading from the cache costs, in instructions.
inline constexpr int kAccessInstructions = 4;
/// For a block of four random words.
inline constexpr int kPhiloxInstructions = 80;
/// The most of a row that a thread keeps in its registers.
inline constexpr int kResidentBytes = 128;

/// A reduction, as far as its cost goes.
struct ReductionShape {
  int64_t rows = 1, columns = 1;
  int elementBytes = 4;
  /// Whether neighbours in memory belong to different rows.
  bool rowsAdjacent = false;
  /// Whether, from one column to the next, adjacent rows keep their place in a vector.
  bool aligned = true;

  double bytes() const { return static_cast<double>(rows * columns) * elementBytes; }
  /// Adjacent rows go to blocks in strips, each two sectors wide.
  int64_t strips() const {
    return rowsAdjacent ? std::max<int64_t>(1, rows * elementBytes / (2 * kSectorBytes)) : rows;
  }
  double stripBytes() const { return bytes() / static_cast<double>(strips()); }
};

class CostModel {
public:
  explicit CostModel(const rt::Target &target) : target(target) {}

  double launch() const { return target.launchSeconds; }
  /// A load, a barrier and a store, one after the other.
  double roundTrip() const { return launch() / 3; }
  double compute(double instructions) const { return instructions / target.instructionsPerSecond; }
  double move(double bytes) const { return bytes / target.bytesPerSecond; }

  /// What `explain` gives for a launch.
  int64_t nanoseconds(int64_t bytes, double instructions = 0) const {
    double work = std::max(move(static_cast<double>(bytes)), compute(instructions));
    return static_cast<int64_t>(1e9 * (launch() + work));
  }

  /// The time to move `bytes` with so many blocks. Unless there are several for each
  /// multiprocessor, some stand idle, and the others can draw only about twice their share.
  double move(double bytes, int64_t blocks) const {
    return move(bytes) *
           std::max(1.0, target.multiprocessors / (2.0 * static_cast<double>(blocks)));
  }

  /// Whether a row can wait on the chip, in registers or shared memory, for a reduction over it.
  bool fitsOnChip(const ReductionShape &shape) const {
    if (target.kind == rt::TargetKind::Cpu)
      return shape.stripBytes() * target.multiprocessors <= static_cast<double>(target.cacheBytes);
    // A cluster of blocks that each fill a multiprocessor is slower than a second read.
    int shared = target.sharedBytes * 15 / (target.maxClusterBlocks > 1 ? 32 : 16);
    int block = std::max(target.maxBlockThreads / 2 * kResidentBytes, shared);
    return shape.stripBytes() <= static_cast<double>(block) * target.maxClusterBlocks;
  }

  /// Whether work that needs a reduction's result should stay in its kernel. Each row must then
  /// stay within a block or a cluster, which leaves the machine idle if there are few. The
  /// alternative is a reduction shared out among blocks, a launch to finish it, and another for the
  /// work.
  bool keepsRowsWhole(const ReductionShape &shape) const {
    double apart = move(3 * shape.bytes()) + 4 * launch();
    double slowdown = stripSlowdown(shape);
    if (fitsOnChip(shape))
      return move(2 * shape.bytes() * slowdown, shape.strips() * target.maxClusterBlocks) <= apart;
    return move(3 * shape.bytes() * slowdown, std::max<int64_t>(1, shape.strips() / 4)) <= apart;
  }

  /// Whether a kernel that keeps these rows whole has so few blocks that another launch, on the
  /// whole machine, would serve some of its `accesses` sooner. The first few are cached or scalars.
  bool isTooNarrowFor(const ReductionShape &shape, int accesses) const {
    constexpr int kFewAccesses = 8;
    double bytes = (accesses - kFewAccesses) * shape.bytes();
    return target.kind != rt::TargetKind::Cpu &&
           move(bytes, shape.strips() * target.maxClusterBlocks) > move(bytes) + launch();
  }

  /// The longer the columns that a block keeps, the narrower its strip, and the worse that suits
  /// memory, unless the array is as narrow. A strip that does not start on a sector also stores
  /// parts of sectors at both edges.
  double stripSlowdown(const ReductionShape &shape) const {
    if (target.kind == rt::TargetKind::Cpu || !shape.rowsAdjacent ||
        shape.rows * shape.elementBytes <= 4 * kSectorBytes)
      return 1;
    if (!shape.aligned)
      return shape.columns > 3 * kSectorBytes ? 3 : 1;
    return shape.stripBytes() >= target.maxBlockThreads * kResidentBytes / 2.0 ? 1.75 : 1;
  }

  /// Whether a reduction that needs another's result should run beside it, with a running
  /// correction, rather than after it. `revisited` says that later work goes over the row again.
  bool prefersOnePass(const ReductionShape &shape, bool revisited) const {
    bool small = shape.stripBytes() <= target.maxBlockThreads * kResidentBytes / 4.0;
    bool onChip = fitsOnChip(shape) && keepsRowsWhole(shape);
    return !onChip || !(revisited || small || target.kind == rt::TargetKind::Cpu);
  }

  /// Whether a kernel that reduces along these rows can reduce across them too. Its threads then
  /// keep an accumulator for each column, and go through many rows each.
  bool reducesBothWays(const ReductionShape &shape) const {
    return target.kind != rt::TargetKind::Cpu && !shape.rowsAdjacent &&
           shape.columns > kHeldExtent &&
           shape.stripBytes() <= target.maxBlockThreads * kResidentBytes / 4.0 &&
           shape.rows >= 8 * target.multiprocessors && move(shape.bytes()) > launch();
  }

  const rt::Target target;
};

} // namespace fusec::compiler
