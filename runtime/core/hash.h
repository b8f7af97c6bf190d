// The hash behind cache keys and checksums.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace fusec::rt {

inline constexpr size_t kHashDigits = 32;

/// A 128-bit hash in hex, the same in every process. It guards against accidents, not forgery.
std::string hashHex(std::string_view bytes);

} // namespace fusec::rt
