// Choosing the format of a file, and what holds of names in all of them.
#include "runtime/io/archives.h"

#include "runtime/core/errors.h"
#include "runtime/io/files.h"
#include "runtime/io/naming.h"

#include <set>

namespace fusec::rt {
namespace {

void requireDistinctNames(const Archive &archive) {
  std::set<std::string_view> names;
  for (const NamedArray &entry : archive)
    if (!names.insert(entry.name).second)
      usageError("two arrays have the name '{}'", entry.name);
}

ArrayFile decode(std::string_view bytes, std::optional<std::string_view> wanted) {
  // safetensors has no magic: it starts with the 8 bytes of a length, which may spell PK, and JSON.
  constexpr std::string_view kEndOfShortLength("\0\0\0\0{", 5);
  if (bytes.size() > 8 && bytes.substr(4).starts_with(kEndOfShortLength))
    return {true, decodeSafetensors(bytes, wanted)};
  if (bytes.starts_with("PK"))
    return {true, decodeNpz(bytes, wanted)};
  if (bytes.starts_with("version https://git-lfs"))
    usageError("this is a pointer of Git LFS, and not the file itself. Run `git lfs pull`.");
  ArrayFile file = {.isArchive = false};
  file.arrays.push_back({"", decodeNpy(bytes)});
  return file;
}

} // namespace

ArrayFile readArrays(const std::string &path, std::optional<std::string_view> wanted) {
  const std::string bytes = readFile(path);
  return naming(path, [&] {
    ArrayFile file = decode(bytes, wanted);
    requireDistinctNames(file.arrays);
    if (wanted && (!file.isArchive || file.arrays.empty()))
      usageError("there is no array named '{}'", *wanted);
    return file;
  });
}

void writeArchive(const std::string &path, const Archive &archive, ArchiveFormat format) {
  writeFile(path, naming(path, [&] {
              requireDistinctNames(archive);
              return format == ArchiveFormat::Safetensors
                         ? encodeSafetensors(archive)
                         : encodeNpz(archive, format == ArchiveFormat::CompressedNpz);
            }));
}

} // namespace fusec::rt
