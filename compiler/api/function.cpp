// Function: choosing the trace for a call.
#include "fusec/function.h"

#include "compiler/api/call.h"
#include "compiler/api/storage.h"
#include "compiler/api/trace.h"
#include "compiler/pipeline/pipeline.h"
#include "fusec/debug.h"
#include "fusec/guards.h"
#include "fusec/interop.h"
#include "runtime/device/backend.h"
#include "runtime/program/validate.h"

#include <algorithm>

namespace fusec {
namespace {

using api::Invocation;

constexpr size_t kMaxTraces = 1024;
constexpr int kOldestArch = 70;

api::Key signatureOf(const Invocation &invocation) {
  enum class Tag : uint8_t { Array, WeakArray, Scalar, Fixed, Out };
  api::Key key;
  key << &invocation.device.backend() << invocation.out.has_value();
  // A trace that was made with a guard off has not been checked.
  key << is_guarded(Guard::Widening) << is_guarded(Guard::ElementAccess);
  for (const Argument &argument : invocation.arguments) {
    if (const auto *array = std::get_if<Array>(&argument))
      key << (array->is_weak() ? Tag::WeakArray : Tag::Array) << array->dtype() << array->shape();
    else if (const auto *spec = std::get_if<Spec>(&argument))
      key << Tag::Array << spec->dtype << spec->shape;
    else if (const auto *fixed = std::get_if<Fixed>(&argument))
      key << Tag::Fixed << fixed->value.dtype() << fixed->value.bits()
          << fixed->value.imag().bits();
    else
      key << Tag::Scalar << api::defaultDType(std::get<Scalar>(argument));
  }
  for (const Array &array : invocation.out.value_or(std::span<const Array>()))
    key << Tag::Out << array.dtype() << array.shape();
  return key;
}

api::Few<Scalar> scalarsAmong(std::span<const Argument> arguments) {
  api::Few<Scalar> scalars;
  for (const Argument &argument : arguments)
    if (const auto *number = std::get_if<Scalar>(&argument))
      scalars.push_back(*number);
  return scalars;
}

/// As a Trace takes them.
api::Few<const Array *> inputsOf(std::span<const Argument> arguments, std::span<const Array> out,
                                 std::span<const Array> captured) {
  api::Few<const Array *> inputs;
  inputs.reserve(arguments.size() + out.size() + captured.size());
  for (const Argument &argument : arguments)
    if (const auto *array = std::get_if<Array>(&argument))
      inputs.push_back(array);
  for (std::span<const Array> list : {out, captured})
    for (const Array &array : list)
      inputs.push_back(&array);
  return inputs;
}

/// The positions in its storage of the lowest and the highest element of a view that has some.
std::pair<int64_t, int64_t> endsOf(const api::Layout &layout) {
  std::pair ends(layout.offset, layout.offset);
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const int64_t reach = layout.strides[axis] * (layout.shape[axis] - 1);
    (reach < 0 ? ends.first : ends.second) += reach;
  }
  return ends;
}

/// Whether an end of `other` is an element of `layout`. Views that only interleave never pass.
bool holdsEndOf(const api::Layout &layout, const api::Layout &other) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t axis = 0; axis < layout.shape.size(); ++axis)
    if (layout.strides[axis] != 0)
      axes.emplace_back(std::abs(layout.strides[axis]), layout.shape[axis]);
  std::ranges::sort(axes, std::greater());
  auto holds = [&](int64_t position) {
    int64_t rest = position - endsOf(layout).first;
    for (const auto &[stride, extent] : axes)
      rest -= stride * std::clamp<int64_t>(rest / stride, 0, extent - 1);
    return rest == 0;
  };
  const auto [lowest, highest] = endsOf(other);
  return holds(lowest) || holds(highest);
}

void requireSeparate(std::span<const Array> out) {
  for (size_t i = 0; i < out.size(); ++i)
    for (size_t k = 0; k < i; ++k) {
      const api::Handle &a = out[k].handle();
      const api::Handle &b = out[i].handle();
      if (a.storage == b.storage && out[k].size() != 0 && out[i].size() != 0 &&
          (holdsEndOf(a.view.layout, b.view.layout) || holdsEndOf(b.view.layout, a.view.layout)))
        api::fail("the arrays for results {} and {} overlap. Give each result its own.", k, i);
    }
}

rt::Target targetNamed(std::string_view name) {
  if (!name.starts_with("sm_"))
    return rt::targetOf(Device(name));
  const std::optional<int> arch = rt::parseArch(name);
  if (!arch || *arch < kOldestArch)
    api::fail("'{}' is not an architecture that fusec compiles for. Name sm_{} or a later one.",
              name, kOldestArch);
  return rt::targetForArch(*arch);
}

} // namespace

struct Function::State {
  /// A trace that holds now, the arrays that it captures, and where its offsets are.
  struct Choice {
    std::shared_ptr<const api::Trace> trace;
    std::vector<Array> captured;
    api::Trace::Distances distances;
  };

