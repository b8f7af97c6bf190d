// Formats one conversion at a time, under the lock of standard output.
#include "runtime/host/print.h"

#include <bit>
#include <cstdio>
#include <cstring>

namespace fusec::rt {

int32_t printForKernel(const char *format, const uint64_t *words) {
  flockfile(stdout);
  for (const char *next = format; *next != '\0'; ++next) {
    const bool escapes = *next == '%';
    next += escapes ? 1 : 0;
    if (!escapes || *next == '%') {
      std::putchar(*next);
      continue;
    }
    int digits = 0;
    for (; !std::strchr("dug", *next); ++next)
      if (*next >= '0' && *next <= '9')
        digits = 10 * digits + (*next - '0');
    const uint64_t word = *words++;
    if (*next == 'g')
      std::printf("%.*g", digits, std::bit_cast<double>(word));
    else if (*next == 'd')
      std::printf("%lld", static_cast<long long>(word));
    else
      std::printf("%llu", static_cast<unsigned long long>(word));
  }
  std::fflush(stdout);
  funlockfile(stdout);
  return 0;
}

} // namespace fusec::rt
