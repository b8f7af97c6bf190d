// What is said of each step, and the text that lists it.
#include "runtime/explain/explain.h"

#include "runtime/core/shapes.h"
#include "runtime/core/steps.h"
#include "runtime/device/faults.h"

#include <fmt/format.h>

#include <ostream>

namespace fusec {
namespace rt {
namespace {

std::string formatSeconds(double seconds) {
  return seconds < 1e-3 ? fmt::format("{:.1f} us", seconds * 1e6)
                        : fmt::format("{:.2f} ms", seconds * 1e3);
}

std::string titleOf(size_t number, const Program::Step &step) {
  std::string text = fmt::format("{}. ", number);
  if (step.kernel.empty())
    text += step.library.empty() ? "on the interpreter" : "a call to " + step.library;
  else
    text += fmt::format("{}: grid {}, block {}", step.kernel, formatExtents(step.grid),
                        formatExtents(step.block));
  if (step.cluster > 1)
    text += fmt::format(", cluster {}", step.cluster);
  if (step.shared_bytes > 0)
    text += ", " + formatBytes(step.shared_bytes) + " shared";
  return text;
}

Rows rowsOf(const Program::Step &step, const Observation &seen) {
  std::vector<std::string> times;
  if (step.modelled_seconds > 0)
    times.push_back(formatSeconds(step.modelled_seconds) + " modelled");
  if (seen.seconds)
    times.push_back(formatSeconds(*seen.seconds) + " measured");
  Rows rows{{"computes", step.computes},
            {"from", fmt::format("{}", fmt::join(step.lines, ", "))},
            {"schedule", step.schedule},
            {"moves", fmt::format("{} read, {} written", formatBytes(step.bytes_read),
                                  formatBytes(step.bytes_written))},
            {"cut", step.cut},
            {"registers", seen.registers > 0   ? std::to_string(seen.registers)
                          : step.registers > 0 ? fmt::format("at most {}", step.registers)
                                               : ""},
            {"time", fmt::format("{}", fmt::join(times, ", "))}};
  std::erase_if(rows, [](const auto &row) { return row.second.empty(); });
  return rows;
}

/// `next` is the position of the first among the account's steps.
std::string listSteps(const Account &account, std::span<const Step> steps, size_t &next,
                      const std::string &indent) {
  std::string text;
  const auto nest = [&](std::string_view heading, std::span<const Step> inner) {
    text +=
        fmt::format("{}{}:\n{}", indent, heading, listSteps(account, inner, next, indent + "  "));
  };
  for (const Step &step : steps) {
    if (const auto *loop = std::get_if<Loop>(&step.work)) {
      nest(fmt::format("{} times", loop->count), loop->steps);
    } else if (const auto *branch = std::get_if<Branch>(&step.work)) {
      nest("if the condition holds", branch->steps);
      nest("otherwise", branch->otherwise);
    } else if (const auto *repeated = std::get_if<While>(&step.work)) {
      nest("while the condition holds", repeated->steps);
    } else {
      const auto &[title, rows] = account.steps[next++];
      text += indent + title + '\n';
      for (const auto &[label, value] : rows)
        text += fmt::format("{}   {:<9} {}\n", indent, label, value);
    }
  }
  return text;
}

std::string listTemporaries(const Dataflow &dataflow) {
  const std::vector<std::string> names = namesOf(dataflow);
  std::string text;
  for (size_t i = 0; i < names.size(); ++i)
    if (const auto &[buffer, writers, readers, last] = dataflow.arrays[i];
        buffer.space == Space::Arena && !writers.empty())
      text +=
          fmt::format("     {:<9} {} of {}, from step {} to step {}\n", names[i],
                      formatBytes(buffer.bytes), name(buffer.dtype), writers.front() + 1, last + 1);
  return text.empty() ? "" : "  temporaries:\n" + text;
}

} // namespace

Explanation explain(const Program &program, const Observations &observations) {
  Account account{.dataflow = dataflowOf(*program.plan())};
  int64_t moved = 0;
  for (const Program::Step &step : program.steps()) {
    const size_t position = account.steps.size();
    account.steps.push_back(
        {titleOf(position + 1, step),
         rowsOf(step, observations.empty() ? Observation() : observations[position])});
    for (const int64_t bytes : {step.bytes_read, step.bytes_written})
      moved = cappedFma(step.runs, bytes, moved);
  }
  const size_t kernels = program.plan()->kernels.size();
  account.headline = fmt::format("{} for {}: {} kernel{}, {} launch{}, {} moved, {} of temporaries",
                                 program.name(), program.target(), kernels, kernels == 1 ? "" : "s",
                                 program.launches(), program.launches() == 1 ? "" : "es",
                                 formatBytes(moved), formatBytes(program.temporary_bytes()));
  size_t next = 0;
  return {account.headline + '\n' + listSteps(account, program.plan()->steps, next, "  ") +
              listTemporaries(account.dataflow),
          drawAsDot(account), drawAsHtml(account)};
}

} // namespace rt

Explanation &Explanation::operator+=(const Explanation &more) {
  text += more.text;
  dot += more.dot;
  html += more.html;
  return *this;
}

std::ostream &operator<<(std::ostream &stream, const Explanation &explanation) {
  return stream << explanation.text;
}

} // namespace fusec
