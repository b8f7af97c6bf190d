// Random programs give the same results on the default device as on `reference`.
//
// FUSEC_RANDOM_SEED is the first seed and FUSEC_RANDOM_COUNT the number of programs. With a count
// of 1, the program is printed before it runs.

#include "test/random/script.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>

namespace fusec::test {
namespace {

uint64_t numberFrom(const char *variable, uint64_t otherwise) {
  const char *text = std::getenv(variable);
  return text ? std::stoull(text) : otherwise;
}

std::vector<Scalar> elementsOf(const Array &x) {
  const int bytes = itemsize(x.dtype());
  std::vector<std::byte> memory(x.size() * bytes);
  x.to_host(memory.data(), x.dtype());
  std::vector<Scalar> elements;
  for (size_t at = 0; at < memory.size(); at += bytes) {
    uint64_t bits = 0;
    std::memcpy(&bits, &memory[at], bytes);
    elements.push_back(Scalar::from_bits(x.dtype(), bits));
  }
  return elements;
}

std::string textOf(Scalar element) {
  return fmt::format("{} ({:#x})", element.as<double>(), element.bits());
}

/// How many elements were held to each standard.
struct Tally {
  int64_t exact = 0;
  int64_t bounded = 0;
  int64_t unbounded = 0;
};

/// Says how `actual` differs, if it does. Without bounds, the bits must be equal.
std::string difference(const Array &actual, const Array &expected, const Array *bounds,
                       Tally &tally) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape())
    return "has another dtype or shape";
  const std::vector<Scalar> got = elementsOf(actual);
  const std::vector<Scalar> wanted = elementsOf(expected);
  const auto allowed = bounds ? bounds->to_vector<double>() : std::vector<double>();
  std::string first;
  int64_t wrong = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    const auto a = got[i].as<double>();
    const auto b = wanted[i].as<double>();
    if (bounds && !std::isfinite(allowed[i])) {
      ++tally.unbounded;
      continue;
    }
    ++(bounds ? tally.bounded : tally.exact);
    if (got[i].bits() == wanted[i].bits() || (std::isnan(a) && std::isnan(b)) ||
        (bounds && std::abs(a - b) <= allowed[i]))
      continue;
    if (wrong++ == 0)
      first = fmt::format("element {} is {}, not {} within {}", i, textOf(got[i]),
                          textOf(wanted[i]), bounds ? allowed[i] : 0);
  }
  return wrong == 0 ? "" : fmt::format("differs in {} of {}: {}", wrong, got.size(), first);
}

std::string faultsOf(const Script &script, Tally &tally) {
  const std::vector<Array> expected = run(script, Device("reference"));
  const std::vector<Array> actual = run(script, default_device());
  std::vector<Array> bounds;
  std::string faults;
  for (size_t i = 0; i < expected.size(); ++i) {
    const bool isResult = i < script.results.size();
    const bool exact = !isResult || !script.statements[script.results[i]].bound;
    if (!exact && bounds.empty())
      bounds = errorBounds(script);
    const std::string fault =
        difference(actual[i], expected[i], exact ? nullptr : &bounds[i], tally);
    if (!fault.empty())
      faults += isResult ? fmt::format("v{} {}\n", script.results[i], fault)
                         : fmt::format("input buffer {} {}\n", i - script.results.size(), fault);
  }
  return faults;
}

TEST(RandomPrograms, AgreeWithReference) {
  const uint64_t first = numberFrom("FUSEC_RANDOM_SEED", 0);
  const uint64_t count = numberFrom("FUSEC_RANDOM_COUNT", 1000);
  Tally tally;
  uint64_t agreed = 0;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    std::string text;
    std::string faults;
    try {
      const Script script = generate(seed);
      text = toText(script);
      if (count == 1)
        std::cout << text << std::flush;
      faults = faultsOf(script, tally);
    } catch (const Error &error) {
      faults = fmt::format("{}\n", error.what());
    }
    if (faults.empty())
      ++agreed;
    else
      ADD_FAILURE() << fmt::format(
          "FUSEC_DEVICE={} FUSEC_RANDOM_SEED={} FUSEC_RANDOM_COUNT=1\n{}{}",
          default_device().name(), seed, faults, text);
  }
  std::cout << fmt::format("{} of {} programs agree on {}: {} elements to the bit, {} within their "
                           "bounds, {} with no bound\n",
                           agreed, count, default_device().name(), tally.exact, tally.bounded,
                           tally.unbounded);
  // Bounds that were mostly infinite would let anything pass.
  if (count >= 100)
    EXPECT_LT(tally.unbounded, tally.bounded / 2);
}

TEST(RandomPrograms, FollowFromTheirSeeds) {
  EXPECT_EQ(toText(generate(7)), toText(generate(7)));
  EXPECT_NE(toText(generate(7)), toText(generate(8)));
}

} // namespace
} // namespace fusec::test
