// The `fusec` command: its options, its help, and the exit code of each kind of failure.

#include "compiler/pipeline/pipeline.h"
#include "fusec/error.h"
#include "fusec/settings.h"
#include "tools/fusec/request.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <csignal>
#include <iostream>

namespace fusec::cli {
namespace {

std::string footer() {
  std::string text = R"(Examples:
  fusec explain softmax.mlir --shape 4096x1000
  fusec compile softmax.mlir --shape 4096x1000 --emit=ptx
  fusec compile softmax.mlir --shape 4096x1000 --arch sm_90 -o softmax.fusec
  fusec compile softmax.mlir --shape 64x10 --shape 4096x1000 --arch sm_80,sm_90 -o all.fusec
  fusec run softmax.fusec x.npy -o y.npy --check
  fusec bench softmax.mlir --shape 32768x4096

`fusec COMMAND --help` lists a command's options.

Exit codes:
  0 success, 1 --check found a mismatch, 2 bad usage or input, 3 the device failed,
  4 a fault in fusec

Environment:)";
#define FUSEC_ROW(type, member, initial, variable, meaning)                                        \
  text += fmt::format("\n  {:<19} {}", variable, meaning);
  FUSEC_SETTINGS(FUSEC_ROW)
#undef FUSEC_ROW
  return text;
}

class CommandLine {
public:
  CommandLine() {
    app_.set_version_flag("--version", "fusec " FUSEC_VERSION);
    app_.require_subcommand(0, 1);
    declareCompile();
    declareRun();
    declareExplain();
    addValues(programCommand("bench", bench, "Time a program, beside a copy on the same device"));
    command(app_, "info", info, "Show the version, the devices and the settings");
    CLI::App &cache = command(app_, "cache", showCache, "Show or clear the kernel cache");
    cache.require_subcommand(0, 1);
    command(cache, "show", showCache, "Show its folder and size (the default)").fallthrough();
    command(cache, "clear", clearCache, "Remove every entry").fallthrough();
    // Commands would inherit a footer that was set before them.
    app_.footer(footer());
  }

  ExitCode execute(int argc, char **argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError &error) {
      return app_.exit(error) == 0 ? ExitCode::Success : ExitCode::Usage;
    }
    if (action_)
      return action_(request_);
    std::cerr << app_.help();
    return ExitCode::Usage;
  }

private:
  using Action = ExitCode (*)(const Request &);

  CLI::App &command(CLI::App &parent, const char *name, Action action, const char *summary) {
    CLI::App &added = *parent.add_subcommand(name, summary);
    added.preparse_callback([this, action](size_t) { action_ = action; });
    added.add_flag("--json", request_.json, "Report as JSON");
    return added;
  }

  /// An option that is given once for each value, so that it never swallows an input file.
  static CLI::Option *repeated(CLI::App &to, const char *name, std::vector<std::string> &values,
                               const char *form, const char *help) {
    return to.add_option(name, values, help)->type_name(form)->allow_extra_args(false);
  }

  CLI::App &programCommand(const char *name, Action action, const char *summary) {
    CLI::App &to = command(app_, name, action, summary);
    to.add_option("file", request_.file, "A .mlir file, or a Program saved by `fusec compile`")
        ->type_name("")
        ->required();
    to.add_option(
          "inputs", request_.inputs,
          "For each array argument, or for none: x.npy, or NAME of an archive as in a.npz:NAME")
        ->type_name("");
    repeated(to, "--shape", request_.shapes, "AxB",
             "The whole shape of the next argument that has a `?`, such as 4096x1000. For "
             "`compile` and `explain`, more start another variant");
    to.add_option("--entry", request_.entry, "The function, if the file has several")
        ->type_name("NAME");
    to.add_option("--device", request_.device, "A device that `fusec info` lists")
        ->type_name("NAME");
    return to;
  }

  void addTarget(CLI::App &to) {
    repeated(to, "--arch", request_.archs, "sm_NN",
             "A GPU to compile for (default: this machine's, or else sm_90)")
        ->delimiter(',')
        ->excludes("--device");
  }

  void addValues(CLI::App &to) {
    repeated(to, "--scalar", request_.scalars, "VALUE", "The value of the next scalar argument");
    repeated(to, "--range", request_.ranges, "[N=]LOW:HIGH",
             "Generate all inputs, or argument N (from 0), uniformly in this range")
        ->excludes("inputs");
    to.add_option("--seed", request_.seed, "The seed of generated inputs (default: 0)")
        ->type_name("N")
        ->excludes("inputs");
  }

  void declareCompile() {
    CLI::App &to =
        programCommand("compile", compile, "Save a Program, or show a stage; needs no GPU");
    addTarget(to);
    repeated(to, "-o,--output", request_.outputs, "FILE", "Where the Program or the text goes");
    const auto stages = compiler::stageNames();
    to.add_option("--emit", request_.emit, "Give the text after this stage, not a Program")
        ->type_name("STAGE")
        ->check(CLI::IsMember(std::vector<std::string>(stages.begin(), stages.end())))
        ->excludes("--json");
  }

  void declareExplain() {
    CLI::App &to = programCommand(
        "explain", explain, "Show the kernels, the bytes they move, and why each cut was made");
    addTarget(to);
    addValues(to);
    to.add_option("--format", request_.format, "`dot` is for Graphviz (default: text)")
        ->check(CLI::IsMember({"text", "dot", "html"}))
        ->excludes("--json");
    to.add_flag("--measure", request_.measure, "Run the program, and time each step")
        ->excludes("--arch", "--json");
  }

  void declareRun() {
    CLI::App &to =
        programCommand("run", run, "Run a program on arrays from files, or on generated inputs");
    addValues(to);
    repeated(to, "-o,--output", request_.outputs, "FILE",
             "The .npy, .npz or .safetensors for the next result (default: print them)");
    to.add_flag("--check", request_.check, "Compare the results with those of `reference`");
    to.add_option("--rtol", request_.rtol, "The relative tolerance (default: by dtype)")
        ->type_name("X")
        ->needs("--check");
    to.add_option("--atol", request_.atol,
                  "The absolute tolerance (default: rtol times the result's root mean square)")
        ->type_name("X")
        ->needs("--check");
  }

  CLI::App app_{"fusec compiles array programs into fused GPU kernels.", "fusec"};
  Request request_;
  Action action_ = nullptr;
};

ExitCode fail(ExitCode code, const char *message) {
  std::cerr << "fusec: " << message << '\n';
  return code;
}

ExitCode execute(int argc, char **argv) {
  try {
    const ExitCode code = CommandLine().execute(argc, argv);
    return std::cout.flush() ? code : fail(ExitCode::Usage, "cannot write to standard output");
  } catch (const Error &error) {
    if (error.kind() == ErrorKind::Usage)
      return fail(ExitCode::Usage, error.what());
    return fail(error.kind() == ErrorKind::Device ? ExitCode::Device : ExitCode::Internal,
                error.what());
  } catch (const std::bad_alloc &) {
    return fail(ExitCode::Device, "the host is out of memory. Use smaller shapes.");
  } catch (const std::exception &error) {
    return fail(ExitCode::Internal, error.what());
  }
}

} // namespace
} // namespace fusec::cli

int main(int argc, char **argv) {
  // A file that outgrows the user's limit is then a failed write, which is cleaned up.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  return static_cast<int>(fusec::cli::execute(argc, argv));
}
