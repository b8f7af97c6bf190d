// A function of single elements, as plain data: the combiner of a scan.
#pragma once

#include "dialects/fuse/evaluate.h"

#include <algorithm>
#include <compare>
#include <vector>

namespace mlir {
class Region;
} // namespace mlir

namespace fusec::fuse {

struct ScalarStep {
  enum class Kind : uint8_t { Parameter, Constant, Map, Cast };

  Kind kind = Kind::Parameter;
  DType dtype = DType::Float32;
  /// The bits of a Constant, or the MapKind.
  uint64_t number = 0;
  /// Earlier steps.
  std::vector<int> operands;

  auto operator<=>(const ScalarStep &) const = default;
};

struct ScalarFunction {
  /// The parameters come first.
  std::vector<ScalarStep> steps;
  std::vector<int> results;
  /// As in fuse.scan.
  bool stepwise = false;

  /// From the region of a scan. Nothing unless it holds only primitives, as fuse-decompose leaves
  /// it.
  static std::optional<ScalarFunction> of(mlir::Region &region);

  /// The reduction that combines as it does, if it is one op on its two parameters.
  [[nodiscard]] std::optional<ReduceKind> asReduction() const;
  [[nodiscard]] int instructions() const;
  [[nodiscard]] std::vector<Bits> evaluate(std::vector<Bits> arguments) const;

  auto operator<=>(const ScalarFunction &) const = default;
};

inline bool anyStepwise(const std::vector<ScalarFunction> &functions) {
  return std::ranges::any_of(functions, &ScalarFunction::stepwise);
}

} // namespace fusec::fuse
