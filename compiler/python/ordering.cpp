// Sorts and searches.
#include "compiler/python/objects.h"

namespace fusec::python {

void bindOrdering(nb::module_ &) {}

} // namespace fusec::python
