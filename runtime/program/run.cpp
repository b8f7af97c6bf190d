// Running a Program on memory that is checked.
#include "fusec/program.h"

#include "runtime/core/errors.h"
#include "runtime/core/shapes.h"
#include "runtime/program/executable.h"

#include <boost/container/small_vector.hpp>

#include <algorithm>

namespace fusec {
namespace {

template <class T>
using Few = boost::container::small_vector<T, 16>;

/// Turns what a caller passed into what an Executable takes, refusing all that was not planned for.
class Binding {
public:
  Binding(const rt::Plan &plan, const std::vector<Program::Argument> &given,
          const std::vector<Program::View> &outputs)
      : arguments(plan.parameters.size()), plan_(plan) {
    const auto separate = std::ranges::count(plan.results, std::optional<int>(), &rt::Result::into);
    if (given.size() != plan.parameters.size() || std::ssize(outputs) != separate)
      rt::usageError("{} takes {} arguments and {} outputs, but got {} and {}", plan.name,
                     plan.parameters.size(), separate, given.size(), outputs.size());
    for (int index = 0; index < std::ssize(given); ++index)
      bindArgument(index, given[index]);
    int index = 0;
    for (const rt::Result &result : plan.results)
      results.push_back(result.into ? nullptr : bindOutput(index++, result, outputs));
    refuseOverlap();
  }

  Few<uint64_t> arguments;
  Few<void *> results;

private:
  struct Operand {
    const char *role;
    int index;
    bool written;
    uint64_t begin = 0;
    uint64_t end = 0;
  };

  template <class... Ts>
  [[noreturn]] void refuse(const Operand &operand, fmt::format_string<Ts...> format,
                           Ts &&...values) const {
    rt::usageError("{}: {} {} {}", plan_.name, operand.role, operand.index,
                   fmt::vformat(format, fmt::make_format_args(values...)));
  }

  void bindArgument(int index, const Program::Argument &given) {
    const rt::Parameter &parameter = plan_.parameters[index];
    const Operand operand{"argument", index,
                          std::ranges::count(plan_.results, index, &rt::Result::into) > 0};
    const auto *scalar = std::get_if<Scalar>(&given);
    if (parameter.scalar != (scalar != nullptr))
      refuse(operand, "must be a {}", parameter.scalar ? "Scalar" : "View of device memory");
    if (!scalar) {
      const auto &view = std::get<Program::View>(given);
      arguments[index] = reinterpret_cast<uint64_t>(bindView(
          operand, view, parameter.dtype, parameter.shape, parameter.strides, parameter.alignment));
      return;
    }
    if (is_complex(scalar->dtype()) && !is_complex(parameter.dtype))
      refuse(operand, "is complex, which {} cannot hold", name(parameter.dtype));
    // As in the array API, a number takes a float's type, but must fit an integer's exactly.
    const Scalar value = scalar->astype(parameter.dtype);
    if (!is_float(real_dtype(parameter.dtype)) && value.as<double>() != scalar->as<double>())
      refuse(operand, "is {}, which {} cannot hold", scalar->as<double>(), name(parameter.dtype));
    arguments[index] = value.bits();
    rt::appendImaginaryPart(arguments, value);
  }

  void *bindOutput(int index, const rt::Result &result, const std::vector<Program::View> &outputs) {
    return bindView({"output", index, true}, outputs[index], result.dtype, result.shape, {},
                    rt::kVectorBytes);
  }

  /// Empty strides, on either side, are row-major.
  void *bindView(Operand operand, const Program::View &view, DType dtype, const Shape &shape,
                 const Strides &strides, int alignment) {
    if (view.dtype != dtype || view.shape != shape)
      refuse(operand, "is {} {}, but the program was compiled for {} {}. Compile it for this type.",
             name(view.dtype), rt::formatShape(view.shape), name(dtype), rt::formatShape(shape));
    auto shown = [&](const Strides &given) {
      return rt::formatShape(given.empty() ? rt::rowMajorStrides(shape) : given);
    };
    auto isRowMajor = [&](const Strides &given) {
      return given.empty() || rt::isRowMajor(shape, given);
    };
    const bool dense = isRowMajor(strides);
    if (dense ? !isRowMajor(view.strides) : !rt::sameLayout(shape, view.strides, strides))
      refuse(operand, "has strides {}, but the program was compiled for {}", shown(view.strides),
             shown(strides));
    const rt::AddressSpan span = dense ? rt::AddressSpan{0, rt::byteCount(dtype, shape)}
                                       : rt::addressSpan(dtype, shape, strides);
    if (span.bytes() == 0)
      return view.data;
    if (!view.data)
      refuse(operand, "is null");
    if (rt::alignmentOf(view.data, alignment) != alignment)
      refuse(operand, "is at {}, but must be aligned to {} bytes", view.data, alignment);
    operand.begin = reinterpret_cast<uint64_t>(view.data) + span.begin;
    operand.end = operand.begin + span.bytes();
    operands_.push_back(operand);
    return view.data;
  }

  void refuseOverlap() const {
    for (const Operand &one : operands_)
      if (one.written)
        for (const Operand &other : operands_)
          if (&one != &other && one.begin < other.end && other.begin < one.end)
            refuse(one, "is written, and overlaps {} {}. Give it memory of its own.", other.role,
                   other.index);
  }

  const rt::Plan &plan_;
  Few<Operand> operands_;
};

} // namespace

void Program::run(const std::vector<Argument> &arguments, const std::vector<View> &outputs,
                  const Stream &stream) const {
  const Program chosen = select(arguments, stream.device());
  const Binding binding(*chosen.plan(), arguments, outputs);
  chosen.executable(stream.device())
      ->run({binding.arguments.data(), binding.arguments.size()},
            {binding.results.data(), binding.results.size()}, stream);
}

} // namespace fusec
