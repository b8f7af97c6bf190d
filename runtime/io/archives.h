// Files of several arrays, each with a name: .npz and safetensors. A fault in one is a usage error.
#pragma once

#include "runtime/io/npy.h"

#include <optional>

namespace fusec::rt {

struct NamedArray {
  std::string name;
  HostArray array;
};
/// In the order of their elements in the file.
using Archive = std::vector<NamedArray>;

enum class ArchiveFormat : uint8_t { Npz, CompressedNpz, Safetensors };

/// Each gives only the array of that name, if one is `wanted`.
Archive decodeNpz(std::string_view bytes, std::optional<std::string_view> wanted = {});
Archive decodeSafetensors(std::string_view bytes, std::optional<std::string_view> wanted = {});
std::string encodeNpz(const Archive &archive, bool compress);
std::string encodeSafetensors(const Archive &archive);

struct ArrayFile {
  /// If not, it is a .npy file, and its one array has no name.
  bool isArchive = true;
  Archive arrays;
};
/// Of any of the three formats, which it tells by the contents. Errors name the file.
ArrayFile readArrays(const std::string &path, std::optional<std::string_view> wanted = {});
/// Atomic, as writeFile is.
void writeArchive(const std::string &path, const Archive &archive, ArchiveFormat format);

} // namespace fusec::rt
