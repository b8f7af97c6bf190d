// The helpers of support.h.
#include "test/api/support.h"

#include <cmath>
#include <numeric>

namespace fusec::test {

bool onGpu() { return default_device().name().starts_with("cuda"); }
bool runsKernels() { return default_device().name() != "reference"; }

int64_t countOf(const Shape &shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

Doubles tabulate(int64_t count, const std::function<double(int64_t)> &element) {
  Doubles values(count);
  for (int64_t i = 0; i < count; ++i)
    values[i] = element(i);
  return values;
}

Array upload(const Doubles &values, const Shape &shape, DType dtype) {
  std::vector<std::byte> bytes(values.size() * itemsize(dtype));
  for (size_t i = 0; i < values.size(); ++i)
    Scalar(values[i]).astype(dtype).to_bytes(&bytes[i * itemsize(dtype)]);
  return from_host(bytes.data(), shape, dtype);
}

Array counting(const Shape &shape, DType dtype) {
  return upload(tabulate(countOf(shape), [](int64_t i) { return i; }), shape, dtype);
}

Doubles scattered(int64_t count) {
  return tabulate(count, [](int64_t i) { return (i * 7919 + i / 13) % 61 - 30; });
}

testing::AssertionResult holds(const Array &x, const Doubles &expected, double tolerance) {
  const Doubles actual = x.to_vector<double>();
  if (actual.size() != expected.size())
    return testing::AssertionFailure() << actual.size() << " elements, not " << expected.size();
  for (size_t i = 0; i < actual.size(); ++i) {
    const double a = actual[i];
    const double e = expected[i];
    const bool close =
        std::isfinite(e) && std::abs(a - e) <= tolerance * std::max(1.0, std::abs(e));
    if (a != e && !close && !(std::isnan(a) && std::isnan(e)))
      return testing::AssertionFailure()
             << "element " << i << " is " << a << ", not " << e << ", in\n"
             << to_string(x);
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult refuses(const std::function<void()> &action,
                                 const std::vector<std::string> &parts) {
  try {
    action();
  } catch (const Error &error) {
    const std::string message = error.what();
    if (error.kind() != ErrorKind::Usage)
      return testing::AssertionFailure() << "not a usage error: " << message;
    for (const std::string &part : parts)
      if (message.find(part) == std::string::npos)
        return testing::AssertionFailure() << "no '" << part << "' in: " << message;
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

std::string thisLine(Location here) {
  return std::string(here.file_name()) + ":" + std::to_string(here.line()) + ": ";
}

int64_t Counter::kernels() const {
  const Stats now = stats();
  return now.kernels_compiled + now.disk_hits - start_.kernels_compiled - start_.disk_hits;
}

int64_t Counter::launches() const { return stats().launches - start_.launches; }

testing::AssertionResult Counter::launched(int64_t expected) const {
  if (runsKernels() && launches() != expected)
    return testing::AssertionFailure() << launches() << " launches, not " << expected;
  return testing::AssertionSuccess();
}

ForeignBuffer::ForeignBuffer(const Doubles &values)
    : count_(std::ssize(values)), memory_(count_ * int64_t{sizeof(double)}) {
  write(values);
}

Doubles ForeignBuffer::read() const {
  Doubles values(count_);
  copy_to_host(values.data(), data(), memory_.bytes());
  return values;
}

void ForeignBuffer::write(const Doubles &values) const {
  copy_to_device(data(), values.data(), memory_.bytes());
}

} // namespace fusec::test
