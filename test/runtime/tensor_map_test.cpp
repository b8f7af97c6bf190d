// Tensor maps: their limits, their place in a Program, and what the driver is given.
#include "fusec/program.h"
#include "runtime/core/tensor_maps.h"
#include "runtime/cuda/cuda_backend.h"
#include "test/runtime/fake_driver.h"

namespace fusec::test {
namespace {

using rt::Space;
using rt::suitsTileCopies;
using enum DType;

constexpr int64_t kArgumentBytes = 4096;

/// Its argument is 1024 floats, into which both maps lead.
rt::Plan mappedPlan() {
  const rt::Buffer whole{Space::Argument, 0, 0, kArgumentBytes};
  const rt::Launch launch{
      .arguments = {rt::Immediate{7},
                    rt::TensorMap{{whole, 32}, Float32, {3, 5, 18}, {200, 20, 1}, {1, 2, 8}},
                    rt::TensorMap{{whole, 0}, BFloat16, {100}, {1}, {64}}}};
  return {.name = "tiled",
          .arch = 90,
          .parameters = {{Float32, {1024}, {1}}},
          .kernels = {std::make_shared<rt::Kernel>(rt::Kernel{"k0", "key", ".version 8.0"})},
          .steps = {{launch}}};
}

std::vector<rt::KernelArgument> &argumentsOf(rt::Plan &plan) {
  return std::get<rt::Launch>(plan.steps[0].work).arguments;
}
rt::TensorMap &firstMapOf(rt::Plan &plan) { return std::get<rt::TensorMap>(argumentsOf(plan)[1]); }

rt::Plan reloaded(const rt::Plan &plan) {
  return *Program::from_bytes(Program(std::make_shared<rt::Plan>(plan)).to_bytes()).plan();
}

TEST(TensorMaps, HaveOneToFiveAxesOfWhichTheLastIsDense) {
  EXPECT_TRUE(suitsTileCopies(Float32, {3}, {1}, {4}));
  EXPECT_TRUE(suitsTileCopies(Int8, {2, 2, 2, 2, 2}, {128, 64, 32, 16, 1}, {1, 1, 1, 1, 16}));
  EXPECT_FALSE(suitsTileCopies(Float32, {}, {}, {}));
  EXPECT_FALSE(suitsTileCopies(Int8, Shape(6, 1), {16, 16, 16, 16, 16, 1}, {1, 1, 1, 1, 1, 16}));
  EXPECT_FALSE(suitsTileCopies(Float32, {8, 8}, {1}, {4, 4}));
  EXPECT_FALSE(suitsTileCopies(Float32, {8, 8}, {8, 1}, {4}));
  EXPECT_FALSE(suitsTileCopies(Float32, {8}, {4}, {4}));
  EXPECT_FALSE(suitsTileCopies(Float32, {0}, {1}, {4}));
  EXPECT_FALSE(suitsTileCopies(Float32, {int64_t{1} << 32}, {1}, {4}));
  EXPECT_FALSE(suitsTileCopies(Complex128, {8}, {1}, {4}));
}

TEST(TensorMaps, RowsArePositiveMultiplesOf16BytesApart) {
  EXPECT_TRUE(suitsTileCopies(Float64, {8, 5}, {6, 1}, {2, 2}));
  for (const int64_t stride : Strides{6, 0, -8, int64_t{1} << 38})
    EXPECT_FALSE(suitsTileCopies(Float32, {8, 5}, {stride, 1}, {2, 4})) << stride;
}

TEST(TensorMaps, ABoxIsSmallAndHasRowsOfWholeUnits) {
  EXPECT_TRUE(suitsTileCopies(Float16, {8, 8}, {8, 1}, {256, 256}));
  for (const Shape &box : {Shape{257, 4}, {1, 260}, {0, 4}, {4, 6}, {256, 256}})
    EXPECT_FALSE(suitsTileCopies(Float32, {8, 8}, {8, 1}, box)) << box[0] << " by " << box[1];
}

TEST(TensorMaps, AreForRecentCardsAndSim) {
  for (const int arch : {70, 89, 90, 100, 120})
    EXPECT_EQ(rt::targetForArch(arch).copiesTiles, arch >= 90) << arch;
  EXPECT_TRUE(rt::targetOf(Device("sim")).copiesTiles);
  EXPECT_TRUE(rt::targetOf(Device("sim-tiny")).copiesTiles);
  EXPECT_FALSE(rt::targetOf(Device("cpu")).copiesTiles);
}

TEST(TensorMaps, SurviveSaving) {
  rt::Plan plan = reloaded(mappedPlan());
  const rt::TensorMap &map = firstMapOf(plan);
  EXPECT_EQ(map.first.offset, 32);
  EXPECT_EQ(map.first.buffer.bytes, kArgumentBytes);
  EXPECT_EQ(map.shape, (Shape{3, 5, 18}));
  EXPECT_EQ(map.strides, (Strides{200, 20, 1}));
  EXPECT_EQ(map.box, (Shape{1, 2, 8}));
  EXPECT_EQ(std::get<rt::TensorMap>(argumentsOf(plan)[2]).dtype, BFloat16);
}

TEST(TensorMaps, AreValidatedOnLoading) {
  const auto refused = [](void (*spoil)(rt::Plan &, rt::TensorMap &), std::string_view cause) {
    rt::Plan plan = mappedPlan();
    spoil(plan, firstMapOf(plan));
    return fails(ErrorKind::Usage, [&] { reloaded(plan); }, {"Program is invalid", cause});
  };
  EXPECT_TRUE(refused([](auto &, auto &map) { map.box[2] = 6; }, "boxes of (1, 2, 6)"));
  EXPECT_TRUE(refused([](auto &, auto &map) { map.strides.clear(); }, "strides ()"));
  EXPECT_TRUE(refused([](auto &, auto &map) { map.shape[0] = 6; }, "takes 4392 bytes at 32"));
  EXPECT_TRUE(refused([](auto &, auto &map) { map.first.offset = -16; }, "at -16 from a buffer"));
  EXPECT_TRUE(refused([](auto &, auto &map) { map.first.offset = 8; }, "starts 8 bytes into"));
  EXPECT_TRUE(refused([](auto &, auto &map) { map.first.buffer.index = 1; }, "argument 1"));
  EXPECT_TRUE(
      refused([](auto &plan, auto &) { plan.parameters[0].alignment = 8; }, "aligned to 8"));
  EXPECT_TRUE(refused(
      [](auto &plan, auto &map) {
        plan.results = {{Float32, {1024}, 0}};
        map.first.written = true;
      },
      "can only be read"));
  EXPECT_TRUE(refused(
      [](auto &plan, auto &map) { argumentsOf(plan) = std::vector<rt::KernelArgument>(33, map); },
      "33 tensor maps"));
}

class FakeHopper : public FakeCudaTest {
protected:
  FakeHopper() { card().arch = 90; }

