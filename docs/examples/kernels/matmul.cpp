// A tiled matrix product. A group has 64 by 64 results, and each thread 4 by 4 of them.
#include "example.h"

namespace examples {
namespace {

constexpr int kTile = 64, kDepth = 16, kThreads = 16, kEach = kTile / kThreads;

/// Each side is a multiple of kTile.
void multiply(View<const float, 2> a, View<const float, 2> b, View<float, 2> c) {
  const View left = shared<float, kTile, kDepth>();
  const View right = shared<float, kDepth, kTile>();
  const Int x = local_id(0), y = local_id(1);
  const Int row = group_id(1) * kTile + y, column = group_id(0) * kTile + x;

  // Plain loops unroll, so these stay in registers.
  std::array<std::array<Float, kEach>, kEach> sums;
  loop(0, a.shape(1), kDepth, [&](const Int &start) {
    for (int i = 0; i < kTile; i += kThreads) {
      left(y + i, x) = a(row + i, start + x);
      right(y, x + i) = b(start + y, column + i);
    }
    barrier();
    for (int k = 0; k < kDepth; ++k)
      for (int i = 0; i < kEach; ++i)
        for (int j = 0; j < kEach; ++j)
          sums[i][j] += left(y + i * kThreads, k) * right(k, x + j * kThreads);
    barrier();
  });
  for (int i = 0; i < kEach; ++i)
    for (int j = 0; j < kEach; ++j)
      c(row + i * kThreads, column + j * kThreads) = sums[i][j];
}

Array run(const Arrays &inputs, const Launch &launch) {
  static const Kernel kernel("multiply", multiply, {.max_group_size = kThreads * kThreads});
  const int64_t side = inputs[0].shape(0);
  const Array product = empty({side, side}, DType::Float32);
  launch(kernel, by_groups({side / kTile, side / kTile}, {kThreads, kThreads}),
         {inputs[0], inputs[1], product});
  return product;
}

} // namespace

Example matmul() {
  return {"matmul",
          [](bool large) {
            const int64_t side = large ? 2048 : 128;
            return Arrays{noise({side, side}, 1), noise({side, side}, 2)};
          },
          run, [](const Arrays &inputs) { return fusec::matmul(inputs[0], inputs[1]); }};
}

} // namespace examples
