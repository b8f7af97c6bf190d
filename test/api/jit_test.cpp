// jit: what is traced when, scalars, writes, captures, and compiling ahead of time.
#include "fusec/binding.h"
#include "test/api/support.h"

#include <cmath>

namespace fusec::test {
namespace {

TEST(Jit, TheHeatStepWritesToItsArgument) {
  auto step = jit([](Array u, float rate) {
    u.at(range(1, -1)) += rate * (u(range(0, -2)) - 2 * u(range(1, -1)) + u(range(2, {})));
  });
  const Array u = asarray({0, 0, 8, 0, 0}, kF32);
  EXPECT_FALSE(step.explain(u, 0.2F).text.empty());
  step(u, 0.25F);
  EXPECT_HOLDS(u, {0, 2, 4, 2, 0});
  const Counter counter;
  step(u, 0.5F);
  EXPECT_HOLDS(u, {0, 2, 2, 2, 0});
  EXPECT_EQ(counter.kernels(), 0);
}

TEST(Jit, TracesOnceForEachSignatureAndLaunchesAtOnce) {
  int traces = 0;
  auto f = jit([&](const Array &x) {
    ++traces;
    return x * x + 1;
  });
  const Array x = counting({3});
  const Counter counter;
  const Array y = f(x);
  EXPECT_TRUE(counter.launched(1));
  EXPECT_HOLDS(f(y), {2, 5, 26});
  EXPECT_HOLDS(f(flip(x)), {5, 2, 1});
  EXPECT_EQ(traces, 1);
  EXPECT_HOLDS(f(counting({2})), {1, 2});
  EXPECT_EQ(f(counting({3}, kI32)).dtype(), kI32);
  EXPECT_EQ(traces, 3);
}

TEST(Jit, ReturnsTuplesVectorsAndTakesNoArguments) {
  const Array x = counting({3});
  auto [low, high] = jit([](Array a) { return std::tuple(min(a), max(a)); })(x);
  EXPECT_HOLDS(stack({low, high}), {0, 2});
  const std::vector<Array> list =
      jit([](auto a, auto b) { return std::vector{a + b, a * b}; })(x, x);
  EXPECT_HOLDS(concat(list), {0, 2, 4, 0, 1, 4});
  EXPECT_HOLDS(jit([] { return arange(3) * 2; })(), {0, 2, 4});
}

TEST(Jit, RunTimeScalarsAreWeakAndNeedNoNewTrace) {
  int traces = 0;
  auto f = jit([&](auto x, auto s) {
    ++traces;
    EXPECT_TRUE((0.5 * s).is_weak());
    return x * (pow(s, 2) / 4) + square(s);
  });
  const Array x = asarray({1, 2}, kF32);
  EXPECT_EQ(f(x, 2.0).dtype(), kF32);
  EXPECT_HOLDS(f(x, 2.0), {5, 6});
  EXPECT_HOLDS(f(x, 4.0F), {20, 24});
  EXPECT_EQ(traces, 1);
}

TEST(Jit, RunTimeIntegersAreCheckedAtEachCall) {
  auto f = jit([](Array x, Array n) { return x + (n - 1); });
  const Array x = asarray({1, 2}, kU8);
  EXPECT_EQ(f(x, 4).dtype(), kU8);
  EXPECT_HOLDS(f(x, 256), {0, 1});
  EXPECT_TRUE(refuses([&] { f(x, 257); }, {"256", "uint8"}));
  EXPECT_HOLDS(jit([](Array n) { return n * 2; })(21), {42});
}

TEST(Jit, PlainNumbersCanSteerTheFunctionAndAreNeverStale) {
  auto f = jit([](Array x, int repeats, double factor) {
    for (int i = 0; i < repeats; ++i)
      x = x * std::sqrt(factor);
    return x;
  });
  const Array x = asarray({1.0});
  EXPECT_HOLDS(f(x, 1, 4), {2});
  EXPECT_HOLDS(f(x, 3, 4), {8});
  const Counter counter;
  for (int root = 3; root < 50; ++root)
    EXPECT_HOLDS(f(x, 1, root * root), {static_cast<double>(root)});
  EXPECT_EQ(counter.kernels(), 0);
}

TEST(Jit, WritesToViewsAndSparesDeferredReaders) {
  auto bump = jit([](Array part) { part += 10; });
  const Array x = counting({2, 3});
  const Array before = x * 2;
  bump(x(all, 1));
  bump(flip(x(0)));
  EXPECT_HOLDS(x, {10, 21, 12, 3, 14, 5});
  EXPECT_HOLDS(before, {0, 2, 4, 6, 8, 10});
  EXPECT_TRUE(refuses([&] { bump(broadcast_to(x, {2, 2, 3})); }, {"jit_test.cpp", "read-only"}));
}

TEST(Jit, AliasedArgumentsBehaveAsInPlainCode) {
  auto f = jit([](Array a, Array b) {
    a += 1;
    return b * 10;
  });
  const Array x = counting({4});
  EXPECT_HOLDS(f(x(range(0, 2)), x(range(2, 4))), {20, 30});
  EXPECT_HOLDS(f(x(range(0, 2)), x(range(1, 3))), {30, 20});
  EXPECT_HOLDS(x, {2, 3, 2, 3});
}

TEST(Jit, AReshapeOfAnArgumentIsAViewOnlyWhereItWouldBeOutside) {
  auto f = jit([](Array x) { reshape(x, {-1}).at(1) = 9; });
  const Array x = counting({2, 2});
  f(transpose(x));
  EXPECT_HOLDS(x, {0, 1, 2, 3});
  f(x);
  EXPECT_HOLDS(x, {0, 9, 2, 3});
}

TEST(Jit, ResultsShareElementsAsTheyDidInTheFunction) {
  const Array x = counting({3});
  auto [tail, whole, head] = jit([](Array a) {
    const Array doubled = a * 2;
    return std::tuple(a(range(1, {})), doubled, doubled(0));
  })(x);
  tail += 5;
  head += 7;
  EXPECT_HOLDS(x, {0, 6, 7});
  EXPECT_HOLDS(whole, {7, 2, 4});
}

TEST(Jit, CapturedArraysAreReadAndWrittenAtEachCall) {
  Array weights = asarray({1.0, 2.0});
  const Array calls = zeros({}, kI32);
  int traces = 0;
  auto f = jit([&](Array x) {
    ++traces;
    calls += 1;
    return x * weights;
  });
  const Array x = asarray({10.0, 10.0});
  EXPECT_HOLDS(f(x), {10, 20});
  weights.at(0) = 3;
  EXPECT_HOLDS(f(x), {30, 20});
  EXPECT_EQ(traces, 1);
  const Array stillAlive = weights;
  weights = asarray({5.0, 6.0});
  EXPECT_HOLDS(f(x), {50, 60});
  EXPECT_HOLDS(calls, {3});
}

TEST(Jit, CapturedArraysMayBeSwapped) {
  Array now = asarray({1});
  Array next = asarray({0});
  auto step = jit([&] { next.at() = now * 2; });
  for (int i = 0; i < 3; ++i) {
    step();
    std::swap(now, next);
  }
  EXPECT_HOLDS(now, {8});
}

TEST(Jit, HostDataInTheFunctionStartsAfreshAtEachCall) {
  int traces = 0;
  auto f = jit([&](Array x) {
    ++traces;
    const Array table = asarray({1.0, 2.0});
    table += x;
    return table;
  });
  for (int i = 0; i < 2; ++i)
    EXPECT_HOLDS(f(ones({2})), {2, 3});
  EXPECT_EQ(traces, 1);
}

TEST(Jit, NestedFunctionsAreInlined) {
  auto inner = jit([](Array x, Array s) { return x * s; });
  auto outer = jit([&](Array x) { return inner(x + 1, 2.0) - 1; });
  const Array x = counting({3}, kF32);
  const Counter counter;
  EXPECT_HOLDS(outer(x), {1, 3, 5});
  EXPECT_TRUE(counter.launched(1));
}

TEST(Jit, ResultsGoIntoTheCallersArrays) {
  auto f = jit([](Array x) { return std::pair(x + 1, flip(x)); });
  const Array x = counting({3});
  const Array out = zeros({2, 3});
  f.into({out(1), out(0)}, x);
  EXPECT_HOLDS(out, {2, 1, 0, 1, 2, 3});
  f.into({x, out(0)}, x);
  EXPECT_HOLDS(x, {1, 2, 3});
  EXPECT_HOLDS(out(0), {2, 1, 0});
  EXPECT_TRUE(refuses([&] { f.into({out(0)}, x); }, {"2 results", "1 arrays"}));
  EXPECT_TRUE(refuses([&] { f.into({x, out}, x); }, {"result 1", "(2, 3)"}));
}

TEST(Jit, ArraysForResultsMayInterleaveButNotOverlap) {
  auto f = jit([](Array x) { return std::pair(x + 1, flip(x)); });
  const Array x = counting({3});
  const Array out = zeros({6});
  const Array front = out(range(0, 3));
  EXPECT_TRUE(refuses([&] { f.into({front, front}, x); }, {"results 0 and 1 overlap"}));
  EXPECT_TRUE(refuses([&] { f.into({front, out(range(4, 1, -1))}, x); }, {"overlap"}));
  f.into({out(range(0, {}, 2)), out(range(1, {}, 2))}, x);
  EXPECT_HOLDS(out, {1, 2, 2, 1, 3, 0});
}

TEST(Jit, TracedValuesCannotBeReadOrKept) {
  auto branch = jit([](Array x) { return sum(x) > 0 ? x : -x; });
  EXPECT_TRUE(refuses([&] { branch(ones({2})); }, {"jit traces", "where()"}));
  Array kept;
  jit([&](Array x) { kept = x + 1; })(ones({2}));
  EXPECT_REFUSED(kept + 1, "Return it");
  EXPECT_REFUSED(kept.to_vector<double>(), "Return it");
  EXPECT_HOLDS(ones({2}) + 1, {2, 2});
}

TEST(Jit, CompilesForAGpuWithoutOne) {
  auto f = jit([](Array x, Array s) { return softmax(x * (s / 2)); }, "scaled");
  const Program program = f.compile("sm_90", Spec{{4096, 1000}, kF32}, 1.0);
  EXPECT_EQ(program.name(), "scaled");
  EXPECT_EQ(program.launches(), 1);
  EXPECT_EQ(program.temporary_bytes(), 0);
  ASSERT_EQ(program.parameters().size(), 2);
  EXPECT_TRUE(program.parameters()[1].scalar);
  EXPECT_NE(program.kernels().at(0).ptx.find(".target sm_90"), std::string::npos);
  EXPECT_TRUE(refuses([&] { (void)f.compile("sm_35", Spec{{2}}, 1.0); }, {"sm_35", "sm_70"}));
  EXPECT_TRUE(refuses([&] { f(Spec{{2}}, 1.0); }, {"Spec"}));
  const Array outside = ones({2});
  auto captures = jit([&](Array x) { return x + outside; });
  EXPECT_TRUE(refuses([&] { (void)captures.compile("sm_90", Spec{{2}}); }, {"as an argument"}));
}

TEST(Modules, RunAProgramOnArraysOfAnyLayout) {
  auto f = jit([](Array x, Array s) {
    x *= s;
    return sum(x, 0);
  });
  const Module module(f.compile(default_device().name(), Spec{{2, 2}}, 1.0));
  const Array x = counting({2, 2});
  EXPECT_HOLDS(module({x, 2.0}).at(0), {4, 8});
  EXPECT_HOLDS(module({transpose(x), 10}).at(0), {20, 100});
  EXPECT_HOLDS(x, {0, 20, 40, 60});
  EXPECT_REFUSED(module({x(0), 1.0}), "argument 0", "(2, 2)", "(2)");
  EXPECT_REFUSED(module({x}), "2 arguments");
}

TEST(Functions, ATracedIndexHoldsWhileItsViewKeepsItsShape) {
  int traces = 0;
  const Function function;
  auto window = [&](int64_t at) {
    const std::vector<Argument> arguments = {counting({5}), Scalar(at)};
    const bool known = function.has_trace(arguments);
    const int before = traces;
    const std::vector<Array> results = function.call(
        [&](std::span<const Argument> given) {
          ++traces;
          const auto &start = std::get<Array>(given[1]);
          const std::vector<Index> indices = {range(at, at + 2)};
          const std::vector<TracedIndex> traced = {{start, start + 2}};
          return std::vector{index_traced(std::get<Array>(given[0]), indices, traced).value() * 2};
        },
        arguments);
    EXPECT_EQ(known, traces == before);
    return results.at(0);
  };
  EXPECT_HOLDS(window(0), {0, 2});
  EXPECT_HOLDS(window(3), {6, 8});
  EXPECT_HOLDS(window(-4), {2, 4});
  EXPECT_EQ(traces, 1);
  EXPECT_HOLDS(window(4), {8});
  EXPECT_EQ(traces, 2);
}

TEST(Modules, RunTextAtAnyShape) {
  const Module module = Module::parse(R"(
    func.func @same(%x: tensor<?xf64>) -> tensor<?xf64> {
      return %x : tensor<?xf64>
    })");
  EXPECT_HOLDS(module({flip(counting({3}))}).at(0), {2, 1, 0});
  EXPECT_EQ(module.program({Spec{{7}}}).results().at(0).shape, (Shape{7}));
  EXPECT_REFUSED(module({counting({3}, kF32)}), "float64 of shape (?)", "float32");
  EXPECT_TRUE(refuses([] { Module::parse("func.func @f(", "broken.mlir"); }, {"broken.mlir:1"}));
}

} // namespace
} // namespace fusec::test
