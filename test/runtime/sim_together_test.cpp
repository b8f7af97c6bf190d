// The simulator, on kernels whose threads work together through warps, atomics and awaits.
#include "test/runtime/sim_support.h"

#include <set>
#include <utility>

namespace fusec::test::sim {
namespace {

int fetchAdd(Slots s, int slot, int index, int value) {
  int &element = at(s, slot, index, kSimAtomic);
  return std::exchange(element, element + value);
}
void publish(Slots s, int word, int64_t value) { at<int64_t>(s, 1, word, kSimAtomic) = value; }
int64_t await(Slots s, int word) { return at<int64_t>(s, 1, word, kSimAwait); }

TEST(SimWarps, ABallotHasABitForEachLane) {
  const auto out = Grid{}([](Slots s) { store(s, 1, global(), ballot(global() % 3 == 0)); });
  const uint32_t expected[] = {0x49249249, 0x92492492, 0x24924924, 0x49249249};
  for (int index = 0; index < std::ssize(out); ++index)
    ASSERT_EQ(static_cast<uint32_t>(out[index]), expected[index / 32]);
}

TEST(SimWarps, ABarrierOrdersOnlyItsOwnWarp) {
  static int distance;
  const rt::HostEntry exchange = [](Slots s) {
    int value = thread();
    for (int turn = 0; turn < 3; ++turn) {
      store(s, kSharedSlot, thread(), value);
      warpBarrier();
      value = load(s, kSharedSlot, thread() ^ distance) + 100;
      warpBarrier();
    }
    store(s, 1, global(), value);
  };
  distance = 31;
  EXPECT_EQ(Grid{}(exchange)[33], 362);
  distance = 32;
  EXPECT_TRUE(faults(exchange, {"shared memory", "races with", "no barrier"}));
}

TEST(SimWarps, ABarrierDoesNotCoverTheReadsOfAnotherWarp) {
  // Both warps read, and then either writes. The reader that is on record may be of its warp.
  static int writer;
  for (writer = 0; writer < 64; writer += 32)
    EXPECT_TRUE(faults(
        [](Slots s) {
          load(s, kSharedSlot, 0);
          fetchAdd(s, 1, 0, 1);
          warpBarrier();
          if (thread() == writer)
            store(s, kSharedSlot, 0, 1);
        },
        {"a write", "races with a read"}));
}

TEST(SimWarps, ABallotOrdersNothing) {
  EXPECT_TRUE(faults(
      [](Slots s) {
        store(s, kSharedSlot, thread(), 1);
        ballot(1);
        load(s, kSharedSlot, thread() ^ 1);
      },
      {"a read", "races with a write"}));
}

TEST(SimWarps, AllLanesMustReachTheSameOp) {
  EXPECT_TRUE(faults(
      [](Slots) {
        if (thread() != 5)
          warpBarrier();
      },
      {"deadlock at a warp barrier", "31 wait for their warp"}));
  EXPECT_TRUE(faults(
      [](Slots) {
        if (thread() % 2 == 0)
          ballot(1);
        else
          warpBarrier();
      },
      {"deadlock at a ballot", "64 wait for their warp"}));
}

TEST(SimAtomics, AHistogramIsNoRace) {
  const auto out = Grid{.grid = {20, 1, 1}, .zeroed = true}([](Slots s) {
    store(s, kSharedSlot, thread(), 0);
    barrier();
    fetchAdd(s, kSharedSlot, global() % 5, 1);
    barrier();
    fetchAdd(s, 1, thread(), load(s, kSharedSlot, thread()));
  });
  EXPECT_EQ(std::vector(&out[0], &out[6]), (std::vector{256, 256, 256, 256, 256, 0}));
}

TEST(SimAtomics, OthersRunBetweenTwoOfThem) {
  const auto out = Grid{.grid = {1, 1, 1}}([](Slots s) {
    const int first = fetchAdd(s, 1, 0, 1), second = fetchAdd(s, 1, 0, 1);
    if (thread() > 0)
      store(s, 1, thread(), second - first);
  });
  EXPECT_EQ(out[0], 128);
  EXPECT_GT(*std::max_element(out.begin() + 1, out.end()), 1);
}

TEST(SimAtomics, AreCheckedLikeOtherAccesses) {
  EXPECT_TRUE(faults([](Slots s) { fetchAdd(s, 1, 128, 1); },
                     {"an atomic of 4 bytes at offset 512", "out of bounds"}));
  EXPECT_TRUE(faults([](Slots s) { fetchAdd(s, 0, 0, 1); }, {"an atomic", "read-only"}));
  EXPECT_TRUE(faults([](Slots s) { await(s, -1); }, {"an await of 8 bytes", "out of bounds"}));
}

TEST(SimAtomics, RaceWithPlainAccesses) {
  static rt::SimAccess plain;
  for (const rt::SimAccess kind : {kSimRead, kSimWrite}) {
    plain = kind;
    // The thread's own atomic does not hide its plain access from the others'.
    EXPECT_TRUE(faults(
        [](Slots s) {
          if (thread() == 9)
            at(s, kSharedSlot, 0, plain);
          fetchAdd(s, kSharedSlot, 0, 1);
        },
        {"races with", "an atomic", "no barrier"}));
    EXPECT_TRUE(faults(
        [](Slots s) {
          fetchAdd(s, 1, 0, 1);
          barrier();
          if (global() == 0)
            at<char>(s, 1, 3, plain);
        },
        {"races with", "an atomic", "another block"}));
  }
}

TEST(SimAtomics, BarriersDoNotOrderBlocksThatRunTogether) {
  EXPECT_TRUE(faults(
      [](Slots s) {
        fetchAdd(s, 1, 0, 1);
        barrier();
        if (thread() == 0)
          store(s, 1, 1, 0);
      },
      {"races with a write by another block"}));
}

TEST(SimAtomics, OnlyTheyBringMoreBlocksIn) {
  static std::set<void *> memories;
  const Grid grid{{50, 1, 1}};
  memories.clear();
  grid([](Slots) {
    barrier();
    memories.insert(shared());
  });
  EXPECT_EQ(memories.size(), 1);
  memories.clear();
  grid([](Slots s) {
    fetchAdd(s, 1, 0, 1);
    memories.insert(shared());
  });
  EXPECT_EQ(memories.size(), 4);
}

// In `out`, word 0 counts the tickets. Then come a word for each ticket, and then the results.
constexpr int kTickets = 40, kResults = 2 * (kTickets + 1);
const Grid kLookBack{.grid = {kTickets, 1, 1}, .zeroed = true};

int takeTicket(Slots s) {
  if (thread() == 0)
    store(s, kSharedSlot, 0, fetchAdd(s, 1, 0, 1));
  barrier();
  return load(s, kSharedSlot, 0);
}

TEST(SimAwaits, ALookBackScanReallyWaits) {
  static int earlyPolls;
  earlyPolls = 0;
  const auto out = kLookBack([](Slots s) {
    const int ticket = takeTicket(s);
    if (thread() == 0)
      publish(s, 1 + ticket, int64_t{ticket} + 1);
    int64_t earlier = 0;
    if (thread() < ticket) {
      earlyPolls += reinterpret_cast<const int64_t *>(s[1])[1 + thread()] == 0;
      earlier = await(s, 1 + thread());
    }
    fetchAdd(s, 1, kResults + ticket, static_cast<int>(earlier));
  });
  for (int ticket = 0; ticket < kTickets; ++ticket)
    ASSERT_EQ(out[kResults + ticket], ticket * (ticket + 1) / 2);
  EXPECT_GT(earlyPolls, 0);
}

TEST(SimAwaits, ClustersWaitToo) {
  Grid pairs = kLookBack;
  pairs.cluster = 2;
  const auto out = pairs([](Slots s) {
    const int ticket = takeTicket(s);
    clusterBarrier();
    if (thread() == 0)
      publish(s, 1 + ticket, 2 * (ticket == 0 ? 1 : await(s, ticket)));
  });
  EXPECT_EQ(out[2 * kTickets + 1], 1 << (kTickets - 32));
}

TEST(SimAwaits, ReportsTheWordThatNobodyWrites) {
  EXPECT_TRUE(faults(
      [](Slots s) {
        const int ticket = takeTicket(s);
        if (thread() == 3 && ticket > 0)
          await(s, ticket);
        barrier();
        if (thread() == 0 && ticket != 9)
          publish(s, 1 + ticket, 1);
      },
      {"kernel planted", "thread (3, 0, 0)", "an await of 8 bytes at offset 80", "slot 1",
       "deadlock", "4 blocks wait, 10 have ended, and 26 cannot start"},
      kLookBack));
}

TEST(SimAwaits, ABlockIdIsNoTicket) {
  EXPECT_TRUE(faults(
      [](Slots s) {
        if (thread() == 0)
          publish(s, block(), block() == 0 ? 1 : await(s, block() - 1));
      },
      {"an await", "deadlock", "cannot start"}, kLookBack));
}

} // namespace
} // namespace fusec::test::sim
