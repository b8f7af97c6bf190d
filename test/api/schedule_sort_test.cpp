// The schedules of sorts. Results are compared, bit for bit, with those of a stable sort on the
// host.
#include "test/api/schedule_support.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

namespace fusec::test {
namespace {

using Words = std::vector<uint64_t>;

std::vector<DType> realDTypes() {
#define FUSEC_ROW(enumerator, ...) DType::enumerator,
  std::vector<DType> dtypes{FUSEC_DTYPES(FUSEC_ROW)};
#undef FUSEC_ROW
  std::erase_if(dtypes, is_complex);
  return dtypes;
}

enum class Wanted : uint8_t { Keys, Positions, Both };

/// Each element's bits, in row-major order.
Words bitsOf(const Array &x) {
  const int size = itemsize(x.dtype());
  std::vector<char> bytes(x.size() * size);
  x.to_host(bytes.data(), x.dtype());
  Words words(x.size());
  for (int64_t i = 0; i < x.size(); ++i)
    std::memcpy(&words[i], &bytes[i * size], size);
  return words;
}

/// Half of the keys are any bits at all. The rest repeat a few values: both zeros, both
/// infinities, NaNs of both signs, the extreme integers, and the neighbours of those.
Array drawKeys(const Shape &shape, DType dtype) {
  const int size = itemsize(dtype);
  const uint64_t sign = uint64_t{1} << (8 * size - 1);
  const uint64_t infinity = is_float(dtype) ? bitsOf(upload({kInf}, {1}, dtype)).front() : 100;
  const uint64_t magnitudes[] = {0, 0, 1, infinity - 1, infinity, infinity + 1, sign - 1};
  std::mt19937_64 random(countOf(shape));
  std::vector<char> bytes(countOf(shape) * size);
  for (int64_t i = 0; i < countOf(shape); ++i) {
    uint64_t bits = random();
    if (dtype == DType::Bool)
      bits %= 2;
    else if (random() % 2)
      bits = magnitudes[random() % std::size(magnitudes)] | (bits & sign);
    // On the host, a bfloat16 may travel as a float32, and lose a NaN's payload.
    if (dtype == DType::BFloat16 && (bits & (sign - 1)) > infinity)
      bits = (bits & sign) | 0x7fc0;
    std::memcpy(&bytes[i * size], &bits, size);
  }
  return from_host(bytes.data(), shape, dtype);
}

struct Sorted {
  Words keys, positions;
};

template <class T>
Sorted sortOnHostAs(const Array &x, int axis) {
  const std::vector<T> values = x.to_vector<T>();
  const Words bits = bitsOf(x);
  const int64_t length = x.shape(axis);
  const int64_t step =
      std::reduce(x.shape().begin() + axis + 1, x.shape().end(), int64_t{1}, std::multiplies());
  Sorted sorted{bits, bits};
  const auto precedes = [](T a, T b) { return a < b || (std::isnan(b) && !std::isnan(a)); };
  std::vector<int64_t> order(length);
  for (int64_t row = 0; row < x.size() / length; ++row) {
    const int64_t first = row / step * step * length + row % step;
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&](int64_t i, int64_t j) {
      const T a = values[first + i * step], b = values[first + j * step];
      return precedes(a, b) || (!precedes(b, a) && i < j);
    });
    for (int64_t k = 0; k < length; ++k) {
      sorted.keys[first + k * step] = bits[first + order[k] * step];
      sorted.positions[first + k * step] = order[k];
    }
  }
  return sorted;
}

Sorted sortOnHost(const Array &x, int axis) {
  if (x.dtype() == DType::UInt64)
    return sortOnHostAs<uint64_t>(x, axis);
  return is_float(x.dtype()) ? sortOnHostAs<double>(x, axis) : sortOnHostAs<int64_t>(x, axis);
}

testing::AssertionResult hasBits(const Array &x, const Words &expected) {
  const Words found = bitsOf(x);
  const auto [is, shouldBe] = std::ranges::mismatch(found, expected);
  if (is == found.end())
    return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "element " << is - found.begin() << " has the bits " << *is << ", not " << *shouldBe;
}

void expectSorts(const Array &x, int axis, Wanted wanted, const Schedule &schedule) {
  SCOPED_TRACE(std::string(name(x.dtype())) + " " + testing::PrintToString(x.shape()) + " axis " +
               std::to_string(axis) + ", wanted " + std::to_string(static_cast<int>(wanted)));
  const Arrays out = run(schedule, {x}, [&](const Arrays &in) -> Arrays {
    if (wanted == Wanted::Both)
      return {sort(in[0], axis), argsort(in[0], axis)};
    return {wanted == Wanted::Keys ? sort(in[0], axis) : argsort(in[0], axis)};
  });
  const Sorted expected = sortOnHost(x, axis);
  if (wanted != Wanted::Positions)
    EXPECT_TRUE(hasBits(out.front(), expected.keys));
  if (wanted != Wanted::Keys)
    EXPECT_TRUE(hasBits(out.back(), expected.positions));
}

