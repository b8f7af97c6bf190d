// Reads signatures from PTX, which may be anyone's text, and types from C's words for them.
#include "compiler/api/cuda/signature.h"

#include "compiler/api/call.h"
#include "compiler/api/cuda/source_text.h"
#include "runtime/core/errors.h"

#include <algorithm>
#include <charconv>
#include <cstring>

namespace fusec::api {
namespace {

using Kind = CudaParameter::Kind;
using Tokens = std::vector<std::string_view>;

constexpr std::string_view kVariable = "fusec_signature";
/// All the parameters of a kernel together.
constexpr int kMaxBytes = 32764;

/// The first name of each dtype is the one that we write.
constexpr std::pair<std::string_view, DType> kTypeNames[] = {{"bool", DType::Bool},
                                                             {"signed char", DType::Int8},
                                                             {"char", DType::Int8},
                                                             {"int8_t", DType::Int8},
                                                             {"short", DType::Int16},
                                                             {"int16_t", DType::Int16},
                                                             {"int", DType::Int32},
                                                             {"int32_t", DType::Int32},
                                                             {"long long", DType::Int64},
                                                             {"long", DType::Int64},
                                                             {"int64_t", DType::Int64},
                                                             {"unsigned char", DType::UInt8},
                                                             {"uint8_t", DType::UInt8},
                                                             {"unsigned short", DType::UInt16},
                                                             {"uint16_t", DType::UInt16},
                                                             {"unsigned", DType::UInt32},
                                                             {"unsigned int", DType::UInt32},
                                                             {"uint32_t", DType::UInt32},
                                                             {"unsigned long long", DType::UInt64},
                                                             {"unsigned long", DType::UInt64},
                                                             {"uint64_t", DType::UInt64},
                                                             {"size_t", DType::UInt64},
                                                             {"__half", DType::Float16},
                                                             {"__nv_bfloat16", DType::BFloat16},
                                                             {"float", DType::Float32},
                                                             {"double", DType::Float64}};

int numberOf(std::string_view token) {
  int number = 0;
  std::from_chars(token.data(), token.data() + token.size(), number);
  return number;
}

/// From a letter and a size, as signature.cuh has them.
std::optional<DType> dtypeFor(char letter, int bytes) {
  if (letter == 'h')
    return DType::BFloat16;
  const size_t kind = std::string_view("biuf").find(letter);
  for (const detail::DTypeRow &row : detail::kDTypes)
    if (static_cast<size_t>(row.kind) == kind && row.bytes == bytes)
      return row.dtype;
  return std::nullopt;
}

/// As in `.param .align 8 .b8 name[24]`, without the dots.
CudaParameter parameterFrom(const Tokens &words, int position) {
  const auto type = std::ranges::find_if(words, [](std::string_view word) {
    return word.find_first_of("bsuf") == 0 && numberOf(word.substr(1)) >= 8;
  });
  const auto bracket = std::ranges::find(words, "[");
  const int64_t count = words.end() - bracket > 1 ? numberOf(bracket[1]) : 1;
  const int size = type == words.end() ? 0 : numberOf(type->substr(1)) / 8;
  if (count * size < 1 || count * size > kMaxBytes || !dtypeFor('i', size))
    fail("parameter {} of the PTX has no type that a launch can pass.", position);
  const auto bytes = static_cast<int>(count * size);
  if (bracket != words.end())
    return {.kind = Kind::Struct, .written = true, .bytes = bytes};
  if (type->front() == 'f')
    return {.dtype = dtypeFor('f', bytes), .bytes = bytes};
  return {.kind = Kind::Bits, .dtype = dtypeFor('i', bytes), .written = true, .bytes = bytes};
}

/// Calls `visit` with each entry's name and the text after it.
void forEachEntry(std::string_view ptx, const auto &visit) {
  constexpr std::string_view kDirective = ".entry", kSpaces = " \t\r\n";
  for (size_t at = ptx.find(kDirective); at != std::string_view::npos;
       at = ptx.find(kDirective, at + 1)) {
    const size_t line = ptx.rfind('\n', at) + 1;
    std::string_view rest = ptx.substr(at + kDirective.size());
    if (ptx.substr(line, at - line).find("//") != std::string_view::npos ||
        rest.find_first_of(kSpaces) != 0)
      continue;
    rest.remove_prefix(std::min(rest.find_first_not_of(kSpaces), rest.size()));
    const size_t length = std::min(rest.find_first_of(" \t\r\n({"), rest.size());
    visit(rest.substr(0, length), rest.substr(length));
  }
}

} // namespace

std::string signatureRequest(const std::string &name) {
  return fmt::format("\n#include <fusec/signature.cuh>\n#line 1 \"the kernel's name\"\n"
                     "__device__ auto {} = fusec::signature::Of<decltype(&{})>::list;\n",
                     kVariable, name);
}

Signature requestedSignature(std::string_view ptx) {
  const size_t start = ptx.find(fmt::format(" {}[", kVariable));
  if (start == std::string_view::npos)
    rt::internalError("NVRTC has left out the signature of a kernel");
  // As in `fusec_signature[72] = {1, 0, 0};`. The bytes that are left out are zeros.
  const Tokens tokens = tokensOf(ptx.substr(start, ptx.find(';', start) - start));
  std::vector<uint64_t> words(numberOf(tokens.at(2)) / sizeof(uint64_t));
  constexpr size_t kFirstByte = 6;
  for (size_t byte = 0; kFirstByte + 2 * byte < tokens.size(); ++byte)
    words.at(byte / 8) |= uint64_t(numberOf(tokens[kFirstByte + 2 * byte])) << (8 * (byte % 8));

  constexpr uint64_t kConst = 8;
  Signature signature(words.at(0));
  for (size_t i = 0; i < signature.size(); ++i) {
    const uint64_t *own = &words.at(4 * i + 4) - 3;
    const auto kind = static_cast<Kind>((own[0] & ~kConst) - 1);
    const auto size = static_cast<int>(own[2]), detail = static_cast<int>(own[3]);
    const bool isView = kind == Kind::View;
    signature[i] = {.kind = kind,
                    .dtype =
                        dtypeFor(static_cast<char>(own[1] >> 8), static_cast<int>(own[1] & 0xff)),
                    .written = kind != Kind::Scalar && (own[0] & kConst) == 0,
                    .bytes = isView ? 8 * viewWords(detail) : size,
                    .unit = isView                  ? size
                            : kind == Kind::Pointer ? detail
                                                    : 1,
                    .rank = isView ? detail : 0,
                    .layout = kind == Kind::Struct ? own[3] : 0};
  }
  return signature;
}

std::vector<std::string> entriesOf(std::string_view ptx) {
  std::vector<std::string> names;
  forEachEntry(ptx, [&](std::string_view name, std::string_view) { names.emplace_back(name); });
  return names;
}

Signature signatureOfEntry(std::string_view ptx, const std::string &name) {
  std::optional<std::string_view> list;
  forEachEntry(ptx, [&](std::string_view found, std::string_view rest) {
    if (found == name)
      list = rest.substr(0, rest.find_first_of("){"));
  });
  if (!list)
    fail("the PTX has no entry '{}'. It has: {}.", name, fmt::join(entriesOf(ptx), ", "));
  std::vector<Tokens> parameters;
  std::string_view before;
  for (const std::string_view token : tokensOf(*list)) {
    if (token == "param" && before == ".")
      parameters.emplace_back();
    else if (!parameters.empty())
      parameters.back().push_back(token);
    before = token;
  }
  Signature signature;
  for (const Tokens &words : parameters)
    signature.push_back(parameterFrom(words, static_cast<int>(signature.size())));
  return signature;
}

std::string_view cudaTypeOf(DType dtype) {
  const auto *row =
      std::ranges::find(kTypeNames, dtype, &std::pair<std::string_view, DType>::second);
  if (row == std::end(kTypeNames))
    fail(Cause::Type, "CUDA C++ has no built-in type for {}.", name(dtype));
  return row->first;
}

CudaParameter parseFieldType(const Tokens &tokens) {
  const bool isView = std::ranges::count(tokens, "View") > 0;
  const auto pointers = std::ranges::count(tokens, "*");
  bool written = isView || pointers > 0;
  int rank = isView ? 1 : 0;
  Tokens words;
  for (const std::string_view token : tokens) {
    if (token == "*")
      break;
    if (token == "const")
      written = false;
    else if (isView && numberOf(token) > 0)
      rank = numberOf(token);
    else if (token.size() > 1 && token != "View" && token != "fusec" && token != "std")
      words.push_back(token);
  }
  const std::string spelled = fmt::format("{}", fmt::join(words, " "));
  const auto *row =
      std::ranges::find(kTypeNames, spelled, &std::pair<std::string_view, DType>::first);
  if (row == std::end(kTypeNames) || pointers + isView > 1 || rank > 8)
    fail(Cause::Type,
         "'{}' is not a type for a field. Use a number, a pointer to numbers, or a fusec::View.",
         fmt::join(tokens, " "));
  const int size = itemsize(row->second);
  const Kind kind = isView ? Kind::View : pointers > 0 ? Kind::Pointer : Kind::Scalar;
  return {"",
          kind,
          row->second,
          written,
          kind == Kind::Scalar ? size : 8 * (isView ? viewWords(rank) : 1),
          size,
          rank};
}

} // namespace fusec::api