  std::optional<Choice> find(const api::Key &signature, std::span<const Scalar> scalars) {
    std::shared_ptr<const api::Trace> trace = traces.find(signature);
    auto distances = trace ? trace->distances(scalars) : std::nullopt;
    if (!distances)
      return std::nullopt;
    auto captured = trace->captured();
    if (!captured)
      return std::nullopt;
    return Choice{std::move(trace), std::move(*captured), std::move(*distances)};
  }

  Choice record(const api::Key &signature, const Invocation &invocation) {
    Choice choice;
    choice.trace = std::make_shared<api::Trace>(invocation, choice.captured);
    choice.distances = choice.trace->unmoved();
    traces.put(signature, choice.trace);
    return choice;
  }

  /// Nothing if the body needs a size that depends on data.
  std::optional<Choice> choose(const Invocation &invocation, std::span<const Scalar> scalars) {
    const api::Key signature = signatureOf(invocation);
    if (std::optional<Choice> known = find(signature, scalars))
      return known;
    if (untraceable.find(signature))
      return std::nullopt;
    try {
      return record(signature, invocation);
    } catch (const api::Untraceable &error) {
      untraceable.put(signature, std::make_shared<const api::Untraceable>(error));
      return std::nullopt;
    }
  }

  std::vector<Array> run(const Body &body, std::span<const Argument> arguments,
                         std::optional<std::span<const Array>> out) {
    const api::Call call(name, location);
    api::requireNoSpec(arguments);
    const std::span<const Array> destinations = out.value_or(std::span<const Array>());
    requireSeparate(destinations);
    const Invocation invocation = {name, body, arguments, out,
                                   api::deviceOf(arguments, destinations)};
    if (api::Tracer::current())
      return invocation.runDirectly();

    const api::Few<Scalar> scalars = scalarsAmong(arguments);
    const std::optional<Choice> choice = choose(invocation, scalars);
    const std::span<const Array> captured = choice ? choice->captured : std::span<const Array>();
    const api::Few<const Array *> inputs = inputsOf(arguments, destinations, captured);
    if (choice)
      if (auto results = choice->trace->run(inputs, scalars, choice->distances))
        return std::move(*results);

    const ExclusiveScope scope;
    std::vector<Array> results = invocation.runDirectly();
    std::vector<Array> touched = results;
    for (const Array *input : inputs)
      touched.push_back(*input);
    eval(touched);
    return results;
  }

  std::string name;
  Location location;
  api::Cache<api::Trace> traces{kMaxTraces};
  api::Cache<api::Untraceable> untraceable{kMaxTraces};
};

Function::Function(std::string name, Location here) : state_(std::make_shared<State>()) {
  state_->name = std::move(name);
  state_->location = here;
}

std::vector<Array> Function::call(const Body &body, std::span<const Argument> arguments) const {
  return state_->run(body, arguments, std::nullopt);
}

void Function::call_into(const Body &body, std::span<const Argument> arguments,
                         std::span<const Array> out) const {
  state_->run(body, arguments, out);
}

bool Function::has_trace(std::span<const Argument> arguments) const {
  const api::Call call(state_->name, state_->location);
  const api::Key signature =
      signatureOf({state_->name, Body(), arguments, {}, api::deviceOf(arguments)});
  return state_->find(signature, scalarsAmong(arguments)).has_value();
}

Explanation Function::explain(const Body &body, std::span<const Argument> arguments,
                              bool measure) const {
  const api::Call call(state_->name, state_->location);
  const Invocation invocation = {state_->name, body, arguments, {}, api::deviceOf(arguments)};
  const api::Key signature = signatureOf(invocation);
  std::optional<State::Choice> known = state_->find(signature, scalarsAmong(arguments));
  const auto [trace, captured, distances] =
      known ? std::move(*known) : state_->record(signature, invocation);
  if (measure) {
    api::requireNoSpec(arguments);
    return trace->measure(inputsOf(arguments, {}, captured), scalarsAmong(arguments), distances);
  }
  std::vector<rt::Parameter> inputs;
  for (const Argument &argument : arguments)
    if (std::holds_alternative<Array>(argument) || std::holds_alternative<Spec>(argument))
      inputs.push_back(api::expectedParameter(argument));
  for (const Array &array : captured)
    inputs.push_back(api::expectedParameter(array));
  return trace->explain(std::move(inputs), distances);
}

Program Function::compile(const Body &body, std::span<const Argument> arguments,
                          std::string_view target) const {
  const api::Call call(state_->name, state_->location);
  const compiler::Options options = {.target = targetNamed(target),
                                     .keepSource = true,
                                     .mayFallBack = false,
                                     .debug = is_debugging()};
  const Device device =
      options.target.kind == rt::TargetKind::Cuda ? api::deviceForGpuPrograms() : Device("cpu");
  const compiler::Graph graph = api::traceStandalone({state_->name, body, arguments, {}, device});
  std::vector<rt::Parameter> parameters;
  for (const Argument &argument : arguments)
    if (!std::holds_alternative<Fixed>(argument))
      parameters.push_back(api::expectedParameter(argument));
  return Program(api::compileAsJob(graph, parameters, options));
}

} // namespace fusec
