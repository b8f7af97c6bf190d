// Random numbers.
#include "compiler/python/objects.h"

namespace fusec::python {

void bindRandom(nb::module_ &) {}

} // namespace fusec::python
