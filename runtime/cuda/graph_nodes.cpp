// Nodes are added one by one, rather than captured from a stream: a capture fails, and makes the
// other call fail, if any thread of the application waits for the device meanwhile. Only a
// library's kernels cannot be had another way.
#include "runtime/cuda/graph_nodes.h"

#include "runtime/core/counters.h"
#include "runtime/core/errors.h"
#include "runtime/cuda/kernel_parameters.h"

#include <algorithm>
#include <mutex>
#include <utility>

namespace fusec::rt {
namespace {

/// The driver supplies the function that this calls.
constexpr char kSetterPtx[] = R"(
.version 7.0
.target sm_70
.address_size 64
.extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);

.visible .entry set_condition(.param .u64 condition, .param .u64 handle, .param .u32 wanted) {
  .reg .b64 %address, %handle;
  .reg .b32 %byte, %wanted, %value;
  .reg .pred %holds;
  ld.param.u64 %address, [condition];
  ld.param.u64 %handle, [handle];
  ld.param.u32 %wanted, [wanted];
  ld.u8 %byte, [%address];
  min.u32 %byte, %byte, 1;
  setp.eq.u32 %holds, %byte, %wanted;
  selp.u32 %value, 1, 0, %holds;
  {
    .param .b64 first;
    .param .b32 second;
    st.param.b64 [first], %handle;
    st.param.b32 [second], %value;
    call.uni cudaGraphSetConditional, (first, second);
  }
  ret;
}
)";

CUDA_KERNEL_NODE_PARAMS describe(const LoadedKernel &kernel, const Launch &launch,
                                 KernelParameters &parameters) {
  return {.func = static_cast<CUfunction>(kernel.entry),
          .gridDimX = launch.grid[0],
          .gridDimY = launch.grid[1],
          .gridDimZ = launch.grid[2],
          .blockDimX = launch.block[0],
          .blockDimY = launch.block[1],
          .blockDimZ = launch.block[2],
          .sharedMemBytes = launch.sharedBytes,
          .kernelParams = parameters.pointers()};
}

std::shared_ptr<CUgraph_st> capture(Context &context, const LoadedProduct &product,
                                    const ProductAddresses &addresses) {
  const Driver &driver = context.driver;
  CUstream stream = nullptr;
  context.check(driver.streamCreate(&stream, CU_STREAM_NON_BLOCKING), "cuStreamCreate");
  const auto ownedStream = context.own(driver.streamDestroy, stream);
  const std::scoped_lock lock(context.waitsAndCaptures);
  context.check(driver.streamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED),
                "cuStreamBeginCapture");
  CUgraph graph = nullptr;
  try {
    product.run(addresses, stream);
  } catch (...) {
    if (driver.streamEndCapture(stream, &graph) == CUDA_SUCCESS)
      driver.graphDestroy(graph);
    throw;
  }
  context.check(driver.streamEndCapture(stream, &graph), "cuStreamEndCapture");
  return context.own(driver.graphDestroy, graph);
}

} // namespace

LoadedKernel loadConditionSetter(Context &context) {
  const Context::SetUpScope scope(context);
  LoadedKernel setter{"set_condition"};
  CUmodule module = nullptr;
  context.check(context.driver.moduleLoadData(&module, kSetterPtx), "cuModuleLoadData", &setter);
  CUfunction function = nullptr;
  context.check(context.driver.moduleGetFunction(&function, module, setter.name.c_str()),
                "cuModuleGetFunction", &setter);
  setter.entry = function;
  return setter;
}

void GraphNodes::add(std::span<const Step> steps, Frame &frame, GraphEnd &end) {
  for (const Step &step : steps)
    std::visit([&](const auto &work) { this->add(work, frame, end); }, step.work);
}

void GraphNodes::add(const Launch &launch, Frame &frame, GraphEnd &end) {
  if (std::ranges::count(launch.grid, 0U) == 0)
    addKernel(*loaded_.kernels[launch.kernel], launch, frame, end);
}

void GraphNodes::add(const HostCall & /*call*/, Frame & /*frame*/, GraphEnd & /*end*/) {
  internalError("a step for the interpreter cannot be a node of a CUDA graph");
}

void GraphNodes::add(const MatrixProduct &product, Frame &frame, GraphEnd &end) {
  const ProductAddresses addresses = frame.locate(product);
  const auto child = capture(context_, *loaded_.products.at(&product), addresses);
  CUgraphNode node = nullptr;
  context_.check(context_.driver.graphAddChildGraphNode(&node, end.graph, end.after.data(),
                                                        end.after.size(), child.get()),
                 "cuGraphAddChildGraphNode");
  end.after = {node};
  products_.emplace_back(&product, addresses);
}

void GraphNodes::add(const Loop &loop, Frame &frame, GraphEnd &end) {
  for (frame.turns.push_back(0); std::cmp_less(frame.turns.back(), loop.count);
       ++frame.turns.back())
    add(loop.steps, frame, end);
  frame.turns.pop_back();
}

