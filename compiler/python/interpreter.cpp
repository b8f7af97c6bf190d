// The GIL at exit, Ctrl-C, Python's frames as source lines, and errors as Python's exceptions.
#include "compiler/python/interpreter.h"

#include "fusec/settings.h"
#include <unistd.h>

#include <chrono>
#include <future>
#include <thread>
#include <unordered_map>
#include <utility>

namespace fusec::python {
namespace {

constexpr std::chrono::milliseconds kSignalPeriod(20);

thread_local SourceLine currentLine;

/// An exiting interpreter ends such a thread by unwinding it, which would abort in a destructor.
template <class Take>
auto takeGil(Take take) {
  try {
    return take();
  } catch (...) {
    while (true)
      pause();
  }
}

/// The name of a file of the user's, or null for one of the package's.
const char *userFile(nb::handle name) {
  // Each key is kept alive, and with it the text that it maps to.
  static auto &known = *new std::unordered_map<PyObject *, const char *>;
  if (const auto found = known.find(name.ptr()); found != known.end())
    return found->second;
  const auto folder = nb::cast<nb::str>(fromPackage("fusec.exceptions", "_PACKAGE_FOLDER"));
  const nb::object bytes = nb::steal(PyUnicode_EncodeFSDefault(name.ptr()));
  if (!bytes.is_valid())
    throw nb::python_error();
  const char *text = PyBytes_AsString(bytes.inc_ref().ptr());
  const bool ours = nb::cast<bool>(name.attr("startswith")(folder));
  return known[name.inc_ref().ptr()] = ours ? nullptr : text;
}

SourceLine findUserLine() {
  static PyObject *const kFileName = PyUnicode_InternFromString("co_filename");
  static PyObject *const kCaller = PyUnicode_InternFromString("f_back");
  nb::object frame = nb::borrow(reinterpret_cast<PyObject *>(PyEval_GetFrame()));
  for (; frame.is_valid() && !frame.is_none(); frame = nb::getattr(frame, kCaller)) {
    auto *raw = reinterpret_cast<PyFrameObject *>(frame.ptr());
    const nb::object code = nb::steal(reinterpret_cast<PyObject *>(PyFrame_GetCode(raw)));
    if (const char *file = userFile(nb::getattr(code, kFileName)))
      return {file, PyFrame_GetLineNumber(raw)};
  }
  return {};
}

/// A job that Ctrl-C left behind must end before the libraries that it runs in are torn down.
void awaitAtExit(std::future<void> job) {
  static auto &abandoned = *new std::vector<std::pair<pid_t, std::future<void>>>;
  std::erase_if(abandoned, [](const auto &entry) {
    return entry.second.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  abandoned.emplace_back(getpid(), std::move(job));
  std::atexit([] {
    for (const auto &[process, result] : abandoned)
      if (process == getpid())
        result.wait();
  });
}

/// Python handles signals on its main thread alone, so that one hands the job on and watches.
void runInterruptibly(std::function<void()> job) {
  if (gettid() != getpid() || !Py_IsInitialized() || settings().threads == 1)
    return job();
  std::packaged_task<void()> task(std::move(job));
  std::future<void> result = task.get_future();
  std::thread worker(std::move(task));
  while (result.wait_for(kSignalPeriod) != std::future_status::ready) {
    const WithGil held;
    if (PyErr_CheckSignals() != 0) {
      worker.detach();
      awaitAtExit(std::move(result));
      throw nb::python_error();
    }
  }
  worker.join();
  result.get();
}

const char *exceptionFor(const Error &error) {
  if (error.kind() != ErrorKind::Usage)
    return error.kind() == ErrorKind::Device ? "DeviceError" : "InternalError";
  const auto *misuse = dynamic_cast<const Misuse *>(&error);
  switch (misuse ? misuse->cause() : Misuse::Cause::Value) {
  case Misuse::Cause::Type:
    return "DTypeError";
  case Misuse::Cause::Index:
    return "IndexingError";
  case Misuse::Cause::Axis:
    return "AxisError";
  case Misuse::Cause::Range:
    return "RangeError";
  case Misuse::Cause::Exchange:
    return "ExchangeError";
  case Misuse::Cause::Value:
    break;
  }
  return "ArgumentError";
}

void raiseError(const Error &error) {
  const nb::object message = nb::steal(PyUnicode_DecodeFSDefault(error.what()));
  try {
    PyErr_SetObject(fromPackage("fusec.exceptions", exceptionFor(error)).ptr(), message.ptr());
  } catch (const nb::python_error &) {
    // Modules cannot be imported late in the exit.
    PyErr_SetObject(PyExc_RuntimeError, message.ptr());
  }
}

} // namespace

void joinInterpreter() {
  set_line_provider([] { return currentLine; });
  set_job_runner(runInterruptibly);
  nb::register_exception_translator([](const std::exception_ptr &thrown, void * /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error &error) {
      raiseError(error);
    }
  });
}

WithoutGil::~WithoutGil() {
  takeGil([this] { PyEval_RestoreThread(state_); });
}

WithGil::WithGil() : state_(takeGil(PyGILState_Ensure)) {}

UserLine::UserLine() : outer_(std::exchange(currentLine, findUserLine())) {}

UserLine::~UserLine() { currentLine = outer_; }

std::string userPlace() {
  const SourceLine line = findUserLine();
  return line.file ? std::string(line.file) + ":" + std::to_string(line.line) + ": " : "";
}

void refuse(Misuse::Cause cause, const std::string &message) {
  throw Misuse(cause, userPlace() + message);
}

void raiseInPython() noexcept {
  try {
    throw;
  } catch (nb::python_error &error) {
    error.restore();
  } catch (const Error &error) {
    raiseError(error);
  } catch (const std::bad_alloc &) {
    PyErr_NoMemory();
  } catch (const std::exception &error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

nb::object fromPackage(const char *module, const char *name) {
  // Importing is slow even where it finds the module, and impossible late in the exit.
  const nb::handle loaded = PyDict_GetItemString(PyImport_GetModuleDict(), module);
  return loaded.is_valid() ? nb::getattr(loaded, name)
                           : nb::getattr(nb::module_::import_(module), name);
}

} // namespace fusec::python
