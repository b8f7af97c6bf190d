// A Program's variants: gathering them, storing them, and choosing one.
#include "fusec/program.h"

#include "runtime/core/errors.h"
#include "runtime/io/files.h"
#include "runtime/program/executable.h"
#include "runtime/program/program_file.h"
#include "runtime/program/validate.h"

#include <algorithm>
#include <map>
#include <mutex>

namespace fusec {
namespace {

rt::Parameter typeOf(const Program::Argument &argument) {
  const auto *view = std::get_if<Program::View>(&argument);
  return view ? rt::Parameter{view->dtype, view->shape} : rt::Parameter{.scalar = true};
}

/// Any number will do for a scalar.
bool sameType(const rt::Parameter &a, const rt::Parameter &b) {
  return a.scalar == b.scalar && (a.scalar || (a.dtype == b.dtype && a.shape == b.shape));
}

bool takes(const rt::Parameter &parameter, const Program::Argument &argument) {
  const auto *view = std::get_if<Program::View>(&argument);
  return view
             ? !parameter.scalar && view->dtype == parameter.dtype && view->shape == parameter.shape
             : parameter.scalar;
}

} // namespace

struct Program::State {
  static Program of(const rt::Plans &plans) {
    Program whole(plans.front());
    if (plans.size() > 1)
      for (const auto &plan : plans)
        whole.state_->variants.emplace_back(plan);
    return whole;
  }

  std::shared_ptr<const rt::Plan> plan;
  /// Empty if there is only one.
  std::vector<Program> variants;
  std::mutex mutex;
  std::map<const rt::Backend *, std::shared_ptr<const rt::Executable>> executables;
};

Program::Program(std::shared_ptr<const rt::Plan> plan) : state_(std::make_shared<State>()) {
  state_->plan = std::move(plan);
}

const std::shared_ptr<const rt::Plan> &Program::plan() const { return state_->plan; }

std::shared_ptr<const rt::Executable> Program::executable(Device device) const {
  const std::scoped_lock lock(state_->mutex);
  auto &loaded = state_->executables[&device.backend()];
  if (!loaded)
    loaded = std::make_shared<const rt::Executable>(plan(), device);
  return loaded;
}

std::vector<Program> Program::variants() const {
  return state_->variants.empty() ? std::vector{*this} : state_->variants;
}

Program Program::merge(const std::vector<Program> &programs) {
  rt::Plans plans;
  std::map<std::string, std::shared_ptr<const rt::Kernel>> kernels;
  for (const Program &program : programs) {
    for (const Program &variant : program.variants()) {
      rt::Plan plan = *variant.plan();
      auto isTwin = [&](const auto &other) {
        return other->kind == plan.kind && other->arch == plan.arch &&
               std::ranges::equal(other->parameters, plan.parameters, sameType);
      };
      if (std::ranges::any_of(plans, isTwin))
        rt::usageError("{} is given twice for {} on {}, and a run could not tell the two apart.",
                       plan.name, rt::formatTypes(plan.parameters), variant.target());
      for (auto &kernel : plan.kernels)
        kernel = kernels.try_emplace(kernel->key, kernel).first->second;
      plans.push_back(std::make_shared<const rt::Plan>(std::move(plan)));
    }
  }
  if (plans.empty())
    rt::usageError("a Program needs at least one set of arguments, and one target.");
  return State::of(plans);
}

Program Program::select(const std::vector<Argument> &arguments, Device device) const {
  if (state_->variants.empty())
    return *this;
  const Program *best = nullptr;
  for (const Program &variant : state_->variants) {
    const rt::Plan &plan = *variant.plan();
    if (std::ranges::equal(plan.parameters, arguments, takes) &&
        (!best || plan.arch > best->plan()->arch) && rt::runsOn(plan, rt::targetOf(device)))
      best = &variant;
  }
  if (best)
    return *best;

  std::vector<rt::Parameter> given;
  std::ranges::transform(arguments, std::back_inserter(given), typeOf);
  std::string held;
  for (const Program &variant : state_->variants)
    held +=
        fmt::format("\n  {} on {}", rt::formatTypes(variant.plan()->parameters), variant.target());
  const rt::Target &target = rt::targetOf(device);
  rt::usageError("{} has no variant for {} on {}. Compile one. It has:{}", name(),
                 rt::formatTypes(given), rt::targetName(target.kind, target.arch), held);
}

Program Program::load(const std::string &path) {
  const std::string bytes = rt::readFile(path);
  try {
    return from_bytes(bytes);
  } catch (const Error &error) {
    rt::usageError("{}: {}", path, error.what());
  }
}

Program Program::from_bytes(std::string_view bytes) { return State::of(rt::decodePlans(bytes)); }

void Program::save(const std::string &path) const { rt::writeFile(path, to_bytes()); }

std::string Program::to_bytes() const {
  rt::Plans plans;
  for (const Program &variant : variants())
    plans.push_back(variant.plan());
  return rt::encodePlans(plans);
}

} // namespace fusec
