// The grid that the values of a stencil lie on. A kernel streams along z, and spreads its threads
// over y and x. A grid of rank 2 has no y, and one of rank 1 has only x.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <array>

namespace fusec::compiler::stencil {

enum Axis : uint8_t { kZ, kY, kX };
inline constexpr std::array<Axis, 3> kAxes{kZ, kY, kX};
inline constexpr std::array<Axis, 2> kLateralAxes{kY, kX};

using AxisSet = uint8_t;
constexpr AxisSet bit(Axis axis) { return 1 << axis; }

inline constexpr int64_t kMaxRadius = 8;
/// How far apart two reads of a value may be, and still share it.
inline constexpr int64_t kReach = 2 * kMaxRadius;

using Offset = std::array<int64_t, 3>;

struct Interval {
  int64_t begin = 0, end = 1;

  int64_t size() const { return std::max<int64_t>(0, end - begin); }
  bool contains(Interval other) const { return begin <= other.begin && other.end <= end; }
  Interval operator+(int64_t shift) const { return {begin + shift, end + shift}; }
  Interval operator-(int64_t shift) const { return *this + -shift; }
  Interval operator&(Interval other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  /// The least that holds both.
  Interval operator|(Interval other) const {
    return {std::min(begin, other.begin), std::max(end, other.end)};
  }
  auto operator<=>(const Interval &) const = default;
};

using Box = std::array<Interval, 3>;

inline int64_t volumeOf(const Box &box) { return box[kZ].size() * box[kY].size() * box[kX].size(); }

struct Grid {
  int rank = 1;
  /// Along an axis that has a period, positions that are so far apart are one point. Rolls and
  /// periodic edge copies then read near neighbours like any other.
  Offset periods{};

  /// The grid's axis for each axis of an array that covers it.
  llvm::ArrayRef<Axis> axes() const {
    static constexpr Axis kPlane[] = {kZ, kX};
    return rank == 2 ? llvm::ArrayRef(kPlane) : llvm::ArrayRef(kAxes).take_back(rank);
  }
  AxisSet all() const { return rank == 3 ? 7 : rank == 2 ? bit(kZ) | bit(kX) : bit(kX); }

  /// The same distance, by the shortest way round.
  int64_t shortest(Axis axis, int64_t distance) const {
    int64_t period = periods[axis];
    return period == 0 ? distance : llvm::mod(distance + period / 2, period) - period / 2;
  }
};

/// Whether two extents differ by no more than borders and staggering explain.
inline bool areSimilar(int64_t a, int64_t b) {
  return std::abs(a - b) <= 2 * kReach && 2 * std::min(a, b) >= std::max(a, b);
}

inline bool areSimilar(llvm::ArrayRef<int64_t> a, llvm::ArrayRef<int64_t> b) {
  return std::ranges::equal(a, b, [](int64_t x, int64_t y) { return areSimilar(x, y); });
}

} // namespace fusec::compiler::stencil
