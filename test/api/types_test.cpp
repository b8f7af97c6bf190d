// Promotion, weak scalars, casts, operators, and making arrays.
#include "test/api/support.h"

#include <cmath>

namespace fusec::test {
namespace {

TEST(Promotion, ArraysFollowNumPy) {
  using enum DType;
  const std::array<DType, 3> cases[] = {
      {Bool, Int8, Int8},        {UInt8, Int8, Int16},        {UInt32, Int16, Int64},
      {UInt64, Int8, Float64},   {Int8, Float16, Float16},    {Int16, Float16, Float32},
      {Int32, Float32, Float64}, {Float32, Float64, Float64}, {BFloat16, Float16, Float32}};
  for (auto [a, b, both] : cases) {
    EXPECT_EQ((zeros({2}, a) + zeros({}, b)).dtype(), both) << name(a) << " " << name(b);
    EXPECT_EQ(result_type(b, a), both);
  }
}

TEST(Promotion, NumbersAreWeak) {
  EXPECT_EQ((zeros({2}, kF32) * 0.5).dtype(), kF32);
  EXPECT_EQ((int64_t{3} * zeros({2}, kU8)).dtype(), kU8);
  EXPECT_EQ((zeros({2}, kI32) * 0.5F).dtype(), kF64);
  EXPECT_EQ((zeros({2}, DType::Bool) + 1).dtype(), kI64);
  EXPECT_EQ((zeros({2}, DType::Bool) + true).dtype(), DType::Bool);
  EXPECT_EQ(where(zeros({2}), 1, 0.5).dtype(), kF64);
  EXPECT_EQ((zeros({2}, kF32) * fusec::sqrt(2.0)).dtype(), kF64);
}

TEST(Promotion, IntegersBecomeFloatsWhereTheFunctionNeedsThem) {
  const Array x = asarray({1, 4, 9}, kI32);
  EXPECT_HOLDS(sqrt(x) + x / 2, {1.5, 4, 7.5});
  EXPECT_HOLDS(asarray({150}, kU8) / 300, {0.5});
}

TEST(Promotion, ANumberOutOfRangeIsRefused) {
  const Array bytes = zeros({2}, kU8);
  EXPECT_REFUSED(bytes + 256, "add", "256", "uint8");
  EXPECT_REFUSED(bytes * -1, "multiply", "-1", "uint8");
  EXPECT_REFUSED(bytes.at(0) = 300, "300");
  EXPECT_REFUSED(bytes.at(0) = kNaN, "nan");
  EXPECT_REFUSED(asarray({1, 200}, DType::Int8), "200", "int8");
  EXPECT_REFUSED(pow(zeros({2}, kI32), -1), "negative power");
}

TEST(Promotion, IntegersCompareByValue) {
  const Array bytes = asarray({0, 255}, kU8);
  const Array big = asarray({0, uint64_t{1} << 63, (uint64_t{1} << 62) + 1}, DType::UInt64);
  const Array small = asarray({-1, INT64_MAX, int64_t{1} << 62});
  EXPECT_HOLDS(concat({(bytes < 300), bytes == -1, (big > small), small == big, (big > -1)}),
               {1, 1, 0, 0, 1, 1, 1, 0, 0, 0, 1, 1, 1});
}

TEST(Casts, EveryPairOfRealDTypesKeepsSmallWholeNumbers) {
  for (const detail::DTypeRow &from : detail::kDTypes) {
    if (is_complex(from.dtype))
      continue;
    const Array source = upload({0, 1, 100, 7}, {4}, from.dtype);
    std::vector<Array> casts;
    for (const detail::DTypeRow &to : detail::kDTypes)
      if (!is_complex(to.dtype))
        casts.push_back(astype(source, to.dtype));
    eval(casts);
    for (const Array &cast : casts) {
      const bool truth = from.dtype == DType::Bool || cast.dtype() == DType::Bool;
      EXPECT_HOLDS(cast, truth ? Doubles{0, 1, 1, 1} : Doubles{0, 1, 100, 7})
          << from.name << " to " << name(cast.dtype());
    }
  }
}

TEST(Casts, FloatsTruncateAndSaturateAndIntegersWrap) {
  const Array x = asarray({-1.9, 2.9, 1e30, -1e30, kNaN});
  EXPECT_HOLDS(astype(x, DType::Int8), {-1, 2, 127, -128, 0});
  EXPECT_HOLDS(astype(x, DType::Bool), {1, 1, 1, 1, 1});
  EXPECT_HOLDS(astype(asarray({-1, 256, 257}), kU8), {255, 0, 1});
  EXPECT_HOLDS(astype(asarray({2049, 2051, 70000}, kF32), DType::Float16), {2048, 2052, kInf});
}

TEST(Operators, StandForTheirFunctions) {
  const Array a = asarray({-7, 6});
  const Array b = asarray({2, 3});
  EXPECT_HOLDS(concat({a + b, a - b, a * b, a / b, a % b, -a, +a}),
               {-5, 9, -9, 3, -14, 18, -3.5, 2, 1, 0, 7, -6, -7, 6});
  EXPECT_HOLDS(concat({a & b, a | b, a ^ b, a << b, a >> b, ~a}),
               {0, 2, -5, 7, -5, 5, -28, 48, -2, 0, 6, -7});
  EXPECT_HOLDS(concat({(a < b), a <= 6, (2 > b), a >= b, a == 6, a != 6, ~(a > 0)}),
               {1, 0, 1, 1, 0, 0, 0, 1, 0, 1, 1, 0, 1, 0});
}

TEST(Operators, CompoundOnesWriteAndKeepTheDType) {
  const Array x = asarray({5, 6}, kI32);
  const Array sameElements = x; // NOLINT(performance-unnecessary-copy-initialization)
  x += asarray({1, 2});
  x *= 3;
  x -= 1;
  x <<= 2;
  x >>= 1;
  x %= 20;
  x |= 1;
  x &= 13;
  x ^= 2;
  EXPECT_EQ(x.dtype(), kI32);
  EXPECT_HOLDS(sameElements, {15, 7});
  EXPECT_REFUSED(x /= 2, "float64", "int32", "astype");
  EXPECT_REFUSED(x += zeros({3, 2}, kI32), "(3, 2)", "(2)");
  EXPECT_REFUSED(store(x, 0.5), "float64", "int32");
}

TEST(Operators, ClipTakesEitherBound) {
  const Array x = asarray({1, 5, 9});
  EXPECT_HOLDS(concat({clip(x, 2, 6), clip(x, 2), clip(x, std::nullopt, 6)}),
               {2, 5, 6, 2, 5, 9, 1, 5, 6});
}

TEST(Operators, PowersOfNumbers) {
  const Array x = asarray({0.25, 4.0});
  EXPECT_HOLDS(stack({pow(x, 2), pow(x, -1), pow(x, 0.5), pow(x, -0.5), pow(x, 0), pow(x, 1.5)}),
               {0.0625, 16, 4, 0.25, 0.5, 2, 2, 0.5, 1, 1, 0.125, 8}, 1e-15);
}

TEST(Creation, NestedListsGiveShapeAndDType) {
  const Array x = asarray({{1, 2, 3}, {4, 5, 6}});
  EXPECT_EQ(x.shape(), (Shape{2, 3}));
  EXPECT_EQ(x.dtype(), kI64);
  EXPECT_HOLDS(x, {1, 2, 3, 4, 5, 6});
  EXPECT_EQ(asarray({1, 2.5}).dtype(), kF64);
  EXPECT_EQ(asarray({true, false}).to_vector<bool>(), (std::vector{true, false}));
  EXPECT_EQ(asarray({{1}, {2}}).shape(), (Shape{2, 1}));
  EXPECT_EQ(asarray(3.5).ndim(), 0);
  EXPECT_REFUSED(asarray({{1, 2}, {3}}), "ragged");
  EXPECT_REFUSED(asarray({1, {2, 3}}), "ragged");
}

TEST(Creation, HostDataIsCopied) {
  std::vector<float> host = {1, 2};
  const Array x = asarray(host);
  host[0] = 9;
  EXPECT_EQ(x.dtype(), kF32);
  EXPECT_HOLDS(x, {1, 2});
}

TEST(Creation, FilledArrays) {
  const Array model = zeros({2}, kI32);
  EXPECT_EQ(zeros({2}).dtype(), kF64);
  EXPECT_EQ(full({2}, 7).dtype(), kI64);
  EXPECT_EQ(empty_like(model).dtype(), kI32);
  EXPECT_EQ(empty({3, 0}).size(), 0);
  EXPECT_HOLDS(
      concat({model, ones({1}), full_like(model, 2.9), ones_like(model), zeros_like(model)}),
      {0, 0, 1, 2, 2, 1, 1, 0, 0});
  EXPECT_HOLDS(full({2, 2}, asarray({1, 2})), {1, 2, 1, 2});
  EXPECT_HOLDS(full({}, 4.5), {4.5});
  EXPECT_REFUSED(zeros({2, -1}), "zeros", "(2, -1)", "negative");
  EXPECT_REFUSED(ones({int64_t{1} << 40, int64_t{1} << 40}), "too large");
  EXPECT_REFUSED(zeros(Shape(65, 1)), "65");
}

TEST(Creation, Ranges) {
  EXPECT_EQ(arange(3).dtype(), kI64);
  EXPECT_EQ(arange(3.0).dtype(), kF64);
  EXPECT_HOLDS(concat({arange(3), arange(7, 0, -3), arange(5, 2), arange(0, 1, 0.25, kF32)}),
               {0, 1, 2, 7, 4, 1, 0, 0.25, 0.5, 0.75});
  const int64_t huge = (int64_t{1} << 62) + 1;
  EXPECT_EQ(arange(huge, huge + 2).to_vector<int64_t>(), (std::vector{huge, huge + 1}));
  EXPECT_HOLDS(concat({linspace(0, 1, 3), linspace(0, 1, 4, false), linspace(2, 3, 1)}),
               {0, 0.5, 1, 0, 0.25, 0.5, 0.75, 2});
  EXPECT_EQ(linspace(0.1, 0.9, 50)(-1).item<double>(), 0.9);
  EXPECT_REFUSED(arange(0, 5, 0), "step");
  EXPECT_REFUSED(arange(kInf), "inf");
  EXPECT_REFUSED(linspace(0, 1, -2), "-2");
}

TEST(Errors, NameTheCallTheValuesAndTheLine) {
  const Array a = zeros({128, 64});
  const Array b = zeros({128});
  EXPECT_REFUSED(a + b, "add: shapes (128, 64) and (128) do not broadcast");
  EXPECT_REFUSED(sum(a, 2), "sum", "axis 2");
  EXPECT_REFUSED(stack({a, b}), "stack", "(128, 64)", "(128)");
  EXPECT_REFUSED(a.item(), "8192 elements");
  EXPECT_REFUSED(a.shape(-3), "axis -3");
  EXPECT_REFUSED(Array() + 1, "holds nothing");
}

TEST(Errors, AnotherLanguageCanSupplyTheLine) {
  set_line_provider([] { return SourceLine{"model.py", 41}; });
  EXPECT_TRUE(refuses([] { return zeros({2}) + zeros({3}); }, {"model.py:41: add: "}));
  set_line_provider(nullptr);
}

TEST(Devices, DoNotMixButArraysMoveBetweenThem) {
  const Device other(runsKernels() ? "reference" : "sim");
  const Array here = counting({2, 2});
  const Array there = to_device(transpose(here), other);
  EXPECT_EQ(there.device(), other);
  EXPECT_HOLDS(there, {0, 2, 1, 3});
  EXPECT_REFUSED(here + there, "different devices", "to_device");
  EXPECT_REFUSED(here.at() = there, "different devices");
  EXPECT_HOLDS(here + to_device(there, here.device()), {0, 3, 3, 6});
}

} // namespace
} // namespace fusec::test
