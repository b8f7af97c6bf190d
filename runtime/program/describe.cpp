// What a Program says of itself.
#include "fusec/program.h"

#include "runtime/core/steps.h"
#include "runtime/explain/explain.h"
#include "runtime/program/validate.h"

#include <fmt/format.h>

namespace fusec {
namespace {

/// For a step that holds no others.
Program::Step describe(const rt::Plan &plan, const rt::Step &planned) {
  const auto &[work, note] = planned;
  Program::Step step{.computes = note.computes,
                     .schedule = note.schedule,
                     .cut = note.cut,
                     .lines = note.lines,
                     .bytes_read = note.bytesRead,
                     .bytes_written = note.bytesWritten,
                     .registers = note.registers,
                     .modelled_seconds = static_cast<double>(note.nanoseconds) / 1e9};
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

Explanation Program::explain() const {
  const std::vector<Program> all = variants();
  Explanation whole;
  for (const Program &variant : all) {
    if (all.size() > 1)
      whole.text += fmt::format("{}On {}:\n", whole.text.empty() ? "" : "\n",
                                rt::formatTypes(variant.plan()->parameters));
    whole += rt::explain(variant);
  }
  return whole;
}

} // namespace fusec
