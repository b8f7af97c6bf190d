// Recording a function's body. trace_calls.cpp runs what is recorded.
#include "compiler/api/trace.h"

#include "compiler/api/call.h"
#include "compiler/api/selection.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/creation.h"

#include <algorithm>

namespace fusec::api {
namespace {

constexpr size_t kMaxLayouts = 256;

/// Runs the body on placeholders. The tracer stays current while this lives.
class Recording {
public:
  Recording(const Invocation &invocation, Tracer::Mode mode) : tracer(mode) {
    auto standIn = [&](const Argument &given) {
      const rt::Parameter type = expectedParameter(given);
      const auto *array = std::get_if<Array>(&given);
      const bool weak = type.scalar || (array && array->is_weak());
      parameters.push_back(
          tracer.makeInput(type.dtype, type.shape, invocation.device, weak, type.scalar));
      return wholeOf(parameters.back().storage);
    };
    std::vector<Argument> arguments;
    for (const Argument &given : invocation.arguments)
      arguments.push_back(std::holds_alternative<Fixed>(given) ? given : standIn(given));
    std::vector<Array> out;
    Invocation traced = {invocation.name, invocation.body, arguments, {}, invocation.device};
    if (invocation.out) {
      for (const Array &given : *invocation.out)
        out.push_back(standIn(given));
      traced.out = out;
    }
    std::vector<Array> returned;
    try {
      returned = traced.runDirectly();
    } catch (...) {
      // Another language's frames may have turned our error into one of their own.
      if (!tracer.abandonment())
        throw;
    }
    if (const std::optional<std::string> &message = tracer.abandonment())
      throw Untraceable(*message);
    keep(returned);
  }

