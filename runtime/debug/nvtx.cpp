// NVTX is only headers. Unless a profiler has injected itself, a range costs a test of a pointer.
#include "fusec/debug.h"

#include <nvtx3/nvToolsExt.h>

namespace fusec {

ProfilerRange::ProfilerRange(const char *name) { nvtxRangePushA(name); }

ProfilerRange::~ProfilerRange() { nvtxRangePop(); }

} // namespace fusec
