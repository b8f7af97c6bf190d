// Random numbers through the C++ API.
#include "dialects/fuse/philox.h"
#include "test/api/support.h"

#include <cmath>

namespace fusec::test {
namespace {

using Block = std::array<uint32_t, 4>;

/// Those of Random123, its authors' library.
TEST(RandomNumbers, PhiloxGivesThePublishedVectors) {
  EXPECT_EQ(fuse::philox(0, 0, 0), (Block{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(fuse::philox(UINT64_MAX, UINT64_MAX, UINT64_MAX),
            (Block{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(fuse::philox(0x85a308d3243f6a88, 0x0370734413198a2e, 0x299f31d0a4093822),
            (Block{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

Doubles uniformFloats(int64_t count, uint64_t draw, uint64_t seed) {
  return tabulate(count, [&](int64_t i) {
    return std::ldexp(fuse::philox(i / 4, draw, seed)[i % 4] >> 8, -24);
  });
}

TEST(RandomNumbers, KernelsUseEveryWordOfTheSeedAndOfTheDraw) {
  const Module module = Module::parse(R"(
    func.func @main(%seed: ui64, %draw: ui64) -> tensor<1001xf32> {
      %0 = fuse.random uniform f32 [1001] seed %seed draw %draw : ui64, ui64
      return %0 : tensor<1001xf32>
    })");
  const uint64_t seed = 0xfedcba9876543210;
  const uint64_t draw = 0x8899aabbccddeeff;
  EXPECT_HOLDS(module({Scalar(seed), Scalar(draw)}).front(), uniformFloats(1001, draw, seed));
}

TEST(RandomNumbers, ABroadcastDrawHasConstantRows) {
  const Array r = random::uniform({4, 1}, {.dtype = kF32, .seed = 3});
  const Doubles rows = uniformFloats(4, 0, 3);
  EXPECT_HOLDS(r + zeros({4, 1000}, kF32),
               tabulate(4000, [&](int64_t i) { return rows[i / 1000]; }));
}

TEST(RandomNumbers, EachDrawOfEachCallIsNew) {
  auto difference = jit([](const Array &x) {
    const Array first = random::uniform(x.shape(), {.dtype = kF32});
    return x + first - random::uniform(x.shape(), {.dtype = kF32});
  });
  const Array x = upload(Doubles(64), {64}, kF32);
  random::seed(9);
  for (const uint64_t call : {0, 1, 2}) {
    const Counter counter;
    const Doubles first = uniformFloats(64, 2 * call, 9);
    const Doubles second = uniformFloats(64, 2 * call + 1, 9);
    EXPECT_HOLDS(difference(x), tabulate(64, [&](int64_t i) { return first[i] - second[i]; }));
    EXPECT_TRUE(counter.launched(1));
    EXPECT_TRUE(call == 0 || counter.kernels() == 0);
  }
}

TEST(RandomNumbers, OptionsAndMisuse) {
  EXPECT_HOLDS(random::normal({2}, {.loc = 3, .scale = 0}), {3, 3});
  EXPECT_EQ(random::Generator(5).standard_normal({9}).to_vector<double>(),
            random::normal({9}, {.seed = 5}).to_vector<double>());
  EXPECT_HOLDS(unique_values(random::integers(-1, 1, {99}, {.seed = 0, .endpoint = true})),
               {-1, 0, 1});
  EXPECT_HOLDS(sort(random::default_rng(1).permutation(4)), {0, 1, 2, 3});
  EXPECT_REFUSED(random::uniform({2}, {.seed = -1}), "uniform: a seed cannot be negative");
  EXPECT_REFUSED(random::default_rng().choice(0, {1}), "choice: cannot pick 1 from 0");
}

} // namespace
} // namespace fusec::test
