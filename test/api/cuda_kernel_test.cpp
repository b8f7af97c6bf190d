// CudaKernel from C++. test/python/test_cuda_kernels.py has the checks that both languages share.
#include "test/api/support.h"

#include <fusec/testing.h>
#include <gmock/gmock.h>

namespace fusec::test {
namespace {

using namespace kernel;

constexpr const char *kSource = R"(
struct Line { double slope; float offset; };
template <class T, int Times>
__global__ void apply(T *x, int n, Line line) {
  if (const int i = blockIdx.x * blockDim.x + threadIdx.x; i < n)
    x[i] = Times * (line.slope * x[i] + line.offset);
}
__global__ void shift(Cloud cloud) {
  if (threadIdx.x < cloud.count)
    cloud.x[threadIdx.x] += cloud.by;
})";

struct Line {
  double slope;
  float offset;
};

const CudaStruct &cloud() {
  static const CudaStruct type("Cloud", "short count; double *x; float by;");
  return type;
}

CudaKernel named(const std::string &name) { return {kSource, name, {.structs = {cloud()}}}; }

/// Stands for a pointer and its length.
struct Counted {
  [[nodiscard]] std::vector<KernelArgument> kernel_arguments(Device device) const {
    *seen = device.name();
    return {x, x.size()};
  }

  Array x;
  std::string *seen;
};

TEST(CudaKernel, TakesTemplatesStructsAndObjectsThatExpand) {
  const CudaKernel apply = named("apply")
                               .variant({cuda_type(kF64), "3"})
                               .with_twin([](const Geometry &, const auto &given) {
                                 given[0].array()->at() = 3 * (2 * *given[0].array() + 1);
                               });
  EXPECT_THAT(apply.parameters(),
              ::testing::ElementsAre("x: float64 *", "n: int32", "line: a struct of 16 bytes"));
  std::string device;
  const Array x = counting({3});
  apply(by_range(3), Counted{x, &device}, by_value(Line{2, 1}));
  EXPECT_HOLDS(x, {3, 9, 15});
  EXPECT_EQ(device, default_device().name());
  EXPECT_REFUSED(apply(by_range(3), x, 3, by_value(1.0)), "'line'", "16 bytes", "8 bytes");
}

TEST(CudaKernel, ATwinGetsTheFieldsOfAStruct) {
  const CudaKernel shift = named("shift").with_twin([](const Geometry &, const auto &given) {
    const auto &values = given[0].fields()->values;
    *values[1].array() += *values[2].number();
  });
  const Array x = counting({3});
  jit([&](const Array &y) { shift(by_groups(1, 32), cloud()(3, y, 0.5)); })(x);
  EXPECT_HOLDS(x, {0.5, 1.5, 2.5});
  EXPECT_REFUSED(shift(by_range(1), cloud()(70000, x, 1)), "field 'count'", "70000");
}

TEST(CudaKernel, APortableKernelCanBeItsTwin) {
  const Kernel twin("negate", [](View<float> x) { x(global_id()) = -x(global_id()); });
  const CudaKernel negate =
      CudaKernel("__global__ void negate(float *x) { x[threadIdx.x] = -x[threadIdx.x]; }", "negate")
          .with_twin(twin);
  const Array x = counting({2}, kF32);
  negate(by_range(2, 2), x);
  EXPECT_HOLDS(x, {0, -1});
  if (onGpu())
    testing::assert_twin_agrees(negate, by_range(64, 64), {Spec{{64}, kF32}});
}

} // namespace
} // namespace fusec::test
