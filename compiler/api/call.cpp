// Tracking the current call, and the checks that many calls share.
#include "compiler/api/call.h"

#include "dialects/fuse/shape_rules.h"
#include "fusec/guards.h"
#include "runtime/core/errors.h"
#include "runtime/core/shapes.h"

#include <algorithm>
#include <atomic>
#include <numeric>

namespace fusec {
namespace {

std::atomic<SourceLine (*)()> lineProvider = nullptr;
thread_local const api::Call *outermost = nullptr;

} // namespace

void set_line_provider(SourceLine (*provider)()) { lineProvider = provider; }

namespace api {

Call::Call(std::string_view name, Location location) : name_(name) {
  if (outermost)
    return;
  if (auto *provider = lineProvider.load())
    line_ = provider();
  if (!line_.file && location.line() != 0)
    line_ = {location.file_name(), static_cast<int>(location.line())};
  outermost = this;
}

Call::~Call() {
  if (outermost == this)
    outermost = nullptr;
}

std::string Call::place(std::string_view otherwise) {
  const SourceLine at = line();
  return at.file ? fmt::format("{}:{}", at.file, at.line) : std::string(otherwise);
}

SourceLine Call::line() { return outermost ? outermost->line_ : SourceLine{}; }

Call::Suspension::Suspension() : suspended_(std::exchange(outermost, nullptr)) {}
Call::Suspension::~Suspension() { outermost = suspended_; }

void throwUsage(Cause cause, fmt::string_view format, fmt::format_args arguments) {
  std::string prefix;
  if (const SourceLine line = Call::line(); line.file)
    prefix = fmt::format("{}:{}: ", line.file, line.line);
  if (outermost)
    prefix += fmt::format("{}: ", outermost->name_);
  throw Misuse(cause, prefix + fmt::vformat(format, arguments));
}

void withPlace(const std::function<void()> &action) {
  try {
    action();
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::Usage)
      throw;
    fail("{}", error.what());
  }
}

void checkShape(const Shape &shape) {
  if (rt::tryElementCount(shape))
    return;
  if (shape.size() > rt::kMaxRank)
    fail("an array has at most {} axes, not {}.", rt::kMaxRank, shape.size());
  const bool negative = std::any_of(shape.begin(), shape.end(), [](int64_t n) { return n < 0; });
  fail("shape ({}) {}.", fmt::join(shape, ", "),
       negative ? "has a negative extent" : "is too large");
}

void checkElementAccess(const Shape &source, const Shape &picked) {
  if (picked.empty() && !source.empty() && is_guarded(Guard::ElementAccess))
    fail("this picks a single element of shape {}, and the guard against element access is "
         "on. Work on whole slices, or copy the array to the host once.",
         fuse::shapeText(source));
}

void checkWidening(DType from, DType to) {
  const DType part = real_dtype(from);
  if (is_float(part) && itemsize(real_dtype(to)) > itemsize(part) && is_guarded(Guard::Widening))
    fail(Cause::Type,
         "an array of {} would be widened to {}, and the guard against widening is on. Cast one "
         "operand with astype().",
         name(from), name(to));
}

std::vector<int64_t> resolveAxes(const Axes &axes, size_t rank) {
  if (axes.list)
    return checked(fuse::normalizeAxes(fuse::Axes(axes.list->begin(), axes.list->end()), rank),
                   Cause::Axis);
  std::vector<int64_t> every(rank);
  std::iota(every.begin(), every.end(), 0);
  return every;
}

} // namespace api
} // namespace fusec
