// The fake cuBLASLt's functions.
#include "test/runtime/fake_blas.h"

#include "fusec/scalar.h"

#include <algorithm>
#include <cstring>

namespace fusec::rt::lt {

struct Layout {
  DataType type;
  int64_t rows, columns, leading;
  int32_t batches = 1;
  int64_t batchStride = 0;
};
struct Matmul {
  ComputeType compute;
  DataType scale;
  Operation a = Operation::Plain, b = Operation::Plain;
  Epilogue epilogue = Epilogue::None;
  const void *bias = nullptr;
};
struct Preference {
  std::map<PreferenceAttribute, uint64_t> values;
};

} // namespace fusec::rt::lt

namespace fusec::test {
namespace {

using namespace rt::lt;

FakeBlas &fake = FakeBlas::state();

Status require(bool condition) { return condition ? Status::Success : Status::InvalidValue; }

template <class T>
Status create(T **made, const T &value) {
  *made = new T(value);
  ++fake.liveDescriptors;
  return Status::Success;
}

template <class T>
Status destroy(T *descriptor) {
  delete descriptor;
  --fake.liveDescriptors;
  return Status::Success;
}

/// Each attribute has one size.
template <class T>
Status assign(T &attribute, const void *value, size_t bytes) {
  if (bytes == sizeof(T))
    std::memcpy(static_cast<void *>(&attribute), value, bytes);
  return require(bytes == sizeof(T));
}

DType dtypeOf(DataType type) {
  const std::map<DataType, DType> dtypes = {{DataType::Float16, DType::Float16},
                                            {DataType::BFloat16, DType::BFloat16},
                                            {DataType::Float32, DType::Float32},
                                            {DataType::Float64, DType::Float64}};
  return dtypes.at(type);
}

double load(const void *elements, DataType type, int64_t position) {
  const DType dtype = dtypeOf(type);
  uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const char *>(elements) + position * itemsize(dtype),
              itemsize(dtype));
  return Scalar::from_bits(dtype, bits).as<double>();
}

void store(void *elements, DataType type, int64_t position, double value) {
  const DType dtype = dtypeOf(type);
  const uint64_t bits = Scalar(value).astype(dtype).bits();
  std::memcpy(static_cast<char *>(elements) + position * itemsize(dtype), &bits, itemsize(dtype));
}

/// op(X).
struct Operated {
  const Layout &layout;
  Operation operation;

