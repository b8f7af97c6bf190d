// The contract between kernels that are compiled for the host and the devices that run them.
#pragma once

#include "runtime/core/plan.h"

#include <cstdint>
#include <span>

namespace fusec::rt {

/// Runs one thread of a kernel. `slots` holds the launch's arguments.
using HostEntry = void (*)(const uint64_t *slots);

/// Links a kernel's object file into the process, for good. The runtime has no linker, so the
/// compiler library supplies this. It throws if it cannot.
using HostLinker = HostEntry (*)(const Kernel &kernel);
void setHostLinker(HostLinker linker);

/// The argument of fusec_sim_id is one of these, plus 0, 1 or 2 for x, y or z.
enum SimId : uint8_t { kThreadId = 0, kBlockId = 3, kBlockSize = 6, kGridSize = 9 };
/// Stands for the slot in an access to shared memory.
inline constexpr int32_t kSharedSlot = -1;

struct HostSymbol {
  const char *name;
  void *address;
};

/// The functions that a kernel on `sim` calls, on behalf of the thread that is running:
///
///   int32_t fusec_sim_id(int32_t which)
///   void   *fusec_sim_shared()                                 the block's shared memory
///   void    fusec_sim_barrier()
///   int32_t fusec_sim_shuffle(int32_t value, int32_t lane)     all 32 lanes must arrive
///   void    fusec_sim_access(int32_t slot, void *address, int32_t bytes, int32_t writes)
///
/// The last comes before each load and store, with the slot of the pointer that it goes through.
/// It does not return if the access is out of bounds, not aligned to its size, or a race.
std::span<const HostSymbol> simSymbols();

} // namespace fusec::rt
