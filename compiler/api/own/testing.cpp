// Inputs are made, and results compared, on `cpu`.
#include "fusec/testing.h"

#include "compiler/api/call.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/fusec.h"

namespace fusec::testing {
namespace {

using api::fail;

template <class... Ts>
[[noreturn]] void disagree(fmt::format_string<Ts...> format, Ts &&...values) {
  try {
    fail(format, std::forward<Ts>(values)...);
  } catch (const Error &error) {
    throw Disagreement(error.what());
  }
}

Array seeded(const Spec &spec, random::Generator &generator) {
  constexpr int kIntegers = 100;
  auto fraction = [&] { return generator.random(spec.shape); };
  if (is_complex(spec.dtype)) {
    const Array real = 2 * fraction() - 1;
    return astype(complex(real, 2 * fraction() - 1), spec.dtype);
  }
  if (spec.dtype == DType::Bool)
    return fraction() < 0.5;
  return astype(is_float(spec.dtype) ? 2 * fraction() - 1 : kIntegers * fraction(), spec.dtype);
}

double toleranceFor(DType dtype) {
  switch (real_dtype(dtype)) {
  case DType::Float64:
    return 0x1p-44;
  case DType::Float32:
    return 0x1p-15;
  case DType::Float16:
    return 0x1p-8;
  default:
    return 0x1p-5;
  }
}

void compare(const Array &a, const Array &b, const std::string &what, const Agreement &agreement) {
  const std::string first = a.device().name(), second = b.device().name();
  if (a.dtype() != b.dtype() || a.shape() != b.shape())
    disagree("{} is {} {} on {}, but {} {} on {}.", what, name(a.dtype()),
             fuse::shapeText(a.shape()), first, name(b.dtype()), fuse::shapeText(b.shape()),
             second);
  const Array x = reshape(to_device(a, Device("cpu")), {a.size()});
  const Array y = reshape(to_device(b, Device("cpu")), {b.size()});
  Array agrees = x == y;
  if (const double usual = toleranceFor(a.dtype()); is_float(real_dtype(a.dtype()))) {
    const Array allowed = agreement.atol.value_or(usual) + agreement.rtol.value_or(usual) * abs(y);
    agrees = agrees | (isnan(x) & isnan(y)) | (isfinite(y) & (abs(x - y) <= allowed));
  }
  const auto at = find_first(~agrees).item<int64_t>();
  if (at < 0)
    return;
  Shape index = a.shape();
  for (int64_t axis = a.ndim() - 1, rest = at; axis >= 0; rest /= a.shape()[axis--])
    index[axis] = rest % a.shape()[axis];
  disagree("{} differs in {} of {} elements. The first is at {}: {} on {}, and {} on {}. The seed "
           "is {}.",
           what, count_nonzero(~agrees).item<int64_t>(), a.size(), fuse::shapeText(index),
           to_string(x(at)), first, to_string(y(at)), second, agreement.seed);
}

/// The result, and then each input as one row.
std::pair<Array, std::vector<KernelArgument>> flattened(const std::vector<Array> &inputs,
                                                        DType dtype) {
  if (inputs.empty())
    fail("an elementwise kernel takes at least one array.");
  Shape shape;
  for (const Array &input : inputs)
    shape = api::checked(fuse::broadcastShapes(shape, input.shape()));
  const Array result = empty(shape, dtype, inputs.front().device());
  std::vector<KernelArgument> arguments{reshape(result, {result.size()})};
  for (const Array &input : inputs)
    arguments.emplace_back(reshape(broadcast_to(input, shape), {result.size()}));
  return {result, arguments};
}

} // namespace

void assert_devices_agree(
    const std::function<std::vector<Array>(const std::vector<KernelArgument> &)> &function,
    const std::vector<Input> &inputs, Device first, Device second, const Agreement &agreement,
    Location here) {
  const api::Call call("assert_devices_agree", here);
  const DeviceScope onHost(Device("cpu"));
  random::Generator generator(agreement.seed);
  std::vector<Input> made = inputs;
  for (Input &input : made)
    if (const auto *spec = std::get_if<Spec>(&input))
      input = seeded(*spec, generator);

  auto runOn = [&](Device device) {
    std::vector<KernelArgument> arguments;
    for (const Input &input : made) {
      const auto *array = std::get_if<Array>(&input);
      arguments.push_back(array ? KernelArgument(copy(to_device(*array, device)))
                                : std::get<Scalar>(input));
    }
    const DeviceScope scope(device);
    const api::Call::Suspension suspension;
    std::vector<Array> results = function(arguments);
    return std::pair(arguments, results);
  };
  const auto [ours, ourResults] = runOn(first);
  const auto [theirs, theirResults] = runOn(second);
  if (ourResults.size() != theirResults.size())
    disagree("there are {} results on {}, but {} on {}.", ourResults.size(), first.name(),
             theirResults.size(), second.name());
  for (size_t i = 0; i < ourResults.size(); ++i)
    compare(ourResults[i], theirResults[i], fmt::format("result {}", i), agreement);
  for (size_t i = 0; i < ours.size(); ++i)
    if (ours[i].array())
      compare(*ours[i].array(), *theirs[i].array(), fmt::format("argument {}", i), agreement);
}

void assert_devices_agree(const Kernel &kernel, const Geometry &geometry,
                          const std::vector<Input> &inputs, Device first, Device second,
                          const Agreement &agreement) {
  auto launch = [&](const std::vector<KernelArgument> &arguments) {
    kernel.launch(geometry, arguments);
    return std::vector<Array>();
  };
  assert_devices_agree(launch, inputs, first, second, agreement, geometry.location);
}

void assert_twin_agrees(const CudaKernel &kernel, const Geometry &geometry,
                        const std::vector<Input> &inputs, const Agreement &agreement) {
  auto launch = [&](const std::vector<KernelArgument> &arguments) {
    kernel.launch(geometry, arguments);
    return std::vector<Array>();
  };
  assert_devices_agree(launch, inputs, Device("cuda"), Device("cpu"), agreement, geometry.location);
}

Elementwise elementwise(const std::string &source, const std::string &function, DType result,
                        CudaOptions options) {
  const CudaKernel each(fmt::format(R"({}
#include <fusec/kernel.cuh>
template <class Result, class... Ts>
__global__ void fusec_elementwise(fusec::View<Result> out, fusec::View<const Ts>... in) {{
  const long long i = blockIdx.x * static_cast<long long>(blockDim.x) + threadIdx.x;
  if (i < out.shape[0])
    out(i) = {}(in(i)...);
}})",
                                    source, function),
                        "fusec_elementwise", std::move(options));
  return [each, result](const std::vector<Array> &inputs) {
    const api::Call call("elementwise", Location());
    std::vector types{cuda_type(result)};
    for (const Array &input : inputs)
      types.push_back(cuda_type(input.dtype()));
    const auto [out, arguments] = flattened(inputs, result);
    each.variant(types).launch(by_range(out.size()), arguments);
    return out;
  };
}

Elementwise detail::elementwise(const Kernel &kernel, DType result) {
  return [kernel, result](const std::vector<Array> &inputs) {
    const api::Call call("elementwise", Location());
    const auto [out, arguments] = flattened(inputs, result);
    kernel.launch(by_range(out.size()), arguments);
    return out;
  };
}

} // namespace fusec::testing
