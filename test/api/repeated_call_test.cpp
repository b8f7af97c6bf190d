// What a call costs once it has been made before.
#include "test/api/support.h"

#include <cstdlib>

namespace {
thread_local int64_t heapAllocations = 0;
} // namespace

// The libraries' calls come here too, unless ThreadSanitizer has taken these over.
[[gnu::weak]] void *operator new(size_t bytes, const std::nothrow_t & /*tag*/) noexcept {
  ++heapAllocations;
  return std::malloc(std::max<size_t>(bytes, 1));
}
[[gnu::weak]] void *operator new(size_t bytes) {
  if (void *memory = operator new(bytes, std::nothrow))
    return memory;
  throw std::bad_alloc();
}
[[gnu::weak]] void operator delete(void *memory) noexcept { std::free(memory); }
[[gnu::weak]] void operator delete(void *memory, size_t /*bytes*/) noexcept { std::free(memory); }

namespace fusec::test {
namespace {

/// `sim` and `reference` allocate as they run.
class RepeatedCall : public testing::Test {
protected:
  void SetUp() override {
    if (!onGpu() && default_device().name() != "cpu")
      GTEST_SKIP() << "this device allocates for its own work";
  }

  static int64_t allocationsOf(const std::function<void()> &call) {
    for (int warming = 0; warming < 5; ++warming)
      call();
    const Counter counter;
    const int64_t before = heapAllocations;
    call();
    const int64_t made = heapAllocations - before;
    EXPECT_EQ(counter.kernels(), 0);
    EXPECT_GT(counter.launches(), 0);
    return made;
  }

  const Array x = counting({1024}, kF32), y = counting({1024}, kF32);
};

TEST_F(RepeatedCall, ThatWritesItsArgumentAllocatesOnlyTheListOfWhatItWrote) {
  auto step = jit([](const Array &u, const Array &v, const Array &rate) { u.at(all) += rate * v; });
  EXPECT_LE(allocationsOf([&] { step(x, y, 0.5); }), 1);
}

TEST_F(RepeatedCall, AllocatesOnlyItsResultHoweverManyKernelsItHas) {
  auto one = jit([](const Array &a, const Array &b) { return tanh(a * b + 1); });
  auto several = jit([](const Array &a, const Array &b) { return sort(a) + sort(b * sum(a)); });
  const int64_t few = allocationsOf([&] { one(x, y); });
  EXPECT_LE(few, 6);
  EXPECT_EQ(allocationsOf([&] { several(x, y); }), few);
}

TEST_F(RepeatedCall, InLazyCodeAllocatesOnlyItsNodes) {
  EXPECT_LE(allocationsOf([&] { eval(tanh(x * y + 1)); }), 40);
}

} // namespace
} // namespace fusec::test
