// The schedules of work that needs a reduction's result: where a row waits for it, and the sums
// that run beside the max or the mean that they depend on.
#include "test/api/schedule_support.h"

#include <cmath>

namespace fusec::test {
namespace {

/// A matrix of `rows` rows of `length`, which lie along `axis`.
struct Rows {
  int axis;
  int64_t rows, length;

  [[nodiscard]] Shape shape() const { return axis ? Shape{rows, length} : Shape{length, rows}; }
  [[nodiscard]] double at(const Input &x, int64_t row, int64_t k) const {
    return axis ? x(row, k) : x(k, row);
  }
  [[nodiscard]] Doubles fill(const std::function<double(int64_t, int64_t)> &element) const {
    return axis ? tabulate(rows, length, element)
                : tabulate(length, rows, [&](int64_t k, int64_t row) { return element(row, k); });
  }
  [[nodiscard]] Schedule waits(const std::string &where) const {
    return AllOf(ContainsRegex((axis ? "^row" : "^column") + (" reduction.*, " + where)),
                 inOneKernel());
  }
};

/// The logarithm of each row's sum of exponentials, which is NaN if its maximum is not finite.
Doubles logSumExp(const Rows &r, const Input &x) {
  return tabulate(r.rows, [&](int64_t i) {
    const double top = r.at(x, i, winner(r.length, [&](int64_t k) { return r.at(x, i, k); }));
    return top +
           std::log(total(r.length, [&](int64_t k) { return std::exp(r.at(x, i, k) - top); }));
  });
}

void expectSoftmax(const Rows &r, const Input &x, const Schedule &schedule) {
  SCOPED_TRACE(testing::PrintToString(r.shape()));
  // The scale brings a typical result near to 1, where the tolerance is relative.
  const Arrays out = run(schedule, {x.array}, [&](const Arrays &in) -> Arrays {
    return {softmax(in[0], r.axis) * r.length};
  });
  const Doubles norm = logSumExp(r, x);
  const Doubles expected = r.fill([&](int64_t i, int64_t k) {
    return std::exp(r.at(x, i, k) - norm[i]) * static_cast<double>(r.length);
  });
  EXPECT_HOLDS(out[0], expected, 1e-5);
}

Input logits(const Rows &r) {
  const Input x(r.shape());
  return {r.fill([&](int64_t i, int64_t k) { return r.at(x, i, k) / 16 + i % 5; }), r.shape(),
          kF32};
}

/// With each length, and the odd one after it.
void expectSoftmaxWaits(const std::string &where, std::initializer_list<Rows> cases) {
  for (Rows r : cases) {
    expectSoftmax(r, logits(r), r.waits(where));
    ++r.length;
    expectSoftmax(r, logits(r), r.waits(where));
  }
}

TEST(ScheduleNorm, RowsInRegisters) {
  expectSoftmaxWaits("held in registers;", {{1, 67, 50}, {1, 9, 1000}, {0, 40, 30}, {0, 33, 60}});
}

TEST(ScheduleNorm, RowsInTheRegistersOfACluster) {
  expectSoftmaxWaits("held in registers by a cluster",
                     {{1, 3, sized(5000, 40'000)}, {0, 32, sized(300, 3000)}});
}

TEST(ScheduleNorm, RowsInSharedMemory) {
  expectSoftmaxWaits("held in shared memory",
                     {{1, 5, sized(9000, 140'000)}, {0, 32, sized(2000, 9000)}});
}

// One array's rows would fit on the chip, but those of four do not.
TEST(ScheduleNorm, RowsReadAgain) {
  for (const Rows &r : {Rows{1, 2, sized(30'001, 120'001)}, Rows{0, 8, sized(3801, 15'001)}}) {
    const Shape shape = r.shape();
    const Input a(shape, kF64), b(shape, kF64, 1), c(shape, kF64, 2), d(shape, kF64, 3);
    const Arrays out = run(r.waits("read again"), {a.array, b.array, c.array, d.array},
                           [&](const Arrays &in) -> Arrays {
                             const Array dot = sum(in[0] * in[1] + in[2] * in[3], r.axis, keepdims);
                             return {(in[0] * dot + in[1]) * in[2] + in[3]};
                           });
    const Doubles dot = tabulate(r.rows, [&](int64_t i) {
      return total(r.length, [&](int64_t k) {
        return r.at(a, i, k) * r.at(b, i, k) + r.at(c, i, k) * r.at(d, i, k);
      });
    });
    EXPECT_HOLDS(out[0], r.fill([&](int64_t i, int64_t k) {
      return (r.at(a, i, k) * dot[i] + r.at(b, i, k)) * r.at(c, i, k) + r.at(d, i, k);
    }));
  }
}

TEST(ScheduleNorm, CentresRowsInPlace) {
  for (const Rows &r : {Rows{1, 9, 1001}, Rows{1, 3, sized(5001, 40'001)},
                        Rows{1, 2, sized(30'001, 140'001)}, Rows{0, 32, sized(300, 3000)}}) {
    const Input x(r.shape());
    run(r.waits("held"), {x.array}, [&](const Arrays &in) -> Arrays {
      in[0].at() -= sum(in[0], r.axis, keepdims);
      return {};
    });
    const Doubles sums = tabulate(r.rows, [&](int64_t i) {
      return total(r.length, [&](int64_t k) { return r.at(x, i, k); });
    });
    EXPECT_HOLDS(x.array, r.fill([&](int64_t i, int64_t k) { return r.at(x, i, k) - sums[i]; }));
  }
}

/// Each of the first eight rows has its own way of upsetting a running maximum.
Input awkwardLogits(const Rows &r) {
  const Input x = logits(r);
  const int64_t n = r.length;
  const Doubles values = r.fill([&](int64_t i, int64_t k) {
    const double plain = r.at(x, i, k);
    const std::array awkward{k < n * 3 / 4 ? -kInf : plain, k > n / 4 ? -kInf : plain,
                             k == n - 1 ? plain : -kInf,    -kInf,
                             k == n / 2 ? kNaN : plain,     k == n / 3 ? kInf : plain,
                             k == 1 ? kNaN : -kInf,         plain - 5000};
    return i < std::ssize(awkward) ? awkward[i] : plain;
  });
  return {values, r.shape(), kF32};
}

/// Too long for two sweeps to be the better way.
std::vector<Rows> longRows() {
  return {{1, 9, sized(1000, 9000)},
          {1, 9, sized(5001, 100'001)},
          {0, 16, sized(100, 1000)},
          {0, 9, sized(3001, 50'001)}};
}
Schedule inOneSweep() { return Not(ContainsRegex("held in|read again")); }

TEST(ScheduleOnePass, SumOfExponentials) {
  for (const Rows &r : longRows()) {
    const Input x = awkwardLogits(r);
    const Arrays out = run(inOneSweep(), {x.array}, [&](const Arrays &in) -> Arrays {
      const Array top = max(in[0], r.axis, keepdims);
      return {top + log(sum(exp(in[0] - top), r.axis, keepdims))};
    });
    EXPECT_HOLDS(out[0], logSumExp(r, x), 1e-6) << testing::PrintToString(r.shape());
  }
}

TEST(ScheduleOnePass, SoftmaxOfRowsThatLeaveTheChip) {
  const Rows r{0, 16, sized(13'001, 52'001)};
  expectSoftmax(r, awkwardLogits(r), AllOf(inOneSweep(), HasSubstr("split")));
}

TEST(ScheduleNorm, HeldRowsWithInfinitiesAndNaN) {
  for (const Rows &r : {Rows{1, 9, 1001}, Rows{1, 9, sized(5001, 40'001)}, Rows{0, 12, 50}})
    expectSoftmax(r, awkwardLogits(r), r.waits("held"));
}

// The squares of these elements are far too large for float32 to hold their variance.
TEST(ScheduleOnePass, VarianceBesideALargeMean) {
  for (const Rows &r : longRows()) {
    const Input noise(r.shape());
    const Doubles values = r.fill([&](int64_t i, int64_t k) {
      const std::array odd{kNaN, kInf, -kInf};
      return i < std::ssize(odd) && k == r.length / 2 ? odd[i] : 1e5 + r.at(noise, i, k);
    });
    const Input x(values, r.shape(), kF32);
    const Arrays out = run(inOneSweep(), {x.array}, [&](const Arrays &in) -> Arrays {
      return {mean(in[0], r.axis), var(in[0], r.axis)};
    });
    const auto n = static_cast<double>(r.length);
    const Doubles means = tabulate(r.rows, [&](int64_t i) {
      return total(r.length, [&](int64_t k) { return r.at(x, i, k); }) / n;
    });
    const Doubles variances = tabulate(r.rows, [&](int64_t i) {
      return total(r.length, [&](int64_t k) { return std::pow(r.at(x, i, k) - means[i], 2); }) / n;
    });
    EXPECT_HOLDS(out[0], means, 1e-5) << testing::PrintToString(r.shape());
    EXPECT_HOLDS(out[1], variances, 1e-3) << testing::PrintToString(r.shape());
  }
}

TEST(ScheduleNorm, OnlyNewerCardsUseClusters) {
  const auto f = jit([](Array x) { return softmax(x); });
  for (const int64_t length : {40'000, 140'000}) {
    for (const std::string arch : {"sm_70", "sm_80", "sm_90"}) {
      const Program program = f.compile(arch, Spec{{512, length}, kF32});
      for (const Program::Step &step : program.steps())
        EXPECT_EQ(step.cluster > 1, arch == "sm_90") << arch << ": " << step.schedule;
      for (const Program::Kernel &kernel : program.kernels())
        EXPECT_EQ(kernel.ptx.find("cluster") != std::string::npos, arch == "sm_90") << arch;
    }
  }
}

} // namespace
} // namespace fusec::test
