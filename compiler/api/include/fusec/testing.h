// For tests of your own kernels.
#pragma once

#include "fusec/cuda_kernel.h"
#include "fusec/error.h"
#include "fusec/function.h"

namespace fusec::testing {

/// What the assertions throw. It names the first element that differs.
class [[gnu::visibility("default")]] Disagreement : public Error {
public:
  explicit Disagreement(const std::string &message) : Error(ErrorKind::Usage, message) {}
};

/// A Spec stands for seeded elements: floats from -1 to 1, and integers from 0 to 99. An array is
/// copied, and a number is passed as it is.
using Input = std::variant<Spec, Array, Scalar>;

struct Agreement {
  uint64_t seed = 0;
  /// For floats. By default, 256 times the dtype's epsilon, or 4 times for 16 bits.
  std::optional<double> rtol, atol;
};

/// Runs `function` on equal inputs on each device, and compares what it returns and what the inputs
/// then hold. NaN agrees with NaN.
void assert_devices_agree(
    const std::function<std::vector<Array>(const std::vector<KernelArgument> &)> &function,
    const std::vector<Input> &inputs, Device first, Device second, const Agreement &agreement = {},
    Location here = Location::current());

/// The same for a launch.
void assert_devices_agree(const Kernel &kernel, const Geometry &geometry,
                          const std::vector<Input> &inputs, Device first, Device second,
                          const Agreement &agreement = {});
/// The same for the kernel on `cuda` and its twin on `cpu`.
void assert_twin_agrees(const CudaKernel &kernel, const Geometry &geometry,
                        const std::vector<Input> &inputs, const Agreement &agreement = {});

/// Takes arrays, which broadcast, and gives a new one.
using Elementwise = std::function<Array(const std::vector<Array> &)>;

/// Applies `function`, a `__device__` function or template of `source`, to each element.
Elementwise elementwise(const std::string &source, const std::string &function, DType result,
                        CudaOptions options = {});

namespace detail {
Elementwise elementwise(const Kernel &kernel, DType result);

template <class Result, class... Ts>
Elementwise elementwise(std::function<Result(Ts...)> function) {
  using T = Result::value_type;
  auto each = [&](kernel::View<T> out,
                  kernel::View<const typename std::decay_t<Ts>::value_type>... in) {
    const kernel::Long i = kernel::global_id<int64_t>();
    out(i) = function(in(i)...);
  };
  return elementwise(Kernel("elementwise", each), dtype_of<T>);
}
} // namespace detail

/// The same for a portable function, which takes kernel::Vars and returns one.
template <class F>
Elementwise elementwise(F function) {
  return detail::elementwise(std::function(function));
}

} // namespace fusec::testing
