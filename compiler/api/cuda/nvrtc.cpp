// The build does without NVRTC's header: what we use of its interface is declared here.
#include "compiler/api/cuda/nvrtc.h"

#include "compiler/api/call.h"
#include "runtime/core/log.h"
#include "runtime/cuda/libraries.h"

#include <dlfcn.h>

#include <filesystem>
#include <map>
#include <mutex>

namespace fusec::api {
namespace {

namespace fs = std::filesystem;

struct Job;

// X(member, symbol, parameters...). Each gives 0 for success.
#define FUSEC_NVRTC_FUNCTIONS(X)                                                                   \
  X(version, nvrtcVersion, int *, int *)                                                           \
  X(archCount, nvrtcGetNumSupportedArchs, int *)                                                   \
  X(archs, nvrtcGetSupportedArchs, int *)                                                          \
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

constexpr rt::LibraryRelease kReleases[] = {{"libnvrtc.so.13", "nvidia/cu13/lib", 13000, 75},
                                            {"libnvrtc.so.12", "nvidia/cuda_nvrtc/lib", 12000},
                                            {"libnvrtc.so.11.2", "nvidia/cuda_nvrtc/lib", 11020}};

/// A driver runs the libraries of a later minor release, but does not assemble their PTX.
bool suitsDriver(void *library) {
  int major = 0, minor = 0;
  if (void *version = dlsym(library, "nvrtcVersion"))
    reinterpret_cast<int (*)(int *, int *)>(version)(&major, &minor);
  const std::optional<int> driver = rt::systemDriverVersion();
  return !driver || 1000 * major + 10 * minor <= *driver;
}

/// Where cuda_fp16.h and the like may be: beside the library, in the Python packages beside its
/// own, and in toolkits of its major release.
std::vector<std::string> includesFor(const fs::path &library, int major) {
  const fs::path root = library.parent_path().parent_path();
  std::vector<fs::path> roots = {root};
  for (const char *package : {"cuda_runtime", "cuda_cccl", "cuda_nvcc"})
    roots.push_back(root.parent_path() / package);
  std::error_code ignored;
  for (const fs::path &toolkit : rt::toolkitFolders())
    for (const char *folder : {"lib64", "lib"})
      if (fs::exists(toolkit / folder / fmt::format("libcudart.so.{}", major), ignored))
        roots.push_back(toolkit);
  std::vector<std::string> folders;
  for (const fs::path &each : roots)
    for (const char *folder : {"include", "include/cccl"})
      if (fs::exists(each / folder, ignored))
        folders.push_back(each / folder);
  return folders;
}

struct Nvrtc {
  explicit Nvrtc(int arch) {
    void *library = rt::openNvidiaLibrary(kReleases, arch, suitsDriver);
    isWhole = library != nullptr;
#define FUSEC_ROW(member, symbol, ...)                                                             \
  isWhole = isWhole && ((member) = reinterpret_cast<decltype(member)>(dlsym(library, #symbol)));
    FUSEC_NVRTC_FUNCTIONS(FUSEC_ROW)
#undef FUSEC_ROW
    if (!isWhole)
      return;
    int major = 0, minor = 0;
    version(&major, &minor);
    release = fmt::format("{}.{}", major, minor);
    const fs::path file = rt::fileThatHolds(reinterpret_cast<void *>(version));
    includes = includesFor(file, major);
    // It opens this by its bare name, which the loader may not find.
    dlopen((file.parent_path() / ("libnvrtc-builtins.so." + release)).c_str(), RTLD_LAZY);
  }

// NOLINTNEXTLINE(bugprone-macro-parentheses): `member` is a name being declared.
#define FUSEC_ROW(member, symbol, ...) int (*member)(__VA_ARGS__) = nullptr;
  FUSEC_NVRTC_FUNCTIONS(FUSEC_ROW)
#undef FUSEC_ROW
  bool isWhole = false;
  std::string release;
  std::vector<std::string> includes;
};

const Nvrtc &opened(int arch) {
  static auto &mutex = *new std::mutex;
  static auto &byArch = *new std::map<int, Nvrtc>;
  const std::lock_guard lock(mutex);
  return byArch.try_emplace(arch, arch).first->second;
}

const Nvrtc &nvrtc(int arch) {
  if (!hasNvrtc(arch))
    fail("compiling CUDA C++ takes NVRTC, but no libnvrtc was found for sm_{} that the driver can "
         "run. Install NVIDIA's package of it, or set CUDA_HOME; or pass PTX.",
         arch);
  return opened(arch);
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

bool hasNvrtc(int arch) { return opened(arch).isWhole; }

std::string nvrtcVersion(int arch) { return nvrtc(arch).release; }

int nvrtcArchFor(int arch) {
  int count = 0;
  nvrtc(arch).archCount(&count);
  std::vector<int> known(count);
  nvrtc(arch).archs(known.data());
  std::erase_if(known, [&](int each) { return each > arch; });
  return known.empty() ? arch : std::ranges::max(known);
}

CompiledSource compileWithNvrtc(const std::string &source, const std::string &path,
                                const std::string &kernel, std::vector<std::string> options,
                                int arch) {
  const Nvrtc &library = nvrtc(arch);
  std::vector<const char *> names, texts, flags;
  for (const auto [name, text] : shippedHeaders()) {
    names.push_back(name);
    texts.push_back(text);
  }
  for (const std::string &folder : library.includes)
    options.push_back("-I" + folder);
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
