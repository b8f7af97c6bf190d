// Visiting the steps of a plan, through its control flow.
#pragma once

#include "runtime/core/plan.h"

#include <limits>

namespace fusec::rt {

/// For counts that loops multiply, which are not negative. A result too large is the largest int64.
inline int64_t cappedFma(int64_t a, int64_t b, int64_t c) {
  int64_t result = 0;
  const bool overflows =
      __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result);
  return overflows ? std::numeric_limits<int64_t>::max() : result;
}

/// Calls `visit(step, runs)` once for each step that holds no others, in order. `runs` is how often
/// one run of the plan takes it, if it takes both sides of each Branch and one turn of each While.
template <class Visit>
void forEachStep(std::span<const Step> steps, const Visit &visit, int64_t runs = 1) {
  for (const Step &step : steps) {
    if (const auto *loop = std::get_if<Loop>(&step.work)) {
      forEachStep(loop->steps, visit, cappedFma(runs, loop->count, 0));
    } else if (const auto *branch = std::get_if<Branch>(&step.work)) {
      forEachStep(branch->steps, visit, runs);
      forEachStep(branch->otherwise, visit, runs);
    } else if (const auto *repeated = std::get_if<While>(&step.work)) {
      forEachStep(repeated->steps, visit, runs);
    } else {
      visit(step, runs);
    }
  }
}

/// What the slot of `argument` points through; null if it leads to no buffer.
inline const Pointer *pointerOf(const KernelArgument &argument) {
  const auto *map = std::get_if<TensorMap>(&argument);
  return map ? &map->first : std::get_if<Pointer>(&argument);
}

/// The memory that a step which holds no others reads and writes. A library's scratch is left out.
inline std::vector<Pointer> pointersOf(const Step &step) {
  if (const auto *product = std::get_if<MatrixProduct>(&step.work)) {
    std::vector pointers{product->left.first, product->right.first, product->result.first};
    if (product->bias)
      pointers.push_back(*product->bias);
    return pointers;
  }
  const auto *launch = std::get_if<Launch>(&step.work);
  std::vector<Pointer> pointers;
  for (const KernelArgument &argument :
       launch ? launch->arguments : std::get<HostCall>(step.work).arguments)
    if (const Pointer *pointer = pointerOf(argument))
      pointers.push_back(*pointer);
  return pointers;
}

} // namespace fusec::rt
