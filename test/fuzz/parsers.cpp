// libFuzzer's entry point for the parser that FUSEC_FUZZ names. A parser may throw a usage error,
// and must do nothing worse. What it accepts must come back the same from a round trip.
#include "compiler/api/cuda/signature.h"
#include "compiler/api/cuda/source_text.h"
#include "fusec/error.h"
#include "fusec/program.h"
#include "runtime/cache/kernel_cache.h"
#include "runtime/core/hash.h"
#include "runtime/io/archives.h"
#include "runtime/io/files.h"

#include <algorithm>
#include <cstdlib>
#include <map>

namespace fusec {
namespace {

void require(bool holds) {
  if (!holds)
    std::abort();
}

bool operator==(const rt::HostArray &a, const rt::HostArray &b) {
  return a.dtype == b.dtype && a.shape == b.shape && a.data == b.data;
}

void npy(std::string_view bytes) {
  const rt::HostArray array = rt::decodeNpy(bytes);
  require(rt::decodeNpy(rt::encodeNpy(array)) == array);
}

void npz(std::string_view bytes) {
  for (const rt::NamedArray &one : rt::decodeNpz(bytes))
    require(rt::decodeNpz(rt::encodeNpz({{"x", one.array}}, bytes.size() % 2 == 0)).at(0).array ==
            one.array);
}

void safetensors(std::string_view bytes) {
  for (const rt::NamedArray &one : rt::decodeSafetensors(bytes))
    require(rt::decodeSafetensors(rt::encodeSafetensors({one}), one.name).at(0).array == one.array);
}

/// The input gets the right checksum and length, or hardly any would pass those.
void program(std::string_view bytes) {
  constexpr size_t kBeforeChecksum = 12, kBeforeBody = kBeforeChecksum + rt::kHashDigits + 8;
  std::string file(bytes);
  if (bytes.size() >= kBeforeBody) {
    const uint64_t length = bytes.size() - kBeforeBody;
    file.replace(kBeforeChecksum, kBeforeBody - kBeforeChecksum,
                 rt::hashHex(bytes.substr(kBeforeBody))
                     .append(reinterpret_cast<const char *>(&length), sizeof length));
  }
  const Program loaded = Program::from_bytes(file);
  require(!loaded.explain().text.empty());
  const std::string saved = loaded.to_bytes();
  require(Program::from_bytes(saved).to_bytes() == saved);
}

/// As the contents of an entry, and then as its whole file.
void cache(std::string_view bytes) {
  const std::string key = "key";
  rt::writeCacheEntry(key, bytes);
  require(rt::readCacheEntry(key) == bytes);
  rt::forgetKernels();
  const auto kernel = rt::findKernel(key);
  require(!kernel || kernel->name + '\0' + kernel->code == bytes);
  rt::writeFile(rt::cacheFolder() + "/kernels/" + rt::hashHex(key) + ".entry", bytes);
  // libFuzzer sees comparisons, and so finds the right checksum in time.
  const std::optional<std::string> read = rt::readCacheEntry(key);
  require(!read || *read == bytes.substr(rt::kHashDigits));
}

/// As CUDA C++, as the type of a field, and as PTX.
void signatures(std::string_view text) {
  api::kernelsIn(text);
  for (const std::string &entry : api::entriesOf(text))
    api::signatureOfEntry(text, entry);
  try {
    api::parseFieldType(api::tokensOf(text));
  } catch (const Error &error) {
    require(error.kind() == ErrorKind::Usage);
  }
}

} // namespace
} // namespace fusec

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const std::map<std::string_view, void (*)(std::string_view)> parsers = {
      {"npy", fusec::npy},         {"npz", fusec::npz},     {"safetensors", fusec::safetensors},
      {"program", fusec::program}, {"cache", fusec::cache}, {"signatures", fusec::signatures}};
  static const char *const name = std::getenv("FUSEC_FUZZ");
  try {
    parsers.at(name ? name : "")({reinterpret_cast<const char *>(data), size});
  } catch (const fusec::Error &error) {
    fusec::require(error.kind() == fusec::ErrorKind::Usage);
  }
  return 0;
}
