// Ranges of rows along a split axis, and which rank holds which.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <vector>

namespace fusec::rt {
class Communicator;
} // namespace fusec::rt

namespace fusec::compiler {

struct Rows {
  int64_t begin = 0;
  int64_t end = 0;

  [[nodiscard]] bool empty() const { return end <= begin; }
  [[nodiscard]] int64_t size() const { return empty() ? 0 : end - begin; }
  [[nodiscard]] bool contains(Rows other) const { return begin <= other.begin && other.end <= end; }
  Rows operator&(Rows other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  Rows operator+(int64_t shift) const { return {begin + shift, end + shift}; }
  Rows operator-(int64_t shift) const { return *this + -shift; }
  auto operator<=>(const Rows &) const = default;
};

/// Ascending ranges that are not empty, and do not touch.
class RowSet {
public:
  void add(Rows rows);
  [[nodiscard]] RowSet without(Rows rows) const;

  [[nodiscard]] bool empty() const { return ranges_.empty(); }
  [[nodiscard]] auto begin() const { return ranges_.begin(); }
  [[nodiscard]] auto end() const { return ranges_.end(); }

private:
  std::vector<Rows> ranges_;
};

/// How the ranks of a communicator share out an axis. It holds for any extent, so that an array,
/// its slices and its padded copies are all divided at about the same places.
struct Division {
  rt::Communicator *communicator = nullptr;
  int ranks = 1;
  /// The first row of each rank, and then the extent, of one array; other extents are divided in
  /// proportion. If empty, shares are equal but for one row, and the first ranks have the longer.
  std::vector<int64_t> bounds;

  [[nodiscard]] Rows rowsOf(int rank, int64_t extent) const;
  [[nodiscard]] int ownerOf(int64_t row, int64_t extent) const;
  auto operator<=>(const Division &) const = default;
};

} // namespace fusec::compiler
