// What the runtime's tests share.
#include "test/runtime/support.h"

#include "runtime/cache/kernel_cache.h"

#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

namespace fusec::test {

testing::AssertionResult fails(ErrorKind kind, const std::function<void()> &call,
                               std::initializer_list<std::string_view> phrases) {
  try {
    call();
  } catch (const Error &error) {
    const std::string message = error.what();
    if (error.kind() != kind)
      return testing::AssertionFailure() << "the wrong kind of error: " << message;
    for (const std::string_view phrase : phrases)
      if (message.find(phrase) == std::string::npos)
        return testing::AssertionFailure() << "no '" << phrase << "' in: " << message;
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

RuntimeTest::RuntimeTest() : folder_(testing::TempDir() + "fusec-runtime-XXXXXX") {
  if (!mkdtemp(folder_.data()))
    throw std::runtime_error("cannot make " + folder_);
  configure({.cache_dir = path("cache"), .fallback = false});
  rt::forgetKernels();
}

RuntimeTest::~RuntimeTest() {
  configure(before_);
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::shared_ptr<const rt::Kernel> kernelAt(rt::HostEntry entry) {
  // Its "object file" is its address.
  rt::setHostLinker([](const rt::Kernel &kernel) {
    return reinterpret_cast<rt::HostEntry>(std::stoull(kernel.code));
  });
  const std::string address = std::to_string(reinterpret_cast<uint64_t>(entry));
  return std::make_shared<rt::Kernel>(rt::Kernel{"planted", address, address});
}

int startChild(const std::function<bool()> &body) {
  const pid_t child = fork();
  if (child != 0)
    return child;
  alarm(60);
  try {
    _exit(body() ? 0 : 1);
  } catch (const std::exception &) {
    _exit(2);
  }
}

bool childSucceeds(int child) {
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

} // namespace fusec::test
