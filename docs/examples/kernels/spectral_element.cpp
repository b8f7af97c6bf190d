// A spectral element method's volume term: one derivative matrix, applied along each of the three
// axes of each element. A group is one element, with a thread for each of its points.
#include "example.h"

namespace examples {
namespace {

constexpr int kPoints = 5;

void volumeTerm(View<const double, 4> flux, View<const double, 2> derivative,
                View<double, 4> rate) {
  const View f = shared<double, kPoints, kPoints, kPoints>();
  const View d = shared<double, kPoints, kPoints>();
  const Int element = group_id(), i = local_id(2), j = local_id(1), k = local_id(0);
  f(i, j, k) = flux(element, i, j, k);
  when(i == 0, [&] { d(j, k) = derivative(j, k); });
  barrier();

  Double sum = 0;
  for (int n = 0; n < kPoints; ++n) {
    sum += d(i, n) * f(n, j, k);
    sum += d(j, n) * f(i, n, k);
    sum += d(k, n) * f(i, j, n);
  }
  rate(element, i, j, k) = sum;
}

Array run(const Arrays &inputs, const Launch &launch) {
  static const Kernel kernel("volume_term", volumeTerm);
  const Array rate = empty_like(inputs[0]);
  launch(kernel, by_groups(rate.shape(0), {kPoints, kPoints, kPoints}),
         {inputs[0], inputs[1], rate});
  return rate;
}

Array expected(const Arrays &inputs) {
  const Arrays both{inputs[1], inputs[0]};
  return einsum("in,enjk->eijk", both) + einsum("jn,eink->eijk", both) +
         einsum("kn,eijn->eijk", both);
}

} // namespace

Example spectralElement() {
  return {"spectral_element",
          [](bool large) {
            return Arrays{noise({large ? 262144 : 7, kPoints, kPoints, kPoints}, 1, DType::Float64),
                          noise({kPoints, kPoints}, 2, DType::Float64)};
          },
          run, expected};
}

} // namespace examples
