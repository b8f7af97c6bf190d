// What the runtime's tests share.
#pragma once

#include "fusec/error.h"
#include "fusec/settings.h"
#include "runtime/host/host_abi.h"

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

namespace fusec::test {

/// Whether `call` throws an Error of this kind, whose message has each of the phrases.
testing::AssertionResult fails(ErrorKind kind, const std::function<void()> &call,
                               std::initializer_list<std::string_view> phrases);

/// Gives a test a folder of its own, with the cache in it, and puts the settings back afterwards.
class RuntimeTest : public testing::Test {
protected:
  RuntimeTest();
  ~RuntimeTest() override;

  [[nodiscard]] std::string path(const std::string &name) const { return folder_ + "/" + name; }

  template <class T, class U>
  static void set(T Settings::*member, U value) {
    Settings wanted = settings();
    wanted.*member = value;
    configure(wanted);
  }

private:
  std::string folder_;
  Settings before_ = settings();
};

/// A kernel for a host device, written in C++. This installs the linker that finds it.
std::shared_ptr<const rt::Kernel> kernelAt(rt::HostEntry entry);

/// Runs `body` in a child process, which succeeds if `body` returns true.
int startChild(const std::function<bool()> &body);
bool childSucceeds(int child);

} // namespace fusec::test
