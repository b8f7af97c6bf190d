// Whole files, through POSIX calls, which say why they fail.
#include "runtime/io/files.h"

#include "runtime/core/errors.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <system_error>
#include <utility>

namespace fusec::rt {
namespace {

class Descriptor {
public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor &) = delete;
  Descriptor &operator=(const Descriptor &) = delete;
  ~Descriptor() {
    if (number_ >= 0)
      ::close(number_);
  }

  [[nodiscard]] int get() const { return number_; }
  /// Some file systems report a full disk only here.
  bool close() { return ::close(std::exchange(number_, -1)) == 0; }

private:
  int number_;
};

[[noreturn]] void fail(const char *verb, const std::string &path, int error = errno) {
  usageError("cannot {} '{}': {}", verb, path, std::generic_category().message(error));
}

bool writeAndClose(Descriptor &file, std::initializer_list<std::string_view> pieces) {
  for (std::string_view piece : pieces) {
    while (!piece.empty()) {
      const ssize_t written = write(file.get(), piece.data(), piece.size());
      if (written >= 0)
        piece.remove_prefix(written);
      else if (errno != EINTR)
        return false;
    }
  }
  return file.close();
}

/// Creates a file in the folder of `path`, and leaves its name in `created`.
int createBeside(const std::string &path, std::string &created) {
  static std::atomic<uint64_t> serial;
  const std::string stem = path.substr(0, path.rfind('/') + 1).append(kDraftPrefix);
  int number = -1;
  do {
    created = stem + std::to_string(getpid()) + "-" + std::to_string(serial++);
    number = open(created.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
  } while (number < 0 && errno == EEXIST);
  return number;
}

/// The system would take the part before it for the path.
void refuseNul(const std::string &path) {
  if (path.find('\0') != std::string::npos)
    usageError("the path that begins '{}' holds a NUL", path.c_str());
}

} // namespace

std::string readFile(const std::string &path) {
  refuseNul(path);
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (file.get() < 0 || fstat(file.get(), &status) != 0)
    fail("read", path);
  // The size is only a hint, as a pipe has none. The spare room shows where the end is.
  std::string contents(status.st_size + PIPE_BUF, '\0');
  size_t size = 0;
  while (const ssize_t count = read(file.get(), &contents[size], contents.size() - size)) {
    if (count > 0)
      size += count;
    else if (errno != EINTR)
      fail("read", path);
    if (size == contents.size())
      contents.resize(2 * size);
  }
  contents.resize(size);
  return contents;
}

void writeFile(const std::string &path, std::initializer_list<std::string_view> pieces) {
  refuseNul(path);
  struct stat earlier{};
  const bool exists = stat(path.c_str(), &earlier) == 0;
  if (exists && !S_ISREG(earlier.st_mode)) {
    Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (file.get() < 0 || !writeAndClose(file, pieces))
      fail("write", path);
    return;
  }
  if (exists && access(path.c_str(), W_OK) != 0)
    fail("write", path);

  // As with a plain write, a symbolic link stays one, and the file keeps its permissions.
  char resolved[PATH_MAX];
  const std::string target = realpath(path.c_str(), resolved) ? resolved : path;
  std::string draft;
  Descriptor file(createBeside(target, draft));
  if (file.get() < 0)
    fail("write", path);
  if (exists)
    fchmod(file.get(), earlier.st_mode & ACCESSPERMS);
  if (!writeAndClose(file, pieces) || rename(draft.c_str(), target.c_str()) != 0) {
    const int error = errno;
    unlink(draft.c_str());
    fail("write", path, error);
  }
}

} // namespace fusec::rt
