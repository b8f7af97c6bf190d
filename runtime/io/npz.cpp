// An .npz file is a zip archive of .npy files. Its directory, at the end, says where each one is:
//
//   (local header, data)...  directory entry...  [zip64 end, its locator]  end, comment
#include "runtime/core/errors.h"
#include "runtime/io/archives.h"
#include "runtime/io/naming.h"

#define ZLIB_CONST
#include <zlib.h>

#include <climits>
#include <cstring>
#include <memory>
#include <utility>

namespace fusec::rt {
namespace {

constexpr std::string_view kLocalHeader = "PK\3\4", kEntry = "PK\1\2", kEnd = "PK\5\6",
                           kWideEnd = "PK\6\6", kWideLocator = "PK\6\7", kSuffix = ".npy";
constexpr size_t kEndBytes = 22, kLocatorBytes = 20;
constexpr uint64_t kStored = 0, kDeflated = 8;
constexpr uint64_t kEncryptedFlag = 1, kUtf8Flag = 1 << 11;
/// A field that holds this has its value in zip64's extra field.
constexpr uint64_t kSeeWide = UINT32_MAX, kWideField = 1, kWideVersion = 45;
/// Deflate cannot expand data by more.
constexpr uint64_t kGreatestRatio = 1032;

/// Takes little-endian fields from the front of some bytes.
class Cursor {
public:
  Cursor(std::string_view bytes, uint64_t position) : rest_(bytes) { take(position); }

  std::string_view take(uint64_t count) {
    if (count > rest_.size())
      usageError("the archive is truncated or damaged");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }
  uint64_t number(size_t width) {
    uint64_t value = 0;
    std::memcpy(&value, take(width).data(), width);
    return value;
  }
  Cursor &expect(std::string_view signature) {
    if (take(signature.size()) != signature)
      usageError("the archive is damaged");
    return *this;
  }
  Cursor &skip(uint64_t count) {
    take(count);
    return *this;
  }
  [[nodiscard]] size_t left() const { return rest_.size(); }

private:
  std::string_view rest_;
};

struct Member {
  std::string_view name;
  uint64_t flags = 0, method = 0, checksum = 0, packedSize = 0, size = 0, position = 0;
};

Member takeEntry(Cursor &directory) {
  Member member;
  member.flags = directory.expect(kEntry).skip(4).number(2);
  member.method = directory.number(2);
  member.checksum = directory.skip(4).number(4);
  member.packedSize = directory.number(4);
  member.size = directory.number(4);
  const uint64_t nameBytes = directory.number(2), extraBytes = directory.number(2);
  const uint64_t commentBytes = directory.number(2);
  member.position = directory.skip(8).number(4);
  member.name = directory.take(nameBytes);
  for (Cursor extra(directory.take(extraBytes), 0); extra.left() >= 4;) {
    const uint64_t kind = extra.number(2);
    Cursor field(extra.take(extra.number(2)), 0);
    for (uint64_t *value : {&member.size, &member.packedSize, &member.position})
      if (kind == kWideField && *value == kSeeWide)
        *value = field.number(8);
  }
  directory.skip(commentBytes);
  return member;
}

std::vector<Member> membersOf(std::string_view bytes) {
  const size_t end =
      bytes.size() < kEndBytes ? bytes.npos : bytes.rfind(kEnd, bytes.size() - kEndBytes);
  if (end == bytes.npos)
    usageError("the .npz archive is truncated: it has no directory");
  Cursor fields(bytes, end + 10);
  uint64_t count = fields.number(2), start = fields.skip(4).number(4);
  if (end >= kLocatorBytes && bytes.substr(end - kLocatorBytes).starts_with(kWideLocator)) {
    Cursor wide(bytes, Cursor(bytes, end - kLocatorBytes + 8).number(8));
    count = wide.expect(kWideEnd).skip(28).number(8);
    start = wide.skip(8).number(8);
  }
  std::vector<Member> members;
  uint64_t packed = 0;
  for (Cursor directory(bytes, start); members.size() < count;) {
    const Member &member = members.emplace_back(takeEntry(directory));
    // Members that share their data could make a small file fill any memory.
    if (member.packedSize > bytes.size() || (packed += member.packedSize) > bytes.size())
      usageError("the archive is truncated or damaged");
  }
  return members;
}

uint64_t checksumOf(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef *>(bytes.data()), bytes.size());
}

/// Runs zlib's `step` to the end of its stream, in parts that its 32-bit counts hold. Returns
/// whether it got there, and cuts `to` to what it wrote. `last` is the flush for the end of the
/// input.
bool transform(z_stream &stream, int (*step)(z_stream *, int), int last, std::string_view from,
               std::string &to) {
  stream.next_in = reinterpret_cast<const Bytef *>(from.data());
  stream.next_out = reinterpret_cast<Bytef *>(to.data());
  int status = Z_OK;
  while (status == Z_OK) {
    const uint64_t unread = from.size() - stream.total_in, room = to.size() - stream.total_out;
    stream.avail_in = std::min<uint64_t>(unread, INT_MAX);
    stream.avail_out = std::min<uint64_t>(room, INT_MAX);
    status = step(&stream, unread <= INT_MAX ? last : Z_NO_FLUSH);
  }
  to.resize(stream.total_out);
  return status == Z_STREAM_END;
}

std::string inflated(std::string_view packed, uint64_t size) {
  if (size / kGreatestRatio > packed.size())
    usageError("it claims {} bytes, more than its {} could expand to", size, packed.size());
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream *)> owner(&stream, inflateEnd);
  std::string bytes(size, '\0');
  if (!transform(stream, inflate, Z_NO_FLUSH, packed, bytes))
    usageError("its compressed data is damaged");
  return bytes;
}

