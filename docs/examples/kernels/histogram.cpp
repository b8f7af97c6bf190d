// A histogram of bytes. Each group counts in shared memory, and then adds its counts to the whole.
#include "example.h"

namespace examples {
namespace {

constexpr int kBins = 256;

void countBytes(View<const uint8_t> bytes, View<int> counts) {
  const View own = shared<int, kBins>();
  own(local_id()) = 0;
  barrier();
  loop(global_id(), bytes.shape(0), global_size(),
       [&](const Int &i) { atomic_add(own(bytes(i)), 1); });
  barrier();
  atomic_add(counts(local_id()), own(local_id()));
}

Array run(const Arrays &inputs, const Launch &launch) {
  static const Kernel kernel("count_bytes", countBytes);
  const Array counts = zeros({kBins}, DType::Int32);
  const int64_t groups = std::min<int64_t>(inputs[0].size() / 4096 + 1, 1056);
  launch(kernel, by_groups(groups, kBins), {inputs[0], counts});
  return counts;
}

} // namespace

Example histogram() {
  return {"histogram",
          [](bool large) {
            return Arrays{astype(noise({large ? 1 << 27 : 10007}, 1) * kBins, DType::UInt8)};
          },
          run, [](const Arrays &inputs) { return bincount(inputs[0], {.length = kBins}); }};
}

} // namespace examples
