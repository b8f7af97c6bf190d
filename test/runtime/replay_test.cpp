// CUDA graphs: ours, their conditional nodes, and those that the application captures. Each test
// runs on the fake driver, and on a GPU where there is one.
#include "fusec/memory.h"
#include "fusec/program.h"
#include "runtime/cuda/cuda_backend.h"
#include "test/runtime/add_plan.h"
#include "test/runtime/fake_driver.h"
#include "test/runtime/fake_graphs.h"

namespace fusec::test {
namespace {

enum class Card : uint8_t { Fake, Real };

/// The low byte of the first int.
const rt::Pointer kCondition{{rt::Space::Argument, 0, 0, 1}, 0};

rt::Step adding(rt::KernelArgument amount) {
  rt::Step step = addPlan().steps.front();
  std::get<rt::Launch>(step.work).arguments.front() = std::move(amount);
  return step;
}

rt::Step adding(int amount) { return adding(rt::Immediate{static_cast<uint32_t>(amount)}); }
rt::Step addingTheScalar() { return adding(rt::ScalarArgument{1}); }

Program programOf(std::vector<rt::Step> steps) {
  rt::Plan plan = addPlan();
  plan.steps = std::move(steps);
  return Program(std::make_shared<rt::Plan>(std::move(plan)));
}

class Replays : public FakeCudaTest, public testing::WithParamInterface<Card> {
protected:
  void SetUp() override {
    if (GetParam() == Card::Real && gpu_count() == 0)
      GTEST_SKIP() << rt::whyNoGpu();
    functions = GetParam() == Card::Real ? rt::systemDriver().functions : withGraphs(driver());
    if (!functions.hasGraphs())
      GTEST_SKIP() << "this driver has no conditional nodes";
    gpu = rt::makeCudaBackend(functions, 0);
    stream = Stream(Device(*gpu));
  }

  void TearDown() override {
    stream = current_stream(device);
    if (gpu)
      trim_memory(Device(*gpu));
  }

  /// 64 ints, of which the first is `first` and the others are 0.
  [[nodiscard]] Allocation ints(int first) const {
    const std::array<int, 64> values{first};
    Allocation memory(sizeof values, stream);
    copy_to_device(memory.data(), values.data(), sizeof values, stream);
    return memory;
  }

  [[nodiscard]] int lastOf(const Allocation &memory) const {
    int last = 0;
    copy_to_host(&last, static_cast<int *>(memory.data()) + 63, sizeof last, stream);
    return last;
  }

  void enqueue(const Program &program, const Allocation &memory, int scalar = 0) const {
    program.run({Program::View{memory.data(), DType::Int32, {64}}, scalar}, {}, stream);
  }

  /// How much one run adds in all.
  [[nodiscard]] int added(const Program &program, int first, int scalar = 0) const {
    const Allocation memory = ints(first);
    enqueue(program, memory, scalar);
    return lastOf(memory);
  }

  /// The application's graph of what `work` enqueues.
  std::shared_ptr<CUgraphExec_st> capture(const std::function<void()> &work) {
    auto *handle = static_cast<CUstream>(stream.handle());
    const StreamScope scope(stream);
    EXPECT_EQ(functions.streamBeginCapture(handle, CU_STREAM_CAPTURE_MODE_GLOBAL), CUDA_SUCCESS);
    work();
    CUgraph graph = nullptr;
    CUgraphExec instance = nullptr;
    EXPECT_EQ(functions.streamEndCapture(handle, &graph), CUDA_SUCCESS);
    EXPECT_EQ(functions.graphInstantiate(&instance, graph, 0), CUDA_SUCCESS);
    return {instance, [this, graph](CUgraphExec owned) {
              functions.graphExecDestroy(owned);
              functions.graphDestroy(graph);
            }};
  }

  void launch(const std::shared_ptr<CUgraphExec_st> &graph) const {
    EXPECT_EQ(functions.graphLaunch(graph.get(), static_cast<CUstream>(stream.handle())),
              CUDA_SUCCESS);
  }

