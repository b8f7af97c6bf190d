// A cuBLASLt that works on the heap. It computes from its descriptors alone, by the documented
// rules for column-major matrices, and refuses what the real one does.
#pragma once

#include "runtime/cuda/blas_library.h"

#include <map>

namespace fusec::test {

struct FakeBlas {
  /// The one state behind `library()`.
  static FakeBlas &state();
  static const rt::BlasLibrary &library();

  int contexts = 0;
  int liveDescriptors = 0;
  int searches = 0;
  /// What the last search was asked for.
  std::map<rt::lt::PreferenceAttribute, uint64_t> preferences;
  rt::lt::ComputeType computeType = rt::lt::ComputeType::Float32;
  /// Those of the last product.
  void *stream = nullptr;
  void *workspace = nullptr;

  bool hasAlgorithm = true;
  rt::lt::Status matmulStatus = rt::lt::Status::Success;
};

} // namespace fusec::test
