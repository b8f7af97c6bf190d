// The schedules of loops: in vectors, peeled, with a short axis held, and transposing.
#include "test/api/schedule_support.h"

#include <algorithm>
#include <numeric>

namespace fusec::test {
namespace {

Schedule vectorLoop() { return AllOf(ContainsRegex("^loop"), inVectors(), inOneKernel()); }
Schedule peeledLoop() { return AllOf(vectorLoop(), HasSubstr("after peeling")); }
Schedule transposingLoop() { return AllOf(HasSubstr("transposing loop"), inOneKernel()); }

TEST(ScheduleLoop, ReadsAtEveryMisalignment) {
  const int64_t n = 1200;
  for (const DType dtype : {kF32, DType::Float16}) {
    const Input x({n + 8}, dtype), y({n}, dtype, 1);
    for (int64_t skip = 0; skip < 16 / itemsize(dtype); ++skip) {
      const Arrays out = run(vectorLoop(), {x.array, y.array}, [&](const Arrays &in) -> Arrays {
        return {in[0](range(skip, skip + n)) + in[1]};
      });
      EXPECT_HOLDS(out[0], tabulate(n, [&](int64_t i) { return x[i + skip] + y[i]; })) << skip;
    }
  }
}

TEST(ScheduleLoop, ReadsBackwards) {
  for (const int64_t n : {1200, 1201, 1203}) {
    const Input x({n});
    const Arrays out = run(vectorLoop(), {x.array},
                           [](const Arrays &in) -> Arrays { return {flip(in[0]) * 64 + in[0]}; });
    EXPECT_HOLDS(out[0], tabulate(n, [&](int64_t i) { return x[n - 1 - i] * 64 + x[i]; })) << n;
  }
}

TEST(ScheduleLoop, ReadsAStencil) {
  for (const int64_t n : {512, 514, 517}) {
    const Input u({9, n});
    const Arrays out = run(ContainsRegex("^loop"), {u.array}, [](const Arrays &in) -> Arrays {
      const auto inner = range(1, -1), before = range(0, -2), after = range(2, {});
      const Array &a = in[0];
      return {a(before, inner) + 2 * a(after, inner) + 3 * a(inner, before) + 5 * a(inner, after)};
    });
    EXPECT_HOLDS(out[0], tabulate(7, n - 2,
                                  [&](int64_t i, int64_t j) {
                                    return u(i, j + 1) + 2 * u(i + 2, j + 1) + 3 * u(i + 1, j) +
                                           5 * u(i + 1, j + 2);
                                  }))
        << n;
  }
}

TEST(ScheduleLoop, MixesWidths) {
  for (const int64_t n : {1600, 1607}) {
    const Input a({n}, kU8), b({n}, DType::BFloat16, 1), c({n}, kF64, 2);
    const Arrays out =
        run(vectorLoop(), {a.array, b.array, c.array}, [](const Arrays &in) -> Arrays {
          const Array sum = astype(in[0], kF64) + astype(in[1], kF64) + in[2];
          return {sum > 30, astype(sum, kF32)};
        });
    EXPECT_HOLDS(out[0], tabulate(n, [&](int64_t i) { return a[i] + b[i] + c[i] > 30; }));
    EXPECT_HOLDS(out[1], tabulate(n, [&](int64_t i) { return a[i] + b[i] + c[i]; }));
  }
}

TEST(ScheduleLoop, UnrollsALongArray) {
  const int64_t n = sized<int64_t>(9000, 2'200'004);
  const Input x({n}, kF64);
  const Arrays out =
      run(vectorLoop(), {x.array}, [](const Arrays &in) -> Arrays { return {in[0] * 3}; });
  EXPECT_HOLDS(out[0], tabulate(n, [&](int64_t i) { return x[i] * 3; }));
}

// Rows of an odd length start at every misalignment in turn.
TEST(SchedulePeeled, LoopOverOddRows) {
  const int64_t rows = 17, n = 1031;
  for (const DType dtype : {DType::Int8, DType::BFloat16, kF32, kF64}) {
    const Input x({rows, n}, dtype), shift({rows, 1}, dtype, 1);
    const Arrays out = run(peeledLoop(), {x.array, shift.array},
                           [](const Arrays &in) -> Arrays { return {in[0] - in[1]}; });
    EXPECT_HOLDS(out[0],
                 tabulate(rows, n, [&](int64_t i, int64_t j) { return x(i, j) - shift[i]; }))
        << name(dtype);
  }
}

TEST(SchedulePeeled, WriteLeavesItsNeighboursAlone) {
  const int64_t n = 1400;
  for (int64_t start = 0; start < 4; ++start) {
    for (const int64_t stop : {start + 601, start + 602, start + 603}) {
      const Input x({n});
      run(peeledLoop(), {x.array}, [&](const Arrays &in) -> Arrays {
        in[0].at(range(start, stop)) += 100;
        return {};
      });
      EXPECT_HOLDS(x.array,
                   tabulate(n, [&](int64_t i) { return x[i] + (i >= start && i < stop) * 100; }))
          << start << ":" << stop;
    }
  }
}

TEST(ScheduleHeld, ShortInnerAxis) {
  const int64_t n = 1000;
  const Schedule inThrees = AllOf(HasSubstr("3 along short axes"), inOneKernel());
  const Input p({n, 3}), scale({3}, kF32, 1);
  const auto square = [&](int64_t i) {
    return total(3, [&](int64_t k) { return p(i, k) * p(i, k); });
  };
  const Arrays out = run(inThrees, {p.array, scale.array}, [](const Arrays &in) -> Arrays {
    const Array squares = sum(in[0] * in[0], 1, keepdims);
    return {squares, in[0] * in[1] - squares};
  });
  EXPECT_HOLDS(out[0], tabulate(n, square));
  EXPECT_HOLDS(
      out[1], tabulate(n, 3, [&](int64_t i, int64_t k) { return p(i, k) * scale[k] - square(i); }));
}

TEST(ScheduleHeld, ChannelsMoveBetweenFirstAndLast) {
  const int64_t n = 1000;
  for (const int64_t channels : {2, 3, 4}) {
    const Input x({n, channels}, kU8);
    const auto turn = [](const Arrays &in) -> Arrays { return {copy(transpose(in[0]))}; };
    const Arrays planes = run(vectorLoop(), {x.array}, turn);
    EXPECT_HOLDS(planes[0], tabulate(channels, n, [&](int64_t c, int64_t i) { return x(i, c); }));
    EXPECT_HOLDS(run(vectorLoop(), planes, turn)[0], x.values);
  }
}

void expectPermuted(const Shape &shape, const std::vector<int> &axes, DType dtype) {
  SCOPED_TRACE(std::string(name(dtype)) + testing::PrintToString(shape) +
               testing::PrintToString(axes));
  const int64_t count = countOf(shape);
  const Input x = itemsize(dtype) < 4
                      ? Input(shape, dtype)
                      : Input(tabulate(count, [](int64_t i) { return i; }), shape, dtype);
  const bool turns = axes.back() != std::ssize(axes) - 1;
  const Arrays out =
      run(turns ? transposingLoop() : Schedule(ContainsRegex("^loop")), {x.array},
          [&](const Arrays &in) -> Arrays { return {copy(permute_dims(in[0], axes))}; });
  EXPECT_HOLDS(out[0], tabulate(count, [&](int64_t rest) {
                 int64_t from = 0;
                 for (size_t k = axes.size(); k-- > 0; rest /= shape[axes[k]])
                   from += rest % shape[axes[k]] * x.array.strides()[axes[k]];
                 return x[from];
               }));
}

TEST(ScheduleTranspose, EveryPermutationOfThreeAxes) {
  for (const Shape &shape : {Shape{11, 67, 13}, Shape{12, 20, 72}})
    for (std::vector axes{0, 1, 2}; std::ranges::next_permutation(axes).found;)
      expectPermuted(shape, axes, kF32);
}

TEST(ScheduleTranspose, PermutationsOfFourAxes) {
  for (const std::vector<int> &axes :
       {std::vector{0, 2, 3, 1}, {0, 3, 1, 2}, {3, 2, 1, 0}, {1, 3, 0, 2}, {2, 0, 1, 3}})
    expectPermuted({9, 12, 11, 10}, axes, kI32);
}

TEST(ScheduleTranspose, EveryElementSize) {
  for (const DType dtype : {DType::Bool, DType::Int8, DType::BFloat16, kF32, kF64})
    for (const Shape &shape : {Shape{131, 67}, Shape{144, 80}, Shape{9, 1001}, Shape{1002, 7}})
      expectPermuted(shape, {1, 0}, dtype);
}

TEST(ScheduleTranspose, WorkOnBothSidesAndSeveralInputs) {
  for (const int64_t n : {72, 75}) {
    const int64_t m = 133;
    const Input a({n, m}), b({n, m}, DType::Int8, 1), c({n, m}, kF64, 2), d({m, n}, kF32, 3),
        bias({n}, kF32, 4);
    const Arrays out = run(transposingLoop(), {a.array, b.array, c.array, d.array, bias.array},
                           [](const Arrays &in) -> Arrays {
                             const Array turned = transpose(in[0] * in[1] + flip(in[2], 1));
                             return {turned * in[3] + in[4], turned > in[3]};
                           });
    const auto turned = [&](int64_t i, int64_t j) { return a(j, i) * b(j, i) + c(j, m - 1 - i); };
    EXPECT_HOLDS(out[0], tabulate(m, n, [&](int64_t i, int64_t j) {
                   return turned(i, j) * d(i, j) + bias[j];
                 }));
    EXPECT_HOLDS(out[1],
                 tabulate(m, n, [&](int64_t i, int64_t j) { return turned(i, j) > d(i, j); }));
  }
}

TEST(ScheduleTranspose, OfASliceWithPadding) {
  const Input x({70, 90});
  const Arrays out = run(inOneKernel(), {x.array}, [](const Arrays &in) -> Arrays {
    return {pad(transpose(in[0](range(1, {}), range(3, {}, 2))), 2, 99)};
  });
  EXPECT_HOLDS(out[0], tabulate(48, 73, [&](int64_t i, int64_t j) {
                 return i < 2 || i >= 46 || j < 2 || j >= 71 ? 99 : x(j - 1, 2 * i - 1);
               }));
}

TEST(ScheduleTranspose, AddedToItselfInPlace) {
  const int64_t n = 97;
  const Input x({n, n});
  run(HasSubstr("transposing loop"), {x.array}, [](const Arrays &in) -> Arrays {
    in[0].at() += 2 * transpose(in[0]);
    return {};
  });
  EXPECT_HOLDS(x.array,
               tabulate(n, n, [&](int64_t i, int64_t j) { return x(i, j) + 2 * x(j, i); }));
}

} // namespace
} // namespace fusec::test
