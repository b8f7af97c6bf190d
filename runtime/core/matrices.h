// The layouts of matrices that a BLAS takes.
#pragma once

#include "runtime/core/plan.h"

namespace fusec::rt {

/// Libraries count extents and distances between rows in 32 bits.
inline constexpr int64_t kMaxBlasExtent = (int64_t{1} << 31) - 1;
/// cuBLASLt gives each batch a layer of its grid.
inline constexpr int64_t kMaxBlasBatches = 65535;

/// Whether the rows, or else the columns, are dense and follow one another without overlap.
constexpr bool isBlasLayout(int64_t rows, int64_t columns, int64_t rowStride,
                            int64_t columnStride) {
  return ((columnStride == 1 && rowStride >= columns) ||
          (rowStride == 1 && columnStride >= rows)) &&
         rows <= kMaxBlasExtent && columns <= kMaxBlasExtent && rowStride <= kMaxBlasExtent &&
         columnStride <= kMaxBlasExtent;
}

inline Strides stridesOf(const Matrices &matrices) {
  return {matrices.batchStride, matrices.rowStride, matrices.columnStride};
}

} // namespace fusec::rt
