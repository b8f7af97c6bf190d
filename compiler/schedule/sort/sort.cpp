#include "compiler/schedule/sort/sort.h"

namespace fusec::compiler {

std::string fingerprint(const SortForm &) { return {}; }
void scheduleSort(const Nest &, const CostModel &, Schedule &) {}
void emitSort(KernelBuilder &, const Form &) {}

} // namespace fusec::compiler
