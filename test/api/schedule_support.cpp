// The helpers of schedule_support.h.
#include "test/api/schedule_support.h"

#include <random>

namespace fusec::test {
namespace {

Doubles drawn(int64_t count, DType dtype, int salt) {
  std::minstd_rand random(salt + 1);
  const int least = dtype == kU8 || dtype == DType::Bool ? 0 : -30;
  const int choices = dtype == DType::Bool ? 2 : 61;
  return tabulate(count, [&](int64_t) { return least + static_cast<int>(random() % choices); });
}

bool sizesFitTheDevice() {
  const Device device = default_device();
  return device.name().starts_with("sim") ||
         (device.info().arch == "sm_90" && device.info().multiprocessors == 132);
}

} // namespace

Input::Input(const Shape &shape, DType dtype, int salt)
    : Input(drawn(countOf(shape), dtype, salt), shape, dtype) {}

Input::Input(Doubles elements, const Shape &shape, DType dtype)
    : values(std::move(elements)), width(shape.back()), array(upload(values, shape, dtype)) {}

Doubles tabulate(int64_t rows, int64_t columns,
                 const std::function<double(int64_t, int64_t)> &element) {
  return tabulate(rows * columns, [&](int64_t i) { return element(i / columns, i % columns); });
}

double total(int64_t count, const std::function<double(int64_t)> &term) {
  double sum = 0;
  for (int64_t i = 0; i < count; ++i)
    sum += term(i);
  return sum;
}

double winner(int64_t count, const std::function<double(int64_t)> &term) {
  const Doubles terms = tabulate(count, term);
  return static_cast<double>(std::ranges::max_element(terms) - terms.begin());
}

Arrays run(const Schedule &schedule, const Arrays &arguments,
           const std::function<Arrays(const Arrays &)> &body, int64_t *temporaryBytes) {
  const Function function;
  const Function::Body traced = [&](std::span<const Argument> given) {
    Arrays arrays;
    for (const Argument &argument : given)
      arrays.push_back(std::get<Array>(argument));
    return body(arrays);
  };
  const std::vector<Argument> given(arguments.begin(), arguments.end());
  const Program program = function.compile(traced, given, default_device().name());
  if (temporaryBytes)
    *temporaryBytes = program.temporary_bytes();
  if (sizesFitTheDevice()) {
    std::string schedules;
    for (const Program::Step &step : program.steps())
      schedules += (schedules.empty() ? "" : "\n") + step.schedule;
    EXPECT_THAT(schedules, schedule);
  }
  return function.call(traced, given);
}

} // namespace fusec::test
