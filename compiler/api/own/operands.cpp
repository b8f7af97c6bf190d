// Nothing is converted but a number, and that only if its value is kept.
#include "compiler/api/own/operands.h"

#include "compiler/api/call.h"
#include "compiler/api/storage.h"
#include "dialects/fuse/shape_rules.h"

#include <algorithm>
#include <cmath>

namespace fusec::api {
namespace {

constexpr int kMaxNesting = 32;

void joinDevices(std::optional<Device> &device, const std::vector<KernelArgument> &arguments) {
  for (const KernelArgument &argument : arguments) {
    if (const Array *array = argument.array())
      joinDevice(device, *array);
    else if (const auto *fields = argument.fields())
      joinDevices(device, fields->values);
  }
}

std::vector<KernelArgument> flatten(const std::vector<KernelArgument> &arguments, Device device,
                                    int depth) {
  if (depth > kMaxNesting)
    fail("an argument expands to itself, again and again.");
  std::vector<KernelArgument> flat;
  flat.reserve(arguments.size());
  for (const KernelArgument &argument : arguments) {
    if (const auto *expansion = argument.expansion())
      std::ranges::move(flatten((*expansion)(device), device, depth + 1), std::back_inserter(flat));
    else if (const auto *fields = argument.fields())
      flat.emplace_back(
          KernelArgument::Fields{fields->layout, flatten(fields->values, device, depth + 1)});
    else
      flat.push_back(argument);
  }
  return flat;
}

std::string textOf(Scalar number) {
  if (number.dtype() == DType::UInt64)
    return std::to_string(number.bits());
  return is_integer(number.dtype()) ? std::to_string(number.as<int64_t>())
                                    : fmt::format("{}", number.real().as<double>());
}

} // namespace

Expanded expand(const std::vector<KernelArgument> &arguments) {
  std::optional<Device> given, found;
  joinDevices(given, arguments);
  const Device device = given ? *given : default_device();
  std::vector<KernelArgument> flat = flatten(arguments, device, 0);
  joinDevices(found, flat);
  return {std::move(flat), found.value_or(device)};
}

std::string describe(const KernelArgument &argument) {
  if (const Array *array = argument.array())
    return fmt::format("an array of {} and shape {}", name(array->dtype()),
                       fuse::shapeText(array->shape()));
  if (const Scalar *number = argument.number())
    return is_complex(number->dtype()) ? "a complex number"
           : is_float(number->dtype()) ? "the float " + textOf(*number)
                                       : "the number " + textOf(*number);
  return "a struct";
}

OwnOperand scalarOperand(const KernelArgument &argument, DType dtype, const Label &label) {
  const Array *array = argument.array();
  const Scalar *number = argument.number();
  const bool isScalar = number || (array && array->ndim() == 0);
  const DType given = number ? number->dtype() : array ? array->dtype() : dtype;
  if (!isScalar || is_complex(given) || (is_float(given) && !is_float(dtype)))
    fail(Cause::Type, "{} takes one {}, but got {}.", label(), name(dtype),
         isScalar && array ? "a scalar of " + std::string(name(given)) : describe(argument));
  if (array)
    return {*array, dtype, true};
  const auto exact = number->as<double>();
  const bool fits = dtype == DType::Bool ? exact == 0 || exact == 1
                    : is_float(dtype)
                        ? std::isinf(exact) || !std::isinf(number->astype(dtype).as<double>())
                        : inRange(*number, dtype);
  if (!fits)
    fail(Cause::Range, "{} is {}, which cannot hold {}.", label(), name(dtype), textOf(*number));
  return {number->astype(dtype), dtype, true};
}

OwnOperand arrayOperand(const KernelArgument &argument, std::optional<DType> dtype,
                        std::optional<int> rank, bool written, const Label &label) {
  const Array *array = argument.array();
  if (!array)
    fail(Cause::Type, "{} takes an array, but got {}.", label(), describe(argument));
  if (dtype && array->dtype() != *dtype)
    fail(Cause::Type, "{} takes {}, but got {}. Convert it with astype().", label(), name(*dtype),
         describe(argument));
  if (rank && array->ndim() != *rank)
    fail("{} takes an array of rank {}, but got {}.", label(), *rank, describe(argument));
  if (written && !array->is_writable())
    fail("{} is written, but its array is read-only: a broadcast, or borrowed so. Pass a copy(), "
         "or make the parameter const.",
         label());
  return {*array, array->dtype(), false, written};
}

} // namespace fusec::api
