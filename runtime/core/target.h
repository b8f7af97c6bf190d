// What the compiler knows of the machine it compiles for.
#pragma once

#include <array>
#include <cstdint>

namespace fusec::rt {

enum class TargetKind : uint8_t { Cuda, Sim, Reference, Cpu };

/// CUDA's limits, the same on every card.
inline constexpr std::array<uint32_t, 3> kMaxGrid = {(1U << 31) - 1, 65535, 65535};
inline constexpr std::array<uint32_t, 3> kMaxBlock = {1024, 1024, 64};
inline constexpr int kWarpSize = 32;

/// The largest cluster on any card, and the largest that every card with clusters can launch.
inline constexpr int kMaxClusterBlocks = 16;
inline constexpr int kPortableClusterBlocks = 8;

/// The defaults describe an H100. On `cpu`, a multiprocessor is a core and a block is one thread.
struct Target {
  TargetKind kind = TargetKind::Cuda;
  /// Compute capability, such as 90 for sm_90; 0 on `cpu`.
  int arch = 90;
  int multiprocessors = 132;
  int threadsPerMultiprocessor = 2048;
  int maxBlockThreads = 1024;
  /// The most shared memory that one block can have.
  int sharedBytes = 227 * 1024;
  int sharedBytesPerMultiprocessor = 228 * 1024;
  /// The most blocks that a cluster can have: 1 where there are no clusters.
  int maxClusterBlocks = kMaxClusterBlocks;
  /// Whether its kernels can take a TensorMap, and copy tiles through it (TMA).
  bool copiesTiles = true;
  /// The last level, which all multiprocessors share.
  int64_t cacheBytes = 50 << 20;
  /// Kernels whose indices all stay below this use 32-bit arithmetic.
  int64_t narrowIndexLimit = int64_t{1} << 31;
  double bytesPerSecond = 3.0e12;
  /// Simple float32 instructions, summed over all threads.
  double instructionsPerSecond = 3.0e13;
  double launchSeconds = 3.0e-6;
  /// Whether it can run a MatrixProduct. The answer may take loading a large library, so only a
  /// program that would gain from one asks.
  bool (*hasBlas)() = [] { return true; };
};

/// A typical card of sm_`arch`. An architecture that is not known is taken to be like the nearest
/// earlier one.
Target targetForArch(int arch);

/// Whose limits the blocks of a user's kernel keep to. Every device on the host has an H100's.
inline Target roomForOwnKernels(const Target &target) {
  return target.kind == TargetKind::Cuda ? target : Target{};
}

/// A machine so small that arrays of a few thousand elements take the schedules and the 64-bit
/// indices of huge ones.
constexpr Target tinySimTarget() {
  return {.kind = TargetKind::Sim,
          .multiprocessors = 4,
          .threadsPerMultiprocessor = 128,
          .maxBlockThreads = 64,
          .maxClusterBlocks = 4,
          .cacheBytes = 1024,
          .narrowIndexLimit = 512,
          .bytesPerSecond = 3.0e9,
          .instructionsPerSecond = 3.0e10,
          .launchSeconds = 1.0e-7};
}

} // namespace fusec::rt
