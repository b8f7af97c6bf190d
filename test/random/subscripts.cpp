// The generator's statements that read and write through arrays of integers, which often repeat.

#include "test/random/generator.h"

#include <fmt/format.h>

namespace fusec::test {
namespace {

/// Beyond the end of any axis, counted from either end.
constexpr int kFar = 1'000'000;

/// A row for each Meeting.
struct Scatter {
  const char *name;
  void (*to)(const Destination &, const Operand &values);
  void (*along)(const Array &, const Operand &indices, const Operand &values, int axis);
};
constexpr Scatter kScatters[] = {
    {"put", [](const Destination &to, const Operand &values) { to = values; }, put_along_axis},
    {"scatter_add", scatter_add, scatter_add},
    {"scatter_min", scatter_min, scatter_min},
    {"scatter_max", scatter_max, scatter_max},
};

} // namespace

std::vector<Generator::Id> Generator::Subscript::after(std::vector<Id> operands) const {
  for (const std::optional<Id> &entry : entries)
    if (entry)
      operands.push_back(*entry);
  return operands;
}

std::string Generator::Subscript::text(int first) const {
  std::vector<std::string> texts;
  for (const std::optional<Id> &entry : entries)
    texts.push_back(entry ? fmt::format("${}", first++) : ":");
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

std::vector<Index> Generator::Subscript::indices(Operands x, int first) const {
  std::vector<Index> list;
  for (const std::optional<Id> &entry : entries)
    list.push_back(entry ? Index(*x[first++].array()) : Index(all));
  return list;
}

/// Indices from 0 into an axis that has elements: scattered, or in runs.
Generator::Id Generator::positions(const Shape &shape, int64_t length) {
  if (chance(35))
    return fragilePositions(shape, length);
  const int64_t run = chance(25) ? oneOf({1, 2, 7, 100}) : 0;
  const int64_t step = run ? 1 : oneOf({1, 1, 37});
  const DType dtype = length <= 127 && chance(20)
                          ? oneOf({DType::Int8, DType::UInt8, DType::UInt64})
                          : oneOf({DType::Int32, DType::Int64});
  return hidden(define({fmt::format("astype(astype($0, int32) // {} * {} % {}, {})",
                                    std::max<int64_t>(run, 1), step, length, name(dtype)),
                        {run ? iota(shape) : exactArray(shape)},
                        [=](Operands x) {
                          const Array whole = astype(x[0], DType::Int32);
                          return astype((run ? floor_divide(whole, run) : whole * step) % length,
                                        dtype);
                        }}));
}

/// No remainder guards these. A thread that has no element, or only a part of a total, would find
/// them out of range if it looked.
Generator::Id Generator::fragilePositions(const Shape &shape, int64_t length) {
  const DType dtype = oneOf({DType::Int32, DType::Int64});
  const auto far = [&](const Shape &extents) {
    return hidden(input(extents, dtype, [&] { return kFar + between(0, length - 1); }));
  };
  const int64_t choice = between(0, 99);
  Id a = 0;
  if (choice < 40) {
    const int axis = static_cast<int>(between(0, std::ssize(shape)));
    const int64_t room = kMostElements / std::max<int64_t>(countOf(shape), 1);
    Shape longer = shape;
    longer.insert(longer.begin() + axis, std::max<int64_t>(std::min(extent(), room), 1));
    const bool inOrder = chance(50);
    a = define(
        {fmt::format("{}($0, {})", inOrder ? "ordered_max" : "max", axis),
         {far(longer)},
         [=](Operands x) {
           const auto larger = [](const Array &p, const Array &q) { return where(p < q, q, p); };
           return inOrder ? associative_reduce(larger, *x[0].array(), axis) : max(x[0], axis);
         }});
  } else if (choice < 70 && !shape.empty()) {
    a = far(shape);
    const int axis = someAxis(a);
    const bool sorts = chance(40);
    a = define({fmt::format("{}($0, {})", sorts ? "sort" : "cumulative_min", axis),
                {a},
                [=](Operands x) { return sorts ? sort(x[0], axis) : cumulative_min(x[0], axis); }});
  } else {
    a = chance(30) ? shuffled(far(shape)) : far(shape);
  }
  return hidden(
      define({fmt::format("$0 - {}", kFar), {hidden(a)}, [](Operands x) { return x[0] - kFar; }}));
}

/// For one or two axes of an array that has elements.
Generator::Subscript Generator::someArrays(Id a) {
  const int first = someAxis(a);
  const int second = chance(30) ? someAxis(a) : first;
  const Shape whole = array(a).shape();
  const int64_t slice = array(a).size() / whole[first] / (first == second ? 1 : whole[second]);
  Shape shape(oneOf({0, 1, 1, 1, 1, 2}));
  int64_t room = std::max<int64_t>(kMostElements / slice, 1);
  for (int64_t &length : shape) {
    length = std::min(room, chance(30) ? whole[first] : extent());
    room /= std::max<int64_t>(length, 1);
  }

  Subscript subscript{std::vector<std::optional<Id>>(std::max(first, second) + 1)};
  for (const int axis : {first, second}) {
    std::optional<Id> &entry = subscript.entries[axis];
    if (entry)
      continue;
    entry = positions(shape, whole[axis]);
    if (chance(20))
      entry = hidden(define({"~astype($0, int64)", {*entry}, [](Operands x) {
                               return ~astype(x[0], DType::Int64);
                             }}));
    if (!shape.empty() && chance(30))
      shape.front() = 1;
  }
  return subscript;
}

Generator::Id Generator::subscripted(Id a, const Subscript &subscript) {
  return define({"$0" + subscript.text(1), subscript.after({a}), [subscript](Operands x) {
                   const std::vector<Index> indices = subscript.indices(x, 1);
                   return (*x[0].array())(std::span(indices));
                 }});
}

/// `to` is a view of `whole`, as for `assigned`.
void Generator::sent(Id whole, Id to, const Subscript &subscript, Id values, Meeting meeting) {
  const Scatter &kind = kScatters[static_cast<int>(meeting)];
  define({fmt::format("$0; {}($1{}, $2)", kind.name, subscript.text(3)),
          subscript.after({whole, to, values}), [subscript, &kind](Operands x) {
            const std::vector<Index> indices = subscript.indices(x, 3);
            kind.to(x[1].array()->at(std::span(indices)), x[2]);
            return x[0];
          }});
}

void Generator::scatterAlong(Id whole, Id to, Meeting meeting) {
  const int axis = someAxis(to);
  Shape shape = array(to).shape();
  const int64_t length = shape[axis];
  if (chance(60))
    shape[axis] = std::min(extent(), std::max<int64_t>(kMostElements * length / countOf(shape), 1));
  Id values = cast(exactArray(shape), array(to).dtype());
  if (meeting == Meeting::Add)
    values = asTerms(values);
  for (int i = 0; i < std::ssize(shape); ++i)
    shape[i] = i != axis && chance(25) ? 1 : shape[i];
  const Scatter &kind = kScatters[static_cast<int>(meeting)];
  define({fmt::format("$0; {}($1, $2, $3, {})", kind.name, axis),
          {whole, to, positions(shape, length), values},
          [axis, &kind](Operands x) {
            kind.along(*x[1].array(), x[2], x[3], axis);
            return x[0];
          }});
}

/// Through a view, or not. The values often come from the elements that they go to.
void Generator::scatterInto(Id whole) {
  using enum Meeting;
  const Meeting meeting = oneOf({Last, Last, Last, Add, Add, Min, Max});
  whole = writable(meeting == Add ? asTerms(whole) : whole);
  Id to = whole;
  if (chance(30))
    to = chance(60) ? slice(whole, shapeWithin(array(whole).shape())) : transposed(whole);
  if (array(to).size() == 0)
    return;
  if (chance(35))
    return scatterAlong(whole, to, meeting);

  const Subscript subscript = someArrays(to);
  const Id old = subscripted(to, subscript);
  Id values = exactPartnerFor(old);
  if (chance(30))
    values = cast(exactFunction(old, values), array(to).dtype());
  if (meeting == Add)
    values = asTerms(isNumber(values) ? old : values);
  if (chance(85))
    hidden(old);
  sent(whole, to, subscript, values, meeting);
}

/// Undoes a sort. Nothing is left of what `empty` held.
void Generator::invertPermutation(Id a) {
  const int axis = someAxis(a);
  define({fmt::format("put_along_axis(empty, argsort($0, {0}), $1, {0})", axis),
          {a, exactArray(array(a).shape())},
          [axis](Operands x) {
            const Array result = empty_like(x[1]);
            put_along_axis(result, argsort(x[0], axis), x[1], axis);
            return result;
          }});
}

/// Replaces indices by what they pick, or by a function of that along an axis.
void Generator::lookUpInPlace(Id a) {
  const int64_t length = array(a).size();
  const Id indices =
      input(freshShape(), DType::Int64, [&] { return kFar + between(0, length - 1); });
  Id picked = define({fmt::format("take($0, $1 - {})", kFar), {a, indices}, [](Operands x) {
                        return take(x[0], x[1] - kFar);
                      }});
  picked = cast(picked, DType::Int64);
  if (array(picked).ndim() > 0 && chance(70)) {
    const int axis = someAxis(picked);
    const Id swept = chance(50)   ? exactlyReduced(picked, {axis}, true)
                     : chance(70) ? scanned(picked, axis)
                                  : sorted(picked, axis);
    if (array(swept).shape(axis) == 1 || array(swept).shape() == array(picked).shape())
      picked = exactFunction(picked, swept);
  }
  assigned(indices, indices, picked);
}

void Generator::lookUp(Id a) {
  if (array(a).size() == 0)
    return;
  if (chance(25))
    lookUpInPlace(a);
  else
    subscripted(a, someArrays(a));
}

void Generator::scatter(Id a) {
  if (chance(25))
    a = define({"full_like($0, $1)", {a, number(array(a).dtype())}, [](Operands x) {
                  return full_like(x[0], x[1]);
                }});
  if (chance(20))
    scatterInto(define({"copy($0)", {a}, [](Operands x) { return copy(x[0]); }}));
  scatterInto(a);
}

/// Several totals for each of a few bins, which one kernel may find.
void Generator::count(Id a) {
  const int64_t bins = chance(70) ? between(1, 80) : between(100, 3000);
  const Id flat = moved("$0.ravel()", {a}, [](Operands x) { return reshape(x[0], {-1}); }, false);
  const Id indices = positions(array(flat).shape(), bins);
  do {
    const int64_t choice = between(0, 99);
    if (choice < 25) {
      define({fmt::format("bincount($0, length={})", bins), {indices}, [bins](Operands x) {
                return bincount(x[0], {.length = bins});
              }});
    } else if (choice < 40) {
      define({fmt::format("bincount($0, $1, length={})", bins),
              {indices, asTerms(asFloat(flat))},
              [bins](Operands x) {
                return bincount(x[0], {.weights = *x[1].array(), .length = bins});
              }});
    } else if (choice < 50) {
      define({fmt::format("histogram($0, {}, (-3, 20))", bins), {a}, [bins](Operands x) {
                return histogram(x[0], bins, {.range = std::pair(-3.0, 20.0)}).counts;
              }});
    } else if (choice < 90) {
      const Meeting meeting = oneOf({Meeting::Add, Meeting::Min, Meeting::Max});
      const auto operand = [&](Id b) { return meeting == Meeting::Add ? asTerms(b) : b; };
      const Id totals = operand(input({bins}, array(a).dtype()));
      sent(totals, totals, {{indices}}, operand(flat), meeting);
    } else {
      reduced(flat, {0}, false);
    }
  } while (chance(40));
}

} // namespace fusec::test
