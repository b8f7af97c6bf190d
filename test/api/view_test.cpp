// Views, writes through them, and the functions that rearrange elements.
#include "test/api/support.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace fusec::test {
namespace {

using Position = std::vector<int64_t>;

/// A view, modelled by the row-major place in its base of each of its elements.
struct Model {
  Shape shape;
  Doubles places;

  [[nodiscard]] double at(const Position &position) const {
    int64_t flat = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      flat = flat * shape[axis] + position[axis];
    return places[flat];
  }

  /// Element `p` of the result is element `source(p)` of this.
  Model remap(const Shape &to, const std::function<Position(Position)> &source) const {
    return {to, tabulate(countOf(to), [&](int64_t flat) { return at(source(unravel(to, flat))); })};
  }

  static Position unravel(const Shape &shape, int64_t flat) {
    Position position(shape.size());
    for (size_t axis = shape.size(); axis-- > 0; flat /= shape[axis])
      position[axis] = flat % shape[axis];
    return position;
  }

  /// Whether strides can express it, which is when NumPy's reshape gives a view.
  [[nodiscard]] bool isStrided() const {
    const Doubles strided = tabulate(std::ssize(places), [&](int64_t flat) {
      const Position position = unravel(shape, flat);
      double place = places[0];
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        Position unit(shape.size());
        unit[axis] = std::min<int64_t>(position[axis], 1);
        place += static_cast<double>(position[axis]) * (at(unit) - places[0]);
      }
      return place;
    });
    return places == strided;
  }
};

/// Takes the same random steps on an array and on its model.
class RandomView {
public:
  RandomView(const Array &base, unsigned seed)
      : view(base), model{base.shape(), base.to_vector<double>()}, random_(seed) {
    for (int steps = 0; steps < 5; ++steps) {
      const int64_t choice = view.ndim() == 0 ? 0 : below(8);
      if (choice < 2)
        reshapeIt();
      else if (choice < 4)
        swapAxes();
      else
        subscript(choice == 4);
    }
  }

  Array view;
  Model model;
  bool sharesBase = true;

private:
  int64_t below(int64_t bound) { return static_cast<int64_t>(random_() % bound); }

  void reshapeIt() {
    Shape shape = {view.size()};
    for (int64_t factor = 1 + below(4); shape.size() < 3; factor = 1 + below(4)) {
      const int64_t extent = shape.back() % factor == 0 ? factor : 1;
      shape.back() /= extent;
      shape.insert(shape.begin(), extent);
    }
    view = reshape(view, shape);
    model.shape = shape;
    sharesBase &= model.isStrided();
  }

  void swapAxes() {
    const int64_t a = below(view.ndim()), b = below(view.ndim());
    auto swapped = [&](auto list) {
      std::swap(list[a], list[b]);
      return list;
    };
    std::vector<int> axes(view.ndim());
    std::iota(axes.begin(), axes.end(), 0);
    view = permute_dims(view, swapped(axes));
    model = model.remap(swapped(model.shape), swapped);
  }

  void subscript(bool dropsAxis) {
    const int64_t axis = below(view.ndim()), extent = model.shape[axis];
    const int64_t skipped = below((extent + 1) / 2), step = (1 + below(2)) * (below(2) ? 1 : -1);
    const int64_t start = step > 0 ? skipped : extent - 1 - skipped;
    std::vector<Index> indices(axis, all);
    indices.push_back(dropsAxis ? Index(start - extent) : Index(range(start, {}, step)));
    view = view(indices);

    Shape shape = model.shape;
    shape[axis] = dropsAxis ? 1 : (extent - skipped - 1) / std::abs(step) + 1;
    model = model.remap(shape, [&](Position p) {
      p[axis] = start + step * p[axis];
      return p;
    });
    if (dropsAxis)
      model.shape.erase(model.shape.begin() + axis);
  }

  std::mt19937 random_;
};