Schedule inNetwork() { return AllOf(ContainsRegex("^bitonic sort"), inOneKernel()); }
/// No kernel comes before the first pass, or after the last.
Schedule inPasses(int passes) {
  const std::string count = std::to_string(passes);
  return ContainsRegex("^radix sort[^\n]*pass 1 of " + count + ": count.*pass " + count + " of " +
                       count + ": scatter[^\n]*$");
}

/// The longest row of 32-bit keys that fits in a block.
int64_t blockKeys() { return sized(1024, 16384); }

TEST(ScheduleSort, ShortRowsOfEveryDType) {
  for (DType dtype : realDTypes())
    for (Wanted wanted : {Wanted::Keys, Wanted::Both})
      expectSorts(drawKeys({3, 601}, dtype), 1, wanted, inNetwork());
}

TEST(ScheduleSort, LongRowsOfEveryDType) {
  for (DType dtype : realDTypes())
    expectSorts(drawKeys({blockKeys() + 1}, dtype), 0, Wanted::Keys, inPasses(itemsize(dtype)));
}

TEST(ScheduleSort, PositionsKeepTheOrderOfEqualKeys) {
  for (DType dtype : {kU8, DType::Float16, kF32, kF64}) {
    expectSorts(drawKeys({3, 601}, dtype), 1, Wanted::Positions, inNetwork());
    expectSorts(drawKeys({blockKeys() + 1}, dtype), 0, Wanted::Positions,
                inPasses(itemsize(dtype)));
  }
  expectSorts(drawKeys({blockKeys() + 1}, kF32), 0, Wanted::Both, inPasses(4));
}

// In a thread, in a warp, and in a block; on `cpu`, by ranks and by passes.
TEST(ScheduleSort, RowsOfEachLength) {
  for (int64_t length : {2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65, 511, 512, 513, 1023})
    expectSorts(drawKeys({1500 / length + 1, length}, kF32), 1, Wanted::Keys, inNetwork());
  for (int64_t length : {3, 16, 17, 1024})
    expectSorts(drawKeys({1500 / length + 1, length}, kF64), 1, Wanted::Both, inNetwork());
  expectSorts(drawKeys({blockKeys()}, kF32), 0, Wanted::Keys, inNetwork());
  expectSorts(drawKeys({blockKeys() / 2}, kF64), 0, Wanted::Both, inNetwork());
}

TEST(ScheduleSort, ShortRowsShareABlock) {
  expectSorts(drawKeys({sized(400, 4000), 30}, kI32), 1, Wanted::Keys,
              HasSubstr("64 threads for 32 x 32"));
}

TEST(ScheduleSort, LengthsShareAKernel) {
  eval(sort(drawKeys({5, 100}, kF32)));
  const Arrays others{drawKeys({7, 200}, kF32), drawKeys({2, 1000}, kF32)};
  const Counter counter;
  for (const Array &x : others)
    EXPECT_TRUE(hasBits(sort(x), sortOnHost(x, 1).keys));
  EXPECT_EQ(counter.kernels(), 0);
}

TEST(ScheduleSort, EachAxis) {
  const Array x = drawKeys({19, 3, 70}, kF32);
  for (int axis : {0, 1, 2})
    expectSorts(x, axis, Wanted::Both,
                AllOf(inNetwork(), axis < 2 ? Schedule(HasSubstr("across memory"))
                                            : Schedule(Not(HasSubstr("across memory")))));
  expectSorts(drawKeys({700, 9}, kF64), 0, Wanted::Keys, inNetwork());
}

TEST(ScheduleSort, LongRowsThatCrossMemory) {
  const Schedule staged = ContainsRegex("loop over[^\n]*\nradix sort.*\n[a-z ]*loop over[^\n]*$");
  expectSorts(drawKeys({blockKeys() + 5, 2}, DType::Int16), 0, Wanted::Both,
              sized(staged, inPasses(2)));
  if (onGpu())
    expectSorts(drawKeys({blockKeys() + 5, 100}, kF32), 0, Wanted::Both, staged);
}

TEST(ScheduleSort, SeveralLongRows) {
  const int64_t tiles = blockKeys() + sized(1024, 4096);
  for (int64_t length : {tiles - 1, tiles, tiles + 1})
    expectSorts(drawKeys({3, length}, DType::Float16), 1, Wanted::Both, inPasses(2));
}

