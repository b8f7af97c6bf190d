// take_along_axis, against plain loops.
#include "test/api/support.h"

#include <cmath>

namespace fusec::test {
namespace {

/// Indices in no order that cover [-extent, extent).
Doubles indicesInto(int64_t extent, int64_t count) {
  return tabulate(count, [&](int64_t i) { return (i * 7919 + i / 3) % (2 * extent) - extent; });
}

struct Case {
  Shape shape;
  Shape indices;
  size_t axis;

  [[nodiscard]] Shape result() const {
    Shape both = indices;
    for (size_t i = 0; i < both.size(); ++i)
      both[i] = i != axis && both[i] == 1 ? shape[i] : both[i];
    return both;
  }

  [[nodiscard]] Doubles take(const Doubles &values, const Doubles &picks) const {
    const Shape both = result();
    return tabulate(countOf(both), [&](int64_t position) {
      Shape at(both.size());
      for (size_t i = at.size(); i-- > 0; position /= both[i])
        at[i] = position % both[i];
      const auto offsetIn = [&](const Shape &of) {
        int64_t offset = 0;
        for (size_t i = 0; i < at.size(); ++i)
          offset = offset * of[i] + at[i] % of[i];
        return offset;
      };
      at[axis] = static_cast<int64_t>(picks[offsetIn(indices)]) + shape[axis];
      return values[offsetIn(shape)];
    });
  }
};

void PrintTo(const Case &c, std::ostream *stream) {
  *stream << testing::PrintToString(c.shape) << testing::PrintToString(c.indices) << c.axis;
}

struct Gathers : testing::TestWithParam<Case> {
  [[nodiscard]] Array take(const Array &x) const {
    return take_along_axis(x, upload(picks, c.indices, kI64), static_cast<int>(c.axis));
  }

