// The simulator, on kernels written in C++ against its interface, some with planted faults.
#include "fusec/memory.h"
#include "test/runtime/sim_support.h"

#include <algorithm>
#include <cmath>
#include <thread>

namespace fusec::test::sim {
namespace {

int warpSum(int value) {
  for (int distance = 16; distance > 0; distance /= 2)
    value += shuffle(value, thread() % 32 ^ distance);
  return value;
}

void blockSum(Slots s) {
  const int partial = warpSum(load(s, 0, global()) % 7);
  if (thread() % 32 == 0)
    store(s, kSharedSlot, thread() / 32, partial);
  barrier();
  const int lane = thread() % 32;
  store(s, 1, global(), warpSum(lane < id(rt::kBlockSize) / 32 ? load(s, kSharedSlot, lane) : 0));
}

void expectBlockSums(uint32_t blocks, uint32_t threads) {
  const std::vector<int> out = Grid{{blocks, 1, 1}, {threads, 1, 1}}(blockSum);
  for (size_t first = 0; first < out.size(); first += threads) {
    int sum = 0;
    for (size_t index = first; index < first + threads; ++index)
      sum += static_cast<int>(index % 7);
    ASSERT_EQ(std::count(&out[first], &out[first] + threads, sum), threads);
  }
}

TEST(Sim, EachThreadRunsOnceWithItsIds) {
  const std::vector<int> out = Grid{{3, 4, 2}, {8, 4, 2}}([](Slots s) {
    int index = 0;
    for (int axis = 2; axis >= 0; --axis)
      index = index * id(rt::kGridSize + axis) + id(rt::kBlockId + axis);
    for (int axis = 2; axis >= 0; --axis)
      index = index * id(rt::kBlockSize + axis) + id(rt::kThreadId + axis);
    store(s, 1, index, load(s, 1, index) + 1);
  });
  for (int index = 0; index < std::ssize(out); ++index)
    ASSERT_EQ(out[index], index + 1);
}

TEST(Sim, ThreadsAndBlocksRunOutOfOrder) {
  static int next;
  next = 0;
  const auto out = Grid{{11, 1, 1}}([](Slots s) { store(s, 1, global(), next++); });
  EXPECT_FALSE(std::is_sorted(out.begin(), out.begin() + 32));
  std::vector<int> blocks;
  for (size_t first = 0; first < out.size(); first += 64)
    blocks.push_back(out[first]);
  EXPECT_FALSE(std::ranges::is_sorted(blocks));
}

TEST(Sim, MapsFourMillionElements) {
  const auto out = Grid{{1 << 14, 1, 1}, {256, 1, 1}}(
      [](Slots s) { store(s, 1, global(), 2 * load(s, 0, global())); });
  for (int index = 0; index < std::ssize(out); ++index)
    ASSERT_EQ(out[index], 2 * index);
}

TEST(Sim, ReducesWithShufflesAndBarriers) {
  expectBlockSums(3, 32);
  expectBlockSums(5, 1024);
  expectBlockSums(1 << 10, 256);
}

TEST(Sim, RunsOnSeveralThreadsAtOnce) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int count = 0; count < 4; ++count)
    threads.emplace_back(expectBlockSums, 100, 128);
}

TEST(Sim, UnwrittenMemoryIsPoisoned) {
  const auto out = Grid{}([](Slots s) {
    store(s, 1, global(), load(s, kSharedSlot, thread()));
    store(s, kSharedSlot, thread(), 0);
  });
  EXPECT_EQ(std::ranges::count(out, -1), 128);
  for (int use = 0; use < 2; ++use) {
    const Allocation memory(4, Stream(Device("sim")));
    EXPECT_TRUE(std::isnan(std::exchange(*static_cast<float *>(memory.data()), 0)));
  }
}

