// The generator's statements that move elements: views, joins and writes.

#include "test/random/generator.h"

#include <fmt/format.h>

#include <algorithm>

namespace fusec::test {
namespace {

std::string rangeText(const Range &range) {
  const auto bound = [](std::optional<int64_t> at) { return at ? std::to_string(*at) : ""; };
  return bound(range.start) + ":" + bound(range.stop) +
         (range.step == 1 ? "" : ":" + std::to_string(range.step));
}

} // namespace

Generator::Id Generator::moved(std::string text, std::vector<Id> operands,
                               std::function<Array(Operands)> move, bool writable) {
  Bound bound;
  if (!std::ranges::all_of(operands, [&](Id id) { return isExact(id); }))
    bound = [move](const Terms &t) { return move(std::vector<Operand>(t.e.begin(), t.e.end())); };
  return define({std::move(text), std::move(operands), std::move(move), bound}, writable);
}

Range Generator::rangeOfLength(int64_t length, int64_t extent) {
  if (length == 0)
    return range(0, 0);
  if (length == extent)
    return range({}, {}, chance(15) ? -1 : 1);
  const int64_t widest = length == 1 ? 3 : (extent - 1) / (length - 1);
  const int64_t step = chance(55) ? 1 : between(1, widest);
  const int64_t span = (length - 1) * step + 1;
  int64_t low = between(0, extent - span);
  if (chance(40))
    low -= low % 8;
  if (chance(80))
    return range(low, low + span, step);
  return range(low + span - 1, low == 0 ? std::nullopt : std::optional(low - 1), -step);
}

Shape Generator::shapeWithin(const Shape &shape) {
  Shape within = shape;
  for (int64_t &extent : within) {
    if (extent == 0 || chance(40))
      continue;
    const int64_t less = std::max<int64_t>(extent - between(1, 2), 1);
    extent = chance(2) ? 0 : oneOf({less, less, (extent + 1) / 2, between(1, extent)});
  }
  return within;
}

Generator::Id Generator::slice(Id a, const Shape &shape) {
  std::vector<Range> ranges;
  std::vector<std::string> texts;
  for (int axis = 0; axis < std::ssize(shape); ++axis)
    texts.push_back(
        rangeText(ranges.emplace_back(rangeOfLength(shape[axis], array(a).shape(axis)))));
  return moved(
      fmt::format("$0[{}]", fmt::join(texts, ", ")), {a},
      [ranges](Operands x) { return sliced(*x[0].array(), ranges); }, writable_[a]);
}

/// Drops an axis by picking one position on it, or adds one.
Generator::Id Generator::index(Id a) {
  const int axis = static_cast<int>(between(0, array(a).ndim()));
  const int64_t extent = axis < array(a).ndim() ? array(a).shape(axis) : 0;
  std::vector<Index> indices(axis, Index(all));
  std::string text = "$0[";
  for (int i = 0; i < axis; ++i)
    text += ":, ";
  if (extent == 0 || chance(40)) {
    indices.emplace_back(newaxis);
    text += "None]";
  } else {
    const int64_t position = between(-extent, extent - 1);
    indices.emplace_back(position);
    text += fmt::format("{}]", position);
  }
  return moved(
      text, {a}, [indices](Operands x) { return (*x[0].array())(std::span(indices)); },
      writable_[a]);
}

Generator::Id Generator::transposed(Id a) {
  const std::vector<int> axes = permutation(array(a).ndim());
  return moved(
      fmt::format("permute_dims($0, [{}])", fmt::join(axes, ", ")), {a},
      [axes](Operands x) { return permute_dims(x[0], axes); }, writable_[a]);
}

/// A reshape that deals the prime factors of the extents out again, in or out of their order.
Generator::Id Generator::regrouped(Id a) {
  Shape factors;
  for (int64_t extent : array(a).shape()) {
    for (int64_t prime = 2; prime * prime <= extent; ++prime)
      for (; extent % prime == 0; extent /= prime)
        factors.push_back(prime);
    factors.push_back(extent);
  }
  Shape shape(between(1, 4), 1);
  const bool inOrder = chance(65);
  const int64_t last = std::ssize(shape) - 1;
  int64_t axis = 0;
  for (const int64_t factor : factors) {
    shape[axis] *= factor;
    axis = inOrder ? std::min(last, axis + chance(40)) : between(0, last);
  }
  return moved(
      fmt::format("reshape($0, [{}])", fmt::join(shape, ", ")), {a},
      [shape](Operands x) { return reshape(x[0], shape); }, writable_[a]);
}

Generator::Id Generator::broadcast(Id a) {
  Shape shape = array(a).shape();
  if (shape.size() < 4 && chance(60))
    shape.insert(shape.begin(), 1);
  int64_t count = 1;
  for (const int64_t length : shape)
    count *= std::max<int64_t>(length, 1);
  for (int64_t &length : shape)
    if (const int64_t wanted = extent(); length == 1 && count * wanted <= kMostElements)
      count *= std::max<int64_t>(length = wanted, 1);
  return moved(
      fmt::format("broadcast_to($0, [{}])", fmt::join(shape, ", ")), {a},
      [shape](Operands x) { return broadcast_to(x[0], shape); }, false);
}

/// The same shape, with the elements in another order.
Generator::Id Generator::shuffled(Id a) {
  const bool whole = array(a).ndim() == 0 || chance(15);
  const int axis = whole ? 0 : static_cast<int>(between(-array(a).ndim(), array(a).ndim() - 1));
  const Axes axes = whole ? Axes() : Axes(axis);
  const std::string where = whole ? "None" : std::to_string(axis);
  if (chance(40))
    return moved(
        fmt::format("flip($0, {})", where), {a}, [axes](Operands x) { return flip(x[0], axes); },
        writable_[a]);
  const int64_t shift = chance(60) ? between(-4, 4) : between(-300, 300);
  return moved(
      fmt::format("roll($0, {}, {})", shift, where), {a},
      [=](Operands x) { return roll(x[0], shift, axes); }, true);
}

Generator::Id Generator::padded(Id a) {
  std::vector<std::pair<int64_t, int64_t>> widths(array(a).ndim());
  std::vector<std::string> texts;
  int64_t count = 1;
  for (int axis = 0; auto &[before, after] : widths) {
    if (chance(60)) {
      before = oneOf({0, 1, 1, 2, 4, 8});
      after = oneOf({0, 1, 1, 3, 4, 8});
    }
    count *= before + array(a).shape(axis++) + after;
    texts.push_back(fmt::format("({}, {})", before, after));
  }
  if (count > kMostElements)
    return shuffled(a);
  return moved(
      fmt::format("pad($0, [{}], $1)", fmt::join(texts, ", ")), {a, number(array(a).dtype())},
      [widths](Operands x) { return pad(x[0], widths, x[1]); }, true);
}

Generator::Id Generator::joined(Id a) {
  if (array(a).ndim() == 0 || 3 * array(a).size() > kMostElements)
    return transposed(a);
  const int axis = static_cast<int>(between(0, array(a).ndim() - 1));
  std::vector<Id> parts{a};
  do {
    Shape shape = array(a).shape();
    shape[axis] = chance(40) ? shape[axis] : between(0, shape[axis]);
    Id part = chance(50) ? slice(a, shape) : input(shape, array(a).dtype());
    if (chance(30))
      part = unary(part);
    // Only an exact value may be cast to an integer.
    if (isExact(part) || is_float(array(a).dtype()))
      parts.insert(parts.begin() + between(0, std::ssize(parts)), cast(part, array(a).dtype()));
  } while (parts.size() < 3 && chance(30));
  std::string text = "concat([$0";
  for (size_t i = 1; i < parts.size(); ++i)
    text += fmt::format(", ${}", i);
  const auto join = [axis](Operands x) {
    std::vector<Array> arrays;
    for (const Operand &part : x)
      arrays.push_back(*part.array());
    return concat(arrays, axis);
  };
  return moved(fmt::format("{}], {})", text, axis), parts, join, true);
}

Generator::Id Generator::gathered(Id a) {
  if (array(a).ndim() == 0 || array(a).size() == 0)
    return transposed(a);
  const int axis = static_cast<int>(between(0, array(a).ndim() - 1));
  const int64_t length = array(a).shape(axis);
  Shape shape = array(a).shape();
  int64_t count = array(a).size() / length;
  for (int i = 0; i < std::ssize(shape); ++i) {
    const int64_t wanted = chance(30) ? 1 : extent();
    if (i != axis && shape[i] > 1)
      shape[i] = chance(30) ? 1 : shape[i];
    else
      count *= std::max<int64_t>(shape[i] = count * wanted <= kMostElements ? wanted : 1, 1);
  }
  // The remainder brings any integer into range. With a negative divisor, it counts from the end.
  const int64_t divisor = chance(70) ? length : -length;
  const Id indices = define({fmt::format("$0 % {}", divisor),
                             {input(shape, chance(50) ? DType::Int32 : DType::Int64)},
                             [divisor](Operands x) { return remainder(x[0], divisor); }});
  Bound bound;
  if (!isExact(a))
    bound = [axis](const Terms &t) {
      return take_along_axis(t.e[0], astype(t.x[1], DType::Int64), axis);
    };
  return define({fmt::format("take_along_axis($0, $1, {})", axis),
                 {a, indices},
                 [axis](Operands x) { return take_along_axis(x[0], x[1], axis); },
                 bound});
}

Generator::Id Generator::iota(const Shape &shape) {
  const int64_t count = countOf(shape);
  return define({fmt::format("arange({}).reshape([{}])", count, fmt::join(shape, ", ")),
                 {},
                 [=](Operands) { return reshape(arange(count), shape); }});
}

Generator::Id Generator::view(Id a) {
  if (chance(25))
    return slice(a, shapeWithin(array(a).shape()));
  const auto kind =
      oneOf({&Generator::index, &Generator::transposed, &Generator::transposed,
             &Generator::regrouped, &Generator::regrouped, &Generator::broadcast,
             &Generator::shuffled, &Generator::padded, &Generator::joined, &Generator::gathered});
  return (this->*kind)(a);
}

Generator::Id Generator::writable(Id a) {
  return writable_[a] ? a : define({"copy($0)", {a}, [](Operands x) { return copy(x[0]); }});
}

/// `to` is a view of `whole`, which is the statement's value, so that later ones are likely to read
/// it.
void Generator::assigned(Id whole, Id to, Id from) {
  define({"$0; $1[...] = $2", {whole, to, cast(from, array(to).dtype())}, [](Operands x) {
            assign(*x[1].array(), x[2]);
            return x[0];
          }});
}

/// Assigns to a window of an array, often from another window of the same one.
void Generator::write() {
  const Id whole = writable(pickExact());
  const Shape window = chance(85) ? shapeWithin(array(whole).shape()) : array(whole).shape();
  const Id to = slice(whole, window);
  Id from = chance(55) ? slice(whole, window) : partnerFor(to);
  if (!isExact(from))
    from = shuffled(to);
  if (chance(45))
    from = exactFunction(to, from);
  assigned(whole, to, from);
}

} // namespace fusec::test
