// Replaying and printing a script.

#include "test/random/script.h"

#include <fmt/format.h>

#include <numeric>

namespace fusec::test {
namespace {

using Replay = std::vector<Array> (*)(const Script &, Operands inputs);

/// Runs the statements in order. `after` sees each one's operands before a later write can.
template <class After>
std::vector<Operand> replay(const Script &script, Operands inputs, After after) {
  std::vector<Operand> values;
  auto nextInput = inputs.begin();
  for (const Statement &statement : script.statements) {
    std::vector<Operand> operands;
    for (const int operand : statement.operands)
      operands.push_back(values[operand]);
    values.push_back(statement.compute ? statement.compute(operands) : *nextInput++);
    after(statement, operands, values.back());
  }
  return values;
}

std::vector<Array> resultsOf(const Script &script, Operands inputs) {
  const auto values = replay(script, inputs, [](const auto &...) {});
  std::vector<Array> results;
  for (const int result : script.results)
    results.push_back(*values[result].array());
  return results;
}

Array widened(const Operand &x) {
  return full(x.array() ? x.array()->shape() : Shape{}, x, DType::Float64);
}

std::vector<Array> boundsOf(const Script &script, Operands inputs) {
  std::vector<Array> errors;
  replay(script, inputs, [&](const Statement &statement, Operands operands, const Operand &value) {
    if (!statement.bound) {
      errors.push_back(zeros(value.array() ? value.array()->shape() : Shape{}));
      return;
    }
    Terms terms{.v = widened(value), .dtype = value.array()->dtype()};
    for (size_t i = 0; i < operands.size(); ++i) {
      terms.x.push_back(widened(operands[i]));
      terms.e.push_back(errors[statement.operands[i]]);
    }
    errors.push_back(broadcast_to(statement.bound(terms), terms.v.shape()));
  });
  std::vector<Array> bounds;
  for (const int result : script.results)
    bounds.push_back(errors[result]);
  return bounds;
}

/// Makes the inputs on `device`, and calls `body` on them as the script says. Returns its results,
/// and then the inputs' buffers.
std::vector<Array> call(const Script &script, Device device, Replay body,
                        std::string *explanation = nullptr) {
  const DeviceScope scope(device);
  std::vector<Array> buffers;
  std::vector<Argument> arguments;
  for (const Input &input : script.inputs) {
    if (input.number) {
      arguments.emplace_back(*input.number);
      continue;
    }
    arguments.emplace_back(viewOf(input, buffers.emplace_back(bufferOf(input))));
  }

  const Function::Body onArguments = [&](std::span<const Argument> given) {
    std::vector<Operand> inputs;
    for (const Argument &argument : given) {
      const auto *array = std::get_if<Array>(&argument);
      inputs.push_back(array ? Operand(*array) : Operand(std::get<Scalar>(argument)));
    }
    return body(script, inputs);
  };
  const Function function("random");
  auto results = script.jit ? function.call(onArguments, arguments) : onArguments(arguments);
  results.insert(results.end(), buffers.begin(), buffers.end());
  if (explanation && !script.jit)
    *explanation = explain(results);
  else if (explanation && function.has_trace(arguments))
    *explanation = function.explain(onArguments, arguments);
  eval(results);
  return results;
}

} // namespace

Array bufferOf(const Input &input) {
  return from_host(input.buffer.data(), {std::ssize(input.buffer) / itemsize(input.dtype)},
                   input.dtype);
}

Array viewOf(const Input &input, const Array &buffer) {
  const Array stored = reshape(buffer(range(input.offset, {})), input.stored);
  return permute_dims(sliced(stored, input.ranges), input.axes);
}

int64_t countOf(const Shape &shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

Array sliced(const Array &x, const std::vector<Range> &ranges) {
  const std::vector<Index> indices(ranges.begin(), ranges.end());
  return x(std::span(indices));
}

std::vector<Array> run(const Script &script, Device device, std::string *explanation) {
  return call(script, device, resultsOf, explanation);
}

std::vector<Array> errorBounds(const Script &script) {
  std::vector<Array> bounds = call(script, Device("reference"), boundsOf);
  bounds.resize(script.results.size());
  return bounds;
}

std::string toText(const Script &script) {
  std::string text = script.jit ? "# under jit\n" : "# on lazy arrays\n";
  for (size_t i = 0; i < script.statements.size(); ++i) {
    const Statement &statement = script.statements[i];
    text += fmt::format("v{} = ", i);
    for (const char *at = statement.text.c_str(); *at; ++at)
      text += *at == '$' ? fmt::format("v{}", statement.operands[*++at - '0']) : std::string{*at};
    text += statement.bound ? ", inexact\n" : "\n";
  }
  return text + fmt::format("return v{}\n", fmt::join(script.results, ", v"));
}

} // namespace fusec::test
