// The one exception that fusec throws.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace fusec {

/// Whose fault an error is.
enum class ErrorKind : uint8_t {
  Usage,    ///< The caller's: a bad shape, type, name or file.
  Device,   ///< The machine's: no driver, no memory, a kernel that failed.
  Internal, ///< fusec's.
};

class [[gnu::visibility("default")]] Error : public std::runtime_error {
public:
  Error(ErrorKind kind, const std::string &message);

  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }

private:
  ErrorKind kind_;
};

} // namespace fusec
