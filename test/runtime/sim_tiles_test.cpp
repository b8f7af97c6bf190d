// The simulator, on kernels that copy tiles and wait on mbarriers.
#include "test/runtime/sim_support.h"

namespace fusec::test::sim {
namespace {

const auto initMbarrier = symbol<void(void *, int32_t)>("fusec_sim_mbarrier_init");
const auto waitOnMbarrier = symbol<void(void *, int32_t)>("fusec_sim_mbarrier_wait");
const auto copyTile =
    symbol<void(int32_t, const int32_t *, int32_t, void *, void *, int32_t)>("fusec_sim_copy_tile");

constexpr int kMapSlot = 3;
constexpr int kRows = 8, kColumns = 14, kRowStride = 16;
constexpr int kBoxRows = 4, kBoxColumns = 8, kTileInts = kBoxRows * kBoxColumns;
constexpr int kTileBytes = kTileInts * sizeof(int);
/// Four tiles come before the mbarriers.
constexpr int kMbarriersAt = 4 * kTileBytes;

/// Its map is of `in`, as rows with padding.
Grid tiled() {
  return {.sharedBytes = kMbarriersAt + 64,
          .map = {{.first = {{rt::Space::Argument, 0, 0, kRows * kRowStride * sizeof(int)}},
                   .dtype = DType::Int32,
                   .shape = {kRows, kColumns},
                   .strides = {kRowStride, 1},
                   .box = {kBoxRows, kBoxColumns}}}};
}

/// What a position holds in the box whose corner is given.
int expected(int top, int left, int position) {
  const int row = top + position / kBoxColumns, column = left + position % kBoxColumns;
  return row >= 0 && row < kRows && column >= 0 && column < kColumns ? row * kRowStride + column
                                                                     : 0;
}

void *sharedAt(int offset) { return static_cast<char *>(shared()) + offset; }
void *mbarrier(int number = 0) { return sharedAt(kMbarriersAt + 8 * number); }
void wait(int parity = 0) { waitOnMbarrier(mbarrier(), parity); }

void setUp(int arrivals = 1, int mbarriers = 1) {
  for (int number = 0; number < mbarriers && thread() == 0; ++number)
    initMbarrier(mbarrier(number), arrivals);
  barrier();
}

/// Thread 0 issues it.
struct Copy {
  std::array<int32_t, 2> corner{};
  int offset = 0;
  int on = 0;
  int bytes = kTileBytes;
  int slot = kMapSlot;
  int rank = 2;

