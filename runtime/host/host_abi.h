// The contract between kernels that are compiled for the host and the devices that run them.
#pragma once

#include "runtime/core/plan.h"

#include <cstdint>
#include <span>

namespace fusec::rt {

/// Runs one thread of a kernel. `slots` holds the launch's arguments.
using HostEntry = void (*)(const uint64_t *slots);

/// On `cpu` a block is one thread, and the grid has only x and y. The entry is called once for each
/// block, in any order and on any thread, and calls nothing of ours. These slots follow the
/// launch's own.
enum CpuSlot : uint8_t { kCpuBlockX, kCpuBlockY, kCpuGridY, kCpuSlotCount };
/// The stack that a kernel on `cpu` can count on.
inline constexpr size_t kCpuStackBytes = size_t{1} << 20;
/// The same for one whose threads are fibers.
inline constexpr size_t kFiberFrameBytes = size_t{1} << 20;

/// Links a kernel's object file into the process, for good. The runtime has no linker, so the
/// compiler library supplies this. It throws if it cannot.
using HostLinker = HostEntry (*)(const Kernel &kernel);
void setHostLinker(HostLinker linker);

/// The argument of fusec_sim_id is one of these, plus 0, 1 or 2 for x, y or z. kStartOrder is how
/// many blocks started before this one, and 0 in y and z.
enum SimId : uint8_t {
  kThreadId = 0,
  kBlockId = 3,
  kBlockSize = 6,
  kGridSize = 9,
  kStartOrder = 12
};
/// Stands for the slot in an access to shared memory.
inline constexpr int32_t kSharedSlot = -1;

enum SimAccess : uint8_t {
  kSimRead,
  kSimWrite,
  /// A read and a write, with no call to the simulator between them. Others may run first.
  kSimAtomic,
  /// A read of 8 bytes. Others run first, until those are nonzero.
  kSimAwait
};

struct HostSymbol {
  const char *name;
  void *address;
};

/// The functions that a kernel on `sim` calls, on behalf of the thread that is running:
///
///   int32_t fusec_sim_id(int32_t which)
///   void   *fusec_sim_shared()                                 the block's shared memory
///   void    fusec_sim_site(int32_t site)                       it has come to that of the Launch
///   int32_t fusec_print(const char *format, const uint64_t *words)
///   void    fusec_sim_barrier()
///   int32_t fusec_sim_shuffle(int32_t value, int32_t lane)     from that lane, modulo 32
///   int32_t fusec_sim_ballot(int32_t vote)                     a bit for each nonzero vote
///   void    fusec_sim_warp_barrier()                           like those two, needs all its lanes
///   void    fusec_sim_cluster_barrier()                        all threads of the cluster
///   void   *fusec_sim_cluster_shared(int32_t rank)             that block's shared memory
///   void    fusec_sim_access(int32_t slot, void *address, int32_t bytes, int32_t kind)
///   void    fusec_sim_mbarrier_init(void *mbarrier, int32_t arrivals)
///   void    fusec_sim_mbarrier_wait(void *mbarrier, int32_t parity)
///   void    fusec_sim_copy_tile(int32_t slot, const int32_t *coordinates, int32_t rank,
///                               void *destination, void *mbarrier, int32_t bytes)
///
/// A user's kernel on `cpu` is such a function too, but announces no access.
///
/// The last three do the whole work of simt's ops of those names. `slot` is that of a TensorMap.
///
/// fusec_sim_access comes before each access, with the slot of the pointer that it goes through and
/// a SimAccess. It does not return if the access is out of bounds, not aligned to its size, or a
/// race. Atomics and awaits do not race with one another, and order nothing. Stores to the Fault
/// may race.
///
/// A block's rank is its x modulo the size of the cluster. An access to another block's shared
/// memory has kSharedSlot too, and needs a cluster barrier before it, which shows that the block
/// has started, and one after it, which keeps the block from exiting.
std::span<const HostSymbol> simSymbols();

} // namespace fusec::rt
