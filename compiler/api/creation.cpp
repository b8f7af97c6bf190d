// Making arrays from numbers, from host memory and from files.
#include "fusec/creation.h"

#include "compiler/api/call.h"
#include "compiler/api/element.h"
#include "compiler/api/storage.h"
#include "compiler/api/tracer.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/elementwise.h"
#include "fusec/sharding.h"
#include "runtime/core/shapes.h"

#include <cmath>

namespace fusec {
namespace {

using api::fail;
using api::ValuePtr;
using fuse::MapKind;

Device orDefault(std::optional<Device> device) { return device ? *device : default_device(); }

Array filled(const Shape &shape, Scalar constant, DType dtype, std::optional<Device> device) {
  api::checkShape(shape);
  return api::makeArray(api::broadcastTo(api::makeConstant(constant.astype(dtype)), shape),
                        orDefault(device));
}

void flatten(const NestedList &list, std::span<const int64_t> shape, std::vector<Scalar> &numbers) {
  if (list.number ? !shape.empty() : shape.empty() || std::ssize(list.items) != shape.front())
    fail("the lists are ragged: those at one depth must have one length.");
  if (list.number)
    numbers.push_back(*list.number);
  for (const NestedList &item : list.items)
    flatten(item, shape.subspan(1), numbers);
}

bool isComplex(const Operand &x) {
  return is_complex(x.array() ? x.array()->dtype() : x.number()->dtype());
}

Operand partOf(const Operand &x, bool imaginary) {
  if (const Scalar *number = x.number())
    return imaginary ? number->imag() : number->real();
  return imaginary ? imag(x) : real(x);
}

ValuePtr iota(int64_t count, DType dtype) {
  return api::castTo(
      api::makeValue({.opcode = api::Opcode::Iota, .dtype = DType::Int64, .shape = {count}}),
      dtype);
}

/// `start + step * i`, in the dtype of those two.
ValuePtr progression(ValuePtr start, ValuePtr step, int64_t count) {
  ValuePtr scaled = api::makeMap(MapKind::Multiply, {count}, {iota(count, step->dtype()), step});
  // NumPy rounds the product, and so hits 0 midway from -1 to 1. A choice keeps it out of an fma.
  if (is_float(step->dtype())) {
    const ValuePtr zero = api::makeConstant(Scalar::from_bits(step->dtype(), 0));
    ValuePtr isFirst = api::makeMap(MapKind::Equal, {count}, {iota(count, step->dtype()), zero});
    scaled = api::makeMap(MapKind::Where, {count}, {std::move(isFirst), zero, std::move(scaled)});
  }
  return api::makeMap(MapKind::Add, {count}, {std::move(scaled), std::move(start)});
}

bool isWhole(Scalar number) { return is_integer(number.dtype()) || number.dtype() == DType::Bool; }

__int128 exact(Scalar number) {
  return number.dtype() == DType::UInt64 ? __int128{number.bits()} : number.as<int64_t>();
}

int64_t countOfRange(Scalar start, Scalar stop, Scalar step) {
  if (step.as<double>() == 0)
    fail("the step cannot be 0.");
  double count = std::ceil((stop.as<double>() - start.as<double>()) / step.as<double>());
  if (std::isnan(count) || count > static_cast<double>(rt::kMaxElements))
    fail("no array holds the range from {} to {} by {}.", start.as<double>(), stop.as<double>(),
         step.as<double>());
  if (!isWhole(start) || !isWhole(stop) || !isWhole(step))
    return count > 0 ? static_cast<int64_t>(count) : 0;
  // A double is too coarse for large integers, and the distance may overflow an int64_t.
  const __int128 sign = exact(step) > 0 ? 1 : -1;
  const __int128 distance = (exact(stop) - exact(start)) * sign;
  return distance > 0 ? static_cast<int64_t>((distance - 1) / (exact(step) * sign) + 1) : 0;
}

} // namespace

Array asarray(const NestedList &list, std::optional<DType> dtype, std::optional<Device> device,
              Location here) {
  const api::Call call("asarray", here);
  Shape shape;
  for (const NestedList *level = &list; !level->number; level = &level->items.front()) {
    shape.push_back(std::ssize(level->items));
    if (level->items.empty())
      break;
  }
  std::vector<Scalar> numbers;
  flatten(list, shape, numbers);
  if (!dtype) {
    dtype = numbers.empty() ? DType::Float64 : DType::Bool;
    for (Scalar number : numbers)
      dtype = fuse::promote(*dtype, api::defaultDType(number));
  }
  std::vector<std::byte> bytes(numbers.size() * itemsize(*dtype));
  for (size_t i = 0; i < numbers.size(); ++i)
    api::convertNumber(numbers[i], *dtype).to_bytes(&bytes[i * itemsize(*dtype)]);
  return from_host(bytes.data(), shape, *dtype, device);
}

Array from_host(const void *data, const Shape &shape, DType dtype, std::optional<Device> device,
                Location here) {
  const api::Call call("from_host", here);
  api::checkShape(shape);
  const int64_t bytes = rt::byteCount(dtype, shape);
  if (bytes == 0)
    return filled(shape, 0, dtype, device);
  if (!data)
    fail("the data for shape {} is null.", fuse::shapeText(shape));
  const Stream stream = current_stream(orDefault(device));
  auto block = std::make_shared<api::Block>(dtype, shape, stream);
  copy_to_device(block->first(), data, bytes, stream);
  Array array = api::makeArray(dtype, std::move(block), stream.device());
  api::Tracer *tracer = api::Tracer::current();
  if (!tracer)
    return array;
  // Each call of the traced function starts from these elements, whatever it then writes to them.
  tracer->capture(array.handle().storage, /*literal=*/true);
  return copy(array);
}

Array full(const Shape &shape, const Operand &value, std::optional<DType> dtype,
           std::optional<Device> device) {
  const api::Call call("full", value);
  api::checkShape(shape);
  if (const Array *array = value.array()) {
    api::joinDevice(device, *array);
    api::checked(fuse::broadcastTo(array->shape(), shape));
  }
  if (!dtype)
    dtype = value.array() ? value.array()->dtype() : api::defaultDType(*value.number());
  return api::makeArray(api::broadcastTo(api::readAs(value, *dtype), shape), orDefault(device));
}

Array zeros(const Shape &shape, DType dtype, std::optional<Device> device, Location here) {
  const api::Call call("zeros", here);
  return filled(shape, 0, dtype, device);
}

Array ones(const Shape &shape, DType dtype, std::optional<Device> device, Location here) {
  const api::Call call("ones", here);
  return filled(shape, 1, dtype, device);
}

Array empty(const Shape &shape, DType dtype, std::optional<Device> device, Location here) {
  const api::Call call("empty", here);
  // A constant takes no memory and no read while its parts are being assigned.
  api::checkShape(shape);
  if (shape.empty())
    return filled(shape, 0, dtype, device);
  return api::makeArray(api::makeValue({api::Opcode::Broadcast, api::kUnwritten, dtype, shape},
                                       {api::makeConstant(Scalar(0).astype(dtype))}),
                        orDefault(device));
}

Array full_like(const Operand &x, const Operand &value, std::optional<DType> dtype) {
  const api::Call call("full_like", x);
  const Array model = api::arrayOf(x);
  return detail::shardLike(
      full(model.shape(), value, dtype.value_or(model.dtype()), model.device()), model);
}

Array zeros_like(const Operand &x, std::optional<DType> dtype) {
  const api::Call call("zeros_like", x);
  const Array model = api::arrayOf(x);
  return detail::shardLike(zeros(model.shape(), dtype.value_or(model.dtype()), model.device()),
                           model);
}

Array ones_like(const Operand &x, std::optional<DType> dtype) {
  const api::Call call("ones_like", x);
  const Array model = api::arrayOf(x);
  return detail::shardLike(ones(model.shape(), dtype.value_or(model.dtype()), model.device()),
                           model);
}

Array empty_like(const Operand &x, std::optional<DType> dtype) {
  const api::Call call("empty_like", x);
  const Array model = api::arrayOf(x);
  return detail::shardLike(empty(model.shape(), dtype.value_or(model.dtype()), model.device()),
                           model);
}

Array arange(Scalar start, Scalar stop, Scalar step, std::optional<DType> dtype,
             std::optional<Device> device, Location here) {
  const api::Call call("arange", here);
  for (const Scalar number : {start, stop, step})
    if (const std::optional<fuse::Fault> fault = fuse::checkOrdered(number.dtype()))
      fail(api::Cause::Type, "{}", fault->message);
  // As in NumPy, an integer that only a uint64 holds makes floats, unless integers are asked for.
  auto staysWhole = [wraps = dtype && is_integer(*dtype)](Scalar number) {
    return isWhole(number) && (wraps || exact(number) <= INT64_MAX);
  };
  const bool whole = staysWhole(start) && staysWhole(stop) && staysWhole(step);
  const DType wide = whole ? DType::Int64 : DType::Float64;
  const int64_t count = countOfRange(start, stop, step);
  for (Scalar *number : {&start, &stop, &step})
    *number = whole ? number->astype(wide) : api::convertNumber(*number, wide);
  ValuePtr values = start.bits() == 0 && step.as<double>() == 1
                        ? iota(count, whole ? dtype.value_or(wide) : wide)
                        : progression(api::makeNumber(start), api::makeNumber(step), count);
  return api::makeArray(api::castTo(std::move(values), dtype.value_or(wide)), orDefault(device));
}

Array arange(Scalar stop, std::optional<DType> dtype, std::optional<Device> device, Location here) {
  return arange(0, stop, 1, dtype, device, here);
}

Array linspace(const Operand &start, const Operand &stop, int64_t count, bool endpoint, DType dtype,
               std::optional<Device> device) {
  const api::Call call("linspace", start);
  if (isComplex(start) || isComplex(stop)) {
    if (!is_complex(dtype))
      fail(api::Cause::Type, "a bound is complex, which {} cannot hold. Ask for a complex dtype.",
           name(dtype));
    auto spaced = [&](bool imaginary) {
      return linspace(partOf(start, imaginary), partOf(stop, imaginary), count, endpoint,
                      real_dtype(dtype), device);
    };
    return complex(spaced(false), spaced(true));
  }
  if (count < 0)
    fail("the count cannot be negative, but is {}.", count);
  auto readBound = [&](const Operand &bound) {
    if (const Array *array = bound.array()) {
      api::joinDevice(device, *array);
      if (array->ndim() != 0)
        fail("a bound has shape {}, but must have no axes.", fuse::shapeText(array->shape()));
    }
    return api::readAs(bound, DType::Float64);
  };
  const ValuePtr first = readBound(start);
  const ValuePtr last = readBound(stop);
  const auto gaps = static_cast<double>(std::max<int64_t>(endpoint ? count - 1 : count, 1));
  ValuePtr step =
      api::makeMap(MapKind::Divide, {},
                   {api::makeMap(MapKind::Subtract, {}, {last, first}), api::makeNumber(gaps)});
  ValuePtr values = progression(first, std::move(step), count);
  if (endpoint && count > 1) {
    ValuePtr isLast = api::makeMap(MapKind::Equal, {count},
                                   {iota(count, DType::Int64), api::makeNumber(count - 1)});
    values = api::makeMap(MapKind::Where, {count}, {std::move(isLast), last, values});
  }
  if (is_integer(dtype))
    values = api::makeMap(MapKind::Floor, {count}, {values});
  return api::makeArray(api::castTo(std::move(values), dtype), orDefault(device));
}

Array copy(const Operand &x) {
  const api::Call call("copy", x);
  const Array source = api::arrayOf(x);
  if (source.size() == 1 && source.is_shared() && !api::Tracer::current())
    return api::copySharedElement(source);
  return api::makeArray(api::read(source), source.device());
}

Array to_device(const Operand &x, Device device) {
  const api::Call call("to_device", x);
  Array source = api::arrayOf(x);
  if (source.device() == device)
    return source;
  std::vector<std::byte> bytes(rt::byteCount(source.dtype(), source.shape()));
  source.to_host(bytes.data(), source.dtype());
  return from_host(bytes.data(), source.shape(), source.dtype(), device);
}

} // namespace fusec
