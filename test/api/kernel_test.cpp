// What a portable kernel can do inside: values, control flow, memory, and working together.
#include "test/api/support.h"

#include <fusec/testing.h>

#include <cmath>
#include <numeric>

namespace fusec::test {
namespace {

using namespace kernel;

/// What `function` gives in each of so many threads of one group.
template <class F>
Array inGroup(Extents group, F function) {
  const Array out = empty({group.along[0] * group.along[1] * group.along[2]}, kF64);
  Kernel("in_group",
         [&](View<double> to) { to(local_linear_id()) = function(); })(by_groups(1, group), out);
  return out;
}

TEST(Portable, IdsAndSizesInThreeDimensions) {
  const Array out = zeros({5, 7, 9, 6}, kI32);
  const Kernel ids("ids", [](View<int, 4> to) {
    const std::array facts{global_id(0) + 10 * global_id(1) + 100 * global_id(2),
                           local_id(0) + 10 * local_id(1) + 100 * local_id(2),
                           group_id(0) + 10 * group_id(1) + 100 * group_id(2),
                           global_size(0) + 10 * global_size(1) + 100 * global_size(2),
                           local_size(0) + 10 * local_size(1) + 100 * local_size(2),
                           group_count(0) + 10 * group_count(1) + 100 * group_count(2)};
    for (int k = 0; k < 6; ++k)
      to(global_id(2), global_id(1), global_id(0), k) = facts[k];
  });
  ids(by_range({9, 7, 5}, {4, 3, 2}), out);
  EXPECT_HOLDS(out(4, 5, 7), {457, 23, 211, 579, 234, 333});
  EXPECT_HOLDS(inGroup(2, [] { return global_size(1) + 10 * local_id(2); }), {1, 1});
}

TEST(Portable, ViewsHaveAnyStrides) {
  const Kernel scale(
      "scale", [](View<const double, 2> from, View<double, 2> to, const Double &factor) {
        to(global_id(1), global_id(0)) = factor * from(global_id(1), global_id(0)) + to.shape(-1);
      });
  const Array out = zeros({3, 4});
  scale(by_range({2, 3}), flip(transpose(counting({2, 3})), 0), out(all, range(1, {}, 2)), 2);
  EXPECT_HOLDS(out, {0, 6, 0, 12, 0, 4, 0, 10, 0, 2, 0, 8});

  const Array z = zeros({3, 2}, DType::Complex128);
  scale(by_range({2, 3}), broadcast_to(counting({2}), {3, 2}), z.imag(), 1);
  EXPECT_HOLDS(z.imag()(2), {2, 3});
  EXPECT_HOLDS(z.real()(2), {0, 0});
}

TEST(Portable, VariablesActAsTheyDoInCpp) {
  const Array x = counting({4});
  Kernel("variables", [](View<double> to) {
    auto kept = to(0);
    to(0) = 7;
    Double copy = kept;
    kept = 3;
    copy += 10;
    std::swap(static_cast<Double &>(kept), copy);
    to(1) = kept;
    to(2) = to(0);
    to(3) *= copy;
  })(by_range(1), x);
  EXPECT_HOLDS(x, {7, 10, 7, 9});
}

TEST(Portable, IntegersDivideAsTheyDoInCppButNeverTrap) {
  const auto quotient = testing::elementwise([](const Int &a, const Int &b) { return a / b; });
  const auto rest = testing::elementwise([](const Int &a, const Int &b) { return a % b; });
  const std::vector pairs{upload({7, -7, 7, 5, INT32_MIN}, {5}, kI32),
                          upload({2, 2, -2, 0, -1}, {5}, kI32)};
  EXPECT_HOLDS(quotient(pairs), {3, -3, -3, 0, INT32_MIN});
  EXPECT_HOLDS(rest(pairs), {1, -1, 1, 0, 0});

  static_assert(std::is_same_v<decltype(std::declval<Float>() * 0.5), Float>);
  static_assert(std::is_same_v<decltype(std::declval<Float>() * std::declval<Int>()), Float>);
  static_assert(std::is_same_v<decltype(std::declval<Int>() * 0.5F), Float>);
  static_assert(std::is_same_v<decltype(std::declval<Int>() + std::declval<Long>()), Long>);
}

template <class T, class F, class G>
void expectAsOnArrays(const char *function, F onVariables, G onArrays) {
  if constexpr (std::is_invocable_v<F, Var<T>, Var<T>, Var<T>>) {
    auto values = [](double first) { return upload({first, 0.25, 2, 3, -1}, {5}, dtype_of<T>); };
    const std::vector given{values(1), values(2), values(0.5)};
    const Array ours = testing::elementwise([&](const Var<T> &a, const Var<T> &b, const Var<T> &c) {
      return onVariables(a, b, c);
    })(given);
    const Array theirs = onArrays(given[0], given[1], given[2]);
    EXPECT_HOLDS(ours, theirs.to_vector<double>(), 1e-6) << function;
  }
}

TEST(Portable, HasEveryPointwiseFunction) {
#define FUSEC_GIVEN_1 a
#define FUSEC_GIVEN_2 a, b
#define FUSEC_GIVEN_3 a, b, c
#define FUSEC_POINTWISE(Enumerator, name, arity, rule)                                             \
  expectAsOnArrays<std::conditional_t<                                                             \
      std::string_view(#rule) == "Integer" || std::string_view(#rule) == "Bitwise", int, float>>(  \
      #name,                                                                                       \
      [](const auto &a, [[maybe_unused]] const auto &b,                                            \
         [[maybe_unused]] const auto &c) -> decltype(kernel::name(FUSEC_GIVEN_##arity)) {          \
        return kernel::name(FUSEC_GIVEN_##arity);                                                  \
      },                                                                                           \
      [](const Array &a, [[maybe_unused]] const Array &b, [[maybe_unused]] const Array &c) {       \
        return fusec::name(FUSEC_GIVEN_##arity);                                                   \
      });
#include "fusec/pointwise.def"
  static_assert(std::is_same_v<decltype(gelu(std::declval<Float>())), Float>);
}

TEST(Portable, NarrowTypesAndBools) {
  const auto half = testing::elementwise(
      [](const Var<Float16> &a, const Bool &negates) { return where(negates, -a, a * 0.5); });
  EXPECT_HOLDS(half({upload({1, 3}, {2}, DType::Float16), upload({1, 0}, {2}, DType::Bool)}),
               {-1, 1.5});
  const auto wraps = testing::elementwise([](const Var<uint8_t> &a) { return a + 200 > 100; });
  EXPECT_HOLDS(wraps({upload({1, 60}, {2}, kU8)}), {1, 0});
}

TEST(Portable, BranchesAndLoopsCarryVariables) {
  auto collatz = [] {
    Int n = local_id() + 1, steps = 0;
    loop_while([&] { return n != 1; },
               [&] {
                 when(n % 2 == 0, [&] { n /= 2; }, [&] { n = 3 * n + 1; });
                 ++steps;
               });
    return steps;
  };
  EXPECT_HOLDS(inGroup(7, collatz), {0, 1, 7, 2, 5, 8, 16});
  auto triangles = [] {
    Int total = 0;
    loop(0, local_id(),
         [&](const Int &i) { loop(0, i + 1, 2, [&](const Int &j) { total += j + 1; }); });
    return total;
  };
  EXPECT_HOLDS(inGroup(5, triangles), {0, 1, 2, 6, 10});
}

TEST(Portable, Atomics) {
  const Array ints = upload({0, 999, -5, -1, 0, 0, 0, 0}, {8}, kI32),
              floats = upload({0, 9, -9}, {3}, kF32);
  const Array tickets = zeros({100}, kI32), wide = zeros({1}, kI64);
  Kernel("atomics", [](View<int> i, View<float> f, View<int> seen, View<int64_t> w) {
    const Int own = global_id();
    seen(atomic_add(i(0), 1)) = 1;
    atomic_min(i(1), own - 3);
    atomic_max(i(2), own);
    atomic_and(i(3), ~(1 << own % 8));
    atomic_or(i(4), 1 << own % 8);
    atomic_xor(i(5), own + 1);
    when(atomic_compare_exchange(i(6), 0, 5) == 0 || atomic_exchange(w(0), int64_t{1} << 40) == 7,
         [&] { atomic_add(i(7), 1); });
    atomic_add(f(0), 0.5);
    atomic_min(f(1), own);
    atomic_max(f(2), own);
  })(by_range(100, 16), ints, floats, tickets, wide);
  EXPECT_HOLDS(ints, {100, -3, 99, -256, 255, 100, 5, 1});
  EXPECT_HOLDS(floats, {50, 0, 99});
  EXPECT_HOLDS(sum(tickets), {100});
  EXPECT_HOLDS(wide, {0x1p40});
}

TEST(Portable, RandomNumbersAreThoseOfArraysAndWellSpread) {
  const Array words = empty({4096, 4}, DType::UInt32), floats = empty({3, 4096});
  Kernel("random", [](View<uint32_t, 2> bits, View<double, 2> to, const Var<uint64_t> &seed) {
    Random generator(seed, global_id());
    for (int k = 0; const UInt &word : generator.words())
      bits(global_id(), k++) = word;
    to(0, global_id()) = generator.uniform();
    to(1, global_id()) = generator.uniform<double>();
    loop(0, 2, [&](const Int &) { to(2, global_id()) = generator.normal(); });
  })(by_range(4096), words, floats, 7);
  const Array first = random::uniform({4096, 4}, {.dtype = kF32, .seed = 7});
  EXPECT_TRUE(all(astype(words >> 8, kF32) * 0x1p-24 == first));
  EXPECT_HOLDS(mean(floats, 1), {0.5, 0.5, 0}, 0.05);
  EXPECT_HOLDS(var(floats, 1), {1. / 12, 1. / 12, 1}, 0.06);
  EXPECT_LT(abs(mean((floats(0) - 0.5) * (floats(1) - 0.5))).item<double>(), 0.01);
}

TEST(Portable, Prints) {
  const Kernel speak("speak", [](const Float &x) {
    when(global_id() == 2, [&] { print("{}: 100% of {} is {}", global_id() - 5, x, x > 0); });
  });
  ::testing::internal::CaptureStdout();
  speak(by_range(4), 1.5);
  synchronize();
  EXPECT_EQ(::testing::internal::GetCapturedStdout(), "-3: 100% of 1.5 is 1\n");
}

TEST(SubGroups, TheCountRoundsUpAndAPartialOneHasItsTrueSize) {
  EXPECT_HOLDS(inGroup({5, 5, 3}, sub_group_count), Doubles(75, 3));
  EXPECT_HOLDS(inGroup({5, 5, 3}, sub_group_size),
               tabulate(75, [](int64_t i) { return i < 64 ? 32 : 11; }));
  EXPECT_HOLDS(inGroup(64, sub_group_count), Doubles(64, 2));
}

TEST(SubGroups, TheAdvertisedWidthIsTheOneThatRuns) {
  const int width = default_device().info().sub_group_size;
  auto voters = [] { return log2(Double(ballot(true)) + 1); };
  EXPECT_HOLDS(inGroup(width + 3, voters),
               tabulate(width + 3, [&](int64_t i) { return i < width ? width : 3; }), 1e-12);
  EXPECT_EQ(width, max_sub_group_size);
}

TEST(SubGroups, ALanesIdHoldsUnderDivergence) {
  auto diverged = [] {
    Int seen = -1;
    when(
        local_id(0) % 3 == 0,
        [&] { loop(0, local_id(1) + 1, [&](const Int &) { seen = lane_id(); }); },
        [&] { seen = lane_id(); });
    // The shuffle uses the hardware's own numbering.
    return where(shuffle(local_linear_id(), seen) == local_linear_id(), seen, -1);
  };
  EXPECT_HOLDS(inGroup({10, 7}, diverged), tabulate(70, [](int64_t i) { return i % 32; }));
}

TEST(SubGroups, ShufflesAndVotes) {
  auto own = [] { return Double(local_id()) + 0x1p40; };
  EXPECT_HOLDS(inGroup(35, [&] { return shuffle_down(own(), 2); }) - 0x1p40,
               tabulate(35, [](int64_t i) { return i < 30 || i == 32 ? i + 2 : i; }));
  EXPECT_HOLDS(inGroup(3, [] { return shuffle_up(Var<int8_t>(-local_id()), 1); }), {0, 0, -1});
  EXPECT_HOLDS(inGroup(3, [] { return shuffle_xor(local_id(), 1); }), {1, 0, 2});
  EXPECT_HOLDS(inGroup(3, [] { return ballot(local_id() != 1); }), {5, 5, 5});
  EXPECT_HOLDS(
      inGroup(34, [] { return 2 * Int(any_lane(local_id() > 0)) + all_lanes(local_id() > 0); })(
          range(31, 33)),
      {2, 3});
}

TEST(Groups, BothBarriersOrderSharedAndGlobalMemory) {
  for (const int reach : {32, 128}) {
    const Array scratch = zeros({128}, kI32), out = zeros({128}, kI32);
    Kernel("rotate", [&](View<int> global, View<int> to) {
      const View near = shared<int, 128>();
      const Int own = local_id(), next = own / reach * reach + (own + 1) % reach;
      Int value = own;
      loop(0, 50, [&](const Int &) {
        near(own) = value;
        reach == 32 ? sub_group_barrier() : barrier();
        global(own) = near(next);
        reach == 32 ? sub_group_barrier() : barrier();
        value = global(next);
      });
      to(own) = value;
    })(by_groups(1, 128), scratch, out);
    EXPECT_HOLDS(out, tabulate(128, [&](int64_t i) { return i - i % reach + (i + 100) % reach; }));
  }
}

TEST(Groups, ReduceAndScanInOrderAtAnySize) {
  auto later = [](const Int &a, const Int &b) { return where(b % 7 == 0, b, a); };
  for (const int64_t size : {1, 5, 32, 33, 125, 1024}) {
    EXPECT_HOLDS(inGroup(size, [] { return group_reduce(Double(local_id())); }),
                 Doubles(size, static_cast<double>(size * (size - 1)) / 2));
    EXPECT_HOLDS(inGroup(size, [&] { return group_scan(local_id(), later); }),
                 tabulate(size, [](int64_t i) { return i - i % 7; }));
    auto again = [] {
      Int value = 0;
      loop(0, 3, [&](const Int &turn) { value = group_exclusive_scan(turn, 100); });
      return value;
    };
    EXPECT_HOLDS(inGroup(size, again), tabulate(size, [](int64_t i) { return 100 + 2 * i; }));
  }
  EXPECT_HOLDS(inGroup(34, [] { return sub_group_reduce(local_id()); })(range(31, 33)), {496, 65});
}

TEST(Portable, MisusesAreRefusedWhileItIsTraced) {
  auto traced = [](const std::function<void()> &body) { return [=] { Kernel("misuse", body); }; };
  EXPECT_TRUE(refuses([] { Int outside = 1; }, {"outside the function of a Kernel"}));
  EXPECT_TRUE(refuses(traced([] { local_id(3); }), {"misuse", "axes 0, 1 and 2"}));
  EXPECT_TRUE(
      refuses(traced([] { shared<double, 200, 200>(); }), {"kernel_test.cpp", "(200, 200)"}));
  EXPECT_TRUE(refuses(traced([] { print("{} {}", 1); }), {"1 values for 2"}));
  EXPECT_TRUE(refuses(traced([] { Var<int8_t> narrow = 300; }), {"300", "int8"}));
  auto escapes = [] {
    std::vector<Int> kept;
    when(true, [&] { kept.push_back(local_id()); });
    print("{}", kept[0]);
  };
  EXPECT_TRUE(refuses(traced(escapes), {"after the branch or the loop"}));
}

} // namespace
} // namespace fusec::test
