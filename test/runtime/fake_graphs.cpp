// A graph is a list of nodes, which a launch interprets in order.
#include "test/runtime/fake_graphs.h"

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

namespace fusec::test {
namespace {

struct Graph;

struct Node {
  CUfunction function = nullptr;
  std::array<uint64_t, 3> slots{};
  /// Set for a conditional node.
  std::shared_ptr<Graph> body;
  CUgraph bodyHandle = nullptr;
  CUgraphConditionalHandle condition = 0;
  bool repeats = false;
};

struct Graph {
  std::deque<Node> nodes;
  std::vector<std::shared_ptr<void>> userObjects;
};

/// It has the graph as it was, and the nodes that have been given new parameters since.
struct Instance {
  std::shared_ptr<Graph> graph;
  std::map<const Node *, Node> updated;
};

char setterMark;
std::map<CUgraph, std::shared_ptr<Graph>> graphs;
std::map<CUstream, std::pair<CUgraph, cuuint64_t>> captures;
std::map<CUgraphConditionalHandle, bool> conditions;
cuuint64_t serial = 0;

CUresult ok(auto &&...) { return CUDA_SUCCESS; }
CUfunction setter() { return reinterpret_cast<CUfunction>(&setterMark); }
Graph &graphOf(CUgraph handle) { return *reinterpret_cast<Graph *>(handle); }

Node kernelNode(CUfunction function, void **parameters) {
  Node node{function};
  for (int slot = 0; slot < (function == setter() ? 3 : 2); ++slot)
    node.slots[slot] = *static_cast<uint64_t *>(parameters[slot]);
  return node;
}

void runKernel(const Node &node) {
  const auto [first, second, third] = node.slots;
  if (node.function == setter()) {
    conditions[second] = (*reinterpret_cast<uint8_t *>(first) != 0) == (third != 0);
    return;
  }
  std::for_each_n(reinterpret_cast<int *>(second), 64,
                  [=](int &x) { x += static_cast<int>(first); });
}

void run(const Instance &instance, const Graph &graph) {
  for (const Node &node : graph.nodes) {
    if (!node.body)
      runKernel(instance.updated.contains(&node) ? instance.updated.at(&node) : node);
    for (bool again = node.body != nullptr; again && conditions[node.condition];
         again = node.repeats)
      run(instance, *node.body);
  }
}

CUresult append(CUgraphNode *handle, CUgraph graph, Node node) {
  return ok(*handle =
                reinterpret_cast<CUgraphNode>(&graphOf(graph).nodes.emplace_back(std::move(node))));
}

CUresult create(CUgraph *handle, unsigned /*flags*/) {
  auto graph = std::make_shared<Graph>();
  *handle = reinterpret_cast<CUgraph>(graph.get());
  return ok(graphs[*handle] = graph);
}

void fakeNodes(rt::Driver &driver) {
  driver.graphCreate = create;
  driver.graphDestroy = [](CUgraph graph) { return ok(graphs.erase(graph)); };
  driver.graphAddKernelNode = [](CUgraphNode *node, CUgraph graph, const CUgraphNode *, size_t,
                                 const CUDA_KERNEL_NODE_PARAMS *kernel) {
    return append(node, graph, kernelNode(kernel->func, kernel->kernelParams));
  };
  driver.graphConditionalHandleCreate = [](CUgraphConditionalHandle *handle, auto...) {
    return ok(*handle = ++serial);
  };
  driver.graphAddNode = [](CUgraphNode *handle, CUgraph graph, const CUgraphNode *,
                           const CUgraphEdgeData *, size_t, CUgraphNodeParams *description) {
    CUDA_CONDITIONAL_NODE_PARAMS &conditional = description->conditional;
    auto body = std::make_shared<Graph>();
    append(handle, graph,
           {.body = body,
            .bodyHandle = reinterpret_cast<CUgraph>(body.get()),
            .condition = conditional.handle,
            .repeats = conditional.type == CU_GRAPH_COND_TYPE_WHILE});
    return ok(conditional.phGraph_out = &graphOf(graph).nodes.back().bodyHandle);
  };
  driver.graphInstantiate = [](CUgraphExec *instance, CUgraph graph, auto) {
    return ok(*instance = reinterpret_cast<CUgraphExec>(new Instance{graphs.at(graph)}));
  };
  driver.graphExecDestroy = [](CUgraphExec instance) {
    delete reinterpret_cast<Instance *>(instance);
    return ok();
  };
  driver.graphExecKernelNodeSetParams = [](CUgraphExec instance, CUgraphNode node,
                                           const CUDA_KERNEL_NODE_PARAMS *kernel) {
    return ok(reinterpret_cast<Instance *>(instance)->updated[reinterpret_cast<Node *>(node)] =
                  kernelNode(kernel->func, kernel->kernelParams));
  };
  driver.graphLaunch = [](CUgraphExec handle, CUstream) {
    const Instance &instance = *reinterpret_cast<Instance *>(handle);
    run(instance, *instance.graph);
    return ok();
  };
}

void fakeCaptures(rt::Driver &driver) {
  driver.streamBeginCapture = [](CUstream stream, CUstreamCaptureMode) {
    captures[stream].second = ++serial;
    return create(&captures[stream].first, 0);
  };
  driver.streamEndCapture = [](CUstream stream, CUgraph *graph) {
    return ok(*graph = captures.extract(stream).mapped().first);
  };
  driver.streamIsCapturing = [](CUstream stream, CUstreamCaptureStatus *status) {
    return ok(*status = captures.contains(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                                  : CU_STREAM_CAPTURE_STATUS_NONE);
  };
  driver.streamGetCaptureInfo = [](CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, auto...) {
    *graph = captures.at(stream).first;
    return ok(*status = CU_STREAM_CAPTURE_STATUS_ACTIVE, id && (*id = captures.at(stream).second));
  };
  driver.streamUpdateCaptureDependencies = [](auto...) { return ok(); };
  driver.userObjectCreate = [](CUuserObject *object, void *data, CUhostFn destroy, auto...) {
    return ok(*object = reinterpret_cast<CUuserObject>(new std::shared_ptr<void>(data, destroy)));
  };
  driver.graphRetainUserObject = [](CUgraph graph, CUuserObject object, auto...) {
    const std::unique_ptr<std::shared_ptr<void>> owner(
        reinterpret_cast<std::shared_ptr<void> *>(object));
    return ok(graphOf(graph).userObjects.emplace_back(*owner));
  };
}

} // namespace

rt::Driver withGraphs(rt::Driver driver) {
  driver.moduleLoadData = [](auto...) { return ok(); };
  driver.moduleGetFunction = [](CUfunction *function, CUmodule, const char *name) {
    return ok(*function = std::string_view(name) == "set_condition" ? setter() : nullptr);
  };
  driver.launchKernel = [](CUfunction function, unsigned, unsigned, unsigned, unsigned, unsigned,
                           unsigned, unsigned, CUstream stream, void **parameters, void **) {
    CUgraphNode node = nullptr;
    if (captures.contains(stream))
      return append(&node, captures.at(stream).first, kernelNode(function, parameters));
    runKernel(kernelNode(function, parameters));
    return ok();
  };
  fakeNodes(driver);
  fakeCaptures(driver);
  return driver;
}

} // namespace fusec::test
