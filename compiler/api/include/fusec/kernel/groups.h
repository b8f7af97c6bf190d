// Where a thread stands, and what the threads of a group or of a sub-group do together. All of
// them must come to the same call of any function here that takes a Location.
#pragma once

#include "fusec/kernel/statements.h"
#include "fusec/kernel/views.h"

namespace fusec::kernel {

// Along axis 0, 1 or 2, which is x, y or z. A launch is refused if `Integer` cannot hold the
// result.
#define FUSEC_ID(name, Kind)                                                                       \
  template <std::signed_integral Integer = int32_t>                                                \
  Var<Integer> name(int axis = 0) {                                                                \
    return Var<Integer>(detail::id(detail::Id::Kind, axis, dtype_of<Integer>));                    \
  }
FUSEC_ID(local_id, Local)
FUSEC_ID(local_size, LocalSize)
FUSEC_ID(group_id, Group)
FUSEC_ID(group_count, GroupCount)
FUSEC_ID(global_id, Global)
FUSEC_ID(global_size, GlobalSize)
#undef FUSEC_ID

/// The thread's position in its group, with x varying fastest.
Int local_linear_id();
Int local_linear_size();

/// A sub-group, which CUDA calls a warp, is so many threads with consecutive linear ids.
inline constexpr int max_sub_group_size = 32;
Int lane_id();
Int sub_group_id();
/// The last sub-group counts even if it is not full, and then has a smaller size.
Int sub_group_count();
Int sub_group_size();

/// These wait for the threads, and order their accesses to shared and to global memory.
inline void barrier(Location here = Location::current()) { detail::barrier(true, here); }
inline void sub_group_barrier(Location here = Location::current()) { detail::barrier(false, here); }

/// A bit for each lane whose condition holds.
inline UInt ballot(const Bool &condition, Location here = Location::current()) {
  return UInt(detail::ballot(condition.name(), here));
}
inline Bool any_lane(const Bool &condition, Location here = Location::current()) {
  return ballot(condition, here) != 0;
}
inline Bool all_lanes(const Bool &condition, Location here = Location::current()) {
  return ballot(!condition, here) == 0;
}

/// The value of another lane, or the thread's own if there is no such lane.
template <class T>
Var<T> shuffle(const Var<T> &value, const Int &lane, Location here = Location::current()) {
  const Int source = where(UInt(lane) < UInt(sub_group_size()), lane, lane_id());
  return Var<T>(detail::shuffle(value.name(), source.name(), here));
}
template <class T>
Var<T> shuffle_down(const Var<T> &value, const Int &distance, Location here = Location::current()) {
  return kernel::shuffle(value, lane_id() + distance, here);
}
template <class T>
Var<T> shuffle_up(const Var<T> &value, const Int &distance, Location here = Location::current()) {
  return kernel::shuffle(value, lane_id() - distance, here);
}
template <class T>
Var<T> shuffle_xor(const Var<T> &value, const Int &bits, Location here = Location::current()) {
  return kernel::shuffle(value, lane_id() ^ bits, here);
}

// `combine(earlier, later)` is associative, and need not be commutative. Threads come in the order
// of their linear ids, and each gets the result.

/// Up to and including this thread's value.
template <class T, class Combine = std::plus<>>
Var<T> sub_group_scan(const Var<T> &value, Combine combine = {},
                      Location here = Location::current()) {
  Var<T> running = value;
  for (int distance = 1; distance < max_sub_group_size; distance *= 2) {
    const Var<T> earlier(detail::shuffle(running.name(), (lane_id() - distance).name(), here));
    running = where(lane_id() >= distance, Var<T>(combine(earlier, running)), running);
  }
  return running;
}

template <class T, class Combine = std::plus<>>
Var<T> sub_group_reduce(const Var<T> &value, Combine combine = {},
                        Location here = Location::current()) {
  return kernel::shuffle(sub_group_scan(value, combine, here), sub_group_size() - 1, here);
}

namespace detail {
/// For each sub-group, all the values up to its last, from the scans within each.
template <class T, class Combine>
View<const T> scanSubGroups(const Var<T> &scanned, Combine combine, Location here) {
  const View<T> totals = shared<T, max_sub_group_size>(here);
  if (isInLoop())
    kernel::barrier(here);
  kernel::when(lane_id() == sub_group_size() - 1,
               [&] { totals({sub_group_id(), here}) = scanned; });
  kernel::barrier(here);
  kernel::when(sub_group_id() == 0, [&] {
    const Bool isWanted = lane_id() < sub_group_count();
    Var<T> total = scanned;
    kernel::when(isWanted, [&] { total = totals({lane_id(), here}); });
    total = sub_group_scan(total, combine, here);
    kernel::when(isWanted, [&] { totals({lane_id(), here}) = total; });
  });
  kernel::barrier(here);
  return totals;
}
} // namespace detail

template <class T, class Combine = std::plus<>>
Var<T> group_reduce(const Var<T> &value, Combine combine = {},
                    Location here = Location::current()) {
  const View totals = detail::scanSubGroups(sub_group_scan(value, combine, here), combine, here);
  return totals({sub_group_count() - 1, here});
}

/// Up to and including this thread's value.
template <class T, class Combine = std::plus<>>
Var<T> group_scan(const Var<T> &value, Combine combine = {}, Location here = Location::current()) {
  Var<T> running = sub_group_scan(value, combine, here);
  const View totals = detail::scanSubGroups(running, combine, here);
  when(sub_group_id() > 0, [&] { running = combine(totals({sub_group_id() - 1, here}), running); });
  return running;
}

/// `first`, and then the values before this thread's.
template <class T, class Combine = std::plus<>>
Var<T> group_exclusive_scan(const Var<T> &value, const std::type_identity_t<Var<T>> &first = 0,
                            Combine combine = {}, Location here = Location::current()) {
  const Var<T> running = sub_group_scan(value, combine, here);
  const Var<T> before = shuffle_up(running, 1, here);
  const View totals = detail::scanSubGroups(running, combine, here);
  Var<T> result = first;
  when(sub_group_id() > 0, [&] { result = combine(result, totals({sub_group_id() - 1, here})); });
  return where(lane_id() > 0, Var<T>(combine(result, before)), result);
}

} // namespace fusec::kernel
