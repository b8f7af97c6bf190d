// Calling a trace: whether it holds for these arrays and numbers, and running it on them.
#include "compiler/api/selection.h"
#include "compiler/api/sharded/replay.h"
#include "compiler/api/trace.h"
#include "fusec/debug.h"
#include "fusec/evaluation.h"
#include "fusec/interop.h"
#include "runtime/core/shapes.h"

#include <algorithm>

namespace fusec::api {
namespace {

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

} // namespace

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
  layouts << compilerOptions();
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

} // namespace fusec::api
