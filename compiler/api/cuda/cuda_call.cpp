// A struct travels as consecutive words. Those that hold numbers are the program's scalars, so that
// a new value needs no new plan.
#include "compiler/api/cuda/cuda_call.h"

#include "compiler/api/call.h"
#include "compiler/api/value.h"
#include "runtime/core/errors.h"
#include "runtime/core/shapes.h"

#include <cstring>

namespace fusec::api {
namespace {

using Kind = CudaParameter::Kind;

constexpr int kWord = sizeof(uint64_t);

// fusec/kernel.cuh declares the same record.
static_assert(offsetof(rt::Fault, stray) == size_t{3} * kWord &&
              sizeof(rt::Fault) == size_t{29} * kWord);

int wordsOf(int bytes) { return (bytes + kWord - 1) / kWord; }

/// What a parameter of PTX is, by what is passed for it.
CudaParameter resolved(CudaParameter parameter, const KernelArgument &argument) {
  const Array *array = argument.array();
  const bool isArray = array && !array->is_weak();
  if (parameter.kind == Kind::Struct && isArray && parameter.layout == 0 && array->ndim() > 0 &&
      parameter.bytes == kWord * viewWords(array->ndim()))
    return {parameter.name,           Kind::View,   {}, parameter.written, parameter.bytes,
            itemsize(array->dtype()), array->ndim()};
  if (parameter.kind != Kind::Bits)
    return parameter;
  parameter.kind = isArray && parameter.bytes == kWord ? Kind::Pointer : Kind::Scalar;
  if (parameter.kind == Kind::Pointer)
    parameter.dtype.reset();
  else if (argument.number() && is_integer(argument.number()->dtype()) &&
           !inRange(*argument.number(), *parameter.dtype))
    parameter.dtype =
        static_cast<DType>(static_cast<int>(*parameter.dtype) - static_cast<int>(DType::Int8) +
                           static_cast<int>(DType::UInt8));
  return parameter;
}

} // namespace

std::string typeOf(const CudaParameter &parameter) {
  const std::string element = fmt::format("{}{}", parameter.written ? "" : "const ",
                                          parameter.dtype ? name(*parameter.dtype) : "void");
  switch (parameter.kind) {
  case Kind::Pointer:
    return element + " *";
  case Kind::View:
    return fmt::format("View<{}, {}>", element, parameter.rank);
  case Kind::Struct:
    return fmt::format("a struct of {} bytes", parameter.bytes);
  case Kind::Bits:
    return fmt::format("{} bits", 8 * parameter.bytes);
  default:
    return std::string(name(parameter.dtype.value_or(DType::UInt8)));
  }
}

CudaCall::CudaCall(std::shared_ptr<const CudaSource> source, const Signature &signature,
                   const std::vector<KernelArgument> &arguments, Grid grid, int64_t sharedBytes)
    : GridCall(source->name, source->number, std::move(grid), sharedBytes),
      source_(std::move(source)) {
  if (arguments.size() != signature.size()) {
    std::vector<std::string> listed;
    for (const CudaParameter &parameter : signature)
      listed.push_back(parameter.name.empty() ? typeOf(parameter) : parameter.name);
    fail(Cause::Type, "the kernel takes {} arguments ({}), not {}.", signature.size(),
         fmt::join(listed, ", "), arguments.size());
  }
  for (size_t i = 0; i < signature.size(); ++i) {
    const std::string &own = signature[i].name;
    bind(resolved(signature[i], arguments[i]), arguments[i],
         own.empty() ? "parameter " + std::to_string(i) : "parameter '" + own + "'");
    widths_.push_back(wordsOf(signature[i].bytes));
  }
  for (const Slot &slot : slots_)
    identity += static_cast<char>(slot.kind);
}

void CudaCall::bind(const CudaParameter &parameter, const KernelArgument &argument,
                    const std::string &label) {
  if (parameter.kind == Kind::Struct)
    return bindStruct(parameter, argument, label);
  const Label named = [&] { return label; };
  const bool isView = parameter.kind == Kind::View;
  operands_.push_back(parameter.kind == Kind::Scalar
                          ? scalarOperand(argument, parameter.dtype.value_or(DType::UInt8), named)
                          : arrayOperand(argument, parameter.dtype,
                                         isView ? std::optional(parameter.rank) : std::nullopt,
                                         parameter.written, named));
  if (isView && itemsize(operands_.back().dtype) != parameter.unit)
    fail(Cause::Type, "{} has elements of {} bytes, but got {}.", label, parameter.unit,
         describe(argument));
  slots_.push_back({parameter.kind, parameter.unit, label});
}

void CudaCall::bindStruct(const CudaParameter &parameter, const KernelArgument &argument,
                          const std::string &label) {
  const KernelArgument::Fields *given = argument.fields();
  const auto bytes = given              ? given->layout->bytes
                     : argument.bytes() ? std::ssize(argument.bytes()->contents)
                                        : 0;
  if (bytes != parameter.bytes ||
      (given && parameter.layout != 0 && parameter.layout != given->layout->hash))
    fail(Cause::Type, "{} takes {}, but got {}.", label,
         parameter.layout != 0 && given ? "another struct" : typeOf(parameter),
         given       ? given->layout->name
         : bytes > 0 ? fmt::format("{} bytes", bytes)
                     : describe(argument));
  if (!given)
    return bindWords(argument.bytes()->contents);

  const StructLayout &layout = *given->layout;
  if (given->values.size() != layout.fields.size())
    fail(Cause::Type, "{}: {} has {} fields, but got {} values.", label, layout.name,
         layout.fields.size(), given->values.size());
  std::string numbers(layout.bytes, '\0');
  size_t bound = 0;
  for (size_t i = 0; i < layout.fields.size(); ++i) {
    CudaParameter field = layout.fields[i];
    std::string own = fmt::format("field '{}' of {}", field.name, label);
    const size_t offset = layout.offsets[i];
    if (field.kind != Kind::Scalar) {
      bindWords(std::string_view(numbers).substr(bound, offset - bound));
      field.written &= parameter.written;
      bind(field, given->values[i], own);
      bound = offset + field.bytes;
      continue;
    }
    const OwnOperand value =
        scalarOperand(given->values[i], field.dtype.value_or(DType::UInt8), [&] { return own; });
    if (!value.value.number())
      fail(Cause::Type, "{} takes a number that is known now. Pass a run-time one as a parameter.",
           own);
    value.value.number()->to_bytes(&numbers[offset]);
  }
  bindWords(std::string_view(numbers).substr(bound));
}

void CudaCall::bindWords(std::string_view bytes) {
  for (size_t at = 0; at < bytes.size(); at += kWord) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[at], std::min<size_t>(kWord, bytes.size() - at));
    operands_.push_back({word, DType::UInt64, true});
    slots_.push_back({Kind::Scalar, 1});
  }
}

