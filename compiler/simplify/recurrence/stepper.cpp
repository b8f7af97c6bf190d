// The scan runs along the first axis of stacks that all have the shape (turns, lanes...).
#include "compiler/simplify/recurrence/stepper.h"

#include "mlir/IR/IRMapping.h"

namespace fusec::compiler::recurrence {

using namespace mlir;
using namespace fuse;

Stepper::Stepper(Formula &formula, Location location, int64_t turns)
    : formula(formula), turns(turns), inside(location, location.getContext()) {
  inside.setInsertionPointToEnd(&combiner.emplaceBlock());
}

bool Stepper::admits(ArrayRef<int64_t> shape) {
  Shape squeezed = shape;
  std::erase(squeezed, 1);
  if (lanes.empty())
    lanes = squeezed;
  return squeezed.empty() || squeezed == lanes;
}

Stepper::Member &Stepper::add(Value stack) {
  Type element = arrayType(inside.getContext(), dtypeOf(stack), {});
  Block &body = combiner.front();
  BlockArgument earlier = body.insertArgument(members.size(), element, inside.getLoc());
  BlockArgument later = body.addArgument(element, inside.getLoc());
  return members.emplace_back(Member{stack, earlier, later, later});
}

Value Stepper::read(Value stack) { return add(stack).later; }
Value Stepper::carry(Value stack) { return add(stack).earlier; }

void Stepper::advance(Value state, Value next) {
  members[cast<BlockArgument>(state).getArgNumber()].next = next;
}

void Stepper::expose(Value element) {
  if (llvm::none_of(members, [&](const Member &member) { return member.next == element; }))
    add(zeros(formula, dtypeOf(element), turns)).next = element;
}

Value Stepper::stackOf(Value element, ArrayRef<int64_t> shape, bool last) {
  if (inputs.empty()) {
    YieldOp::create(inside, llvm::map_to_vector(members, std::mem_fn(&Member::next)));
    for (const Member &member : members) {
      Shape own = sizeOf(member.stack) == turns ? Shape(lanes.size(), 1) : lanes;
      inputs.push_back(
          formula.conform(formula.reshape(formula.of(member.stack), stacked(turns, own)),
                          dtypeOf(member.stack), stacked(turns, lanes)));
    }
  }
  int64_t number =
      llvm::find_if(members, [&](const Member &member) { return member.next == element; }) -
      members.begin();
  Value scan = formula.create<ScanOp>(ValueRange(inputs), 0, number, last, /*stepwise=*/true).value;
  IRMapping copies;
  combiner.cloneInto(&scan.getDefiningOp<ScanOp>().getCombiner(), copies);

  int64_t kept = last ? 1 : turns;
  if (elementCount(shape) == 1)
    scan =
        formula
            .create<SliceOp>(scan, ArrayRef<Range>(wholeOf(stacked(kept, Shape(lanes.size(), 1)))))
            .value;
  return formula.reshape(formula.of(scan), stacked(kept, shape)).value;
}

} // namespace fusec::compiler::recurrence
