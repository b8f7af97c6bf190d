// Module: calling text in the fuse dialect, or a Program, on arrays.
#include "compiler/api/call.h"
#include "compiler/api/launch.h"
#include "compiler/api/tracer.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/creation.h"
#include "fusec/debug.h"
#include "fusec/function.h"
#include "runtime/core/shapes.h"

#include <algorithm>

namespace fusec {
namespace {

constexpr size_t kMaxLayouts = 1024;

std::string describe(const compiler::Declared &declared) {
  if (declared.scalar)
    return "a number";
  Shape shape = declared.shape;
  std::replace(shape.begin(), shape.end(), int64_t{-1}, fuse::kUnknown);
  return fmt::format("{} of shape {}", name(declared.dtype), fuse::shapeText(shape));
}

/// The parameter for an argument, which must be what was declared.
rt::Parameter bind(const compiler::Declared &declared, const Argument &argument, size_t position) {
  if (std::holds_alternative<Fixed>(argument))
    api::fail("argument {} is Fixed, which only a traced function takes.", position);
  rt::Parameter given = api::expectedParameter(argument);
  if (declared.scalar && given.scalar)
    return api::scalarParameter(declared.dtype);
  auto agree = [](int64_t wanted, int64_t extent) { return wanted == -1 || wanted == extent; };
  if (declared.scalar || given.scalar || declared.dtype != given.dtype ||
      !std::ranges::equal(declared.shape, given.shape, agree))
    api::fail("argument {} must be {}, but is {}.", position, describe(declared),
              describe({given.dtype, given.shape, given.scalar}));
  return given;
}

std::vector<rt::Parameter> bindTo(const std::vector<compiler::Declared> &declared,
                                  const std::vector<Argument> &arguments) {
  if (arguments.size() != declared.size())
    api::fail("the function takes {} arguments, not {}.", declared.size(), arguments.size());
  std::vector<rt::Parameter> parameters;
  for (size_t i = 0; i < arguments.size(); ++i)
    parameters.push_back(bind(declared[i], arguments[i], i));
  return parameters;
}

bool suits(const rt::Parameter &given, const rt::Parameter &planned) {
  return rt::sameLayout(given.shape, given.strides, planned.strides) &&
         given.alignment >= planned.alignment;
}

} // namespace

struct Module::State {
  /// A saved Program's variant for some arguments, and their parameters.
  struct Bound {
    std::optional<Program> variant;
    std::vector<rt::Parameter> parameters;
  };

  [[nodiscard]] Bound bindAll(const std::vector<Argument> &arguments) const {
    if (!program)
      return {{}, bindTo(signature.arguments, arguments)};
    std::vector<Program::Argument> types;
    for (const Argument &argument : arguments) {
      const bool isArray =
          std::holds_alternative<Array>(argument) || std::holds_alternative<Spec>(argument);
      const rt::Parameter given = isArray ? api::expectedParameter(argument) : rt::Parameter();
      types.push_back(isArray ? Program::Argument(Program::View{nullptr, given.dtype, given.shape})
                              : Scalar(0));
    }
    const Program variant = program->select(types, api::deviceOf(arguments));
    std::vector<compiler::Declared> declared;
    for (const rt::Parameter &parameter : variant.plan()->parameters)
      declared.push_back({parameter.dtype, parameter.shape, parameter.scalar});
    return {variant, bindTo(declared, arguments)};
  }

  api::ExecutablePtr executableFor(const Bound &bound, Device device) {
    if (bound.variant)
      return bound.variant->executable(device);
    api::Key key;
    key << api::compilerOptions();
    key << &device.backend();
    for (const rt::Parameter &parameter : bound.parameters)
      key << parameter;
    return executables.get(key, [&] {
      return std::make_shared<rt::Executable>(api::planFor(text, bound.parameters, device), device);
    });
  }

  /// With a Program, it has only the name, and there is no text.
  compiler::Signature signature;
  std::optional<Program> program;
  compiler::Text text;
  api::Cache<rt::Executable> executables{kMaxLayouts};
};

Module Module::parse(std::string text, std::string path, std::string entry) {
  auto state = std::make_shared<State>();
  state->text = {std::move(text), std::move(path), std::move(entry)};
  state->signature = compiler::signatureOf(state->text);
  return Module(std::move(state));
}

Module::Module(const Program &program) : state_(std::make_shared<State>()) {
  state_->program = program;
  state_->signature.name = program.name();
}

Program Module::program(const std::vector<Argument> &arguments, Location here) const {
  const api::Call call(state_->signature.name, here);
  const auto [variant, parameters] = state_->bindAll(arguments);
  return variant ? *variant
                 : Program(api::planFor(state_->text, parameters, api::deviceOf(arguments)));
}

std::vector<Array> Module::operator()(const std::vector<Argument> &arguments, Location here) const {
  const api::Call call(state_->signature.name, here);
  if (api::Tracer::current())
    api::fail("a Module cannot be part of a function that jit traces. Call it outside.");
  api::requireNoSpec(arguments);
  const State::Bound bound = state_->bindAll(arguments);
  const std::vector<rt::Parameter> &given = bound.parameters;
  const api::ExecutablePtr executable = state_->executableFor(bound, api::deviceOf(arguments));
  const rt::Plan &plan = executable->plan();

  std::vector<const Array *> arrays;
  std::vector<size_t> positions;
  std::vector<Scalar> scalars;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (const auto *number = std::get_if<Scalar>(&arguments[i])) {
      scalars.push_back(api::convertNumber(*number, given[i].dtype));
    } else {
      arrays.push_back(&std::get<Array>(arguments[i]));
      positions.push_back(i);
    }
  }

  // An array that the plan cannot take as it lies goes in as a copy.
  api::Few<api::Placed> placed = api::place(arrays);
  std::vector<std::optional<Array>> copies(arguments.size());
  for (size_t k = 0; k < placed.size(); ++k) {
    const size_t i = positions[k];
    const bool written = std::ranges::any_of(
        plan.results, [&](const rt::Result &result) { return result.into == static_cast<int>(i); });
    if (written && !arrays[k]->is_writable())
      api::fail("argument {} is read-only, but the function writes to it. Pass a copy().", i);
    const bool aliased = written && std::ranges::any_of(placed, [&](const api::Placed &other) {
                           return &other != &placed[k] && other.overlaps(placed[k]);
                         });
    if (suits(given[i], plan.parameters[i]) && !aliased)
      continue;
    placed[k] = api::place(std::array{&std::as_const(copies[i].emplace(copy(*arrays[k])))}).front();
    if (!suits(placed[k].parameter(), plan.parameters[i]))
      api::fail("argument {} must have the strides {} that the program was compiled for, and "
                "overlap no other.",
                i, fuse::shapeText(plan.parameters[i].strides));
  }

  std::vector<Array> results = api::launch(*executable, placed, scalars);
  for (size_t k = 0; k < results.size(); ++k) {
    if (const std::optional<int> into = plan.results[k].into; into && copies[*into]) {
      const auto &original = std::get<Array>(arguments[*into]);
      assign(original, results[k]);
      eval(original);
      results[k] = original;
    }
  }
  return results;
}

} // namespace fusec
