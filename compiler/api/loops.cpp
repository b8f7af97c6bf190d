// Tracing a loop's body, and making the loop one node of the graph around it.
#include "fusec/loops.h"

#include "compiler/api/call.h"
#include "compiler/api/flush.h"
#include "compiler/api/tracer.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/creation.h"

#include <unordered_map>

namespace fusec {
namespace {

using api::fail;
using api::Opcode;
using api::Tracer;
using api::ValuePtr;

/// One run of a loop's body on placeholders.
struct TracedBody {
  /// Its arguments are the turn, the state, and then those that stand for `captured`.
  compiler::Graph graph;
  /// The placeholders and the host scalars that the body reads.
  std::vector<ValuePtr> captured;
  std::vector<Tracer::Capture> captures;
  std::vector<Tracer::Drawn> drawn;
};

void checkNextState(const std::vector<Array> &state, const std::vector<Array> &next) {
  if (next.size() != state.size())
    fail("the body must return the {} arrays of its state, not {}.", state.size(), next.size());
  for (size_t i = 0; i < state.size(); ++i) {
    std::optional<Device> device = state[i].device();
    api::joinDevice(device, next[i]);
    if (next[i].dtype() != state[i].dtype())
      fail(api::Cause::Type,
           "the body returns {} for array {} of the state, which is {}. Cast that result, or the "
           "first state, with astype().",
           name(next[i].dtype()), i, name(state[i].dtype()));
    if (next[i].shape() != state[i].shape())
      fail("the body returns shape {} for array {} of the state, which has shape {}. A state keeps "
           "its shape: make it at its full size, and write to parts of it.",
           fuse::shapeText(next[i].shape()), i, fuse::shapeText(state[i].shape()));
  }
}

TracedBody traceBody(const LoopBody &body, const std::vector<Array> &state, Device device) {
  Tracer tracer(Tracer::LoopOn{device});
  std::vector<ValuePtr> parameters = {tracer.turn().placeholder};
  std::vector<Array> current;
  for (const Array &array : state) {
    const Tracer::Input input =
        tracer.makeInput(array.dtype(), array.shape(), device, false, false);
    parameters.push_back(input.placeholder);
    current.push_back(api::wholeOf(input.storage));
  }
  const std::vector<Array> next = [&] {
    const DeviceScope scope(device);
    const api::Call::Suspension suspension;
    return body(api::wholeOf(tracer.turn().storage), std::move(current));
  }();
  checkNextState(state, next);
  std::vector<ValuePtr> values;
  for (const Array &array : next)
    values.push_back(api::read(array));

  // The body shares its host scalars with the graph around it, which may be the lazy one.
  const std::lock_guard lock(api::graphMutex());
  api::Walk walk;
  for (const std::vector<ValuePtr> *roots : {&parameters, &values})
    for (const ValuePtr &root : *roots)
      walk.add(root);
  api::Walk::Lowered lowered = walk.lower();
  for (const ValuePtr &value : values)
    lowered.graph.outputs.push_back({lowered.nodes[value->position]});
  // A call of a jit function moves only the slices of its own graph.
  for (const auto &[node, shift] : lowered.shifts)
    tracer.freeze({&shift, 1});
  return {std::move(lowered.graph),
          {lowered.arguments.begin() + std::ssize(parameters), lowered.arguments.end()},
          tracer.captures(),
          tracer.drawn()};
}

/// What the body's captured values are outside it. This takes the draws of all the turns.
std::vector<ValuePtr> bindCaptures(const TracedBody &body, int64_t count, Device device) {
  std::unordered_map<ValuePtr, ValuePtr> meanings;
  for (const Tracer::Capture &capture : body.captures)
    meanings[capture.input.placeholder] = capture.value;
  for (const Tracer::Drawn &drawn : body.drawn) {
    const std::vector<ValuePtr> key = api::takeDraws(drawn.source, device, drawn.count * count);
    meanings[drawn.seed.placeholder] = key[0];
    meanings[drawn.first.placeholder] = key[1];
    meanings[drawn.perTurn.placeholder] = api::makeConstant(drawn.count);
  }
  std::vector<ValuePtr> values;
  for (const ValuePtr &value : body.captured)
    values.push_back(value->onHost ? value : meanings.at(value));
  return values;
}

/// A storage for each array of the last state.
std::vector<api::StoragePtr> makeLoop(int64_t count, const LoopBody &body,
                                      const std::vector<Array> &state, Device device) {
  std::vector<ValuePtr> operands;
  for (const Array &array : state)
    operands.push_back(api::read(array));
  TracedBody traced = traceBody(body, state, device);
  std::ranges::move(bindCaptures(traced, count, device), std::back_inserter(operands));
  const ValuePtr loop =
      api::makeValue({.opcode = Opcode::Loop,
                      .numbers = {count},
                      .body = std::make_shared<compiler::Graph>(std::move(traced.graph))},
                     std::move(operands));

  const Tracer *tracer = Tracer::current();
  std::vector<api::StoragePtr> storages;
  for (const Array &array : state) {
    ValuePtr member = api::makeValue({.opcode = Opcode::Member,
                                      .dtype = array.dtype(),
                                      .shape = array.shape(),
                                      .numbers = {std::ssize(storages)}},
                                     {loop});
    storages.push_back(std::make_shared<api::Storage>(
        std::move(member), device, api::Storage::Traits{.trace = tracer ? tracer->id() : 0}));
  }
  return storages;
}

} // namespace

std::vector<Array> for_loop(int64_t count, const LoopBody &body, const std::vector<Array> &state,
                            Location here) {
  const api::Call call("for_loop", here);
  std::optional<Device> device;
  for (const Array &array : state)
    api::joinDevice(device, array);
  if (!device)
    fail("the state has no array, so the loop could have no effect.");
  std::vector<Array> results;
  if (count <= 0) {
    for (const Array &array : state)
      results.push_back(copy(array));
    return results;
  }

  const std::vector<api::StoragePtr> storages = makeLoop(count, body, state, *device);
  // Left pending, each array that was needed apart from the others would run the loop again.
  if (!Tracer::current())
    api::flush(storages);
  std::ranges::transform(storages, std::back_inserter(results), api::wholeOf);
  return results;
}

} // namespace fusec
