// Times the portable examples beside the same algorithms built by nvcc:
//
//   nvcc -O3 -arch=sm_90 -ptx docs/examples/kernels/kernels.cu -o kernels.ptx
//   fusec_kernel_race kernels.ptx
//
// Both run from one host function under jit, at the large sizes, and both are checked. A time is
// the device's, and the median of seven batches of five calls. The last column is the portable
// kernels' time with their indices checked, as in debug mode, but without its waits.
#include "docs/examples/kernels/example.h"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

namespace examples {
namespace {

double microseconds(const Example &example, const Arrays &inputs, const Launch &launch,
                    bool checked) {
  constexpr int kBatches = 7, kCalls = 5;
  const Function::Body body = [&](std::span<const Argument> given) {
    Arrays arrays;
    for (const Argument &argument : given)
      arrays.push_back(std::get<Array>(argument));
    return Arrays{example.run(arrays, launch)};
  };
  const std::vector<Argument> arguments(inputs.begin(), inputs.end());
  const Module program([&] {
    const DebugScope scope({.enabled = checked});
    return Function(example.name).compile(body, arguments, default_device().name());
  }());
  if (!example.isRight(program(arguments).front(), inputs))
    throw std::runtime_error(example.name + " is wrong");

  std::vector<double> times;
  for (int batch = 0; batch < kBatches; ++batch) {
    // The device is then busy when the region starts.
    program(arguments);
    const TimedRegion region;
    for (int call = 0; call < kCalls; ++call)
      program(arguments);
    times.push_back(1e6 * region.seconds() / kCalls);
  }
  std::ranges::sort(times);
  return times[kBatches / 2];
}

void race(const Catalog &catalog) {
  const Launch byNvcc = [&](const Kernel &kernel, const Geometry &geometry,
                            std::vector<KernelArgument> arguments) {
    for (const int64_t extent : Shape(arguments.front().array()->shape()))
      arguments.emplace_back(extent);
    catalog.at(kernel.name()).launch(geometry, arguments);
  };
  std::cout << "| Example | nvcc (us) | Portable (us) | Over nvcc | Checked (us) "
               "|\n|---|---:|---:|---:|---:|\n";
  for (const Example &example : allExamples()) {
    const Arrays inputs = example.inputs(true);
    eval(inputs);
    const double theirs = microseconds(example, inputs, byNvcc, false);
    const double ours = microseconds(example, inputs, &Kernel::launch, false);
    std::cout << fmt::format("| `{}` | {:.0f} | {:.0f} | {:.2f} | {:.0f} |\n", example.name, theirs,
                             ours, ours / theirs,
                             microseconds(example, inputs, &Kernel::launch, true))
              << std::flush;
  }
}

} // namespace
} // namespace examples

int main(int count, char **arguments) try {
  if (count != 2)
    throw std::runtime_error("usage: fusec_kernel_race KERNELS.ptx");
  examples::race(fusec::Catalog(arguments[1]));
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