std::string CudaCall::objection(const Slot &slot, const compiler::Located &array) {
  if (slot.kind == Kind::Pointer && !rt::isRowMajor(array.shape, array.strides))
    return fmt::format("{} is a pointer, but its array is not contiguous: shape {} has strides {}. "
                       "Pass a copy(), or make the parameter a fusec::View.",
                       slot.label, rt::formatShape(array.shape), rt::formatShape(array.strides));
  if (array.alignment < std::min(slot.unit, rt::kVectorBytes) && slot.kind == Kind::Pointer)
    return fmt::format("{} must be aligned to {} bytes, but its array is aligned to {}.",
                       slot.label, slot.unit, array.alignment);
  return "";
}

void CudaCall::checkLayouts(std::span<const OwnOperand> operands) const {
  for (size_t i = 0; i < operands.size(); ++i)
    if (const Array *array = operands[i].value.array())
      if (const std::string fault =
              objection(slots_[i], {array->dtype(), array->shape(), array->strides()});
          !fault.empty())
        fail("{}", fault);
}

compiler::OwnCall::Prepared CudaCall::prepare(std::span<const compiler::Located> arguments,
                                              const rt::Target &target, bool debug) const {
  rt::Launch launch{.widths = widths_};
  auto pass = [&](std::span<const int64_t> numbers) {
    for (const int64_t number : numbers)
      launch.arguments.emplace_back(rt::Immediate{static_cast<uint64_t>(number)});
  };
  for (size_t i = 0; i < arguments.size(); ++i) {
    const compiler::Located &argument = arguments[i];
    const Slot &slot = slots_[i];
    if (slot.kind == Kind::Scalar && std::holds_alternative<rt::Pointer>(argument.where))
      rt::usageError("{}{} is passed by value, but its number is computed on the device. Make it a "
                     "pointer, and pass an array.",
                     prefix(), slot.label);
    if (const std::string fault = objection(slot, argument); !fault.empty())
      rt::usageError("{}{}", prefix(), fault);
    launch.arguments.push_back(argument.where);
    if (slot.kind != Kind::View)
      continue;
    pass(argument.shape);
    pass(argument.strides);
    launch.arguments.push_back(debug ? rt::KernelArgument(rt::FaultRecord{}) : rt::Immediate{});
    pass(std::array{std::ssize(launch.sites)});
    if (debug)
      launch.sites.push_back({source_->options.path, 0, slot.label});
  }
  place(launch);
  return {source_->codeFor(target.arch, debug).kernel, std::move(launch), "your CUDA kernel"};
}

} // namespace fusec::api
