// A bundle has the code of each distinct form once, and finds all else in its arguments:
//
//   n | an entry for each of the n members, and one for the end | the members' arguments | padding
//
// An entry holds the member's first block, the position of its arguments, and the number of its
// form. So the kernel depends neither on how many members there are, nor on their order.

#include "compiler/schedule/bundle.h"

#include "compiler/schedule/kernel_builder.h"
#include "dialects/simt/ops.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

#include <map>

namespace fusec::compiler {
namespace {

using mlir::Value;

constexpr int kPositionShift = 32, kPartShift = 48;
constexpr size_t kMinSlots = 64;

rt::StepNote noteOf(llvm::ArrayRef<const KernelCall *> members) {
  rt::StepNote note{.cut = members.front()->note.cut};
  llvm::SetVector<llvm::StringRef> computes, schedules, lines;
  for (const KernelCall *member : members) {
    computes.insert(member->note.computes);
    schedules.insert(llvm::StringRef(member->note.schedule).split(' ').first.rtrim(",;"));
    lines.insert_range(member->note.lines);
    note.bytesRead += member->note.bytesRead;
    note.bytesWritten += member->note.bytesWritten;
  }
  note.computes = llvm::join(computes, "; ");
  note.schedule = "a bundle of " + std::to_string(members.size()) +
                  " small fusions, side by side: " + llvm::join(schedules, ", ");
  note.lines.assign(lines.begin(), lines.end());
  return note;
}

} // namespace

KernelCall bundle(llvm::ArrayRef<const KernelCall *> members) {
  KernelCall call{.launch = {.grid = {0, 1, 1}, .block = members.front()->launch.block},
                  .note = noteOf(members)};
  auto prints =
      llvm::map_to_vector(members, [](auto *member) { return fingerprint(member->form); });
  std::map<std::string, const Form *> parts;
  for (auto [print, member] : llvm::zip_equal(prints, members))
    parts[print] = &member->form;
  for (const auto &[print, part] : parts) {
    call.form.parts.push_back(*part);
    call.form.registers = std::max(call.form.registers, part->registers);
  }

  rt::Launch &launch = call.launch;
  std::vector<rt::KernelArgument> &slots = launch.arguments;
  slots.assign(kBundleSlots + members.size(), rt::Immediate{members.size()});
  for (auto [number, member] : llvm::enumerate(members)) {
    uint64_t part = std::distance(parts.begin(), parts.find(prints[number]));
    slots[1 + number] =
        rt::Immediate{launch.grid[0] | slots.size() << kPositionShift | part << kPartShift};
    llvm::append_range(slots, member->launch.arguments);
    launch.grid[0] += member->launch.grid[0];
    launch.sharedBytes = std::max(launch.sharedBytes, member->launch.sharedBytes);
  }
  slots[1 + members.size()] = rt::Immediate{launch.grid[0]};
  slots.resize(std::max(kMinSlots, std::bit_ceil(slots.size())), rt::Immediate{});
  call.form.slots = static_cast<int>(slots.size());
  return call;
}

void emitBundle(KernelBuilder &builder, const Form &form) {
  mlir::Type word = builder.getI32Type();
  Value slots = builder.seat.parameters.front(), block = builder.blockId(0);
  auto read = [&](mlir::Type type, Value position) -> Value {
    return simt::SlotOp::create(builder, type, slots, position);
  };

  // A member takes at least two slots, which bounds the search for the block's own.
  Value own = builder.like(block, 1), end = builder.add(read(word, builder.like(block, 0)), 1);
  for (int step = form.slots / 4; step > 0; step /= 2) {
    Value probe = builder.min(builder.add(own, step), end);
    own = builder.select(builder.less(block, read(word, probe)), own, probe);
  }
  Value entry = read(builder.getI64Type(), own), first = builder.resize(entry, word);
  auto field = [&](int shift) {
    Value bits = builder.resize(builder.shiftRight(entry, builder.like(entry, shift)), word);
    return builder.bitAnd(bits, builder.like(bits, 0xffff));
  };
  Value position = field(kPositionShift), which = field(kPartShift);
  builder.seat.block = builder.subtract(block, first);
  builder.seat.blocks = builder.subtract(read(word, builder.add(own, 1)), first);

  for (auto [number, part] : llvm::enumerate(form.parts)) {
    Value chosen = builder.equal(which, builder.like(which, static_cast<int64_t>(number)));
    builder.when(form.parts.size() > 1 ? chosen : nullptr, {}, [&] {
      Values &parameters = builder.seat.parameters;
      parameters.clear();
      for (ParameterType type : part.parameters)
        parameters.push_back(
            read(typeOf(builder, type), builder.add(position, std::ssize(parameters))));
      emitBody(builder, part);
      return Values();
    });
  }
}

} // namespace fusec::compiler
