// Pooled memory.
#include "fusec/memory.h"
#include "test/runtime/fake_driver.h"

#include <cstring>
#include <thread>

namespace fusec::test {
namespace {

using Pool = FakeCudaTest;

TEST_F(Pool, AHitMakesNoDriverCall) {
  const void *first = Allocation(1000, stream).data();
  const Allocation second(900, stream);
  EXPECT_EQ(second.data(), first);
  EXPECT_EQ(card().allocateCalls, 1);
  EXPECT_EQ(card().deviceWaits + card().streamWaits, 0);
  EXPECT_EQ(Allocation(0, stream).data(), nullptr);
}

TEST_F(Pool, CountsAndTrims) {
  Allocation kept(1024, stream);
  kept = Allocation(4096, stream);
  const MemoryUsage usage = memory_usage(device);
  EXPECT_EQ(usage.in_use, 4096);
  EXPECT_EQ(usage.reserved, 5120);
  EXPECT_EQ(usage.peak, 5120);
  trim_memory(device);
  EXPECT_EQ(card().allocated, 4096);
}

TEST_F(Pool, ABlockStaysWithItsStream) {
  const Stream other(device);
  const void *first = Allocation(256, stream).data();
  EXPECT_NE(Allocation(256, other).data(), first);
  EXPECT_EQ(Allocation(256, stream).data(), first);
}

TEST_F(Pool, ABlockOfTwoStreamsIsReusedOnlyAfterAWait) {
  const Stream other(device);
  std::map<void *, int> waitsWhenFreed;
  for (int round = 0; round < 1000; ++round) {
    const Allocation memory(256, stream);
    memory.used_on(other);
    if (waitsWhenFreed.contains(memory.data())) {
      ASSERT_GT(card().deviceWaits, waitsWhenFreed[memory.data()]);
    }
    waitsWhenFreed[memory.data()] = card().deviceWaits;
  }
  EXPECT_LT(card().allocateCalls, 100);
  EXPECT_LT(card().deviceWaits, 100);
}

TEST_F(Pool, ChangingSizesLeaveMemoryFlat) {
  for (int64_t bytes = 256; bytes <= 65536; bytes += 256)
    const Allocation memory(bytes, stream);
  EXPECT_LE(memory_usage(device).reserved, 3 * 65536);
}

TEST_F(Pool, OutOfMemoryReleasesRetriesAndThenNamesTheSizes) {
  const Allocation kept(256, stream);
  (void)Allocation(512 << 10, stream);
  // This fits only with the idle block gone, and only if its size is not rounded up.
  EXPECT_NE(Allocation(FakeCard::kMemoryBytes - 256, stream).data(), nullptr);
  for (const int64_t bytes : {int64_t{2} << 20, INT64_MAX})
    EXPECT_TRUE(fails(ErrorKind::Device, [&] { Allocation{bytes, stream}; },
                      {"out of memory on cuda:0", "256 B in use", "1.0 MiB"}));
  EXPECT_NE(Allocation(256, stream).data(), nullptr);
}

TEST_F(Pool, KeepsUnderItsLimit) {
  (void)Allocation(8192, stream);
  set_memory_limit(4096, device);
  EXPECT_EQ(card().allocated, 0);
  const Allocation kept(3072, stream);
  EXPECT_TRUE(fails(ErrorKind::Device, [&] { Allocation{2048, stream}; },
                    {"2.0 KiB", "3.0 KiB in use", "limit of 4.0 KiB"}));
  set_memory_limit(std::nullopt, device);
  EXPECT_EQ(Allocation(2048, stream).bytes(), 2048);
}

TEST_F(Pool, DebuggingGivesExactSizesAndKeepsNothing) {
  set(&Settings::debug, true);
  {
    const Allocation memory(1001, stream);
    EXPECT_EQ(card().allocated, 1001);
  }
  EXPECT_EQ(card().allocated, 0);
}

struct OneBlock : Allocator {
  alignas(256) char storage[512];
  int offset = 0;
  bool taken = false;

  void *allocate(int64_t /*bytes*/, void * /*stream*/) override {
    return std::exchange(taken, true) ? nullptr : storage + offset;
  }
  void deallocate(void * /*data*/, int64_t /*bytes*/, void * /*stream*/) noexcept override {
    taken = false;
  }
};

TEST_F(Pool, AnApplicationCanSupplyMemory) {
  const auto supplier = std::make_shared<OneBlock>();
  set_allocator(supplier, device);
  supplier->offset = 16;
  EXPECT_TRUE(fails(ErrorKind::Usage, [&] { Allocation{8, stream}; }, {"not aligned to 256"}));
  supplier->offset = 0;
  {
    const Allocation memory(100, stream);
    EXPECT_EQ(memory.data(), supplier->storage);
    EXPECT_TRUE(fails(ErrorKind::Device, [&] { Allocation{8, stream}; }, {"out of memory"}));
    set_allocator(nullptr, device);
    memory.used_on(Stream(device));
  }
  EXPECT_FALSE(supplier->taken);
  EXPECT_EQ(card().deviceWaits, 1);
  EXPECT_EQ(card().allocateCalls, 0);
  EXPECT_EQ(memory_usage(device).reserved, 0);
}

TEST(HostPool, ThreadsNeverShareABlock) {
  const Stream stream(Device("reference"));
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int mark = 0; mark < 8; ++mark)
    threads.emplace_back([&stream, mark] {
      for (int round = 0; round < 2000; ++round) {
        const Allocation memory(256 + round % 3 * 256, stream);
        ASSERT_EQ(reinterpret_cast<uintptr_t>(memory.data()) % 256, 0U);
        std::memset(memory.data(), mark, memory.bytes());
        std::this_thread::yield();
        ASSERT_EQ(*static_cast<char *>(memory.data()), mark);
      }
    });
}

} // namespace
} // namespace fusec::test
