// The schedules of reductions that go over their elements once: along rows or columns, split,
// peeled, both ways at once, and over all pairs.
#include "test/api/schedule_support.h"

#include <cmath>

namespace fusec::test {
namespace {

Schedule whole(const std::string &kind) {
  return AllOf(ContainsRegex("^" + kind + " reduction"), inOneKernel());
}
Schedule split(const std::string &kind) {
  return ContainsRegex("^" + kind + " reduction[^\n]*split [0-9]+ ways\n[^\n]*$");
}

/// Three siblings reduce an array of `outer` x `n` x `inner` elements over its middle.
void expectSiblings(const Schedule &schedule, int64_t outer, int64_t n, int64_t inner,
                    DType dtype = kF32) {
  SCOPED_TRACE(std::string(name(dtype)) + testing::PrintToString(Shape{outer, n, inner}));
  Doubles values = Input({outer, n, inner}, dtype).values;
  // Winners lie anywhere in their rows, the ends included, and tie with the last element.
  for (int64_t row = 0; row < outer * inner; ++row)
    for (const int64_t k : {row * 7919 % n, n - 1})
      values[(row / inner * n + k) * inner + row % inner] = 31;
  const Input x(values, {outer, n, inner}, dtype);
  const Arrays out = run(schedule, {x.array}, [](const Arrays &in) -> Arrays {
    return {sum(astype(in[0], kF32), 1), min(in[0], 1), argmax(in[0], 1)};
  });
  const auto expect = [&](const Array &result, const auto &reduce) {
    EXPECT_HOLDS(result, tabulate(outer, inner, [&](int64_t i, int64_t j) {
                   return reduce(n, [&](int64_t k) { return x(i * n + k, j); });
                 }));
  };
  expect(out[0], total);
  expect(out[1], [](int64_t count, auto term) { return std::ranges::min(tabulate(count, term)); });
  expect(out[2], winner);
}

TEST(ScheduleReduction, Rows) {
  for (const int64_t n : {5, 50, 64, 1000})
    expectSiblings(whole("row"), 37, n, 1);
}

TEST(ScheduleReduction, Columns) {
  for (const int64_t inner : {5, 64, 1001})
    expectSiblings(whole("column"), 1, 13, inner);
}

TEST(ScheduleReduction, MiddleAxis) {
  expectSiblings(whole("column"), 7, 21, 36);
  expectSiblings(whole("column"), 7, 21, 33, DType::BFloat16);
  expectSiblings(inOneKernel(), 70, 50, 3);
}

TEST(ScheduleReduction, SplitRows) {
  expectSiblings(split("row"), 1, sized(20'000, 400'000), 1);
  expectSiblings(split("row"), 3, sized(40'000, 200'000), 1);
}

TEST(ScheduleReduction, SplitColumns) {
  expectSiblings(split("column"), 1, sized(701, 10'001), 40);
  expectSiblings(split("column"), 2, sized(701, 10'001), 19);
  expectSiblings(HasSubstr("split"), 1, sized(7001, 150'001), 3);
}

TEST(SchedulePeeled, ReductionOfOddRows) {
  for (const DType dtype : {DType::Int8, DType::Float16, kF32, kF64})
    expectSiblings(AllOf(whole("row"), HasSubstr("after peeling")), 17, 1031, 1, dtype);
  expectSiblings(AllOf(split("row"), HasSubstr("after peeling")), 3, sized(40'001, 200'001), 1);
}

TEST(SchedulePeeled, ReductionAtEveryMisalignment) {
  const int64_t n = 701;
  const Input x({n + 8});
  for (int64_t skip = 0; skip < 4; ++skip) {
    const Arrays out = run(HasSubstr("after peeling"), {x.array}, [&](const Arrays &in) -> Arrays {
      return {sum(in[0](range(skip, skip + n)))};
    });
    EXPECT_HOLDS(out[0], {total(n, [&](int64_t i) { return x[skip + i]; })}) << skip;
  }
}

TEST(ScheduleReduction, AxesThatAreApart) {
  for (const auto &[schedule, a] : {std::pair(whole("row"), 6), {split("row"), sized(900, 4000)}}) {
    const int64_t b = 3, c = 44;
    const Input x({a, b, c});
    const Arrays out = run(schedule, {x.array}, [](const Arrays &in) -> Arrays {
      return {sum(in[0], {0, 2}), argmax(in[0], {0, 2})};
    });
    const auto row = [&](int64_t j) {
      return [&, j](int64_t k) { return x(k / c * b + j, k % c); };
    };
    EXPECT_HOLDS(out[0], tabulate(b, [&](int64_t j) { return total(a * c, row(j)); }));
    EXPECT_HOLDS(out[1], tabulate(b, [&](int64_t j) { return winner(a * c, row(j)); }));
  }
}

// The kernel follows memory, but positions count in the order of the view.
TEST(ScheduleReduction, ArgmaxOfATransposedArray) {
  const int64_t m = 52, n = sized(400, 8000);
  const Input x({m, n});
  const Arrays out = run(split("row"), {x.array},
                         [](const Arrays &in) -> Arrays { return {argmax(transpose(in[0]))}; });
  EXPECT_HOLDS(out[0], {winner(m * n, [&](int64_t k) { return x(k % m, k / m); })});
}

TEST(ScheduleReduction, SplitSumsHaveTheSameBitsEachTime) {
  const Input x({sized(701, 10'001), 40});
  for (const Axes &axes : {Axes{}, Axes{0}}) {
    const auto inexactSum = [&] {
      const auto body = [&](const Arrays &in) -> Arrays { return {sum(in[0] / 7, axes)}; };
      return run(HasSubstr("split"), {x.array}, body)[0].to_vector<double>();
    };
    EXPECT_EQ(inexactSum(), inexactSum());
  }
}

/// Rows enough for one kernel to reduce both along and across them.
int64_t manyRows(int64_t columns) { return sized<int64_t>(101, 2'400'000 / columns + 1); }

TEST(ScheduleBothWays, ProductsWithAVectorOnEachSide) {
  for (const int64_t n : {50, 333, 512}) {
    const int64_t m = manyRows(n);
    const Input a({m, n}), p({n}, kF32, 1), r({m}, kF32, 2);
    const Arrays out =
        run(split("row and column"), {a.array, p.array, r.array}, [](const Arrays &in) -> Arrays {
          return {sum(in[0] * in[1], 1), sum(in[0] * in[2](all, newaxis), 0)};
        });
    EXPECT_HOLDS(out[0], tabulate(m, [&](int64_t i) {
                   return total(n, [&](int64_t j) { return a(i, j) * p[j]; });
                 }));
    EXPECT_HOLDS(out[1], tabulate(n, [&](int64_t j) {
                   return total(m, [&](int64_t i) { return a(i, j) * r[i]; });
                 }));
  }
}

TEST(ScheduleBothWays, ArgmaxAlongAndAcross) {
  const int64_t n = 200, m = manyRows(n);
  const Input a({m, n});
  const Arrays out = run(split("row and column"), {a.array}, [](const Arrays &in) -> Arrays {
    return {argmax(in[0], 1), argmax(in[0], 0)};
  });
  EXPECT_HOLDS(out[0], tabulate(m, [&](int64_t i) {
                 return winner(n, [&](int64_t j) { return a(i, j); });
               }));
  EXPECT_HOLDS(out[1], tabulate(n, [&](int64_t j) {
                 return winner(m, [&](int64_t i) { return a(i, j); });
               }));
}

TEST(ScheduleBothWays, AccumulatesInPlace) {
  const int64_t n = 200, m = manyRows(n);
  const Input a({m, n}), rows({m}, kF32, 1), columns({n}, kF32, 2);
  run(HasSubstr("row and column"), {a.array, rows.array, columns.array},
      [](const Arrays &in) -> Arrays {
        in[1].at() += sum(in[0], 1);
        in[2].at() += sum(in[0], 0);
        return {};
      });
  EXPECT_HOLDS(rows.array, tabulate(m, [&](int64_t i) {
                 return rows[i] + total(n, [&](int64_t j) { return a(i, j); });
               }));
  EXPECT_HOLDS(columns.array, tabulate(n, [&](int64_t j) {
                 return columns[j] + total(m, [&](int64_t i) { return a(i, j); });
               }));
}

TEST(ScheduleBothWays, BackwardPassOfRmsNorm) {
  const int64_t n = 200, m = manyRows(2 * n);
  const Input x({m, n}, kF64), dy({m, n}, DType::BFloat16, 1), scale({n}, kF64, 2);
  const Arrays out = run(
      split("row and column"), {x.array, dy.array, scale.array}, [](const Arrays &in) -> Arrays {
        const Array g = astype(in[1], kF64);
        const Array inverse = 1 / sqrt(mean(in[0] * in[0], -1, keepdims) + 1e-6);
        const Array unit = in[0] * inverse, scaled = g * in[2];
        return {(scaled - unit * mean(scaled * unit, -1, keepdims)) * inverse, sum(g * unit, 0)};
      });
  const Doubles inverse = tabulate(m, [&](int64_t i) {
    return 1 / std::sqrt(total(n, [&](int64_t j) { return x(i, j) * x(i, j); }) / n + 1e-6);
  });
  const Doubles along = tabulate(m, [&](int64_t i) {
    return total(n, [&](int64_t j) { return dy(i, j) * scale[j] * x(i, j) * inverse[i]; }) / n;
  });
  const Doubles dx = tabulate(m, n, [&](int64_t i, int64_t j) {
    return (dy(i, j) * scale[j] - x(i, j) * inverse[i] * along[i]) * inverse[i];
  });
  const Doubles dscale = tabulate(n, [&](int64_t j) {
    return total(m, [&](int64_t i) { return dy(i, j) * x(i, j) * inverse[i]; });
  });
  EXPECT_HOLDS(out[0], dx, 1e-12);
  EXPECT_HOLDS(out[1], dscale, 1e-10);
}

TEST(ScheduleAllPairs, ForcesBetweenBodies) {
  const int64_t n = sized(301, 701);
  const Input at({n, 3}, kF64), mass({n}, kF64, 1);
  int64_t temporaryBytes = 0;
  const auto forces = [](const Arrays &in) -> Arrays {
    const Array delta = in[0](newaxis, all, all) - in[0](all, newaxis, all);
    const Array distance = sqrt(sum(delta * delta, -1) + 0.01);
    return {sum(delta * (in[1] / (distance * distance * distance))(all, all, newaxis), 1)};
  };
  const Arrays out =
      run(HasSubstr("over all pairs"), {at.array, mass.array}, forces, &temporaryBytes);
  const Doubles expected = tabulate(n, 3, [&](int64_t i, int64_t k) {
    return total(n, [&](int64_t j) {
      const double square = total(3, [&](int64_t c) { return std::pow(at(j, c) - at(i, c), 2); });
      return (at(j, k) - at(i, k)) * mass[j] / std::pow(square + 0.01, 1.5);
    });
  });
  EXPECT_HOLDS(out[0], expected, 1e-12);
  // There may be partial sums, but not a number for each pair.
  EXPECT_LT(temporaryBytes, n * n * itemsize(kF64));
}

TEST(ScheduleAllPairs, NearestCentre) {
  const int64_t n = sized(601, 9001), k = 21, d = 16;
  const Input points({n, d}), centres({k, d}, kF32, 1);
  int64_t temporaryBytes = 0;
  const auto nearest = [](const Arrays &in) -> Arrays {
    const Array delta = in[0](all, newaxis, all) - in[1](newaxis, all, all);
    return {argmin(sum(delta * delta, -1), 1)};
  };
  const Arrays out = run(AllOf(HasSubstr("over all pairs"), inOneKernel()),
                         {points.array, centres.array}, nearest, &temporaryBytes);
  EXPECT_HOLDS(out[0], tabulate(n, [&](int64_t i) {
                 return winner(k, [&](int64_t j) {
                   return -total(
                       d, [&](int64_t c) { return std::pow(points(i, c) - centres(j, c), 2); });
                 });
               }));
  EXPECT_LT(temporaryBytes, n * k);
}

} // namespace
} // namespace fusec::test
