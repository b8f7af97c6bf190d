// The parameters of a CUDA kernel, and the fields of a struct.
#pragma once

#include "fusec/dtype.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fusec {
namespace api {

struct CudaParameter {
  enum class Kind : uint8_t {
    Scalar,
    Pointer,
    View,
    Struct,
    /// In PTX, which does not tell a pointer from an integer, nor a signed integer from another.
    Bits,
  };

  std::string name;
  Kind kind = Kind::Scalar;
  /// Nothing for elements that no dtype describes.
  std::optional<DType> dtype;
  bool written = false;
  /// What it takes among the parameters.
  int bytes = 0;
  /// What a Pointer's address must be a multiple of, and the size of a View's element.
  int unit = 1;
  int rank = 0;
  /// Of a Struct that a CudaStruct declared, and else 0.
  uint64_t layout = 0;
};
using Signature = std::vector<CudaParameter>;

/// The words of a fusec::View.
constexpr int viewWords(int rank) { return 3 + 2 * rank; }

/// What follows a source, so that its PTX tells the signature of the kernel that `name` names.
std::string signatureRequest(const std::string &name);
/// The answer, without names.
Signature requestedSignature(std::string_view ptx);

std::vector<std::string> entriesOf(std::string_view ptx);
/// Fails the current call if the PTX has no such entry.
Signature signatureOfEntry(std::string_view ptx, const std::string &name);

/// As in "float" or "long long". Fails the current call for a dtype that CUDA has no type for.
std::string_view cudaTypeOf(DType dtype);
/// A field's type, as the tokens of "const float *" or "fusec::View<double, 2>".
CudaParameter parseFieldType(const std::vector<std::string_view> &tokens);

} // namespace api

struct StructLayout {
  std::string name;
  api::Signature fields;
  std::vector<int> offsets;
  int bytes = 0;
  uint64_t hash = 0;
  std::string declaration;
};

} // namespace fusec