TEST(Sim, ReportsStrayAccesses) {
  EXPECT_TRUE(faults([](Slots s) { store(s, 1, global() + 1, 0); },
                     {"kernel planted, block (1, 0, 0), thread (63, 0, 0)",
                      "write of 4 bytes at offset 512", "slot 1 (512 bytes) is out of bounds"}));
  EXPECT_TRUE(faults([](Slots s) { load(s, 0, global() - 1); }, {"offset -4", "out of bounds"}));
  EXPECT_TRUE(faults([](Slots s) { load(s, kSharedSlot, 64); }, {"shared memory (256 bytes)"}));
  EXPECT_TRUE(faults([](Slots s) { store(s, 0, global(), 0); }, {"read-only"}));
  EXPECT_TRUE(faults([](Slots s) { announce(0, reinterpret_cast<int *>(s[0]) + 1, 16, kSimRead); },
                     {"16 bytes at offset 4", "misaligned"}));
  expectBlockSums(2, 64);
}

TEST(Sim, ReportsRacesInSharedMemory) {
  EXPECT_TRUE(faults(
      [](Slots s) {
        store(s, kSharedSlot, thread(), 1);
        load(s, kSharedSlot, thread() ^ 1);
      },
      {"shared memory", "races with", "no barrier"}));
  // All read, and the shuffle, which orders no memory, puts the write after every read.
  EXPECT_TRUE(faults(
      [](Slots s) {
        load(s, kSharedSlot, 0);
        if (shuffle(thread(), 0) == thread())
          store(s, kSharedSlot, 0, 1);
      },
      {"a write", "races with a read"}, {.block = {32, 1, 1}}));
}

TEST(Sim, ReportsRacesInGlobalMemory) {
  EXPECT_TRUE(faults([](Slots s) { store(s, 1, thread(), 0); }, {"write by another block"}));
  const rt::HostEntry shift = [](Slots s) {
    const int value = load(s, 0, (global() + 1) % 128);
    barrier();
    store(s, 1, global(), value);
  };
  EXPECT_EQ(Grid{}(shift)[5], 6);
  EXPECT_TRUE(faults(shift, {"another block"}, {.aliased = true}));
  // One byte of a vector.
  EXPECT_TRUE(faults(
      [](Slots s) {
        if (global() == 0)
          at<std::array<int, 4>>(s, 1, 0, kSimWrite);
        else if (global() == 1)
          at<char>(s, 1, 15, kSimRead);
      },
      {"races with", "no barrier"}));
}

TEST(Sim, NeighbouringBytesAndOrderedAccessesAreNoRace) {
  EXPECT_EQ(Grid{}([](Slots s) { at<char>(s, 1, global(), kSimWrite) = 1; })[31], 0x01010101);
  const auto out = Grid{.aliased = true}([](Slots s) {
    const int value = load(s, 0, global() ^ 63);
    barrier();
    store(s, 1, global(), value);
  });
  EXPECT_EQ(out[64], 127);
}

TEST(Sim, ReportsDeadlocks) {
  EXPECT_TRUE(faults(
      [](Slots) {
        if (thread() != 7)
          barrier();
      },
      {"deadlock at a barrier", "63 threads wait", "1 have ended"}));
  EXPECT_TRUE(faults(
      [](Slots) {
        if (thread() == 40)
          shuffle(0, 0);
        barrier();
      },
      {"thread (40, 0, 0): deadlock at a shuffle"}));
  expectBlockSums(2, 64);
}

TEST(Sim, StoresToTheFaultMayRaceButNotStray) {
  Grid{}([](Slots s) {
    at<int64_t>(s, 2, 1, kSimWrite) = -11;
    at<int64_t>(s, 2, 2, kSimWrite) = 10;
    at<int64_t>(s, 2, 0, kSimWrite) = 1;
  });
  EXPECT_TRUE(
      fails(ErrorKind::Usage, [] { Device("sim").synchronize(); }, {"index -11", "10 elements"}));
  EXPECT_TRUE(faults([](Slots s) { at<int64_t>(s, 2, sizeof(rt::Fault) / 8, kSimWrite); },
                     {"bytes) is out of bounds"}));
}

int &remote(int rank, int index, rt::SimAccess kind = kSimRead) {
  int *address = static_cast<int *>(clusterShared(rank)) + index;
  announce(kSharedSlot, address, sizeof(int), kind);
  return *address;
}

const Grid kPairs{.grid = {4, 1, 1}, .cluster = 2};
int partner() { return (block() + 1) % 2; }

