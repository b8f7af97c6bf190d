// Loading a command's program, binding its `?` extents, and choosing what to compile it for.

#include "tools/fusec/subject.h"

#include "compiler/pipeline/pipeline.h"
#include "fusec/debug.h"
#include "fusec/settings.h"
#include "runtime/core/errors.h"
#include "runtime/core/shapes.h"
#include "runtime/device/backend.h"
#include "runtime/io/files.h"
#include "runtime/program/program_file.h"
#include "runtime/program/validate.h"
#include "tools/fusec/numbers.h"

#include <algorithm>
#include <set>

namespace fusec::cli {
namespace {

using compiler::Declared;

Shape parseShape(std::string_view text) {
  Shape shape;
  for (size_t begin = 0; begin <= text.size();) {
    const size_t end = std::min(text.find('x', begin), text.size());
    const auto extent = parseNumber<int64_t>(text.substr(begin, end - begin));
    if (!extent || *extent < 0)
      rt::usageError("--shape {}: a shape is extents joined by x, such as 4096x1000.", text);
    shape.push_back(*extent);
    begin = end + 1;
  }
  return shape;
}

/// As --shape takes it.
std::string shapeText(const Shape &shape) {
  std::string text;
  for (const int64_t extent : shape)
    text += (text.empty() ? "" : "x") + (extent < 0 ? "?" : std::to_string(extent));
  return shape.empty() ? "()" : text;
}

bool isOpen(const Declared &argument) { return std::ranges::count(argument.shape, -1) > 0; }

bool admits(const Declared &argument, const Shape &shape) {
  return std::ranges::equal(argument.shape, shape, [](int64_t declared, int64_t given) {
    return declared < 0 || declared == given;
  });
}

std::string describe(const std::vector<Declared> &arguments) {
  std::vector<std::string> types;
  for (const Declared &argument : arguments)
    types.push_back(fmt::format("{} {}", name(argument.dtype),
                                argument.scalar ? "scalar" : shapeText(argument.shape)));
  return fmt::format("({})", fmt::join(types, ", "));
}

void bindToFiles(std::vector<Declared> &arguments, const std::vector<rt::HostArray> &files,
                 const Request &request, std::string_view advice) {
  const size_t arrays = std::ranges::count(arguments, false, &Declared::scalar);
  if (files.size() != arrays)
    rt::usageError("{} takes {}, which needs {} input files, but got {}.", request.file,
                   describe(arguments), arrays, files.size());
  size_t next = 0;
  for (Declared &argument : arguments) {
    if (argument.scalar)
      continue;
    const Shape &shape = files[next].shape;
    if (!admits(argument, shape))
      rt::usageError("{} has shape {}, but {} takes {} there.{}", request.inputs[next],
                     shapeText(shape), request.file, shapeText(argument.shape), advice);
    argument.shape = shape;
    ++next;
  }
}

/// Gives each --shape to the next argument that has a `?`. One that repeats the shape of an
/// argument without any is accepted too, so that the same options serve text and its saved Program.
void bindToShapes(std::vector<Declared> &arguments, const Request &request,
                  std::string_view advice) {
  const std::string signature = describe(arguments);
  size_t open = std::ranges::count_if(arguments, isOpen);
  if (request.shapes.size() < open)
    rt::usageError("{} takes {}. Give --shape for each argument that has a `?` ({} of them, not "
                   "{}), or a .npy file for each array.",
                   request.file, signature, open, request.shapes.size());
  size_t next = 0;
  for (Declared &argument : arguments) {
    const size_t left = request.shapes.size() - next;
    if (left == 0)
      break;
    const Shape shape = parseShape(request.shapes[next]);
    if (isOpen(argument)) {
      if (!admits(argument, shape))
        break;
      argument.shape = shape;
      --open;
      ++next;
    } else if (left > open && argument.shape == shape) {
      ++next;
    }
  }
  if (next < request.shapes.size())
    rt::usageError("--shape {} does not fit {}, which takes {}.{}", request.shapes[next],
                   request.file, signature, advice);
}

rt::Target targetOfArch(std::string_view arch) {
  const std::optional<int> number = rt::parseArch(arch);
  if (!number)
    rt::usageError("--arch {}: name an architecture such as sm_90.", arch);
  return rt::targetForArch(*number);
}

void bindAll(std::vector<Declared> &arguments, const Request &request,
             const std::vector<rt::HostArray> &files, std::string_view advice) {
  if (!files.empty())
    bindToFiles(arguments, files, request, advice);
  bindToShapes(arguments, request, advice);
}

bool binds(std::vector<Declared> arguments, const Request &request,
           const std::vector<rt::HostArray> &files) {
  try {
    bindAll(arguments, request, files, "");
    return true;
  } catch (const Error &) {
    return false;
  }
}

std::vector<Declared> argumentsOf(const Program &program) {
  std::vector<Declared> arguments;
  for (const rt::Parameter &parameter : program.plan()->parameters)
    arguments.push_back({parameter.dtype, parameter.shape, parameter.scalar});
  return arguments;
}

/// All that the file holds, unless the request picks some.
std::vector<std::vector<std::string>> roundsOfSaved(const Request &request) {
  std::vector<std::vector<std::string>> held, picked;
  for (const Program &variant : Program::load(request.file).variants()) {
    std::vector<std::string> shapes;
    for (const Declared &argument : argumentsOf(variant))
      if (!argument.shape.empty())
        shapes.push_back(shapeText(argument.shape));
    if (std::ranges::count(held, shapes) == 0)
      held.push_back(shapes);
  }
  if (request.shapes.empty() && request.inputs.empty())
    return held;
  for (auto next = request.shapes.begin(); next != request.shapes.end();) {
    const auto round = std::ranges::find_if(held, [&](const auto &shapes) {
      return !shapes.empty() && std::ssize(shapes) <= request.shapes.end() - next &&
             std::equal(shapes.begin(), shapes.end(), next);
    });
    if (round == held.end())
      break;
    next += std::ssize(picked.emplace_back(*round));
    if (next == request.shapes.end())
      return picked;
  }
  return {request.shapes};
}

/// The rounds of --shape. Shapes that bind as one round are taken so.
std::vector<std::vector<std::string>> roundsOf(const Request &request) {
  const compiler::Text text{rt::readFile(request.file), request.file, request.entry};
  if (rt::looksLikeProgram(text.contents))
    return roundsOfSaved(request);
  if (request.shapes.size() < 2)
    return {request.shapes};
  const std::vector<Declared> arguments = compiler::signatureOf(text).arguments;
  const ptrdiff_t open = std::ranges::count_if(arguments, isOpen);
  if (open == 0 || std::ssize(request.shapes) % open != 0 || binds(arguments, request, {}))
    return {request.shapes};
  std::vector<std::vector<std::string>> rounds;
  for (auto first = request.shapes.begin(); first != request.shapes.end(); first += open)
    rounds.emplace_back(first, first + open);
  return rounds;
}

} // namespace

std::vector<Request> variantsOf(const Request &request) {
  std::vector<Request> variants;
  const auto rounds = roundsOf(request);
  for (size_t arch = 0; arch < std::max<size_t>(1, request.archs.size()); ++arch) {
    for (const std::vector<std::string> &shapes : rounds) {
      Request &one = variants.emplace_back(request);
      one.shapes = shapes;
      if (!request.archs.empty())
        one.archs = {request.archs[arch]};
    }
  }
  return variants;
}

Subject::Subject(const Request &request, const std::vector<rt::HostArray> &files)
    : text_{rt::readFile(request.file), request.file, request.entry} {
  if (rt::looksLikeProgram(text_.contents)) {
    pickVariant(request, files);
    return;
  }
  std::vector<Declared> arguments = compiler::signatureOf(text_).arguments;
  bindAll(arguments, request, files, "");
  for (const Declared &argument : arguments) {
    // Refuses a shape whose strides would overflow.
    rt::elementCount(argument.shape);
    parameters_.push_back({.dtype = argument.dtype,
                           .shape = argument.shape,
                           .strides = rt::rowMajorStrides(argument.shape),
                           .scalar = argument.scalar});
  }
}

// Among those with the first shapes that fit: the newest that the target runs, or else the first.
void Subject::pickVariant(const Request &request, const std::vector<rt::HostArray> &files) {
  const std::vector<Program> variants = Program::load(request.file).variants();
  if (!request.entry.empty() && request.entry != variants.front().name())
    rt::usageError("--entry {}: {} holds only {}.", request.entry, request.file,
                   variants.front().name());
  const auto first = std::ranges::find_if(variants, [&](const Program &variant) {
    return binds(argumentsOf(variant), request, files);
  });
  if (first == variants.end()) {
    std::set<std::string> held;
    for (const Program &variant : variants)
      held.insert(describe(argumentsOf(variant)));
    std::vector<Declared> arguments = argumentsOf(variants.front());
    bindAll(arguments, request, files,
            fmt::format(
                " A saved Program takes only the shapes that it was compiled for{}: compile its "
                ".mlir again for these.",
                held.size() > 1 ? fmt::format(", here {}", fmt::join(held, " or ")) : ""));
  }

  Program chosen = *first;
  if (variants.size() > 1) {
    const rt::Target target = request.archs.empty() ? rt::targetOf(requestedDevice(request))
                                                    : targetOfArch(request.archs.front());
    for (const Program &variant : variants)
      if (variant.plan()->parameters == first->plan()->parameters &&
          rt::runsOn(*variant.plan(), target) &&
          (!rt::runsOn(*chosen.plan(), target) || variant.plan()->arch > chosen.plan()->arch))
        chosen = variant;
  }
  text_ = {chosen.plan()->source, request.file, {}};
  parameters_ = chosen.plan()->parameters;
  saved_ = chosen;
}

compiler::Source Subject::source() const {
  if (text_.contents.empty())
    rt::usageError("{} was compiled for {} and saved without its source, so it cannot be compiled "
                   "for anything else, nor checked.",
                   text_.path, saved_->target());
  return text_;
}

Program Subject::compileFor(const rt::Target &target) const {
  const compiler::Options options{
      .target = target, .keepSource = true, .mayFallBack = false, .debug = is_debugging()};
  return Program(std::make_shared<rt::Plan>(compiler::compile(source(), parameters_, options)));
}

std::string Subject::emit(const rt::Target &target, std::string_view stage) const {
  return compiler::emit(source(), parameters_,
                        {.target = target, .mayFallBack = false, .debug = is_debugging()}, stage);
}

bool Subject::needsRecompilingFor(Device device) const {
  return saved_ && !rt::runsOn(*saved_->plan(), rt::targetOf(device));
}

Program Subject::runnableOn(Device device) const {
  if (saved_ && !needsRecompilingFor(device))
    return *saved_;
  const compiler::Options options{.target = rt::targetOf(device)};
  return Program(std::make_shared<rt::Plan>(compiler::compile(source(), parameters_, options)));
}

Device requestedDevice(const Request &request) {
  return request.device.empty() ? default_device() : Device(request.device);
}

rt::Target requestedTarget(const Request &request, const Subject &subject) {
  if (!request.archs.empty())
    return targetOfArch(request.archs.front());
  if (!request.device.empty())
    return rt::targetOf(Device(request.device));
  if (const auto &saved = subject.saved())
    return saved->plan()->kind == rt::TargetKind::Cuda ? targetOfArch(saved->target())
                                                       : rt::targetOf(Device(saved->target()));
  const std::string &preferred = settings().device;
  if ((preferred.empty() || preferred.starts_with("cuda")) && gpu_count() > 0)
    return rt::targetOf(default_device());
  return {};
}

} // namespace fusec::cli
