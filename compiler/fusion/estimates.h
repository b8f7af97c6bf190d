// What it would cost to compute each value from memory, if all that leads to it were fused.
#pragma once

#include "compiler/analysis/cost_model.h"
#include "compiler/fusion/groups.h"

namespace fusec::compiler {

/// The longest reduction that is written out inside another.
inline constexpr int64_t kMaxUnrolledExtent = 32;

class Estimates {
public:
  /// `stored` are the values that reach memory whatever is decided.
  Estimates(mlir::Block &body, const llvm::DenseSet<mlir::Value> &stored, const CostModel &cost);

  /// Why a value should be stored, rather than computed for each of its demands; nothing if it
  /// should not. `needsLaunch` is false if one of the groups that ask for it can store it.
  std::optional<std::string> reasonToStore(mlir::Value value, llvm::ArrayRef<Demand> demands,
                                           bool needsLaunch) const;

  /// Whether it is a result of a reduction, finished by pointwise ops, that all its readers
  /// broadcast back along the reduced rows.
  bool followsRowsOf(mlir::Value value, llvm::ArrayRef<Demand> demands) const;

private:
  struct Estimate {
    /// For each element.
    double instructions = 0;
    /// What each use bears of them, so that a value that is used twice is not counted twice.
    double share = 0;
    bool endsStep = false;
    /// The arrays in memory that it is computed from; the first few, if there are many.
    llvm::SmallSetVector<mlir::Value, 4> sources;
    /// The last reduction whose result is broadcast back to it, over as many elements as it reduced
    /// and with no view between. That one's kernel could store it.
    mlir::Operation *normalizer = nullptr;
  };

  const CostModel &cost;
  llvm::DenseMap<mlir::Value, Estimate> estimates;
};

} // namespace fusec::compiler
