// NVIDIA's compiler of CUDA C++, which is opened at its first use.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace fusec::api {

struct Header {
  const char *name;
  const char *text;
};
/// Those that every source can include.
std::span<const Header> shippedHeaders();

/// Releases differ in the architectures that they support, so each function names one.
bool hasNvrtc(int arch);
/// Such as "13.0". This, and the next two, fail the current call if there is no NVRTC.
std::string nvrtcVersion(int arch);
/// The newest architecture that NVRTC knows, and whose PTX runs on sm_`arch`.
int nvrtcArchFor(int arch);

struct CompiledSource {
  /// That of the kernel.
  std::string symbol;
  std::string ptx;
};
/// `kernel` is an expression that names it. A fault in the source is a usage error with the log.
CompiledSource compileWithNvrtc(const std::string &source, const std::string &path,
                                const std::string &kernel, std::vector<std::string> options,
                                int arch);

} // namespace fusec::api
