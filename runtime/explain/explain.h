// A plan, put into words and pictures.
#pragma once

#include "fusec/program.h"
#include "runtime/program/executable.h"

namespace fusec::rt {

/// What only a device can say of a step.
struct Observation {
  /// Those that it really takes, or 0.
  int registers = 0;
  /// Of one launch; nothing if it was not run.
  std::optional<double> seconds;
};
/// One for each step that holds no others, in order; or none.
using Observations = std::vector<Observation>;

/// With `arguments`, which are as Executable::run takes them, it times the steps. It writes to
/// none.
Observations observe(const Executable &executable,
                     std::optional<std::span<const uint64_t>> arguments);

/// How arrays pass between the steps, which are numbered as Observations are.
struct Dataflow {
  struct Array {
    Buffer buffer;
    /// The steps that write it and that read it.
    std::vector<int> writers, readers;
    /// The last during which it must stay, which may be the end of a loop.
    int last = 0;
  };
  /// A place in the arena appears once for each temporary that lives there.
  std::vector<Array> arrays;
};
Dataflow dataflowOf(const Plan &plan);
/// "argument 0", "result 1" or "t2".
std::vector<std::string> namesOf(const Dataflow &dataflow);

/// A label and its text for each thing that is said of a step.
using Rows = std::vector<std::pair<std::string_view, std::string>>;

struct Account {
  std::string headline;
  struct Step {
    std::string title;
    Rows rows;
  };
  std::vector<Step> steps;
  Dataflow dataflow;
};
std::string drawAsDot(const Account &account);
std::string drawAsHtml(const Account &account);

Explanation explain(const Program &program, const Observations &observations = {});

} // namespace fusec::rt
