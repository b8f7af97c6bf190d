// Matrix products and norms, against host loops and closed forms.
#include "test/api/support.h"

#include <cmath>

namespace fusec::test {
namespace {

/// Row-major matrices.
Doubles multiplied(const Doubles &a, const Doubles &b, int64_t depth) {
  const int64_t columns = std::ssize(b) / depth;
  return tabulate(std::ssize(a) / depth * columns, [&](int64_t at) {
    double total = 0;
    for (int64_t k = 0; k < depth; ++k)
      total += a[at / columns * depth + k] * b[k * columns + at % columns];
    return total;
  });
}

TEST(Matmul, IsRightFromTinyToLarge) {
  for (const auto [rows, depth, columns] :
       {std::array{2, 3, 4}, {50, 1, 3}, {1, 70, 9}, {261, 255, 270}}) {
    const Doubles a = scattered(rows * depth), b = scattered(depth * columns);
    const Array product = matmul(upload(a, {rows, depth}, kF32), upload(b, {depth, columns}, kF32));
    EXPECT_EQ(product.shape(), (Shape{rows, columns}));
    EXPECT_HOLDS(product, multiplied(a, b, depth));
  }
}

TEST(Matmul, VectorsLoseTheirAxis) {
  const Array m = counting({2, 3}), v = counting({3});
  EXPECT_HOLDS(matmul(m, v), {5, 14});
  EXPECT_HOLDS(matmul(v, transpose(m)), {5, 14});
  EXPECT_EQ(matmul(v, v).shape(), Shape{});
  EXPECT_EQ(matmul(v, counting({4, 3, 2})).shape(), (Shape{4, 2}));
  EXPECT_HOLDS(matmul(counting({2, 0}), counting({0, 2})), {0, 0, 0, 0});
}

TEST(Matmul, IntegersWrapAndShortFloatsAccumulateWide) {
  EXPECT_HOLDS(matmul(upload({200, 100}, {2}, kU8), upload({2, 3}, {2}, kU8)), {700 % 256});
  const Array one = ones({3000}, DType::BFloat16);
  EXPECT_HOLDS(matmul(one, one), {3008});
}

TEST(Matmul, AThinProductFusesWithItsNeighbours) {
  const Array m = upload(Doubles(6 * 40, 2), {6, 40}), v = upload(Doubles(40, 3), {40});
  const Counter counter;
  EXPECT_HOLDS(sqrt(matmul(m + 1, v) + 1), Doubles(6, 19));
  EXPECT_TRUE(counter.launched(1));
}

TEST(Matmul, ALargeLayerIsOneCall) {
  constexpr int64_t kSize = 256;
  const Doubles x = scattered(kSize * kSize), bias = scattered(kSize);
  const Doubles w = tabulate(kSize * kSize, [](int64_t at) { return at % 3 - 1.0; });
  const Doubles sums = multiplied(x, w, kSize);
  const Array input = upload(x, {kSize, kSize}, kF32), offsets = upload(bias, {kSize}, kF32);
  const Array weights = upload(w, {kSize, kSize}, kF32);
  const Counter counter;
  EXPECT_HOLDS(relu(matmul(input, weights) + offsets), tabulate(kSize * kSize, [&](int64_t at) {
                 return std::max(sums[at] + bias[at % kSize], 0.0);
               }));
  EXPECT_TRUE(counter.launched(1));
}

TEST(Products, HaveNumPysMeanings) {
  const Array m = counting({2, 2}), v = asarray({1.0, 2.0});
  EXPECT_HOLDS(dot(m, 2), {0, 2, 4, 6});
  EXPECT_HOLDS(inner(m, m), {1, 3, 3, 13});
  EXPECT_HOLDS(vdot(m, m), {14});
  EXPECT_HOLDS(vecdot(m, m, 0), {4, 10});
  EXPECT_HOLDS(matvec(m, v), {2, 8});
  EXPECT_HOLDS(vecmat(v, m), {4, 7});
  EXPECT_HOLDS(tensordot(m, m, {0, 1}, {1, 0}), {13});
  EXPECT_HOLDS(einsum("ij,jk,k", {m, m, v}), {8, 28});
  EXPECT_HOLDS(multi_dot({v, m, m, v}), {64});
  EXPECT_HOLDS(kron(v, m), {0, 1, 0, 2, 2, 3, 4, 6});
  EXPECT_HOLDS(cross(asarray({1, 0, 0}), asarray({0, 1, 0})), {0, 0, 1});
  EXPECT_HOLDS(trace(counting({3, 3}), 1), {6});
  EXPECT_HOLDS(matrix_power(asarray({{1, 1}, {1, 0}}), 10), {89, 55, 55, 34});
}

TEST(Products, OnBorrowedMemoryStoreOnlyTheirResult) {
  const ForeignBuffer buffer({3, 4});
  const Counter counter;
  EXPECT_HOLDS(vector_norm(buffer.borrowAll()), {5});
  EXPECT_TRUE(counter.launched(1));
}

TEST(Norms, HaveTheirClosedForms) {
  const Array m = asarray({{3, -4}, {0, 12}});
  EXPECT_HOLDS(vector_norm(m, 1), {5, 12});
  EXPECT_HOLDS(vector_norm(m, {}, {}, 0), {3});
  EXPECT_HOLDS(vector_norm(m, 1, {}, -kInf), {3, 0});
  EXPECT_HOLDS(matrix_norm(m), {13});
  EXPECT_HOLDS(matrix_norm(m, {}, 1), {16});
  EXPECT_HOLDS(matrix_norm(m, {}, kInf), {12});
  EXPECT_HOLDS(vector_norm(upload({300, 400}, {2}, DType::Float16)), {500});
}

TEST(Products, MisuseNamesTheCallAndTheValues) {
  const Array m = counting({2, 3}), square = counting({2, 2});
  EXPECT_REFUSED(matmul(m, m), "matmul", "(2, 3) and (2, 3)", "have 3", "have 2");
  EXPECT_REFUSED(matmul(m, 2), "use multiply");
  EXPECT_REFUSED(matmul(counting({2, 2, 2}), counting({3, 2, 2})), "must broadcast");
  EXPECT_REFUSED(tensordot(m, m, 1), "tensordot", "length 3", "length 2");
  EXPECT_REFUSED(einsum("ij,jk", {m, m}), "einsum", "'j' has lengths 3 and 2");
  EXPECT_REFUSED(matrix_power(square, -1), "inverse", "DLPack");
  EXPECT_REFUSED(matrix_norm(square, {}, 2), "singular values", "DLPack");
}

} // namespace
} // namespace fusec::test