TEST(Views, AreMadeAndReadWithNoKernel) {
  const Array base = counting({4, 6, 8}, kI32);
  const Counter counter;
  for (unsigned seed = 0; seed < 500; ++seed) {
    const RandomView random(base, seed);
    ASSERT_EQ(random.view.shape(), random.model.shape) << "seed " << seed;
    if (random.sharesBase)
      ASSERT_TRUE(holds(random.view, random.model.places)) << "seed " << seed;
  }
  EXPECT_EQ(base(3, -1, 2).item<int>(), 3 * 48 + 5 * 8 + 2);
  EXPECT_EQ(counter.launches() + counter.kernels(), 0);
}

TEST(Views, AreReadAndWrittenByKernels) {
  for (unsigned seed = 0; seed < (runsKernels() ? 25 : 500); ++seed) {
    const Array base = counting({4, 6, 8}, kI32);
    Doubles expected = base.to_vector<double>();
    const RandomView random(base, seed);
    const Array read = copy(random.view);
    random.view += 1000 * counting(random.model.shape, kI32);
    eval(read, base);
    ASSERT_TRUE(holds(read, random.model.places)) << "seed " << seed;
    for (size_t i = 0; random.sharesBase && i < random.model.places.size(); ++i)
      expected[static_cast<size_t>(random.model.places[i])] += 1000.0 * static_cast<double>(i);
    ASSERT_TRUE(holds(base, expected)) << "seed " << seed;
  }
}

TEST(Views, SubscriptsFollowPython) {
  const Array x = counting({2, 3, 4});
  EXPECT_EQ(x(ellipsis, newaxis, 1).shape(), (Shape{2, 3, 1}));
  EXPECT_EQ(x(newaxis, all, ellipsis).shape(), (Shape{1, 2, 3, 4}));
  EXPECT_HOLDS(x(1, -1, range({}, {}, -1)), {23, 22, 21, 20});
  EXPECT_HOLDS(x(0, 0, range(-100, 100, 3)), {0, 3});
  EXPECT_HOLDS(x(0, 0, range(2, -100, -2)), {2, 0});
  EXPECT_HOLDS(x(newaxis)(range(0, 0)) + 1, {});
  EXPECT_EQ(flip(x, 1).strides(), (Strides{12, -4, 1}));
  EXPECT_HOLDS(flip(x(0))(0), {11, 10, 9, 8});
  EXPECT_EQ(transpose(x).shape(), (Shape{4, 3, 2}));
  EXPECT_EQ(expand_dims(x, {0, -1}).shape(), (Shape{1, 2, 3, 4, 1}));
  EXPECT_EQ(squeeze(reshape(x, {1, -1, 1})).shape(), (Shape{24}));
}

TEST(Views, BadOnesAreRefused) {
  const Array x = counting({2, 3});
  EXPECT_REFUSED(x(0, 3), "index 3", "extent 3");
  EXPECT_REFUSED(x(size_t{0} - 1), "out of range");
  EXPECT_REFUSED(x(0, 0, 0), "3 indices", "(2, 3)");
  EXPECT_REFUSED(x(ellipsis, ellipsis), "ellipsis");
  EXPECT_REFUSED(x(range(0, 2, 0)), "step");
  EXPECT_REFUSED(reshape(x, {4, -1}), "reshape", "(2, 3)");
  EXPECT_REFUSED(permute_dims(x, {0, 0}), "twice");
  EXPECT_REFUSED(squeeze(x, 0), "length 1");
  EXPECT_REFUSED(broadcast_to(x, {2, 4}), "(2, 3)", "(2, 4)");
  EXPECT_REFUSED(x.at(0) = x, "(2, 3)", "(3)");
}

TEST(Views, BroadcastsAreReadOnlyAndSeeWrites) {
  const Array x = counting({2});
  const Array wide = broadcast_to(x, {3, 2});
  EXPECT_REFUSED(wide.at(0) = 1, "read-only", "copy()");
  x.at(0) = 5;
  EXPECT_HOLDS(wide, {5, 1, 5, 1, 5, 1});
  EXPECT_HOLDS(transpose(wide)(all, range(1, {})) * 2, {10, 10, 2, 2});
}

TEST(Views, SparseOnesOfLargeArraysReachTheHost) {
  const Array x = counting({300, 500, 3}, kI32);
  EXPECT_HOLDS(flip(x, 0)(all, range({}, {}, 250), 1),
               tabulate(600, [](int64_t i) { return (299 - i / 2) * 1500 + i % 2 * 750 + 1; }));
}

