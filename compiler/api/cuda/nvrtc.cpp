// The build does without NVRTC's header: what we use of its interface is declared here.
#include "compiler/api/cuda/nvrtc.h"

#include "compiler/api/call.h"
#include "runtime/core/log.h"
#include "runtime/cuda/libraries.h"

#include <dlfcn.h>

#include <filesystem>

namespace fusec::api {
namespace {

struct Job;

// X(member, symbol, parameters...). Each gives 0 for success.
#define FUSEC_NVRTC_FUNCTIONS(X)                                                                   \
  X(version, nvrtcVersion, int *, int *)                                                           \
  X(create, nvrtcCreateProgram, Job **, const char *, const char *, int, const char *const *,      \
    const char *const *)                                                                           \
  X(destroy, nvrtcDestroyProgram, Job **)                                                          \
  X(addName, nvrtcAddNameExpression, Job *, const char *)                                          \
  X(loweredName, nvrtcGetLoweredName, Job *, const char *, const char **)                          \
  X(compile, nvrtcCompileProgram, Job *, int, const char *const *)                                 \
  X(logSize, nvrtcGetProgramLogSize, Job *, size_t *)                                              \
  X(log, nvrtcGetProgramLog, Job *, char *)                                                        \
  X(ptxSize, nvrtcGetPTXSize, Job *, size_t *)                                                     \
  X(ptx, nvrtcGetPTX, Job *, char *)

constexpr rt::LibraryRelease kReleases[] = {{"libnvrtc.so.13", "nvidia/cu13/lib", 13000},
                                            {"libnvrtc.so.12", "nvidia/cuda_nvrtc/lib", 12000},
                                            {"libnvrtc.so.11.2", "nvidia/cuda_nvrtc/lib", 11020}};

struct Nvrtc {
  Nvrtc() {
    void *library = rt::openNvidiaLibrary(kReleases);
    isWhole = library != nullptr;
#define FUSEC_ROW(member, symbol, ...)                                                             \
  isWhole = isWhole && ((member) = reinterpret_cast<decltype(member)>(dlsym(library, #symbol)));
    FUSEC_NVRTC_FUNCTIONS(FUSEC_ROW)
#undef FUSEC_ROW
    if (Dl_info found; isWhole && dladdr(reinterpret_cast<void *>(version), &found) != 0)
      includes = std::filesystem::path(found.dli_fname).parent_path() / ".." / "include";
  }

// NOLINTNEXTLINE(bugprone-macro-parentheses): `member` is a name being declared.
#define FUSEC_ROW(member, symbol, ...) int (*member)(__VA_ARGS__) = nullptr;
  FUSEC_NVRTC_FUNCTIONS(FUSEC_ROW)
#undef FUSEC_ROW
  bool isWhole = false;
  /// Where its toolkit has cuda_fp16.h and the like.
  std::string includes;
};

const Nvrtc &opened() {
  static const auto &library = *new Nvrtc;
  return library;
}

const Nvrtc &nvrtc() {
  if (!hasNvrtc())
    fail("compiling CUDA C++ takes NVRTC, but no libnvrtc that the driver can run was found. "
         "Install NVIDIA's package of it, or set CUDA_HOME; or pass PTX.");
  return opened();
}

std::string textOf(Job *job, int (*size)(Job *, size_t *), int (*read)(Job *, char *)) {
  size_t bytes = 0;
  size(job, &bytes);
  std::string text(bytes + 1, '\0');
  read(job, text.data());
  text.resize(text.find('\0'));
  return text;
}

} // namespace

bool hasNvrtc() { return opened().isWhole; }

std::string nvrtcVersion() {
  int major = 0, minor = 0;
  nvrtc().version(&major, &minor);
  return fmt::format("{}.{}", major, minor);
}

CompiledSource compileWithNvrtc(const std::string &source, const std::string &path,
                                const std::string &kernel, std::vector<std::string> options) {
  const Nvrtc &library = nvrtc();
  std::vector<const char *> names, texts, flags;
  for (const auto [name, text] : shippedHeaders()) {
    names.push_back(name);
    texts.push_back(text);
  }
  for (const char *folder : {"", "/cccl"})
    options.push_back("-I" + library.includes + folder);
  flags.reserve(options.size());
  for (const std::string &option : options)
    flags.push_back(option.c_str());

  Job *job = nullptr;
  if (library.create(&job, source.c_str(), path.c_str(), static_cast<int>(names.size()),
                     texts.data(), names.data()) != 0)
    fail("NVRTC could not take {}.", path);
  const auto destroy = [&](Job *owned) { library.destroy(&owned); };
  const std::unique_ptr<Job, decltype(destroy)> owner(job, destroy);
  const char *symbol = nullptr;
  const bool succeeded = library.addName(job, kernel.c_str()) == 0 &&
                         library.compile(job, static_cast<int>(flags.size()), flags.data()) == 0 &&
                         library.loweredName(job, kernel.c_str(), &symbol) == 0;
  const std::string log = textOf(job, library.logSize, library.log);
  if (!succeeded)
    fail("it does not compile:\n{}", log);
  if (!log.empty())
    rt::logWarning("compiling {}:\n{}", kernel, log);
  return {symbol, textOf(job, library.ptxSize, library.ptx)};
}

} // namespace fusec::api
