// Living with the Python interpreter: its lock, its signals, its exceptions and the user's line.
#pragma once

#include "fusec/binding.h"

#include <nanobind/nanobind.h>

#include <string>

namespace fusec::python {

namespace nb = nanobind;

/// Installs the hooks through which the C++ API sees the interpreter.
void joinInterpreter();

/// A thread that asks for the GIL while the interpreter exits never returns from these two.
class WithoutGil {
public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  ~WithoutGil();
  WithoutGil(const WithoutGil &) = delete;
  WithoutGil &operator=(const WithoutGil &) = delete;

private:
  PyThreadState *state_;
};

class WithGil {
public:
  WithGil();
  ~WithGil() { PyGILState_Release(state_); }
  WithGil(const WithGil &) = delete;
  WithGil &operator=(const WithGil &) = delete;

private:
  PyGILState_STATE state_;
};

/// While it lives, calls of the C++ API carry the innermost Python line outside the package.
class UserLine {
public:
  UserLine();
  ~UserLine();
  UserLine(const UserLine &) = delete;
  UserLine &operator=(const UserLine &) = delete;

private:
  SourceLine outer_;
};

/// Runs calls of the C++ API. Nearly any of them may compile, or wait for a thread that needs the
/// GIL, so `action` runs without it and must touch no Python object.
template <class Action>
auto compute(Action action) {
  const UserLine line;
  const WithoutGil released;
  return action();
}

/// "file:line: " of the innermost Python line outside the package.
std::string userPlace();
[[noreturn]] void refuse(Misuse::Cause cause, const std::string &message);
/// Sets Python's error from the exception that is being handled.
void raiseInPython() noexcept;

/// A name in one of the package's Python modules, which serve all that need not be fast.
nb::object fromPackage(const char *module, const char *name);

} // namespace fusec::python
