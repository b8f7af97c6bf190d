// What it takes to write kernels in C++ against the simulator's interface, and to launch them.
#pragma once

#include "runtime/host/host_abi.h"
#include "runtime/program/executable.h"
#include "test/runtime/support.h"

#include <algorithm>
#include <numeric>

namespace fusec::test::sim {

using rt::kSharedSlot;
using enum rt::SimAccess;
using Slots = const uint64_t *;

template <class Function>
Function *symbol(std::string_view name) {
  const auto symbols = rt::simSymbols();
  return reinterpret_cast<Function *>(
      std::ranges::find(symbols, name, &rt::HostSymbol::name)->address);
}

inline const auto id = symbol<int32_t(int32_t)>("fusec_sim_id");
inline const auto shared = symbol<void *()>("fusec_sim_shared");
inline const auto barrier = symbol<void()>("fusec_sim_barrier");
inline const auto clusterBarrier = symbol<void()>("fusec_sim_cluster_barrier");
inline const auto clusterShared = symbol<void *(int32_t)>("fusec_sim_cluster_shared");
inline const auto shuffle = symbol<int32_t(int32_t, int32_t)>("fusec_sim_shuffle");
inline const auto ballot = symbol<int32_t(int32_t)>("fusec_sim_ballot");
inline const auto warpBarrier = symbol<void()>("fusec_sim_warp_barrier");
inline const auto announce = symbol<void(int32_t, void *, int32_t, int32_t)>("fusec_sim_access");

inline int thread() { return id(rt::kThreadId); }
inline int block() { return id(rt::kBlockId); }
inline int global() { return block() * id(rt::kBlockSize) + thread(); }

template <class T = int>
T &at(Slots slots, int slot, int index, rt::SimAccess kind) {
  void *base = slot == kSharedSlot ? shared() : reinterpret_cast<void *>(slots[slot]);
  T *address = static_cast<T *>(base) + index;
  announce(slot, address, sizeof(T), kind);
  return *address;
}
inline int load(Slots slots, int slot, int index) { return at(slots, slot, index, kSimRead); }
inline void store(Slots slots, int slot, int index, int value) {
  at(slots, slot, index, kSimWrite) = value;
}

/// Slot 0 reads `in`, and slot 1 writes `out`. Each has an int for each thread. Slot 2 is the
/// Fault, and slot 3 the `map`, if any. Each int starts as its index, unless `out` is zeroed.
struct Grid {
  std::array<uint32_t, 3> grid{2, 1, 1};
  std::array<uint32_t, 3> block{64, 1, 1};
  bool aliased = false;
  uint32_t cluster = 1;
  bool zeroed = false;
  uint32_t sharedBytes = 256;
  std::optional<rt::TensorMap> map;

  std::vector<int> operator()(rt::HostEntry entry) const {
    std::vector<int> in(size_t{grid[0]} * grid[1] * grid[2] * block[0] * block[1] * block[2]);
    std::iota(in.begin(), in.end(), 0);
    std::vector<int> out = zeroed ? std::vector<int>(in.size()) : in;
    const auto bytes = static_cast<int64_t>(in.size() * sizeof(int));
    rt::Plan plan{.kind = rt::TargetKind::Sim, .parameters = {{}}, .results = {{}}};
    plan.kernels = {kernelAt(entry)};
    plan.steps = {
        {rt::Launch{0,
                    grid,
                    block,
                    sharedBytes,
                    {rt::Pointer{{rt::Space::Argument, 0, 0, bytes}, 0, false},
                     rt::Pointer{{rt::Space::Result, 0, 0, bytes}, 0, true}, rt::FaultRecord{}},
                    cluster}}};
    if (map)
      std::get<rt::Launch>(plan.steps[0].work).arguments.emplace_back(*map);
    const Device sim("sim");
    const uint64_t arguments[] = {reinterpret_cast<uint64_t>(aliased ? out.data() : in.data())};
    void *const results[] = {out.data()};
    rt::Executable(std::make_shared<rt::Plan>(plan), sim).run(arguments, results, Stream(sim));
    return out;
  }
};

inline testing::AssertionResult faults(rt::HostEntry entry,
                                       std::initializer_list<std::string_view> phrases,
                                       const Grid &grid = {}) {
  return fails(ErrorKind::Device, [&] { grid(entry); }, phrases);
}

} // namespace fusec::test::sim