  [[nodiscard]] bool isPlain() const { return operation == Operation::Plain; }
  [[nodiscard]] int64_t rows() const { return isPlain() ? layout.rows : layout.columns; }
  [[nodiscard]] int64_t columns() const { return isPlain() ? layout.columns : layout.rows; }
  [[nodiscard]] int64_t at(int64_t batch, int64_t row, int64_t column) const {
    return batch * layout.batchStride +
           (isPlain() ? row + column * layout.leading : column + row * layout.leading);
  }
};

bool agree(const Matmul &matmul, const Layout &a, const Layout &b, const Layout &d) {
  const Operated left{a, matmul.a}, right{b, matmul.b};
  const bool wide = d.type == DataType::Float64;
  return left.rows() == d.rows && right.columns() == d.columns && left.columns() == right.rows() &&
         a.batches == d.batches && b.batches == d.batches && a.type == d.type && b.type == d.type &&
         wide == (matmul.compute == ComputeType::Float64) &&
         matmul.scale == (wide ? DataType::Float64 : DataType::Float32);
}

bool has(Epilogue epilogue, Epilogue part) {
  return (static_cast<uint32_t>(epilogue) & static_cast<uint32_t>(part)) != 0;
}

/// The algorithm holds the alignments that it was promised, which are 256 unless they are set.
Status search(Context * /*context*/, Matmul *matmul, Layout *a, Layout *b, Layout * /*c*/,
              Layout *d, Preference *preference, int /*wanted*/, Heuristic *best, int *found) {
  using enum PreferenceAttribute;
  ++fake.searches;
  fake.preferences = preference->values;
  fake.computeType = matmul->compute;
  uint64_t *promise = best->algorithm.opaque;
  for (const PreferenceAttribute alignment : {AlignmentA, AlignmentB, AlignmentD})
    *promise++ = preference->values.try_emplace(alignment, 256).first->second;
  const auto bias = reinterpret_cast<uint64_t>(matmul->bias) | 256;
  *promise = bias & -bias;
  *found = fake.hasAlgorithm ? 1 : 0;
  return require(agree(*matmul, *a, *b, *d));
}

Status multiply(Context *context, Matmul *matmul, const void *alpha, const void *a, Layout *layoutA,
                const void *b, Layout *layoutB, const void *beta, const void * /*c*/,
                Layout * /*layoutC*/, void *d, Layout *layoutD, const Algorithm *algorithm,
                void *workspace, size_t /*workspaceBytes*/, void *stream) {
  const uint64_t *promise = algorithm->opaque;
  for (const void *address : {a, b, static_cast<const void *>(d), matmul->bias})
    if (reinterpret_cast<uint64_t>(address) % *promise++ != 0)
      return Status::NotSupported;
  if (!context || reinterpret_cast<uint64_t>(workspace) % 256 != 0 ||
      load(beta, matmul->scale, 0) != 0)
    return Status::InvalidValue;
  fake.stream = stream;
  fake.workspace = workspace;

  const Operated left{*layoutA, matmul->a}, right{*layoutB, matmul->b};
  const Operated result{*layoutD, Operation::Plain};
  const DataType type = layoutD->type;
  for (int64_t batch = 0; batch < layoutD->batches; ++batch) {
    for (int64_t row = 0; row < result.rows(); ++row) {
      for (int64_t column = 0; column < result.columns(); ++column) {
        double sum = 0;
        for (int64_t k = 0; k < left.columns(); ++k)
          sum += load(a, type, left.at(batch, row, k)) * load(b, type, right.at(batch, k, column));
        sum *= load(alpha, matmul->scale, 0);
        if (has(matmul->epilogue, Epilogue::Bias))
          sum += load(matmul->bias, type, row);
        if (has(matmul->epilogue, Epilogue::Relu))
          sum = std::max(sum, 0.0);
        store(d, type, result.at(batch, row, column), sum);
      }
    }
  }
  return fake.matmulStatus;
}

rt::BlasLibrary makeLibrary() {
  rt::BlasLibrary blas;
  blas.create = [](Context **context) {
    *context = reinterpret_cast<Context *>(&fake);
    ++fake.contexts;
    return Status::Success;
  };
  blas.getStatusName = [](Status) { return "CUBLAS_STATUS_FAKE"; };
  blas.createLayout = [](Layout **made, DataType type, uint64_t rows, uint64_t columns,
                         int64_t leading) {
    const Layout layout{type, static_cast<int64_t>(rows), static_cast<int64_t>(columns), leading};
    return leading < layout.rows ? Status::InvalidValue : create(made, layout);
  };
  blas.setLayout = [](Layout *layout, LayoutAttribute which, const void *value, size_t bytes) {
    return which == LayoutAttribute::BatchCount ? assign(layout->batches, value, bytes)
                                                : assign(layout->batchStride, value, bytes);
  };
  blas.createMatmul = [](Matmul **made, ComputeType compute, DataType scale) {
    return create(made, {compute, scale});
  };
  blas.setMatmul = [](Matmul *matmul, MatmulAttribute which, const void *value, size_t bytes) {
    if (which == MatmulAttribute::BiasPointer)
      return assign(matmul->bias, value, bytes);
    if (which == MatmulAttribute::Epilogue)
      return assign(matmul->epilogue, value, bytes);
    return assign(which == MatmulAttribute::OperationA ? matmul->a : matmul->b, value, bytes);
  };
  blas.createPreference = [](Preference **made) { return create(made, {}); };
  blas.setPreference = [](Preference *preference, PreferenceAttribute which, const void *value,
                          size_t bytes) {
    if (which == PreferenceAttribute::WorkspaceBytes)
      return assign(preference->values[which], value, bytes);
    uint32_t narrow = 0;
    const Status status = assign(narrow, value, bytes);
    preference->values[which] = narrow;
    return status;
  };
  blas.destroyLayout = destroy<Layout>;
  blas.destroyMatmul = destroy<Matmul>;
  blas.destroyPreference = destroy<Preference>;
  blas.getHeuristic = search;
  blas.matmul = multiply;
  return blas;
}

} // namespace

FakeBlas &FakeBlas::state() {
  static FakeBlas instance;
  return instance;
}

const rt::BlasLibrary &FakeBlas::library() {
  static const rt::BlasLibrary functions = makeLibrary();
  return functions;
}

} // namespace fusec::test
