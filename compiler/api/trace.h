// What one run of a function's body on placeholders found: enough to call it without the body.
#pragma once

#include "compiler/api/launch.h"
#include "compiler/api/tracer.h"
#include "fusec/binding.h"

namespace fusec::api {

/// One call of a Function.
struct Invocation {
  const std::string &name;
  const Function::Body &body;
  std::span<const Argument> arguments;
  /// Where the results go, if they are not returned.
  std::optional<std::span<const Array>> out;
  /// That of the arrays among the above, or else the default.
  Device device;

  /// Runs the body as plain array code: lazily, or as part of the current trace.
  [[nodiscard]] std::vector<Array> runDirectly() const;
};

/// Thrown in place of a trace whose function needs a size that depends on data.
class Untraceable : public Misuse {
public:
  explicit Untraceable(const std::string &message) : Misuse(Cause::Value, message) {}
};

/// A selection among a function's results leaves its program as a padded buffer, in its own place,
/// and a count, which follows all the results. Selections under one mask share a count.
struct SelectedResult {
  size_t buffer = 0;
  size_t count = 0;
  int axis = 0;
};

/// The inputs of a trace are the arrays among the arguments, then `out`, then those captured.
class Trace {
public:
  /// Sets `captured` to the arrays that the body used from outside.
  Trace(const Invocation &invocation, std::vector<Array> &captured);

  /// Nothing if the body would now see others: one is gone, or an Array that held it was rebound.
  /// Likewise if a generator that it drew from is gone.
  [[nodiscard]] std::optional<std::vector<Array>> captured() const;

  /// How far each offset is from where it was traced.
  using Distances = std::vector<int64_t>;
  /// Nothing if a subscript would now be out of range, or would give another shape.
  [[nodiscard]] std::optional<Distances> distances(std::span<const Scalar> scalars) const;
  /// Those of the call that was traced.
  [[nodiscard]] Distances unmoved() const { return Distances(offsets_.size()); }

  /// Nothing if the trace does not hold for this memory, and the body must run in its place.
  [[nodiscard]] std::optional<std::vector<Array>> run(std::span<const Array *const> inputs,
                                                      std::span<const Scalar> scalars,
                                                      const Distances &distances) const;
  [[nodiscard]] Explanation explain(std::vector<rt::Parameter> inputs,
                                    const Distances &distances) const;
  [[nodiscard]] Explanation measure(std::span<const Array *const> inputs,
                                    std::span<const Scalar> scalars,
                                    const Distances &distances) const;

private:
  struct Input {
    bool written = false;
    /// Whether a reshape of it might be a view under some strides and a copy under others.
    bool needsRowMajor = false;
  };
  struct Capture {
    std::weak_ptr<Storage> storage;
    uint64_t rebindings = 0;
    /// Set if nothing else holds it.
    StoragePtr literal;
  };
  /// A result is a view of an input or of an output, or is a weak number that the host works out.
  struct Result {
    enum class From : uint8_t { Input, Output, Host };
    From from = From::Output;
    int index = 0;
    std::vector<ViewStep> chain;
  };

  /// `overlap` takes the positions of two inputs.
  template <class Overlap>
  [[nodiscard]] bool holdsFor(std::span<const Array *const> inputs, Overlap overlap) const;
  /// Each gives the outputs of `graph_`. The second is for inputs of which some are sharded.
  [[nodiscard]] std::vector<Array> launchOn(std::span<const Placed> placed,
                                            std::span<const Scalar> numbers,
                                            const Distances &distances) const;
  [[nodiscard]] std::vector<Array> replayOn(std::span<const Array *const> inputs,
                                            std::span<const Scalar> numbers,
                                            const Distances &distances) const;
  [[nodiscard]] std::vector<rt::Parameter> withScalars(std::vector<rt::Parameter> inputs) const;
  /// The outputs of `hostGraph_` for one call, whose draws it takes.
  [[nodiscard]] Few<Scalar> numbersFor(std::span<const Scalar> scalars) const;
  [[nodiscard]] compiler::Graph graphAt(const Distances &distances) const;

  Device device_;
  std::vector<Input> inputs_;
  std::vector<Capture> captures_;
  /// Each generator, and how many draws a call takes from it.
  std::vector<std::pair<std::shared_ptr<Draws>, uint64_t>> draws_;
  std::vector<Result> results_;
  /// Whether the results are just the first outputs of the program.
  bool returnsOutputs_ = false;
  std::vector<SelectedResult> selected_;
  /// Its arguments are the inputs, and then the last outputs of `hostGraph_`.
  compiler::Graph graph_;
  /// Arithmetic on scalars. Its arguments are the Scalars of the call, and then a seed and a first
  /// draw for each of `draws_`.
  compiler::Graph hostGraph_;
  /// How many of its outputs, the first, are results.
  size_t hostResults_ = 0;
  std::vector<Offset> offsets_;
  /// Like `hostGraph_`. Its outputs are the start and the stop of each offset.
  compiler::Graph boundsGraph_;
  /// Each with the node of `graph_` that it moves.
  std::vector<std::pair<int, Shift>> shifts_;
  /// By the layouts of the inputs, and the distances.
  mutable Cache<rt::Executable> executables_;
};

/// A graph that needs nothing from the host but the arguments that are not Fixed.
compiler::Graph traceStandalone(const Invocation &invocation);

} // namespace fusec::api
