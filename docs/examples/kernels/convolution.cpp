// A 5 by 5 correlation. Each group keeps its tile of the image, with a halo, in shared memory.
#include "example.h"

namespace examples {
namespace {

constexpr int kMask = 5, kWidth = 32, kHeight = 16;

void convolve(View<const float, 2> image, View<const float, 2> mask, View<float, 2> result) {
  const View tile = shared<float, kHeight + kMask - 1, kWidth + kMask - 1>();
  const Int top = group_id(1) * kHeight, left = group_id(0) * kWidth;
  loop(local_id(1), tile.shape(0), kHeight, [&](const Int &y) {
    loop(local_id(0), tile.shape(1), kWidth, [&](const Int &x) {
      when(top + y < image.shape(0) && left + x < image.shape(1),
           [&] { tile(y, x) = image(top + y, left + x); });
    });
  });
  barrier();

  when(global_id(1) < result.shape(0) && global_id(0) < result.shape(1), [&] {
    Float sum = 0;
    for (int i = 0; i < kMask; ++i)
      for (int j = 0; j < kMask; ++j)
        sum += mask(i, j) * tile(local_id(1) + i, local_id(0) + j);
    result(global_id(1), global_id(0)) = sum;
  });
}

Array run(const Arrays &inputs, const Launch &launch) {
  static const Kernel kernel("convolve", convolve);
  const int64_t rows = inputs[0].shape(0) - kMask + 1, columns = inputs[0].shape(1) - kMask + 1;
  const Array result = empty({rows, columns}, DType::Float32);
  launch(kernel,
         by_groups({(columns + kWidth - 1) / kWidth, (rows + kHeight - 1) / kHeight},
                   {kWidth, kHeight}),
         {inputs[0], inputs[1], result});
  return result;
}

} // namespace

Example convolution() {
  return {"convolution",
          [](bool large) {
            return Arrays{noise(large ? Shape{8192, 8192} : Shape{45, 70}, 1),
                          noise({kMask, kMask}, 2)};
          },
          run, [](const Arrays &inputs) { return fd::correlate(inputs[0], inputs[1]); }};
}

} // namespace examples
