// The part of a grid in which every test of a stencil has one answer, and no access needs a guard.
#pragma once

#include "compiler/analysis/stencil/stencil.h"

namespace fusec::compiler::stencil {

/// A kernel has its loop twice.
enum Body : uint8_t { kBorder, kInterior };

struct Interior {
  explicit Interior(const Stencil &stencil);

  /// The interior is this box without the spots, such as sources and receivers.
  Box core;
  llvm::SmallVector<Box> spots;
  /// For each node, whether the interior needs it.
  std::vector<bool> live;
  /// For each node that is a choice by a Test, which of its operands it is there; otherwise 0.
  std::vector<uint8_t> chosen;
};

} // namespace fusec::compiler::stencil