  /// Returns the address of the argument.
  static uint64_t run(const rt::Driver &functions) {
    const auto hopper = rt::makeCudaBackend(functions, 0);
    const Stream own = current_stream(Device(*hopper));
    // The fake's kernels do nothing, so any memory will do.
    alignas(rt::kVectorBytes) static float memory[1024];
    Program(std::make_shared<rt::Plan>(mappedPlan()))
        .run({Program::View{memory, Float32, {1024}}}, {}, own);
    return reinterpret_cast<uint64_t>(memory);
  }
};

TEST_F(FakeHopper, MapsAreEncodedInnermostFirstAndPassedByValue) {
  card().mapParameters = {1, 2};
  const uint64_t address = run(driver());
  EXPECT_EQ(card().launchParameter, 7U);
  ASSERT_EQ(card().launchMaps.size(), 2U);
  EXPECT_EQ(card().launchMaps[0], (FakeTensorMap{.type = CU_TENSOR_MAP_DATA_TYPE_UINT32,
                                                 .rank = 3,
                                                 .address = address + 32,
                                                 .extents = {18, 5, 3},
                                                 .strides = {80, 800},
                                                 .box = {8, 2, 1}}));
  EXPECT_EQ(card().launchMaps[1], (FakeTensorMap{.type = CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                                 .rank = 1,
                                                 .address = address,
                                                 .extents = {100},
                                                 .box = {64}}));
}

TEST_F(FakeHopper, AMapThatTheDriverRefusesStopsTheLaunch) {
  rt::Driver refusing = driver();
  refusing.tensorMapEncodeTiled = [](auto...) { return CUDA_ERROR_INVALID_VALUE; };
  EXPECT_TRUE(
      fails(ErrorKind::Device, [&] { run(refusing); }, {"cuTensorMapEncodeTiled", "kernel k0"}));
  EXPECT_EQ(card().launchParameter, 0U);
}

TEST_F(FakeHopper, MapsNeedBothTheCardAndTheDriver) {
  EXPECT_FALSE(backend->target().copiesTiles);
  EXPECT_TRUE(rt::makeCudaBackend(driver(), 0)->target().copiesTiles);
  rt::Driver old = driver();
  old.tensorMapEncodeTiled = nullptr;
  EXPECT_TRUE(fails(ErrorKind::Usage, [&] { run(old); },
                    {"kernel k0 copies tiles", "cuda:0 cannot", "Compile tiled"}));
}

} // namespace
} // namespace fusec::test
