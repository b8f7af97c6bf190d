// Reads the ELF note that the linker's --build-id leaves.

#include "compiler/pipeline/build_id.h"

#include "runtime/core/errors.h"

#include <link.h>

#include <span>

// The linker defines this as the header of the file that refers to it.
extern "C" const ElfW(Ehdr) __ehdr_start; // NOLINT

namespace fusec::compiler {
namespace {

std::string readBuildId() {
  const auto *file = reinterpret_cast<const char *>(&__ehdr_start);
  std::span segments(reinterpret_cast<const ElfW(Phdr) *>(file + __ehdr_start.e_phoff),
                     __ehdr_start.e_phnum);
  for (const auto &segment : segments) {
    if (segment.p_type != PT_NOTE)
      continue;
    auto padded = [&](size_t bytes) { return (bytes + segment.p_align - 1) & -segment.p_align; };
    for (size_t at = 0; at < segment.p_memsz;) {
      const auto *note = reinterpret_cast<const ElfW(Nhdr) *>(file + segment.p_vaddr + at);
      at += padded(sizeof *note + note->n_namesz);
      if (note->n_type == NT_GNU_BUILD_ID)
        return {file + segment.p_vaddr + at, note->n_descsz};
      at += padded(note->n_descsz);
    }
  }
  rt::internalError("the compiler was linked without --build-id, which keys the kernel cache");
}

} // namespace

const std::string &buildId() {
  static const std::string id = readBuildId();
  return id;
}

} // namespace fusec::compiler
