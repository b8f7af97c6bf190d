// Running a whole function on arrays, each passed as the strided view that it is.
#pragma once

#include "compiler/api/few.h"
#include "compiler/api/plans.h"
#include "compiler/api/storage.h"
#include "fusec/function.h"

namespace fusec::api {

/// An array whose storage is in memory.
struct Placed {
  const Array *array;
  BlockPtr block;
  std::byte *first;

  [[nodiscard]] rt::Parameter parameter() const;
  /// Adds all of `parameter()` that the array's dtype and shape do not decide.
  void addLayoutTo(Key &key) const;
  [[nodiscard]] bool overlaps(const Placed &other) const;
};

/// Evaluates the arrays, which must outlive the result.
Few<Placed> place(std::span<const Array *const> arrays);

void requireNoSpec(std::span<const Argument> arguments);
/// That of all the arrays, or the default if there is none.
Device deviceOf(std::span<const Argument> arguments, std::span<const Array> out = {});

/// The parameter that `argument` will be, found without evaluating it. It is not Fixed.
rt::Parameter expectedParameter(const Argument &argument);

/// The arrays and the scalars fill the plan's parameters of their kind in order. The arrays are
/// made ready to be read on the stream.
Few<uint64_t> slotsFor(const rt::Plan &plan, std::span<const Placed> arrays,
                       std::span<const Scalar> scalars, const Stream &stream);

/// Enqueues one run on such slots. A result that overwrites an argument is that array, which
/// overlaps no other.
std::vector<Array> launch(const rt::Executable &executable, std::span<const Placed> arrays,
                          std::span<const Scalar> scalars);

} // namespace fusec::api
