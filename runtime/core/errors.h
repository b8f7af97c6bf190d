// Throwing a fusec::Error with a formatted message, which names the call, the values and the way
// out.
#pragma once

#include "fusec/error.h"

#include <fmt/format.h>

namespace fusec::rt {

[[noreturn]] void throwError(ErrorKind kind, fmt::string_view format, fmt::format_args arguments);

template <class... Ts>
[[noreturn]] void usageError(fmt::format_string<Ts...> format, Ts &&...arguments) {
  throwError(ErrorKind::Usage, format, fmt::make_format_args(arguments...));
}

template <class... Ts>
[[noreturn]] void deviceError(fmt::format_string<Ts...> format, Ts &&...arguments) {
  throwError(ErrorKind::Device, format, fmt::make_format_args(arguments...));
}

/// The message gains the words "internal error".
template <class... Ts>
[[noreturn]] void internalError(fmt::format_string<Ts...> format, Ts &&...arguments) {
  throwError(ErrorKind::Internal, format, fmt::make_format_args(arguments...));
}

} // namespace fusec::rt
