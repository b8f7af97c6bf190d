// A CUDA driver whose memory is the heap and whose kernels do nothing. It notes what it is asked.
#pragma once

#include "fusec/device.h"
#include "runtime/cuda/driver.h"
#include "runtime/device/backend.h"
#include "test/runtime/support.h"

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace fusec::test {

/// What the fake encodes in the bytes of a CUtensorMap.
struct FakeTensorMap {
  CUtensorMapDataType type{};
  uint32_t rank = 0;
  uint64_t address = 0;
  std::array<uint64_t, 5> extents{};
  std::array<uint64_t, 4> strides{};
  std::array<uint32_t, 5> box{};

  bool operator==(const FakeTensorMap &) const = default;
};

struct FakeCard {
  static constexpr int64_t kMemoryBytes = 1 << 20;
  /// From the host's address of pinned memory to the card's.
  static constexpr uint64_t kMappingOffset = uint64_t{1} << 50;

  int arch = 80;
  int multiprocessors = 108;
  bool hasClusters = false;

  /// The bytes of each live allocation.
  std::map<CUdeviceptr, int64_t> allocations;
  int64_t allocated = 0;
  int allocateCalls = 0;
  int pinnedCalls = 0;
  int deviceWaits = 0;
  int streamWaits = 0;
  int liveStreams = 0;
  /// That of every stream.
  unsigned long long streamId = 0;
  int assemblies = 0;
  int driverVersion = 12040;
  std::map<CUfunction_attribute, int> functionAttributes;
  /// Those of the last extended launch.
  CUlaunchConfig launchConfig{};
  CUlaunchAttribute launchAttribute{};
  /// The stream and the first parameter of the last launch.
  CUstream launchStream = nullptr;
  uint64_t launchParameter = 0;
  /// The parameters that a test expects to be tensor maps, and what they held at the last launch.
  std::vector<int> mapParameters;
  std::vector<FakeTensorMap> launchMaps;
  CUresult assemblyResult = CUDA_SUCCESS;
  CUresult waitResult = CUDA_SUCCESS;
  CUresult launchResult = CUDA_SUCCESS;
  CUresult contextResult = CUDA_SUCCESS;
  int resets = 0;
  /// Calls that need the primary context of the expected card, made without it.
  int expectedCard = 0;
  int callsOutOfContext = 0;
};

/// A test with an A100 that has 1 MiB of memory.
class FakeCudaTest : public RuntimeTest {
protected:
  FakeCudaTest();
  ~FakeCudaTest() override;

  static FakeCard &card();
  static const rt::Driver &driver();

  std::unique_ptr<rt::Backend> backend;
  Device device;
  Stream stream;
};

} // namespace fusec::test
