// Sharded arrays from C++, in an application that starts MPI itself. Every rank runs every test.
#include "test/api/support.h"

#include <fusec/mpi.h>

namespace fusec::test {
namespace {

int rankIn(MPI_Comm comm = MPI_COMM_WORLD) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

int ranksIn(MPI_Comm comm = MPI_COMM_WORLD) {
  int ranks = 0;
  MPI_Comm_size(comm, &ranks);
  return ranks;
}

TEST(Sharded, AJitStencilWritesItsArgument) {
  auto step = jit([](Array u, double rate) {
    u.at(range(1, -1)) += rate * (u(range(0, -2)) - 2 * u(range(1, -1)) + u(range(2, {})));
  });
  const Array whole = upload(scattered(90), {30, 3}), u = mpi::shard(whole);
  for (int turn = 0; turn < 3; ++turn) {
    step(u, 0.25);
    step(whole, 0.25);
  }
  EXPECT_TRUE(mpi::shard_of(u));
  EXPECT_HOLDS(u, whole.to_vector<double>());
}

TEST(Sharded, WorksOnTheApplicationsCommunicator) {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rankIn() % 2, 0, &half);
  const Array x = mpi::from_local(full({rankIn(half) + 1}, 2.0), half);
  const int ranks = ranksIn(half);
  EXPECT_EQ(x.shape(), Shape{ranks * (ranks + 1) / 2});
  EXPECT_HOLDS(sum(x), {ranks * (ranks + 1.0)});
  EXPECT_EQ(mpi::local(x).shape(), Shape{rankIn(half) + 1});
  MPI_Comm_free(&half);
}

TEST(Sharded, AnArrayThatIsCreatedShardedIsNeverWhole) {
  const int64_t rows = int64_t{256} * ranksIn(), share = int64_t{256} * 256 * 4;
  trim_memory();
  // A share of the result and of the field, the halos, and the rounding of their sizes.
  set_memory_limit(memory_usage().reserved + 5 * share / 2);
  const Array weights = sin(arange(0, rows, 1, kF32))(all, newaxis) + arange(0, 256, 1, kF32);
  const Array x = mpi::shard(random::uniform({rows, 256}, {.dtype = kF32, .seed = 1}));
  eval(x);
  const Array y = weights * roll(x, 1, 0) + weights * roll(x, -1, 0);
  eval(y);
  set_memory_limit(std::nullopt);
  const Array whole = random::uniform({rows, 256}, {.dtype = kF32, .seed = 1});
  EXPECT_HOLDS(y, (weights * roll(whole, 1, 0) + weights * roll(whole, -1, 0)).to_vector<double>());
}

TEST(Sharded, ErrorsNameTheCall) {
  const Array x = mpi::shard(counting({8, 2}));
  EXPECT_REFUSED(sort(x, 0), "sort", "shape (8, 2) is sharded along axis 0", "mpi.gather");
  EXPECT_REFUSED(x.data(), "data", "mpi.local");
  EXPECT_REFUSED(mpi::shard(x(0, 0)), "shard", "no first axis");
}

TEST(Helpers, AReadyArrayGoesToMpi) {
  if (onGpu() && !mpi::takes_device_pointers())
    GTEST_SKIP() << "this MPI cannot read a GPU's memory";
  const Array x = counting({3}) + 1;
  MPI_Allreduce(MPI_IN_PLACE, mpi::ready(x), 3, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  EXPECT_HOLDS(x / ranksIn(), {1, 2, 3});
}

TEST(Helpers, DevicePointersNeedEveryRank) {
  const Settings &before = settings();
  for (const bool everyRank : {true, false}) {
    Settings wanted = before;
    wanted.mpi_direct = everyRank || rankIn() > 0 ? "on" : "off";
    configure(wanted);
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    EXPECT_EQ(mpi::takes_device_pointers(comm), everyRank);
    if (everyRank)
      mpi::require_device_pointers(comm);
    else
      EXPECT_REFUSED(mpi::require_device_pointers(comm), "does not take pointers");
    if (!onGpu()) {
      const Array x = mpi::shard(counting({ranksIn()}), comm);
      eval(x);
      const int64_t staged = mpi::traffic().staged_bytes;
      eval(roll(x, 1, 0));
      const bool stages = !everyRank && ranksIn() > 1 && default_device().name().starts_with("sim");
      EXPECT_EQ(mpi::traffic().staged_bytes - staged, stages ? 8 : 0);
    }
    MPI_Comm_free(&comm);
  }
  configure(before);
}

TEST(Helpers, TheLauncherGivesTheLocalRank) {
  EXPECT_EQ(mpi::local_rank(), rankIn());
  const Device bound = mpi::bind_device();
  EXPECT_EQ(bound, default_device());
}

} // namespace
} // namespace fusec::test

int main(int count, char **arguments) {
  MPI_Init(&count, &arguments);
  testing::InitGoogleTest(&count, arguments);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
