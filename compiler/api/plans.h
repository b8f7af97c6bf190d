// Getting plans from the compiler, and keeping them.
#pragma once

#include "compiler/api/cache.h"
#include "compiler/pipeline/pipeline.h"
#include "fusec/program.h"
#include "runtime/program/executable.h"

namespace fusec::api {

using ExecutablePtr = std::shared_ptr<const rt::Executable>;

rt::Parameter scalarParameter(DType dtype);
Key &operator<<(Key &key, const rt::Parameter &parameter);
/// This thread's debug mode and the settings that the compiler reads, for the key of a plan.
uint64_t compilerOptions();

/// Compiles by way of run_job, so that a binding can interrupt it.
std::shared_ptr<const rt::Plan> compileAsJob(const compiler::Source &source,
                                             std::span<const rt::Parameter> parameters,
                                             const compiler::Options &options);

/// Asks the compiler, whatever is cached here. Its notes then name the lines of this very source.
std::shared_ptr<const rt::Plan> planFor(const compiler::Source &source,
                                        std::span<const rt::Parameter> parameters, Device device);

/// With `slots`, which are the arguments of a run, it times the steps.
Explanation explainPlan(const std::shared_ptr<const rt::Plan> &plan, Device device,
                        std::optional<std::span<const uint64_t>> slots = std::nullopt);

/// Adds all that the node means, but for its operands and its split.
Key &operator<<(Key &key, const compiler::Node &node);
Key &operator<<(Key &key, const compiler::Graph &graph);
/// The process's, by keys that begin with the device and then tell apart the programs that differ.
Cache<rt::Executable> &executables();

/// Graphs that differ only in their lines share one.
ExecutablePtr executableFor(const compiler::Graph &graph, std::span<const rt::Parameter> parameters,
                            Device device);

} // namespace fusec::api
