// The process's settings, its counters and its log.
#include "fusec/settings.h"

#include "compiler/python/objects.h"
#include "fusec/log.h"

#include <nanobind/stl/string.h>

namespace fusec::python {
namespace {

nb::dict currentSettings() {
  const Settings &now = *compute([] { return &settings(); });
  nb::dict all;
#define FUSEC_ROW(type, member, ...) all[#member] = now.member;
  FUSEC_SETTINGS(FUSEC_ROW)
#undef FUSEC_ROW
  return all;
}

/// The package has checked the names and the types.
void changeSettings(const nb::dict &changes) {
  Settings wanted = settings();
#define FUSEC_ROW(type, member, ...)                                                               \
  if (changes.contains(#member))                                                                   \
    wanted.member = nb::cast<type>(changes[#member]);
  FUSEC_SETTINGS(FUSEC_ROW)
#undef FUSEC_ROW
  compute([&] { configure(wanted); });
}

using Line = std::pair<LogLevel, std::string>;

int deliver(void *queued) {
  const std::unique_ptr<Line> line(static_cast<Line *>(queued));
  try {
    fromPackage("fusec._settings", "deliver")(static_cast<int>(line->first),
                                              nb::bytes(line->second.data(), line->second.size()));
  } catch (nb::python_error &error) {
    error.discard_as_unraisable("fusec's log");
  }
  return 0;
}

/// A thread may log while it holds a lock for which the owner of the GIL is waiting, so the line is
/// left for Python's main thread. If too many are waiting there, it is lost.
void queueLine(LogLevel level, std::string_view message) {
  auto *line = new Line(level, message);
  if (!Py_IsInitialized() || Py_AddPendingCall(deliver, line) != 0)
    delete line;
}

} // namespace

void bindSettings(nb::module_ &module) {
  nb::class_<Stats>(module, "Stats", "Counts since the process started.")
      .def_ro("kernels_compiled", &Stats::kernels_compiled)
      .def_ro("disk_hits", &Stats::disk_hits)
      .def_ro("launches", &Stats::launches)
      .def_ro("replays", &Stats::replays)
      .def_ro("fallbacks", &Stats::fallbacks)
      .def("__repr__",
           showing("kernels_compiled", "disk_hits", "launches", "replays", "fallbacks"));
  module.def("stats", stats);
  module.def("settings", currentSettings);
  module.def("configure", changeSettings);
  module.def("redirect_log", [](bool toPython) { set_log_sink(toPython ? queueLine : LogSink()); });
}

} // namespace fusec::python
