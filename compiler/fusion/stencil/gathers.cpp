// A gather reads a stored field, as it is or reshaped.

#include "compiler/fusion/stencil/gathers.h"

#include "compiler/fusion/required.h"
#include "compiler/fusion/stencil/outline.h"

#include "llvm/ADT/MapVector.h"

namespace fusec::compiler::stencil {

using mlir::Operation;
using mlir::Value;

static llvm::SmallVector<fuse::GatherOp> gathersFrom(Value field) {
  llvm::SmallVector<Value> tables{field};
  for (Operation *user : field.getUsers())
    if (llvm::isa<fuse::ReshapeOp>(user) && memoryOf(user->getResult(0)) == field)
      tables.push_back(user->getResult(0));
  llvm::SmallVector<fuse::GatherOp> gathers;
  for (Value table : tables)
    for (mlir::OpOperand &use : table.getUses())
      if (auto gather = llvm::dyn_cast<fuse::GatherOp>(use.getOwner());
          gather && use.getOperandNumber() == 0 && isFewOf(gather, field))
        gathers.push_back(gather);
  return gathers;
}

void outlineGathers(fuse::FusionOp round) {
  llvm::MapVector<std::pair<Value, int64_t>, llvm::SmallVector<fuse::GatherOp>> sets;
  for (Value field : round.getResults())
    for (fuse::GatherOp gather : gathersFrom(field))
      sets[{gather.getIndices(), fuse::sizeOf(gather)}].push_back(gather);

  for (auto &[key, gathers] : sets) {
    llvm::SmallSetVector<Operation *, 8> members;
    for (fuse::GatherOp gather : gathers) {
      if (Operation *reshape = gather.getInput().getDefiningOp(); reshape != round)
        members.insert(reshape);
      members.insert(gather);
    }
    auto results = llvm::to_vector_of<Value>(gathers);
    fuse::FusionOp fusion = copyIntoFusion(members.getArrayRef(), results, key.second,
                                           "the fields that it reads can then be let go");
    fusion->moveAfter(round);
    for (auto [old, stored] : llvm::zip_equal(results, fusion.getResults()))
      old.replaceAllUsesWith(stored);
    eraseUnused(members.getArrayRef());
  }
}

} // namespace fusec::compiler::stencil
