// What a kernel of a sort has beyond a Form.
#pragma once

#include <string>

namespace fusec::compiler {

struct SortForm {};

/// Bytes that are equal only for equal forms.
std::string fingerprint(const SortForm &form);

} // namespace fusec::compiler
