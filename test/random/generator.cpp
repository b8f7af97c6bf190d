// The generator's choices of shapes, inputs and operands, and its main loop.

#include "test/random/generator.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fusec::test {
namespace {

std::vector<DType> realDTypes() {
  std::vector<DType> dtypes;
  for (const detail::DTypeRow &row : detail::kDTypes)
    if (!is_complex(row.dtype))
      dtypes.push_back(row.dtype);
  return dtypes;
}

bool broadcastsTo(const Shape &from, const Shape &to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(),
                    [](int64_t a, int64_t b) { return a == 1 || a == b; });
}

} // namespace

Generator::Generator(uint64_t seed) : random_(seed) {
  script_.jit = chance(50);
  floats_.push_back(
      oneOf({DType::Float32, DType::Float32, DType::Float64, DType::Float16, DType::BFloat16}));
  dtypes_ = floats_;
  for (int64_t more = between(0, 3); more > 0; --more)
    if (is_float(dtypes_.emplace_back(oneOf(realDTypes()))))
      floats_.push_back(dtypes_.back());
  narrowFloats_ = std::ranges::any_of(floats_, [](DType dtype) { return itemsize(dtype) == 2; });

  int64_t steps = between(1, chance(20) ? 14 : 7);
  // The other programs keep their chains of views and arithmetic unbroken.
  const bool irregular = chance(35);
  if (chance(irregular ? 22 : 30)) {
    irregular ? openWithIrregularMotif() : openWithMotif();
    steps /= 3;
  } else {
    const Shape shape = freshShape();
    input(shape, oneOf(dtypes_));
  }
  for (; steps > 0; --steps)
    irregular &&chance(45) ? growIrregular() : grow();
}

void Generator::growIrregular() {
  Id a = pickExact();
  if (array(a).ndim() == 0)
    a = index(a);
  const auto kind = oneOf({&Generator::scan, &Generator::scan, &Generator::scan, &Generator::order,
                           &Generator::order, &Generator::mask, &Generator::mask, &Generator::mask,
                           &Generator::lookUp, &Generator::lookUp, &Generator::scatter,
                           &Generator::scatter, &Generator::scatter, &Generator::count,
                           &Generator::draw, &Generator::product, &Generator::complexes});
  (this->*kind)(a);
}

void Generator::grow() {
  const Id a = pick();
  const int64_t choice = between(0, 99);
  if (choice < 25) {
    view(a);
  } else if (choice < 35) {
    unary(a);
  } else if (choice < 55) {
    binary(a, partnerFor(a));
  } else if (choice < 60) {
    // Two windows on one array, as in a stencil.
    const Shape window = shapeWithin(array(a).shape());
    const Id first = slice(a, window);
    binary(first, slice(a, window));
  } else if (choice < 65) {
    cast(a, oneOf(isExact(a) ? dtypes_ : floats_));
  } else if (choice < 78) {
    const std::vector<int> axes = someAxes(a);
    do
      reduced(a, axes, chance(40));
    while (chance(25));
  } else if (choice < 86) {
    normalised(a);
  } else if (choice < 88) {
    if (array(a).size() > 0)
      exponentials(a, someAxes(a));
  } else if (choice < 98) {
    write();
  } else {
    define({"eval($0)",
            {a},
            [](Operands x) { return eval(x[0]), x[0]; },
            isExact(a) ? Bound() : [](const Terms &t) { return t.e[0]; }},
           writable_[a]);
  }
}

/// The results are the values that nothing uses, and sometimes another.
Script Generator::finish() && {
  std::vector<bool> used(values_.size());
  for (const Statement &statement : script_.statements)
    for (const Id operand : statement.operands)
      used[operand] = true;
  std::ranges::copy_if(pool_, std::back_inserter(script_.results),
                       [&](Id id) { return !used[id]; });
  if (script_.results.empty() || chance(30))
    script_.results.push_back(pick());
  return std::move(script_);
}

