// DLPack, both ways. The Python tests check the structs' layout against other libraries'.
#include "compiler/api/dlpack_abi.h"
#include "test/api/support.h"

namespace fusec::test {
namespace {

namespace dlpack = api::dlpack;

/// Another library's tensor of float64: every other element of six, from the last.
struct Producer {
  Producer() = default;
  Producer(const Producer &) = delete;
  Producer &operator=(const Producer &) = delete;

  DLManagedTensorVersioned *handOver() {
    return reinterpret_cast<DLManagedTensorVersioned *>(&managed);
  }

  ForeignBuffer buffer{{0, 1, 2, 3, 4, 5}};
  int64_t extent = 3;
  int64_t stride = -2;
  int releases = 0;
  dlpack::Versioned managed = {
      .major = 1,
      .owner = this,
      .deleter = [](dlpack::Versioned *self) { ++static_cast<Producer *>(self->owner)->releases; },
      .tensor = {.data = buffer.data(),
                 .device = dlpack_device(default_device()),
                 .rank = 1,
                 .type = {dlpack::TypeCode::Float, 64, 1},
                 .shape = &extent,
                 .strides = &stride,
                 .byteOffset = 5 * sizeof(double)}};
};

TEST(DLPack, AnImportSharesMemoryUntilItsLastViewIsGone) {
  Producer producer;
  {
    const Array tail = from_dlpack(producer.handOver())(range(1, {}));
    EXPECT_HOLDS(tail + 1, {4, 2});
    tail *= 10;
    EXPECT_EQ(producer.buffer.read(), (Doubles{0, 10, 2, 30, 4, 5}));
    EXPECT_EQ(producer.releases, 0);
  }
  EXPECT_EQ(producer.releases, 1);
}

TEST(DLPack, AnExportDescribesTheViewAndOutlivesTheArray) {
  DLManagedTensorVersioned *exported =
      to_dlpack(transpose(counting({2, 3}, kF32) + 1)(range(1, {})));
  const dlpack::Tensor &tensor = reinterpret_cast<dlpack::Versioned *>(exported)->tensor;
  EXPECT_EQ(Shape(tensor.shape, tensor.shape + tensor.rank), (Shape{2, 2}));
  EXPECT_EQ(Strides(tensor.strides, tensor.strides + tensor.rank), (Strides{1, 3}));
  EXPECT_EQ(tensor.type, (dlpack::ElementType{dlpack::TypeCode::Float, 32, 1}));
  EXPECT_HOLDS(from_dlpack(exported), {2, 5, 3, 6});
}

TEST(DLPack, EveryDTypeComesBack) {
  for (const detail::DTypeRow &row : detail::kDTypes) {
    const Array x = upload({1, 0}, {2}, row.dtype);
    const Array back = from_dlpack(to_dlpack_legacy(x, Stream(x.device())));
    EXPECT_EQ(back.dtype(), row.dtype);
    EXPECT_EQ(back.data(), x.data());
  }
}

TEST(DLPack, ReadOnlyIsKept) {
  Producer producer;
  producer.managed.flags = dlpack::kReadOnly;
  const Array x = from_dlpack(producer.handOver());
  EXPECT_REFUSED(x += 1, "read-only");
  EXPECT_FALSE(from_dlpack(to_dlpack(x)).is_writable());
  EXPECT_REFUSED(to_dlpack_legacy(x), "read-only", "copy()");
}

TEST(DLPack, ARefusedTensorStaysTheCallers) {
  Producer newer;
  newer.managed.major = 2;
  EXPECT_REFUSED(from_dlpack(newer.handOver()), "DLPack 2.0");
  Producer vectors;
  vectors.managed.tensor.type.lanes = 4;
  EXPECT_REFUSED(from_dlpack(vectors.handOver()), "4 lanes");
  Producer elsewhere;
  elsewhere.managed.tensor.device.type = 8;
  EXPECT_REFUSED(from_dlpack(elsewhere.handOver()), "device type 8");
  EXPECT_EQ(newer.releases + vectors.releases + elsewhere.releases, 0);
  EXPECT_REFUSED(from_dlpack(static_cast<DLManagedTensor *>(nullptr)), "null");
}

} // namespace
} // namespace fusec::test
