// Cumulative totals, and scans by a function of the user's.
#include "fusec/scans.h"

#include "compiler/api/call.h"
#include "compiler/api/positions.h"
#include "compiler/api/tracer.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/creation.h"
#include "fusec/elementwise.h"
#include "fusec/manipulation.h"

namespace fusec {
namespace {

using api::fail;
using api::Opcode;
using api::ValuePtr;
using fuse::ReduceKind;

Array cumulate(ReduceKind kind, const Operand &operand, int axis,
               const CumulativeOptions &options = {}) {
  Array x = api::arrayOf(operand);
  const int along = api::resolveAxis(axis, x.ndim());
  // The identity goes in before the scan, where it fuses as any producer does.
  if (options.include_initial) {
    std::vector<std::pair<int64_t, int64_t>> widths(x.ndim());
    widths[along].first = 1;
    x = pad(x, widths, kind == ReduceKind::Prod);
  }
  const DType dtype = options.dtype.value_or(x.dtype());
  ValuePtr totals = api::makeValue({.opcode = Opcode::Cumulative,
                                    .kind = static_cast<uint8_t>(kind),
                                    .dtype = fuse::resultType(kind, dtype),
                                    .shape = x.shape(),
                                    .numbers = {along}},
                                   {api::readAs(x, dtype)});
  return api::makeArray(options.dtype ? api::castTo(totals, dtype) : totals, x.device());
}

/// The arrays of a scan, in one shape. A number takes the dtype of the first array that is of its
/// kind, as it would on meeting it.
std::vector<Array> membersOf(const std::vector<Operand> &operands) {
  if (operands.empty())
    fail("there are no arrays to scan.");
  Shape shape;
  std::optional<Device> device;
  std::vector<DType> dtypes;
  for (const Operand &operand : operands) {
    if (const Array *array = operand.array(); array && !array->is_weak()) {
      shape = api::checked(fuse::broadcastShapes(shape, array->shape()));
      api::joinDevice(device, *array);
      dtypes.push_back(array->dtype());
    }
  }
  std::vector<Array> members;
  for (const Operand &operand : operands) {
    const Array own = api::arrayOf(operand);
    if (operand.array() && !own.is_weak()) {
      members.push_back(broadcast_to(own, shape));
      continue;
    }
    const auto like = std::ranges::find_if(dtypes, [&](DType dtype) {
      return kind(dtype) == kind(own.dtype()) || (is_integer(dtype) && is_integer(own.dtype()));
    });
    members.push_back(full(shape, operand, like == dtypes.end() ? own.dtype() : *like, device));
  }
  return members;
}

void checkCombiner(const compiler::Graph &graph) {
  for (const compiler::Node &node : graph.nodes) {
    constexpr std::array kAllowed = {Opcode::Argument, Opcode::Constant, Opcode::Map, Opcode::Cast};
    if (std::ranges::count(kAllowed, node.opcode) == 0)
      fail("the function may use only elementwise functions, casts and numbers, on single "
           "elements{}. To combine vectors or matrices, pass an array for each of their entries.",
           node.file ? fmt::format(", unlike {}:{}", node.file, node.line) : "");
  }
}

std::shared_ptr<const compiler::Graph> traceCombiner(const Combiner &combine,
                                                     const std::vector<Array> &members) {
  api::Tracer tracer(api::Tracer::Mode::Combiner);
  std::vector<ValuePtr> parameters;
  std::array<std::vector<Array>, 2> tuples;
  for (std::vector<Array> &tuple : tuples) {
    for (const Array &member : members) {
      const auto input = tracer.makeInput(member.dtype(), {}, member.device(), false, false);
      parameters.push_back(input.placeholder);
      tuple.push_back(api::wholeOf(input.storage));
    }
  }
  const std::vector<Array> results = [&] {
    const api::Call::Suspension suspension;
    return combine.apply(tuples[0], tuples[1]);
  }();
  if (results.size() != members.size())
    fail("the function must return one element for each of the {} arrays, not {}.", members.size(),
         results.size());

  std::vector<ValuePtr> values;
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].dtype() != members[i].dtype())
      fail(api::Cause::Type,
           "the function returns {} for array {}, which is {}. Cast that result, or the array, "
           "with astype().",
           name(results[i].dtype()), i, name(members[i].dtype()));
    values.push_back(api::read(results[i]));
  }
  api::Walk walk(api::Walk::HostScalars::Entered);
  for (const std::vector<ValuePtr> *roots : {&parameters, &values})
    for (const ValuePtr &root : *roots)
      walk.add(root);
  api::Walk::Lowered lowered = walk.lower();
  for (const ValuePtr &value : values)
    lowered.graph.outputs.push_back({lowered.nodes[value->position]});
  checkCombiner(lowered.graph);
  return std::make_shared<compiler::Graph>(std::move(lowered.graph));
}

enum class Wanted : uint8_t { Forward, Backward, Last };

std::vector<Array> scan(const Combiner &combine, const std::vector<Operand> &operands, int axis,
                        Wanted wanted) {
  const std::vector<Array> members = membersOf(operands);
  Shape shape = members.front().shape();
  const int along = api::resolveAxis(axis, members.front().ndim());
  if (wanted == Wanted::Last && std::exchange(shape[along], 1) == 0)
    fail("axis {} of shape {} is empty, and the function has no identity.", axis,
         fuse::shapeText(members.front().shape()));

  auto directed = [&](const Array &x) { return wanted == Wanted::Backward ? flip(x, axis) : x; };
  std::vector<ValuePtr> inputs;
  for (const Array &member : members)
    inputs.push_back(api::read(directed(member)));
  const auto body = traceCombiner(combine, members);

  std::vector<Array> results;
  for (const Array &member : members) {
    ValuePtr value =
        api::makeValue({.opcode = Opcode::Scan,
                        .dtype = member.dtype(),
                        .shape = shape,
                        .numbers = {along, std::ssize(results), wanted == Wanted::Last},
                        .body = body},
                       inputs);
    const Array result = api::makeArray(std::move(value), member.device());
    results.push_back(wanted == Wanted::Last       ? squeeze(result, axis)
                      : wanted == Wanted::Backward ? copy(directed(result))
                                                   : result);
  }
  return results;
}

} // namespace

Array cumulative_sum(const Operand &x, int axis, const CumulativeOptions &options) {
  const api::Call call("cumulative_sum", x);
  return cumulate(ReduceKind::Sum, x, axis, options);
}

Array cumulative_prod(const Operand &x, int axis, const CumulativeOptions &options) {
  const api::Call call("cumulative_prod", x);
  return cumulate(ReduceKind::Prod, x, axis, options);
}

Array cumulative_min(const Operand &x, int axis) {
  const api::Call call("cumulative_min", x);
  return cumulate(ReduceKind::Min, x, axis);
}

Array cumulative_max(const Operand &x, int axis) {
  const api::Call call("cumulative_max", x);
  return cumulate(ReduceKind::Max, x, axis);
}

std::vector<Array> associative_scan(const Combiner &combine, const std::vector<Operand> &arrays,
                                    int axis, bool reverse, Location here) {
  const api::Call call("associative_scan", here);
  return scan(combine, arrays, axis, reverse ? Wanted::Backward : Wanted::Forward);
}

std::vector<Array> associative_reduce(const Combiner &combine, const std::vector<Operand> &arrays,
                                      int axis, Location here) {
  const api::Call call("associative_reduce", here);
  return scan(combine, arrays, axis, Wanted::Last);
}

} // namespace fusec
