// The CUDA driver's functions. The driver is opened at run time, so that all else works without it.
#pragma once

#include <cuda.h>

#include <functional>
#include <string>

// X(member, function, the suffix of its symbol). Every driver since CUDA 11 has these versions; the
// suffixes that cuda.h chooses would ask for a driver as new as itself.
#define FUSEC_DRIVER_FUNCTIONS(X)                                                                  \
  X(init, cuInit, "")                                                                              \
  X(driverGetVersion, cuDriverGetVersion, "")                                                      \
  X(getErrorName, cuGetErrorName, "")                                                              \
  X(getErrorString, cuGetErrorString, "")                                                          \
  X(deviceGet, cuDeviceGet, "")                                                                    \
  X(deviceGetCount, cuDeviceGetCount, "")                                                          \
  X(deviceGetName, cuDeviceGetName, "")                                                            \
  X(deviceGetAttribute, cuDeviceGetAttribute, "")                                                  \
  X(deviceTotalMem, cuDeviceTotalMem, "_v2")                                                       \
  X(devicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, "")                                          \
  X(ctxGetCurrent, cuCtxGetCurrent, "")                                                            \
  X(ctxPushCurrent, cuCtxPushCurrent, "_v2")                                                       \
  X(ctxPopCurrent, cuCtxPopCurrent, "_v2")                                                         \
  X(ctxSetCurrent, cuCtxSetCurrent, "")                                                            \
  X(ctxSynchronize, cuCtxSynchronize, "")                                                          \
  X(memAlloc, cuMemAlloc, "_v2")                                                                   \
  X(memHostAlloc, cuMemHostAlloc, "")                                                              \
  X(memHostGetDevicePointer, cuMemHostGetDevicePointer, "_v2")                                     \
  X(memFreeHost, cuMemFreeHost, "")                                                                \
  X(memGetInfo, cuMemGetInfo, "_v2")                                                               \
  X(memFree, cuMemFree, "_v2")                                                                     \
  X(memcpyHtoDAsync, cuMemcpyHtoDAsync, "_v2")                                                     \
  X(memcpyDtoHAsync, cuMemcpyDtoHAsync, "_v2")                                                     \
  X(memcpyDtoDAsync, cuMemcpyDtoDAsync, "_v2")                                                     \
  X(streamCreate, cuStreamCreate, "")                                                              \
  X(streamDestroy, cuStreamDestroy, "_v2")                                                         \
  X(streamQuery, cuStreamQuery, "")                                                                \
  X(streamSynchronize, cuStreamSynchronize, "")                                                    \
  X(streamWaitEvent, cuStreamWaitEvent, "")                                                        \
  X(streamIsCapturing, cuStreamIsCapturing, "")                                                    \
  X(threadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode, "")                        \
  X(eventCreate, cuEventCreate, "")                                                                \
  X(eventDestroy, cuEventDestroy, "_v2")                                                           \
  X(eventRecord, cuEventRecord, "")                                                                \
  X(eventSynchronize, cuEventSynchronize, "")                                                      \
  X(eventElapsedTime, cuEventElapsedTime, "")                                                      \
  X(linkCreate, cuLinkCreate, "_v2")                                                               \
  X(linkAddData, cuLinkAddData, "_v2")                                                             \
  X(linkComplete, cuLinkComplete, "")                                                              \
  X(linkDestroy, cuLinkDestroy, "")                                                                \
  X(moduleLoadData, cuModuleLoadData, "")                                                          \
  X(moduleGetFunction, cuModuleGetFunction, "")                                                    \
  X(funcGetAttribute, cuFuncGetAttribute, "")                                                      \
  X(residentBlocks, cuOccupancyMaxActiveBlocksPerMultiprocessor, "")                               \
  X(funcSetAttribute, cuFuncSetAttribute, "")                                                      \
  X(launchKernel, cuLaunchKernel, "")

// Those that an older driver lacks, which are then null.
#define FUSEC_OPTIONAL_DRIVER_FUNCTIONS(X)                                                         \
  X(ctxGetId, cuCtxGetId, "")                                                                      \
  X(streamGetId, cuStreamGetId, "")                                                                \
  X(launchKernelEx, cuLaunchKernelEx, "")                                                          \
  X(tensorMapEncodeTiled, cuTensorMapEncodeTiled, "")

// Those of graphs. A driver before CUDA 12.3 lacks some, and then all are null.
#define FUSEC_GRAPH_DRIVER_FUNCTIONS(X)                                                            \
  X(graphCreate, cuGraphCreate, "")                                                                \
  X(graphDestroy, cuGraphDestroy, "")                                                              \
  X(graphAddNode, cuGraphAddNode_v2, "")                                                           \
  X(graphAddKernelNode, cuGraphAddKernelNode, "_v2")                                               \
  X(graphAddChildGraphNode, cuGraphAddChildGraphNode, "")                                          \
  X(graphKernelNodeSetAttribute, cuGraphKernelNodeSetAttribute, "")                                \
  X(graphConditionalHandleCreate, cuGraphConditionalHandleCreate, "")                              \
  X(graphInstantiate, cuGraphInstantiateWithFlags, "")                                             \
  X(graphExecKernelNodeSetParams, cuGraphExecKernelNodeSetParams, "_v2")                           \
  X(graphExecDestroy, cuGraphExecDestroy, "")                                                      \
  X(graphLaunch, cuGraphLaunch, "")                                                                \
  X(graphRetainUserObject, cuGraphRetainUserObject, "")                                            \
  X(userObjectCreate, cuUserObjectCreate, "")                                                      \
  X(streamBeginCapture, cuStreamBeginCapture, "_v2")                                               \
  X(streamEndCapture, cuStreamEndCapture, "")                                                      \
  X(streamGetCaptureInfo, cuStreamGetCaptureInfo_v3, "")                                           \
  X(streamUpdateCaptureDependencies, cuStreamUpdateCaptureDependencies_v2, "")

namespace fusec::rt {

struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses): `member` is a name being declared.
#define FUSEC_ROW(member, function, suffix) decltype(&::function) member = nullptr;
  FUSEC_DRIVER_FUNCTIONS(FUSEC_ROW)
  FUSEC_OPTIONAL_DRIVER_FUNCTIONS(FUSEC_ROW)
  FUSEC_GRAPH_DRIVER_FUNCTIONS(FUSEC_ROW)
#undef FUSEC_ROW

  /// The name of its library, which ends in the whole release: "libcuda.so.580.95.05".
  std::string file;

  [[nodiscard]] bool hasGraphs() const { return graphCreate != nullptr; }
  /// Such as "out of memory (CUDA_ERROR_OUT_OF_MEMORY)".
  [[nodiscard]] std::string describe(CUresult result) const;
  /// The newest CUDA version that it supports, such as "12.8".
  [[nodiscard]] std::string version() const;
};

struct SystemDriver {
  Driver functions;
  int deviceCount = 0;
  /// Why there are no devices.
  std::string failure;
};

/// Starts the driver whose symbols `find` gives, or null for one that it lacks.
SystemDriver startDriver(const std::function<void *(const char *symbol)> &find);
/// Opens and starts the machine's driver, the first time.
const SystemDriver &systemDriver();

/// From now on, a child of this process may not use the driver.
void watchForFork();
/// Whether this process is such a child. Its copy of the driver would hang or fail.
bool isForkedChild() noexcept;

} // namespace fusec::rt
