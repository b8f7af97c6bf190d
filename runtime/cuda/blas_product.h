// A MatrixProduct in cuBLASLt's terms.
#pragma once

#include "runtime/cuda/blas_library.h"
#include "runtime/device/backend.h"

#include <mutex>

namespace fusec::rt {

/// Describes the product and picks its algorithm once, so that every run gives the same bits. The
/// card's context must be current in each call.
class BlasProduct {
public:
  /// `context` is the card's, and is made if it is null.
  BlasProduct(const BlasLibrary &blas, lt::Context *&context, const MatrixProduct &product,
              std::string device);

  void run(const ProductAddresses &addresses, void *stream) const;

private:
  template <class T>
  using Owned = std::unique_ptr<T, lt::Status (*)(T *)>;

  Owned<lt::Layout> describe(const Matrices &matrices, int64_t rows, int64_t columns) const;
  void describeMatmul();
  void pickAlgorithm();
  template <class Value>
  void set(lt::MatmulAttribute attribute, Value value) const;
  void check(lt::Status status, const char *call) const;

  const BlasLibrary &blas_;
  MatrixProduct product_;
  std::string device_;
  lt::Context *context_ = nullptr;
  Owned<lt::Layout> left_, right_, result_;
  Owned<lt::Matmul> matmul_;
  lt::Algorithm algorithm_{};
  /// The bias of a run is an attribute of `matmul_`.
  mutable std::mutex mutex_;
};

} // namespace fusec::rt
