// Recording a function's body, and replaying it on real arrays.
#include "compiler/api/trace.h"

#include "compiler/api/call.h"
#include "compiler/api/selection.h"
#include "compiler/api/sharded/replay.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/creation.h"
#include "fusec/debug.h"
#include "fusec/interop.h"
#include "runtime/core/shapes.h"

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

/// The results as the function gave them, from those of its program.
std::vector<Array> withSelections(std::span<const Array> outputs,
                                  std::span<const SelectedResult> selected) {
  const size_t returned = selected.front().count;
  std::vector<std::shared_ptr<SharedCount>> counts;
  for (const Array &count : outputs.subspan(returned))
    counts.push_back(std::make_shared<SharedCount>(count));
  std::vector<Array> results;
  for (size_t i = 0; i < returned; ++i) {
    const auto found = std::ranges::find(selected, i, &SelectedResult::buffer);
    results.push_back(
        found == selected.end()
            ? outputs[i]
            : makeSelection(Padded{outputs[i], counts[found->count - returned], found->axis}));
  }
  return results;
}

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

Few<Scalar> runOnHost(const compiler::Graph &graph, std::span<const Scalar> arguments) {
  Few<Scalar> values;
  values.reserve(graph.nodes.size());
  for (const compiler::Node &node : graph.nodes) {
    if (node.opcode == Opcode::Argument) {
      values.push_back(arguments[node.numbers[0]].astype(node.dtype));
    } else if (node.opcode == Opcode::Constant) {
      values.push_back(numberOf(node));
    } else {
      std::array<Scalar, fuse::kMaxArity> operands = {0, 0, 0};
      for (size_t i = 0; i < node.operands.size(); ++i)
        operands[i] = values[node.operands[i]];
      values.push_back(computeOnHost(node, std::span(operands).first(node.operands.size())));
    }
  }
  Few<Scalar> results;
  results.reserve(graph.outputs.size());
  for (const compiler::Output &output : graph.outputs)
    results.push_back(values[output.node]);
  return results;
}

/// For arrays that may not be in memory.
bool mayShareElements(const Array &a, const Array &b) {
  return a.handle().storage == b.handle().storage || (a.is_shared() && b.is_shared());
}

ViewStep moved(ViewStep step, const Trace::Distances &distances) {
  for (const Shift &shift : std::exchange(step.shifts, {}))
    step.starts[shift.axis] += shift.scale * distances[shift.offset];
  return step;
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

std::optional<Trace::Distances> Trace::distances(std::span<const Scalar> scalars) const {
  Distances distances;
  if (offsets_.empty())
    return distances;
  const Few<Scalar> bounds = runOnHost(boundsGraph_, scalars);
  for (size_t i = 0; i < offsets_.size(); ++i) {
    const std::optional<int64_t> distance =
        offsets_[i].distanceTo(bounds[2 * i].as<int64_t>(), bounds[(2 * i) + 1].as<int64_t>());
    if (!distance)
      return std::nullopt;
    distances.push_back(*distance);
  }
  return distances;
}

compiler::Graph Trace::graphAt(const Distances &distances) const {
  compiler::Graph graph = graph_;
  for (const auto &[node, shift] : shifts_)
    graph.nodes[node].numbers[size_t{2} * shift.axis] += shift.scale * distances[shift.offset];
  return graph;
}

std::optional<std::vector<Array>> Trace::captured() const {
  for (const auto &[source, count] : draws_)
    if (source->abandoned)
      return std::nullopt;
  std::vector<Array> arrays;
  for (const Capture &capture : captures_) {
    StoragePtr storage = capture.storage.lock();
    if (!storage || storage->rebindings != capture.rebindings)
      return std::nullopt;
    arrays.push_back(wholeOf(std::move(storage)));
  }
  return arrays;
}

template <class Overlap>
bool Trace::holdsFor(std::span<const Array *const> inputs, Overlap overlap) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Array &array = *inputs[i];
    if (inputs_[i].needsRowMajor && !rt::isRowMajor(array.shape(), array.strides()))
      return false;
    if (!inputs_[i].written)
      continue;
    // The body itself then reports the write, with its line.
    if (!array.is_writable())
      return false;
    for (size_t other = 0; other < inputs.size(); ++other)
      if (other != i && overlap(i, other))
        return false;
  }
  return true;
}

std::vector<rt::Parameter> Trace::withScalars(std::vector<rt::Parameter> inputs) const {
  for (const compiler::Output &output : std::span(hostGraph_.outputs).subspan(hostResults_))
    inputs.push_back(scalarParameter(hostGraph_.nodes[output.node].dtype));
  return inputs;
}

