// The pipeline as a whole: the fallback, the keys of kernels, and plans for older cards.
#include "compiler/pipeline/pipeline.h"

#include "test/api/schedule_support.h"

#include <set>

namespace fusec::test {
namespace {

/// Plans outlive a test, so each one has sizes of its own.
class Fallback : public testing::Test {
protected:
  void SetUp() override {
    allow(true);
    compiler::makeKernelsFailForTesting(true);
  }
  void TearDown() override {
    compiler::makeKernelsFailForTesting(false);
    configure(before_);
  }

  static void allow(bool fallback) {
    Settings wanted = settings();
    wanted.fallback = fallback;
    wanted.log = "warning";
    configure(wanted);
  }

private:
  Settings before_ = settings();
  DeviceScope scope_{Device("sim")};
};

TEST_F(Fallback, GivesTheValuesWithOneWarningAndACount) {
  const Input x({7, 30});
  const auto centre = jit([](Array a) { return a - sum(a, 1, keepdims); });
  const Doubles expected = tabulate(7, 30, [&](int64_t i, int64_t j) {
    return x(i, j) - total(30, [&](int64_t k) { return x(i, k); });
  });
  const int64_t before = stats().fallbacks;
  testing::internal::CaptureStderr();
  EXPECT_HOLDS(centre(x.array), expected);
  EXPECT_HOLDS(centre(x.array), expected);
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::MatchesRegex("fusec: warning: kernel [^\n]* did not compile[^\n]*\n"));
  EXPECT_EQ(stats().fallbacks, before + 1);
}

TEST_F(Fallback, WarnsOnceForAKernelThatTwoFusionsShare) {
  const Input x({4096});
  const Input y({6000});
  const auto twice = jit([](Array a, Array b) { return std::tuple(a + a, b + b); });
  const int64_t before = stats().fallbacks;
  testing::internal::CaptureStderr();
  const auto [first, second] = twice(x.array, y.array);
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::MatchesRegex("fusec: warning: kernel [^\n]* did not compile[^\n]*\n"));
  EXPECT_EQ(stats().fallbacks, before + 2);
  EXPECT_HOLDS(first, tabulate(4096, [&](int64_t i) { return 2 * x[i]; }));
  EXPECT_HOLDS(second, tabulate(6000, [&](int64_t i) { return 2 * y[i]; }));
}

TEST_F(Fallback, UpdatesSlicesInPlace) {
  const Input x({100});
  jit([](Array a) {
    a.at(range(10, 20)) += a(range(11, 21));
    a.at(range(90, {}, 2)) = 77;
  })(flip(x.array));
  EXPECT_HOLDS(flip(x.array), tabulate(100, [&](int64_t i) {
                 return i >= 90 && i % 2 == 0 ? 77
                                              : x[99 - i] + (i >= 10 && i < 20 ? x[98 - i] : 0);
               }));
}

TEST_F(Fallback, BuildsAWideConcatenationPieceByPiece) {
  const Input x({3, 5});
  Arrays parts;
  for (int k = 0; k < 20; ++k)
    parts.push_back(x.array + k);
  EXPECT_HOLDS(concat(parts, 1), tabulate(3, 100, [&](int64_t i, int64_t j) {
                 return x(i, j % 5) + static_cast<int>(j / 5);
               }));
}

TEST_F(Fallback, StandsInForBothKernelsOfASplitReduction) {
  const Input x({400'000});
  const int64_t before = stats().fallbacks;
  EXPECT_HOLDS(sum(x.array), {total(400'000, [&](int64_t i) { return x[i]; })});
  EXPECT_EQ(stats().fallbacks, before + 1);
}

TEST_F(Fallback, IsAnErrorWhenOffAndNothingIsLost) {
  allow(false);
  const Input x({11});
  const Array y = x.array * 2;
  EXPECT_THAT([&] { eval(y); },
              testing::Throws<Error>(
                  AllOf(testing::Property(&Error::kind, ErrorKind::Internal),
                        testing::Property(&Error::what, HasSubstr("compiling kernel")))));
  compiler::makeKernelsFailForTesting(false);
  EXPECT_HOLDS(y, tabulate(11, [&](int64_t i) { return x[i] * 2; }));
}

std::string keyOf(std::string_view target, const Spec &spec) {
  const Program program = jit([](Array x) { return x + x; }).compile(target, spec);
  return program.plan()->kernels.at(0)->key;
}

TEST(KernelKey, FollowsTheDTypeAndTheTargetButNotTheSize) {
  std::set<std::string> keys;
  for (const char *target : {"sm_80", "sm_90", "sim", "cpu"})
    for (const DType dtype : {kF32, kI32, DType::Float16, DType::BFloat16})
      EXPECT_TRUE(keys.insert(keyOf(target, {{4096}, dtype})).second) << target << name(dtype);
  EXPECT_EQ(keyOf("sm_90", {{4096}, kF32}), keyOf("sm_90", {{6000}, kF32}));
}

// An H100 would give each of these rows a cluster.
TEST(OlderCards, TheirPlansGiveTheValuesOnTheSimulator) {
  const DeviceScope scope(Device("sim"));
  const compiler::Text text{R"(
      func.func @centre(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
        %0 = fuse.reduce sum %x axes [1] keepdims : tensor<?x?xf32>
        %1 = fuse.map subtract %x, %0 : tensor<?x?xf32>, tensor<?x1xf32>
        return %1 : tensor<?x?xf32>
      })"};
  for (const int arch : {70, 80}) {
    rt::Target target = rt::targetForArch(arch);
    target.kind = rt::TargetKind::Sim;
    for (const int64_t n : {20'001, 34'001, 140'001}) {
      const Input x({2, n});
      const rt::Parameter parameter{kF32, x.array.shape(), x.array.strides()};
      const Program program(
          std::make_shared<const rt::Plan>(compiler::compile(text, {&parameter, 1}, {target})));
      for (const Program::Step &step : program.steps())
        EXPECT_EQ(step.cluster, 1U) << step.schedule;
      const Doubles sums =
          tabulate(2, [&](int64_t i) { return total(n, [&](int64_t j) { return x(i, j); }); });
      EXPECT_HOLDS(Module(program)({x.array})[0],
                   tabulate(2, n, [&](int64_t i, int64_t j) { return x(i, j) - sums[i]; }));
    }
  }
}

} // namespace
} // namespace fusec::test
