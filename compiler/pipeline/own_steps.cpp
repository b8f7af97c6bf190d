// From views of row-major operands to addresses and strides, as a library's product gets them.

#include "compiler/pipeline/own_steps.h"

#include "compiler/analysis/cost_model.h"
#include "compiler/analysis/layouts.h"
#include "runtime/core/errors.h"
#include "runtime/core/shapes.h"

#include <numeric>

namespace fusec::compiler {
namespace {

Located locate(const OwnCall &call, const Use &use, mlir::Value operand,
               const ArrayLayout &layout) {
  Located found{use.dtype, use.shape, rt::rowMajorStrides(use.shape)};
  rt::Buffer buffer = layout.buffer;
  buffer.dtype = use.dtype;
  if (rt::elementCount(use.shape) == 0) {
    buffer.bytes = 0;
    found.where = rt::Pointer{buffer, layout.origin, use.written};
    return found;
  }

  const int unit = itemsize(fuse::dtypeOf(operand));
  auto at = [&](int64_t bytes) {
    return unit * distanceTo((use.offset + bytes) / unit, fuse::shapeOf(operand), layout.strides);
  };
  int64_t reach = 0, expected = at(0);
  for (auto [stride, extent, step] : llvm::zip_equal(found.strides, use.shape, use.strides)) {
    if (extent == 1)
      continue;
    stride = (at(step) - at(0)) / itemsize(use.dtype);
    reach += (extent - 1) * step;
    expected += (extent - 1) * stride * itemsize(use.dtype);
    if (at(reach) != expected)
      rt::usageError("{}an argument of shape {} is a reshape of an array whose strides cannot "
                     "express it. Pass a copy().",
                     call.prefix(), rt::formatShape(use.shape));
  }
  const int64_t first = layout.origin + at(0);
  const rt::AddressSpan span = rt::addressSpan(use.dtype, use.shape, found.strides);
  buffer.begin = first + span.begin;
  buffer.bytes = span.bytes();
  found.where = rt::Pointer{buffer, first, use.written};
  found.alignment = static_cast<int>(std::gcd(layout.alignment, at(0)));
  return found;
}

} // namespace

std::vector<Located> locate(const OwnCall &call, fuse::LaunchOp op,
                            llvm::ArrayRef<Whereabouts> operands) {
  std::vector<Located> all;
  for (const Use &use : call.uses) {
    const Whereabouts &place = operands[use.operand];
    const auto *layout = std::get_if<ArrayLayout>(&place);
    all.push_back(layout ? locate(call, use, op.getOperand(use.operand), *layout)
                         : Located{.dtype = use.dtype, .where = std::get<1>(place)});
    all.back().mayChange = std::cmp_less(use.operand, op.getNumResults());
  }
  return all;
}

std::string OwnCall::prefix() const {
  return (file ? fmt::format("{}:{}: ", file, line) : "") + name + ": ";
}

rt::Step OwnCall::stepIn(rt::Plan &plan, std::span<const Located> arguments,
                         const rt::Target &target, bool debug) const {
  auto [kernel, launch, schedule] = prepare(arguments, target, debug);
  auto known =
      llvm::find_if(plan.kernels, [&](const auto &one) { return one->key == kernel->key; });
  launch.kernel = static_cast<int>(known - plan.kernels.begin());
  launch.own = true;
  if (known == plan.kernels.end())
    plan.kernels.push_back(kernel);

  rt::StepNote note{.computes = name, .schedule = schedule, .cut = "nothing fuses with it"};
  if (file)
    note.lines = {fmt::format("{}:{}", file, line)};
  for (const Located &argument : arguments)
    if (const auto *pointer = std::get_if<rt::Pointer>(&argument.where))
      (pointer->written ? note.bytesWritten : note.bytesRead) +=
          std::min(pointer->buffer.bytes, rt::byteCount(argument.dtype, argument.shape));
  note.nanoseconds = CostModel(target).nanoseconds(note.bytesRead + note.bytesWritten);
  return {std::move(launch), std::move(note)};
}

} // namespace fusec::compiler
