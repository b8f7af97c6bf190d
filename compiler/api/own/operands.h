// Checking the arguments of a user's kernel against its parameters.
#pragma once

#include "fusec/launch.h"

namespace fusec::api {

/// An argument that has been checked.
struct OwnOperand {
  Operand value;
  /// The array's, or what the scalar is converted to.
  DType dtype;
  bool isScalar = false;
  bool written = false;
};

struct Expanded {
  /// None is an object that expands.
  std::vector<KernelArgument> arguments;
  Device device;
};

/// For the device of the arrays that are given as such, or else the default one.
Expanded expand(const std::vector<KernelArgument> &arguments);

/// Names a parameter. It is called only for an error.
using Label = std::function<std::string()>;

/// "an array of float32 and shape (3)", "the number 2" or "a struct".
std::string describe(const KernelArgument &argument);
OwnOperand scalarOperand(const KernelArgument &argument, DType dtype, const Label &label);
/// Without a dtype or a rank, any will do.
OwnOperand arrayOperand(const KernelArgument &argument, std::optional<DType> dtype,
                        std::optional<int> rank, bool written, const Label &label);

} // namespace fusec::api
