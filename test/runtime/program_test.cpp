// Programs: their files, their description, and the checks on a run.
#include "fusec/program.h"
#include "runtime/core/hash.h"
#include "runtime/core/plan.h"
#include "test/runtime/add_plan.h"
#include "test/runtime/fake_driver.h"

namespace fusec::test {
namespace {

using Programs = RuntimeTest;
using View = Program::View;
using rt::Space;

/// Takes four floats in reverse, and a scalar.
rt::Plan savedPlan() {
  const rt::Launch launch{0,
                          {6, 2, 1},
                          {64, 1, 1},
                          2048,
                          {rt::Pointer{{Space::Argument, 0, -12, 16}, -12, false},
                           rt::Pointer{{Space::Arena, 0, 256, 16}, 256, true},
                           rt::Pointer{{Space::Result, 0, 0, 16}, 0, true}, rt::ScalarArgument{1},
                           rt::Immediate{4}, rt::FaultRecord{}},
                          3};
  return {.name = "scale",
          .arch = 90,
          .parameters = {{DType::Float32, {4}, {-1}, 4}, {.scalar = true}},
          .results = {{DType::Float32, {4}}},
          .kernels = {std::make_shared<rt::Kernel>(rt::Kernel{"k0", "key", ".version 8.0"})},
          .steps = {{launch, {"multiply", "loop", "a result", {"a.cpp:3"}, 16, 2048}}},
          .arenaBytes = 512,
          .source = "func.func"};
}

/// The same launch in two loops, whose turns it takes, and once more after them.
rt::Plan loopedPlan() {
  rt::Plan plan = savedPlan();
  rt::Step counted = plan.steps[0];
  std::vector<rt::KernelArgument> &arguments = std::get<rt::Launch>(counted.work).arguments;
  arguments.insert(arguments.end(), {rt::Turn{0}, rt::Turn{1}});
  const rt::Step inner{rt::Loop{5, {counted}}};
  plan.steps.insert(plan.steps.begin(), rt::Step{rt::Loop{3, {inner}}});
  return plan;
}

rt::Loop &loopIn(std::vector<rt::Step> &steps) { return std::get<rt::Loop>(steps[0].work); }

Program programOf(const rt::Plan &plan) { return Program(std::make_shared<rt::Plan>(plan)); }

/// The same, worked on the host by way of the arena.
Program runnable() {
  rt::Plan plan = savedPlan();
  plan.kind = rt::TargetKind::Reference;
  plan.kernels.clear();
  plan.steps[0].work = rt::HostCall{
      std::get<rt::Launch>(plan.steps[0].work).arguments, [](std::span<const uint64_t> slots) {
        const auto floats = [&](int slot) { return reinterpret_cast<float *>(slots[slot]); };
        for (uint64_t index = 0; index < slots[4]; ++index) {
          floats(1)[index] = floats(0)[3 - index];
          floats(2)[index] =
              floats(1)[index] * Scalar::from_bits(DType::Float32, slots[3]).as<float>();
        }
      }};
  return programOf(plan);
}

TEST_F(Programs, SurviveAFileAndExplainThemselves) {
  programOf(savedPlan()).save(path("p.fusec"));
  const Program program = Program::load(path("p.fusec"));
  EXPECT_EQ(program.to_bytes(), programOf(savedPlan()).to_bytes());
  EXPECT_EQ(program.plan()->parameters, savedPlan().parameters);
  EXPECT_TRUE(std::holds_alternative<rt::FaultRecord>(
      std::get<rt::Launch>(program.plan()->steps[0].work).arguments.back()));
  EXPECT_EQ(program.plan()->source, "func.func");
  EXPECT_EQ(program.kernels().at(0).ptx, ".version 8.0");
  EXPECT_EQ(program.explain().text,
            "scale for sm_90: 1 kernel, 1 launch, 2.0 KiB moved, 512 B of temporaries\n"
            "  1. k0: grid 6x2, block 64, cluster 3, 2.0 KiB shared\n"
            "     computes  multiply\n"
            "     from      a.cpp:3\n"
            "     schedule  loop\n"
            "     moves     16 B read, 2.0 KiB written\n"
            "     cut       a result\n"
            "  temporaries:\n"
            "     t1        16 B of uint8, from step 1 to step 1\n");
}

using Variants = FakeCudaTest;

TEST_F(Variants, ShareKernelsAndTheNewestThatRunsIsChosen) {
  auto variant = [](int arch, int64_t length) {
    rt::Plan plan = addPlan();
    plan.arch = arch;
    plan.parameters[0].shape = plan.results[0].shape = {length};
    return programOf(plan);
  };
  const std::string bytes =
      Program::merge({variant(70, 64), variant(80, 64), variant(90, 64), variant(70, 128)})
          .to_bytes();
  const Program program = Program::from_bytes(bytes);
  ASSERT_EQ(program.variants().size(), 4);
  EXPECT_EQ(program.variants()[0].plan()->kernels[0], program.variants()[3].plan()->kernels[0]);

  auto pick = [&](int64_t length) {
    return program.select({View{nullptr, DType::Int32, {length}}, 1}, device);
  };
  EXPECT_EQ(pick(64).target(), "sm_80");
  EXPECT_EQ(pick(128).target(), "sm_70");
  EXPECT_TRUE(fails(
      ErrorKind::Usage, [&] { pick(5); },
      {"no variant for (int32 (5,), a number) on sm_80", "(int32 (128,), a number) on sm_70"}));
  EXPECT_TRUE(
      fails(ErrorKind::Usage, [&] { Program::merge({program, variant(80, 64)}); }, {"twice"}));
  EXPECT_TRUE(fails(ErrorKind::Usage, [] { Program::merge({}); }, {"at least one"}));
}

TEST_F(Programs, AnyTruncationOrChangedByteIsRefused) {
  const std::string whole = programOf(savedPlan()).to_bytes();
  const auto load = [](const std::string &bytes) { return [=] { Program::from_bytes(bytes); }; };
  for (size_t at = 0; at < whole.size(); ++at) {
    EXPECT_TRUE(
        fails(ErrorKind::Usage, load(whole.substr(0, at)), {at < 8 ? "not a" : "truncated"}));
    std::string changed = whole;
    changed[at] ^= 4;
    EXPECT_TRUE(fails(ErrorKind::Usage, load(changed), {at == 8 ? "version 5" : "Program"}));
  }
  EXPECT_TRUE(fails(ErrorKind::Usage, load(whole + "x"), {"after its end"}));
}

TEST_F(Programs, ABadBodyWithAGoodChecksumLoadsWholeOrIsRefused) {
  constexpr size_t kChecksumAt = 12;
  constexpr size_t kBodyAt = 52;
  const std::string whole = programOf(loopedPlan()).to_bytes();
  for (size_t at = kBodyAt; at < whole.size(); ++at) {
    for (const char byte : {'\1', '\x7f', '\xff'}) {
      std::string changed = whole;
      changed[at] = byte;
      changed.replace(kChecksumAt, rt::kHashDigits, rt::hashHex(changed.substr(kBodyAt)));
      try {
        const Program program = Program::from_bytes(changed);
        EXPECT_EQ(program.to_bytes(), changed);
        EXPECT_FALSE(program.explain().text.empty());
      } catch (const Error &error) {
        EXPECT_EQ(error.kind(), ErrorKind::Usage);
      }
    }
  }
}

TEST_F(Programs, IndicesAndSizesAreValidated) {
  const auto refused = [](void (*spoil)(rt::Plan &, rt::Launch &), std::string_view cause) {
    rt::Plan plan = savedPlan();
    spoil(plan, std::get<rt::Launch>(plan.steps[0].work));
    return fails(ErrorKind::Usage, [&] { Program::from_bytes(programOf(plan).to_bytes()); },
                 {cause});
  };
  EXPECT_TRUE(refused([](auto &, auto &launch) { launch.kernel = 1; }, "kernel 1, but has 1"));
  EXPECT_TRUE(refused([](auto &, auto &launch) { launch.grid[1] = 65536; }, "along y"));
  EXPECT_TRUE(refused([](auto &, auto &launch) { launch.cluster = 0; }, "clusters of 0"));
  EXPECT_TRUE(refused([](auto &, auto &launch) { launch.cluster = 4; }, "divide the 6 blocks"));
  EXPECT_TRUE(
      refused([](auto &, auto &launch) { launch.cluster = launch.grid[0] = 17; }, "at most 16"));
  EXPECT_TRUE(refused([](auto &plan, auto &) { plan.arenaBytes = 271; }, "outside its memory"));
  EXPECT_TRUE(refused([](auto &plan, auto &) { plan.parameters[0].strides = {1}; }, "outside"));
  EXPECT_TRUE(refused([](auto &plan, auto &) { plan.results[0].into = 1; }, "as an array"));
  EXPECT_TRUE(refused(
      [](auto &, auto &launch) { std::get<rt::Pointer>(launch.arguments[0]).written = true; },
      "writes argument 0"));
  EXPECT_TRUE(fails(ErrorKind::Usage, [] { (void)runnable().to_bytes(); }, {"cannot save"}));
}

TEST_F(Programs, LoopsSurviveAFileAndCountEveryTurn) {
  programOf(loopedPlan()).save(path("p.fusec"));
  const Program program = Program::load(path("p.fusec"));
  EXPECT_EQ(program.to_bytes(), programOf(loopedPlan()).to_bytes());
  EXPECT_EQ(program.launches(), 16);
  ASSERT_EQ(program.steps().size(), 2);
  EXPECT_EQ(program.steps()[0].runs, 15);
  EXPECT_EQ(program.steps()[1].runs, 1);
  EXPECT_TRUE(program.explain().text.starts_with(
      "scale for sm_90: 1 kernel, 16 launches, 32.2 KiB moved, 512 B of temporaries\n"
      "  3 times:\n"
      "    5 times:\n"
      "      1. k0: grid 6x2"))
      << program.explain();
}

TEST_F(Programs, ACountOfLaunchesDoesNotOverflow) {
  constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
  rt::Plan plan = loopedPlan();
  loopIn(plan.steps).count = kMost;
  EXPECT_EQ(programOf(plan).launches(), kMost);
}

TEST_F(Programs, LoopsAndTheirStepsAreValidated) {
  const auto refused = [](void (*spoil)(rt::Loop &, rt::Launch &), std::string_view cause) {
    rt::Plan plan = loopedPlan();
    rt::Loop &inner = loopIn(loopIn(plan.steps).steps);
    spoil(inner, std::get<rt::Launch>(inner.steps[0].work));
    return fails(ErrorKind::Usage, [&] { Program::from_bytes(programOf(plan).to_bytes()); },
                 {cause});
  };
  EXPECT_TRUE(refused([](auto &loop, auto &) { loop.count = 0; }, "a loop has 0 turns"));
  EXPECT_TRUE(refused([](auto &loop, auto &) { loop.count = -1; }, "a loop has -1 turns"));
  EXPECT_TRUE(refused([](auto &, auto &launch) { launch.kernel = 1; }, "kernel 1, but has 1"));
  EXPECT_TRUE(refused([](auto &, auto &launch) { launch.arguments.back() = rt::Turn{2}; },
                      "turn of loop 2, but is within 2"));
  EXPECT_TRUE(refused([](auto &, auto &launch) { launch.arguments.back() = rt::Turn{-1}; },
                      "turn of loop -1"));
  EXPECT_TRUE(refused(
      [](auto &loop, auto &) {
        for (int depth = 0; depth < 300; ++depth)
          loop.steps = {rt::Step{rt::Loop{1, loop.steps}}};
      },
      "nested too deeply"));
}

TEST_F(Programs, AStepIsToldTheTurnOfEachLoopAroundIt) {
  const DeviceScope scope(Device("reference"));
  std::vector<uint64_t> seen;
  const rt::Step note{
      rt::HostCall{{rt::Turn{0}, rt::Turn{1}}, [&](std::span<const uint64_t> slots) {
                     seen.push_back(10 * slots[0] + slots[1]);
                   }}};
  const rt::Step nest{rt::Loop{2, {{rt::Loop{3, {note}}}, {rt::Loop{1, {note}}}}}};
  programOf({.name = "nest", .kind = rt::TargetKind::Reference, .steps = {nest}}).run({}, {});
  EXPECT_EQ(seen, (std::vector<uint64_t>{0, 1, 2, 0, 10, 11, 12, 10}));
}

TEST_F(Programs, RunOnlyOnWhatTheyWerePlannedFor) {
  const DeviceScope scope(Device("reference"));
  alignas(16) float memory[12] = {1, 2, 3, 4};
  const View in{memory + 3, DType::Float32, {4}, {-1}};
  const View out{memory + 4, DType::Float32, {4}};
  const Program program = runnable();
  program.run({in, 0.5}, {out});
  EXPECT_EQ(std::vector(memory + 4, memory + 9), (std::vector<float>{2, 1.5, 1, 0.5, 0}));

  const auto refused = [&](const std::vector<Program::Argument> &arguments, const View &output,
                           std::string_view cause) {
    return fails(ErrorKind::Usage, [&] { program.run(arguments, {output}); }, {"scale", cause});
  };
  EXPECT_TRUE(refused({in}, out, "takes 2 arguments and 1 outputs, but got 1 and 1"));
  EXPECT_TRUE(refused({in, in}, out, "argument 1 must be a Scalar"));
  EXPECT_TRUE(refused({out, 1}, out, "argument 0 has strides (1,)"));
  EXPECT_TRUE(refused({in, 1}, {memory + 4, DType::Float32, {5}}, "(5,), but the program was"));
  EXPECT_TRUE(refused({in, 1}, {memory + 4, DType::Int32, {4}}, "output 0 is int32"));
  EXPECT_TRUE(refused({in, 1}, {memory + 5, DType::Float32, {4}}, "aligned to 16"));
  EXPECT_TRUE(refused({in, 1}, {nullptr, DType::Float32, {4}}, "is null"));
  EXPECT_TRUE(refused({in, 1}, {memory, DType::Float32, {4}}, "overlaps argument 0"));
  EXPECT_TRUE(fails(ErrorKind::Usage, [&] { programOf(savedPlan()).run({in, 1}, {out}); },
                    {"compiled for sm_90, and cannot run on reference",
                     "Run it on a device for sm_90", "link the compiler"}));
}

} // namespace
} // namespace fusec::test