// The standard's distributions differ between libraries, and a seed must not.
int64_t Generator::between(int64_t low, int64_t high) {
  return low + static_cast<int64_t>(random_() % static_cast<uint64_t>(high - low + 1));
}

std::vector<int> Generator::permutation(int rank) {
  std::vector<int> axes;
  for (int axis = 0; axis < rank; ++axis)
    axes.insert(axes.begin() + between(0, axis), axis);
  return axes;
}

int Generator::someAxis(Id a) {
  const int rank = array(a).ndim();
  return chance(30) ? rank - 1 : static_cast<int>(between(0, rank - 1));
}

int64_t Generator::extent() {
  const int64_t choice = between(0, 99);
  if (choice < 9)
    return choice < 2 ? 0 : 1;
  if (choice < 45)
    return between(2, 9);
  if (choice < 63)
    return between(10, 140);
  if (choice < 92) {
    const int64_t unit = oneOf({4, 8, 32});
    return unit * between(1, 6);
  }
  return chance(50) ? between(500, 9000) : 256 * between(2, 32);
}

Shape Generator::freshShape() {
  Shape shape(oneOf({0, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 4, 4, 5}));
  const auto room = [&] {
    return std::accumulate(shape.begin(), shape.end(), 1.0, [](double product, int64_t n) {
      return product * std::max<double>(n, 1);
    });
  };
  do
    std::ranges::generate(shape, [&] { return extent(); });
  while (room() > kMostElements);
  return shape;
}

Scalar Generator::element(DType dtype, bool extremes) {
  if (dtype == DType::Bool)
    return chance(70);
  if (!is_float(dtype))
    return extremes && chance(30) ? Scalar::from_bits(dtype, random_())
                                  : Scalar(between(-40, 40)).astype(dtype);
  if (extremes && chance(2))
    return Scalar(oneOf<double>({0.0, -0.0, INFINITY, -INFINITY, NAN, 1e-40, 6e4})).astype(dtype);
  // Whole numbers make ties.
  const double value = chance(15) ? static_cast<double>(between(-3, 3))
                                  : std::ldexp(static_cast<int64_t>(random_()), -61);
  return Scalar(value).astype(dtype);
}

Generator::Id Generator::define(Statement statement, bool writable) {
  std::vector<Operand> operands;
  for (const Id operand : statement.operands)
    operands.push_back(values_[operand]);
  const Operand value = statement.compute(operands);
  return record(std::move(statement), value, writable);
}

Generator::Id Generator::record(Statement statement, const Operand &value, bool writable) {
  const Id id = static_cast<Id>(values_.size());
  if (const Array *defined = value.array()) {
    statement.text +=
        fmt::format("  # {}[{}]", name(defined->dtype()), fmt::join(defined->shape(), ", "));
    pool_.push_back(id);
  }
  writable_.push_back(writable && !statement.bound);
  values_.push_back(value);
  script_.statements.push_back(std::move(statement));
  return id;
}

Generator::Id Generator::input(const Shape &shape, DType dtype,
                               const std::function<Scalar()> &elements) {
  const int rank = static_cast<int>(shape.size());
  Input input{.dtype = dtype,
              .stored = shape,
              .ranges = std::vector<Range>(rank),
              .axes = permutation(rank)};
  if (chance(80))
    std::ranges::sort(input.axes);
  if (chance(25))
    input.offset = between(1, 7);
  const bool strided = chance(25);
  for (int axis = 0; axis < rank; ++axis) {
    const int at = input.axes[axis];
    input.stored[at] = shape[axis];
    if (strided && chance(50)) {
      input.stored[at] = chance(50) ? 2 * shape[axis] : shape[axis] + between(0, 4);
      input.ranges[at] = rangeOfLength(shape[axis], input.stored[at]);
    }
  }
  const bool extremes = chance(25);
  input.buffer.resize((input.offset + countOf(input.stored)) * itemsize(dtype));
  // Extremes keep to a stretch, or every long row would hold a NaN and say little.
  const int64_t stretch = between(0, std::ssize(input.buffer));
  for (int64_t at = 0; at < std::ssize(input.buffer); at += itemsize(dtype)) {
    const bool extreme = extremes && std::abs(at - stretch) < 1024;
    const uint64_t bits = (elements ? elements().astype(dtype) : element(dtype, extreme)).bits();
    std::memcpy(&input.buffer[at], &bits, itemsize(dtype));
  }

  const Array value = viewOf(input, bufferOf(input));
  Statement statement{fmt::format("input(offset={}, stored=[{}], strides=[{}], extremes={})",
                                  input.offset, fmt::join(input.stored, ", "),
                                  fmt::join(value.strides(), ", "), extremes)};
  script_.inputs.push_back(std::move(input));
  return record(std::move(statement), value, true);
}

