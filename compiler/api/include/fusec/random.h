// Random numbers, which Philox makes inside the kernel that uses them. Each depends only on a seed,
// the number of its draw, and its row-major position. Uniform floats and integers have the same
// bits on every device.
#pragma once

#include "fusec/array.h"

#include <memory>
#include <optional>

namespace fusec::fuse {
enum class RandomKind : uint8_t;
} // namespace fusec::fuse

namespace fusec::random {

/// An integer from 0 to 2^64 - 1, or an array that is one. It is a run-time value.
using Seed = std::optional<Operand>;

/// A seed, and a count of the draws made with it. Copies share the count, and several threads may
/// draw at once. A jit function that uses a generator draws anew at each call, unless it makes that
/// generator itself from a seed. Parameters broadcast to `shape`.
class Generator {
public:
  /// Without a seed, it takes one from the operating system.
  explicit Generator(const Seed &seed = {}, Location here = Location::current());
  /// The one that the functions below use when they get no seed.
  static Generator global();
  /// The same generator, but making arrays on `device`.
  [[nodiscard]] Generator on(std::optional<Device> device) const;

  /// Floats in [0, 1).
  Array random(const Shape &shape, DType dtype = DType::Float64,
               Location here = Location::current()) const;
  /// Floats in [low, high).
  Array uniform(const Operand &low, const Operand &high, const Shape &shape,
                DType dtype = DType::Float64) const;
  Array standard_normal(const Shape &shape, DType dtype = DType::Float64,
                        Location here = Location::current()) const;
  Array normal(const Operand &loc, const Operand &scale, const Shape &shape,
               DType dtype = DType::Float64) const;
  /// `scale` is the mean.
  Array exponential(const Operand &scale, const Shape &shape, DType dtype = DType::Float64) const;
  /// Integers in [low, high), or with `endpoint` in [low, high]. Bounds that are arrays are not
  /// checked.
  Array integers(const Operand &low, const Operand &high, const Shape &shape,
                 DType dtype = DType::Int64, bool endpoint = false) const;

  /// The slices of `x` along an axis, in a random order. A number n stands for `arange(n)`.
  Array permutation(const Operand &x, int axis = 0) const;
  /// The same, in place.
  void shuffle(const Array &x, int axis = 0, Location here = Location::current()) const;
  /// Picks such slices, each with a chance in proportion to its weight. `shape` replaces the axis.
  Array choice(const Operand &x, const Shape &shape, bool replace = true,
               const std::optional<Array> &weights = {}, int axis = 0) const;

private:
  struct State;
  friend void seed(const Seed &seed, Location here);

  /// The next draw. Unless it has a device, the array goes to that of the parameters.
  Array draw(fuse::RandomKind kind, const Shape &shape, DType dtype,
             std::initializer_list<Operand> parameters = {}) const;

  std::shared_ptr<State> state_;
  std::optional<Device> device_;
};

inline Generator default_rng(const Seed &seed = {}, Location here = Location::current()) {
  return Generator(seed, here);
}

/// Makes the global generator start again, as a new one with this seed would.
void seed(const Seed &seed = {}, Location here = Location::current());

// With a seed, each function below gives the first draw of a new generator, and so depends on
// nothing else: `uniform({n}, {.dtype = DType::Float32, .seed = 7})`.

struct UniformOptions {
  DType dtype = DType::Float64;
  Seed seed = {};
  Operand low = 0;
  Operand high = 1;
  std::optional<Device> device = {};
};
Array uniform(const Shape &shape, const UniformOptions &options = {},
              Location here = Location::current());

struct NormalOptions {
  DType dtype = DType::Float64;
  Seed seed = {};
  /// The mean and the standard deviation.
  Operand loc = 0;
  Operand scale = 1;
  std::optional<Device> device = {};
};
Array normal(const Shape &shape, const NormalOptions &options = {},
             Location here = Location::current());

struct IntegerOptions {
  DType dtype = DType::Int64;
  Seed seed = {};
  bool endpoint = false;
  std::optional<Device> device = {};
};
Array integers(const Operand &low, const Operand &high, const Shape &shape,
               const IntegerOptions &options = {});

} // namespace fusec::random
