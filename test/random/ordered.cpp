// The generator's statements that depend on the order along an axis: scans, sorts and searches.

#include "test/random/bounds.h"
#include "test/random/generator.h"

#include <fmt/format.h>

namespace fusec::test {
namespace {

using Tuple = std::vector<Array>;

/// An associative function that does not commute, and that rounds nothing.
struct Monoid {
  const char *name;
  int members;
  bool needsIntegers;
  Tuple (*combine)(Tuple earlier, Tuple later);
};

constexpr Monoid kMonoids[] = {
    {"first_nonzero", 1, false,
     [](Tuple a, Tuple b) { return Tuple{where(a[0] != 0, a[0], b[0])}; }},
    {"last_positive", 1, false,
     [](Tuple a, Tuple b) { return Tuple{where((b[0] > 0) | ~(a[0] > 0), b[0], a[0])}; }},
    {"segmented_max", 2, false,
     [](Tuple a, Tuple b) {
       const Array restarts = b[1] > 0;
       return Tuple{where(restarts, b[0], maximum(a[0], b[0])), where(restarts, b[1], a[1])};
     }},
    {"affine_map", 2, true,
     [](Tuple a, Tuple b) { return Tuple{a[0] * b[0], b[0] * a[1] + b[1]}; }},
    {"triangular_product", 3, true,
     [](Tuple a, Tuple b) { return Tuple{a[0] + b[0], a[1] + b[1], a[2] + b[2] + a[0] * b[1]}; }},
};

} // namespace

Generator::Id Generator::cumulative(Id a, int axis) {
  const auto call = [&](const char *function, auto compute, Bound bound = {}) {
    return define({fmt::format("{}($0, {})", function, axis),
                   {a},
                   [=](Operands x) { return compute(x[0]); },
                   std::move(bound)});
  };
  const auto sums = [axis](const Operand &x) { return cumulative_sum(x, axis); };
  const int64_t choice = between(0, 99);
  if (choice < 15)
    return call("cumulative_min", [=](const Operand &x) { return cumulative_min(x, axis); });
  if (choice < 30)
    return call("cumulative_max", [=](const Operand &x) { return cumulative_max(x, axis); });
  if (choice < 45) {
    a = asFactors(a);
    return call("cumulative_prod", [=](const Operand &x) { return cumulative_prod(x, axis); });
  }
  if (choice < 55 && is_float(array(a).dtype()))
    return call("cumulative_sum", sums,
                rounded([axis](const Terms &t) { return throughCumulativeSum(t, axis); }));
  a = asTerms(a);
  if (choice < 90)
    return call("cumulative_sum", sums);
  return call("cumulative_sum_from_zero",
              [=](const Operand &x) { return cumulative_sum(x, axis, {.include_initial = true}); });
}

/// Some members of a scan or a reduction of tuples. A reduction keeps its axis.
Generator::Id Generator::associative(Id a, int axis) {
  const Monoid monoid = oneOf(kMonoids);
  if (monoid.needsIntegers)
    a = asFactors(is_integer(array(a).dtype()) ? a : cast(a, DType::Int32));
  std::vector<Id> tuple{a};
  std::string text = "$0";
  while (std::ssize(tuple) < monoid.members) {
    text += fmt::format(", ${}", tuple.size());
    const Id member = exactArray(array(a).shape());
    tuple.push_back(monoid.needsIntegers ? cast(member, array(a).dtype()) : member);
  }

  const bool reduces = array(a).shape(axis) > 0 && chance(35);
  const bool reverse = !reduces && chance(25);
  const auto member = [&](int64_t k) {
    return define({fmt::format("associative_{}({}, ({}), {}, reverse={})[{}]",
                               reduces ? "reduce" : "scan", monoid.name, text, axis, reverse, k),
                   tuple, [=](Operands x) {
                     const std::vector<Operand> all(x.begin(), x.end());
                     if (reduces)
                       return expand_dims(
                           associative_reduce(Combiner{monoid.combine}, all, axis)[k], axis);
                     return associative_scan(Combiner{monoid.combine}, all, axis, reverse)[k];
                   }});
  };
  if (chance(30))
    member(between(0, monoid.members - 1));
  return member(chance(60) ? monoid.members - 1 : 0);
}

Generator::Id Generator::scanned(Id a, int axis) {
  const auto flipped = [&](Id b) {
    return moved(
        fmt::format("flip($0, {})", axis), {b}, [axis](Operands x) { return flip(x[0], axis); },
        writable_[b]);
  };
  if (chance(30))
    return associative(a, axis);
  if (chance(80))
    return cumulative(a, axis);
  const Id backwards = cumulative(flipped(a), axis);
  return chance(70) ? flipped(backwards) : backwards;
}

Generator::Id Generator::sorted(Id a, int axis) {
  const Order order = chance(30) ? Order::Descending : Order::Ascending;
  const int64_t length = array(a).shape(axis);
  const int64_t k = length > 0 && chance(20) ? between(1, std::min<int64_t>(length, 300)) : 0;
  const auto call = [&](bool positions) {
    return define({fmt::format("{}sort($0, {}, descending={}){}", positions ? "arg" : "", axis,
                               order == Order::Descending, k ? fmt::format(", top {}", k) : ""),
                   {a},
                   [=](Operands x) {
                     if (k == 0)
                       return positions ? argsort(x[0], axis, order) : sort(x[0], axis, order);
                     const TopK top = top_k(x[0], k, axis, order);
                     return positions ? top.indices : top.values;
                   }});
  };
  const bool positions = chance(40);
  if (chance(30))
    call(!positions);
  return call(positions);
}

void Generator::search(Id a) {
  const Id table = cast(exactArray({chance(50) ? between(0, 9) : extent()}), array(a).dtype());
  const Side side = chance(50) ? Side::Left : Side::Right;
  define({fmt::format("searchsorted(sort($0), $1, right={})", side == Side::Right),
          {table, a},
          [side](Operands x) { return searchsorted(sort(x[0]), x[1], side); }});
}

/// Adds what might share a kernel with `result`, which is a scan or a sort of `a`.
void Generator::follow(Id a, Id result, int axis) {
  const int64_t length = array(result).shape(axis);
  const bool fits = length == array(a).shape(axis) || length == 1;
  const int64_t choice = between(0, 99);
  if (choice < 15 && fits) {
    binary(a, result);
  } else if (choice < 30 && fits && isExact(result) && writable_[a]) {
    assigned(a, chance(75) ? a : slice(a, array(a).shape()), result);
  } else if (choice < 42) {
    const Id total = reduced(chance(50) ? a : result, {chance(80) ? axis : someAxis(a)}, true);
    if (fits && length != 1 && chance(40))
      binary(result, total);
  } else if (choice < 50) {
    unary(a);
  } else if (choice < 62 && isExact(result)) {
    follow(result, chance(75) ? scanned(result, axis) : sorted(result, axis), axis);
  } else if (choice < 68) {
    scanned(a, axis);
  } else if (choice < 74 && length > 0) {
    std::vector<Range> ranges(axis);
    ranges.push_back(range(-1, {}));
    binary(result, moved(
                       fmt::format("last($0, {})", axis), {result},
                       [ranges](Operands x) { return sliced(*x[0].array(), ranges); }, false));
  }
}

void Generator::scan(Id a) {
  const int axis = someAxis(a);
  follow(a, scanned(a, axis), axis);
}

void Generator::order(Id a) {
  const int axis = someAxis(a);
  const int64_t choice = between(0, 99);
  if (choice < 15)
    search(a);
  else if (choice < 25)
    invertPermutation(a);
  else
    follow(a, sorted(a, axis), axis);
}

} // namespace fusec::test
