// One kernel of a source, and its code for each architecture.
#pragma once

#include "compiler/api/cuda/signature.h"
#include "fusec/cuda_kernel.h"
#include "runtime/core/plan.h"

#include <mutex>

namespace fusec::api {

/// The architecture whose code tells the signature, where there is no GPU to ask for another.
inline constexpr int kTypicalArch = 90;

bool isPtx(std::string_view source);

/// Any thread may call it.
class CudaSource {
public:
  struct Code {
    std::shared_ptr<const rt::Kernel> kernel;
    Signature signature;
  };

  CudaSource(std::string text, std::string name, CudaOptions options);

  /// From this object, from the kernel cache, or from NVRTC. Fails the current call.
  const Code &codeFor(int arch, bool debug) const;
  /// Whether that can succeed on this machine.
  [[nodiscard]] bool canCompile(int arch) const;

  const std::string text, name;
  const CudaOptions options;
  /// No other has it.
  const uint64_t number;

private:
  [[nodiscard]] Code compile(int arch, bool debug) const;
  void applyWrites(Signature &signature) const;

  const bool isPtx_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<int, bool>, Code> codes_;
};

} // namespace fusec::api
