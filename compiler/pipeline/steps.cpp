// Describes fusions, and wraps the interpreter as a step.

#include "compiler/pipeline/steps.h"

#include "compiler/analysis/layouts.h"
#include "compiler/reference/interpreter.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

#include <bit>

namespace fusec::compiler {
namespace {

void annotate(rt::StepNote &note, mlir::Block &body) {
  llvm::SetVector<llvm::StringRef> names;
  llvm::SetVector<std::pair<llvm::StringRef, unsigned>> lines;
  for (mlir::Operation &op : body.without_terminator()) {
    if (llvm::isa<fuse::ConstantOp, fuse::EmptyOp>(op))
      continue;
    if (auto map = llvm::dyn_cast<fuse::MapOp>(op))
      names.insert(fuse::name(map.getKind()));
    else if (auto reduce = llvm::dyn_cast<fuse::ReduceOp>(op))
      names.insert(fuse::name(reduce.getKind()));
    else
      names.insert(op.getName().stripDialect());
    if (auto line = op.getLoc()->findInstanceOf<mlir::FileLineColLoc>())
      lines.insert({line.getFilename().getValue(), line.getLine()});
  }
  note.computes = names.empty() ? "copy" : llvm::join(names, ", ");
  for (auto [file, line] : lines)
    note.lines.push_back(file.str() + ":" + std::to_string(line));
}

/// `layouts` has one for each argument of the block, and then one for each result.
rt::Step interpret(Workspace &workspace, mlir::Block &body, llvm::ArrayRef<ArrayLayout> layouts) {
  std::shared_ptr<const Interpreter> interpreter = Interpreter::create(body);
  workspace.check(mlir::success(interpreter != nullptr));

  rt::StepNote note{.schedule = "op by op, on the reference interpreter"};
  annotate(note, body);
  rt::HostCall call;
  std::vector<HostView> views;
  size_t inputs = body.getNumArguments();
  for (auto [number, layout] : llvm::enumerate(layouts)) {
    bool written = number >= inputs;
    views.push_back({.strides = layout.strides});
    if (!written && fuse::isScalar(body.getArgument(number))) {
      call.arguments.emplace_back(rt::ScalarArgument{layout.buffer.index});
      continue;
    }
    call.arguments.emplace_back(rt::Pointer{layout.buffer, layout.origin, written});
    (written ? note.bytesWritten : note.bytesRead) += layout.buffer.bytes;
  }
  bool gathers = false;
  body.walk(
      [&](mlir::Operation *op) { gathers |= llvm::isa<fuse::GatherOp, fuse::ScatterOp>(op); });
  if (gathers)
    call.arguments.emplace_back(rt::FaultRecord{});
  call.run = [interpreter, views, inputs, gathers](std::span<const uint64_t> slots) {
    std::vector<HostView> bound = views;
    for (auto [view, slot] : llvm::zip_equal(bound, slots.first(bound.size()))) {
      view.data = std::bit_cast<void *>(slot);
      view.bits = slot;
    }
    interpreter->run(std::span(bound).first(inputs), std::span(bound).subspan(inputs),
                     gathers ? std::bit_cast<rt::Fault *>(slots.back()) : nullptr);
  };
  return {std::move(call), std::move(note)};
}

} // namespace

void annotate(rt::StepNote &note, fuse::FusionOp fusion) {
  annotate(note, *fusion.getBody());
  // A kernel that is not the last of its fusion has a reason of its own.
  if (note.cut.empty())
    note.cut = fusion.getCut();
}

rt::Step interpretFusion(Workspace &workspace, fuse::FusionOp fusion) {
  mlir::FailureOr<std::vector<ArrayLayout>> layouts = layoutsOf(fusion);
  workspace.check(layouts);
  rt::Step step = interpret(workspace, *fusion.getBody(), *layouts);
  step.note.cut = fusion.getCut();
  return step;
}

rt::Step interpretFunction(Workspace &workspace, mlir::func::FuncOp function) {
  std::vector<ArrayLayout> layouts;
  for (unsigned number : llvm::seq(function.getNumArguments()))
    layouts.push_back(argumentLayout(function, static_cast<int>(number)));
  for (auto [number, value] : llvm::enumerate(function.front().getTerminator()->getOperands())) {
    std::optional<int> into = fuse::intoOf(function, number);
    layouts.push_back(into ? argumentLayout(function, *into)
                           : resultLayout(static_cast<int>(number), value));
  }
  return interpret(workspace, function.front(), layouts);
}

} // namespace fusec::compiler
