// Arrays and the world outside: shared memory, streams, printing and files.
#include "test/api/support.h"

#include <cstdio>
#include <fstream>
#include <sstream>

#include <unistd.h>

namespace fusec::test {
namespace {

TEST(Borrowing, WritesLandInThatMemoryAtOnce) {
  const ForeignBuffer buffer({1, 2, 3, 4});
  const Array x = buffer.borrowAll();
  EXPECT_EQ(x(1).data(), buffer.data() + 1);
  const Counter counter;
  x.at(range({}, {}, 2)) *= 10;
  EXPECT_TRUE(counter.launched(1));
  EXPECT_EQ(buffer.read(), (Doubles{10, 2, 30, 4}));
  x.at() = 7;
  EXPECT_EQ(buffer.read(), Doubles(4, 7));
  buffer.write({5, 6, 7, 8});
  EXPECT_HOLDS(x + 1, {6, 7, 8, 9});
}

TEST(Borrowing, AStridedWriteSparesWhatLiesBetween) {
  const ForeignBuffer buffer({0, 1, 2, 3, 4, 5});
  const Array x = borrow(buffer.data() + 5, {3}, kF64, {.strides = {-2}});
  x.at() = asarray({10, 20, 30});
  EXPECT_EQ(buffer.read(), (Doubles{0, 30, 2, 20, 4, 10}));
  EXPECT_EQ(copy(x).strides(), (Strides{1}));
  EXPECT_HOLDS(copy(x), {10, 20, 30});
}

TEST(Borrowing, ReadOnlyMemoryIsNeverWritten) {
  const ForeignBuffer buffer({1, 2});
  const Array x = borrow(buffer.data(), {2}, kF64, {.read_only = true});
  const Array repeated = borrow(buffer.data(), {3, 2}, kF64, {.strides = {0, 1}});
  EXPECT_REFUSED(x += 1, "read-only");
  EXPECT_REFUSED(repeated.at(0) = 1, "read-only");
  EXPECT_HOLDS(sum(repeated, 0), {3, 6});
}

TEST(Borrowing, ReleaseComesOnceAfterTheLastUse) {
  const ForeignBuffer buffer({1, 2});
  int released = 0;
  Array view = borrow(buffer.data(), {2}, kF64, {.release = [&] { ++released; }})(1);
  const Array doubled = view * 2;
  EXPECT_EQ(released, 0);
  view = Array();
  EXPECT_EQ(released, 1);
  EXPECT_HOLDS(doubled, {4});
}

TEST(Borrowing, AReleaseThatThrowsIsSurvived) {
  const ForeignBuffer buffer({1, 2});
  int released = 0;
  auto release = [&] {
    ++released;
    throw std::runtime_error("the owner is gone");
  };
  EXPECT_HOLDS(borrow(buffer.data(), {2}, kF64, {.release = release}) * 2, {2, 4});
  EXPECT_EQ(released, 1);
}

TEST(Borrowing, BadPointersAreRefused) {
  const ForeignBuffer buffer({1, 2});
  void *odd = reinterpret_cast<char *>(buffer.data()) + 1;
  EXPECT_REFUSED(borrow(nullptr, {2}, kF64), "null");
  EXPECT_REFUSED(borrow(odd, {1}, kF64), "multiple of 8");
  EXPECT_REFUSED(borrow(buffer.data(), {2}, kF64, {.strides = {1, 1}}), "strides");
}

TEST(Borrowing, JitFusesOnIt) {
  const ForeignBuffer buffer({1, 2, 3});
  const Counter counter;
  jit([](Array x) { x.at() = x * x + 1; })(buffer.borrowAll());
  EXPECT_TRUE(counter.launched(1));
  EXPECT_EQ(buffer.read(), (Doubles{2, 5, 10}));
}

TEST(Exporting, FlushesReadersAndWritersAndEndsLaziness) {
  const Array x = counting({2});
  x += 1;
  const Array earlier = x * 10;
  void *data = x.data();
  Doubles seen(2);
  copy_to_host(seen.data(), data, 16);
  EXPECT_EQ(seen, (Doubles{1, 2}));

  const Array later = x * 100;
  copy_to_device(data, Doubles{7, 8}.data(), 16);
  x += 1;
  copy_to_host(seen.data(), data, 16);
  EXPECT_EQ(seen, (Doubles{8, 9}));
  EXPECT_HOLDS(earlier, {10, 20});
  EXPECT_HOLDS(later, {100, 200});
}

TEST(ExclusiveScopes, FuseAndThenLandEverything) {
  const ForeignBuffer buffer({1, 2, 3});
  Array result;
  const Counter counter;
  {
    const ExclusiveScope scope;
    const Array x = buffer.borrowAll();
    result = x * 2 + 1;
    x += 1;
    x *= 10;
    EXPECT_EQ(counter.launches(), 0);
  }
  EXPECT_TRUE(counter.launched(1));
  EXPECT_EQ(buffer.read(), (Doubles{20, 30, 40}));
  buffer.write({0, 0, 0});
  EXPECT_HOLDS(result, {3, 5, 7});
}

TEST(ExclusiveScopes, KeepTwoBorrowsOfOneBufferInStep) {
  const ForeignBuffer buffer({1, 2, 3});
  const ExclusiveScope scope;
  const Array a = buffer.borrowAll();
  const Array b = buffer.borrowAll();
  const Array old = b * 1;
  a += 10;
  const Array middle = b * 1;
  b *= 2;
  EXPECT_HOLDS(a, {22, 24, 26});
  EXPECT_HOLDS(middle, {11, 12, 13});
  EXPECT_HOLDS(old, {1, 2, 3});
}

TEST(Streams, AnArrayStaysRightAcrossThem) {
  const int64_t size = onGpu() ? 1 << 24 : 100;
  const Stream owned(default_device());
  const Stream lender(default_device());
  const Stream borrowed = Stream::borrow(lender.handle());
  const Array x = zeros({size}, kF32);
  std::vector<Array> lasts;
  for (int round = 0; round < 10; ++round) {
    {
      const StreamScope scope(owned);
      x += 1;
      eval(x);
    }
    const StreamScope scope(borrowed);
    lasts.push_back(min(x));
    eval(lasts.back());
  }
  for (int round = 0; round < 10; ++round)
    EXPECT_EQ(lasts[round].item<int>(), round + 1);
}

TEST(Printing, FollowsNumPy) {
  EXPECT_EQ(to_string(asarray({{1, -20}, {3, 4}})), "[[  1 -20]\n [  3   4]]");
  EXPECT_EQ(to_string(asarray({1.0, 2.5, -0.125})), "[ 1.     2.5   -0.125]");
  EXPECT_EQ(to_string(asarray({0.1, 1.0 / 3}, kF32)), "[0.1        0.33333334]");
  EXPECT_EQ(to_string(asarray({1e-5, 1.5, 1e100})), "[1.0e-005 1.5e+000 1.0e+100]");
  EXPECT_EQ(to_string(asarray({1.0, kNaN, -kInf})), "[  1.  nan -inf]");
  EXPECT_EQ(to_string(asarray({1309136, 643203.1}, kF32)), "[1.309136e+06 6.432031e+05]");
  EXPECT_EQ(to_string(asarray({true, false})), "[ True False]");
  EXPECT_EQ(to_string(asarray({0.1}, DType::BFloat16)), "[0.1]");
  EXPECT_EQ(to_string(counting({2, 1, 2}, kI32)), "[[[0 1]]\n\n [[2 3]]]");
  EXPECT_EQ(to_string(zeros({0, 3})), "[]");
  std::ostringstream stream;
  stream << asarray(3.0) << ' ' << asarray(1e20) << ' ' << asarray(7);
  EXPECT_EQ(stream.str(), "3.0 1e+20 7");
}

TEST(Printing, WrapsLongRowsAndSummarisesLargeArrays) {
  EXPECT_EQ(to_string(counting({26}, kI32)),
            "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n 24 25]");
  EXPECT_EQ(to_string(counting({7, 200}, kI32)), "[[   0    1    2 ...  197  198  199]\n"
                                                 " [ 200  201  202 ...  397  398  399]\n"
                                                 " [ 400  401  402 ...  597  598  599]\n"
                                                 " ...\n"
                                                 " [ 800  801  802 ...  997  998  999]\n"
                                                 " [1000 1001 1002 ... 1197 1198 1199]\n"
                                                 " [1200 1201 1202 ... 1397 1398 1399]]");
}

TEST(Files, SaveAndLoadNpy) {
  const std::string path = testing::TempDir() + "fusec_" + std::to_string(getpid()) + ".npy";
  save(path, transpose(counting({2, 3}, DType::Int16)));
  const Array loaded = load(path);
  EXPECT_EQ(loaded.dtype(), DType::Int16);
  EXPECT_EQ(loaded.shape(), (Shape{3, 2}));
  EXPECT_HOLDS(loaded, {0, 3, 1, 4, 2, 5});

  std::ofstream(path) << "not an array";
  EXPECT_REFUSED(load(path), "load", path);
  std::remove(path.c_str());
  EXPECT_REFUSED(load(path), path);
}

TEST(Files, NamedArraysComeBackFromEachArchive) {
  const NamedArrays arrays = {{"a", asarray({1.5, 2.5})}, {"b/c", arange(3)}};
  const std::string path = testing::TempDir() + "named-" + std::to_string(getpid());
  for (const auto save : {savez, savez_compressed, save_safetensors}) {
    save(path, arrays, Location::current());
    const NamedArrays loaded = load_named(path);
    EXPECT_EQ(loaded.size(), 2U);
    EXPECT_HOLDS(loaded.at("a"), {1.5, 2.5});
    EXPECT_HOLDS(loaded.at("b/c"), {0, 1, 2});
  }
  std::remove(path.c_str());
}

} // namespace
} // namespace fusec::test
