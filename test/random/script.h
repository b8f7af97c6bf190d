// A random program, as a list of calls to the public API that can be replayed on any device.
#pragma once

#include "fusec/fusec.h"

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace fusec::test {

/// What the error of one statement follows from. All the arrays are float64.
struct Terms {
  /// The operands, and the bounds of their errors.
  std::vector<Array> x;
  std::vector<Array> e;
  /// The result, and its own dtype.
  Array v;
  DType dtype;
};

/// Gives, for each element of a result, how far it may differ between two right devices.
using Bound = std::function<Array(const Terms &)>;
using Operands = std::span<const Operand>;

/// Statement i defines value i.
struct Statement {
  /// As NumPy would have it, with $0, $1... for the operands.
  std::string text;
  std::vector<int> operands;
  /// Empty for the next of the script's inputs.
  std::function<Operand(Operands)> compute;
  /// Empty if the value has the same bits on every device, the sign and payload of NaN aside.
  Bound bound;
};

/// An array that is a view of a larger buffer, or a number.
struct Input {
  std::optional<Scalar> number;
  DType dtype = DType::Float32;
  std::vector<std::byte> buffer;
  /// The view is buffer[offset:].reshape(stored)[ranges].transpose(axes).
  int64_t offset = 0;
  Shape stored;
  std::vector<Range> ranges;
  std::vector<int> axes;
};

struct Script {
  std::vector<Input> inputs;
  std::vector<Statement> statements;
  std::vector<int> results;
  /// Whether it runs under jit, with its inputs as arguments, or on lazy arrays.
  bool jit = false;
};

/// The same seed always gives the same script.
Script generate(uint64_t seed);

std::string toText(const Script &script);

/// The results, and then the whole buffer of each array among the inputs. `explanation` gets
/// what `explain` says of the program. It may leave out work if the script awaits a length.
std::vector<Array> run(const Script &script, Device device, std::string *explanation = nullptr);
/// The bound of each result's error, from `reference`; zeros for one that is exact.
std::vector<Array> errorBounds(const Script &script);

/// A new array on the default device, and the view of it that `input` describes.
Array bufferOf(const Input &input);
Array viewOf(const Input &input, const Array &buffer);

int64_t countOf(const Shape &shape);
Array sliced(const Array &x, const std::vector<Range> &ranges);

} // namespace fusec::test