std::string deflated(std::string_view bytes) {
  constexpr int kMemoryLevel = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream *)> owner(&stream, deflateEnd);
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  if (!transform(stream, deflate, Z_FINISH, bytes, packed))
    internalError("zlib could not compress {} bytes", bytes.size());
  return packed;
}

HostArray decodeMember(std::string_view archive, const Member &member) {
  if ((member.flags & kEncryptedFlag) != 0)
    usageError("it is encrypted");
  if (member.method != kStored && member.method != kDeflated)
    usageError("its compression (method {}) is not supported. Save it with savez_compressed.",
               member.method);
  Cursor local(archive, member.position);
  const uint64_t nameBytes = local.expect(kLocalHeader).skip(22).number(2);
  const uint64_t extraBytes = local.number(2);
  const std::string_view packed = local.skip(nameBytes + extraBytes).take(member.packedSize);
  const std::string unpacked = member.method == kDeflated ? inflated(packed, member.size) : "";
  const std::string_view bytes = member.method == kDeflated ? unpacked : packed;
  if (checksumOf(bytes) != member.checksum)
    usageError("it is damaged: its checksum is wrong");
  return decodeNpy(bytes);
}

/// Appends little-endian fields, each a width and a value.
void put(std::string &to, std::initializer_list<std::pair<size_t, uint64_t>> fields) {
  for (const auto &[width, value] : fields)
    to.append(reinterpret_cast<const char *>(&value), width);
}

/// What a local header and a directory entry have in common. The date is the first that zip has, so
/// that equal arrays give equal files.
void putCommon(std::string &to, const Member &member, uint64_t extraBytes) {
  constexpr uint64_t kDate = 0x21;
  put(to, {{2, kWideVersion}, {2, kUtf8Flag}, {2, member.method}, {2, 0}, {2, kDate}});
  put(to, {{4, member.checksum}, {4, kSeeWide}, {4, kSeeWide}});
  put(to, {{2, member.name.size()}, {2, extraBytes}});
}

} // namespace

Archive decodeNpz(std::string_view bytes, std::optional<std::string_view> wanted) {
  Archive archive;
  for (const Member &member : membersOf(bytes)) {
    // Tools that zip a folder add entries for it, and for its files' attributes.
    if (member.name.ends_with('/') || member.name.starts_with("__MACOSX/"))
      continue;
    if (member.name.ends_with("/data.pkl"))
      usageError("this is a checkpoint of PyTorch's. Save its tensors as safetensors.");
    std::string_view name = member.name;
    name.remove_suffix(name.ends_with(kSuffix) ? kSuffix.size() : 0);
    if (name == wanted.value_or(name))
      archive.push_back(
          {std::string(name), namingArray(name, [&] { return decodeMember(bytes, member); })});
  }
  return archive;
}

// Every size and position is in zip64's fields, so that there is one way to write any archive.
std::string encodeNpz(const Archive &archive, bool compress) {
  std::string bytes, directory;
  for (const auto &[name, array] : archive) {
    const std::string file = name + std::string(kSuffix);
    if (file.size() > UINT16_MAX || name.find('\0') != name.npos)
      usageError("a name in an .npz file has no NUL, and fewer than 65,532 bytes");
    std::string data = encodeNpy(array);
    Member member = {file,        0,           compress ? kDeflated : kStored, checksumOf(data), 0,
                     data.size(), bytes.size()};
    if (compress)
      data = deflated(data);
    member.packedSize = data.size();

    putCommon(bytes.append(kLocalHeader), member, 20);
    put(bytes.append(file), {{2, kWideField}, {2, 16}, {8, member.size}, {8, member.packedSize}});
    bytes += data;
    put(directory.append(kEntry), {{2, kWideVersion}});
    putCommon(directory, member, 28);
    put(directory, {{6, 0}, {4, 0}, {4, kSeeWide}});
    put(directory.append(file),
        {{2, kWideField}, {2, 24}, {8, member.size}, {8, member.packedSize}, {8, member.position}});
  }
  const uint64_t start = bytes.size(), count = archive.size(), size = directory.size();
  bytes += directory;
  // NumPy knows an empty archive by the end record at its start.
  if (count > 0) {
    put(bytes.append(kWideEnd), {{8, 44}, {2, kWideVersion}, {2, kWideVersion}, {8, 0}});
    put(bytes, {{8, count}, {8, count}, {8, size}, {8, start}});
    put(bytes.append(kWideLocator), {{4, 0}, {8, start + size}, {4, 1}});
  }
  const uint64_t few = std::min<uint64_t>(count, UINT16_MAX);
  put(bytes.append(kEnd), {{4, 0},
                           {2, few},
                           {2, few},
                           {4, std::min(size, kSeeWide)},
                           {4, std::min(start, kSeeWide)},
                           {2, 0}});
  return bytes;
}

} // namespace fusec::rt
