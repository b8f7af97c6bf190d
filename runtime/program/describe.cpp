// What a Program says of itself.
#include "fusec/program.h"

#include "runtime/core/shapes.h"
#include "runtime/core/steps.h"
#include "runtime/program/validate.h"

#include <fmt/format.h>

namespace fusec {
namespace {

std::string formatExtents(const std::array<uint32_t, 3> &extents) {
  if (extents[2] != 1)
    return fmt::format("{}x{}x{}", extents[0], extents[1], extents[2]);
  return extents[1] != 1 ? fmt::format("{}x{}", extents[0], extents[1])
                         : std::to_string(extents[0]);
}

/// For a step that holds no others.
Program::Step describe(const rt::Plan &plan, const rt::Step &planned) {
  const auto &[work, note] = planned;
  Program::Step step{.computes = note.computes,
                     .schedule = note.schedule,
                     .cut = note.cut,
                     .lines = note.lines,
                     .bytes_read = note.bytesRead,
                     .bytes_written = note.bytesWritten};
  if (const auto *launch = std::get_if<rt::Launch>(&work)) {
    step.kernel = plan.kernels[launch->kernel]->name;
    step.grid = launch->grid;
    step.block = launch->block;
    step.cluster = launch->cluster;
    step.shared_bytes = launch->sharedBytes;
  } else if (std::holds_alternative<rt::MatrixProduct>(work)) {
    step.library = plan.kind == rt::TargetKind::Cuda ? "cuBLASLt" : "the runtime's gemm";
  }
  return step;
}

std::string explainStep(int number, const Program::Step &step, const std::string &indent) {
  std::string text = fmt::format("{}{}. ", indent, number);
  if (step.kernel.empty())
    text += step.library.empty() ? "on the interpreter" : "a call to " + step.library;
  else
    text += fmt::format("{}: grid {}, block {}", step.kernel, formatExtents(step.grid),
                        formatExtents(step.block));
  if (step.cluster > 1)
    text += fmt::format(", cluster {}", step.cluster);
  if (step.shared_bytes > 0)
    text += ", " + rt::formatBytes(step.shared_bytes) + " shared";
  text += '\n';
  std::string lines;
  for (const std::string &line : step.lines)
    lines += (lines.empty() ? "" : ", ") + line;
  const std::pair<std::string_view, std::string> rows[] = {
      {"computes", step.computes},
      {"from", lines},
      {"schedule", step.schedule},
      {"moves", fmt::format("{} read, {} written", rt::formatBytes(step.bytes_read),
                            rt::formatBytes(step.bytes_written))},
      {"cut", step.cut}};
  for (const auto &[label, value] : rows)
    if (!value.empty())
      text += fmt::format("{}   {:<9} {}\n", indent, label, value);
  return text;
}

/// `count` is how many steps have been numbered.
std::string explainSteps(const rt::Plan &plan, std::span<const rt::Step> steps, int &count,
                         const std::string &indent) {
  std::string text;
  const auto nest = [&](std::string_view heading, std::span<const rt::Step> inner) {
    text +=
        fmt::format("{}{}:\n{}", indent, heading, explainSteps(plan, inner, count, indent + "  "));
  };
  for (const rt::Step &step : steps) {
    if (const auto *loop = std::get_if<rt::Loop>(&step.work)) {
      nest(fmt::format("{} times", loop->count), loop->steps);
    } else if (const auto *branch = std::get_if<rt::Branch>(&step.work)) {
      nest("if the condition holds", branch->steps);
      nest("otherwise", branch->otherwise);
    } else if (const auto *repeated = std::get_if<rt::While>(&step.work)) {
      nest("while the condition holds", repeated->steps);
    } else {
      text += explainStep(++count, describe(plan, step), indent);
    }
  }
  return text;
}

} // namespace

const std::string &Program::name() const { return plan()->name; }

std::string Program::target() const { return rt::targetName(plan()->kind, plan()->arch); }

std::vector<Program::Parameter> Program::parameters() const {
  std::vector<Parameter> all;
  for (const rt::Parameter &one : plan()->parameters)
    all.push_back({one.dtype, one.shape, one.strides, one.alignment, one.scalar});
  return all;
}

std::vector<Program::Result> Program::results() const {
  std::vector<Result> all;
  for (const rt::Result &one : plan()->results)
    all.push_back({one.dtype, one.shape, one.into});
  return all;
}

std::vector<Program::Kernel> Program::kernels() const {
  std::vector<Kernel> all;
  for (const auto &one : plan()->kernels)
    all.push_back({one->name, plan()->kind == rt::TargetKind::Cuda ? one->code : ""});
  return all;
}

std::vector<Program::Step> Program::steps() const {
  std::vector<Step> all;
  rt::forEachStep(plan()->steps, [&](const rt::Step &step, int64_t runs) {
    all.emplace_back(describe(*plan(), step)).runs = runs;
  });
  return all;
}

int64_t Program::launches() const {
  int64_t total = 0;
  rt::forEachStep(plan()->steps, [&](const rt::Step &step, int64_t runs) {
    total = rt::cappedFma(runs, !std::holds_alternative<rt::HostCall>(step.work), total);
  });
  return total;
}

int64_t Program::temporary_bytes() const { return plan()->arenaBytes; }

std::string Program::explain() const {
  if (const std::vector<Program> all = variants(); all.size() > 1) {
    std::string text;
    for (const Program &variant : all)
      text += fmt::format("{}On {}:\n{}", text.empty() ? "" : "\n",
                          rt::formatTypes(variant.plan()->parameters), variant.explain());
    return text;
  }
  int64_t moved = 0;
  for (const Step &step : steps())
    for (const int64_t bytes : {step.bytes_read, step.bytes_written})
      moved = rt::cappedFma(step.runs, bytes, moved);
  int count = 0;
  const size_t kernelCount = plan()->kernels.size();
  return fmt::format("{} for {}: {} kernel{}, {} launch{}, {} moved, {} of temporaries\n{}", name(),
                     target(), kernelCount, kernelCount == 1 ? "" : "s", launches(),
                     launches() == 1 ? "" : "es", rt::formatBytes(moved),
                     rt::formatBytes(temporary_bytes()),
                     explainSteps(*plan(), plan()->steps, count, "  "));
}

} // namespace fusec
