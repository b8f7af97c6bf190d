// The compiler, as the API and the tools see it. Nothing here names an MLIR type, and every
// function may be called from several threads. Failures are thrown as fusec::Error.
#pragma once

#include "compiler/pipeline/source.h"
#include "runtime/core/plan.h"

#include <span>
#include <string>
#include <string_view>

// The tools call these through the shared library.
#pragma GCC visibility push(default)
namespace fusec::compiler {

struct Options {
  rt::Target target;
  /// Fill in Plan::source.
  bool keepSource = false;
  /// A fusion whose kernel fails to compile may run on `reference`, if the settings allow that too.
  bool mayFallBack = true;
  /// Kernels keep their source lines, and those of the user check their indices.
  bool debug = false;
  /// Called once it is known that some kernel is in no cache.
  std::function<void()> beforeCompiling;
};

/// Plans `source` for these arguments, and compiles the kernels that no cache holds.
rt::Plan compile(const Source &source, std::span<const rt::Parameter> arguments,
                 const Options &options);

/// The names of the stages, in order, from "input" to "ptx".
std::span<const std::string_view> stageNames();

/// The program's text as it stands after the named stage.
std::string emit(const Source &source, std::span<const rt::Parameter> arguments,
                 const Options &options, std::string_view stage);

/// While this is set, compiling any kernel fails.
void makeKernelsFailForTesting(bool fail);

/// The version of LLVM that is built in.
std::string_view llvmVersion();

} // namespace fusec::compiler
#pragma GCC visibility pop
