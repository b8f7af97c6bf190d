// Small launches that do not depend on each other become one, whose blocks are shared out among
// them. It saves their launches, and they fill the machine together.
#pragma once

#include "compiler/schedule/schedule.h"

namespace fusec::compiler {

/// The arguments that fit in the 4 KB that CUDA allows.
inline constexpr size_t kMaxSlots = 512;
/// Beside their own arguments, a bundle takes so many, and one more for each member.
inline constexpr size_t kBundleSlots = 2;

/// Groups the positions of `schedules`, which are in their order of execution. The groups come in
/// an order that gives the same results. A null schedule stays alone, and nothing moves across it.
std::vector<llvm::SmallVector<size_t, 1>> chooseBundles(llvm::ArrayRef<const Schedule *> schedules,
                                                        const CostModel &cost);

/// For the calls of one such group.
KernelCall bundle(llvm::ArrayRef<const KernelCall *> members);
void emitBundle(KernelBuilder &builder, const Form &form);

} // namespace fusec::compiler
