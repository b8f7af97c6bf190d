// The program that a command works on, with its shapes bound.
#pragma once

#include "compiler/pipeline/source.h"
#include "fusec/program.h"
#include "runtime/core/plan.h"
#include "runtime/io/npy.h"
#include "tools/fusec/request.h"

namespace fusec::cli {

/// Text or a saved Program. Either can be had for any target, since a Program keeps its source.
class Subject {
public:
  /// `files` holds the contents of the request's inputs, which bind shapes as --shape does.
  Subject(const Request &request, const std::vector<rt::HostArray> &files);

  [[nodiscard]] const std::vector<rt::Parameter> &parameters() const { return parameters_; }
  /// The variant that the request picks. Empty if the file is text.
  [[nodiscard]] const std::optional<Program> &saved() const { return saved_; }

  /// Compiles anew, to a Program that can be saved.
  [[nodiscard]] Program compileFor(const rt::Target &target) const;
  [[nodiscard]] std::string emit(const rt::Target &target, std::string_view stage) const;
  /// The saved Program if `device` can run it, or else a new one.
  [[nodiscard]] Program runnableOn(Device device) const;
  [[nodiscard]] bool needsRecompilingFor(Device device) const;

private:
  void pickVariant(const Request &request, const std::vector<rt::HostArray> &files);
  [[nodiscard]] compiler::Source source() const;

  compiler::Text text_;
  std::optional<Program> saved_;
  std::vector<rt::Parameter> parameters_;
};

/// One for each --arch, and for each round of --shape over the arguments that have a `?`.
std::vector<Request> variantsOf(const Request &request);

/// That of --device, or the default one.
Device requestedDevice(const Request &request);
/// That of --arch or --device; else that of a saved Program; else the GPU's; else an H100's.
rt::Target requestedTarget(const Request &request, const Subject &subject);

} // namespace fusec::cli
