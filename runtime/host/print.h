// CUDA's vprintf, for kernels on the host.
#pragma once

#include <cstdint>

namespace fusec::rt {

/// Each conversion of `format` takes one word, and is `%%`, `%lld`, `%llu` or `%.Ng`.
int32_t printForKernel(const char *format, const uint64_t *words);

} // namespace fusec::rt
