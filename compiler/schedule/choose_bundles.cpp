// Each small launch moves up, past those that touch nothing that it touches, to join the earliest
// bundle that has room for it.

#include "compiler/schedule/bundle.h"

namespace fusec::compiler {
namespace {

/// How far a launch looks back, which keeps the time linear.
constexpr size_t kWindow = 16;
/// Each is compiled in turn, where separate kernels would be compiled in parallel.
constexpr size_t kMaxParts = 8;

using Pointers = llvm::SmallVector<rt::Pointer, 0>;

Pointers pointersOf(const Schedule &schedule) {
  Pointers pointers;
  for (const KernelCall &call : schedule.calls)
    for (const rt::KernelArgument &argument : call.launch.arguments) {
      if (const auto *pointer = std::get_if<rt::Pointer>(&argument))
        pointers.push_back(*pointer);
      else if (const auto *map = std::get_if<rt::TensorMap>(&argument))
        pointers.push_back(map->first);
    }
  return pointers;
}

/// An argument that is written overlaps no other.
bool conflict(const rt::Pointer &one, const rt::Pointer &other) {
  const rt::Buffer &a = one.buffer, &b = other.buffer;
  return (one.written || other.written) && a.space == b.space && a.index == b.index &&
         a.begin < b.begin + b.bytes && b.begin < a.begin + a.bytes;
}

/// Its one call, if that takes less time than launching it, and needs nothing of its grid but the
/// numbers of its blocks.
const KernelCall *smallCallOf(const Schedule &schedule, const CostModel &cost) {
  const KernelCall &call = schedule.calls.front();
  const Form &form = call.form;
  const rt::Launch &launch = call.launch;
  bool plain = schedule.calls.size() == 1 && !form.onCpu && !form.sort && !form.stencil &&
               launch.cluster == 1 && launch.grid[1] * launch.grid[2] == 1;
  bool small = cost.move(static_cast<double>(call.note.bytesRead + call.note.bytesWritten)) <
                   cost.launch() &&
               int64_t{launch.grid[0]} * launch.block[0] <=
                   int64_t{cost.target.multiprocessors} * cost.target.threadsPerMultiprocessor;
  return plain && small ? &call : nullptr;
}

struct Group {
  [[nodiscard]] bool conflictsWith(const Pointers &others) const {
    return closed || llvm::any_of(pointers, [&](const rt::Pointer &own) {
             return llvm::any_of(others, [&](const rt::Pointer &p) { return conflict(own, p); });
           });
  }

  [[nodiscard]] bool hasRoomFor(const KernelCall &call, const std::string &part) const {
    return threads == call.launch.block[0] &&
           slots + 1 + call.launch.arguments.size() <= kMaxSlots &&
           (parts.size() < kMaxParts || llvm::is_contained(parts, part));
  }

  void add(const KernelCall &call, std::string part) {
    threads = call.launch.block[0];
    slots += 1 + call.launch.arguments.size();
    if (!llvm::is_contained(parts, part))
      parts.push_back(std::move(part));
  }

  llvm::SmallVector<size_t, 1> members;
  bool closed = false;
  Pointers pointers;
  /// Of a block, or 0 if it is not made of small calls.
  uint32_t threads = 0;
  size_t slots = kBundleSlots;
  /// The fingerprints of its distinct forms.
  std::vector<std::string> parts;
};

} // namespace

std::vector<llvm::SmallVector<size_t, 1>> chooseBundles(llvm::ArrayRef<const Schedule *> schedules,
                                                        const CostModel &cost) {
  std::vector<Group> groups;
  for (auto [position, schedule] : llvm::enumerate(schedules)) {
    if (!schedule || schedule->calls.empty() || schedules.size() == 1) {
      groups.push_back({{position}, /*closed=*/true});
      continue;
    }
    const Pointers pointers = pointersOf(*schedule);
    const KernelCall *call = smallCallOf(*schedule, cost);
    std::string part = call ? fingerprint(call->form) : "";
    Group *chosen = nullptr;
    for (Group &group : llvm::reverse(llvm::MutableArrayRef(groups).take_back(kWindow))) {
      if (!call || group.conflictsWith(pointers))
        break;
      if (group.hasRoomFor(*call, part))
        chosen = &group;
    }
    Group &group = chosen ? *chosen : groups.emplace_back();
    group.members.push_back(position);
    group.pointers.append(pointers);
    if (call)
      group.add(*call, std::move(part));
  }
  std::vector<llvm::SmallVector<size_t, 1>> bundles;
  for (Group &group : groups)
    bundles.push_back(std::move(group.members));
  return bundles;
}

} // namespace fusec::compiler
