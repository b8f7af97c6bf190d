// Steps as the nodes of a CUDA graph.
#pragma once

#include "runtime/cuda/context.h"
#include "runtime/device/frame.h"

#include <deque>

namespace fusec::rt {

/// Where the next node of a graph goes.
struct GraphEnd {
  CUgraph graph = nullptr;
  std::vector<CUgraphNode> after;
};

/// Each node follows the last. A Loop is unrolled, and a Branch or a While is a conditional node.
/// The context must be current for each call.
class GraphNodes {
public:
  /// `setter` is that of loadConditionSetter, if the steps have a condition.
  GraphNodes(Context &context, const LoadedSteps &loaded, const LoadedKernel *setter)
      : context_(context), loaded_(loaded), setter_(setter) {}

  void add(std::span<const Step> steps, Frame &frame, GraphEnd &end);

  /// Gives each node in `instance` whose arguments differ in this frame the new ones. It returns
  /// false if that cannot be done, and the graph must be made again.
  bool update(CUgraphExec instance, Frame &frame);

  /// Counts them, and keeps their names for errors.
  void noteLaunches() const;

private:
  struct KernelNode {
    CUgraphNode handle = nullptr;
    const LoadedKernel *kernel = nullptr;
    const Launch *launch = nullptr;
    /// The frame's, when it was added.
    Turns turns;
    std::vector<uint64_t> slots;
  };

  void add(const Launch &launch, Frame &frame, GraphEnd &end);
  static void add(const HostCall &call, Frame &frame, GraphEnd &end);
  void add(const MatrixProduct &product, Frame &frame, GraphEnd &end);
  void add(const Loop &loop, Frame &frame, GraphEnd &end);
  void add(const Branch &branch, Frame &frame, GraphEnd &end);
  void add(const While &loop, Frame &frame, GraphEnd &end);

  void addKernel(const LoadedKernel &kernel, const Launch &launch, Frame &frame, GraphEnd &end);
  CUgraphConditionalHandle newCondition(const GraphEnd &end);
  void addSetter(CUgraphConditionalHandle handle, const Pointer &condition, bool wanted,
                 Frame &frame, GraphEnd &end);
  /// Returns its body.
  GraphEnd addConditional(CUgraphConditionalNodeType type, CUgraphConditionalHandle handle,
                          GraphEnd &end);

  Context &context_;
  const LoadedSteps &loaded_;
  const LoadedKernel *setter_;
  std::vector<KernelNode> kernels_;
  std::deque<Launch> setterLaunches_;
  std::vector<std::pair<const MatrixProduct *, ProductAddresses>> products_;
};

/// The kernel that hands a bool in memory to a conditional node.
LoadedKernel loadConditionSetter(Context &context);

} // namespace fusec::rt
