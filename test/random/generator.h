// Grows a script one statement at a time, running each lazily to learn its shape and dtype.
//
// A value is exact or has a bound on its error. An inexact one only meets continuous operations:
// it is never compared, rounded to an integer, written to an array, or written to.
#pragma once

#include "test/random/script.h"

#include <random>

namespace fusec::test {

class Generator {
public:
  explicit Generator(uint64_t seed);
  Script finish() &&;

private:
  /// The index of a statement.
  using Id = int;

  /// No value has many more elements than this.
  static constexpr int64_t kMostElements = 40'000;

  // generator.cpp
  int64_t between(int64_t low, int64_t high);
  bool chance(int percent) { return between(0, 99) < percent; }
  template <class List>
  auto oneOf(const List &list) {
    return std::begin(list)[between(0, std::ssize(list) - 1)];
  }
  template <class T>
  T oneOf(std::initializer_list<T> list) {
    return oneOf<std::initializer_list<T>>(list);
  }
  std::vector<int> permutation(int rank);
  int64_t extent();
  Shape freshShape();
  Scalar element(DType dtype, bool extremes);

  Id define(Statement statement, bool writable = true);
  Id record(Statement statement, const Operand &value, bool writable);
  Id input(const Shape &shape, DType dtype);
  Id number(DType dtype);
  Id pick();
  Id pickExact();
  Id partnerFor(Id a);
  void grow();

  [[nodiscard]] Array array(Id id) const { return *values_[id].array(); }
  [[nodiscard]] bool isNumber(Id id) const { return values_[id].number() != nullptr; }
  [[nodiscard]] bool isExact(Id id) const { return !script_.statements[id].bound; }

  // views.cpp
  /// For an operation that only moves elements, and so moves their errors likewise.
  Id moved(std::string text, std::vector<Id> operands, std::function<Array(Operands)> move,
           bool writable);
  Range rangeOfLength(int64_t length, int64_t extent);
  Shape shapeWithin(const Shape &shape);
  Id slice(Id a, const Shape &shape);
  Id index(Id a);
  Id transposed(Id a);
  Id regrouped(Id a);
  Id broadcast(Id a);
  Id shuffled(Id a);
  Id padded(Id a);
  Id joined(Id a);
  Id gathered(Id a);
  Id iota(const Shape &shape);
  Id view(Id a);
  void write();

  // arithmetic.cpp
  /// The functions and the reductions of floats that a motif asks for by name.
  enum class Smooth : uint8_t { Add, Subtract, Multiply, Divide, Exp };
  enum class Statistic : uint8_t { Sum, Mean, Variance, Max };
  /// The last operand is a float, and the others take its dtype.
  Id smooth(Smooth function, std::vector<Id> operands);
  Id reducedBy(Statistic statistic, Id a, const std::vector<int> &axes, bool keep);
  Id cast(Id a, DType dtype);
  Id asFloat(Id a);
  Id unary(Id a);
  Id binary(Id a, Id b);
  Id exactFunction(Id a, Id b);
  Id selected(Id a, Id b);
  std::vector<int> someAxes(Id a);
  Id reduced(Id a, const std::vector<int> &axes, bool keep);
  Id exactlyReduced(Id a, const std::vector<int> &axes, bool keep);
  Id normalised(Id a);

  // motifs.cpp
  void openWithMotif();
  void longRows();
  void rowsOfManyArrays();
  void reducedBothWays();
  void largeTranspose();
  void allPairs();
  void exponentials(Id a, const std::vector<int> &axes);
  void deviations(Id a, const std::vector<int> &axes);

  std::mt19937_64 random_;
  Script script_;
  /// The dtypes of this script's inputs and casts, and the floats among them.
  std::vector<DType> dtypes_;
  std::vector<DType> floats_;
  /// Whether there are 16-bit floats, for whose sake a float32 function may be approximate.
  bool narrowFloats_ = false;
  std::vector<Operand> values_;
  std::vector<bool> writable_;
  /// The arrays that later statements may use.
  std::vector<Id> pool_;
};

} // namespace fusec::test
