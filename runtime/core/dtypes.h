// From a DType to its C++ type, and from a name to a DType.
#pragma once

#include "fusec/dtype.h"
#include "fusec/scalar.h"

#include <optional>
#include <string_view>

namespace fusec::rt {

/// The C++ type of each dtype, under its enumerator's name.
namespace element {
using Bool = bool;
using Int8 = int8_t;
using Int16 = int16_t;
using Int32 = int32_t;
using Int64 = int64_t;
using UInt8 = uint8_t;
using UInt16 = uint16_t;
using UInt32 = uint32_t;
using UInt64 = uint64_t;
using Float16 = fusec::Float16;
using BFloat16 = fusec::BFloat16;
using Float32 = float;
using Float64 = double;
using Complex64 = std::complex<float>;
using Complex128 = std::complex<double>;
} // namespace element

/// Calls `visit` with a zero of the dtype's C++ type:
///
///   dispatch(dtype, [&]<class T>(T) { return sizeof(T); })
template <class Visitor>
decltype(auto) dispatch(DType dtype, Visitor &&visit) {
  switch (dtype) {
#define FUSEC_ROW(enumerator, ...)                                                                 \
  case DType::enumerator:                                                                          \
    return visit(element::enumerator{});
    FUSEC_DTYPES(FUSEC_ROW)
#undef FUSEC_ROW
  }
  __builtin_unreachable();
}

/// NumPy's letter for the dtype's kind.
constexpr char kindLetter(DType dtype) { return "biufc"[static_cast<int>(kind(dtype))]; }

/// From NumPy's name, such as "float32".
constexpr std::optional<DType> dtypeNamed(std::string_view name) {
  for (const detail::DTypeRow &row : detail::kDTypes)
    if (row.name == name)
      return row.dtype;
  return std::nullopt;
}

} // namespace fusec::rt
