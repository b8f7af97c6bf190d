// Scans.
#include "compiler/python/objects.h"

namespace fusec::python {

void bindScans(nb::module_ &) {}

} // namespace fusec::python