void GraphNodes::add(const Branch &branch, Frame &frame, GraphEnd &end) {
  // Both are set first, since the steps of one side may overwrite the condition.
  std::vector<std::pair<CUgraphConditionalHandle, std::span<const Step>>> sides;
  for (const bool wanted : {true, false}) {
    if (const std::vector<Step> &steps = wanted ? branch.steps : branch.otherwise; !steps.empty()) {
      sides.emplace_back(newCondition(end), steps);
      addSetter(sides.back().first, branch.condition, wanted, frame, end);
    }
  }
  for (const auto &[handle, steps] : sides) {
    GraphEnd body = addConditional(CU_GRAPH_COND_TYPE_IF, handle, end);
    add(steps, frame, body);
  }
}

void GraphNodes::add(const While &loop, Frame &frame, GraphEnd &end) {
  const CUgraphConditionalHandle handle = newCondition(end);
  addSetter(handle, loop.condition, true, frame, end);
  GraphEnd body = addConditional(CU_GRAPH_COND_TYPE_WHILE, handle, end);
  add(loop.steps, frame, body);
  addSetter(handle, loop.condition, true, frame, body);
}

void GraphNodes::addKernel(const LoadedKernel &kernel, const Launch &launch, Frame &frame,
                           GraphEnd &end) {
  Slots slots;
  KernelParameters parameters(context_, kernel, launch, frame.fill(slots, launch.arguments));
  const CUDA_KERNEL_NODE_PARAMS description = describe(kernel, launch, parameters);
  CUgraphNode node = nullptr;
  context_.check(context_.driver.graphAddKernelNode(&node, end.graph, end.after.data(),
                                                    end.after.size(), &description),
                 "cuGraphAddKernelNode", &kernel);
  if (launch.cluster > 1) {
    CUkernelNodeAttrValue value{};
    value.clusterDim = {launch.cluster, 1, 1};
    context_.check(context_.driver.graphKernelNodeSetAttribute(
                       node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value),
                   "cuGraphKernelNodeSetAttribute", &kernel);
  }
  end.after = {node};
  kernels_.push_back({node, &kernel, &launch, frame.turns, {slots.begin(), slots.end()}});
}

CUgraphConditionalHandle GraphNodes::newCondition(const GraphEnd &end) {
  CUgraphConditionalHandle handle = 0;
  context_.check(
      context_.driver.graphConditionalHandleCreate(&handle, end.graph, context_.handle(), 0, 0),
      "cuGraphConditionalHandleCreate");
  return handle;
}

void GraphNodes::addSetter(CUgraphConditionalHandle handle, const Pointer &condition, bool wanted,
                           Frame &frame, GraphEnd &end) {
  setterLaunches_.push_back(
      {.arguments = {condition, Immediate{handle}, Immediate{wanted ? 1U : 0U}}});
  addKernel(*setter_, setterLaunches_.back(), frame, end);
}

GraphEnd GraphNodes::addConditional(CUgraphConditionalNodeType type,
                                    CUgraphConditionalHandle handle, GraphEnd &end) {
  CUgraphNodeParams description{};
  description.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
  description.conditional = {.handle = handle, .type = type, .size = 1, .ctx = context_.handle()};
  CUgraphNode node = nullptr;
  context_.check(context_.driver.graphAddNode(&node, end.graph, end.after.data(), nullptr,
                                              end.after.size(), &description),
                 "cuGraphAddNode");
  end.after = {node};
  return {description.conditional.phGraph_out[0]};
}

bool GraphNodes::update(CUgraphExec instance, Frame &frame) {
  for (const auto &[product, addresses] : products_)
    if (frame.locate(*product) != addresses)
      return false;
  const ptrdiff_t outer = std::ssize(frame.turns);
  Slots slots;
  for (KernelNode &node : kernels_) {
    frame.turns.insert(frame.turns.end(), node.turns.begin() + outer, node.turns.end());
    const std::span<const uint64_t> wanted = frame.fill(slots, node.launch->arguments);
    frame.turns.resize(outer);
    if (std::ranges::equal(wanted, node.slots))
      continue;
    KernelParameters parameters(context_, *node.kernel, *node.launch, wanted);
    const CUDA_KERNEL_NODE_PARAMS description = describe(*node.kernel, *node.launch, parameters);
    if (context_.driver.graphExecKernelNodeSetParams(instance, node.handle, &description) !=
        CUDA_SUCCESS)
      return false;
    std::ranges::copy(wanted, node.slots.begin());
  }
  return true;
}

void GraphNodes::noteLaunches() const {
  constexpr size_t kNamed = 4;
  for (const KernelNode &node : std::span(kernels_).last(std::min(kNamed, kernels_.size())))
    context_.noteLaunch(*node.kernel);
  counters().launches.fetch_add(std::ssize(kernels_) - std::ssize(setterLaunches_) +
                                    std::ssize(products_),
                                std::memory_order_relaxed);
}

} // namespace fusec::rt
