// Keys and compiles kernels.

#include "compiler/pipeline/kernels.h"

#include "compiler/pipeline/build_id.h"
#include "compiler/pipeline/pipeline.h"
#include "compiler/pipeline/stages.h"
#include "compiler/target/target.h"
#include "runtime/cache/kernel_cache.h"
#include "runtime/core/counters.h"
#include "runtime/core/errors.h"
#include "runtime/core/hash.h"
#include "runtime/core/log.h"
#include "runtime/core/parallel.h"

#include "llvm/ADT/StringExtras.h"

#include <chrono>

namespace fusec::compiler {
namespace {

std::atomic<bool> sabotaged = false;

} // namespace

std::string keyOf(const std::string &fingerprint, const rt::Target &target) {
  std::string machine = target.kind == rt::TargetKind::Cuda
                            ? "sm_" + std::to_string(ptxArchFor(target.arch).value_or(0))
                            : hostProcessor();
  return rt::hashHex(buildId() + machine + fingerprint);
}

std::string symbolOf(llvm::StringRef name, const std::string &key) {
  constexpr size_t kKeyDigitsInName = 12;
  std::string symbol = name.empty() || llvm::isAlpha(name.front()) ? "" : "kernel_";
  for (char letter : name)
    symbol += llvm::isAlnum(letter) ? letter : '_';
  return (name.empty() ? "kernel" : symbol) + "_" + key.substr(0, kKeyDigitsInName);
}

void makeKernelsFailForTesting(bool fail) { sabotaged = fail; }

int KernelSet::add(Form form) {
  std::string key = keyOf(fingerprint(form, keepsLines), target);
  auto [position, isNew] = positions.try_emplace(key, all.size());
  if (isNew) {
    std::string name = symbolOf(nameOf(form), key);
    all.push_back({std::move(form), std::move(key), std::move(name)});
  }
  return position->second;
}

void KernelSet::compile(const std::function<void()> &beforeCompiling) {
  std::vector<Entry *> missing;
  for (Entry &entry : all) {
    entry.kernel = sabotaged ? nullptr : rt::findKernel(entry.key);
    if (!entry.kernel)
      missing.push_back(&entry);
  }
  if (!missing.empty() && beforeCompiling)
    beforeCompiling();
  rt::inParallel(missing.size(), [&](size_t k) { compile(*missing[k]); });
}

void KernelSet::compile(Entry &entry) const {
  auto start = std::chrono::steady_clock::now();
  try {
    if (sabotaged)
      rt::internalError("a test asked for this failure");
    entry.kernel = std::make_shared<const rt::Kernel>(
        rt::Kernel{entry.name, entry.key,
                   lowerKernel(entry.form, entry.name, target, Stage::Ptx, keepsLines)});
  } catch (const std::exception &error) {
    entry.failure = error.what();
    return;
  }
  ++rt::counters().kernelsCompiled;
  rt::storeKernel(entry.kernel);
  std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  rt::logDebug("compiled {} in {:.1f} ms", entry.name, time.count());
}

} // namespace fusec::compiler
