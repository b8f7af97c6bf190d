// The step for a matrix product: on the host, on a fake cuBLASLt, and on a real one if there is a
// GPU.
#include "fusec/memory.h"
#include "fusec/program.h"
#include "runtime/cuda/cuda_backend.h"
#include "test/runtime/fake_blas.h"
#include "test/runtime/fake_driver.h"

#include <algorithm>
#include <cstring>

namespace fusec::test {
namespace {

using rt::lt::PreferenceAttribute;

/// The left operand, the right one and the bias are all parts of one argument, of small whole
/// numbers.
struct Problem {
  DType dtype = DType::Float32;
  int64_t batches = 1, rows = 5, columns = 7, depth = 3;
  bool leftTransposed = false, rightTransposed = false, bias = false, relu = false;
  /// Unused elements before each operand, and after each of its dense lines.
  int64_t gap = 0;

  static double elementAt(int64_t position) { return static_cast<double>(position * 7 % 11 - 5); }

  [[nodiscard]] rt::MatrixProduct product() const {
    const int64_t bytes = itemsize(dtype);
    int64_t used = columns;
    const auto place = [&](int64_t down, int64_t across, bool transposed) {
      const int64_t line = (transposed ? down : across) + gap;
      const int64_t size = line * (transposed ? across : down), first = (used + gap) * bytes;
      used += gap + batches * size;
      return rt::Matrices{{{rt::Space::Argument, 0, 0, used * bytes}, first},
                          size,
                          transposed ? 1 : line,
                          transposed ? line : 1,
                          static_cast<int>(std::min<int64_t>(first & -first, 16))};
    };
    rt::MatrixProduct made{dtype, batches, rows, columns, depth};
    made.left = place(rows, depth, leftTransposed);
    made.right = place(depth, columns, rightTransposed);
    made.result = {{{rt::Space::Result, 0, 0, batches * rows * columns * bytes}, 0, true},
                   rows * columns,
                   columns,
                   1};
    if (bias)
      made.bias = rt::Pointer{made.left.first.buffer};
    made.relu = relu;
    made.workspace = {{rt::Space::Arena, 0, 256, 1024}, 256, true};
    return made;
  }

  [[nodiscard]] int64_t size() const {
    return product().right.first.buffer.bytes / itemsize(dtype);
  }

  [[nodiscard]] rt::Plan plan(Device device) const {
    return {.name = "main",
            .kind = rt::targetOf(device).kind,
            .arch = 70,
            .parameters = {{dtype, {size()}, {1}}},
            .results = {{dtype, {batches, rows, columns}}},
            .steps = {{product()}},
            .arenaBytes = 2048};
  }

  [[nodiscard]] std::vector<double> expected() const {
    const rt::MatrixProduct made = product();
    const auto at = [&](const rt::Matrices &matrices, int64_t batch, int64_t row, int64_t column) {
      return elementAt(matrices.first.offset / itemsize(dtype) + batch * matrices.batchStride +
                       row * matrices.rowStride + column * matrices.columnStride);
    };
    std::vector<double> values;
    for (int64_t line = 0; line < batches * rows; ++line) {
      for (int64_t column = 0; column < columns; ++column) {
        double sum = bias ? elementAt(column) : 0;
        for (int64_t k = 0; k < depth; ++k)
          sum +=
              at(made.left, line / rows, line % rows, k) * at(made.right, line / rows, k, column);
        values.push_back(Scalar(relu ? std::max(sum, 0.0) : sum).astype(dtype).as<double>());
      }
    }
    return values;
  }

  [[nodiscard]] std::vector<double> run(const Program &program, const Stream &stream) const {
    const int64_t bytes = itemsize(dtype), count = batches * rows * columns;
    std::vector<char> elements(std::max(size(), count) * bytes);
    for (int64_t position = 0, end = size(); position < end; ++position) {
      const uint64_t bits = Scalar(elementAt(position)).astype(dtype).bits();
      std::memcpy(&elements[position * bytes], &bits, bytes);
    }
    const Allocation input(size() * bytes, stream), output(count * bytes, stream);
    copy_to_device(input.data(), elements.data(), size() * bytes, stream);
    program.run({Program::View{input.data(), dtype, {size()}}},
                {{output.data(), dtype, {batches, rows, columns}}}, stream);
    copy_to_host(elements.data(), output.data(), count * bytes, stream);
    std::vector<double> values;
    for (int64_t position = 0; position < count; ++position) {
      uint64_t bits = 0;
      std::memcpy(&bits, &elements[position * bytes], bytes);
      values.push_back(Scalar::from_bits(dtype, bits).as<double>());
    }
    return values;
  }

