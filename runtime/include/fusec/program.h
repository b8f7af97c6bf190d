// A compiled program. Loading and running one needs only the runtime library.
#pragma once

#include "fusec/device.h"
#include "fusec/dtype.h"
#include "fusec/scalar.h"
#include "fusec/shape.h"

#include <array>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace fusec {
namespace rt {
class Executable;
struct Plan;
} // namespace rt

/// What `explain` gives: each step's source lines, schedule, registers, bytes and time, the reason
/// for each cut, and the life of each temporary.
struct Explanation {
  std::string text;
  /// The steps, and the arrays between them, for Graphviz.
  std::string dot;
  /// A table, for a notebook or a page.
  std::string html;

  operator const std::string &() const { return text; }
  Explanation &operator+=(const Explanation &more);
};
std::ostream &operator<<(std::ostream &stream, const Explanation &explanation);

/// Asks `explain` to run the program too, on copies of what it writes, and to time each step.
struct Measured {};
inline constexpr Measured measured;

/// Kernels, and the steps that launch them, for arguments of fixed shapes. Copies share one
/// immutable program, which several threads may run at once.
///
/// It may have several variants, for different shapes or targets. `run` picks one, and the members
/// that describe a program describe the first.
class Program {
public:
  struct Parameter {
    DType dtype;
    Shape shape;
    Strides strides;
    /// The address of the first element must be a multiple of this.
    int alignment;
    /// Passed by value, as a Scalar.
    bool scalar;
  };
  struct Result {
    DType dtype;
    Shape shape;
    /// The argument that it overwrites. Without one, it needs a row-major buffer of its own.
    std::optional<int> into;
  };
  struct Kernel {
    std::string name;
    /// Empty unless the program is for `cuda`.
    std::string ptx;
  };
  struct Step {
    /// Empty if the step calls a library, or is interpreted on the host.
    std::string kernel;
    /// The library that it calls, such as "cuBLASLt", if any.
    std::string library;
    std::array<uint32_t, 3> grid{};
    std::array<uint32_t, 3> block{};
    /// The blocks in each thread-block cluster.
    uint32_t cluster = 1;
    uint32_t shared_bytes = 0;
    /// The ops that it computes.
    std::string computes;
    std::string schedule;
    /// Why it is not part of a later step.
    std::string cut;
    /// "file:line" of the statements that it came from.
    std::vector<std::string> lines;
    int64_t bytes_read = 0;
    int64_t bytes_written = 0;
    /// How often one run takes it, which is more than once within a loop.
    int64_t runs = 1;
    /// The most that a thread may use, or 0 if the assembler is free to choose.
    int registers = 0;
    /// Of one launch, by the cost model. Of your own kernel, it knows only the arrays' sizes.
    double modelled_seconds = 0;
  };
  /// An array in device memory that the caller owns.
  struct View {
    /// The first element.
    void *data = nullptr;
    DType dtype = DType::Float32;
    Shape shape;
    /// Row-major if empty.
    Strides strides;
  };
  using Argument = std::variant<View, Scalar>;

  /// For fusec's own libraries.
  explicit Program(std::shared_ptr<const rt::Plan> plan);
  [[nodiscard]] const std::shared_ptr<const rt::Plan> &plan() const;
  [[nodiscard]] std::shared_ptr<const rt::Executable> executable(Device device) const;

  /// One Program with the variants of all these. They share equal kernels.
  static Program merge(const std::vector<Program> &programs);
  [[nodiscard]] std::vector<Program> variants() const;
  /// The variant for the dtypes and shapes of these arguments, whose data may be null, and for the
  /// newest architecture that the device can run.
  [[nodiscard]] Program select(const std::vector<Argument> &arguments, Device device) const;

  static Program load(const std::string &path);
  static Program from_bytes(std::string_view bytes);
  /// A failure leaves any earlier file at `path` whole.
  void save(const std::string &path) const;
  [[nodiscard]] std::string to_bytes() const;

  [[nodiscard]] const std::string &name() const;
  /// What it was compiled for: "sm_90" or the like, "sim" or "reference".
  [[nodiscard]] std::string target() const;
  [[nodiscard]] std::vector<Parameter> parameters() const;
  [[nodiscard]] std::vector<Result> results() const;
  [[nodiscard]] std::vector<Kernel> kernels() const;
  [[nodiscard]] std::vector<Step> steps() const;
  /// Kernel launches in one run, with every turn of its loops. A call to a library counts as one.
  [[nodiscard]] int64_t launches() const;
  /// Memory that one run takes from the pool.
  [[nodiscard]] int64_t temporary_bytes() const;
  /// Of every variant.
  [[nodiscard]] Explanation explain() const;

  /// Enqueues one run. `outputs` has a buffer, aligned to 16 bytes, for each result that overwrites
  /// no argument. Nothing that is written may overlap another argument or output.
  void run(const std::vector<Argument> &arguments, const std::vector<View> &outputs,
           const Stream &stream = current_stream()) const;

private:
  struct State;
  std::shared_ptr<State> state_;
};

} // namespace fusec