TEST(Writes, BroadcastAndCastTheValue) {
  const Array x = zeros({3, 3}, kI32);
  x.at(0) = 7.9;
  x.at(range(1, {}), range({}, {}, 2)) = asarray({1.5, 2.5});
  x.at(all, 1) = asarray({{{4, 5, 6}}});
  x.at(range(0, 0)) = 9;
  x.at(2, 2) *= 10;
  EXPECT_HOLDS(x, {7, 4, 7, 1, 5, 2, 1, 6, 20});
}

TEST(Writes, DoNotReachCopiesOrRebinding) {
  const Array x = counting({3});
  const Array duplicate = copy(x);
  const Array cast = astype(x, kF64);
  Array name = x;
  name = name + 10;
  const Array target = zeros({3});
  target.at() = x;
  eval(duplicate, cast, target);
  x += 1;
  eval(x);
  EXPECT_HOLDS(stack({x, duplicate, cast, name, target}),
               {1, 2, 3, 0, 1, 2, 0, 1, 2, 10, 11, 12, 0, 1, 2});
}

TEST(Writes, SeeTheOldValuesOfWhatTheyOverwrite) {
  const int64_t n = 70;
  const Array square = counting({n, n});
  square.at() = transpose(square);
  EXPECT_HOLDS(square, tabulate(n * n, [](int64_t i) { return i % n * n + i / n; }));
  const Array line = counting({n * n});
  line.at() = flip(line);
  EXPECT_HOLDS(line, tabulate(n * n, [](int64_t i) { return n * n - 1 - i; }));
  line -= line(0);
  EXPECT_HOLDS(line, tabulate(n * n, [](int64_t i) { return -i; }));
}

TEST(Rearranging, Roll) {
  const Array x = counting({2, 3});
  EXPECT_HOLDS(roll(x, 1), {5, 0, 1, 2, 3, 4});
  EXPECT_HOLDS(roll(x, -7, 1), {1, 2, 0, 4, 5, 3});
  EXPECT_HOLDS(roll(x, {1, 2}, {0, -1}), {4, 5, 3, 1, 2, 0});
  EXPECT_HOLDS(roll(zeros({0}), 3), {});
  EXPECT_REFUSED(roll(x, {1, 2}, {0}), "2 shifts", "1 axes");
}

TEST(Rearranging, Pad) {
  const Array x = counting({1, 2}, kF32) + 1;
  EXPECT_HOLDS(pad(x, 1), {0, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 0});
  EXPECT_HOLDS(pad(x, {{0, 1}, {2, 0}}, -1), {-1, -1, 1, 2, -1, -1, -1, -1});
  EXPECT_HOLDS(pad(zeros({0}), 1, 3), {3, 3});
  EXPECT_REFUSED(pad(x, -1), "negative");
}

TEST(Rearranging, ConcatAndStack) {
  const Array x = counting({2, 2}, kI32);
  const Array joined = concat({x, zeros({2, 0}), transpose(x)(all, range(1, {})) + 0.5}, -1);
  EXPECT_EQ(joined.shape(), (Shape{2, 3}));
  EXPECT_HOLDS(joined, {0, 1, 2.5, 2, 3, 3.5});
  EXPECT_HOLDS(stack({x, -x}, -1), {0, 0, 1, -1, 2, -2, 3, -3});
  EXPECT_REFUSED(concat({x, zeros({3, 3})}), "concat", "(2, 2)", "(3, 3)");
  EXPECT_REFUSED(concat({}), "at least one");
}

TEST(Rearranging, TransposesOfOddSizes) {
  for (auto [rows, columns] : {std::pair<int64_t, int64_t>{67, 131}, {3, 1001}, {128, 64}}) {
    const Doubles expected =
        tabulate(rows * columns, [&](int64_t i) { return i % rows * columns + i / rows + 1; });
    EXPECT_HOLDS(transpose(counting({rows, columns}, kF32)) + 1, expected);
  }
}

} // namespace
} // namespace fusec::test
