// A launch of a kernel that the user wrote, as the pipeline sees it. The pipeline decides where
// the arguments lie, and the call does the rest.
#pragma once

#include "runtime/core/plan.h"

namespace fusec::compiler {

/// An argument, in its place.
struct Located {
  DType dtype = DType::Float32;
  Shape shape;
  Strides strides;
  /// An array's first element. A scalar is a value, unless a kernel computed it.
  rt::KernelArgument where;
  int alignment = rt::kVectorBytes;
  /// Whether the launch may write its memory through any argument.
  bool mayChange = false;
};

/// An argument, as a view of an operand of the node. Distances count bytes of a row-major operand.
struct Use {
  int operand = 0;
  bool written = false;
  DType dtype = DType::Float32;
  Shape shape;
  Strides strides;
  int64_t offset = 0;
};

class OwnCall {
public:
  struct Prepared {
    std::shared_ptr<const rt::Kernel> kernel;
    /// Its `kernel` is not set.
    rt::Launch launch;
    std::string schedule;
  };

  virtual ~OwnCall() = default;
  /// Compiles the kernel if no cache holds it. It may run on any thread.
  [[nodiscard]] virtual Prepared prepare(std::span<const Located> arguments,
                                         const rt::Target &target, bool debug) const = 0;

  /// Adds the kernel to the plan, and gives the step that launches it.
  rt::Step stepIn(rt::Plan &plan, std::span<const Located> arguments, const rt::Target &target,
                  bool debug) const;
  /// "file:line: name: ", with which its errors begin.
  [[nodiscard]] std::string prefix() const;

  std::string name;
  /// Equal only for calls that do the same with the same arguments.
  std::string identity;
  /// Set in a trace.
  std::vector<Use> uses;
  /// As in Node.
  const char *file = nullptr;
  int line = 0;
};

} // namespace fusec::compiler
