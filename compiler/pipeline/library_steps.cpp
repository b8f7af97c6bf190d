// From a fuse.gemm, whose views count elements in row-major order, to addresses and strides.

#include "compiler/pipeline/library_steps.h"

#include "compiler/analysis/layouts.h"
#include "compiler/pipeline/steps.h"
#include "dialects/fuse/linear_shapes.h"
#include "runtime/core/errors.h"
#include "runtime/core/matrices.h"
#include "runtime/core/shapes.h"

#include <numeric>

namespace fusec::compiler {
namespace {

using llvm::ArrayRef;

/// With less, cuBLASLt leaves out its fastest kernels for sm_90.
constexpr int64_t kWorkspaceBytes = 32 << 20;

rt::Matrices locate(mlir::Value array, const ArrayLayout &layout, ArrayRef<int64_t> view,
                    const Shape &shape) {
  auto at = [&](int64_t step) {
    return distanceTo(view[0] + step, fuse::shapeOf(array), layout.strides);
  };
  Strides strides;
  for (auto [extent, step] : llvm::zip_equal(shape, view.drop_front()))
    strides.push_back(extent > 1 ? at(step) - at(0) : step);
  if (!rt::isBlasLayout(shape[1], shape[2], strides[1], strides[2]) ||
      shape[0] > rt::kMaxBlasBatches)
    rt::usageError("fuse.gemm: no library takes matrices of shape {} with strides {}. Use "
                   "fuse.matmul.",
                   rt::formatShape(shape), rt::formatShape(strides));
  int64_t offset = at(0) * itemsize(fuse::dtypeOf(array));
  return {{layout.buffer, layout.origin + offset},
          strides[0],
          strides[1],
          strides[2],
          static_cast<int>(std::gcd(layout.alignment, offset))};
}

rt::StepNote describe(const rt::MatrixProduct &product, fuse::FusionOp fusion) {
  auto bytesOf = [&](const rt::Matrices &matrices, int64_t elements) {
    return (matrices.batchStride == 0 ? 1 : product.batches) * elements * itemsize(product.dtype);
  };
  auto text = [](const rt::Matrices &matrices, int64_t rows, int64_t columns) {
    return fmt::format("{}x{}{}", rows, columns, matrices.columnStride == 1 ? "" : " transposed");
  };
  rt::StepNote note{.schedule =
                        fmt::format("{} times {}", text(product.left, product.rows, product.depth),
                                    text(product.right, product.depth, product.columns)),
                    .bytesRead = bytesOf(product.left, product.rows * product.depth) +
                                 bytesOf(product.right, product.depth * product.columns) +
                                 (product.bias ? product.columns * itemsize(product.dtype) : 0),
                    .bytesWritten = bytesOf(product.result, product.rows * product.columns)};
  if (product.batches > 1)
    note.schedule += fmt::format(", in {} batches", product.batches);
  if (product.reduced)
    note.schedule += ", at reduced precision";
  annotate(note, fusion);
  note.computes =
      fmt::format("matmul{}{}", product.bias ? ", add" : "", product.relu ? ", relu" : "");
  return note;
}

} // namespace

rt::Step libraryStep(Workspace &workspace, fuse::FusionOp fusion, const rt::Target &target,
                     int64_t &arenaBytes) {
  mlir::FailureOr<std::vector<ArrayLayout>> layouts = layoutsOf(fusion);
  workspace.check(layouts);
  auto layoutOf = [&](mlir::Value operand) -> const ArrayLayout & {
    return (*layouts)[llvm::cast<mlir::BlockArgument>(operand).getArgNumber()];
  };
  fuse::GemmOp gemm = *fusion.getOps<fuse::GemmOp>().begin();
  mlir::Value left = gemm.getLeft(), right = gemm.getRight(), bias = gemm.getBias();
  auto [batches, rows, columns, depth] = fuse::sizesOf(gemm.getSizes());
  const ArrayLayout &result = layouts->back();
  rt::MatrixProduct product{
      .dtype = fuse::dtypeOf(left),
      .batches = batches,
      .rows = rows,
      .columns = columns,
      .depth = depth,
      .left = locate(left, layoutOf(left), gemm.getLeftView(), {batches, rows, depth}),
      .right = locate(right, layoutOf(right), gemm.getRightView(), {batches, depth, columns}),
      .result =
          {{result.buffer, result.origin, true}, rows * columns, columns, 1, result.alignment},
      .relu = gemm.getRelu(),
      .reduced = gemm.getReduced() && fuse::dtypeOf(left) == DType::Float32};
  if (bias)
    product.bias = rt::Pointer{layoutOf(bias).buffer, layoutOf(bias).origin};

  // Scratch lies above all that memory planning placed, and every step may use it.
  int64_t planned =
      fusion->getParentOp()->getAttrOfType<mlir::IntegerAttr>(kArenaBytesAttr).getInt();
  auto start = static_cast<int64_t>(llvm::alignTo(planned, rt::kArenaAlignment));
  int64_t scratch = target.kind == rt::TargetKind::Cuda ? kWorkspaceBytes : 0;
  product.workspace = {{rt::Space::Arena, 0, start, scratch}, start, true};
  arenaBytes = std::max(arenaBytes, start + scratch);
  return {product, describe(product, fusion)};
}

} // namespace fusec::compiler
