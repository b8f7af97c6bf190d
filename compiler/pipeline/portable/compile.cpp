// Chooses a portable kernel's variant, keys it, and lays out its arguments.

#include "compiler/pipeline/kernels.h"
#include "compiler/pipeline/portable/import.h"
#include "compiler/pipeline/stages.h"
#include "runtime/cache/kernel_cache.h"
#include "runtime/core/counters.h"

#include <fmt/format.h>

namespace fusec::compiler {
namespace {

using portable::Variant;

Variant variantFor(const TracedKernel &kernel, std::span<const Located> arguments,
                   std::span<const int64_t> range, const rt::Target &target, bool debug) {
  Variant variant{.rank = static_cast<int>(range.size()),
                  .checked = debug || target.kind == rt::TargetKind::Sim};
  // The spare threads of the last group have ids beyond the range.
  int64_t largest = *llvm::max_element(range) + rt::kMaxBlock[0];
  for (auto [parameter, argument] : llvm::zip(kernel.parameters, arguments)) {
    const auto *pointer = std::get_if<rt::Pointer>(&argument.where);
    bool isPlain = parameter.rank < 0 ? !pointer
                                      : parameter.rank == 0 || argument.strides.back() == 1 ||
                                            argument.shape.back() <= 1;
    variant.arguments.push_back({isPlain, argument.mayChange});
    if (pointer)
      largest = std::max(largest, pointer->buffer.bytes / itemsize(argument.dtype));
    for (int64_t extent : argument.shape)
      largest = std::max(largest, extent);
  }
  variant.wide = largest >= target.narrowIndexLimit;
  return variant;
}

void describe(std::string &text, llvm::ArrayRef<Statement> statements) {
  for (const auto &[kind, result, operands, number, parameter, site, format, first, second] :
       statements) {
    text += fmt::format("{} {} {} {} {} {} {}:{}{{", static_cast<int>(kind), result,
                        fmt::join(operands, ","), number, parameter, site, format.size(), format);
    describe(text, first);
    text += "}{";
    describe(text, second);
    text += "}";
  }
}

/// Text that is equal only where the code is.
std::string describe(const TracedKernel &kernel, const Variant &variant, const rt::Target &target,
                     bool debug) {
  std::string text = fmt::format(
      "{} {} {} {} {} {} {} {} {};", kernel.name, static_cast<int>(target.kind), kernel.cooperates,
      kernel.maxThreads, kernel.minBlocks, variant.rank, variant.wide, variant.checked, debug);
  for (auto [isPlain, mayChange] : variant.arguments)
    text += fmt::format("{} {};", isPlain, mayChange);
  for (const TracedKernel::Parameter &parameter : kernel.parameters)
    text += fmt::format("{} {} {} {};", name(parameter.dtype), parameter.rank,
                        fmt::join(parameter.shape, ","), parameter.offset);
  for (DType dtype : kernel.variables)
    text += name(dtype);
  if (debug)
    for (const rt::Site &site : kernel.sites)
      text += fmt::format("{}:{};", site.file, site.line);
  describe(text, kernel.body);
  return text;
}

std::shared_ptr<const rt::Kernel> kernelFor(const TracedKernel &kernel, const Variant &variant,
                                            rt::Target target, bool debug) {
  if (target.kind == rt::TargetKind::Reference)
    target.kind = rt::TargetKind::Cpu;
  const std::string key = keyOf(describe(kernel, variant, target, debug), target);
  const std::string symbol = symbolOf(kernel.name, key);
  auto emit = [&](mlir::OpBuilder &builder) {
    return portable::importKernel(builder, kernel, variant, symbol);
  };
  dumpStages(Stage::Scheduled, [&](Stage stage) {
    // An object file is not text, so the last stage is always a GPU's.
    bool isText = stage != Stage::Ptx || target.kind == rt::TargetKind::Cuda;
    return lowerKernel(emit, isText ? target : rt::Target(), stage, debug);
  });
  if (auto known = rt::findKernel(key))
    return known;
  auto compiled = std::make_shared<const rt::Kernel>(
      rt::Kernel{symbol, key, lowerKernel(emit, target, Stage::Ptx, debug)});
  ++rt::counters().kernelsCompiled;
  rt::storeKernel(compiled);
  return compiled;
}

} // namespace

OwnCall::Prepared compileTraced(const TracedKernel &kernel, std::span<const Located> arguments,
                                std::span<const int64_t> range, const rt::Target &target,
                                bool debug) {
  const Variant variant = variantFor(kernel, arguments, range, target, debug);
  rt::Launch launch{.sharedBytes = static_cast<uint32_t>(kernel.sharedBytes)};
  auto pass = [&](std::span<const int64_t> numbers) {
    for (int64_t number : numbers)
      launch.arguments.emplace_back(rt::Immediate{static_cast<uint64_t>(number)});
  };
  for (const Located &argument : arguments) {
    launch.arguments.push_back(argument.where);
    pass(argument.shape);
    pass(argument.strides);
  }
  pass(range);
  if (variant.checked) {
    launch.arguments.emplace_back(rt::FaultRecord{});
    launch.sites = kernel.sites;
  }
  return {kernelFor(kernel, variant, target, debug), std::move(launch),
          fmt::format("your portable kernel, with {}-bit offsets{}", variant.wide ? 64 : 32,
                      variant.checked ? " that are checked" : "")};
}

} // namespace fusec::compiler
