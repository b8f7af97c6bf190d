// Element types.
#pragma once

#include <cstdint>
#include <string_view>

// X(enumerator, NumPy's name, bytes, kind). Saved Programs hold a row's position: only append.
#define FUSEC_DTYPES(X)                                                                            \
  X(Bool, "bool", 1, Bool)                                                                         \
  X(Int8, "int8", 1, Signed)                                                                       \
  X(Int16, "int16", 2, Signed)                                                                     \
  X(Int32, "int32", 4, Signed)                                                                     \
  X(Int64, "int64", 8, Signed)                                                                     \
  X(UInt8, "uint8", 1, Unsigned)                                                                   \
  X(UInt16, "uint16", 2, Unsigned)                                                                 \
  X(UInt32, "uint32", 4, Unsigned)                                                                 \
  X(UInt64, "uint64", 8, Unsigned)                                                                 \
  X(Float16, "float16", 2, Float)                                                                  \
  X(BFloat16, "bfloat16", 2, Float)                                                                \
  X(Float32, "float32", 4, Float)                                                                  \
  X(Float64, "float64", 8, Float)                                                                  \
  X(Complex64, "complex64", 8, Complex)                                                            \
  X(Complex128, "complex128", 16, Complex)

namespace fusec {

enum class DType : uint8_t {
#define FUSEC_ROW(enumerator, ...) enumerator,
  FUSEC_DTYPES(FUSEC_ROW)
#undef FUSEC_ROW
};

enum class DTypeKind : uint8_t { Bool, Signed, Unsigned, Float, Complex };

namespace detail {
struct DTypeRow {
  DType dtype;
  std::string_view name;
  int bytes;
  DTypeKind kind;
};
inline constexpr DTypeRow kDTypes[] = {
#define FUSEC_ROW(enumerator, name, bytes, kind) {DType::enumerator, name, bytes, DTypeKind::kind},
    FUSEC_DTYPES(FUSEC_ROW)
#undef FUSEC_ROW
};
constexpr const DTypeRow &rowOf(DType dtype) { return kDTypes[static_cast<int>(dtype)]; }
} // namespace detail

/// NumPy's name for the type, such as "float32".
constexpr std::string_view name(DType dtype) { return detail::rowOf(dtype).name; }
/// Bytes in one element.
constexpr int itemsize(DType dtype) { return detail::rowOf(dtype).bytes; }
constexpr DTypeKind kind(DType dtype) { return detail::rowOf(dtype).kind; }
/// Whether it is a real floating-point type.
constexpr bool is_float(DType dtype) { return kind(dtype) == DTypeKind::Float; }
constexpr bool is_integer(DType dtype) {
  return kind(dtype) == DTypeKind::Signed || kind(dtype) == DTypeKind::Unsigned;
}
constexpr bool is_complex(DType dtype) { return kind(dtype) == DTypeKind::Complex; }
/// The dtype of each part of a complex number. Any other dtype is its own.
constexpr DType real_dtype(DType dtype) {
  if (!is_complex(dtype))
    return dtype;
  return dtype == DType::Complex64 ? DType::Float32 : DType::Float64;
}

} // namespace fusec
