// The C interface, on Programs that are compiled here for the default device.
#include "test/api/support.h"

#include <fusec/c_api.h>
#include <gmock/gmock.h>

namespace fusec::test {
namespace {

using testing::HasSubstr;

class CApi : public testing::Test {
protected:
  void SetUp() override {
    if (!runsKernels())
      GTEST_SKIP() << "a Program for reference cannot be saved";
    auto function = jit([](Array x, Array scale) {
      x.at() *= scale;
      return sum(x, 1);
    });
    const std::string bytes =
        function.compile(default_device().name(), Spec{{2, 3}, kF64}, 1.0).to_bytes();
    ASSERT_EQ(fusec_program_from_bytes(bytes.data(), bytes.size(), &program), FUSEC_OK);
    ASSERT_EQ(fusec_program_signature(program, 0, &signature), FUSEC_OK);
    ASSERT_EQ(fusec_buffer_allocate(48, nullptr, nullptr, &matrix), FUSEC_OK);
    ASSERT_EQ(fusec_buffer_allocate(16, nullptr, nullptr, &sums), FUSEC_OK);
    arguments = {signature.parameters[0], signature.parameters[1]};
    arguments[0].data = fusec_buffer_data(matrix);
    arguments[1].data = &scale;
    output = signature.outputs[0];
    output.data = fusec_buffer_data(sums);
  }

  void TearDown() override {
    fusec_buffer_free(matrix);
    fusec_buffer_free(sums);
    fusec_program_free(program);
  }

  fusec_status run(const char *device = nullptr) {
    return fusec_program_run(program, arguments.data(), 2, &output, 1, device, nullptr);
  }

  fusec_program *program = nullptr;
  fusec_signature signature{};
  fusec_buffer *matrix = nullptr, *sums = nullptr;
  double scale = 2;
  std::array<fusec_array, 2> arguments{};
  fusec_array output{};
};

TEST_F(CApi, DescribesAndRunsAProgram) {
  EXPECT_EQ(fusec_program_variant_count(program), 1U);
  EXPECT_EQ(std::pair(signature.parameter_count, signature.output_count), std::pair(2UL, 1UL));
  EXPECT_STREQ(output.dtype, "float64");
  EXPECT_EQ(Shape(output.shape, output.shape + output.rank), Shape{2});
  EXPECT_TRUE(arguments[1].is_scalar);

  Doubles values = {0, 1, 2, 3, 4, 5}, totals(2);
  ASSERT_EQ(fusec_buffer_upload(matrix, values.data(), 48), FUSEC_OK);
  ASSERT_EQ(run(), FUSEC_OK) << fusec_last_error();
  ASSERT_EQ(fusec_synchronize(nullptr, nullptr), FUSEC_OK);
  ASSERT_EQ(fusec_buffer_download(values.data(), matrix, 48), FUSEC_OK);
  ASSERT_EQ(fusec_buffer_download(totals.data(), sums, 16), FUSEC_OK);
  EXPECT_EQ(values, Doubles({0, 2, 4, 6, 8, 10}));
  EXPECT_EQ(totals, Doubles({6, 24}));
}

TEST_F(CApi, AFailureHasACodeAndAMessage) {
  auto says = [](fusec_status status, const char *words, fusec_status code = FUSEC_USAGE_ERROR) {
    EXPECT_EQ(status, code);
    EXPECT_THAT(fusec_last_error(), HasSubstr(words));
  };
  fusec_program *none = nullptr;
  says(fusec_program_load("/no/such.fusec", &none), "fusec_program_load: cannot read");
  says(fusec_program_load(nullptr, &none), "path is null");
  says(fusec_program_from_bytes("text", 4, &none), "Program");
  EXPECT_EQ(none, nullptr);
  says(fusec_program_signature(program, 1, &signature), "no variant 1");
  says(fusec_buffer_upload(sums, &scale, 17), "17 bytes do not fit a buffer of 16");
  fusec_buffer *huge = nullptr;
  says(fusec_buffer_allocate(size_t{1} << 55, nullptr, nullptr, &huge), "out of memory",
       FUSEC_DEVICE_ERROR);
  EXPECT_NE(fusec_buffer_allocate(SIZE_MAX, nullptr, nullptr, &huge), FUSEC_OK);
  says(run("cuda:99"), "there is no", FUSEC_DEVICE_ERROR);
  output.dtype = "float32";
  says(run(), "float64");
  output.dtype = "double";
  says(run(), "no dtype 'double'");
  arguments[0].shape = nullptr;
  says(run(), "shape is null");
}

} // namespace
} // namespace fusec::test