  Tracer tracer;
  /// The arguments that are not Fixed, and then `out`.
  std::vector<Tracer::Input> parameters;
  std::vector<Array> results;
  std::vector<SelectedResult> selected;

private:
  void keep(std::span<const Array> returned) {
    std::vector<Masked> counted;
    for (const Array &result : returned) {
      const std::optional<Masked> masked = maskedOf(result);
      results.push_back(masked ? masked->compacted() : result);
      if (!masked)
        continue;
      const size_t count =
          std::ranges::find_if(counted,
                               [&](const Masked &other) {
                                 return knownEqual(read(other.mask), read(masked->mask));
                               }) -
          counted.begin();
      if (count == counted.size())
        counted.push_back(*masked);
      selected.push_back({results.size() - 1, returned.size() + count, masked->axis});
    }
    for (const Masked &masked : counted)
      results.push_back(masked.counted());
  }
};

/// The graph's first arguments are the placeholders of `inputs`. Its outputs are `values`, and then
/// the last value of each array among `inputs` that was written.
Walk::Lowered lowerFunction(std::span<const Tracer::Input> inputs, std::vector<ValuePtr> values,
                            Walk::HostScalars scalars) {
  std::vector<compiler::Output> outputs(values.size());
  Walk walk(scalars);
  for (int i = 0; i < std::ssize(inputs); ++i) {
    walk.add(inputs[i].placeholder);
    if (inputs[i].isWritten() && !inputs[i].placeholder->onHost) {
      values.push_back(inputs[i].storage->read());
      outputs.push_back({.into = i});
    }
  }
  for (const ValuePtr &value : values)
    walk.add(value);
  Walk::Lowered lowered = walk.lower();
  for (size_t i = 0; i < values.size(); ++i)
    outputs[i].node = lowered.nodes[values[i]->position];
  lowered.graph.outputs = std::move(outputs);
  return lowered;
}

void assignResults(std::span<const Array> out, std::vector<Array> results) {
  if (results.size() != out.size())
    fail("the function has {} results, but there are {} arrays to hold them.", results.size(),
         out.size());
  for (size_t i = 0; i < out.size(); ++i) {
    if (results[i].shape() != out[i].shape() || results[i].dtype() != out[i].dtype())
      fail("result {} is {} of shape {}, but the array for it is {} of shape {}.", i,
           name(results[i].dtype()), fuse::shapeText(results[i].shape()), name(out[i].dtype()),
           fuse::shapeText(out[i].shape()));
    // A result may be a view of what another is about to overwrite.
    results[i] = copy(results[i]);
  }
  for (size_t i = 0; i < out.size(); ++i)
    assign(out[i], results[i]);
}

} // namespace

std::vector<Array> Invocation::runDirectly() const {
  const DeviceScope scope(device);
  std::vector<Argument> given(arguments.begin(), arguments.end());
  for (Argument &argument : given)
    if (const auto *number = std::get_if<Scalar>(&argument))
      argument = makeArray(makeNumber(number->astype(defaultDType(*number))), device, true);
  std::vector<Array> results;
  {
    const Call::Suspension suspension;
    results = body(given);
  }
  if (!out)
    return results;
  assignResults(*out, std::move(results));
  return {};
}

Trace::Trace(const Invocation &invocation, std::vector<Array> &captured)
    : device_(invocation.device), executables_(kMaxLayouts) {
  // Each new Fixed value is traced again, and must find the plan of the last one.
  const bool hasFixed =
      std::any_of(invocation.arguments.begin(), invocation.arguments.end(),
                  [](const Argument &argument) { return std::holds_alternative<Fixed>(argument); });
  const Recording recording(invocation,
                            hasFixed ? Tracer::Mode::LiftsNumbers : Tracer::Mode::Plain);
  selected_ = recording.selected;
  std::vector<ValuePtr> viewed;
  for (const Array &result : recording.results)
    viewed.push_back(read(result));

  std::vector<Tracer::Input> inputs;
  std::vector<Tracer::Input> scalars;
  for (const Tracer::Input &parameter : recording.parameters)
    (parameter.placeholder->onHost ? scalars : inputs).push_back(parameter);
  for (const Tracer::Drawn &drawn : recording.tracer.drawn()) {
    scalars.insert(scalars.end(), {drawn.seed, drawn.first});
    draws_.emplace_back(drawn.source, drawn.count);
  }
  // What the caller knows each input as, in the body.
  std::vector<StoragePtr> names;
  for (const Tracer::Input &input : inputs)
    names.push_back(input.storage);
  captured.clear();
  for (const Tracer::Capture &capture : recording.tracer.captures()) {
    const StoragePtr &outside = capture.outside;
    inputs.push_back(capture.input);
    names.push_back(outside);
    captures_.push_back({outside, outside->rebindings, capture.literal ? outside : nullptr});
    captured.push_back(wholeOf(outside));
  }
  std::optional<Device> device;
  for (const Tracer::Input &input : inputs) {
    joinDevice(device, wholeOf(input.storage));
    inputs_.push_back(
        {input.isWritten(), input.storage->stridesMatter && recording.tracer.sawWrite()});
  }

  // Results that share elements go on sharing them. A lone one is computed as it is seen.
  std::vector<ValuePtr> outputs;
  std::vector<ValuePtr> hostValues;
  std::vector<StoragePtr> sources;
  for (size_t i = 0; i < recording.results.size(); ++i) {
    joinDevice(device, recording.results[i]);
    const Handle &handle = recording.results[i].handle();
    auto indexIn = [&](const std::vector<StoragePtr> &list) {
      return static_cast<int>(std::find(list.begin(), list.end(), handle.storage) - list.begin());
    };
    if (const int input = indexIn(names); input < std::ssize(names)) {
      results_.push_back({Result::From::Input, input, handle.view.chain});
      continue;
    }
    if (recording.results[i].is_weak() && (viewed[i]->onHost || viewed[i]->isNumber())) {
      results_.push_back({Result::From::Host, static_cast<int>(hostResults_++)});
      hostValues.push_back(viewed[i]);
      continue;
    }
    const bool lone =
        std::count_if(recording.results.begin(), recording.results.end(), [&](const Array &other) {
          return other.handle().storage == handle.storage;
        }) == 1;
    results_.push_back(
        {Result::From::Output, indexIn(sources), lone ? View().chain : handle.view.chain});
    if (results_.back().index == std::ssize(sources)) {
      sources.push_back(handle.storage);
      outputs.push_back(lone ? viewed[i] : handle.storage->read());
    }
  }
  device_ = device.value_or(device_);
  returnsOutputs_ =
      selected_.empty() && sources.size() == results_.size() &&
      std::ranges::all_of(results_, [](const Result &one) { return one.chain.empty(); });

  Walk::Lowered lowered = lowerFunction(inputs, std::move(outputs), Walk::HostScalars::AsLeaves);
  graph_ = std::move(lowered.graph);
  graph_.name = invocation.name;
  hostValues.insert(hostValues.end(), lowered.arguments.begin() + std::ssize(inputs),
                    lowered.arguments.end());
  hostGraph_ = lowerFunction(scalars, std::move(hostValues), Walk::HostScalars::Entered).graph;

  const Offsets &offsets = recording.tracer.offsets();
  offsets_ = offsets.list();
  const auto given = std::span(scalars).first(scalars.size() - 2 * draws_.size());
  boundsGraph_ = lowerFunction(given, offsets.bounds(), Walk::HostScalars::Entered).graph;
  shifts_ = std::move(lowered.shifts);
  std::erase_if(shifts_, [&](const auto &entry) { return !offsets.owns(entry.second); });
  for (Result &result : results_)
    for (ViewStep &step : result.chain)
      std::erase_if(step.shifts, [&](const Shift &shift) { return !offsets.owns(shift); });
}

compiler::Graph traceStandalone(const Invocation &invocation) {
  const Recording recording(invocation, Tracer::Mode::Standalone);
  std::vector<ValuePtr> outputs;
  for (const Array &result : recording.results)
    outputs.push_back(read(result));
  compiler::Graph graph =
      lowerFunction(recording.parameters, std::move(outputs), Walk::HostScalars::Entered).graph;
  graph.name = invocation.name;
  return graph;
}

} // namespace fusec::api
