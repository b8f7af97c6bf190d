// A kernel wrote the record, so no number in it is trusted.
#include "runtime/device/faults.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace fusec::rt {

std::string describe(const Fault &fault) {
  const StrayAccess &stray = fault.stray;
  // A kernel saturates an unsigned index.
  const std::string index =
      fault.index == std::numeric_limits<int64_t>::max()
          ? "an index that is huge, or a negative one that is taken as unsigned,"
          : fmt::format("index {}", fault.index);
  if (stray.claimed == 0)
    return fmt::format("{} is out of range for an axis of {} element{}", index, fault.extent,
                       fault.extent == 1 ? "" : "s");
  const auto rank = std::clamp<int64_t>(stray.rank, 0, kMaxViewRank);
  const auto listed = [&](const auto &numbers) {
    return fmt::format("({})", fmt::join(numbers.begin(), numbers.begin() + rank, ", "));
  };
  return fmt::format("index {} is out of range for shape {}", listed(stray.index),
                     listed(stray.shape));
}

std::string formatExtents(const std::array<uint32_t, 3> &extents) {
  const int rank = extents[2] != 1 ? 3 : extents[1] != 1 ? 2 : 1;
  return fmt::format("{}", fmt::join(extents.begin(), extents.begin() + rank, "x"));
}

std::string describe(std::string_view kernel, const Launch &launch) {
  return fmt::format("kernel {}, with grid {} and block {}", kernel, formatExtents(launch.grid),
                     formatExtents(launch.block));
}

std::string placeOf(const Launch &launch, int64_t site, int64_t line) {
  if (site < 0 || site >= std::ssize(launch.sites))
    return "";
  const Site &found = launch.sites[site];
  return fmt::format("{}:{}: ", found.file, line != 0 ? line : found.line);
}

} // namespace fusec::rt
