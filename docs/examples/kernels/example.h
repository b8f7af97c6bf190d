// Eight portable kernels, each beside the array code that gives the same result.
#pragma once

#include <fusec/fusec.h>

namespace examples {

using namespace fusec;
using namespace fusec::kernel;
using Arrays = std::vector<Array>;

/// Calls Kernel::launch, unless a benchmark puts another kernel in its place.
using Launch =
    std::function<void(const Kernel &, const Geometry &, const std::vector<KernelArgument> &)>;

struct Example {
  std::string name;
  /// Small ones suit `sim`.
  Arrays (*inputs)(bool large);
  Array (*run)(const Arrays &inputs, const Launch &launch);
  Array (*expected)(const Arrays &inputs);

  [[nodiscard]] bool isRight(const Array &result, const Arrays &given) const {
    const Array wanted = expected(given);
    const Array error = max(abs(astype(result, DType::Float64) - wanted));
    return bool(error <= (is_float(wanted.dtype()) ? 1e-5 * max(abs(wanted)) : full({}, 0)));
  }
};

Example matmul(), bitonicSort(), histogram(), prefixSum(), convolution(), floydWarshall(),
    diffusion(), spectralElement();

inline std::vector<Example> allExamples() {
  return {matmul(),      bitonicSort(),   histogram(), prefixSum(),
          convolution(), floydWarshall(), diffusion(), spectralElement()};
}

inline Array noise(const Shape &shape, uint64_t seed, DType dtype = DType::Float32) {
  return random::uniform(shape, {.dtype = dtype, .seed = seed});
}

} // namespace examples