// Each tile would spend too long adding up the counts of all the others.
TEST(ScheduleSort, ManyTilesTakeAScan) {
  const Schedule scans = HasSubstr("pass 1 of 1: scan");
  expectSorts(drawKeys({sized(7001, 600'001)}, DType::Int8), 0, Wanted::Keys, scans);
}

TEST(ScheduleSort, HugeRowsTakeLargerTiles) {
  if (default_device().name() != "sim-tiny")
    SKIP_UNLESS_GPU();
  const Array x = drawKeys({sized(100'003, 14'000'003)}, sized(DType::Float16, kF32));
  expectSorts(x, 0, Wanted::Keys, AllOf(HasSubstr(": scan"), HasSubstr("each with 24 keys")));
}

TEST(ScheduleSort, EqualAndOrderedKeys) {
  for (int64_t length : {int64_t{700}, 2 * blockKeys() + 77}) {
    for (double slope : {0, 1, -1}) {
      const Doubles line = tabulate(length, [&](int64_t i) { return slope * double(i + 1); });
      expectSorts(upload(line, {length}, kF32), 0, Wanted::Both, HasSubstr("sort"));
    }
  }
}

TEST(ScheduleSort, StridedAndReversedKeys) {
  for (int64_t length : {int64_t{50}, blockKeys() + 3}) {
    const Array x = drawKeys({4, 2 * length}, DType::BFloat16);
    expectSorts(x(range(1, {}, 2), range({}, {}, -2)), 1, Wanted::Both, HasSubstr("sort"));
  }
}

// A transposed matrix is sorted as one row, whose order is not that of memory.
TEST(ScheduleSort, ColumnsKeepTheirOrder) {
  for (int64_t length : {int64_t{50}, blockKeys() / 2}) {
    const Array x = drawKeys({length, 3}, kU8);
    const auto flat = [](const Array &matrix) { return reshape(transpose(matrix), {-1}); };
    const Arrays out = run(length == 50 ? inNetwork() : inPasses(1), {x},
                           [&](const Arrays &in) -> Arrays { return {argsort(flat(in[0]))}; });
    EXPECT_TRUE(hasBits(out[0], sortOnHost(flat(x), 0).positions));
  }
}

TEST(ScheduleSort, ProducersAndConsumersAddNoLaunch) {
  for (int64_t length : {int64_t{5}, int64_t{300}, blockKeys() + 9}) {
    const Input x({2, length}), centre({2, 1}, kF32, 1), weights({length}, kF32, 2);
    const Arrays out = run(length < blockKeys() ? inNetwork() : inPasses(4),
                           {x.array, centre.array, weights.array}, [](const Arrays &in) -> Arrays {
                             const Array sorted = sort(abs(in[0] - in[1]));
                             return {sorted * in[2] + in[1], sorted > 9};
                           });
    Doubles sorted =
        tabulate(2, length, [&](int64_t i, int64_t k) { return std::abs(x(i, k) - centre[i]); });
    std::sort(sorted.begin(), sorted.begin() + length);
    std::sort(sorted.begin() + length, sorted.end());
    EXPECT_HOLDS(out[0], tabulate(2, length, [&](int64_t i, int64_t k) {
                   return sorted[i * length + k] * weights[k] + centre[i];
                 }));
    EXPECT_HOLDS(out[1], tabulate(2 * length, [&](int64_t i) { return sorted[i] > 9; }));
  }
}

// A thread's code holds a copy of the producer for each of its keys.
TEST(ScheduleSort, CostlyProducersTakeSmallerTiles) {
  const auto churn = [](auto value) {
    for (int turn = 0; turn < 60; ++turn)
      value = (value * 5 + turn) & 0x3ff;
    return value;
  };
  const Input x({blockKeys() + 9}, DType::Int16);
  const Arrays out = run(AllOf(inPasses(2), HasSubstr("each with 8 keys")), {x.array},
                         [&](const Arrays &in) -> Arrays { return {sort(churn(in[0]))}; });
  Doubles sorted = tabulate(x.width, [&](int64_t i) { return churn(static_cast<int>(x[i])); });
  std::ranges::sort(sorted);
  EXPECT_HOLDS(out[0], sorted);
}

// The slots beyond a row's end must not be taken for positions.
TEST(ScheduleSort, PositionsFeedAGather) {
  for (int64_t length : {int64_t{300}, blockKeys() + 9}) {
    const Input keys({length}, kU8), values({length}, kF32, 1);
    const Arrays out =
        run(length < blockKeys() ? inNetwork() : inPasses(1), {keys.array, values.array},
            [](const Arrays &in) -> Arrays { return {take_along_axis(in[1], argsort(in[0]))}; });
    const Words order = sortOnHost(keys.array, 0).positions;
    EXPECT_HOLDS(out[0], tabulate(length, [&](int64_t k) { return values.values[order[k]]; }));
  }
}

TEST(ScheduleSort, InPlace) {
  for (DType dtype : {kU8, kF32}) {
    for (const Shape &shape : {Shape{9, 70}, Shape{2, 2 * blockKeys() + 1}}) {
      const Array x = drawKeys(shape, dtype);
      const Sorted expected = sortOnHost(x, 1);
      run(Not(HasSubstr("loop")), {x}, [](const Arrays &in) {
        in[0].at() = sort(in[0]);
        return Arrays();
      });
      EXPECT_TRUE(hasBits(x, expected.keys));
    }
  }
}

} // namespace
} // namespace fusec::test
