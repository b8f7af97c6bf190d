// What each loop or branch carries, and the checks on what its blocks return.
#include "fusec/control.h"

#include "compiler/api/positions.h"
#include "compiler/api/region.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/creation.h"
#include "fusec/evaluation.h"

namespace fusec::detail {
namespace {

using api::fail;
using api::Opcode;
using api::Region;
using api::ValuePtr;
using fuse::MapKind;
using Values = std::vector<ValuePtr>;

/// A while_loop that draws random numbers sets aside those of so many turns. The count of draws
/// wraps in nested ones, so this is odd: no power of it then comes back to where it began.
constexpr uint64_t kMostTurns = (uint64_t{1} << 32) + 0x9E3779B9;

Device deviceOf(std::initializer_list<std::span<const Array>> lists) {
  std::optional<Device> device;
  for (const std::span<const Array> list : lists)
    for (const Array &array : list)
      api::joinDevice(device, array);
  if (!device)
    fail("the state has no array, so the loop could have no effect.");
  return *device;
}

Values readAll(const List &arrays, std::optional<Device> device) {
  Values values;
  for (const Array &array : arrays) {
    api::joinDevice(device, array);
    values.push_back(api::read(array));
  }
  return values;
}

List copies(const List &arrays) {
  List results;
  for (const Array &array : arrays)
    results.push_back(copy(array));
  return results;
}

List carryAll(Region &region, const Values &firsts) {
  List state;
  for (const ValuePtr &first : firsts)
    state.push_back(api::wholeOf(region.carry(first).storage));
  return state;
}

/// Left pending, each array that was needed apart from the others would run the op again.
List enqueued(List results) {
  if (!api::Tracer::current())
    eval(results);
  return results;
}

Values readNextState(const List &state, const List &next, Device device) {
  if (next.size() != state.size())
    fail("the body must return the {} arrays of its state, not {}.", state.size(), next.size());
  for (size_t i = 0; i < state.size(); ++i) {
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
  return readAll(next, device);
}

ValuePtr readBool(const Array &given, std::string_view role, Device device) {
  if (given.dtype() != DType::Bool)
    fail(api::Cause::Type, "the {} is {}, but must be a bool. Compare it with something.", role,
         name(given.dtype()));
  if (given.size() != 1)
    fail("the {} has shape {}, but must be one bool. Reduce it with any() or all(), or choose for "
         "each element with where().",
         role, fuse::shapeText(given.shape()));
  return api::reshapeTo(readAll({given}, device).front(), {});
}

void checkSides(const Values &one, const Values &other) {
  if (one.size() != other.size() || one.empty())
    fail("the sides return {} and {} arrays, but must return the same number, and at least one.",
         one.size(), other.size());
  for (size_t i = 0; i < one.size(); ++i)
    if (one[i]->dtype() != other[i]->dtype() || one[i]->shape() != other[i]->shape())
      fail(one[i]->dtype() != other[i]->dtype() ? api::Cause::Type : api::Cause::Value,
           "result {} is {} of shape {} if the predicate holds, and {} of shape {} if not. Make "
           "them alike, with astype() or broadcast_to().",
           i, name(one[i]->dtype()), fuse::shapeText(one[i]->shape()), name(other[i]->dtype()),
           fuse::shapeText(other[i]->shape()));
}

int64_t stepsIn(const List &inputs, int axis) {
  if (inputs.empty())
    fail("there are no inputs to count the steps by. Give it arange(steps).");
  const int64_t count = inputs.front().shape(axis);
  for (const Array &input : inputs)
    if (input.shape(axis) != count)
      fail("the inputs must have the same number of steps along axis {}, not {} and {}.", axis,
           count, input.shape(axis));
  return count;
}

/// The slice at `position`, without the axis.
ValuePtr sliceAt(const Array &input, const ValuePtr &position, int axis) {
  Shape shape = input.shape();
  shape.erase(shape.begin() + axis);
  if (input.shape(axis) == 0)
    return api::broadcastTo(api::castTo(position, input.dtype()), shape);
  return api::reshapeTo(
      api::gatherAlong(api::read(input), api::laidAlong(position, axis, input.ndim()), axis),
      shape);
}

/// Carries a new array, and gives that with `output` at `position` of its `count`.
ValuePtr stack(Region &region, const ValuePtr &output, const ValuePtr &position, int64_t count,
               int given) {
  Shape shape = output->shape();
  const int axis = api::resolveAxis(given, static_cast<int>(shape.size()) + 1);
  shape.insert(shape.begin() + axis, 1);
  ValuePtr slab = api::reshapeTo(output, shape);
  shape[axis] = count;
  ValuePtr all = region
                     .carry(api::broadcastTo(api::makeConstant(Scalar(0).astype(output->dtype())),
                                             api::checked(fuse::checkShape(shape))))
                     .placeholder;
  if (count == 0)
    return all;
  return api::scatterAlong(fuse::ScatterKind::Assign, std::move(all),
                           api::laidAlong(position, axis, shape.size()), std::move(slab), axis);
}

} // namespace

List forLoop(int64_t count, const std::function<List(Array, List)> &body, const List &state,
             Location here) {
  const api::Call call("for_loop", here);
  const Device device = deviceOf({state});
  if (count <= 0)
    return copies(state);
  const Values firsts = readAll(state, device);
  Region region(device);
  region.carry(region.turn(), nullptr);
  const Values next = readNextState(state, region.run([&] {
    return body(api::wholeOf(region.turn().storage), carryAll(region, firsts));
  }),
                                    device);
  return enqueued(region.close({.opcode = Opcode::Loop, .numbers = {count}}, {&next, 1}, count));
}

List whileLoop(const std::function<Array(List)> &condition, const std::function<List(List)> &body,
               const List &state, Location here) {
  const api::Call call("while_loop", here);
  const Device device = deviceOf({state});
  const Values firsts = readAll(state, device);
  auto holdsFor = [&](const List &now) {
    const Array answer = [&, given = copies(now)] {
      const DeviceScope scope(device);
      const api::Call::Suspension suspension;
      return condition(given);
    }();
    return readBool(answer, "condition", device);
  };
  ValuePtr starts = holdsFor(state);

  Region region(device);
  region.carry(std::move(starts));
  const List after = region.run([&] { return body(carryAll(region, firsts)); });
  Values next = readNextState(state, after, device);
  next.insert(next.begin(), holdsFor(after));
  if (region.draws()) {
    region.carry(region.turn(), api::makeConstant(int64_t{0}));
    next.push_back(
        api::mapOf(MapKind::Add, {region.turn().placeholder, api::makeConstant(int64_t{1})}));
  }
  const List last = region.close({.opcode = Opcode::While}, {&next, 1}, kMostTurns);
  return enqueued({last.begin() + 1, last.begin() + 1 + std::ssize(state)});
}

List cond(const Array &predicate, const std::function<List()> &ifTrue,
          const std::function<List()> &ifFalse, Location here) {
  const api::Call call("cond", here);
  const Device device = predicate.device();
  ValuePtr choice = readBool(predicate, "predicate", device);
  Region region(device);
  const std::array sides{readAll(region.run(ifTrue), device), readAll(region.run(ifFalse), device)};
  checkSides(sides[0], sides[1]);
  return enqueued(region.close({.opcode = Opcode::Cond}, sides, 1, std::move(choice)));
}

std::pair<List, List> scanSteps(const std::function<std::pair<List, List>(List, List)> &body,
                                const List &state, const List &inputs, const ScanOptions &options,
                                Location here) {
  const api::Call call("scan", here);
  const int64_t count = stepsIn(inputs, options.axis);
  const Device device = deviceOf({state, inputs});
  const Values firsts = readAll(state, device);

  Region region(device);
  region.carry(region.turn(), nullptr);
  ValuePtr position = region.turn().placeholder;
  if (options.reverse)
    position = api::mapOf(MapKind::Subtract, {api::makeConstant(count - 1), position});
  List slices;
  for (const Array &input : inputs)
    slices.push_back(api::makeArray(
        sliceAt(input, position, api::resolveAxis(options.axis, input.ndim())), device));
  const auto [after, outputs] =
      region.run([&] { return body(carryAll(region, firsts), std::move(slices)); });
  Values next = readNextState(state, after, device);
  for (const ValuePtr &output : readAll(outputs, device))
    next.push_back(stack(region, output, position, count, options.axis));
  if (next.empty())
    fail("the body has no state and no outputs, so the scan could have no effect.");

  const List last =
      enqueued(region.close({.opcode = Opcode::Loop, .numbers = {count}}, {&next, 1}, count));
  const auto split = last.begin() + std::ssize(state);
  return {{last.begin(), split}, {split, last.end()}};
}

} // namespace fusec::detail
