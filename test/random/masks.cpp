// The generator's statements that select by masks. Most selections are hidden from later
// statements, which would await their lengths and so keep the script from being traced.

#include "test/random/generator.h"

#include <fmt/format.h>

namespace fusec::test {

/// For all the axes of `a`, or for some that are neighbours.
Generator::Subscript Generator::someMask(Id a) {
  const Shape whole = array(a).shape();
  const bool ofAll = chance(55);
  const int first = ofAll ? 0 : someAxis(a);
  const int64_t end = ofAll ? std::ssize(whole) : between(first + 1, std::ssize(whole));
  const Id source =
      ofAll && chance(70) ? a : exactArray({whole.begin() + first, whole.begin() + end});
  const DType dtype = array(source).dtype();
  Subscript subscript{std::vector<std::optional<Id>>(first)};
  subscript.entries.emplace_back(
      dtype == DType::Bool
          ? source
          : define({"$0 > $1", {source, number(dtype)}, [](Operands x) { return x[0] > x[1]; }}));
  return subscript;
}

/// Reduces it, returns it, or leaves it for any statement to use.
void Generator::useSelection(Id selection) {
  const int64_t choice = between(0, 99);
  if (choice < 35) {
    // What leads to the reduction is a selection too.
    const size_t before = pool_.size();
    const Id total = reduced(selection, permutation(array(selection).ndim()), false);
    pool_.resize(before);
    hidden(selection);
    pool_.push_back(total);
  } else if (choice < 80) {
    finishWith(selection);
  }
}

void Generator::locate(Id a) {
  const int axis = someAxis(a);
  const int64_t choice = between(0, 99);
  if (choice < 35)
    useSelection(define({fmt::format("nonzero($0)[{}]", axis), {a}, [axis](Operands x) {
                           return nonzero(x[0])[axis];
                         }}));
  else if (choice < 55)
    useSelection(define({"argwhere($0)", {a}, [](Operands x) { return argwhere(x[0]); }}));
  else if (choice < 80)
    define({fmt::format("find_first($0, {})", axis), {a}, [axis](Operands x) {
              return find_first(x[0], axis);
            }});
  else
    define({fmt::format("count_nonzero($0, {})", axis), {a}, [axis](Operands x) {
              return count_nonzero(x[0], axis);
            }});
}

void Generator::mask(Id a) {
  const bool writes = chance(30);
  if (writes)
    a = writable(a);
  const Subscript subscript = someMask(a);
  if (!writes && chance(20))
    return locate(subscript.after({}).front());

  const DType dtype = array(a).dtype();
  const auto select = [&](Id b) { return hidden(subscripted(b, subscript)); };
  Id selection = select(a);
  if (chance(50)) {
    const Id other = chance(60) ? select(cast(exactArray(array(a).shape()), dtype)) : number(dtype);
    selection = hidden(exactFunction(selection, other));
    if (!isNumber(other) && chance(25))
      finishWith(other);
  }
  if (!writes) {
    pool_.push_back(selection);
    return useSelection(selection);
  }
  // Values that are not selected by the same mask are dealt out in order.
  const int64_t choice = between(0, 99);
  const Id values = choice < 15   ? number(dtype)
                    : choice < 35 ? input(array(selection).shape(), dtype)
                                  : hidden(cast(selection, dtype));
  sent(a, a, subscript, values, Meeting::Last);
}

} // namespace fusec::test
