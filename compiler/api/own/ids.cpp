// The ids that follow from the others. They are arithmetic, and so hold under any divergence.
#include "fusec/kernel/groups.h"
#include "runtime/core/target.h"

namespace fusec::kernel {
namespace {

constexpr int kLaneBits = 5;
static_assert(max_sub_group_size == rt::kWarpSize && max_sub_group_size == 1 << kLaneBits);

} // namespace

Int local_linear_id() {
  return local_id(0) + local_size(0) * (local_id(1) + local_size(1) * local_id(2));
}

Int local_linear_size() { return local_size(0) * local_size(1) * local_size(2); }

Int lane_id() { return local_linear_id() & (max_sub_group_size - 1); }

Int sub_group_id() { return local_linear_id() >> kLaneBits; }

Int sub_group_count() { return (local_linear_size() + (max_sub_group_size - 1)) >> kLaneBits; }

Int sub_group_size() {
  return minimum(local_linear_size() - (sub_group_id() << kLaneBits), max_sub_group_size);
}

} // namespace fusec::kernel
