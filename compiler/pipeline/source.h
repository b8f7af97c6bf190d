// A program before it is compiled: a traced graph, or text in the fuse dialect.
#pragma once

#include "compiler/pipeline/graph.h"

#include <string>
#include <variant>
#include <vector>

// The tools call these through the shared library.
#pragma GCC visibility push(default)
namespace fusec::compiler {

struct Text {
  std::string contents;
  /// For diagnostics.
  std::string path;
  /// The function to compile. It may be empty if there is only one.
  std::string entry;
};

using Source = std::variant<Graph, Text>;

/// An argument as the text declares it. An extent written `?` is -1.
struct Declared {
  DType dtype = DType::Float32;
  Shape shape;
  bool scalar = false;
};

struct Signature {
  std::string name;
  std::vector<Declared> arguments;
};

/// Parses and verifies `text`. A fault in it is a usage error that holds the diagnostic.
Signature signatureOf(const Text &text);

} // namespace fusec::compiler
#pragma GCC visibility pop
