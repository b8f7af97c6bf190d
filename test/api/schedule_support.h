// What the tests of the kernels' schedules share. Each test checks its values on every device, and
// on `sim-tiny`, `sim` and an H100 also that it took the schedule that it is about.
#pragma once

#include "test/api/support.h"

#include <gmock/gmock.h>

namespace fusec::test {

using Arrays = std::vector<Array>;
/// Matches the schedules of a program's kernels, one to a line.
using Schedule = testing::Matcher<const std::string &>;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

/// The size at which `sim-tiny` takes a schedule, or that at which an H100 does.
template <class T>
T sized(T tiny, T card) {
  const std::string &device = default_device().name();
  return device == "sim-tiny" || device == "reference" ? tiny : card;
}

/// An array on the device, with its elements on the host.
struct Input {
  /// Small whole numbers in no order, from -30 to 30 or from 0 to 60. Each `salt` gives others.
  explicit Input(const Shape &shape, DType dtype = kF32, int salt = 0);
  Input(Doubles elements, const Shape &shape, DType dtype);

  double operator[](int64_t i) const { return values[i]; }
  double operator()(int64_t row, int64_t column) const { return values[row * width + column]; }

  Doubles values;
  int64_t width;
  Array array;
};

/// `element(row, column)` in row-major order.
Doubles tabulate(int64_t rows, int64_t columns,
                 const std::function<double(int64_t, int64_t)> &element);
/// `term(0) + term(1)` and so on.
double total(int64_t count, const std::function<double(int64_t)> &term);
/// The first position of the greatest term.
double winner(int64_t count, const std::function<double(int64_t)> &term);

inline Schedule inVectors() { return ContainsRegex("vectors of (2|4|8|16)"); }
inline Schedule inOneKernel() { return Not(HasSubstr("\n")); }

/// The results of `body`, fused.
Arrays run(const Schedule &schedule, const Arrays &arguments,
           const std::function<Arrays(const Arrays &)> &body, int64_t *temporaryBytes = nullptr);

} // namespace fusec::test
