// Grows a script one statement at a time, running each lazily to learn its shape and dtype. The
// inputs hold their real elements, on which the length of a selection depends.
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

  /// A subscript with arrays: an entry for each leading axis, or for several if it is a mask.
  struct Subscript {
    /// The entries that are empty stand for whole axes.
    std::vector<std::optional<Id>> entries;

    /// `operands`, and then the arrays.
    [[nodiscard]] std::vector<Id> after(std::vector<Id> operands) const;
    /// These two are for a statement whose operands from `first` on are the arrays.
    [[nodiscard]] std::string text(int first) const;
    [[nodiscard]] std::vector<Index> indices(Operands x, int first) const;
  };
  /// What becomes of the values that are sent to one element.
  enum class Meeting : uint8_t { Last, Add, Min, Max };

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
  int someAxis(Id a);
  int64_t extent();
  Shape freshShape();
  Scalar element(DType dtype, bool extremes);

  Id define(Statement statement, bool writable = true);
  Id record(Statement statement, const Operand &value, bool writable);
  /// `elements`, if given, draws each in turn.
  Id input(const Shape &shape, DType dtype, const std::function<Scalar()> &elements = {});
  Id number(DType dtype);
  Id pick();
  Id pickExact();
  Id partnerFor(Id a);
  Id exactPartnerFor(Id a);
  Id exactArray(const Shape &shape);
  /// Keeps a value from the statements that pick their operands, and from the results.
  Id hidden(Id a);
  /// Makes it a result, and no later statement's operand.
  void finishWith(Id a);
  void grow();
  /// By a scan, a sort, a subscript or the like. Each of those takes an exact array with axes.
  void growIrregular();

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
  Id writable(Id a);
  void assigned(Id whole, Id to, Id from);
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
  /// These two change the elements so that their sum, or their product, is the same in any order.
  Id asTerms(Id a);
  Id asFactors(Id a);
  Id exactlyReduced(Id a, const std::vector<int> &axes, bool keep);
  Id normalised(Id a);

  // ordered.cpp
  Id cumulative(Id a, int axis);
  Id associative(Id a, int axis);
  Id scanned(Id a, int axis);
  Id sorted(Id a, int axis);
  void search(Id a);
  void follow(Id a, Id result, int axis);
  void scan(Id a);
  void order(Id a);

  // subscripts.cpp
  Id positions(const Shape &shape, int64_t length);
  Id fragilePositions(const Shape &shape, int64_t length);
  Subscript someArrays(Id a);
  Id subscripted(Id a, const Subscript &subscript);
  void sent(Id whole, Id to, const Subscript &subscript, Id values, Meeting meeting);
  void scatterAlong(Id whole, Id to, Meeting meeting);
  void scatterInto(Id whole);
  void invertPermutation(Id a);
  void lookUpInPlace(Id a);
  void lookUp(Id a);
  void scatter(Id a);
  void count(Id a);

  // masks.cpp
  Subscript someMask(Id a);
  void useSelection(Id selection);
  void locate(Id a);
  void mask(Id a);

  // numbers.cpp
  void draw(Id a);
  Id factor(Id a);
  void multiply(Id a, int64_t columns);
  void product(Id a);
  Id complexStep(Id z, Id w);
  void complexes(Id a);

  // motifs.cpp
  void openWithMotif();
  void longRows();
  void rowsOfManyArrays();
  void reducedBothWays();
  void largeTranspose();
  void allPairs();
  void openWithIrregularMotif();
  /// An input, or a function of one, that has so many rows along `axis`.
  Id rowsAlong(int axis, int64_t rows, int64_t length);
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
