// The functions of fusec/kernel/recorder.h, which build a thread's current kernel.
#include "compiler/api/own/recording.h"

#include "compiler/api/call.h"
#include "compiler/api/value.h"
#include "fusec/kernel/recorder.h"
#include "runtime/core/shapes.h"

#include <fmt/format.h>

#include <algorithm>

namespace fusec::kernel::detail {
namespace {

using api::fail;
using compiler::Statement;
using Kind = Statement::Kind;
using Statements = std::vector<Statement>;

static_assert(static_cast<int>(Id::GlobalSize) == static_cast<int>(compiler::IdKind::GlobalSize));
static_assert(static_cast<int>(Atomic::CompareExchange) ==
              static_cast<int>(compiler::AtomicKind::CompareExchange));

/// That of CUDA's printf.
constexpr size_t kMaxPrinted = 32;

class Recorder {
public:
  Recorder() : outer_(std::exchange(innermost, this)) {}
  ~Recorder() { innermost = outer_; }
  Recorder(const Recorder &) = delete;
  Recorder &operator=(const Recorder &) = delete;

  static Recorder &current() {
    if (!innermost)
      fail("a Var or a View is used outside the function of a Kernel.");
    return *innermost;
  }

  [[nodiscard]] Name nameOf(size_t position) const { return Name{serial_ << 32 | position}; }

  [[nodiscard]] int positionOf(Name name) const {
    if (static_cast<uint64_t>(name) >> 32 != serial_)
      fail("a Var or a View of another kernel is used. Pass it as an argument.");
    return static_cast<int>(static_cast<uint32_t>(name));
  }

  [[nodiscard]] int variable(Name name) const {
    const int position = positionOf(name);
    if (!visible_[position])
      fail("a Var is used after the branch or the loop in which it was made. Declare it before "
           "that, and assign to it.");
    return position;
  }

  [[nodiscard]] DType dtypeOf(Name name) const { return kernel.variables[variable(name)]; }

  Name declare(DType dtype) {
    kernel.variables.push_back(dtype);
    visible_.push_back(true);
    read_.push_back(false);
    return nameOf(kernel.variables.size() - 1);
  }

  void add(Statement statement, Names operands) {
    for (const Name operand : operands)
      read_[statement.operands.emplace_back(variable(operand))] = true;
    block_->push_back(std::move(statement));
  }

  Name define(DType dtype, Statement statement, Names operands = {}) {
    const Name result = declare(dtype);
    statement.result = positionOf(result);
    add(std::move(statement), operands);
    return result;
  }

  /// A statement at a line, which accesses a view unless that is -1.
  Statement at(Location here, Kind kind, int view = -1) {
    const rt::Site site{here.file_name(), static_cast<int>(here.line()),
                        view < 0 ? ""
                        : std::cmp_less(view, kernel.argumentCount)
                            ? fmt::format("argument {}", view)
                            : "an array in shared memory"};
    const auto found = std::ranges::find_if(kernel.sites, [&](const rt::Site &other) {
      return other.line == site.line && other.file == site.file && other.array == site.array;
    });
    const auto position = static_cast<int>(found - kernel.sites.begin());
    if (found == kernel.sites.end())
      kernel.sites.push_back(site);
    return {.kind = kind, .parameter = view, .site = position};
  }

  /// The variables that `body` makes end with it.
  Statements record(const Block &body) {
    Statements statements;
    Statements *outer = std::exchange(block_, &statements);
    const auto first = std::ssize(visible_);
    if (body)
      body();
    std::fill(visible_.begin() + first, visible_.end(), false);
    block_ = outer;
    return statements;
  }

  /// Each element of a view that can be written is read as it is named, in case it is kept.
  void dropUnusedLoads(Statements &statements) const {
    std::erase_if(statements, [&](const Statement &statement) {
      return statement.kind == Kind::Load && !read_[statement.result];
    });
    for (Statement &statement : statements) {
      dropUnusedLoads(statement.first);
      dropUnusedLoads(statement.second);
    }
  }

  void keep(int variable) { read_[variable] = true; }

