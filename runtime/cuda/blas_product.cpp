// cuBLASLt computes D = op(A) op(B) on column-major matrices, and adds its bias to each column. The
// memory of a row-major matrix is that of its column-major transpose, so we ask for
//
//   transpose(result) = transpose(right) transpose(left)
//
// with `right` as A and `left` as B. An operand whose rows are dense is then used plain.
#include "runtime/cuda/blas_product.h"

#include "runtime/core/errors.h"

#include <numeric>

namespace fusec::rt {
namespace {

lt::DataType dataTypeOf(DType dtype) {
  if (itemsize(dtype) == 2)
    return dtype == DType::Float16 ? lt::DataType::Float16 : lt::DataType::BFloat16;
  return dtype == DType::Float32 ? lt::DataType::Float32 : lt::DataType::Float64;
}

lt::ComputeType computeTypeOf(const MatrixProduct &product) {
  if (product.dtype == DType::Float64)
    return lt::ComputeType::Float64;
  return product.dtype == DType::Float32 && product.reduced ? lt::ComputeType::TensorFloat32
                                                            : lt::ComputeType::Float32;
}

lt::Epilogue epilogueOf(const MatrixProduct &product) {
  if (product.bias)
    return product.relu ? lt::Epilogue::BiasThenRelu : lt::Epilogue::Bias;
  return product.relu ? lt::Epilogue::Relu : lt::Epilogue::None;
}

bool hasDenseRows(const Matrices &matrices, int64_t columns) {
  return matrices.columnStride == 1 && matrices.rowStride >= columns;
}

lt::Operation operationOf(const Matrices &matrices, int64_t columns) {
  return hasDenseRows(matrices, columns) ? lt::Operation::Plain : lt::Operation::Transposed;
}

/// What holds for the start of every dense line of every batch.
uint32_t alignmentOf(const Matrices &matrices, const MatrixProduct &product) {
  const int64_t lineStride = std::max(matrices.rowStride, matrices.columnStride);
  const int64_t stride = std::gcd(lineStride, product.batches > 1 ? matrices.batchStride : 0);
  return std::gcd(matrices.alignment, stride * itemsize(product.dtype));
}

} // namespace

BlasProduct::BlasProduct(const BlasLibrary &blas, lt::Context *&context,
                         const MatrixProduct &product, std::string device)
    : blas_(blas), product_(product), device_(std::move(device)),
      left_(nullptr, blas.destroyLayout), right_(nullptr, blas.destroyLayout),
      result_(nullptr, blas.destroyLayout), matmul_(nullptr, blas.destroyMatmul) {
  if (!blas.failure.empty())
    deviceError("{}: the program calls cuBLASLt, but {}. Compiled with FUSEC_BLAS=0, it needs no "
                "library.",
                device_, blas.failure);
  if (!context)
    check(blas.create(&context), "cublasLtCreate");
  context_ = context;
  left_ = describe(product.left, product.rows, product.depth);
  right_ = describe(product.right, product.depth, product.columns);
  result_ = describe(product.result, product.rows, product.columns);
  describeMatmul();
  pickAlgorithm();
}

template <class Value>
void BlasProduct::set(lt::MatmulAttribute attribute, Value value) const {
  check(blas_.setMatmul(matmul_.get(), attribute, static_cast<const void *>(&value), sizeof value),
        "cublasLtMatmulDescSetAttribute");
}

BlasProduct::Owned<lt::Layout> BlasProduct::describe(const Matrices &matrices, int64_t rows,
                                                     int64_t columns) const {
  const lt::DataType type = dataTypeOf(product_.dtype);
  lt::Layout *layout = nullptr;
  check(hasDenseRows(matrices, columns)
            ? blas_.createLayout(&layout, type, columns, rows, matrices.rowStride)
            : blas_.createLayout(&layout, type, rows, columns, matrices.columnStride),
        "cublasLtMatrixLayoutCreate");
  Owned<lt::Layout> owner(layout, blas_.destroyLayout);
  const auto set = [&](lt::LayoutAttribute attribute, auto value) {
    check(blas_.setLayout(layout, attribute, &value, sizeof value),
          "cublasLtMatrixLayoutSetAttribute");
  };
  if (product_.batches > 1) {
    set(lt::LayoutAttribute::BatchCount, static_cast<int32_t>(product_.batches));
    set(lt::LayoutAttribute::BatchStride, matrices.batchStride);
  }
  return owner;
}

void BlasProduct::describeMatmul() {
  const lt::DataType scale =
      product_.dtype == DType::Float64 ? lt::DataType::Float64 : lt::DataType::Float32;
  lt::Matmul *matmul = nullptr;
  check(blas_.createMatmul(&matmul, computeTypeOf(product_), scale), "cublasLtMatmulDescCreate");
  matmul_.reset(matmul);
  set(lt::MatmulAttribute::OperationA, operationOf(product_.right, product_.columns));
  set(lt::MatmulAttribute::OperationB, operationOf(product_.left, product_.depth));
  set(lt::MatmulAttribute::Epilogue, epilogueOf(product_));
  // The heuristic reads the bias's alignment from its address, and does not follow it.
  if (product_.bias)
    set(lt::MatmulAttribute::BiasPointer, uintptr_t{kVectorBytes});
}

void BlasProduct::pickAlgorithm() {
  lt::Preference *preference = nullptr;
  check(blas_.createPreference(&preference), "cublasLtMatmulPreferenceCreate");
  const Owned<lt::Preference> owner(preference, blas_.destroyPreference);
  const auto prefer = [&](lt::PreferenceAttribute attribute, auto value) {
    check(blas_.setPreference(preference, attribute, &value, sizeof value),
          "cublasLtMatmulPreferenceSetAttribute");
  };
  using enum lt::PreferenceAttribute;
  prefer(WorkspaceBytes, static_cast<uint64_t>(product_.workspace.buffer.bytes));
  // The other ways round partial sums to the result's type.
  prefer(Reductions,
         itemsize(product_.dtype) == 2 ? lt::Reductions::InComputeType : lt::Reductions::Any);
  prefer(AlignmentA, alignmentOf(product_.right, product_));
  prefer(AlignmentB, alignmentOf(product_.left, product_));
  prefer(AlignmentC, alignmentOf(product_.result, product_));
  prefer(AlignmentD, alignmentOf(product_.result, product_));

  lt::Heuristic best{};
  int found = 0;
  const lt::Status status =
      blas_.getHeuristic(context_, matmul_.get(), right_.get(), left_.get(), result_.get(),
                         result_.get(), preference, 1, &best, &found);
  check(status == lt::Status::Success && found == 0 ? lt::Status::NotSupported : status,
        "cublasLtMatmulAlgoGetHeuristic");
  algorithm_ = best.algorithm;
}

void BlasProduct::run(const ProductAddresses &addresses, void *stream) const {
  const std::scoped_lock lock(mutex_);
  if (product_.bias)
    set(lt::MatmulAttribute::BiasPointer, addresses.bias);
  // D = alpha op(A) op(B) + beta C, where C is not read if beta is 0.
  const auto multiply = [&](auto alpha, auto beta) {
    return blas_.matmul(context_, matmul_.get(), &alpha, addresses.right, right_.get(),
                        addresses.left, left_.get(), &beta, addresses.result, result_.get(),
                        addresses.result, result_.get(), &algorithm_, addresses.workspace,
                        product_.workspace.buffer.bytes, stream);
  };
  check(product_.dtype == DType::Float64 ? multiply(1.0, 0.0) : multiply(1.0F, 0.0F),
        "cublasLtMatmul");
}

void BlasProduct::check(lt::Status status, const char *call) const {
  if (status != lt::Status::Success)
    deviceError("{0}: {1} failed on the {2} product of shapes ({3}, {4}, {5}) and ({3}, {5}, {6}): "
                "{7}. With FUSEC_BLAS=0, products need no library.",
                device_, call, name(product_.dtype), product_.batches, product_.rows,
                product_.depth, product_.columns, blas_.getStatusName(status));
}

} // namespace fusec::rt
