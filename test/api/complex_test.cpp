// Complex arrays in C++, against std::complex. test/python checks each function's special values.
#include "test/api/support.h"

#include <complex>

namespace fusec::test {
namespace {

using namespace std::complex_literals;
using Number = std::complex<double>;
using Numbers = std::vector<Number>;

constexpr DType kC64 = DType::Complex64;
constexpr DType kC128 = DType::Complex128;

Numbers elementsOf(const Array &z) { return z.to_vector<Number>(); }

/// Small whole parts, so that sums and products are exact.
Numbers gaussian(int count, int seed) {
  Numbers numbers;
  for (int i = 0; i < count; ++i)
    numbers.emplace_back((i * seed) % 11 - 5, (i * i + seed) % 7 - 3);
  return numbers;
}

TEST(Complex, AScalarKeepsBothParts) {
  const Scalar narrow = std::complex(1.5F, -2.0F);
  EXPECT_EQ(narrow.dtype(), kC64);
  EXPECT_EQ(narrow.imag().as<double>(), -2);
  EXPECT_EQ(narrow.as<Number>(), 1.5 - 2i);
  EXPECT_EQ(Scalar(3).as<Number>(), Number(3));
  EXPECT_TRUE(Scalar(1i).as<bool>());
  EXPECT_TRUE(refuses([&] { static_cast<void>(narrow.as<double>()); }, {"(1.5-2j)", "float64"}));
}

TEST(Complex, PromotesAsNumPyDoes) {
  EXPECT_EQ(result_type(kC64, DType::Int16), kC64);
  EXPECT_EQ(result_type(kC64, kI32), kC128);
  EXPECT_EQ(result_type(kF64, kC64), kC128);
  EXPECT_EQ((zeros({2}, DType::BFloat16) * 1i).dtype(), kC64);
  EXPECT_EQ((zeros({2}, kF32) + 1i).dtype(), kC64);
  EXPECT_EQ((zeros({2}, kU8) + 1i).dtype(), kC128);
  EXPECT_EQ((zeros({2}, kC64) / 0.1).dtype(), kC64);
  EXPECT_EQ(abs(zeros({2}, kC64)).dtype(), kF32);
  EXPECT_EQ(var(zeros({2}, kC128)).dtype(), kF64);
}

TEST(Complex, AProductAndASumAreOneKernel) {
  constexpr int kCount = 1003;
  const Numbers a = gaussian(kCount, 1), b = gaussian(kCount, 2), c = gaussian(kCount, 3);
  Numbers expected;
  for (int i = 0; i < kCount; ++i)
    expected.push_back(a[i] * std::conj(b[i]) + c[i]);
  const Array x = asarray(a), y = asarray(b), z = asarray(c);
  const Counter counter;
  EXPECT_EQ(elementsOf(x * conj(y) + z), expected);
  EXPECT_TRUE(counter.launched(1));
}

TEST(Complex, ANewNumberCompilesNothing) {
  const Array z = asarray({1.0 + 2i, -3i}, kC64);
  const auto turn = jit([](const Array &x, const Array &c, const Array &d) { return x * c + d; });
  const auto fixed = jit([](const Array &x, Number c) { return x * c; });
  eval(z * 2i);
  eval({turn(z, 2i, 1i), fixed(z, 2i)});
  const Counter counter;
  for (const Number c : {3.0 + 1i, 3.0 - 5i}) {
    const Numbers expected = {(1.0 + 2i) * c, -3i * c};
    EXPECT_EQ(elementsOf(z * c), expected);
    EXPECT_EQ(elementsOf(turn(z, c, 7i)).front(), expected.front() + 7i);
    EXPECT_EQ(elementsOf(fixed(z, c)), expected);
  }
  EXPECT_EQ(counter.kernels(), 0);
}

TEST(Complex, AProgramTakesComplexScalars) {
  const auto f = jit([](const Array &c, const Array &x, const Array &d) { return c * x + d; });
  const Module module(f.compile(default_device().name(), 0i, Spec{{2}, kF64}, 0i));
  EXPECT_EQ(elementsOf(module({Scalar(1.0 + 2i), asarray({1.0, 2.0}), Scalar(5i)}).front()),
            (Numbers{1.0 + 7i, 2.0 + 9i}));
}

TEST(Complex, ThePartsAreViews) {
  const Array z = asarray({{1.0 + 2i, 3.0 + 4i}, {5.0 + 6i, 7.0 + 8i}});
  const Array imag = z.imag();
  EXPECT_EQ(imag.dtype(), kF64);
  EXPECT_EQ(imag.strides(), (Strides{4, 2}));
  z.real().at(0) = 0;
  z(all, 1).imag() *= -1;
  EXPECT_HOLDS(imag, {2, -4, 6, -8});
  EXPECT_EQ(elementsOf(z), (Numbers{2i, -4i, 5.0 + 6i, 7.0 - 8i}));
  EXPECT_EQ(imag.data(), static_cast<double *>(z.data()) + 1);
  EXPECT_REFUSED(zeros({2}).imag().at() = 1, "read-only");
}

TEST(Complex, BorrowedMemoryNeedsOnlyTheAlignmentOfAPart) {
  const ForeignBuffer buffer({9, 1, 2, 3, 4, 9});
  const Array z = borrow(buffer.data() + 1, {2}, kC128);
  z *= 1i;
  EXPECT_EQ(buffer.read(), (Doubles{9, -2, 1, -4, 3, 9}));
}

TEST(Complex, ReducesAndScans) {
  const Array z = asarray({1.0 + 1i, 2i, 3.0 - 1i});
  EXPECT_EQ(sum(z).item<Number>(), 4.0 + 2i);
  EXPECT_EQ(prod(z).item<Number>(), -4.0 + 8i);
  EXPECT_EQ(elementsOf(cumulative_prod(z, 0)), (Numbers{1.0 + 1i, -2.0 + 2i, -4.0 + 8i}));
}

TEST(Complex, PrintsAsNumPyDoes) {
  const Array z = asarray({1.5 + 2i, -10.0 - 0.25i});
  EXPECT_EQ(to_string(z), "[  1.5+2.j   -10. -0.25j]");
  EXPECT_EQ(to_string(z(0)), "(1.5+2j)");
}

TEST(Complex, WhatNeedsRealNumbersRefusesIt) {
  const Array z = zeros({2}, kC64);
  EXPECT_REFUSED(z < 1, "less", "complex64", "abs()");
  EXPECT_REFUSED(max(z), "max", "needs an order");
  EXPECT_REFUSED(astype(z, kF32), "astype", "imaginary part");
  EXPECT_REFUSED(z.to_vector<float>(), "imaginary part");
  EXPECT_REFUSED(z(0).item<float>(), "imaginary part");
  EXPECT_REFUSED(zeros({2}).at(0) = 1i, "imaginary part");
  EXPECT_REFUSED(zeros({2}) += z, "complex128", "float64");
  EXPECT_REFUSED(linspace(0, 1i, 3), "complex dtype");
  EXPECT_REFUSED(zeros(Shape(64, 1), kC64), "one more axis");
}

} // namespace
} // namespace fusec::test
