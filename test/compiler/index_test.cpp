// Index arithmetic against plain integers, at every point of small spaces.
#include "compiler/analysis/index.h"

#include "mlir/IR/MLIRContext.h"
#include "llvm/Support/MathExtras.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace fusec::compiler {
namespace {

using llvm::divideFloorSigned;
using Values = std::vector<int64_t>;
using Point = std::array<int64_t, 2>;

int64_t valueAt(const Index &index, Point point) {
  int64_t total = index.constant();
  for (const auto &[digit, coefficient] : index.terms()) {
    int64_t source = digit.source ? valueAt(*digit.source, point) : point[digit.variable];
    EXPECT_GE(source, 0);
    total += source / digit.stride % digit.extent * coefficient;
  }
  return total;
}

/// An Index, and the values that it should have.
struct Expression {
  Index index;
  Values values;
};

/// Draws expressions over two variables.
class Drawer {
public:
  explicit Drawer(unsigned seed) : random(seed), extents{size(), size()} {}

  Values valuesOf(const Index &index) const {
    return each([&](int64_t k) { return valueAt(index, {k / extents[1], k % extents[1]}); });
  }

  Expression draw(int depth) {
    if (depth == 0) {
      int id = static_cast<int>(below(2));
      return {Index::variable(id, extents[id]),
              each([&](int64_t k) { return id == 0 ? k / extents[1] : k % extents[1]; })};
    }
    Expression a = draw(depth - 1), b = draw(static_cast<int>(below(depth)));
    int64_t m = size(), n = size(), factor = below(2) ? m : below(7) - 3, shift = below(21) - 10;
    auto from = [&](const Index &index, auto function) -> Expression {
      return {index, each([&](int64_t k) { return function(a.values[k], b.values[k]); })};
    };
    using I = int64_t;
    switch (below(8)) {
    case 0:
      return from(a.index * factor + shift, [&](I x, I) { return x * factor + shift; });
    case 1:
      return from(divide(a.index, m).quotient, [&](I x, I) { return divideFloorSigned(x, m); });
    case 2:
      return from(divide(a.index, m).remainder, [&](I x, I) { return llvm::mod(x, m); });
    case 3:
      return from(wrap(a.index + shift, m), [&](I x, I) { return llvm::mod(x + shift, m); });
    case 4: {
      Indices at = unflatten(a.index, {3, m, n});
      return from(flatten({at[0], at[2], at[1]}, {3, n, m}), [&](I x, I) {
        I rest = llvm::mod(x, m * n);
        return x - rest + rest % n * m + rest / n;
      });
    }
    case 5: {
      Index outer = draw(depth - 1).index;
      return from(outer.substitute({wrap(a.index, extents[0]), wrap(b.index, extents[1])}),
                  [&](I x, I y) {
                    return valueAt(outer, {llvm::mod(x, extents[0]), llvm::mod(y, extents[1])});
                  });
    }
    default:
      return from(a.index * factor + b.index, [&](I x, I y) { return x * factor + y; });
    }
  }

private:
  int64_t below(int64_t limit) { return static_cast<int64_t>(random() % limit); }
  int64_t size() { return std::array{1, 2, 2, 3, 4, 4, 5, 6, 8, 12}[below(10)]; }
  Values each(llvm::function_ref<int64_t(int64_t)> value) const {
    Values values;
    for (int64_t k = 0; k < extents[0] * extents[1]; ++k)
      values.push_back(value(k));
    return values;
  }

  std::mt19937 random;

public:
  const Point extents;
};

constexpr unsigned kSeeds = 20'000;

TEST(Index, HasTheValuesOfItsExpressionWithinItsRange) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    Drawer drawer(seed);
    auto [index, values] = drawer.draw(1 + static_cast<int>(seed % 4));
    ASSERT_EQ(drawer.valuesOf(index), values) << seed;
    ASSERT_LE(index.min(), std::ranges::min(values)) << seed;
    ASSERT_GE(index.max(), std::ranges::max(values)) << seed;
  }
}

TEST(Index, KeepsItsValuesThroughAnAffineExpression) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    Drawer drawer(seed);
    auto [index, values] = drawer.draw(1 + static_cast<int>(seed % 3));
    Index back = Index::fromAffine(index.toAffine(&context), drawer.extents).value_or(Index(-99));
    ASSERT_EQ(drawer.valuesOf(back), values) << seed;
  }
}

TEST(Index, AMixedRadixTakesEveryValue) {
  int found = 0;
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    auto [index, values] = Drawer(seed).draw(1 + static_cast<int>(seed % 3));
    if (!asMixedRadix(index, index.max() + 1))
      continue;
    found += index.terms().size() > 1;
    ASSERT_EQ(std::ssize(std::set(values.begin(), values.end())), index.max() + 1) << seed;
  }
  EXPECT_GT(found, 100);
}

TEST(Index, EqualMapsComeOutEqual) {
  Index flat = Index::variable(0, 360);
  EXPECT_TRUE(flatten(unflatten(flat, {4, 9, 10}), {4, 9, 10}) == flat);
  EXPECT_TRUE(flatten(unflatten(flat + 7, {5, 7, 11}), {5, 7, 11}) == flat + 7);
  EXPECT_TRUE(wrap(wrap(flat + 100, 360) + 20, 360) == wrap(flat + 120, 360));
  EXPECT_TRUE(wrap(wrap(flat + 100, 360) - 100, 360) == flat);
}

} // namespace
} // namespace fusec::compiler
