// Matrix products.
#include "compiler/python/objects.h"

namespace fusec::python {

void bindLinear(nb::module_ &) {}

} // namespace fusec::python