  const Case &c = GetParam();
  const Doubles picks = indicesInto(c.shape[c.axis], countOf(c.indices));
  const int64_t count = countOf(c.shape);
};

TEST_P(Gathers, AgreeWithPlainLoops) {
  const Array y = take(counting(c.shape, kF32));
  EXPECT_EQ(y.shape(), c.result());
  EXPECT_HOLDS(y, c.take(tabulate(count, [](int64_t i) { return i; }), picks));
}

TEST_P(Gathers, ReadComputedArrays) {
  const int64_t last = c.shape.back();
  const Array x = astype(counting(c.shape, kI32), kF64) * 2 - counting({last}) + 1;
  const auto element = [&](int64_t i) { return 2 * i - i % last + 1; };
  EXPECT_HOLDS(take(x), c.take(tabulate(count, element), picks));
}

TEST_P(Gathers, ReadStridedArrays) {
  Shape wide = c.shape;
  wide.push_back(2);
  const Array x = flip(counting(wide))(ellipsis, 0);
  const auto element = [&](int64_t i) { return 2 * (count - i) - 1; };
  EXPECT_HOLDS(take(x), c.take(tabulate(count, element), picks));
}

TEST_P(Gathers, FeedReductions) {
  const Doubles values = scattered(count);
  double total = 0;
  for (const double value : c.take(values, picks))
    total += value * value;
  EXPECT_HOLDS(sum(square(take(upload(values, c.shape)))), {total});
}

INSTANTIATE_TEST_SUITE_P(Shapes, Gathers,
                         testing::Values(Case{{10}, {37}, 0}, Case{{1}, {5}, 0},
                                         Case{{33, 50}, {33, 1}, 1}, Case{{9, 64}, {12, 64}, 0},
                                         Case{{6, 20}, {1, 8}, 1}, Case{{1, 20}, {6, 8}, 1},
                                         Case{{3, 7, 1}, {1, 4, 5}, 1}, Case{{4, 5}, {4, 0}, 1}));

TEST(Gather, TakesIndicesOfEveryIntegerDtype) {
  const Array x = counting({300});
  for (const DType dtype : {DType::Int8, DType::Int16, kI32, kI64})
    EXPECT_HOLDS(take_along_axis(x, upload({-128, 127, -1}, {3}, dtype)), {172, 127, 299});
  for (const DType dtype : {kU8, DType::UInt16, DType::UInt32, DType::UInt64})
    EXPECT_HOLDS(take_along_axis(x, upload({255, 0, 128}, {3}, dtype)), {255, 0, 128});
}

TEST(Gather, TakesIndicesThatAreComputedOrStrided) {
  const Array x = counting({2, 3}) * 10;
  EXPECT_HOLDS(take_along_axis(x, transpose(counting({3, 2}, kI32)) % 3), {0, 20, 10, 40, 30, 50});
  const Array order = upload({2, 0, 1}, {3}, kI64);
  EXPECT_HOLDS(take_along_axis(x(1), take_along_axis(order, order)), {40, 50, 30});
}

TEST(Gather, ReadsABroadcast) {
  const Array picks = upload({3, -1}, {2, 1}, kI64);
  EXPECT_HOLDS(take_along_axis(broadcast_to(counting({5}), {2, 5}), picks), {3, 4});
  EXPECT_HOLDS(take_along_axis(broadcast_to(counting({2, 1}), {2, 5}), picks), {0, 1});
}

TEST(Gather, SeesOldValuesWhenItOverwritesItsInput) {
  constexpr int64_t kCount = 5000;
  Array x = counting({kCount});
  x.at() = take_along_axis(x, flip(counting({kCount}, kI64)));
  EXPECT_HOLDS(x, tabulate(kCount, [](int64_t i) { return kCount - 1 - i; }));
}

TEST(Gather, GivesTheBitsThatOtherUsersSee) {
  const Array y = upload({3e10, 1e10, 2e10, 7e10}, {2, 2}, kF32) * 0.7;
  const Array top = max(y, -1, keepdims);
  EXPECT_HOLDS(take_along_axis(y, upload({0, 1}, {2, 1}, kI64)) - top, {0, 0});
  EXPECT_HOLDS(take_along_axis(y, argmax(y, -1, keepdims)) - max(y, -1, keepdims), {0, 0});
}

TEST(Gather, CrossEntropy) {
  constexpr int64_t kRows = 12, kClasses = 301;
  const Doubles logits = scattered(kRows * kClasses);
  const Doubles labels = tabulate(kRows, [](int64_t row) { return row * 97 % kClasses; });
  const Doubles losses = tabulate(kRows, [&](int64_t row) {
    const double right = logits[row * kClasses + static_cast<int64_t>(labels[row])];
    double total = 0;
    for (int64_t i = 0; i < kClasses; ++i)
      total += std::exp(logits[row * kClasses + i] - right);
    return std::log(total);
  });
  const Array y = astype(upload(logits, {kRows, kClasses}, DType::BFloat16), kF32);
  const Array top = max(y, -1, keepdims);
  const Array picked = take_along_axis(y, upload(labels, {kRows, 1}, kI64));
  EXPECT_HOLDS(top + log(sum(exp(y - top), -1, keepdims)) - picked, losses, 1e-5);
}

TEST(Gather, AnIndexOutOfRangeIsReportedAtTheNextWait) {
  const Array x = counting({10});
  const auto reports = [&](const Array &source, const Array &indices, const std::string &index) {
    return refuses([&] { static_cast<void>(take_along_axis(source, indices).to_vector<double>()); },
                   {"index " + index, "out of range", "10 elements"});
  };
  for (const Array &source : {x, x + 1, broadcast_to(counting({1}), {10})}) {
    EXPECT_TRUE(reports(source, upload({0, 10}, {2}, kI64), "10"));
    EXPECT_TRUE(reports(source, upload({-11, 0}, {2}, kI32), "-11"));
    EXPECT_HOLDS(take_along_axis(x, upload({9, -10}, {2}, kI64)), {9, 0});
  }
  EXPECT_TRUE(reports(x, upload({0x1p32}, {1}, kI64), "4294967296"));
  EXPECT_TRUE(reports(x, astype(upload({-1}, {1}, kI64), DType::UInt64), ""));
}

TEST(Gather, RefusesBadArguments) {
  const Array x = counting({4, 5});
  EXPECT_REFUSED(take_along_axis(x, x), "take_along_axis", "integer indices", "float64");
  EXPECT_REFUSED(take_along_axis(x, x > 0), "integer indices", "bool");
  EXPECT_REFUSED(take_along_axis(x, zeros({4}, kI64)), "(4, 5)", "(4)", "differ in rank");
  EXPECT_REFUSED(take_along_axis(x, zeros({3, 1}, kI64)), "axis 0 has 4 and 3");
  EXPECT_REFUSED(take_along_axis(x, zeros({4, 1}, kI64), 2), "axis 2 is out of range");
  EXPECT_REFUSED(take_along_axis(zeros({4, 0}), zeros({4, 1}, kI64)), "is empty");
}

} // namespace
} // namespace fusec::test
