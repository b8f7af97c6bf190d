// What the tests of the API share. They run on the default device, which FUSEC_DEVICE names.
#pragma once

#include <fusec/binding.h>
#include <fusec/fusec.h>
#include <gtest/gtest.h>

#include <functional>
#include <limits>
#include <string>
#include <vector>

namespace fusec::test {

using Doubles = std::vector<double>;

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr DType kF32 = DType::Float32;
inline constexpr DType kF64 = DType::Float64;
inline constexpr DType kI32 = DType::Int32;
inline constexpr DType kI64 = DType::Int64;
inline constexpr DType kU8 = DType::UInt8;

bool onGpu();
/// False on `reference`, which has no kernels to count.
bool runsKernels();

int64_t countOf(const Shape &shape);
/// `element(0)`, `element(1)` and so on.
Doubles tabulate(int64_t count, const std::function<double(int64_t)> &element);
/// An array in memory, converted on the host.
Array upload(const Doubles &values, const Shape &shape, DType dtype = kF64);
/// An array in memory that holds 0, 1, 2, ... in row-major order.
Array counting(const Shape &shape, DType dtype = kF64);
/// Small whole numbers in no order, so that sums of them are exact.
Doubles scattered(int64_t count);

/// Each element is within `tolerance` of the expected one, relative to that or to 1 if it is less.
testing::AssertionResult holds(const Array &x, const Doubles &expected, double tolerance = 0);
/// `action` throws a usage error whose message has all the `parts`.
testing::AssertionResult refuses(const std::function<void()> &action,
                                 const std::vector<std::string> &parts);
/// How an error begins that was raised on the caller's line.
std::string thisLine(Location here = Location::current());

/// What has happened since it was made.
class Counter {
public:
  /// Kernels that were new to the process, whether compiled or read from the cache on disk.
  [[nodiscard]] int64_t kernels() const;
  [[nodiscard]] int64_t launches() const;
  /// Passes on `reference`.
  [[nodiscard]] testing::AssertionResult launched(int64_t expected) const;

private:
  Stats start_ = stats();
};

/// Device memory that fusec's arrays do not own, as another library's would be.
class ForeignBuffer {
public:
  explicit ForeignBuffer(const Doubles &values);

  [[nodiscard]] double *data() const { return static_cast<double *>(memory_.data()); }
  [[nodiscard]] Array borrowAll() const { return borrow(data(), {count_}, kF64); }
  [[nodiscard]] Doubles read() const;
  void write(const Doubles &values) const;

private:
  int64_t count_;
  Allocation memory_;
};

} // namespace fusec::test

#define EXPECT_HOLDS(...) EXPECT_TRUE(::fusec::test::holds(__VA_ARGS__))
/// The error must name the line of the statement, which therefore has to fit on one.
#define EXPECT_REFUSED(statement, ...)                                                             \
  EXPECT_TRUE(::fusec::test::refuses([&] { static_cast<void>(statement); },                        \
                                     {::fusec::test::thisLine(), __VA_ARGS__}))
#define SKIP_UNLESS_GPU()                                                                          \
  if (!::fusec::test::onGpu())                                                                     \
  GTEST_SKIP() << "too large for a device that runs on the host"
