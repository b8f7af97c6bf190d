// The public face of a plan: describing it, saving it, and running it on memory that is checked.
#include "fusec/program.h"

#include "runtime/core/errors.h"
#include "runtime/core/shapes.h"
#include "runtime/core/steps.h"
#include "runtime/io/files.h"
#include "runtime/program/executable.h"
#include "runtime/program/program_file.h"
#include "runtime/program/validate.h"

#include <algorithm>
#include <list>
#include <mutex>

namespace fusec {
namespace {

/// Turns what a caller passed into what an Executable takes, refusing all that was not planned for.
class Binding {
public:
  Binding(const rt::Plan &plan, const std::vector<Program::Argument> &given,
          const std::vector<Program::View> &outputs)
      : arguments(plan.parameters.size()), plan_(plan) {
    const auto separate = std::ranges::count(plan.results, std::optional<int>(), &rt::Result::into);
    if (given.size() != plan.parameters.size() || std::ssize(outputs) != separate)
      rt::usageError("{} takes {} arguments and {} outputs, but got {} and {}", plan.name,
                     plan.parameters.size(), separate, given.size(), outputs.size());
    for (int index = 0; index < std::ssize(given); ++index)
      bindArgument(index, given[index]);
    int index = 0;
    for (const rt::Result &result : plan.results)
      results.push_back(result.into ? nullptr : bindOutput(index++, result, outputs));
    refuseOverlap();
  }

  std::vector<uint64_t> arguments;
  std::vector<void *> results;

private:
  struct Operand {
    const char *role;
    int index;
    bool written;
    uint64_t begin = 0;
    uint64_t end = 0;
  };

  template <class... Ts>
  [[noreturn]] void refuse(const Operand &operand, fmt::format_string<Ts...> format,
                           Ts &&...values) const {
    rt::usageError("{}: {} {} {}", plan_.name, operand.role, operand.index,
                   fmt::vformat(format, fmt::make_format_args(values...)));
  }

  void bindArgument(int index, const Program::Argument &given) {
    const rt::Parameter &parameter = plan_.parameters[index];
    const Operand operand{"argument", index,
                          std::ranges::count(plan_.results, index, &rt::Result::into) > 0};
    const auto *scalar = std::get_if<Scalar>(&given);
    if (parameter.scalar != (scalar != nullptr))
      refuse(operand, "must be a {}", parameter.scalar ? "Scalar" : "View of device memory");
    if (!scalar) {
      const auto &view = std::get<Program::View>(given);
      arguments[index] = reinterpret_cast<uint64_t>(bindView(operand, view, parameter));
      return;
    }
    if (is_complex(scalar->dtype()) && !is_complex(parameter.dtype))
      refuse(operand, "is complex, which {} cannot hold", name(parameter.dtype));
    // As in the array API, a number takes a float's type, but must fit an integer's exactly.
    const Scalar value = scalar->astype(parameter.dtype);
    if (!is_float(real_dtype(parameter.dtype)) && value.as<double>() != scalar->as<double>())
      refuse(operand, "is {}, which {} cannot hold", scalar->as<double>(), name(parameter.dtype));
    arguments[index] = value.bits();
    rt::appendImaginaryPart(arguments, value);
  }

  void *bindOutput(int index, const rt::Result &result, const std::vector<Program::View> &outputs) {
    return bindView({"output", index, true}, outputs[index],
                    {result.dtype, result.shape, rt::rowMajorStrides(result.shape)});
  }

  void *bindView(Operand operand, const Program::View &view, const rt::Parameter &planned) {
    if (view.dtype != planned.dtype || view.shape != planned.shape)
      refuse(operand, "is {} {}, but the program was compiled for {} {}. Compile it for this type.",
             name(view.dtype), rt::formatShape(view.shape), name(planned.dtype),
             rt::formatShape(planned.shape));
    const Strides strides = view.strides.empty() ? rt::rowMajorStrides(view.shape) : view.strides;
    if (!rt::sameLayout(view.shape, strides, planned.strides))
      refuse(operand, "has strides {}, but the program was compiled for {}",
             rt::formatShape(strides), rt::formatShape(planned.strides));
    const rt::AddressSpan span = rt::addressSpan(planned.dtype, planned.shape, planned.strides);
    if (span.bytes() == 0)
      return view.data;
    if (!view.data)
      refuse(operand, "is null");
    if (rt::alignmentOf(view.data, planned.alignment) != planned.alignment)
      refuse(operand, "is at {}, but must be aligned to {} bytes", view.data, planned.alignment);
    operand.begin = reinterpret_cast<uint64_t>(view.data) + span.begin;
    operand.end = operand.begin + span.bytes();
    operands_.push_back(operand);
    return view.data;
  }

  void refuseOverlap() const {
    for (const Operand &one : operands_)
      if (one.written)
        for (const Operand &other : operands_)
          if (&one != &other && one.begin < other.end && other.begin < one.end)
            refuse(one, "is written, and overlaps {} {}. Give it memory of its own.", other.role,
                   other.index);
  }

  const rt::Plan &plan_;
  std::vector<Operand> operands_;
};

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

struct Program::State {
  std::shared_ptr<const rt::Plan> plan;
  std::mutex mutex;
  std::list<rt::Executable> executables;

  const rt::Executable &executableFor(Device device) {
    const std::scoped_lock lock(mutex);
    const auto found = std::ranges::find(executables, device, &rt::Executable::device);
    return found != executables.end() ? *found : executables.emplace_back(plan, device);
  }
};

Program::Program(std::shared_ptr<const rt::Plan> plan) : state_(std::make_shared<State>()) {
  state_->plan = std::move(plan);
}

const std::shared_ptr<const rt::Plan> &Program::plan() const { return state_->plan; }

Program Program::load(const std::string &path) {
  const std::string bytes = rt::readFile(path);
  try {
    return from_bytes(bytes);
  } catch (const Error &error) {
    rt::usageError("{}: {}", path, error.what());
  }
}

Program Program::from_bytes(std::string_view bytes) {
  return Program(std::make_shared<const rt::Plan>(rt::decodePlan(bytes)));
}

void Program::save(const std::string &path) const { rt::writeFile(path, to_bytes()); }

std::string Program::to_bytes() const { return rt::encodePlan(*plan()); }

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

void Program::run(const std::vector<Argument> &arguments, const std::vector<View> &outputs,
                  const Stream &stream) const {
  const Binding binding(*plan(), arguments, outputs);
  state_->executableFor(stream.device()).run(binding.arguments, binding.results, stream);
}

} // namespace fusec