Few<Scalar> Trace::numbersFor(std::span<const Scalar> scalars) const {
  if (draws_.empty())
    return runOnHost(hostGraph_, scalars);
  Few<Scalar> arguments(scalars.begin(), scalars.end());
  for (const auto &[source, count] : draws_) {
    const Draws::Position first = source->take(count);
    arguments.insert(arguments.end(), {first.seed, first.draw});
  }
  return runOnHost(hostGraph_, arguments);
}

std::vector<Array> Trace::launchOn(std::span<const Placed> placed, std::span<const Scalar> numbers,
                                   const Distances &distances) const {
  if (graph_.outputs.empty())
    return {};
  Key layouts;
  layouts << is_debugging();
  for (const Placed &input : placed)
    input.addLayoutTo(layouts);
  for (const int64_t distance : distances)
    layouts << distance;
  const ExecutablePtr executable = executables_.get(layouts, [&] {
    std::vector<rt::Parameter> parameters;
    for (const Placed &input : placed)
      parameters.push_back(input.parameter());
    return executableFor(graphAt(distances), withScalars(std::move(parameters)), device_);
  });
  return launch(*executable, placed, numbers);
}

std::vector<Array> Trace::replayOn(std::span<const Array *const> inputs,
                                   std::span<const Scalar> numbers,
                                   const Distances &distances) const {
  const ExclusiveScope scope;
  std::vector<Array> outputs;
  {
    std::vector<ValuePtr> arguments;
    for (const Array *input : inputs)
      arguments.push_back(read(*input));
    std::ranges::transform(numbers, std::back_inserter(arguments), makeNumber);
    const std::vector<ValuePtr> values = replay(graphAt(distances), arguments, device_);
    for (size_t i = 0; i < values.size(); ++i) {
      const std::optional<int> into = graph_.outputs[i].into;
      if (into)
        write(*inputs[*into], values[i]);
      outputs.push_back(into ? *inputs[*into] : makeArray(values[i], device_));
    }
  }
  eval(outputs);
  return outputs;
}

std::optional<std::vector<Array>> Trace::run(std::span<const Array *const> inputs,
                                             std::span<const Scalar> scalars,
                                             const Distances &distances) const {
  const bool sharded = std::ranges::any_of(
      inputs, [](const Array *input) { return input->handle().storage->isSharded(); });
  const Few<Placed> placed = sharded ? Few<Placed>() : place(inputs);
  const bool holds = holdsFor(inputs, [&](size_t a, size_t b) {
    return sharded ? mayShareElements(*inputs[a], *inputs[b]) : placed[a].overlaps(placed[b]);
  });
  if (!holds)
    return std::nullopt;
  const Few<Scalar> numbers = numbersFor(scalars);
  const auto passed = std::span<const Scalar>(numbers).subspan(hostResults_);
  std::vector<Array> outputs =
      sharded ? replayOn(inputs, passed, distances) : launchOn(placed, passed, distances);
  if (returnsOutputs_) {
    outputs.resize(results_.size());
    return outputs;
  }

  std::vector<Array> results;
  results.reserve(results_.size());
  for (const Result &result : results_) {
    if (result.from == Result::From::Host)
      results.push_back(makeArray(makeNumber(numbers[result.index]), device_, /*weak=*/true));
    else
      results.push_back(result.from == Result::From::Input ? *inputs[result.index]
                                                           : outputs[result.index]);
    for (const ViewStep &step : result.chain) {
      // Assigning would count as a rebinding, which puts the traces that captured it out of date.
      Array next = applyStep(results.back(), moved(step, distances));
      results.pop_back();
      results.push_back(std::move(next));
    }
  }
  if (!selected_.empty())
    return withSelections(results, selected_);
  return results;
}

Explanation Trace::explain(std::vector<rt::Parameter> inputs, const Distances &distances) const {
  return explainPlan(planFor(graphAt(distances), withScalars(std::move(inputs)), device_), device_);
}

Explanation Trace::measure(std::span<const Array *const> inputs, std::span<const Scalar> scalars,
                           const Distances &distances) const {
  const Few<Placed> placed = place(inputs);
  std::vector<rt::Parameter> parameters;
  for (const Placed &input : placed)
    parameters.push_back(input.parameter());
  const auto plan = planFor(graphAt(distances), withScalars(std::move(parameters)), device_);
  const Few<Scalar> numbers = numbersFor(scalars);
  return explainPlan(plan, device_,
                     slotsFor(*plan, placed, std::span<const Scalar>(numbers).subspan(hostResults_),
                              current_stream(device_)));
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
