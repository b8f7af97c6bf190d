// The guards, and the single elements that one of them is about.
#include "test/api/support.h"

#include <thread>

namespace fusec::test {
namespace {

TEST(Guards, WideningIsAnErrorWithinTheScope) {
  const Array narrow = counting({2}, kF32);
  const Array wide = counting({2});
  const auto sumOf = jit([](const Array &a, const Array &b) { return a + b; });
  EXPECT_EQ(sumOf(narrow, wide).dtype(), kF64);
  {
    const GuardScope guard(Guard::Widening);
    EXPECT_REFUSED(narrow * wide, "float32 would be widened to float64", "astype()");
    EXPECT_REFUSED(narrow += wide, "widened");
    EXPECT_REFUSED(narrow < counting({2}, kI32), "widened");
    EXPECT_REFUSED(concat({wide, narrow}), "widened");
    EXPECT_TRUE(refuses([&] { sumOf(narrow, wide); }, {"widened"}));
    EXPECT_HOLDS(narrow * 0.5 + astype(wide, kF32), {0, 1.5});
    const GuardScope exception(Guard::Widening, false);
    EXPECT_EQ((narrow * wide).dtype(), kF64);
  }
  EXPECT_EQ((narrow * wide).dtype(), kF64);
}

TEST(Guards, ElementAccessSparesSlicesAndReductions) {
  const Array x = counting({2, 2});
  const GuardScope guard(Guard::ElementAccess);
  EXPECT_REFUSED(x(0, 1), "single element of shape (2, 2)");
  EXPECT_REFUSED(x.at(1, 1) = 5, "single element");
  x.at(0) = x(1);
  EXPECT_EQ(squeeze(sum(x, {}, keepdims)).item<double>(), 10);
}

TEST(Guards, OnlyAGlobalOneReachesOtherThreads) {
  auto guardedElsewhere = [] {
    bool guarded = false;
    std::thread([&] { guarded = is_guarded(Guard::Widening); }).join();
    return guarded;
  };
  const GuardScope guard(Guard::Widening);
  EXPECT_FALSE(guardedElsewhere());
  set_guard(Guard::Widening);
  EXPECT_TRUE(guardedElsewhere());
  set_guard(Guard::Widening, false);
}

TEST(Elements, ACopyOfOneIsReadWithNoKernel) {
  const Array x = counting({2, 3, 4});
  const ForeignBuffer buffer({1, 2});
  const Counter counter;
  const Array own = copy(reshape(permute_dims(x, {2, 0, 1})(range({}, {}, -1)), {4, 6})(1, 4));
  const Array shared = copy(buffer.borrowAll()(1));
  x.at() = 0;
  buffer.write({0, 0});
  EXPECT_EQ(own.item<double>(), 18);
  EXPECT_EQ(shared.item<double>(), 2);
  EXPECT_EQ((sqrt(16.0) + 1).item<double>(), 5);
  EXPECT_TRUE(counter.launched(0));
}

TEST(Elements, AJitFunctionReturnsArithmeticOnNumbersAsAWeakNumber) {
  const auto next = jit([](const Array &time) { return time * 2 + 0.5; });
  const Counter counter;
  const Array time = next(3.0);
  EXPECT_TRUE(time.is_weak());
  EXPECT_EQ(time.item<double>(), 6.5);
  EXPECT_TRUE(counter.launched(0));
}

} // namespace
} // namespace fusec::test
