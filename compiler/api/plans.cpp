// The process's cache of plans, keyed by the structure of a graph.
#include "compiler/api/plans.h"

#include "compiler/pipeline/own_call.h"
#include "fusec/binding.h"
#include "fusec/debug.h"
#include "fusec/settings.h"
#include "runtime/device/backend.h"
#include "runtime/explain/explain.h"

namespace fusec::api {
namespace {

constexpr size_t kMaxPlans = 4096;

} // namespace

Key &operator<<(Key &key, const compiler::Graph &graph) {
  key << graph.name << graph.nodes.size() << graph.outputs.size();
  for (const compiler::Node &node : graph.nodes)
    key << node << node.operands;
  for (const compiler::Output &output : graph.outputs)
    key << output.node << output.into.value_or(-1);
  return key;
}

Key &operator<<(Key &key, const compiler::Node &node) {
  key << node.opcode << node.kind << node.dtype << node.shape << node.numbers << node.correction;
  if (node.call)
    key << node.call->identity;
  if (node.body)
    key << *node.body;
  if (node.otherwise)
    key << *node.otherwise;
  return key;
}

Cache<rt::Executable> &executables() {
  // Never destroyed, so that arrays can be evaluated at any point of the exit.
  static auto &cache = *new Cache<rt::Executable>(kMaxPlans);
  return cache;
}

rt::Parameter scalarParameter(DType dtype) { return {.dtype = dtype, .scalar = true}; }

Key &operator<<(Key &key, const rt::Parameter &parameter) {
  return key << parameter.dtype << parameter.shape << parameter.strides << parameter.alignment
             << parameter.scalar;
}

std::shared_ptr<const rt::Plan> compileAsJob(const compiler::Source &source,
                                             std::span<const rt::Parameter> parameters,
                                             const compiler::Options &options) {
  auto plan = std::make_shared<rt::Plan>();
  run_job([=, parameters = std::vector(parameters.begin(), parameters.end())] {
    *plan = compiler::compile(source, parameters, options);
  });
  return plan;
}

uint64_t compilerOptions() {
  const Settings &now = settings();
  uint64_t options = now.stencil_depth;
  for (const bool flag : {is_debugging(), now.blas, now.tile_copies, now.fallback})
    options = 2 * options + (flag ? 1 : 0);
  return options;
}

std::shared_ptr<const rt::Plan> planFor(const compiler::Source &source,
                                        std::span<const rt::Parameter> parameters, Device device) {
  return compileAsJob(source, parameters,
                      {.target = rt::targetOf(device),
                       .debug = is_debugging(),
                       .beforeCompiling = [device] { device.backend().expectKernels(); }});
}

Explanation explainPlan(const std::shared_ptr<const rt::Plan> &plan, Device device,
                        std::optional<std::span<const uint64_t>> slots) {
  if (!slots && device.backend().isHost())
    return Program(plan).explain();
  return rt::explain(Program(plan), rt::observe(rt::Executable(plan, device), slots));
}

ExecutablePtr executableFor(const compiler::Graph &graph, std::span<const rt::Parameter> parameters,
                            Device device) {
  Key key;
  key << &device.backend() << compilerOptions() << 'G' << graph;
  for (const rt::Parameter &parameter : parameters)
    key << parameter;
  return executables().get(key, [&] {
    return std::make_shared<rt::Executable>(planFor(graph, parameters, device), device);
  });
}

} // namespace fusec::api
