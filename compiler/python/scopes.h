// C++ scopes as Python's `with` blocks. They must end in the reverse order of their starts, which
// generators and coroutines do not promise, so each exit ends the thread's innermost.
#pragma once

#include <functional>

namespace fusec::python {

/// `leave` runs without the GIL.
void pushScope(std::function<void()> leave);
void leaveScope();

template <class Scope, class... Arguments>
void enterScope(const Arguments &...arguments) {
  pushScope([scope = new Scope(arguments...)] { delete scope; });
}

} // namespace fusec::python
