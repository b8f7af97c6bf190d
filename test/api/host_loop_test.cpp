// Where a plain loop of lazy code is flushed, and the memory that it keeps.
#include "test/api/support.h"

namespace fusec::test {
namespace {

constexpr int64_t kPoints = 4096;
constexpr int64_t kFieldBytes = 8 * kPoints;

Array laplacian(const Array &u) { return u(range(0, -2)) + u(range(2, {})) - 2 * u(range(1, -1)); }

/// The most memory that arrays and programs take at once in 1,000 steps, in fields.
double fieldsUsedBy(const std::function<void(int64_t)> &step) {
  trim_memory();
  const int64_t before = memory_usage().reserved;
  for (int64_t t = 0; t < 1000; ++t)
    step(t);
  return static_cast<double>(memory_usage().reserved - before) / kFieldBytes;
}

TEST(HostLoop, EachFlushTakesTheSameWholeNumberOfTurns) {
  if (!runsKernels())
    GTEST_SKIP() << "counts launches";
  const Array x = counting({8}, kI64);
  const Array y = counting({8}, kI64);
  std::vector<int> flushedAt;
  for (int t = 0; t < 6000; ++t) {
    const Counter counter;
    x += y;
    y -= x;
    if (counter.launches() > 0)
      flushedAt.push_back(t);
  }
  ASSERT_GE(flushedAt.size(), 4);
  // The graph is measured only now and then, so a flush may come a few turns late.
  for (size_t i = 1; i < flushedAt.size(); ++i)
    EXPECT_NEAR(flushedAt[i] - flushedAt[0], 21.0 * 48 * i, 32);
  // The map has a period of 6.
  EXPECT_HOLDS(x, {0, 1, 2, 3, 4, 5, 6, 7});
  EXPECT_HOLDS(y, {0, 1, 2, 3, 4, 5, 6, 7});
}

TEST(HostLoop, AFieldThatIsWrittenRotatesThroughThreeBuffers) {
  const Array u = counting({kPoints});
  EXPECT_LT(fieldsUsedBy([&](int64_t) { u.at(range(1, -1)) += 0.25 * laplacian(u); }), 3.5);
  EXPECT_HOLDS(u, tabulate(kPoints, [](int64_t i) { return i; }));
}

TEST(HostLoop, AFieldThatIsReboundKeepsItsBuffer) {
  Array u = counting({kPoints}, kI64);
  const int64_t before = memory_usage().in_use;
  for (int t = 0; t < 3000; ++t) {
    u = roll(u, 1) + 1;
    ASSERT_EQ(memory_usage().in_use, before);
  }
  EXPECT_HOLDS(u,
               tabulate(kPoints, [](int64_t i) { return (i + kPoints - 3000) % kPoints + 3000; }));
}

TEST(HostLoop, RecordsKeepNoOldField) {
  const Array u = counting({kPoints});
  const Array record = upload(Doubles(1000), {1000});
  std::vector<Array> list;
  const int64_t before = memory_usage().in_use;
  for (int64_t t = 0; t < 1000; ++t) {
    list.push_back(copy(u(7)));
    u.at(range(1, -1)) += 0 * laplacian(u) + 1;
    record.at(t) = u(9);
  }
  const Array element = upload({0}, {});
  const int64_t withElement = memory_usage().in_use;
  const Array other = upload({0}, {});
  const int64_t elementBytes = memory_usage().in_use - withElement;
  EXPECT_LT(withElement - before, 1000 * elementBytes + kFieldBytes);

  EXPECT_HOLDS(list[500], {507});
  EXPECT_HOLDS(record, tabulate(1000, [](int64_t t) { return t + 10; }));
}

TEST(HostLoop, DeferredWritesStillLandInSharedMemory) {
  const ForeignBuffer buffer({0, 1, 2});
  const Array x = buffer.borrowAll();
  {
    const ExclusiveScope scope;
    for (int t = 0; t < 5000; ++t)
      x += 1;
  }
  EXPECT_EQ(buffer.read(), (Doubles{5000, 5001, 5002}));
}

} // namespace
} // namespace fusec::test
