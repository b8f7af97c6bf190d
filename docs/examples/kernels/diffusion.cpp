// One step of diffusion on a 3-D grid, with a thread for each inner point.
#include "example.h"

namespace examples {
namespace {

constexpr float kRate = 0.1F;

void diffuse(View<const float, 3> u, View<float, 3> next, const Float &rate) {
  const Int x = global_id(0) + 1, y = global_id(1) + 1, z = global_id(2) + 1;
  const Float around = u(z - 1, y, x) + u(z + 1, y, x) + u(z, y - 1, x) + u(z, y + 1, x) +
                       u(z, y, x - 1) + u(z, y, x + 1);
  next(z - 1, y - 1, x - 1) = u(z, y, x) + rate * (around - 6 * u(z, y, x));
}

Array run(const Arrays &inputs, const Launch &launch) {
  static const Kernel kernel("diffuse", diffuse);
  const Array &u = inputs[0];
  const Array next = empty({u.shape(0) - 2, u.shape(1) - 2, u.shape(2) - 2}, DType::Float32);
  launch(kernel, by_range({next.shape(2), next.shape(1), next.shape(0)}), {u, next, kRate});
  return next;
}

} // namespace

Example diffusion() {
  return {
      "diffusion",
      [](bool large) { return Arrays{noise(large ? Shape{514, 514, 514} : Shape{9, 14, 37}, 1)}; },
      run,
      [](const Arrays &inputs) {
        const Range inner = range(1, -1);
        return inputs[0](inner, inner, inner) + kRate * fd::laplacian(inputs[0]);
      }};
}

} // namespace examples