  rt::Driver functions;
  std::unique_ptr<rt::Backend> gpu;
};

TEST_P(Replays, SeveralLaunchesBecomeAGraphThatFollowsItsArguments) {
  const Program program = programOf({addingTheScalar(), adding(100), addingTheScalar()});
  const std::array memories{ints(0), ints(0)};
  const Stats before = stats();
  for (int run = 1; run <= 6; ++run)
    enqueue(program, memories[run % 2], run);
  EXPECT_EQ(lastOf(memories[0]), 300 + 2 * (2 + 4 + 6));
  EXPECT_EQ(lastOf(memories[1]), 300 + 2 * (1 + 3 + 5));
  EXPECT_EQ(stats().replays, before.replays + 4);
  EXPECT_EQ(stats().launches, before.launches + 18);
}

TEST_P(Replays, OneLaunchNeedsNoGraphAndASettingRefusesAll) {
  const Program one = programOf({adding(1)}), two = programOf({adding(1), adding(1)});
  const int64_t before = stats().replays;
  for (int run = 0; run < 4; ++run)
    EXPECT_EQ(added(one, 0), 1);
  set(&Settings::graphs, false);
  for (int run = 0; run < 4; ++run)
    EXPECT_EQ(added(two, 0), 2);
  EXPECT_EQ(stats().replays, before);
}

TEST_P(Replays, ALoopGivesEachNodeItsTurnWhetherOrNotItFitsInAGraph) {
  for (const int turns : {10, 2000}) {
    const Program program =
        programOf({{rt::Loop{turns, {adding(rt::Turn{0}), addingTheScalar()}}}});
    for (int run = 0; run < 4; ++run)
      EXPECT_EQ(added(program, 0, run), turns * (turns - 1) / 2 + turns * run);
  }
}

TEST_P(Replays, ConditionsAreDecidedWithoutTheHostUnlessGraphsAreOff) {
  const Program counting = programOf({{rt::While{kCondition, {adding(-1)}}}, addingTheScalar()});
  // The first side clears the condition, which must not let the second run too.
  const Program choosing = programOf({{rt::Branch{kCondition, {adding(-1)}, {addingTheScalar()}}}});
  for (const bool graphs : {true, false}) {
    set(&Settings::graphs, graphs);
    const int64_t before = stats().replays;
    for (const int first : {5, 0, 200})
      EXPECT_EQ(added(counting, first, 1000 + first), 1000);
    EXPECT_EQ(added(choosing, 1, 7), -1);
    EXPECT_EQ(added(choosing, 0, 8), 8);
    EXPECT_EQ(stats().replays - before, graphs ? 5 : 0);
  }
}

TEST_P(Replays, ConditionsNest) {
  const rt::Step either{rt::Branch{kCondition, {{rt::Loop{2, {adding(-1)}}}}, {}}};
  const Program program = programOf({{rt::While{kCondition, {either}}}});
  EXPECT_EQ(added(program, 10), -10);
  EXPECT_EQ(added(program, 4), -4);
}

TEST_P(Replays, ARunJoinsTheApplicationsCapture) {
  const Program program =
      programOf({adding(3), {rt::While{kCondition, {adding(-1)}}}, adding(256), adding(256)});
  EXPECT_EQ(added(program, 0), 512);
  const Allocation memory = ints(0);
  const auto graph = capture([&] {
    enqueue(program, memory);
    EXPECT_TRUE(fails(ErrorKind::Usage, [&] { std::ignore = lastOf(memory); }, {"captured"}));
  });
  EXPECT_EQ(lastOf(memory), 0);
  launch(graph);
  launch(graph);
  EXPECT_EQ(lastOf(memory), 1024);
}

TEST_P(Replays, MemoryThatACapturedGraphUsesIsNotHandedOutAgain) {
  const Program program = programOf({adding(1)});
  EXPECT_EQ(added(program, 0), 1);
  std::optional<Allocation> used = ints(0);
  const auto graph = capture([&] { enqueue(program, *used); });
  used.reset();
  const Allocation other = ints(0);
  launch(graph);
  EXPECT_EQ(lastOf(other), 0);
}

INSTANTIATE_TEST_SUITE_P(On, Replays, testing::Values(Card::Fake, Card::Real),
                         [](const auto &info) {
                           return info.param == Card::Fake ? "Fake" : "Gpu";
                         });

TEST_P(Replays, GraphsAndEventsOutliveALostContextUntilExit) {
  if (gpu_count() > 0)
    GTEST_SKIP() << "only the fake can lose its context, and a child of a GPU's user has none";
  for (const CUresult loss : {CUDA_ERROR_CONTEXT_IS_DESTROYED, CUDA_ERROR_DEINITIALIZED})
    EXPECT_TRUE(childSucceeds(startChild([&]() -> bool {
      // This runs after the destructors below. It spares the child a check for leaks, which would
      // find the memory of its parent's threads.
      static bool passed = false;
      if (std::atexit([] { std::_Exit(passed ? 0 : 1); }) != 0)
        return false;
      static const Stream own{Device(*gpu)};
      static const Event event(own);
      static const Allocation memory = ints(0);
      static const Program program = programOf({adding(1), adding(2), adding(3)});
      const int64_t before = stats().replays;
      for (int run = 0; run < 4; ++run)
        enqueue(program, memory);
      card().contextResult = loss;
      const bool refused = fails(ErrorKind::Device, [&] { enqueue(program, memory); }, {"cuda:0"});
      passed = refused && stats().replays > before;
      std::exit(1);
    })));
}

} // namespace
} // namespace fusec::test
