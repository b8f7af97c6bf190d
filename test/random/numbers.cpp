// The generator's random draws, matrix products and complex numbers.

#include "test/random/bounds.h"
#include "test/random/generator.h"

#include <fmt/format.h>

namespace fusec::test {
namespace {

/// The reference takes a step for each term of a product.
constexpr int64_t kMostTerms = 200'000;

/// These are made of real operations that are defined to the bit.
struct ComplexFunction {
  const char *text;
  Array (*compute)(const Operand &z, const Operand &w);
};

#define FUSEC_ROW(expression)                                                                      \
  {#expression, [](const Operand &z, const Operand &w) { return expression; }}
constexpr ComplexFunction kComplexFunctions[] = {
    FUSEC_ROW(add(z, w)),
    FUSEC_ROW(multiply(z, w)),
    FUSEC_ROW(subtract(square(z), conj(w))),
    FUSEC_ROW(multiply(z, imag(w))),
    FUSEC_ROW(where(less(real(z), imag(w)), negative(z), w)),
};
#undef FUSEC_ROW

} // namespace

/// A seeded draw that meets `a`, and is often broadcast to it.
void Generator::draw(Id a) {
  Shape shape = array(a).shape();
  for (int64_t &length : shape)
    length = chance(20) ? 1 : length;
  const DType dtype = oneOf(dtypes_);
  const int64_t high = dtype == DType::Bool ? 2 : between(1, 127);
  Id drawn =
      define({fmt::format("{}([{}], seed=$0)",
                          is_float(dtype) ? "uniform" : fmt::format("integers_below_{}", high),
                          fmt::join(shape, ", ")),
              {number(DType::UInt64)},
              [=](Operands x) {
                return is_float(dtype)
                           ? random::uniform(shape, {.dtype = dtype, .seed = x[0]})
                           : random::integers(0, high, shape, {.dtype = dtype, .seed = x[0]});
              }});
  if (chance(25))
    drawn = shuffled(drawn);
  if (chance(70))
    binary(a, drawn);
}

/// Floats become whole numbers so small that no partial sum of their products reaches 2^24.
Generator::Id Generator::factor(Id a) {
  static_assert(int64_t{8} * 8 * 2 * kMostElements < 1 << 24);
  if (!is_float(array(a).dtype()))
    return a;
  return define({"astype(astype($0 * 8, int8) % 16 - 8, $0.dtype)", {a}, [](Operands x) {
                   return astype(astype(x[0] * 8, DType::Int8) % 16 - 8, x[0].array()->dtype());
                 }});
}

/// By a matrix or a batch of them, and then perhaps as in a layer of a network.
void Generator::multiply(Id a, int64_t columns) {
  const DType dtype = array(a).dtype();
  Shape shape = array(a).shape();
  const int64_t depth = shape.back();
  shape.resize(shape.size() > 2 && chance(50) ? shape.size() - 2 : 0);
  const bool transposes = shape.empty() && chance(35);
  shape.insert(shape.end(), {transposes ? columns : depth, transposes ? depth : columns});

  const Id left = factor(a);
  const Id right = factor(cast(exactArray(shape), dtype));
  // A bias may be added before the sum is rounded to 16 bits.
  const bool narrow = is_float(dtype) && itemsize(dtype) == 2;
  Id result = define(
      {transposes ? "$0 @ $1.T" : "$0 @ $1",
       {left, right},
       [transposes](Operands x) { return matmul(x[0], transposes ? transpose(x[1]) : x[1]); },
       narrow ? rounded([](const Terms &t) { return zeros_like(t.v); }) : Bound()});
  if (!is_float(dtype))
    return;
  if (chance(50))
    result = smooth(Smooth::Add, {result, factor(input({columns}, dtype))});
  if (chance(40))
    define({"relu($0)",
            {result},
            [](Operands x) { return relu(x[0]); },
            narrow ? throughGentleSlope : Bound()});
}

void Generator::product(Id a) {
  const int64_t size = std::max<int64_t>(array(a).size(), 1);
  const int64_t depth = std::max<int64_t>(array(a).shape(-1), 1);
  int64_t rows = 1;
  for (int axis = 0; axis + 1 < array(a).ndim(); ++axis)
    rows *= std::max<int64_t>(array(a).shape(axis), 1);
  const int64_t most = std::min({kMostTerms / size, kMostElements / rows, kMostElements / depth});
  multiply(a, std::min(extent(), std::max<int64_t>(most, 1)));
}

/// Complex values never enter the pool, whose statements take real ones.
void Generator::complexes(Id a) {
  const DType part = oneOf({DType::Float32, DType::Float64});
  const auto make = [&](Id re) {
    const Id im = exactPartnerFor(re);
    return define({"complex($0, $1)", {cast(re, part), cast(im, part)}, [](Operands x) {
                     return complex(x[0], x[1]);
                   }});
  };
  const auto partOf = [&](Id z) {
    const bool imaginary = chance(50);
    return define({imaginary ? "$0.imag" : "$0.real", {z}, [imaginary](Operands x) {
                     return imaginary ? imag(x[0]) : real(x[0]);
                   }});
  };
  Id z = hidden(make(a));
  const Id w = hidden(chance(50) ? make(exactArray(array(a).shape())) : shuffled(z));
  do
    z = complexStep(z, w);
  while (chance(50));

  const int64_t choice = between(0, 99);
  if (choice < 20)
    z = hidden(transposed(z));
  else if (choice < 30 && array(z).size() > 0)
    z = hidden(subscripted(z, someArrays(z)));
  if (chance(50))
    finishWith(z);
  if (chance(70))
    partOf(z);
}

/// Leaves the shape as it is.
Generator::Id Generator::complexStep(Id z, Id w) {
  const int64_t choice = between(0, 99);
  if (choice < 15)
    return hidden(shuffled(z));
  if (choice < 25)
    return hidden(define({"eval($0)", {z}, [](Operands x) { return eval(x[0]), x[0]; }}));
  if (choice < 40) {
    const Shape window = shapeWithin(array(z).shape());
    const Id to = hidden(slice(z, window));
    assigned(z, to, hidden(slice(chance(50) ? z : w, window)));
    return hidden(pool_.back());
  }
  const ComplexFunction function = oneOf(kComplexFunctions);
  return hidden(define({fmt::format("(lambda z, w: {})($0, $1)", function.text),
                        {z, w},
                        [function](Operands x) { return function.compute(x[0], x[1]); }}));
}

} // namespace fusec::test
