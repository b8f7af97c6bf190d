// Kinds of fault that fusing compilers are known to have.
#include "test/api/support.h"

#include <cmath>
#include <thread>

namespace fusec::test {
namespace {

TEST(Pitfalls, OverlappingWrite) {
  for (int64_t size : {5, 1 << 22}) {
    const Array x = arange(size);
    eval(x);
    x.at(range(1, {})) = x(range({}, -1));
    EXPECT_HOLDS(x, tabulate(size, [](int64_t i) { return std::max<int64_t>(i - 1, 0); }));
  }
}

// NVIDIA's assembler has got each of these wrong in 16 bits.
TEST(Pitfalls, NarrowIntegersAreComparedAsTheyAreStored) {
  const Array x = astype(asarray({2, 0, 0, 3, -32768, 1, -1, 0}), DType::Int16);
  eval(x);
  EXPECT_HOLDS(pow(3, maximum(x, 0)), {9, 1, 1, 27, 1, 3, 1, 1});
  EXPECT_HOLDS(where(minimum(x, 1) == 1, 1, 0), {1, 0, 0, 1, 0, 1, 0, 0});
  const Array u = astype(x, DType::UInt16);
  EXPECT_HOLDS(jit([](Array a) { return minimum(a, asarray(uint16_t{40000})); })(u),
               {2, 0, 0, 3, 32768, 1, 40000, 0});
  EXPECT_HOLDS(where(-x > 0, 1, 0), {0, 0, 0, 0, 0, 0, 1, 0});
  EXPECT_HOLDS(where(abs(x) < 0, 1, 0), {0, 0, 0, 0, 1, 0, 0, 0});
}

// One load gives both the sign and the elements that are kept, which LLVM's x86 back end got wrong.
TEST(Pitfalls, ASignIsTakenFromABFloat16InMemory) {
  const Array x = full({7}, -1, DType::BFloat16), other = full({5}, 3, DType::BFloat16);
  eval(x, other);
  jit([](Array to, Array sizes) {
    to.at(range({}, 5)) = copysign(sizes, to(range({}, 5)));
    return to + 1;
  })(x, other);
  EXPECT_HOLDS(x, {-3, -3, -3, -3, -3, -1, -1});
}

TEST(Pitfalls, DeferredReadAfterALaterWrite) {
  const Array x = asarray({1.0, 4, 9});
  const Array y = x * 10;
  x.at(range({}, 2)) = 0;
  EXPECT_HOLDS(x, {0, 0, 9});
  EXPECT_HOLDS(y, {10, 40, 90});
}

TEST(Pitfalls, DeferredReadOfSharedMemory) {
  const ForeignBuffer buffer({1, 2, 3});
  const Array y = buffer.borrowAll() * 2;
  buffer.write({0, 0, 0});
  EXPECT_HOLDS(y, {2, 4, 6});
}

TEST(Pitfalls, OverlapIsJudgedByAddress) {
  const int64_t size = onGpu() ? 1 << 22 : 1 << 13;
  const ForeignBuffer buffer(tabulate(size, [](int64_t i) { return i; }));
  const Array head = borrow(buffer.data(), {size - 1}, kF64);
  const Array tail = borrow(buffer.data() + 1, {size - 1}, kF64);
  tail.at() = head;
  jit([](Array to, Array from) { to.at() = from; })(tail, head);
  head.at() = tail + 1;
  EXPECT_TRUE(buffer.read() == tabulate(size, [&](int64_t i) {
                return i == size - 1 ? i - 2 : std::max<int64_t>(i, 1);
              }));
}

TEST(Pitfalls, ProducerMergedIntoAReaderOfItsNeighbours) {
  const Array u = zeros({6});
  u.at(range(1, -1)) = 3;
  EXPECT_HOLDS(u(range({}, -2)) - 2 * u(range(1, -1)) + u(range(2, {})), {-3, 0, 0, -3});
}

TEST(Pitfalls, EmptyAxes) {
  const Array z = zeros({0, 4});
  EXPECT_HOLDS(sum(z, 0), Doubles(4, 0));
  EXPECT_HOLDS(mean(z, 0), Doubles(4, kNaN));
  EXPECT_REFUSED(max(z, 0), "max", "empty");
  EXPECT_HOLDS(jit([](Array x) { return max(x, 1); })(z), {});
}

TEST(Pitfalls, ReducedAxisOfLengthOneOrStrideZero) {
  EXPECT_HOLDS(sum(reshape(arange(6.0), {3, 2})(all, range(1, 2)), 1), {1, 3, 5});
  auto rowSums = jit([](Array x) { return sum(x, 1); });
  EXPECT_HOLDS(rowSums(broadcast_to(counting({3, 1}), {3, 50})), {0, 50, 100});
}

TEST(Pitfalls, MoreThanTwoToThe31Elements) {
  SKIP_UNLESS_GPU();
  const int64_t size = (int64_t{1} << 31) + 6;
  const Array x = zeros({size}, kU8);
  x.at(-1) = 1;
  EXPECT_EQ(argmax(x).item<int64_t>(), size - 1);
  eval(x);
  EXPECT_EQ(argmax(x).item<int64_t>(), size - 1);
}

TEST(Pitfalls, FewElementsOverAWideSpan) {
  const Array b = zeros({4, onGpu() ? 1 << 30 : 1 << 12}, kU8);
  eval(b);
  b.at(3, 0) = 7;
  EXPECT_HOLDS(b(all, 0) + 1, {1, 1, 1, 8});
  EXPECT_HOLDS(jit([](Array x) { return x + 1; })(b(all, 0)), {1, 1, 1, 8});
  EXPECT_HOLDS(b(all, 0), {0, 0, 0, 7});
}

TEST(Pitfalls, GridsEndAt65535) {
  const Array x = upload(Doubles(420000, 1), {70000, 3, 2});
  EXPECT_HOLDS(sum(permute_dims(x, {0, 2, 1}), 2), Doubles(140000, 3));
}

TEST(Pitfalls, AlignmentIsNotAssumedFromTheFirstCall) {
  auto twice = jit([](Array x) { x *= 2; });
  for (int64_t k = 0; k < 8; ++k) {
    const Array b = counting({72}, kF32);
    const Counter counter;
    twice(b(range(k, k + 64)));
    EXPECT_TRUE(counter.launched(1));
    EXPECT_HOLDS(b, tabulate(72, [&](int64_t i) { return i >= k && i < k + 64 ? 2 * i : i; }));
  }
}

TEST(Pitfalls, NegativeStridesAndOffsets) {
  const ForeignBuffer buffer({0, 1, 2, 3, 4, 5});
  EXPECT_HOLDS(borrow(buffer.data() + 2, {2, 3}, kF64, {.strides = {3, -1}}) + 1,
               {3, 2, 1, 6, 5, 4});
}

TEST(Pitfalls, NaNAndTies) {
  EXPECT_HOLDS(argmax(asarray({2, kNaN, 7, kNaN})), {1});
  EXPECT_HOLDS(argmax(asarray({5, 9, 9})), {1});
  EXPECT_HOLDS(max(asarray({-8.0, -2, -5})), {-2});
  EXPECT_HOLDS(min(asarray({1, kNaN, 0})), {kNaN});
}

TEST(Pitfalls, SignedZeroIsNotFoldedAway) {
  auto f = [](Array x) { return 1 / (x + 0.0); };
  EXPECT_HOLDS(f(asarray({-0.0})), {kInf});
  EXPECT_HOLDS(jit(f)(asarray({-0.0})), {kInf});
}

TEST(Pitfalls, ASumOfNegativeZerosIsPositiveAtEveryLength) {
  for (const int64_t length : {1, 2, 4, 20, 5000}) {
    const Array x = full({2, length}, -0.0);
    eval(x);
    EXPECT_HOLDS(1 / sum(x, 1), {kInf, kInf});
    EXPECT_HOLDS(1 / mean(x, 1), {kInf, kInf});
    EXPECT_HOLDS(1 / matmul(x, ones({length})), {kInf, kInf});
  }
}

TEST(Pitfalls, OneValueIsRoundedOneWay) {
  EXPECT_HOLDS(softmax(asarray({3e10, 1e10}, kF32) * 0.7), {1, 0});
}

TEST(Pitfalls, FloorDivision) {
  const Array a = asarray({-9, 9, -9});
  const Array b = asarray({4, -4, -4});
  EXPECT_HOLDS(concat({floor_divide(a, b), a % b}), {-3, -3, 2, 3, -3, -1});
}

TEST(Pitfalls, IntegerDivisionDoesNotTrap) {
  const Array a = asarray({7, INT32_MIN}, kI32);
  const Array b = asarray({0, -1}, kI32);
  EXPECT_HOLDS(concat({floor_divide(a, b), a % b}), {0, INT32_MIN, 0, 0});
}

TEST(Pitfalls, SixteenBitFloatsAccumulateWide) {
  EXPECT_HOLDS(sum(upload(Doubles(3000, 1), {3000}, DType::BFloat16)), {3008});
}

TEST(Pitfalls, NarrowTypesWrapInsideAKernel) {
  EXPECT_HOLDS(astype(asarray({200}, kU8) + asarray({100}, kU8), kI32), {44});
}

TEST(Pitfalls, VarianceIsNotFromRawMoments) {
  EXPECT_HOLDS(var(asarray({30000, 30001, 30002}, kF32)), {2.0 / 3}, 1e-6);
}

TEST(Pitfalls, ScalarsDoNotWidenTheArray) {
  const Array y = jit([](Array x, Array s) { return x * (0.5 * s); })(asarray({3}, kF32), 3.0);
  EXPECT_EQ(y.dtype(), kF32);
  EXPECT_HOLDS(y, {4.5});
}

TEST(Pitfalls, ConstantsKeepTheirDigits) {
  auto f = [](Array x) { return x * (1 + 0x1p-23); };
  EXPECT_EQ(f(ones({1}, kF32)).item().bits(), 0x3f800001);
  EXPECT_EQ(jit(f)(ones({1}, kF32)).item().bits(), 0x3f800001);
}

TEST(Pitfalls, ANewScalarDoesNotRecompile) {
  const Array x = asarray({1.0, 2.0});
  const Counter counter;
  for (int a = 0; a < 1000; ++a)
    ASSERT_TRUE(holds(x * a, {1.0 * a, 2.0 * a}));
  EXPECT_LE(counter.kernels(), 1);
}

TEST(Pitfalls, SharedValuesDoNotExplode) {
  const int64_t size = 64;
  Doubles expected = scattered(size);
  Array x = upload(expected, {size});
  for (int step = 0; step < 40; ++step) {
    x = 0.5 * (roll(x, 1) + roll(x, -1));
    expected = tabulate(size, [&](int64_t i) {
      return 0.5 * (expected[(i + size - 1) % size] + expected[(i + 1) % size]);
    });
  }
  const Counter counter;
  EXPECT_HOLDS(x, expected, 1e-13);
  EXPECT_LE(counter.launches(), 40);
}

TEST(Pitfalls, TheSumOfManyArrays) {
  std::vector<Argument> terms;
  for (int i = 0; i < 5000; ++i)
    terms.emplace_back(upload(Doubles(8, i), {8}, kF32));
  const Function::Body total = [](std::span<const Argument> arrays) {
    Array sum = zeros({8}, kF32);
    for (const Argument &term : arrays)
      sum = sum + std::get<Array>(term);
    return std::vector{sum};
  };
  EXPECT_HOLDS(total(terms).at(0), Doubles(8, 12497500));
  EXPECT_HOLDS(Function().call(total, terms).at(0), Doubles(8, 12497500));
}

TEST(Pitfalls, BorrowedMemoryIsReadAfterItsProducersStream) {
  const int64_t size = onGpu() ? 1 << 24 : 100;
  const Stream producer(default_device());
  const Stream consumer(default_device());
  Array imported;
  {
    const StreamScope scope(producer);
    const Array filled = zeros({size});
    void *data = filled.data();
    for (int i = 0; i < 50; ++i)
      filled += 1;
    imported = borrow(data, {size}, kF64, {.release = [filled] {}, .stream = producer});
  }
  const StreamScope scope(consumer);
  const Array least = min(imported);
  imported = Array();
  EXPECT_HOLDS(least, {50});
}

TEST(Pitfalls, ANewThreadCanCompute) {
  const Array x = counting({2}) + 1;
  eval(x);
  std::thread([&] { EXPECT_HOLDS(x * 3, {3, 6}); }).join();
}

TEST(Pitfalls, TheLazyGraphDoesNotPinMemory) {
  // A device on the host adds only a corner of each array, which pins all of it just the same.
  const int64_t size = onGpu() ? 1 << 28 : 1 << 23;
  const int rounds = onGpu() ? 200 : 40;
  const std::vector<float> host(onGpu() ? 0 : size, 1);
  const Array total = zeros({onGpu() ? size : 16}, kF32);
  std::vector<Array> corners;
  const int64_t before = memory_usage().in_use;
  int64_t peak = 0;
  for (int i = 0; i < rounds; ++i) {
    const Array fresh = onGpu() ? ones({size}, kF32) : asarray(host);
    eval(fresh);
    total += fresh(range(0, total.size()));
    corners.push_back(fresh(0) * i);
    peak = std::max(peak, memory_usage().in_use - before);
  }
  EXPECT_LE(peak, 12 * size * 4);
  EXPECT_HOLDS(total(range(0, 16)), Doubles(16, rounds));
  EXPECT_HOLDS(corners[3], {3});
}

} // namespace
} // namespace fusec::test
