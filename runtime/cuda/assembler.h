// From PTX to a function that can be launched.
#pragma once

#include "runtime/cuda/context.h"

#include <future>
#include <mutex>

namespace fusec::rt {

/// Keeps the kernels of one context. Their cubins are cached on disk.
class Assembler {
public:
  Assembler(Context &context, const Target &target) : context_(context), target_(target) {}

  /// The driver takes 0.1 s to start its assembler. The first call has another thread do that.
  void warmUp();
  /// Those that it lacks are assembled in parallel.
  std::vector<const LoadedKernel *> load(std::span<const std::shared_ptr<const Kernel>> kernels,
                                         std::span<const KernelNeeds> needs);
  KernelFacts inspect(const LoadedKernel &kernel);

private:
  const LoadedKernel *find(const Kernel &kernel);
  const LoadedKernel *add(const Kernel &kernel);
  void allow(const LoadedKernel &kernel, KernelNeeds needs);

  Context &context_;
  const Target &target_;
  std::mutex mutex_;
  std::unordered_map<std::string, LoadedKernel> kernels_;
  std::shared_future<void> warm_;
};

} // namespace fusec::rt
