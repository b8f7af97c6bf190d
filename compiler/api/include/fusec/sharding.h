// What there is to sharded arrays that needs no communicator. Include <fusec/mpi.h>, which has the
// rest.
#pragma once

#include "fusec/array.h"
#include "fusec/launcher.h"

namespace fusec {
namespace rt {
class Communicator;
} // namespace rt

namespace mpi {

/// The whole array, on every rank. Outside a trace it is evaluated at once, so that one rank alone
/// can then use it. An array that is not sharded is copied.
Array gather(const Array &x, Location here = Location::current());

/// A rank's rows of a sharded array: those from `begin` up to `end` along `axis`.
struct Shard {
  int axis = 0;
  int64_t begin = 0;
  int64_t end = 0;
};
/// Nothing if it is not sharded. It evaluates nothing.
std::optional<Shard> shard_of(const Array &x, Location here = Location::current());

/// A copy of this rank's rows, as an ordinary array. Every rank must call it.
Array local(const Array &x, Location here = Location::current());

/// The first element of a contiguous array that is not sharded, once all work on it has finished:
/// MPI may then read or write it. As after Array::data(), the array is shared from then on.
void *ready(const Array &x, Location here = Location::current());

/// What this process has done for sharded arrays since it started.
struct Traffic {
  /// Rounds of messages, such as halos.
  int64_t exchanges = 0;
  /// What it sent in them, and how much of that went through pinned memory.
  int64_t messages = 0;
  int64_t bytes = 0;
  int64_t staged_bytes = 0;
  int64_t all_reduces = 0;
  /// The small all-reduces by which the ranks make sure that they have the same work.
  int64_t checks = 0;
};
Traffic traffic();

} // namespace mpi

namespace detail {

Array shard(const Array &x, rt::Communicator &ranks, Location here);
Array fromLocal(const Array &part, rt::Communicator &ranks, Location here);
/// `x`, split as `model` is if that is sharded and has its shape.
Array shardLike(const Array &x, const Array &model);
bool takesDevicePointers(const rt::Communicator &ranks);
void requireDevicePointers(const rt::Communicator &ranks, Location here);

} // namespace detail
} // namespace fusec
