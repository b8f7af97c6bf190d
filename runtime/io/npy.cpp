// The .npy format: a magic string, a version, the length of a header, the header as a Python
// dictionary, and the elements.
#include "runtime/io/npy.h"

#include "runtime/core/dtypes.h"
#include "runtime/core/errors.h"
#include "runtime/core/shapes.h"
#include "runtime/io/files.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <utility>

namespace fusec::rt {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
/// Far above the header of any array that we can hold.
constexpr size_t kMaxHeaderBytes = 1 << 20;
constexpr size_t kDataAlignment = 64;

/// NumPy's code for a dtype, less the byte order: "f4".
std::string typeCode(DType dtype) { return kindLetter(dtype) + std::to_string(itemsize(dtype)); }

DType dtypeOfCode(std::string_view code) {
  for (const detail::DTypeRow &row : detail::kDTypes)
    if (row.dtype != DType::BFloat16 && typeCode(row.dtype) == code)
      return row.dtype;
  constexpr std::pair<char, std::string_view> kRefused[] = {
      {'O', "object"},    {'c', "complex long double"},
      {'U', "string"},    {'S', "string"},
      {'V', "void"},      {'M', "datetime"},
      {'m', "timedelta"}, {'f', "long double"}};
  for (const auto &[letter, what] : kRefused)
    if (code.starts_with(letter))
      usageError("{} arrays (dtype '{}') are not supported. Convert with astype before saving.",
                 what, code);
  usageError("the dtype '{}' is unknown", code);
}

struct Header {
  DType dtype = DType::Float32;
  bool bigEndian = false;
  bool fortranOrder = false;
  Shape shape;
};

/// Reads {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }, with the keys in any order.
class HeaderParser {
public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    std::vector<std::string_view> missing = {"descr", "fortran_order", "shape"};
    expect("{");
    parseList("}", [&] {
      const std::string_view key = parseString();
      if (std::erase(missing, key) == 0)
        usageError("the header has an unknown or repeated key '{}'", key);
      expect(":");
      if (key == "descr")
        parseDescr();
      else if (key == "shape")
        parseShape();
      else
        header_.fortranOrder = parseBool();
    });
    if (!missing.empty())
      usageError("the header has no '{}'", missing.front());
    return header_;
  }

private:
  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token))
      return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  [[noreturn]] void fail(std::string_view expected) const {
    usageError("the header is malformed: expected {} at '{}'", expected, rest_.substr(0, 20));
  }

  void expect(std::string_view token) {
    if (!accept(token))
      fail(token);
  }

  template <class ParseItem>
  void parseList(std::string_view closer, ParseItem parseItem) {
    while (!accept(closer)) {
      parseItem();
      if (!accept(","))
        return expect(closer);
    }
  }

  std::string_view parseString() {
    for (const std::string_view quote : {"'", "\""}) {
      if (accept(quote)) {
        const std::string_view text = rest_.substr(0, rest_.find(quote));
        rest_.remove_prefix(text.size());
        expect(quote);
        return text;
      }
    }
    fail("a string");
  }

  bool parseBool() {
    if (accept("True"))
      return true;
    expect("False");
    return false;
  }

  void parseDescr() {
    if (accept("["))
      usageError("structured arrays are not supported. Save each field as an array of its own.");
    std::string_view code = parseString();
    header_.bigEndian = code.starts_with('>');
    if (code.find_first_of("<>|=") == 0)
      code.remove_prefix(1);
    header_.dtype = dtypeOfCode(code);
  }

  void parseShape() {
    expect("(");
    parseList(")", [&] {
      const auto [end, error] =
          std::from_chars(rest_.data(), rest_.data() + rest_.size(), header_.shape.emplace_back());
      if (error != std::errc())
        fail("an extent that fits 64 bits");
      rest_.remove_prefix(end - rest_.data());
      accept("L"); // Python 2 marks a long integer so.
    });
  }

  std::string_view rest_;
  Header header_;
};

