// Reads einsum's subscripts by NumPy's rules.
#include "compiler/api/subscripts.h"

#include "compiler/api/call.h"
#include "runtime/core/shapes.h"

#include <algorithm>

namespace fusec::api {
namespace {

static_assert(rt::kMaxRank <= 'A');

constexpr std::string_view kEllipsis = "...", kArrow = "->";

bool isLetter(char c) { return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z'); }

/// What is written for one array.
struct Term {
  explicit Term(std::string_view text) : letters(text), ellipsis(text.find(kEllipsis)) {
    if (hasEllipsis())
      letters.erase(ellipsis, kEllipsis.size());
    if (!std::ranges::all_of(letters, isLetter))
      fail("'{}' is not a subscript. Each has letters, and at most one '...'.", text);
  }

  [[nodiscard]] bool hasEllipsis() const { return ellipsis != std::string_view::npos; }

  [[nodiscard]] Labels expand(int unnamed) const {
    Labels labels = letters;
    for (int label = 0; label < unnamed; ++label)
      labels.insert(ellipsis, 1, static_cast<char>(label));
    return labels;
  }

  std::string letters;
  size_t ellipsis;
};

std::vector<std::string_view> split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  parts.push_back(text);
  return parts;
}

/// The ellipsis, and then the letters that occur once, in the order of their codes.
std::string implicitResult(std::string letters) {
  std::ranges::sort(letters);
  std::string text(kEllipsis);
  for (const char letter : letters)
    if (std::ranges::count(letters, letter) == 1)
      text += letter;
  return text;
}

Labels parseResult(std::string_view text, const std::string &letters, int unnamed) {
  const Term term(text);
  if (unnamed > 0 && !term.hasEllipsis())
    fail("the result '{}' needs a '...' for the {} axes that have no letters.", text, unnamed);
  for (const char letter : term.letters) {
    if (!has(letters, letter))
      fail("the result has {}, which no operand has.", labelText(letter));
    if (std::ranges::count(term.letters, letter) > 1)
      fail("the result has {} more than once.", labelText(letter));
  }
  return term.expand(unnamed);
}

} // namespace

std::string labelText(char label) {
  return isLetter(label) ? std::string{'\'', label, '\''} : "an axis of '...'";
}

Subscripts parseSubscripts(std::string_view text, std::span<const int> ranks) {
  std::string compact(text);
  std::erase(compact, ' ');
  const std::vector<std::string_view> sides = split(compact, kArrow);
  if (sides.size() > 2)
    fail("'{}' has more than one '->'.", text);
  const std::vector<std::string_view> terms = split(sides.front(), ",");
  if (terms.size() != ranks.size())
    fail("'{}' has subscripts for {} operands, but there are {}.", text, terms.size(),
         ranks.size());

  Subscripts subscripts;
  std::string letters;
  int mostUnnamed = 0;
  for (size_t number = 0; number < terms.size(); ++number) {
    const Term term(terms[number]);
    const int unnamed = ranks[number] - static_cast<int>(term.letters.size());
    if (unnamed < 0 || (unnamed > 0 && !term.hasEllipsis()))
      fail("operand {} has {} axes, but its subscript '{}' has {} letters.", number, ranks[number],
           terms[number], term.letters.size());
    subscripts.operands.push_back(term.expand(unnamed));
    letters += term.letters;
    mostUnnamed = std::max(mostUnnamed, unnamed);
  }
  subscripts.result =
      parseResult(sides.size() == 2 ? std::string(sides.back()) : implicitResult(letters), letters,
                  mostUnnamed);
  return subscripts;
}

} // namespace fusec::api
