// Lays out a struct by C's rules, and has the compiler confirm the result.
#include "compiler/api/call.h"
#include "compiler/api/cuda/signature.h"
#include "compiler/api/cuda/source_text.h"
#include "fusec/cuda_kernel.h"
#include "runtime/core/hash.h"

#include <algorithm>

namespace fusec {
namespace {

using api::CudaParameter;
using api::fail;
using Tokens = std::vector<std::string_view>;

int roundedUp(int bytes, int unit) { return (bytes + unit - 1) / unit * unit; }

bool isName(std::string_view text) {
  return api::tokensOf(text) == Tokens{text} &&
         (std::isalpha(static_cast<unsigned char>(text[0])) != 0 || text[0] == '_');
}

/// The fields of one declaration, such as "float *x, *y".
void addFields(const Tokens &tokens, api::Signature &fields) {
  // A comma within a View's brackets separates nothing.
  const auto afterView = std::find(tokens.rbegin(), tokens.rend(), ">").base();
  Tokens base;
  for (auto begin = tokens.begin();;) {
    const auto end = std::find(std::max(begin, afterView), tokens.end(), ",");
    if (begin == end || !isName(end[-1]))
      fail("'{}' declares no field that can be passed. Write it as in \"float scale;\".",
           fmt::join(tokens, " "));
    Tokens type = base;
    type.insert(type.end(), begin, end - 1);
    base.assign(type.begin(), std::ranges::find(type, "*"));
    fields.push_back(api::parseFieldType(type));
    fields.back().name = end[-1];
    if (end == tokens.end())
      return;
    begin = end + 1;
  }
}

std::string declarationOf(const CudaParameter &field) {
  const std::string element = fmt::format(
      "{}{}", field.written || field.kind == CudaParameter::Kind::Scalar ? "" : "const ",
      api::cudaTypeOf(*field.dtype));
  if (field.kind == CudaParameter::Kind::View)
    return fmt::format("  fusec::View<{}, {}> {};\n", element, field.rank, field.name);
  return fmt::format("  {} {}{};\n", element, field.kind == CudaParameter::Kind::Pointer ? "*" : "",
                     field.name);
}

} // namespace

CudaStruct::CudaStruct(const std::string &name, const std::string &fields, Location here) {
  const api::Call call("CudaStruct", here);
  auto layout = std::make_shared<StructLayout>(StructLayout{name});
  const std::string text = fields + "\n;";
  Tokens statement;
  for (const std::string_view token : api::tokensOf(text)) {
    if (token != ";")
      statement.push_back(token);
    else if (!statement.empty())
      addFields(std::exchange(statement, {}), layout->fields);
  }
  if (!isName(name) || layout->fields.empty())
    fail("a struct needs a name and a field, but got '{}' and '{}'.", name, fields);

  std::string members, includes = "#include <fusec/kernel.cuh>\n";
  int alignment = 1;
  for (const CudaParameter &field : layout->fields) {
    const int own = std::min(field.bytes, 8);
    alignment = std::max(alignment, own);
    layout->bytes = layout->offsets.emplace_back(roundedUp(layout->bytes, own)) + field.bytes;
    members += declarationOf(field);
    if (field.dtype == DType::Float16 || field.dtype == DType::BFloat16)
      includes +=
          field.dtype == DType::Float16 ? "#include <cuda_fp16.h>\n" : "#include <cuda_bf16.h>\n";
  }
  layout->bytes = roundedUp(layout->bytes, alignment);
  layout->hash = std::stoull(rt::hashHex(name + members).substr(0, 15), nullptr, 16) + 1;
  layout->declaration = fmt::format(
      "{0}struct {1} {{\n{2}  static constexpr unsigned long long fusec_layout = {3}ULL;\n}};\n"
      "static_assert(sizeof({1}) == {4});\n",
      includes, name, members, layout->hash, layout->bytes);
  layout_ = std::move(layout);
}

const std::string &CudaStruct::declaration() const { return layout_->declaration; }

std::vector<std::string> CudaStruct::field_names() const {
  std::vector<std::string> names;
  for (const CudaParameter &field : layout_->fields)
    names.push_back(field.name);
  return names;
}

std::string cuda_type(DType dtype, Location here) {
  const api::Call call("cuda_type", here);
  return std::string(api::cudaTypeOf(dtype));
}

} // namespace fusec