  [[nodiscard]] std::vector<double> run(const Stream &stream) const {
    return run(Program(std::make_shared<rt::Plan>(plan(stream.device()))), stream);
  }
};

void expectEveryKindIsRight(const Stream &stream) {
  for (const DType dtype : {DType::Float16, DType::BFloat16, DType::Float32, DType::Float64}) {
    for (int choices = 0; choices < 64; ++choices) {
      const auto chosen = [&](int bit) { return (choices >> bit & 1) != 0; };
      const Problem problem{.dtype = dtype,
                            .batches = chosen(0) ? 3 : 1,
                            .leftTransposed = chosen(1),
                            .rightTransposed = chosen(2),
                            .bias = chosen(3),
                            .relu = chosen(4),
                            .gap = chosen(5) ? 1 : 0};
      EXPECT_EQ(problem.run(stream), problem.expected()) << name(dtype) << ", choices " << choices;
    }
  }
}

class Products : public FakeCudaTest {
protected:
  Products()
      : withBlas(rt::makeCudaBackend(driver(), 0, &FakeBlas::library())), own(Device(*withBlas)) {}
  ~Products() override {
    trim_memory(own.device());
    EXPECT_EQ(blas.liveDescriptors, 0);
    blas = {};
  }

  FakeBlas &blas = FakeBlas::state();
  std::unique_ptr<rt::Backend> withBlas;
  Stream own;
};

TEST_F(Products, EveryLayoutAndEpilogueIsRightInColumnMajorTerms) { expectEveryKindIsRight(own); }

TEST_F(Products, EveryLayoutAndEpilogueIsRightOnTheHost) {
  expectEveryKindIsRight(current_stream(Device("cpu")));
}

TEST(RealProducts, EveryLayoutAndEpilogueIsRightOnTheGpu) {
  if (rt::cudaDeviceCount() == 0 || !rt::systemBlas().failure.empty())
    GTEST_SKIP() << "needs a GPU and cuBLASLt";
  expectEveryKindIsRight(current_stream(Device("cuda")));
}

TEST_F(Products, TheHostTakesSeveralTilesEachWay) {
  const Stream host = current_stream(Device("cpu"));
  for (const Problem &problem : {Problem{.batches = 2, .rows = 199, .columns = 263, .bias = true},
                                 Problem{.dtype = DType::Float64, .depth = 531, .gap = 1}})
    EXPECT_EQ(problem.run(host), problem.expected());
}

TEST_F(Products, AreDescribedOnceAndCountAsOneLaunch) {
  const Problem problem{.bias = true};
  const Program program(std::make_shared<rt::Plan>(problem.plan(own.device())));
  const int64_t launches = stats().launches;
  for (int call = 0; call < 3; ++call)
    EXPECT_EQ(problem.run(program, own), problem.expected());
  EXPECT_EQ(stats().launches, launches + 3);
  EXPECT_EQ(program.launches(), 1);
  EXPECT_EQ(blas.searches, 1);
  EXPECT_EQ(blas.stream, own.handle());
  EXPECT_EQ(reinterpret_cast<CUdeviceptr>(blas.workspace) % 256, 0U);
  EXPECT_EQ(blas.preferences[PreferenceAttribute::WorkspaceBytes], 1024U);
  EXPECT_EQ(Problem().run(own), Problem().expected());
  EXPECT_EQ(blas.contexts, 1);
}

TEST_F(Products, LosePrecisionOnlyWhenAsked) {
  const auto load = [&](DType dtype, bool reduced) {
    rt::MatrixProduct product = Problem{dtype}.product();
    product.reduced = reduced;
    withBlas->loadProduct(product);
    return blas.computeType;
  };
  EXPECT_EQ(load(DType::Float32, false), rt::lt::ComputeType::Float32);
  EXPECT_EQ(load(DType::Float32, true), rt::lt::ComputeType::TensorFloat32);
  EXPECT_EQ(load(DType::Float64, true), rt::lt::ComputeType::Float64);
  EXPECT_EQ(load(DType::BFloat16, false), rt::lt::ComputeType::Float32);
  EXPECT_EQ(blas.preferences[PreferenceAttribute::Reductions], 2U);
}

TEST_F(Products, PromiseTheAlignmentOfEveryLine) {
  const auto promised = [&](const Problem &problem) {
    withBlas->loadProduct(problem.product());
    return std::array{blas.preferences[PreferenceAttribute::AlignmentB],
                      blas.preferences[PreferenceAttribute::AlignmentA],
                      blas.preferences[PreferenceAttribute::AlignmentD]};
  };
  using Alignments = std::array<uint64_t, 3>;
  EXPECT_EQ(promised({.rows = 8, .columns = 8, .depth = 8}), (Alignments{16, 16, 16}));
  EXPECT_EQ(promised({.rows = 8, .columns = 8, .depth = 6}), (Alignments{8, 16, 16}));
  EXPECT_EQ(promised({.rows = 8, .columns = 8, .depth = 7, .gap = 1}), (Alignments{4, 4, 16}));
}

TEST_F(Products, FailuresNameTheCallTheShapesAndTheWayOut) {
  const auto run = [&] { static_cast<void>(Problem().run(own)); };
  blas.matmulStatus = rt::lt::Status::NotSupported;
  EXPECT_TRUE(fails(ErrorKind::Device, run,
                    {"cublasLtMatmul failed", "float32", "(1, 5, 3) and (1, 3, 7)",
                     "CUBLAS_STATUS_FAKE", "FUSEC_BLAS=0"}));
  blas.hasAlgorithm = false;
  EXPECT_TRUE(fails(ErrorKind::Device, run, {"cublasLtMatmulAlgoGetHeuristic failed"}));

  const rt::BlasLibrary absent{.failure = "none was found"};
  EXPECT_TRUE(
      fails(ErrorKind::Device,
            [&] { rt::makeCudaBackend(driver(), 0, &absent)->loadProduct(Problem().product()); },
            {"calls cuBLASLt, but none was found", "FUSEC_BLAS=0"}));
}

TEST_F(Products, AreSavedAndExplained) {
  const Problem problem{.batches = 2, .rightTransposed = true, .bias = true, .relu = true};
  const Program loaded = Program::from_bytes(
      Program(std::make_shared<rt::Plan>(problem.plan(own.device()))).to_bytes());
  EXPECT_EQ(problem.run(loaded, own), problem.expected());
  EXPECT_NE(loaded.explain().text.find("1. a call to cuBLASLt"), std::string::npos);
}

TEST_F(Products, AFileThatWouldStrayIsRefused) {
  const auto refused = [&](std::string_view phrase, void (*spoil)(rt::MatrixProduct &)) {
    rt::Plan plan = Problem{.bias = true}.plan(own.device());
    spoil(std::get<rt::MatrixProduct>(plan.steps[0].work));
    const std::string bytes = Program(std::make_shared<rt::Plan>(plan)).to_bytes();
    return fails(ErrorKind::Usage, [&] { Program::from_bytes(bytes); }, {"invalid", phrase});
  };
  EXPECT_TRUE(refused("in int32", [](auto &p) { p.dtype = DType::Int32; }));
  EXPECT_TRUE(refused("0 batches", [](auto &p) { p.batches = 0; }));
  EXPECT_TRUE(refused("strides (15, 3, 2)", [](auto &p) { p.left.columnStride = 2; }));
  EXPECT_TRUE(refused("aligned to 3", [](auto &p) { p.left.alignment = 3; }));
  EXPECT_TRUE(refused("takes 84 bytes", [](auto &p) { p.right.first.offset += 4; }));
  EXPECT_TRUE(refused("takes 28 bytes at -4", [](auto &p) { p.bias = {p.left.first.buffer, -4}; }));
  EXPECT_TRUE(refused("may write", [](auto &p) { p.result.first.written = false; }));
  EXPECT_TRUE(refused("outside its memory", [](auto &p) { p.workspace.buffer.bytes = 4096; }));
}

} // namespace
} // namespace fusec::test
