// Branches and loops that the device runs, printing, and random numbers. A plain `if` or `for` runs
// while the kernel is traced, and so unrolls.
#pragma once

#include "fusec/kernel/values.h"

#include <limits>
#include <numbers>

namespace fusec::kernel {

inline void when(const Bool &condition, const detail::Block &then,
                 const detail::Block &otherwise = {}, Location here = Location::current()) {
  detail::when(condition.name(), then, otherwise, here);
}

/// `while (condition()) body();`
inline void loop_while(const std::function<Bool()> &condition, const detail::Block &body,
                       Location here = Location::current()) {
  detail::loopWhile([&] { return condition().name(); }, body, here);
}

/// `for (auto i = begin; i < end; i += step) body(i);` The step is positive, and it and the end
/// are taken once.
template <class Begin, class End, class Step, class Body,
          class Counter = Var<typename detail::Common<Begin, End>::type>>
  requires std::invocable<Body, Counter>
void loop(const Begin &begin, const End &end, const Step &step, Body body,
          Location here = Location::current()) {
  if constexpr (std::is_arithmetic_v<Step>)
    detail::checkStep(static_cast<double>(step), here);
  Counter next = begin;
  const Counter limit = end, stride = step;
  auto turn = [&] {
    body(Counter(next));
    next += stride;
  };
  loop_while([&] { return next < limit; }, turn, here);
}
template <class Begin, class End, class Body>
  requires std::invocable<Body, Var<typename detail::Common<Begin, End>::type>>
void loop(const Begin &begin, const End &end, Body body, Location here = Location::current()) {
  loop(begin, end, 1, body, here);
}

/// Text with a `{}` for each value.
struct Format {
  Format(const char *text, Location here = Location::current()) : text(text), location(here) {}

  std::string_view text;
  Location location;
};

/// Writes a line to standard output. That of a GPU appears at the next wait for it.
template <class... Ts>
void print(Format format, const Ts &...values) {
  const std::array<detail::Name, sizeof...(Ts)> names{
      Var<typename detail::Held<Ts>::type>(values).name()...};
  detail::print(format.text, names, format.location);
}

/// Philox 4x32-10. The numbers depend only on the seed, the sequence (such as the thread's global
/// id), and how many were taken before.
class Random {
public:
  Random(const Var<uint64_t> &seed, const Var<uint64_t> &sequence)
      : seed_(seed), sequence_(sequence) {}

  /// One block. Each function below takes one too.
  std::array<UInt, 4> words() {
    const auto [a, b, c, d] = detail::philox(sequence_.name(), draw_.name(), seed_.name());
    draw_ += 1;
    return {UInt(a), UInt(b), UInt(c), UInt(d)};
  }

  /// From 0 up to, but not including, 1.
  template <std::floating_point T = float>
  Var<T> uniform() {
    const std::array block = words();
    return fraction<T>(block[0], block[1]);
  }

  template <std::floating_point T = float>
  Var<T> normal() {
    const std::array block = words();
    return sqrt(-2 * log(1 - fraction<T>(block[0], block[1]))) *
           cos(2 * std::numbers::pi * fraction<T>(block[2], block[3]));
  }

private:
  template <class T>
  static Var<T> fraction(const UInt &low, const UInt &high) {
    constexpr int kDigits = std::numeric_limits<T>::digits;
    constexpr double kUnit = 1.0 / static_cast<double>(uint64_t{1} << kDigits);
    if constexpr (kDigits <= 32)
      return Var<T>(low >> (32 - kDigits)) * kUnit;
    else
      return Var<T>((Var<uint64_t>(high) << 32 | low) >> (64 - kDigits)) * kUnit;
  }

  Var<uint64_t> seed_, sequence_, draw_;
};

} // namespace fusec::kernel
