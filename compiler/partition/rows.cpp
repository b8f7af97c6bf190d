// Sets of rows, and the arithmetic of shares.
#include "compiler/partition/rows.h"

namespace fusec::compiler {

void RowSet::add(Rows rows) {
  if (rows.empty())
    return;
  const auto first = std::ranges::lower_bound(ranges_, rows.begin, {}, &Rows::end);
  const auto last = std::ranges::upper_bound(ranges_, rows.end, {}, &Rows::begin);
  if (first != last)
    rows = {std::min(rows.begin, first->begin), std::max(rows.end, std::prev(last)->end)};
  ranges_.insert(ranges_.erase(first, last), rows);
}

RowSet RowSet::without(Rows rows) const {
  RowSet rest;
  for (const Rows range : ranges_) {
    rest.add(range & Rows{range.begin, rows.begin});
    rest.add(range & Rows{rows.end, range.end});
  }
  return rest;
}

Rows Division::rowsOf(int rank, int64_t extent) const {
  auto firstOf = [&](int64_t one) {
    if (bounds.empty())
      return one * (extent / ranks) + std::min(one, extent % ranks);
    return static_cast<int64_t>(static_cast<__int128>(bounds[one]) * extent / bounds.back());
  };
  return {firstOf(rank), firstOf(rank + 1)};
}

int Division::ownerOf(int64_t row, int64_t extent) const {
  int rank = 0;
  while (rowsOf(rank, extent).end <= row)
    ++rank;
  return rank;
}

} // namespace fusec::compiler
