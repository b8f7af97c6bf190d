// Which single integers of a block differ by a constant, such as `48 * i + k` and `48 * i + k + 1`.
#pragma once

#include "dialects/fuse/ops.h"

namespace fusec::compiler {

class Positions {
public:
  explicit Positions(mlir::Block &block);

  /// `to - from`, for two i64 values of one element, if that is a constant of up to 32 bits.
  [[nodiscard]] std::optional<int64_t> distance(mlir::Value from, mlir::Value to) const;

private:
  /// A constant plus multiples of other values. It wraps, as i64 arithmetic does.
  struct Sum {
    /// Adds `factor` times another.
    void add(const Sum &other, uint64_t factor);

    uint64_t constant = 0;
    /// No factor is 0.
    llvm::SmallDenseMap<mlir::Value, uint64_t> factors{};
  };

  [[nodiscard]] Sum sumOf(mlir::Value value) const;
  [[nodiscard]] std::optional<Sum> expand(mlir::Operation *op) const;

  llvm::DenseMap<mlir::Value, Sum> sums_;
};

} // namespace fusec::compiler