  void operator()() const {
    if (thread() == 0)
      copyTile(slot, corner.data(), rank, sharedAt(offset), mbarrier(on), bytes);
  }
};

testing::AssertionResult tilesFault(rt::HostEntry entry,
                                    std::initializer_list<std::string_view> phrases) {
  return faults(entry, phrases, tiled());
}

TEST(SimTiles, ABoxLandsDenselyWithZerosOutOfRange) {
  static Copy copy;
  for (const auto [top, left] : {std::pair{2, 4}, {-1, -4}, {6, 8}, {100, 0}, {0, -8}}) {
    copy.corner = {top, left};
    const auto out = tiled()([](Slots s) {
      setUp();
      copy();
      wait();
      store(s, 1, global(), load(s, kSharedSlot, thread() % kTileInts));
    });
    for (int index = 0; index < std::ssize(out); ++index)
      ASSERT_EQ(out[index], expected(top, left, index % kTileInts)) << top << ", " << left;
  }
}

TEST(SimTiles, ARingOfStagesIsRefilledAfterABarrier) {
  constexpr int kStages = 2, kTurns = 7;
  const rt::HostEntry ring = [](Slots s) {
    const auto fill = [](int turn) {
      const int stage = turn % kStages;
      for (int half = 0; half < 2 && turn < kTurns; ++half)
        Copy{{turn, half * kBoxColumns}, (2 * stage + half) * kTileBytes, stage}();
    };
    setUp(2, kStages);
    for (int turn = 0; turn < kStages; ++turn)
      fill(turn);
    int sum = 0;
    for (int turn = 0; turn < kTurns; ++turn) {
      waitOnMbarrier(mbarrier(turn % kStages), turn / kStages % 2);
      sum += load(s, kSharedSlot, turn % kStages * 2 * kTileInts + thread());
      barrier();
      fill(turn + kStages);
    }
    store(s, 1, global(), sum);
  };
  for (const uint32_t cluster : {1, 2}) {
    Grid grid = tiled();
    grid.grid[0] = 6;
    grid.cluster = cluster;
    const auto out = grid(ring);
    for (int index = 0; index < std::ssize(out); ++index) {
      int sum = 0;
      for (int turn = 0; turn < kTurns; ++turn)
        sum += expected(turn, index / kTileInts % 2 * kBoxColumns, index % kTileInts);
      ASSERT_EQ(out[index], sum);
    }
  }
}

TEST(SimTiles, AWaitHoldsThroughLaterPhasesOfOtherTiles) {
  const auto out = tiled()([](Slots s) {
    setUp();
    for (int turn = 0; turn < 3; ++turn) {
      Copy{{turn + 1, 0}, turn * kTileBytes}();
      wait(turn % 2);
      store(s, 1, global(), load(s, kSharedSlot, 0));
      barrier();
    }
  });
  EXPECT_EQ(out, std::vector(out.size(), kRowStride));
}

TEST(SimTiles, AReaderWaitsOrFollowsABarrierWithOneThatDid) {
  static void (*meet)();
  const rt::HostEntry oneWaits = [](Slots s) {
    setUp();
    Copy{}();
    barrier();
    if (thread() == 1)
      wait();
    meet();
    store(s, 1, global(), load(s, kSharedSlot, 5));
  };
  meet = barrier;
  EXPECT_EQ(tiled()(oneWaits)[40], 5);
  meet = warpBarrier;
  EXPECT_TRUE(tilesFault(oneWaits, {"a read of 4 bytes at offset 20", "races with a tile copy",
                                    "not waited for phase 0 of the mbarrier at offset 512"}));
}

TEST(SimTiles, AWaitForTheWrongParityIsFound) {
  static int parity;
  const rt::HostEntry kernel = [](Slots) {
    setUp();
    Copy{}();
    barrier();
    wait(parity);
  };
  parity = 1;
  EXPECT_TRUE(tilesFault(kernel, {"wait for parity 1", "may never end", "phase 0"}));
  parity = 2;
  EXPECT_TRUE(tilesFault(kernel, {"parity of 2", "0 or 1"}));
}

TEST(SimTiles, ACopyNeedsABarrierAfterOtherThreadsAccesses) {
  static rt::SimAccess kind;
  const rt::HostEntry kernel = [](Slots s) {
    setUp();
    if (thread() == 9)
      at(s, kSharedSlot, kTileInts - 1, kind);
    // This puts the access first, but orders nothing.
    ballot(1);
    Copy{}();
    wait();
  };
  kind = kSimRead;
  EXPECT_TRUE(tilesFault(kernel, {"a copy of 128 bytes", "races with a read by thread (9, 0, 0)"}));
  kind = kSimWrite;
  EXPECT_TRUE(tilesFault(kernel, {"a copy of 128 bytes", "races with a write", "no barrier"}));
}

TEST(SimTiles, ARefillThatOvertakesAReaderIsFound) {
  EXPECT_TRUE(tilesFault(
      [](Slots s) {
        setUp();
        Copy{}();
        wait();
        barrier();
        Copy{}();
        ballot(1);
        if (thread() == 9)
          load(s, kSharedSlot, 0);
        wait(1);
      },
      {"thread (9, 0, 0)", "not waited for phase 1"}));
}

TEST(SimTiles, TwoCopiesToOnePlaceRace) {
  EXPECT_TRUE(tilesFault(
      [](Slots) {
        setUp(2);
        Copy{}();
        Copy{}();
      },
      {"a copy of 128 bytes", "races with a tile copy"}));
}

TEST(SimTiles, ACopyMustSuitItsMapAndItsDestination) {
  static Copy copy;
  const auto refused = [](const Copy &wrong, std::string_view cause, const Grid &grid = tiled()) {
    copy = wrong;
    return faults(
        [](Slots) {
          setUp();
          copy();
          wait();
        },
        {"thread (0, 0, 0)", cause}, grid);
  };
  EXPECT_TRUE(refused({.bytes = 64}, "box of shape (4, 8), which has 128 bytes"));
  EXPECT_TRUE(refused({.corner = {0, -2}}, "element -2 of a row"));
  EXPECT_TRUE(refused({.offset = 64}, "not aligned to 128"));
  EXPECT_TRUE(refused({.offset = kMbarriersAt}, "is out of bounds"));
  EXPECT_TRUE(refused({.offset = -kTileBytes}, "is out of bounds"));
  EXPECT_TRUE(refused({.slot = 0}, "no tensor map"));
  EXPECT_TRUE(refused({.rank = 1}, "1 coordinates for 2 axes"));
  Grid shifted = tiled();
  shifted.map->first.offset = 4;
  EXPECT_TRUE(refused({}, "array that is not aligned to 16", shifted));
  shifted.map->first.offset = 16;
  EXPECT_TRUE(refused({.corner = {4, 8}}, "slot 3 (512 bytes) is out of bounds", shifted));
}

TEST(SimTiles, ACopyRacesWithAWriteToItsSource) {
  Grid grid = tiled();
  grid.aliased = true;
  EXPECT_TRUE(faults(
      [](Slots s) {
        setUp();
        Copy{}();
        wait();
        store(s, 1, global(), 0);
      },
      {"a write", "slot 1", "races with a read"}, grid));
}

TEST(SimMbarriers, MustBeInitialisedBeforeABarrier) {
  EXPECT_TRUE(tilesFault([](Slots) { wait(); }, {"mbarrier at offset 512 is not initialised"}));
  EXPECT_TRUE(tilesFault([](Slots) { Copy{}(); }, {"mbarrier at offset 512 is not initialised"}));
  EXPECT_TRUE(tilesFault(
      [](Slots) {
        if (thread() == 0)
          initMbarrier(mbarrier(), 1);
        ballot(1);
        if (thread() == 1)
          wait();
      },
      {"offset 512", "races with a write by thread (0, 0, 0)"}));
}

TEST(SimMbarriers, AreAlignedAndDoNotSurviveAStore) {
  EXPECT_TRUE(tilesFault([](Slots) { initMbarrier(sharedAt(4), 1); }, {"is misaligned"}));
  EXPECT_TRUE(tilesFault(
      [](Slots s) {
        setUp();
        if (thread() == 0)
          store(s, kSharedSlot, kMbarriersAt / 4 + 1, 0);
        Copy{}();
      },
      {"has been overwritten"}));
}

TEST(SimMbarriers, APhaseNeedsExactlyItsArrivals) {
  static int arrivals;
  const rt::HostEntry twoCopies = [](Slots) {
    setUp(arrivals);
    Copy{}();
    Copy{.offset = kTileBytes}();
    wait();
  };
  arrivals = 3;
  EXPECT_TRUE(tilesFault(twoCopies, {"wait for phase 0", "can never end", "2 of 3 arrivals"}));
  arrivals = 1;
  EXPECT_TRUE(tilesFault(twoCopies, {"arrives on", "without having waited for phase 0"}));
}

TEST(SimMbarriers, AWaitCannotEndIfTheCopyFollowsABarrier) {
  EXPECT_TRUE(tilesFault(
      [](Slots) {
        setUp();
        if (thread() != 0)
          wait();
        barrier();
        Copy{}();
      },
      {"can never end", "0 of 1 arrivals"}));
}

TEST(SimMbarriers, ABlockWaitsForItsCopiesBeforeItExits) {
  static int arrivals;
  for (arrivals = 1; arrivals <= 2; ++arrivals)
    EXPECT_TRUE(tilesFault(
        [](Slots) {
          setUp(arrivals);
          Copy{}();
        },
        {"thread (0, 0, 0)", "block exits", "no thread has waited"}));
}

} // namespace
} // namespace fusec::test::sim
