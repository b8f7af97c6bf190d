// Each thread takes tiles of the result. For a stretch of the depth, it copies the tile's parts of
// both operands into panels, which are dense whatever the strides were and stay in the cache. A
// panel of each then gives a patch of the tile, whose sums stay in registers.
#include "runtime/host/gemm.h"

#include "fusec/float16.h"
#include "fusec/settings.h"
#include "runtime/core/errors.h"
#include "runtime/host/thread_pool.h"

#include <algorithm>
#include <utility>

namespace fusec::rt {
namespace {

constexpr int64_t kTileRows = 192;
constexpr int64_t kTileColumns = 256;
constexpr int64_t kStretch = 256;
/// A patch and its operands fill 15 of the 16 registers that every processor has.
constexpr int64_t kPatchRows = 6;
constexpr int64_t kPatchVectors = 2;
constexpr int kWidestVectorBytes = 64;

constexpr int64_t partsOf(int64_t extent, int64_t part) { return (extent + part - 1) / part; }

template <class Real>
struct alignas(kWidestVectorBytes) Scratch {
  Real left[kTileRows * kStretch];
  Real right[kTileColumns * kStretch];
  Real sums[kTileRows][kTileColumns];
};

/// Lays out `lines` lines of `depth` elements as panels of Width lines, depth by depth. The last
/// panel is filled up with zeros.
template <int64_t Width, class Real, class T>
void pack(Real *__restrict panels, const T *__restrict from, int64_t lines, int64_t lineStride,
          int64_t depth, int64_t depthStride) {
  for (int64_t first = 0; first < lines; first += Width) {
    const int64_t width = std::min(Width, lines - first);
    for (int64_t step = 0; step < depth; ++step, panels += Width) {
      const T *elements = from + first * lineStride + step * depthStride;
      if (width == Width && lineStride == 1)
        std::copy_n(elements, Width, panels);
      else
        for (int64_t line = 0; line < Width; ++line)
          panels[line] = line < width ? static_cast<Real>(elements[line * lineStride]) : 0;
    }
  }
}

/// Adds the product of two panels to the patch that starts at `sums`.
template <int VectorBytes, class Real>
[[gnu::always_inline]] inline void addPatch(Real *sums, const Real *left, const Real *right,
                                            int64_t depth) {
#ifdef __clang__
#pragma clang fp contract(on)
#endif
  using Vector [[gnu::vector_size(VectorBytes), gnu::may_alias]] = Real;
  const auto *columns = reinterpret_cast<const Vector *>(right);
  Vector patch[kPatchRows][kPatchVectors] = {};
  for (int64_t step = 0; step < depth; ++step, left += kPatchRows, columns += kPatchVectors) {
#pragma GCC unroll kPatchRows
    for (int64_t row = 0; row < kPatchRows; ++row)
      for (int64_t vector = 0; vector < kPatchVectors; ++vector)
        patch[row][vector] += left[row] * columns[vector];
  }
#pragma GCC unroll kPatchRows
  for (int64_t row = 0; row < kPatchRows; ++row)
    for (int64_t vector = 0; vector < kPatchVectors; ++vector)
      reinterpret_cast<Vector *>(sums + row * kTileColumns)[vector] += patch[row][vector];
}

/// The tiles of all the batches, numbered in the order of the result.
template <class T>
class Tiles final : public Task {
public:
  Tiles(const MatrixProduct &product, const ProductAddresses &addresses)
      : product_(product), addresses_(addresses), down_(partsOf(product.rows, kTileRows)),
        across_(partsOf(product.columns, kTileColumns)) {}

  [[nodiscard]] uint64_t count() const { return product_.batches * down_ * across_; }

  void run(uint64_t begin, uint64_t end) const noexcept override {
    static thread_local const auto scratch = std::make_unique<Scratch<Real>>();
    for (auto number = static_cast<int64_t>(begin); std::cmp_less(number, end); ++number) {
      const int64_t row = number / across_ % down_ * kTileRows;
      const int64_t column = number % across_ * kTileColumns;
      const Tile tile{number / across_ / down_, row, column,
                      std::min(kTileRows, product_.rows - row),
                      std::min(kTileColumns, product_.columns - column)};
      sumOnThisProcessor(tile, *scratch);
      store(tile, *scratch);
    }
  }

private:
  using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;

  struct Tile {
    int64_t batch, row, column, rows, columns;
  };

