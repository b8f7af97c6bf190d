// XXH3, in its 128-bit form.
#include "runtime/core/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace fusec::rt {

std::string hashHex(std::string_view bytes) {
  XXH128_canonical_t hash;
  XXH128_canonicalFromHash(&hash, XXH3_128bits(bytes.data(), bytes.size()));
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  hex.reserve(kHashDigits);
  for (const unsigned char byte : hash.digest) {
    hex += kDigits[byte >> 4];
    hex += kDigits[byte & 15];
  }
  return hex;
}

} // namespace fusec::rt
