// Random programs give the same results on the default device as on `reference`.
//
// FUSEC_RANDOM_SEED is the first seed and FUSEC_RANDOM_COUNT the number of programs. With a count
// of 1, the program is printed before it runs.

#include "test/random/script.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <sstream>

namespace fusec::test {
namespace {

constexpr uint64_t kWholeRun = 750;

uint64_t numberFrom(const char *variable, uint64_t otherwise) {
  const char *text = std::getenv(variable);
  return text ? std::stoull(text) : otherwise;
}

/// A complex number gives two.
std::vector<Scalar> elementsOf(const Array &x) {
  const DType part = real_dtype(x.dtype());
  const int bytes = itemsize(part);
  std::vector<std::byte> memory(x.size() * itemsize(x.dtype()));
  x.to_host(memory.data(), x.dtype());
  std::vector<Scalar> elements;
  for (size_t at = 0; at < memory.size(); at += bytes) {
    uint64_t bits = 0;
    std::memcpy(&bits, &memory[at], bytes);
    elements.push_back(Scalar::from_bits(part, bits));
  }
  return elements;
}

std::string textOf(Scalar element) {
  return fmt::format("{} ({:#x})", element.as<double>(), element.bits());
}

/// Each schedule, by a pattern for the line that `explain` has for it.
constexpr const char *kSchedules[] = {
    "loop over.*vectors of 4",
    "loop over.*after peeling",
    "loop over.*along short axes",
    "transposing loop",
    "row reduction.*after peeling",
    "row reduction.*along short axes",
    "row reduction.*split",
    "row reduction.*held in registers;",
    "row reduction.*held in registers by a cluster",
    "row reduction.*held in shared memory",
    "row reduction.*read again",
    "column reduction.*split",
    "column reduction.*held in registers;",
    "column reduction.*held in registers by a cluster",
    "column reduction.*held in shared memory",
    "column reduction.*over all pairs",
    "row and column reduction",
    "sum_exp",
    "sum_squared_deviations",
    "row scan of [0-9]+ x [0-9]+;",
    "row scan.*steps",
    "row scan.*looking back",
    "column scan of [0-9]+ x [0-9]+;",
    "column scan.*steps",
    "column scan.*looking back",
    "bins in shared memory",
    "bitonic sort of [0-9]+ x [0-9]+;",
    "bitonic sort.*across memory",
    "radix sort.*pass 1 of 1",
    "radix sort.*pass 2",
    "[0-9]+x[0-9]+.* times [0-9]+x[0-9]+",
};

struct Tally {
  Tally() {
    for (const char *pattern : kSchedules)
      patterns.emplace_back(testing::ContainsRegex(pattern));
  }

  void countSchedules(const std::string &explanation) {
    std::istringstream lines(explanation);
    for (std::string line; std::getline(lines, line);)
      for (size_t i = 0; i < schedules.size(); ++i)
        schedules[i] += patterns[i].Matches(line);
  }

  std::vector<testing::Matcher<const std::string &>> patterns;
  /// How many elements were held to each standard.
  int64_t exact = 0;
  int64_t bounded = 0;
  int64_t unbounded = 0;
  /// The results that are inexact, and the sum of the shares of each that have no bound.
  int64_t inexactResults = 0;
  double unboundedResults = 0;
  /// How many kernels took each of kSchedules.
  std::array<int64_t, std::size(kSchedules)> schedules{};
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
  tally.inexactResults += bounds && !got.empty();
  for (size_t i = 0; i < got.size(); ++i) {
    const auto a = got[i].as<double>();
    const auto b = wanted[i].as<double>();
    if (bounds && !std::isfinite(allowed[i])) {
      ++tally.unbounded;
      tally.unboundedResults += 1.0 / static_cast<double>(got.size());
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
  std::string explanation;
  const std::vector<Array> actual = run(script, default_device(), &explanation);
  tally.countSchedules(explanation);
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

void expectThorough(const Tally &tally, uint64_t first, uint64_t programs) {
  // Bounds that were mostly infinite would let anything pass. Each result counts once, so that no
  // large array outweighs the rest, and a short run is allowed its scatter.
  const double unbounded = tally.unboundedResults / static_cast<double>(tally.inexactResults);
  if (programs >= 100)
    EXPECT_LT(unbounded, programs < kWholeRun ? 0.5 : 0.25);
  // As many programs from another seed may miss a rare schedule by chance.
  if (programs < (first == 0 ? 1 : 10) * kWholeRun || default_device().name() != "sim-tiny")
    return;
  for (size_t i = 0; i < tally.schedules.size(); ++i) {
    std::cout << fmt::format("{:5} {}\n", tally.schedules[i], kSchedules[i]);
    EXPECT_GT(tally.schedules[i], 0) << "no program took this schedule: " << kSchedules[i];
  }
}

TEST(RandomPrograms, AgreeWithReference) {
  const uint64_t first = numberFrom("FUSEC_RANDOM_SEED", 0);
  const uint64_t count = numberFrom("FUSEC_RANDOM_COUNT", kWholeRun);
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
  std::cout << fmt::format("{:.1f} of {} inexact results have no bound\n", tally.unboundedResults,
                           tally.inexactResults);
  expectThorough(tally, first, count);
}

TEST(RandomPrograms, FollowFromTheirSeeds) {
  EXPECT_EQ(toText(generate(7)), toText(generate(7)));
  EXPECT_NE(toText(generate(7)), toText(generate(8)));
}

} // namespace
} // namespace fusec::test
