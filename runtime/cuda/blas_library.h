// cuBLASLt's functions. The library is large, so it is opened only for a program that needs it, and
// the build does without its headers: what we use of its interface is declared here.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace fusec::rt {
namespace lt {

// NOLINTBEGIN(performance-enum-size): the library's own enums are ints.
enum class Status : int { Success = 0, InvalidValue = 7, NotSupported = 15 };
enum class DataType : int { Float32 = 0, Float64 = 1, Float16 = 2, BFloat16 = 14 };
enum class ComputeType : int { Float32 = 68, Float64 = 70, TensorFloat32 = 77 };
enum class Operation : int32_t { Plain = 0, Transposed = 1 };
enum class Epilogue : uint32_t { None = 1, Relu = 2, Bias = 4, BiasThenRelu = 6 };
/// How the parts of a product that is split along its depth may be joined.
enum class Reductions : uint32_t { InComputeType = 2, Any = 7 };

/// Beside each attribute is the type of its value.
enum class LayoutAttribute : int {
  BatchCount = 5,  ///< int32_t
  BatchStride = 6, ///< int64_t, in elements
};
enum class MatmulAttribute : int {
  OperationA = 3,  ///< Operation
  OperationB = 4,  ///< Operation
  Epilogue = 7,    ///< Epilogue
  BiasPointer = 8, ///< const void *
};
enum class PreferenceAttribute : int {
  WorkspaceBytes = 1, ///< uint64_t
  Reductions = 3,     ///< Reductions
  AlignmentA = 5,     ///< uint32_t, in bytes, like the next three
  AlignmentB = 6,
  AlignmentC = 7,
  AlignmentD = 8,
};
// NOLINTEND(performance-enum-size)

struct Context;
/// Of column-major matrices.
struct Layout;
struct Matmul;
struct Preference;

struct Algorithm {
  uint64_t opaque[8];
};
struct Heuristic {
  Algorithm algorithm;
  size_t workspaceBytes;
  Status status;
  float waves;
  int reserved[4];
};

} // namespace lt

// X(member, symbol, result, parameters...)
#define FUSEC_BLAS_FUNCTIONS(X)                                                                    \
  X(create, cublasLtCreate, lt::Status, lt::Context **)                                            \
  X(getStatusName, cublasLtGetStatusName, const char *, lt::Status)                                \
  X(createLayout, cublasLtMatrixLayoutCreate, lt::Status, lt::Layout **, lt::DataType,             \
    uint64_t rows, uint64_t columns, int64_t columnStride)                                         \
  X(setLayout, cublasLtMatrixLayoutSetAttribute, lt::Status, lt::Layout *, lt::LayoutAttribute,    \
    const void *, size_t)                                                                          \
  X(destroyLayout, cublasLtMatrixLayoutDestroy, lt::Status, lt::Layout *)                          \
  X(createMatmul, cublasLtMatmulDescCreate, lt::Status, lt::Matmul **, lt::ComputeType,            \
    lt::DataType scale)                                                                            \
  X(setMatmul, cublasLtMatmulDescSetAttribute, lt::Status, lt::Matmul *, lt::MatmulAttribute,      \
    const void *, size_t)                                                                          \
  X(destroyMatmul, cublasLtMatmulDescDestroy, lt::Status, lt::Matmul *)                            \
  X(createPreference, cublasLtMatmulPreferenceCreate, lt::Status, lt::Preference **)               \
  X(setPreference, cublasLtMatmulPreferenceSetAttribute, lt::Status, lt::Preference *,             \
    lt::PreferenceAttribute, const void *, size_t)                                                 \
  X(destroyPreference, cublasLtMatmulPreferenceDestroy, lt::Status, lt::Preference *)              \
  X(getHeuristic, cublasLtMatmulAlgoGetHeuristic, lt::Status, lt::Context *, lt::Matmul *,         \
    lt::Layout *a, lt::Layout *b, lt::Layout *c, lt::Layout *d, lt::Preference *, int wanted,      \
    lt::Heuristic *, int *found)                                                                   \
  X(matmul, cublasLtMatmul, lt::Status, lt::Context *, lt::Matmul *, const void *alpha,            \
    const void *a, lt::Layout *, const void *b, lt::Layout *, const void *beta, const void *c,     \
    lt::Layout *, void *d, lt::Layout *, const lt::Algorithm *, void *workspace,                   \
    size_t workspaceBytes, void *stream)

struct BlasLibrary {
// NOLINTNEXTLINE(bugprone-macro-parentheses): `member` is a name being declared.
#define FUSEC_ROW(member, symbol, result, ...) result (*member)(__VA_ARGS__) = nullptr;
  FUSEC_BLAS_FUNCTIONS(FUSEC_ROW)
#undef FUSEC_ROW

  /// Why the functions cannot be used, if they cannot.
  std::string failure;
};

/// Opens the machine's copy, the first time. This starts CUDA.
const BlasLibrary &systemBlas();

} // namespace fusec::rt
