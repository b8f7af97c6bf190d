// Views, and the functions that copy elements to new places.
#include "fusec/manipulation.h"

#include "compiler/api/call.h"
#include "compiler/api/elementwise.h"
#include "compiler/api/positions.h"
#include "dialects/fuse/shape_rules.h"

#include <algorithm>
#include <numeric>

namespace fusec {
namespace {

using api::checked;
using api::Opcode;
using api::ValuePtr;

Array reshapeView(const Array &x, const Shape &shape) {
  return api::applyStep(x, api::reshapeStep(x.shape(), shape));
}

ValuePtr rollAxis(ValuePtr value, int64_t axis, int64_t shift) {
  const int64_t extent = value->shape()[axis];
  if (extent == 0 || shift % extent == 0)
    return value;
  return api::makeValue({.opcode = Opcode::Roll,
                         .dtype = value->dtype(),
                         .shape = value->shape(),
                         .numbers = {axis, shift % extent}},
                        {value});
}

} // namespace

Array broadcast_to(const Operand &x, const Shape &shape) {
  const api::Call call("broadcast_to", x);
  const Array source = api::arrayOf(x);
  api::checkShape(shape);
  checked(fuse::broadcastTo(source.shape(), shape));
  return api::applyStep(source, {.kind = api::ViewStep::Kind::Broadcast, .shape = shape});
}

Array permute_dims(const Operand &x, const std::vector<int> &axes) {
  const api::Call call("permute_dims", x);
  const Array source = api::arrayOf(x);
  checked(fuse::transposeShape(source.shape(), fuse::Axes(axes.begin(), axes.end())));
  return api::applyStep(source,
                        api::selectPermuted(source.shape(), api::resolveAxes(axes, axes.size())));
}

Array transpose(const Operand &x) {
  const api::Call call("transpose", x);
  const Array source = api::arrayOf(x);
  std::vector<int> reversed(source.ndim());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return permute_dims(source, reversed);
}

Array flip(const Operand &x, const Axes &axes) {
  const api::Call call("flip", x);
  const Array source = api::arrayOf(x);
  std::vector<Index> indices(source.ndim(), all);
  for (int64_t axis : api::resolveAxes(axes, source.ndim()))
    indices[axis] = range({}, {}, -1);
  return source(indices);
}

Array expand_dims(const Operand &x, const Axes &axes) {
  const api::Call call("expand_dims", x);
  const Array source = api::arrayOf(x);
  if (!axes.list)
    api::fail("name the positions of the new axes.");
  std::vector<Index> indices(source.ndim() + axes.list->size(), all);
  for (int64_t axis : api::resolveAxes(axes, indices.size()))
    indices[axis] = newaxis;
  return source(indices);
}

Array squeeze(const Operand &x, const Axes &axes) {
  const api::Call call("squeeze", x);
  const Array source = api::arrayOf(x);
  std::vector<Index> indices(source.ndim(), all);
  for (int64_t axis : api::resolveAxes(axes, source.ndim())) {
    if (source.shape()[axis] == 1)
      indices[axis] = 0;
    else if (axes.list)
      api::fail("axis {} of shape {} does not have length 1.", axis,
                fuse::shapeText(source.shape()));
  }
  return api::applyStep(source, api::selectBy(source.shape(), indices));
}

Array reshape(const Operand &x, const Shape &shape) {
  const api::Call call("reshape", x);
  const Array source = api::arrayOf(x);
  const Shape resolved = checked(fuse::reshapeTo(source.shape(), shape));
  api::checkShape(resolved);
  return reshapeView(source, resolved);
}

Array roll(const Operand &x, int64_t shift, const Axes &axes) {
  const api::Call call("roll", x);
  if (axes.list)
    return roll(x, std::vector(axes.list->size(), shift), *axes.list);
  const Array source = api::arrayOf(x);
  ValuePtr flat = rollAxis(api::reshapeTo(api::read(source), {source.size()}), 0, shift);
  return api::makeArray(api::reshapeTo(std::move(flat), source.shape()), source.device());
}

Array roll(const Operand &x, const std::vector<int64_t> &shifts, const std::vector<int> &axes) {
  const api::Call call("roll", x);
  const Array source = api::arrayOf(x);
  if (shifts.size() != axes.size())
    api::fail("there are {} shifts for {} axes.", shifts.size(), axes.size());
  ValuePtr value = api::read(source);
  for (size_t i = 0; i < axes.size(); ++i)
    value = rollAxis(value, checked(fuse::normalizeAxis(axes[i], source.ndim())), shifts[i]);
  return api::makeArray(std::move(value), source.device());
}

Array pad(const Operand &x, int64_t width, const Operand &value) {
  const api::Call call("pad", x);
  const Array source = api::arrayOf(x);
  return pad(source, std::vector(source.ndim(), std::pair(width, width)), value);
}

Array pad(const Operand &x, const std::vector<std::pair<int64_t, int64_t>> &widths,
          const Operand &value) {
  const api::Call call("pad", x);
  const Array source = api::arrayOf(x);
  std::optional<Device> device = source.device();
  if (const Array *fill = value.array()) {
    api::joinDevice(device, *fill);
    if (fill->ndim() != 0)
      api::fail("the fill has shape {}, but must have no axes.", fuse::shapeText(fill->shape()));
  }
  compiler::Node op = {.opcode = Opcode::Pad, .dtype = source.dtype()};
  std::vector<int64_t> befores;
  std::vector<int64_t> afters;
  for (auto [before, after] : widths) {
    befores.push_back(before);
    afters.push_back(after);
    op.numbers.insert(op.numbers.end(), {before, after});
  }
  op.shape = checked(fuse::padShape(source.shape(), befores, afters));
  return api::makeArray(
      api::makeValue(std::move(op), {api::read(source), api::readAs(value, source.dtype())}),
      source.device());
}

Array take_along_axis(const Operand &x, const Operand &indices, int axis) {
  const api::Call call("take_along_axis", x);
  const Array source = api::arrayOf(x);
  const Array picks = api::arrayOf(indices);
  api::requireSameDevice(source, picks);
  ValuePtr positions = api::readIndices(picks);
  checked(fuse::gatherShape(source.shape(), picks.shape(), axis));
  return api::makeArray(api::gatherAlong(api::read(source), std::move(positions),
                                         api::resolveAxis(axis, source.ndim())),
                        source.device());
}

Array concat(const std::vector<Array> &arrays, int axis, Location here) {
  const api::Call call("concat", here);
  std::optional<Device> device;
  compiler::Node op = {.opcode = Opcode::Concat, .dtype = DType::Bool};
  std::vector<Shape> shapes;
  for (const Array &part : arrays) {
    api::joinDevice(device, part);
    op.dtype = fuse::promote(op.dtype, part.dtype());
    shapes.push_back(part.shape());
  }
  op.shape = checked(fuse::concatShape(shapes, axis));
  op.numbers = api::resolveAxes(axis, op.shape.size());
  std::vector<ValuePtr> parts;
  for (const Array &part : arrays) {
    api::checkWidening(part.dtype(), op.dtype);
    parts.push_back(api::readAs(part, op.dtype));
  }
  return api::makeArray(api::makeValue(std::move(op), std::move(parts)), arrays.front().device());
}

Array stack(const std::vector<Array> &arrays, int axis, Location here) {
  const api::Call call("stack", here);
  std::vector<Array> parts;
  for (const Array &part : arrays) {
    if (part.shape() != arrays.front().shape())
      api::fail("shapes {} and {} differ.", fuse::shapeText(arrays.front().shape()),
                fuse::shapeText(part.shape()));
    parts.push_back(expand_dims(part, axis));
  }
  return concat(parts, axis);
}

} // namespace fusec
