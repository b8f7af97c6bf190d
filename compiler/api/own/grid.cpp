// Every device has CUDA's limits, so that a geometry which runs on one runs on all.
#include "compiler/api/own/grid.h"

#include "compiler/api/call.h"
#include "runtime/core/target.h"

#include <fmt/format.h>

#include <limits>

namespace fusec::api {
namespace {

/// So many fit on any card, however many registers each takes.
constexpr int kDefaultThreads = 256;
/// Where there are more axes, a group goes so far along x before it takes in other rows.
constexpr int64_t kRowThreads = 64;

int64_t groupsOver(int64_t extent, int64_t threads) {
  return extent == 0 ? 0 : (extent - 1) / threads + 1;
}

std::string textOf(const Extents &extents) {
  return fmt::format("{}", fmt::join(std::span(extents.along).first(extents.rank), "x"));
}

void checkGroup(const Extents &group, GroupRules rules) {
  for (size_t axis = 0; axis < group.along.size(); ++axis)
    if (group.along[axis] < 1 || group.along[axis] > rt::kMaxBlock[axis])
      fail("a group of {} threads has {} along {}, but can have 1 to {}.", textOf(group),
           group.along[axis], "xyz"[axis], rt::kMaxBlock[axis]);
  const int most = rules.maxThreads > 0 ? rules.maxThreads : rt::Target().maxBlockThreads;
  if (group.along[0] * group.along[1] * group.along[2] > most)
    fail("a group of {} threads is too large: {} {}.", textOf(group),
         rules.maxThreads > 0 ? "the kernel's launch bounds allow" : "the most is", most);
}

} // namespace

Extents groupFor(const Extents &range, int threads, bool mustDivide) {
  Extents group = range;
  auto &[x, y, z] = group.along = {1, 1, 1};
  auto grow = [&](size_t axis, int64_t most) {
    int64_t &extent = group.along[axis];
    const int64_t whole = range.along[axis];
    while (extent < std::min(whole, most) && 2 * x * y * z <= threads &&
           (!mustDivide || whole % (2 * extent) == 0))
      extent *= 2;
  };
  // Few groups fit along y and z.
  for (const size_t axis : {1, 2})
    grow(axis,
         std::min<int64_t>(groupsOver(range.along[axis], rt::kMaxGrid[axis]), rt::kMaxBlock[axis]));
  grow(0, kRowThreads);
  for (const size_t axis : {1, 2, 0})
    grow(axis, rt::kMaxBlock[axis]);
  return group;
}

Grid gridOf(const Geometry &geometry, GroupRules rules) {
  const Extents &count = geometry.count;
  if (std::ranges::min(count.along) < 0)
    fail("the extents {} are negative.", textOf(count));
  if (geometry.shared_bytes < 0 || geometry.shared_bytes > std::numeric_limits<int32_t>::max())
    fail("a group cannot have {} bytes of shared memory.", geometry.shared_bytes);
  const int threads =
      std::min(rules.maxThreads > 0 ? rules.maxThreads : kDefaultThreads, kDefaultThreads);
  const Extents group = geometry.group.value_or(groupFor(count, threads, rules.wholeGroups));
  checkGroup(group, rules);

  Grid grid;
  const bool isEmpty = std::ranges::count(count.along, 0) > 0;
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t given = isEmpty ? 0 : count.along[axis], size = group.along[axis];
    const int64_t groups = geometry.counts_groups ? given : groupsOver(given, size);
    if (groups > rt::kMaxGrid[axis])
      fail("that is {} groups along {}, but the most is {}. Use larger groups, or a loop.", groups,
           "xyz"[axis], rt::kMaxGrid[axis]);
    if (!geometry.counts_groups && rules.wholeGroups && given % size != 0)
      fail("the kernel's threads meet, so its groups must be whole, but a range of {} is no "
           "multiple of {}. Launch it by_groups, and test the ids in the kernel.",
           textOf(count), textOf(group));
    grid.groups[axis] = static_cast<uint32_t>(groups);
    grid.group[axis] = static_cast<uint32_t>(size);
    if (axis < std::max(count.rank, group.rank))
      grid.range.push_back(geometry.counts_groups ? groups * size : given);
  }
  return grid;
}

} // namespace fusec::api
