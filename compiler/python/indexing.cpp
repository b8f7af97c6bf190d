// Indexing by arrays and masks, and scatters.
#include "compiler/python/objects.h"

namespace fusec::python {

void bindIndexing(nb::module_ &) {}

} // namespace fusec::python
