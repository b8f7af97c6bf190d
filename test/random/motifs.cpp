// The generator's openings that lead to schedules which single statements seldom reach. Their sizes
// suit `sim-tiny`.

#include "test/random/generator.h"

namespace fusec::test {

void Generator::openWithMotif() {
  const int64_t choice = between(0, 99);
  if (choice < 50)
    longRows();
  else if (choice < 55)
    rowsOfManyArrays();
  else if (choice < 70)
    reducedBothWays();
  else if (choice < 88)
    largeTranspose();
  else
    allPairs();
}

/// A few rows, of any length up to thousands, which lie along either axis.
void Generator::longRows() {
  const int axis = chance(62) ? 1 : 0;
  const int64_t rows = axis ? between(1, 4) : between(5, 24);
  const int64_t longest =
      kMostElements / rows / (axis ? oneOf({1, 1, 4, 16}) : oneOf({1, 4, 8, 8}));
  int64_t length = between(longest / 4, longest);
  if (chance(40))
    length -= length % 8;
  Id a = input(axis ? Shape{rows, length} : Shape{length, rows}, oneOf(dtypes_));
  if (chance(30))
    a = binary(a, partnerFor(a));

  const int64_t choice = between(0, 99);
  if (choice < 35) {
    exponentials(a, {axis});
  } else if (choice < 50) {
    deviations(a, {axis});
  } else if (choice < 80) {
    binary(a, reduced(a, {axis}, true));
  } else {
    reduced(a, {axis}, false);
    reduced(a, {axis}, false);
  }
}

/// Together, these rows are too long for shared memory.
void Generator::rowsOfManyArrays() {
  const Shape shape{between(30'000, kMostElements)};
  std::vector<Id> arrays;
  while (arrays.size() < 4)
    arrays.push_back(input(shape, DType::Float64));
  const auto meetAll = [&](Id a) {
    for (const Id b : arrays)
      a = smooth(oneOf({Smooth::Add, Smooth::Multiply}), {a, b});
    return a;
  };
  meetAll(reduced(meetAll(arrays.back()), {0}, true));
}

void Generator::reducedBothWays() {
  const Id a = input({between(32, 150), between(5, 250)}, oneOf(dtypes_));
  const auto operand = [&] { return chance(50) ? a : binary(a, partnerFor(a)); };
  const Id rows = reduced(operand(), {1}, true);
  reduced(chance(40) ? binary(a, rows) : operand(), {0}, false);
}

void Generator::largeTranspose() {
  Shape shape(between(2, 3));
  for (int64_t &extent : shape)
    extent = chance(40) ? 8 * between(1, shape.size() == 2 ? 20 : 4)
                        : between(9, shape.size() == 2 ? 160 : 30);
  Id a = input(shape, oneOf(dtypes_));
  if (chance(50))
    a = binary(a, partnerFor(a));
  a = transposed(a);
  binary(a, input(array(a).shape(), oneOf(dtypes_)));
}

/// Each point of one set meets each of another.
void Generator::allPairs() {
  const int64_t coordinates = oneOf({1, 2, 3, 3, 6});
  const DType dtype = oneOf(dtypes_);
  const Id first = input({between(32, 110), 1, coordinates}, dtype);
  const Id pairs = binary(first, input({1, between(5, 60), coordinates}, dtype));
  const Id measure = reduced(pairs, {2}, true);
  reduced(chance(50) ? measure : binary(pairs, measure), {1}, false);
}

void Generator::openWithIrregularMotif() {
  const int64_t choice = between(0, 99);
  const int axis = chance(55) ? 1 : 0;
  if (choice < 50) {
    // Few rows look back, and many go in steps.
    const int64_t rows = chance(50) ? between(1, 6) : axis ? between(8, 18) : between(24, 400);
    const Id a = rowsAlong(axis, rows, between(kMostElements / rows / 3, kMostElements / rows));
    choice < 40 ? follow(a, scanned(a, axis), axis) : mask(a);
  } else if (choice < 70) {
    const int64_t rows = between(1, 5);
    const Id a = rowsAlong(axis, rows, between(1000, kMostElements / 4 / rows));
    follow(a, sorted(a, axis), axis);
  } else if (choice < 85) {
    count(rowsAlong(1, 1, between(1000, kMostElements / 4)));
  } else {
    multiply(asFloat(rowsAlong(1, between(30, 70), between(16, 64))), between(30, 70));
  }
}

Generator::Id Generator::rowsAlong(int axis, int64_t rows, int64_t length) {
  if (chance(40))
    length -= length % 8;
  const Id a = input(axis ? Shape{rows, length} : Shape{length, rows}, oneOf(dtypes_));
  return chance(30) ? exactFunction(a, exactPartnerFor(a)) : a;
}

/// As in softmax, or in its logarithm.
void Generator::exponentials(Id a, const std::vector<int> &axes) {
  a = asFloat(a);
  const Id top = reducedBy(Statistic::Max, a, axes, true);
  const Id terms = smooth(Smooth::Exp, {smooth(Smooth::Subtract, {a, top})});
  const Id total = reducedBy(Statistic::Sum, terms, axes, true);
  if (chance(50))
    smooth(Smooth::Divide, {terms, total});
  else
    smooth(Smooth::Add, {total, top});
}

/// As in a variance, or in a layer norm.
void Generator::deviations(Id a, const std::vector<int> &axes) {
  a = asFloat(a);
  const Id centre = reducedBy(Statistic::Mean, a, axes, true);
  const Id spread = reducedBy(Statistic::Variance, a, axes, true);
  if (chance(50))
    smooth(Smooth::Divide, {smooth(Smooth::Subtract, {a, centre}), spread});
}

} // namespace fusec::test
