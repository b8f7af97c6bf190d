// What a binding to another language needs beside the rest of the API. It may change between
// releases.
#pragma once

#include "fusec/array.h"
#include "fusec/error.h"

#include <functional>
#include <optional>
#include <span>
#include <string>

namespace fusec {

/// A statement in a program of any language. `file` lives as long as the process.
struct SourceLine {
  const char *file = nullptr;
  int line = 0;
};

/// Errors and `explain` name the line that `provider` gives at each call, in place of the C++ one,
/// unless it gives no file. It is called on the calling thread.
void set_line_provider(SourceLine (*provider)());

/// `runner` gets each job that may take long: a compilation, or a wait for a GPU. It returns when
/// the job has ended, or throws what the job threw. A job may run on any thread and owns all that
/// it uses, so on an interrupt the runner may instead leave it running and throw.
void set_job_runner(void (*runner)(std::function<void()> job));
/// By way of the runner, if there is one.
void run_job(std::function<void()> job);
/// Returns once the stream is idle. Only a wait that turns out to be long becomes a job, since the
/// runner may cost more than a short one.
void await_idle(const Stream &stream);

/// A usage error, with what a language that has several kinds of exception needs to choose one.
class [[gnu::visibility("default")]] Misuse : public Error {
public:
  enum class Cause : uint8_t {
    Value,    ///< a shape, or anything not below
    Type,     ///< a dtype
    Index,    ///< a subscript
    Axis,     ///< an axis that the array does not have
    Range,    ///< a number that a dtype cannot hold
    Exchange, ///< memory that cannot be shared as asked
  };

  Misuse(Cause cause, const std::string &message)
      : Error(ErrorKind::Usage, message), cause_(cause) {}
  [[nodiscard]] Cause cause() const noexcept { return cause_; }

private:
  Cause cause_;
};

/// The elements as NumPy's repr shows them: `array([1., 2.], dtype=float32)`.
std::string repr(const Array &x, Location here = Location::current());

/// Where the numbers in one entry of a subscript came from: arithmetic on the Scalars of the
/// function that is being traced. A single position has only `start`.
struct TracedIndex {
  std::optional<Array> start;
  std::optional<Array> stop;
};
/// `x(indices)`, which each later call of the trace moves to where `traced` then says. The trace
/// holds only for calls in which the view is in range and keeps its shape. Nothing if the host
/// cannot work out those numbers at each call.
std::optional<Array> index_traced(const Array &x, std::span<const Index> indices,
                                  std::span<const TracedIndex> traced);

/// `x(indices)`, for a language whose integers may be arrays with no axes. In a trace, a subscript
/// with no other arrays gives what acts as a view there: it sees writes to `x`, and writes through.
Array view_traced(const Array &x, std::span<const Index> indices);

/// Whether both are views of one array, whether or not they have an element in common.
bool views_same_array(const Array &a, const Array &b);

} // namespace fusec
