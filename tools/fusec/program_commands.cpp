// The commands that take a program: compile, explain, run and bench.

#include "fusec/creation.h"
#include "fusec/settings.h"
#include "runtime/core/errors.h"
#include "runtime/core/shapes.h"
#include "runtime/io/archives.h"
#include "runtime/io/files.h"
#include "tools/fusec/call.h"
#include "tools/fusec/comparison.h"
#include "tools/fusec/report.h"
#include "tools/fusec/subject.h"

#include <filesystem>

namespace fusec::cli {
namespace {

template <class Typed>
Json typeOf(const Typed &array) {
  return {{"dtype", name(array.dtype)}, {"shape", array.shape}};
}

Json describe(const Program &program) {
  Json json = {{"name", program.name()},
               {"target", program.target()},
               {"parameters", Json::array()},
               {"results", Json::array()},
               {"kernels", program.kernels().size()},
               {"launches", program.launches()},
               {"temporary_bytes", program.temporary_bytes()},
               {"steps", Json::array()}};
  for (const Program::Parameter &parameter : program.parameters())
    json["parameters"].emplace_back(typeOf(parameter))["scalar"] = parameter.scalar;
  for (const Program::Result &result : program.results())
    json["results"].push_back(typeOf(result));
  for (const Program::Step &step : program.steps())
    json["steps"].push_back({{"kernel", step.kernel},
                             {"library", step.library},
                             {"computes", step.computes},
                             {"schedule", step.schedule},
                             {"grid", step.grid},
                             {"block", step.block},
                             {"cluster", step.cluster},
                             {"shared_bytes", step.shared_bytes},
                             {"bytes_read", step.bytes_read},
                             {"bytes_written", step.bytes_written},
                             {"registers", step.registers},
                             {"modelled_seconds", step.modelled_seconds},
                             {"runs", step.runs},
                             {"cut", step.cut},
                             {"lines", step.lines}});
  return json;
}

Json describeAll(const Program &program) {
  Json json = describe(program);
  if (const std::vector<Program> variants = program.variants(); variants.size() > 1)
    for (const Program &variant : variants)
      json["variants"].push_back(describe(variant));
  return json;
}

/// A saved Program is taken as it is, unless a target is named, and whole, unless shapes are.
Program compiled(const Request &request) {
  const std::vector<rt::HostArray> files = readInputFiles(request);
  std::vector<Program> variants;
  for (const Request &one : variantsOf(request)) {
    const Subject subject(one, files);
    const bool asItIs = subject.saved() && one.archs.empty() && one.device.empty();
    if (asItIs && request.shapes.empty() && files.empty())
      return Program::load(one.file);
    variants.push_back(asItIs ? *subject.saved()
                              : subject.compileFor(requestedTarget(one, subject)));
  }
  return Program::merge(variants);
}

/// All that `run` and `bench` need before they touch the device's memory.
struct Job {
  Subject subject;
  Device device;
  Program program;
  std::vector<Input> inputs;
};

Job prepare(const Request &request) {
  std::vector<rt::HostArray> files = readInputFiles(request);
  const Subject subject(request, files);
  const Device device = requestedDevice(request);
  const Program program = subject.runnableOn(device);
  if (subject.needsRecompilingFor(device))
    std::cerr << fmt::format("fusec: {} is for {}, so its source was compiled again for {}.\n",
                             request.file, subject.saved()->target(), device.name());
  return {subject, device, program, makeInputs(request, subject.parameters(), std::move(files))};
}

std::vector<rt::HostArray> evaluate(const Program &program, const std::vector<Input> &inputs,
                                    Device device) {
  const Call call(program, inputs, device);
  call.enqueue();
  return call.results();
}

std::string printed(const rt::HostArray &array) {
  return to_string(from_host(array.data.data(), array.shape, array.dtype, Device("reference")));
}

std::string verdict(const Comparison &comparison, int64_t count) {
  const std::string tolerance = fmt::format("largest error {:.3g}, rtol {:.3g}, atol {:.3g}",
                                            comparison.maxError, comparison.rtol, comparison.atol);
  if (comparison.mismatches == 0)
    return fmt::format("matches reference ({})", tolerance);
  return fmt::format("DIFFERS from reference in {} of {} elements ({}): {}", comparison.mismatches,
                     count, tolerance, comparison.first);
}

/// Whether writing `output` replaces `file`, which need not exist yet. A device is never replaced.
bool replaces(const std::string &output, const std::string &file) {
  namespace fs = std::filesystem;
  std::error_code error;
  auto resolved = [&](const std::string &path) {
    return fs::weakly_canonical(fs::absolute(path, error), error);
  };
  const fs::path target = resolved(output);
  return !target.empty() && target == resolved(file) && !fs::is_other(target, error);
}

/// Refuses an output that would replace the program, an earlier output or one of `kept`.
void checkOutputs(const Request &request, std::vector<std::string> kept) {
  kept.push_back(request.file);
  for (const std::string &output : request.outputs) {
    if (output == "-")
      rt::usageError("-o -: only the text of --emit can go to standard output. Name a file.");
    for (const std::string &file : kept)
      if (replaces(output, file))
        rt::usageError("-o {} would overwrite {}, which this command also uses. Name another file.",
                       output, file);
    kept.push_back(output);
  }
}

/// In the format that the path's suffix names, which by default is .npy.
void saveResult(const std::string &path, const rt::HostArray &result, size_t position) {
  if (!path.ends_with(".npz") && !path.ends_with(".safetensors"))
    return rt::writeNpy(path, result);
  rt::writeArchive(path, {{fmt::format("result_{}", position), result}},
                   path.ends_with(".npz") ? rt::ArchiveFormat::Npz
                                          : rt::ArchiveFormat::Safetensors);
}

} // namespace

ExitCode compile(const Request &request) {
  if (request.outputs.size() > 1 || (request.outputs.empty() && request.emit.empty()))
    rt::usageError("compile: give one -o FILE for the Program, or --emit=STAGE to see its text.");
  const bool prints =
      !request.emit.empty() && (request.outputs.empty() || request.outputs[0] == "-");
  if (!prints)
    checkOutputs(request, request.inputs);
  if (!request.emit.empty()) {
    if (request.archs.size() > 1 || (!request.shapes.empty() && variantsOf(request).size() > 1))
      rt::usageError("--emit shows one variant. Give one --arch, and one --shape for each `?`.");
    const Subject subject(request, readInputFiles(request));
    const std::string text = subject.emit(requestedTarget(request, subject), request.emit);
    if (prints)
      std::cout << text;
    else
      rt::writeFile(request.outputs[0], text);
    return ExitCode::Success;
  }
  const Program program = compiled(request);
  program.save(request.outputs[0]);
  report(request, "", describeAll(program));
  return ExitCode::Success;
}

ExitCode explain(const Request &request) {
  const std::optional<Job> job = request.measure ? std::optional(prepare(request)) : std::nullopt;
  const Program program = job ? job->program : compiled(request);
  const Explanation said =
      job ? Call(program, job->inputs, job->device).explain() : program.explain();
  report(request,
         request.format == "dot"    ? said.dot
         : request.format == "html" ? said.html
                                    : said.text,
         describeAll(program));
  return ExitCode::Success;
}

ExitCode run(const Request &request) {
  if (!(request.rtol.value_or(0) >= 0 && request.atol.value_or(0) >= 0))
    rt::usageError("run: --rtol and --atol must be zero or more.");
  // A result may replace an input, as a step of an iteration does.
  checkOutputs(request, {});
  const Job job = prepare(request);
  const size_t count = job.program.results().size();
  if (!request.outputs.empty() && request.outputs.size() != count)
    rt::usageError("{} needs -o for each result ({} of them, not {}), or none to print them.",
                   request.file, count, request.outputs.size());
  const auto results = evaluate(job.program, job.inputs, job.device);
  const Stats counts = stats();
  for (size_t i = 0; i < request.outputs.size(); ++i)
    saveResult(request.outputs[i], results[i], i);

  std::vector<rt::HostArray> expected;
  if (request.check) {
    const Device reference("reference");
    expected = evaluate(job.subject.runnableOn(reference), job.inputs, reference);
  }

  std::string text;
  Json json = {{"name", job.program.name()},    {"device", job.device.name()},
               {"launches", counts.launches},   {"kernels_compiled", counts.kernels_compiled},
               {"disk_hits", counts.disk_hits}, {"fallbacks", counts.fallbacks},
               {"results", Json::array()}};
  ExitCode code = ExitCode::Success;
  for (size_t i = 0; i < count; ++i) {
    const rt::HostArray &result = results[i];
    Json &entry = json["results"].emplace_back(typeOf(result));
    if (!request.outputs.empty())
      entry["file"] = request.outputs[i];
    else if (!request.json)
      text += fmt::format("result {}: {} {}\n{}\n", i, name(result.dtype),
                          rt::formatShape(result.shape), printed(result));
    if (!request.check)
      continue;
    const Comparison comparison = compare(result, expected[i], request.rtol, request.atol);
    text += fmt::format("result {} on {} {}\n", i, job.device.name(),
                        verdict(comparison, rt::elementCount(result.shape)));
    entry["check"] = {{"mismatches", comparison.mismatches},
                      {"max_error", comparison.maxError},
                      {"rtol", comparison.rtol},
                      {"atol", comparison.atol}};
    if (comparison.mismatches > 0)
      code = ExitCode::Mismatch;
  }
  report(request, text, json);
  return code;
}

ExitCode bench(const Request &request) {
  const Job job = prepare(request);
  const double copy = measureCopyBandwidth(job.device) / 1e9;
  const Call call(job.program, job.inputs, job.device);
  const double microseconds = call.measureSeconds() * 1e6;
  const double bandwidth = static_cast<double>(call.bytes()) / microseconds / 1e3;
  const double percent = 100 * bandwidth / copy;
  const std::string model = job.device.info().model;
  report(request,
         fmt::format("{} on {} ({})\n"
                     "  launches   {}\n"
                     "  time       {:.1f} us\n"
                     "  bytes      {} of arguments and results\n"
                     "  bandwidth  {:.4g} GB/s, {:.1f}% of a device copy ({:.4g} GB/s)\n",
                     job.program.name(), job.device.name(), model, job.program.launches(),
                     microseconds, rt::formatBytes(call.bytes()), bandwidth, percent, copy),
         {{"name", job.program.name()},
          {"device", job.device.name()},
          {"model", model},
          {"launches", job.program.launches()},
          {"microseconds", microseconds},
          {"bytes", call.bytes()},
          {"gigabytes_per_second", bandwidth},
          {"copy_gigabytes_per_second", copy},
          {"percent_of_copy", percent}});
  return ExitCode::Success;
}

} // namespace fusec::cli
