// Finds the kernels of some files, and compiles them side by side.
#include "compiler/api/call.h"
#include "compiler/api/cuda/cuda_source.h"
#include "compiler/api/cuda/source_text.h"
#include "runtime/core/parallel.h"
#include "runtime/io/files.h"

#include <fmt/format.h>

#include <chrono>
#include <filesystem>

namespace fusec {
namespace {

namespace fs = std::filesystem;
using api::fail;

std::vector<fs::path> filesAt(const fs::path &path) {
  std::error_code error;
  if (!fs::is_directory(path, error))
    return {path};
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path &found = entry->path();
    if ((found.extension() == ".cu" || found.extension() == ".ptx") &&
        !found.filename().string().starts_with('.'))
      files.push_back(found);
  }
  if (error)
    fail("cannot list {}: {}.", path.string(), error.message());
  std::ranges::sort(files);
  return files;
}

std::vector<api::KernelDeclaration> declarationsIn(const std::string &text) {
  if (!api::isPtx(text))
    return api::kernelsIn(text);
  std::vector<api::KernelDeclaration> entries;
  for (const std::string &name : api::entriesOf(text))
    entries.push_back({name});
  return entries;
}

} // namespace

Catalog::Catalog(const std::string &path, const CudaOptions &options, Location here) {
  const api::Call call("Catalog", here);
  for (const fs::path &file : filesAt(path)) {
    CudaOptions own = options;
    own.path = file;
    const std::string text = rt::readFile(file);
    for (const api::KernelDeclaration &kernel : declarationsIn(text)) {
      const auto [entry, isNew] = entries_.try_emplace(
          kernel.name, Entry{CudaKernel(text, kernel.name, own), file, kernel.isTemplate});
      if (!isNew)
        fail("{} and {} both have a kernel {}. Rename one, or load the files apart.",
             entry->second.path, file.string(), kernel.name);
    }
  }
  if (entries_.empty())
    fail("{} holds no __global__ function and no entry of PTX.", path);
}

std::vector<std::string> Catalog::names() const {
  std::vector<std::string> all;
  all.reserve(entries_.size());
  for (const auto &entry : entries_)
    all.push_back(entry.first);
  return all;
}

CudaKernel Catalog::at(const std::string &name, Location here) const {
  const api::Call call("Catalog", here);
  const auto found = entries_.find(name);
  if (found == entries_.end())
    fail("there is no kernel '{}'. The kernels are: {}.", name, fmt::join(names(), ", "));
  return found->second.kernel;
}

std::string Catalog::compile(std::string_view arch, Location here) const {
  const api::Call call("Catalog", here);
  std::string wanted(arch.empty() ? default_device().info().arch : arch);
  if (wanted.empty())
    wanted = fmt::format("sm_{}", api::kTypicalArch);

  const std::vector<std::string> all = names();
  std::vector<std::string> outcomes(all.size(),
                                    "a template: each variant is compiled at its first use");
  std::atomic<int> failures = 0;
  rt::inParallel(all.size(), [&](size_t i) {
    const Entry &entry = entries_.at(all[i]);
    if (entry.isTemplate)
      return;
    const auto start = std::chrono::steady_clock::now();
    try {
      const size_t bytes = entry.kernel.compile(wanted, Location()).size();
      const std::chrono::duration<double, std::milli> time =
          std::chrono::steady_clock::now() - start;
      outcomes[i] = fmt::format("{} bytes of PTX, {:.0f} ms", bytes, time.count());
    } catch (const Error &error) {
      outcomes[i] = std::string("FAILED: ") + error.what();
      ++failures;
    }
  });

  const size_t width = std::ranges::max(all, {}, &std::string::size).size();
  std::string summary =
      fmt::format("{} kernel{} for {}\n", all.size(), all.size() == 1 ? "" : "s", wanted);
  for (size_t i = 0; i < all.size(); ++i)
    summary +=
        fmt::format("  {:<{}}  {}: {}\n", all[i], width, entries_.at(all[i]).path, outcomes[i]);
  if (failures > 0)
    fail("{} failed, of {}", failures.load(), summary);
  return summary;
}

} // namespace fusec
