// The scopes that have no object of their own: guards, debugging, and what watches a block.
#include "compiler/python/scopes.h"

#include "compiler/python/objects.h"
#include "fusec/debug.h"
#include "fusec/guards.h"
#include "fusec/interop.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace fusec::python {
namespace {

thread_local std::vector<std::function<void()>> openScopes;

// What a block has seen, once it has ended.
struct Timing {
  std::optional<double> seconds;
};
struct Transfers {
  std::vector<Transfer> transfers;
  std::string summary;
};

/// At its end, `note` copies what the scope has seen.
template <class Scope, class Findings, class Note, class... Arguments>
std::shared_ptr<Findings> watch(Note note, const Arguments &...arguments) {
  auto findings = std::make_shared<Findings>();
  pushScope([findings, note, scope = new Scope(arguments...)] {
    note(*std::unique_ptr<Scope>(scope), *findings);
  });
  return findings;
}

} // namespace

void pushScope(std::function<void()> leave) { openScopes.push_back(std::move(leave)); }

void leaveScope() {
  if (openScopes.empty())
    refuse(Misuse::Cause::Value, "a `with` block must end on the thread on which it began.");
  const std::function<void()> leave = std::move(openScopes.back());
  openScopes.pop_back();
  compute(leave);
}

void bindScopes(nb::module_ &module) {
  nb::enum_<Guard>(module, "Guard")
      .value("widening", Guard::Widening)
      .value("element_access", Guard::ElementAccess);
  module.def("set_guard", set_guard);
  module.def("enter_guard", enterScope<GuardScope, Guard, bool>);
  module.def("enter_exclusive", [] { enterScope<ExclusiveScope>(Location()); });
  module.def("enter_debug", [](bool enabled, bool stopsAtNan) {
    enterScope<DebugScope>(Debugging{enabled, stopsAtNan});
  });
  module.def("enter_profiler_range", enterScope<ProfilerRange, std::string>);
  module.def("enter_no_transfers", enterScope<NoTransferScope>);
  module.def("leave_scope", leaveScope);

  nb::class_<Transfer>(module, "Transfer", "A copy between the host and a device.")
      .def_ro("to_device", &Transfer::to_device)
      .def_ro("bytes", &Transfer::bytes)
      .def_ro("place", &Transfer::place);
  nb::class_<Timing>(module, "TimedRegion", "The time of a `with` block, once it has ended.")
      .def_ro("seconds", &Timing::seconds);
  nb::class_<Transfers>(module, "Transfers", "Those of a `with` block, once it has ended.")
      .def_ro("transfers", &Transfers::transfers, nb::rv_policy::copy)
      .def_ro("summary", &Transfers::summary);
  module.def("enter_timed_region", [](const std::string &name) {
    auto note = [](const TimedRegion &region, Timing &seen) { seen.seconds = region.seconds(); };
    return watch<TimedRegion, Timing>(note, name);
  });
  module.def("enter_transfers", [] {
    return watch<TransferScope, Transfers>([](const TransferScope &scope, Transfers &seen) {
      seen = {scope.transfers(), scope.summary()};
    });
  });
}

} // namespace fusec::python