  static int64_t offsetOf(const Matrices &matrices, int64_t batch, int64_t row, int64_t column) {
    return batch * matrices.batchStride + row * matrices.rowStride + column * matrices.columnStride;
  }

  template <int VectorBytes>
  [[gnu::always_inline]] void sum(const Tile &tile, Scratch<Real> &scratch) const {
    constexpr int64_t kPatchColumns = kPatchVectors * VectorBytes / sizeof(Real);
    const Matrices &left = product_.left, &right = product_.right;
    for (int64_t row = 0; row < partsOf(tile.rows, kPatchRows) * kPatchRows; ++row)
      std::fill_n(scratch.sums[row], partsOf(tile.columns, kPatchColumns) * kPatchColumns, 0);
    for (int64_t done = 0; done < product_.depth; done += kStretch) {
      const int64_t depth = std::min(kStretch, product_.depth - done);
      pack<kPatchRows>(scratch.left,
                       static_cast<const T *>(addresses_.left) +
                           offsetOf(left, tile.batch, tile.row, done),
                       tile.rows, left.rowStride, depth, left.columnStride);
      pack<kPatchColumns>(scratch.right,
                          static_cast<const T *>(addresses_.right) +
                              offsetOf(right, tile.batch, done, tile.column),
                          tile.columns, right.columnStride, depth, right.rowStride);
      for (int64_t column = 0; column < tile.columns; column += kPatchColumns)
        for (int64_t row = 0; row < tile.rows; row += kPatchRows)
          addPatch<VectorBytes>(&scratch.sums[row][column], scratch.left + row * depth,
                                scratch.right + column * depth, depth);
    }
  }

#ifdef __x86_64__
  [[gnu::target("avx512f")]] void sumByAvx512(const Tile &tile, Scratch<Real> &scratch) const {
    sum<kWidestVectorBytes>(tile, scratch);
  }
  [[gnu::target("avx2,fma")]] void sumByAvx2(const Tile &tile, Scratch<Real> &scratch) const {
    sum<kWidestVectorBytes / 2>(tile, scratch);
  }
#endif

  void sumOnThisProcessor(const Tile &tile, Scratch<Real> &scratch) const {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
      return sumByAvx512(tile, scratch);
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
      return sumByAvx2(tile, scratch);
#endif
    sum<kVectorBytes>(tile, scratch);
  }

  void store(const Tile &tile, Scratch<Real> &scratch) const {
    const auto *bias = static_cast<const T *>(addresses_.bias);
    for (int64_t row = 0; row < tile.rows; ++row) {
      const std::span<Real> sums(scratch.sums[row], tile.columns);
      if (bias)
        std::transform(sums.begin(), sums.end(), bias + tile.column, sums.begin(),
                       std::plus<Real>());
      if (product_.relu)
        for (Real &value : sums)
          value = value <= 0 ? 0 : value;
      T *to = static_cast<T *>(addresses_.result) +
              offsetOf(product_.result, tile.batch, tile.row + row, tile.column);
      std::ranges::transform(sums, to, [](Real value) { return static_cast<T>(value); });
    }
  }

  const MatrixProduct &product_;
  const ProductAddresses &addresses_;
  int64_t down_;
  int64_t across_;
};

template <class T>
class HostProduct final : public LoadedProduct {
public:
  HostProduct(const MatrixProduct &product, int cores) : product_(product), cores_(cores) {}

  void run(const ProductAddresses &addresses, void * /*stream*/) const override {
    const Tiles<T> tiles(product_, addresses);
    const int cap = settings().threads;
    runInParallel(tiles, tiles.count(), cap > 0 ? std::min(cap, cores_) : cores_);
  }

private:
  MatrixProduct product_;
  int cores_;
};

} // namespace

std::shared_ptr<const LoadedProduct> loadHostProduct(const MatrixProduct &product, int cores) {
  switch (product.dtype) {
  case DType::Float16:
    return std::make_shared<HostProduct<Float16>>(product, cores);
  case DType::BFloat16:
    return std::make_shared<HostProduct<BFloat16>>(product, cores);
  case DType::Float32:
    return std::make_shared<HostProduct<float>>(product, cores);
  case DType::Float64:
    return std::make_shared<HostProduct<double>>(product, cores);
  default:
    internalError("a matrix product of {} was given to the library", name(product.dtype));
  }
}

} // namespace fusec::rt
