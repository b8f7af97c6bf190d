// Times a repeated call of one small kernel from C++, beside a bare cuLaunchKernel of that kernel.
// Each time is the median of 21 batches of 2,000 calls, with one wait for each batch.
#include "fusec/fusec.h"
#include "runtime/cuda/driver.h"
#include "runtime/device/backend.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <iostream>

namespace fusec {
namespace {

struct Case {
  const char *name;
  std::function<void()> call;
  std::vector<double> microseconds;
};

/// The cases take turns, so that a drift of the machine falls on all alike.
void measure(std::span<Case> cases) {
  constexpr int kBatches = 21, kCalls = 2000;
  for (int batch = 0; batch < kBatches; ++batch) {
    for (Case &one : cases) {
      const auto start = std::chrono::steady_clock::now();
      for (int call = 0; call < kCalls; ++call)
        one.call();
      default_device().synchronize();
      const std::chrono::duration<double, std::micro> time =
          std::chrono::steady_clock::now() - start;
      one.microseconds.push_back(time.count() / kCalls);
    }
  }
  for (Case &one : cases) {
    std::ranges::sort(one.microseconds);
    const double median = one.microseconds[kBatches / 2];
    fmt::print("{:<16} {:6.2f} us  {:5.2f}\n", one.name, median,
               median / cases.front().microseconds[kBatches / 2]);
  }
}

void run() {
  const DeviceScope scope(Device("cuda"));
  const Spec spec{{1024}, DType::Float32};
  const Array x = ones(spec.shape, spec.dtype), y = ones(spec.shape, spec.dtype);
  eval(x, y);
  auto formula = [](const Array &a, const Array &b) { return tanh(a * b + 1) * 0.5; };
  auto chain = jit(formula);

  const Program program = chain.compile("cuda", spec, spec);
  const Allocation in(4096, current_stream()), result(4096, current_stream());
  const Program::View input{in.data(), spec.dtype, spec.shape};
  const std::vector<Program::Argument> arguments{input, input};
  const std::vector<Program::View> outputs{{result.data(), spec.dtype, spec.shape}};

  const rt::Plan &plan = *program.plan();
  const auto &launch = std::get<rt::Launch>(plan.steps.front().work);
  std::vector<uint64_t> slots;
  for (const rt::KernelArgument &argument : launch.arguments) {
    const auto *pointer = std::get_if<rt::Pointer>(&argument);
    slots.push_back(pointer ? reinterpret_cast<uint64_t>((pointer->written ? result : in).data())
                            : std::get<rt::Immediate>(argument).bits);
  }
  std::vector<void *> parameters;
  for (uint64_t &slot : slots)
    parameters.push_back(&slot);
  auto *kernel = static_cast<CUfunction>(
      default_device().backend().load(plan.kernels, std::array{rt::KernelNeeds{}}).front()->entry);
  const auto launchKernel = rt::systemDriver().functions.launchKernel;

  std::array cases{Case{"cuLaunchKernel",
                        [&] {
                          launchKernel(kernel, launch.grid[0], 1, 1, launch.block[0], 1, 1, 0,
                                       nullptr, parameters.data(), nullptr);
                        }},
                   Case{"jit", [&] { chain(x, y); }},
                   Case{"Program::run", [&] { program.run(arguments, outputs); }},
                   Case{"lazy", [&] { eval(formula(x, y)); }}};
  measure(cases);
}

} // namespace
} // namespace fusec

int main() {
  try {
    fusec::run();
    return 0;
  } catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