/// A literal or a scalar argument, which `dtype` holds exactly.
Generator::Id Generator::number(DType dtype) {
  Scalar value = chance(50);
  if (is_float(dtype))
    value = oneOf({0.0, 1.0, -1.0, 2.0, 0.5, 3.0, -0.75, 10.0});
  else if (is_integer(dtype))
    value = between(kind(dtype) == DTypeKind::Signed ? -4 : 0, 9);
  const std::string text = fmt::format("{}", value.as<double>());
  if (chance(70))
    return define({text, {}, [value](Operands) { return value; }});
  script_.inputs.push_back({.number = value});
  return record({"input(" + text + ")"}, value, false);
}

/// Recent values are likelier, so that chains form; older ones get shared.
Generator::Id Generator::pick() { return chance(65) ? pool_.back() : oneOf(pool_); }

Generator::Id Generator::pickExact() {
  Id id = pick();
  // The first input is exact.
  while (!isExact(id))
    id = oneOf(pool_);
  return id;
}

/// A value, old or new, that broadcasts to the shape of `a`.
Generator::Id Generator::partnerFor(Id a) {
  Shape shape = array(a).shape();
  std::vector<Id> fitting;
  std::ranges::copy_if(pool_, std::back_inserter(fitting),
                       [&](Id id) { return broadcastsTo(array(id).shape(), shape); });
  const int64_t choice = between(0, 99);
  if (choice < 15)
    return number(array(a).dtype());
  if (choice < 25)
    return shuffled(a);
  if (choice < 70 && fitting.size() > 1)
    return oneOf(fitting);
  if (chance(45)) {
    shape.erase(shape.begin(), shape.begin() + between(0, std::ssize(shape) / 2));
    for (int64_t &extent : shape)
      extent = chance(40) ? 1 : extent;
  }
  return chance(15) ? iota(shape) : input(shape, chance(70) ? array(a).dtype() : oneOf(dtypes_));
}

/// The same for an exact `a`, with its dtype.
Generator::Id Generator::exactPartnerFor(Id a) {
  Id b = partnerFor(a);
  while (!isExact(b))
    b = partnerFor(a);
  return cast(b, array(a).dtype());
}

/// An exact array of this shape: an old one, or a view of part of one, or a new one.
Generator::Id Generator::exactArray(const Shape &shape) {
  const auto holds = [&](Id id) {
    return isExact(id) && std::ranges::equal(array(id).shape(), shape, std::greater_equal());
  };
  std::vector<Id> fitting;
  std::ranges::copy_if(pool_, std::back_inserter(fitting), holds);
  if (fitting.empty() || chance(40))
    return input(shape, oneOf(dtypes_));
  const Id old = oneOf(fitting);
  return array(old).shape() == shape ? old : slice(old, shape);
}

Generator::Id Generator::hidden(Id a) {
  std::erase(pool_, a);
  return a;
}

void Generator::finishWith(Id a) { script_.results.push_back(hidden(a)); }

Script generate(uint64_t seed) {
  const DeviceScope scope(Device("reference"));
  return Generator(seed).finish();
}

} // namespace fusec::test
