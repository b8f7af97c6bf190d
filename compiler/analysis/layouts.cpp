// From homes to addresses and strides.

#include "compiler/analysis/layouts.h"

#include "runtime/core/shapes.h"

namespace fusec::compiler {
namespace {

std::optional<ArrayLayout> layoutOf(mlir::func::FuncOp function, mlir::Value value) {
  if (auto argument = llvm::dyn_cast<mlir::BlockArgument>(value))
    return argumentLayout(function, static_cast<int>(argument.getArgNumber()));
  auto fusion = value.getDefiningOp<fuse::FusionOp>();
  fuse::HomeAttr home =
      fusion ? fusion.getHome(llvm::cast<mlir::OpResult>(value).getResultNumber()) : nullptr;
  if (!home)
    return std::nullopt;
  if (home.getSpace() == rt::Space::Arena)
    return arenaLayout(home.getPosition(), fuse::dtypeOf(value), fuse::shapeOf(value));
  auto number = static_cast<int>(home.getPosition());
  return home.getSpace() == rt::Space::Argument ? argumentLayout(function, number)
                                                : resultLayout(number, value);
}

/// An empty array that a fusion updates in place lies where the update does.
mlir::Value occupantOf(fuse::FusionOp fusion, mlir::Value array) {
  if (!array.getDefiningOp<fuse::EmptyOp>())
    return array;
  for (auto [yielded, result] : llvm::zip_equal(fusion.getYielded(), fusion.getResults()))
    if (mlir::OpOperand *destination = destinationOf(fusion, yielded);
        destination && destination->get() == array)
      return result;
  return array;
}

} // namespace

ArrayLayout argumentLayout(mlir::func::FuncOp function, int number) {
  rt::Parameter parameter = fuse::parameterOf(function, number);
  rt::AddressSpan span = rt::addressSpan(parameter.dtype, parameter.shape, parameter.strides);
  return {.buffer = {rt::Space::Argument, number, span.begin, span.bytes(), parameter.dtype},
          .strides = std::move(parameter.strides),
          .alignment = parameter.alignment};
}

ArrayLayout resultLayout(int number, mlir::Value value) {
  ArrayLayout layout = arenaLayout(0, fuse::dtypeOf(value), fuse::shapeOf(value));
  layout.buffer.space = rt::Space::Result;
  layout.buffer.index = number;
  return layout;
}

ArrayLayout arenaLayout(int64_t position, DType dtype, llvm::ArrayRef<int64_t> shape) {
  return {
      .buffer = {rt::Space::Arena, 0, position, llvm::product_of(shape) * itemsize(dtype), dtype},
      .strides = rt::rowMajorStrides(shape),
      .origin = position};
}

int64_t distanceTo(int64_t position, llvm::ArrayRef<int64_t> shape,
                   llvm::ArrayRef<int64_t> strides) {
  int64_t distance = 0;
  for (auto [extent, stride] : llvm::reverse(llvm::zip_equal(shape, strides))) {
    distance += position % extent * stride;
    position /= extent;
  }
  return distance;
}

mlir::FailureOr<std::vector<ArrayLayout>> layoutsOf(fuse::FusionOp fusion) {
  auto function = fusion->getParentOfType<mlir::func::FuncOp>();
  std::vector<ArrayLayout> layouts;
  for (mlir::Value array : arraysOf(fusion)) {
    std::optional<ArrayLayout> layout = layoutOf(function, occupantOf(fusion, array));
    if (!layout)
      return fusion.emitOpError("has an array with no home; run fuse-plan-memory first");
    layouts.push_back(std::move(*layout));
  }
  return layouts;
}

} // namespace fusec::compiler
