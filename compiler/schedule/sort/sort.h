// The kernels of a nest that sorts.
#pragma once

#include "compiler/schedule/kernel_builder.h"
#include "compiler/schedule/schedule.h"

namespace fusec::compiler {

void scheduleSort(const Nest &nest, const CostModel &cost, Schedule &schedule);
/// Fills the kernel that the builder stands in, for a form that has a SortForm.
void emitSort(KernelBuilder &builder, const Form &form);

} // namespace fusec::compiler