/// Removes the next `count` bytes from `bytes`, and returns them.
std::string_view take(std::string_view &bytes, size_t count, std::string_view what) {
  if (bytes.size() < count)
    usageError("the file is truncated: {} bytes are left for its {}, of {}", bytes.size(), what,
               count);
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

Header takeHeader(std::string_view &bytes) {
  if (bytes.starts_with("PK"))
    usageError("this is a zip archive, such as an .npz file, and not a single array.");
  if (!bytes.starts_with(kMagic))
    usageError("this is not a .npy file: {}",
               bytes.empty() ? "it is empty" : "it does not start with NumPy's magic string");
  bytes.remove_prefix(kMagic.size());
  const int version = static_cast<unsigned char>(take(bytes, 2, "version")[0]);
  if (version < 1 || version > 3)
    usageError("version {} of the .npy format is not supported, only 1 to 3", version);
  const std::string_view field = take(bytes, version == 1 ? 2 : 4, "header's length");
  size_t length = 0;
  std::memcpy(&length, field.data(), field.size());
  if (length > kMaxHeaderBytes)
    usageError("the header claims {} bytes, over the limit of {}", length, kMaxHeaderBytes);
  return HeaderParser(take(bytes, length, "header")).parse();
}

void reorderFromFortran(HostArray &to) {
  const std::vector<std::byte> from = to.data;
  const size_t width = itemsize(to.dtype);
  const Strides strides = rowMajorStrides(to.shape);
  Shape index(to.shape.size());
  int64_t position = 0;
  for (size_t offset = 0; offset < from.size(); offset += width) {
    std::memcpy(&to.data[position * width], &from[offset], width);
    for (size_t axis = 0; axis < index.size(); ++axis) {
      position += strides[axis];
      if (++index[axis] < to.shape[axis])
        break;
      position -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
}

/// A bfloat16 is the high half of the float32 that has its value.
HostArray widenBFloat16(const HostArray &array) {
  HostArray wide{DType::Float32, array.shape, std::vector<std::byte>(2 * array.data.size())};
  for (size_t offset = 0; offset < array.data.size(); offset += 2)
    std::memcpy(&wide.data[2 * offset + 2], &array.data[offset], 2);
  return wide;
}

/// All that comes before the elements. Version 1 has room for any rank up to kMaxRank.
std::string encodeHeader(const HostArray &array) {
  std::string text = std::string("{'descr': '") + (itemsize(array.dtype) == 1 ? '|' : '<') +
                     typeCode(array.dtype) +
                     "', 'fortran_order': False, 'shape': " + formatShape(array.shape) + ", }";
  const size_t unpadded = kMagic.size() + 4 + text.size() + 1;
  text.append(-unpadded % kDataAlignment, ' ').push_back('\n');
  const std::string versionAndLength = {1, 0, static_cast<char>(text.size() & 0xff),
                                        static_cast<char>(text.size() >> 8)};
  return std::string(kMagic) + versionAndLength + text;
}

} // namespace

HostArray makeHostArray(DType dtype, const Shape &shape, std::string_view elements) {
  const auto *first = reinterpret_cast<const std::byte *>(elements.data());
  HostArray array{dtype, shape, {first, first + elements.size()}};
  // NumPy reads any byte but 0 as true, while kernels count on 1.
  if (dtype == DType::Bool)
    for (std::byte &element : array.data)
      element = std::min(element, std::byte{1});
  return array;
}

std::string_view elementsOf(const HostArray &array) {
  if (std::ssize(array.data) != byteCount(array.dtype, array.shape))
    usageError("{} bytes do not make a {} array of shape {}", array.data.size(), name(array.dtype),
               formatShape(array.shape));
  return {reinterpret_cast<const char *>(array.data.data()), array.data.size()};
}

HostArray decodeNpy(std::string_view bytes) {
  const Header header = takeHeader(bytes);
  HostArray array = makeHostArray(header.dtype, header.shape,
                                  take(bytes, byteCount(header.dtype, header.shape), "data"));
  if (header.fortranOrder)
    reorderFromFortran(array);
  if (const int width = itemsize(real_dtype(array.dtype)); header.bigEndian)
    for (auto at = array.data.begin(); at != array.data.end(); at += width)
      std::reverse(at, at + width);
  return array;
}

std::string encodeNpy(const HostArray &array) {
  const std::string_view elements = elementsOf(array);
  return array.dtype == DType::BFloat16 ? encodeNpy(widenBFloat16(array))
                                        : encodeHeader(array).append(elements);
}

void writeNpy(const std::string &path, const HostArray &array) {
  const std::string_view elements = elementsOf(array);
  if (array.dtype == DType::BFloat16)
    return writeNpy(path, widenBFloat16(array));
  writeFile(path, {encodeHeader(array), elements});
}

} // namespace fusec::rt