  compiler::TracedKernel kernel;
  int loops = 0;

private:
  static inline thread_local Recorder *innermost = nullptr;
  static inline std::atomic<uint32_t> count = 0;

  Recorder *outer_;
  uint64_t serial_ = ++count;
  Statements *block_ = nullptr;
  std::vector<bool> visible_, read_;
};

Recorder &recorder() { return Recorder::current(); }

std::vector<Name> joined(Names first, Names second) {
  std::vector<Name> all(first.begin(), first.end());
  all.insert(all.end(), second.begin(), second.end());
  return all;
}

void requireWideEnough(DType dtype) {
  if (itemsize(dtype) < 4)
    fail("an id or an extent is an int32 or an int64, not {}.", name(dtype));
}

/// Threads meet there.
Statement meeting(Kind kind, Location here) {
  recorder().kernel.cooperates = true;
  return recorder().at(here, kind);
}

} // namespace

Name viewParameter(DType dtype, int rank, bool written) {
  compiler::TracedKernel &kernel = recorder().kernel;
  kernel.parameters.push_back({dtype, rank, written});
  return recorder().nameOf(kernel.argumentCount++);
}

Name scalarParameter(DType dtype) {
  const int position = recorder().positionOf(viewParameter(dtype, -1, false));
  return recorder().define(dtype, {.kind = Kind::Scalar, .parameter = position});
}

Name sharedView(DType dtype, const Shape &shape, Location here) {
  compiler::TracedKernel &kernel = recorder().kernel;
  const int64_t bytes = rt::tryElementCount(shape).value_or(0) * itemsize(dtype);
  if (bytes == 0 || kernel.sharedBytes + bytes > rt::Target().sharedBytes)
    fail("{}:{}: shared memory cannot have an array of shape {} beside {} bytes: it holds 1 to {}.",
         here.file_name(), here.line(), rt::formatShape(shape), kernel.sharedBytes,
         rt::Target().sharedBytes);
  kernel.parameters.push_back(
      {dtype, static_cast<int>(shape.size()), true, shape, kernel.sharedBytes});
  kernel.sharedBytes += (bytes + rt::kVectorBytes - 1) / rt::kVectorBytes * rt::kVectorBytes;
  return recorder().nameOf(kernel.parameters.size() - 1);
}

Name extent(Name view, int axis, DType dtype) {
  requireWideEnough(dtype);
  const int position = recorder().positionOf(view);
  auto &parameter = recorder().kernel.parameters[position];
  parameter.hasNarrowExtent |= dtype == DType::Int32;
  const auto resolved = static_cast<uint64_t>(api::resolveAxes(axis, parameter.rank).front());
  return recorder().define(dtype,
                           {.kind = Kind::Extent, .number = resolved, .parameter = position});
}

Name constant(Scalar number, DType dtype) {
  return recorder().define(
      dtype, {.kind = Kind::Constant, .number = api::convertNumber(number, dtype).bits()});
}

Name cast(Name from, DType dtype) { return recorder().define(dtype, {Kind::Cast}, {&from, 1}); }

void assign(Name to, Name from) {
  recorder().add({Kind::Cast, recorder().variable(to)}, {&from, 1});
}

Name map(Function function, Names operands) {
  const auto kind = static_cast<fuse::MapKind>(function);
  return recorder().define(fuse::resultType(kind, recorder().dtypeOf(operands.back())),
                           {.kind = Kind::Map, .number = static_cast<uint64_t>(kind)}, operands);
}

Name quotient(Name a, Name b) {
  return recorder().define(recorder().dtypeOf(a), {Kind::Quotient}, std::array{a, b});
}

Name id(Id which, int axis, DType dtype) {
  requireWideEnough(dtype);
  if (axis < 0 || axis > 2)
    fail(api::Cause::Axis, "ids and sizes have the axes 0, 1 and 2, not {}.", axis);
  recorder().kernel.hasNarrowIds |= which >= Id::Global && dtype == DType::Int32;
  return recorder().define(dtype,
                           {.kind = Kind::Id, .number = 3 * static_cast<uint64_t>(which) + axis});
}

std::array<Name, 4> philox(Name block, Name draw, Name seed) {
  auto next = [] { return recorder().declare(DType::UInt32); };
  return {recorder().define(DType::UInt32, {Kind::Philox}, std::array{block, draw, seed}), next(),
          next(), next()};
}

Name load(Name view, Names indices, Location here) {
  const int position = recorder().positionOf(view);
  return recorder().define(recorder().kernel.parameters[position].dtype,
                           recorder().at(here, Kind::Load, position), indices);
}

void store(Name view, Names indices, Name value, Location here) {
  recorder().add(recorder().at(here, Kind::Store, recorder().positionOf(view)),
                 joined(indices, {&value, 1}));
}

Name atomic(Atomic kind, Name view, Names indices, Names values, Location here) {
  Statement statement = recorder().at(here, Kind::Atomic, recorder().positionOf(view));
  statement.number = static_cast<uint64_t>(kind);
  return recorder().define(recorder().dtypeOf(values[0]), statement, joined(indices, values));
}

Name shuffle(Name value, Name lane, Location here) {
  return recorder().define(recorder().dtypeOf(value), meeting(Kind::Shuffle, here),
                           std::array{value, lane});
}

Name ballot(Name condition, Location here) {
  return recorder().define(DType::UInt32, meeting(Kind::Ballot, here), {&condition, 1});
}

void barrier(bool wholeGroup, Location here) {
  recorder().add(meeting(wholeGroup ? Kind::Barrier : Kind::SubGroupBarrier, here), {});
}

void print(std::string_view format, Names values, Location here) {
  Statement statement = recorder().at(here, Kind::Print);
  std::vector<Name> widened;
  size_t wanted = 0;
  for (size_t next = 0; next < format.size(); ++next) {
    if (!format.substr(next).starts_with("{}")) {
      statement.text.append(format[next] == '%' ? 2 : 1, format[next]);
      continue;
    }
    ++next;
    if (wanted++ >= values.size())
      continue;
    const DType dtype = recorder().dtypeOf(values[wanted - 1]);
    statement.text += dtype == DType::Float64  ? "%.17g"
                      : is_float(dtype)        ? "%.9g"
                      : dtype == DType::UInt64 ? "%llu"
                                               : "%lld";
    widened.push_back(cast(values[wanted - 1], is_float(dtype) ? DType::Float64 : DType::Int64));
  }
  if (wanted != values.size() || wanted > kMaxPrinted)
    fail("{}:{}: print has {} values for {} of {{}}. They must match, and be {} at most.",
         here.file_name(), here.line(), values.size(), wanted, kMaxPrinted);
  statement.text += '\n';
  recorder().add(std::move(statement), widened);
}

void when(Name condition, const Block &then, const Block &otherwise, Location here) {
  Statement statement = recorder().at(here, Kind::When);
  statement.first = recorder().record(then);
  statement.second = recorder().record(otherwise);
  recorder().add(std::move(statement), {&condition, 1});
}

void loopWhile(const std::function<Name()> &condition, const Block &body, Location here) {
  Statement statement = recorder().at(here, Kind::While);
  ++recorder().loops;
  statement.first = recorder().record(
      [&] { recorder().keep(statement.operands.emplace_back(recorder().variable(condition()))); });
  statement.second = recorder().record(body);
  --recorder().loops;
  recorder().add(std::move(statement), {});
}

bool isInLoop() { return recorder().loops > 0; }

void checkStep(double step, Location here) {
  const api::Call call("loop", here);
  if (!(step > 0))
    api::fail("the step is {}, but must be positive. To count down, use loop_while().", step);
}

} // namespace fusec::kernel::detail

fusec::compiler::TracedKernel fusec::api::recordKernel(std::string name,
                                                       const std::function<void()> &body) {
  kernel::detail::Recorder recorder;
  recorder.kernel.name = std::move(name);
  recorder.kernel.body = recorder.record(body);
  recorder.dropUnusedLoads(recorder.kernel.body);
  return std::move(recorder.kernel);
}
