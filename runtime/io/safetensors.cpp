// The safetensors format: the length of a header, the header, and the arrays' elements. The header
// is JSON, and says of each name {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}.
#include "runtime/core/errors.h"
#include "runtime/core/shapes.h"
#include "runtime/io/archives.h"
#include "runtime/io/naming.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstring>
#include <utility>

namespace fusec::rt {
namespace {

using Json = nlohmann::json;

/// That of the format's own library.
constexpr uint64_t kMaxHeaderBytes = 100'000'000;
constexpr int kMaxNesting = 8;
constexpr std::string_view kMetadata = "__metadata__";

constexpr std::pair<std::string_view, DType> kCodes[] = {
    {"BOOL", DType::Bool},   {"I8", DType::Int8},       {"I16", DType::Int16},
    {"I32", DType::Int32},   {"I64", DType::Int64},     {"U8", DType::UInt8},
    {"U16", DType::UInt16},  {"U32", DType::UInt32},    {"U64", DType::UInt64},
    {"F16", DType::Float16}, {"BF16", DType::BFloat16}, {"F32", DType::Float32},
    {"F64", DType::Float64}, {"C64", DType::Complex64}};

struct Entry {
  int64_t begin = 0, end = 0;
  std::string name, code;
  Shape shape;
};

/// Refuses deep nesting before any of it is built.
Json parseHeader(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\')
      ++i;
    else if (text[i] == '"')
      quoted = !quoted;
    else if (!quoted)
      depth += (text[i] == '[' || text[i] == '{') - (text[i] == ']' || text[i] == '}');
    if (depth > kMaxNesting)
      usageError("the header is nested more than {} deep", kMaxNesting);
  }
  Json header = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!header.is_object())
    usageError("the header is not a JSON object");
  return header;
}

Shape naturalsOf(const Json &list, std::string_view key) {
  auto isNatural = [](const Json &one) {
    return one.is_number_unsigned() && one.get<uint64_t>() <= INT64_MAX;
  };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), isNatural))
    usageError("its {} is not a list of whole numbers", key);
  return list.get<Shape>();
}

Entry entryOf(const std::string &name, const Json &fields) {
  for (const char *key : {"dtype", "shape", "data_offsets"})
    if (!fields.contains(key))
      usageError("it has no {}", key);
  const Shape offsets = naturalsOf(fields["data_offsets"], "data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1] || !fields["dtype"].is_string())
    usageError("its data_offsets or its dtype is malformed");
  return {offsets[0], offsets[1], name, fields["dtype"], naturalsOf(fields["shape"], "shape")};
}

HostArray arrayOf(const Entry &entry, std::string_view data) {
  const auto *row =
      std::ranges::find(kCodes, entry.code, [](const auto &one) { return one.first; });
  if (row == std::end(kCodes))
    usageError("the dtype {} is not supported. Convert it to a wider one before saving.",
               entry.code);
  const int64_t bytes = byteCount(row->second, entry.shape);
  if (entry.end - entry.begin != bytes)
    usageError("it has {} bytes, but {} of shape {} takes {}", entry.end - entry.begin,
               name(row->second), formatShape(entry.shape), bytes);
  return makeHostArray(row->second, entry.shape, data.substr(entry.begin, bytes));
}

} // namespace

Archive decodeSafetensors(std::string_view bytes, std::optional<std::string_view> wanted) {
  uint64_t length = 0;
  if (bytes.size() < sizeof length)
    usageError("the file is truncated: it has no header");
  std::memcpy(&length, bytes.data(), sizeof length);
  bytes.remove_prefix(sizeof length);
  if (length > kMaxHeaderBytes)
    usageError("the header claims {} bytes, over the limit of {}", length, kMaxHeaderBytes);
  if (length > bytes.size())
    usageError("the file is truncated: {} bytes are left for its header, of {}", bytes.size(),
               length);

  const Json header = parseHeader(bytes.substr(0, length));
  std::vector<Entry> entries;
  for (const auto &item : header.items())
    if (item.key() != kMetadata)
      namingArray(item.key(), [&] { entries.push_back(entryOf(item.key(), item.value())); });
  std::ranges::sort(entries, {},
                    [](const Entry &one) { return std::tie(one.begin, one.end, one.name); });

  const std::string_view data = bytes.substr(length);
  Archive archive;
  int64_t next = 0;
  for (const Entry &entry : entries) {
    namingArray(entry.name, [&] {
      if (entry.begin != std::exchange(next, entry.end))
        usageError("its elements do not follow those of the array before it");
      if (entry.end > std::ssize(data))
        usageError("the file is truncated: it lacks {} bytes of this", entry.end - data.size());
      if (entry.name == wanted.value_or(entry.name))
        archive.push_back({entry.name, arrayOf(entry, data)});
    });
  }
  return archive;
}

std::string encodeSafetensors(const Archive &archive) {
  // With the widest elements first, a reader that maps the file finds each array aligned.
  std::vector<const NamedArray *> order;
  for (const NamedArray &entry : archive)
    order.push_back(&entry);
  std::ranges::sort(
      order, {}, [](const NamedArray *one) { return std::pair(-itemsize(one->array.dtype), one); });
  Json header = Json::object();
  size_t size = 0;
  for (const NamedArray *entry : order) {
    const HostArray &array = entry->array;
    const auto *row =
        std::ranges::find(kCodes, array.dtype, [](const auto &one) { return one.second; });
    if (row == std::end(kCodes))
      usageError("array '{}': safetensors has no {}", entry->name, name(array.dtype));
    if (entry->name == kMetadata)
      usageError("safetensors keeps the name {} for itself", kMetadata);
    const size_t begin = std::exchange(size, size + elementsOf(array).size());
    header[entry->name] = {
        {"dtype", row->first}, {"shape", array.shape}, {"data_offsets", {begin, size}}};
  }

  std::string text;
  try {
    text = header.dump();
  } catch (const Json::exception &) {
    usageError("the names in a safetensors file must be UTF-8");
  }
  const uint64_t length = text.append(-text.size() % sizeof length, ' ').size();
  std::string bytes(reinterpret_cast<const char *>(&length), sizeof length);
  bytes.reserve(sizeof length + length + size);
  bytes += text;
  for (const NamedArray *entry : order)
    bytes += elementsOf(entry->array);
  return bytes;
}

} // namespace fusec::rt