TEST(Sim, AClusterReducesThroughSharedMemory) {
  static int size;
  const rt::HostEntry sum = [](Slots s) {
    const int partial = warpSum(load(s, 0, global()));
    if (thread() % 32 == 0)
      store(s, kSharedSlot, thread() / 32, partial);
    barrier();
    const int ofBlock =
        warpSum(thread() < id(rt::kBlockSize) / 32 ? load(s, kSharedSlot, thread()) : 0);
    if (thread() == 0)
      store(s, kSharedSlot, 32, ofBlock);
    clusterBarrier();
    store(s, 1, global(), warpSum(thread() % 32 < size ? remote(thread() % 32, 32) : 0));
    clusterBarrier();
  };
  for (const auto &[blocks, threads] : {std::pair{1U, 64U}, {3U, 32U}, {4U, 128U}, {16U, 1024U}}) {
    size = static_cast<int>(blocks);
    const auto out =
        Grid{.grid = {3 * blocks, 1, 1}, .block = {threads, 1, 1}, .cluster = blocks}(sum);
    const int count = static_cast<int>(blocks * threads);
    for (int index = 0; index < std::ssize(out); ++index)
      ASSERT_EQ(out[index], index / count * count * count + count * (count - 1) / 2);
  }
}

TEST(Sim, ABlockBarrierOrdersOnlyItsOwnBlock) {
  EXPECT_TRUE(faults(
      [](Slots s) {
        clusterBarrier();
        store(s, kSharedSlot, thread(), 1);
        barrier();
        remote(partner(), thread());
        clusterBarrier();
      },
      {"shared memory", "races with", "another block"}, kPairs));
  // Both blocks read, and then either writes. The reader that is on record may be the writer.
  static int writer;
  for (writer = 0; writer < 2; ++writer)
    EXPECT_TRUE(faults(
        [](Slots) {
          clusterBarrier();
          remote(0, 0);
          barrier();
          if (global() == writer * 64)
            remote(0, 0, kSimWrite);
          clusterBarrier();
        },
        {"races with", "another block"}, kPairs));
}

TEST(Sim, AClusterBarrierOrdersOnlyItsOwnCluster) {
  static int distance;
  const rt::HostEntry exchange = [](Slots s) {
    const int value = load(s, 1, global() ^ distance);
    clusterBarrier();
    store(s, 1, global(), value);
  };
  distance = 64;
  EXPECT_EQ(kPairs(exchange)[128], 192);
  distance = 128;
  EXPECT_TRUE(faults(exchange, {"races with", "another block"}, kPairs));
}

TEST(Sim, AnotherBlockIsThereOnlyBetweenClusterBarriers) {
  EXPECT_TRUE(faults(
      [](Slots) {
        remote(partner(), thread(), kSimWrite);
        clusterBarrier();
      },
      {"shared memory of block (", "may not have started"}, kPairs));
  EXPECT_TRUE(faults(
      [](Slots) {
        clusterBarrier();
        if (global() == 3)
          remote(1, 0);
      },
      {"block (0, 0, 0), thread (3, 0, 0)", "of block (1, 0, 0)", "may have exited"}, kPairs));
  EXPECT_EQ(kPairs([](Slots s) { store(s, 1, global(), remote(block() % 2, 0)); })[200], -1);
}

TEST(Sim, ReportsStrayAccessesAndDeadlocksInClusters) {
  EXPECT_TRUE(faults([](Slots) { clusterShared(2); }, {"rank 2 of a cluster of 2"}, kPairs));
  EXPECT_TRUE(faults([](Slots s) { load(s, kSharedSlot, 96); },
                     {"offset 384 of shared memory", "out of bounds"}, kPairs));
  EXPECT_TRUE(faults([](Slots) { remote(partner(), -1); },
                     {"offset -4 of the shared memory of block", "out of bounds"}, kPairs));
  EXPECT_TRUE(faults(
      [](Slots) {
        if (partner() == 0)
          clusterBarrier();
      },
      {"deadlock at a cluster barrier", "64 threads wait", "64 have ended"}, kPairs));
}

} // namespace
} // namespace fusec::test::sim
