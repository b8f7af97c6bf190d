// Printing arrays as NumPy's str() does with its default options.
#include "compiler/api/call.h"
#include "compiler/api/fetch.h"
#include "fusec/manipulation.h"
#include "runtime/core/shapes.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ostream>

namespace fusec {
namespace {

constexpr int kPrecision = 8;
constexpr size_t kLineWidth = 75;
/// An array with more elements shows only kEdge at each end of each axis.
constexpr int64_t kThreshold = 1000;
constexpr int64_t kEdge = 3;

/// A finite float, in pieces that can be lined up.
struct Digits {
  std::string whole;
  std::string fraction;
  int exponent = 0;
};

Digits split(const std::string &text) {
  const size_t mark = text.find('e');
  const size_t point = std::min(text.find('.'), mark);
  Digits digits = {text.substr(0, point)};
  if (point != mark)
    digits.fraction = text.substr(point + 1, mark - point - 1);
  digits.fraction.erase(digits.fraction.find_last_not_of('0') + 1);
  if (mark != std::string::npos)
    digits.exponent = std::stoi(text.substr(mark + 1));
  return digits;
}

/// The fewest digits that tell `number` from its neighbours, with at most `limit` after the point.
Digits digitsOf(Scalar number, bool scientific, int limit) {
  const auto value = number.as<double>();
  int places = 0;
  auto rounded = [&](int count) { return fmt::format("{:.{}e}", value, count); };
  // An istream would refuse subnormals, and strtod would heed the locale.
  auto parse = [](const std::string &text) {
    double parsed = 0;
    std::from_chars(text.data(), text.data() + text.size(), parsed);
    return Scalar(parsed);
  };
  while (parse(rounded(places)).astype(number.dtype()).bits() != number.bits())
    ++places;
  if (scientific)
    return split(rounded(std::min(places, limit)));
  const int decimals = std::clamp(places - split(rounded(places)).exponent, 0, limit);
  return split(fmt::format("{:.{}f}", value, decimals));
}

/// The size from which a float is written with an exponent, since its last digits mean nothing.
double positionalLimit(DType dtype) {
  return itemsize(dtype) == 2 ? 1e3 : itemsize(dtype) == 4 ? 1e6 : 1e16;
}

std::string exactText(Scalar number);

/// As Python writes it: whole parts have no point, and a real part of +0 is left out.
std::string complexText(Scalar number) {
  auto text = [](Scalar part) {
    const std::string full = exactText(part);
    return full.ends_with(".0") ? full.substr(0, full.size() - 2) : full;
  };
  const std::string real = text(number.real());
  const std::string imag = text(number.imag()) + "j";
  return real == "0" ? imag : fmt::format("({}{}{})", real, imag.starts_with('-') ? "" : "+", imag);
}

std::string exactText(Scalar number) {
  switch (kind(number.dtype())) {
  case DTypeKind::Bool:
    return number.as<bool>() ? "True" : "False";
  case DTypeKind::Signed:
    return fmt::to_string(number.as<int64_t>());
  case DTypeKind::Unsigned:
    return fmt::to_string(number.bits());
  case DTypeKind::Complex:
    return complexText(number);
  case DTypeKind::Float:
    break;
  }
  const auto value = number.as<double>();
  if (!std::isfinite(value))
    return std::isnan(value) ? "nan" : fmt::to_string(value);
  const double size = std::abs(value);
  const bool scientific = size != 0 && (size >= positionalLimit(number.dtype()) || size < 1e-4);
  const auto [whole, fraction, exponent] = digitsOf(number, scientific, INT32_MAX);
  if (scientific)
    return fmt::format("{}{}{}e{:+03}", whole, fraction.empty() ? "" : ".", fraction, exponent);
  return whole + "." + (fraction.empty() ? "0" : fraction);
}

/// All in one notation, with their points in line.
std::vector<std::string> floatWords(const std::vector<Scalar> &numbers) {
  double least = HUGE_VAL;
  double most = 0;
  for (Scalar number : numbers) {
    if (const double size = std::abs(number.as<double>()); std::isfinite(size) && size != 0) {
      least = std::min(least, size);
      most = std::max(most, size);
    }
  }
  const bool scientific = most >= std::min(1e8, positionalLimit(numbers.front().dtype())) ||
                          least < 1e-4 || most / least > 1e3;

  std::vector<std::optional<Digits>> pieces;
  size_t places = 0;
  size_t exponentWidth = 0;
  for (Scalar number : numbers) {
    if (!std::isfinite(number.as<double>())) {
      pieces.emplace_back();
      continue;
    }
    const Digits digits = digitsOf(number, scientific, kPrecision);
    places = std::max(places, digits.fraction.size());
    exponentWidth = std::max(exponentWidth, fmt::formatted_size("{:+03}", digits.exponent));
    pieces.emplace_back(digits);
  }

  std::vector<std::string> words;
  for (size_t i = 0; i < numbers.size(); ++i) {
    const std::optional<Digits> &digits = pieces[i];
    if (!digits) {
      words.push_back(exactText(numbers[i]));
    } else if (scientific) {
      // Further digits, not zeros, fill the common width.
      const Digits full = split(fmt::format("{:.{}e}", numbers[i].as<double>(), places));
      const Digits &shown = digits->fraction.size() == places ? *digits : full;
      words.push_back(fmt::format("{}.{:0<{}}e{:+0{}}", shown.whole, shown.fraction, places,
                                  shown.exponent, exponentWidth));
    } else {
      words.push_back(fmt::format("{}.{:<{}}", digits->whole, digits->fraction, places));
    }
  }
  return words;
}

std::vector<std::string> alignedRight(std::vector<std::string> words, size_t width = 0) {
  for (const std::string &word : words)
    width = std::max(width, word.size());
  for (std::string &word : words)
    word.insert(0, width - word.size(), ' ');
  return words;
}

/// Each part is lined up with its like.
std::vector<std::string> complexWords(const std::vector<Scalar> &numbers) {
  auto wordsOf = [&](Scalar (Scalar::*part)() const) {
    std::vector<Scalar> parts;
    std::ranges::transform(numbers, std::back_inserter(parts), part);
    return floatWords(parts);
  };
  std::vector<std::string> imag = wordsOf(&Scalar::imag);
  for (std::string &word : imag) {
    word.insert(word.find_last_not_of(' ') + 1, "j");
    word.insert(0, word.starts_with('-') ? "" : "+");
  }
  std::vector<std::string> words = alignedRight(wordsOf(&Scalar::real));
  std::ranges::transform(words, alignedRight(std::move(imag)), words.begin(), std::plus());
  return words;
}

/// All of one width.
std::vector<std::string> wordsFor(const std::vector<Scalar> &numbers, DType dtype) {
  if (is_complex(dtype))
    return complexWords(numbers);
  std::vector<std::string> words;
  if (is_float(dtype))
    words = floatWords(numbers);
  else
    std::transform(numbers.begin(), numbers.end(), std::back_inserter(words), exactText);
  return alignedRight(std::move(words), dtype == DType::Bool ? exactText(false).size() : 0);
}

/// What stands round the elements: nothing for str, and the words of a call for repr.
struct Framing {
  std::string_view opening;
  std::string_view separator;
  /// The room that each line leaves for what closes it.
  size_t closingWidth = 0;
};

class Printer {
public:
  explicit Printer(const Array &x, Framing framing = {})
      : framing_(framing), shape_(x.shape()), summarise_(x.size() > kThreshold),
        text_(framing.opening) {
    // An axis that is cut short becomes two: which end, and which element of that end.
    api::Layout shown = {.offset = x.handle().view.layout.offset};
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      const int64_t stride = x.strides()[axis];
      if (isCut(axis)) {
        shown.shape.insert(shown.shape.end(), {2, kEdge});
        shown.strides.insert(shown.strides.end(), {(shape_[axis] - kEdge) * stride, stride});
      } else if (shape_[axis] != 1) {
        shown.shape.push_back(shape_[axis]);
        shown.strides.push_back(stride);
      }
    }
    std::vector<std::byte> bytes(rt::byteCount(x.dtype(), shown.shape));
    if (x.handle().storage->isSharded())
      edgesOf(x).to_host(bytes.data(), x.dtype());
    else
      api::fetch(x, shown, bytes.data());
    std::vector<Scalar> numbers;
    for (int64_t i = 0, count = rt::elementCount(shown.shape); i < count; ++i)
      numbers.push_back(api::elementAt(bytes.data(), x.dtype(), i));
    words_ = wordsFor(numbers, x.dtype());
  }

  std::string print() {
    if (shape_.empty())
      return text_ + words_.front().substr(words_.front().find_first_not_of(' '));
    printAxis(0);
    return text_;
  }

private:
  [[nodiscard]] bool isCut(size_t axis) const { return summarise_ && shape_[axis] > 2 * kEdge; }

  /// The elements that are shown, so that the ranks send no others.
  [[nodiscard]] Array edgesOf(const Array &x) const {
    std::vector<Array> edges = {x};
    for (int axis = 0; axis < x.ndim(); ++axis) {
      std::vector<Index> first(axis + 1, all), last = first;
      first.back() = range(0, kEdge);
      last.back() = range(-kEdge, {});
      if (isCut(axis))
        edges.push_back(concat({edges.back()(first), edges.back()(last)}, axis));
    }
    return edges.back();
  }

  [[nodiscard]] size_t indent(size_t depth) const { return framing_.opening.size() + depth; }

  void printAxis(size_t axis) {
    const bool innermost = axis + 1 == shape_.size();
    const int64_t entries = isCut(axis) ? 2 * kEdge + 1 : shape_[axis];
    text_ += '[';
    for (int64_t i = 0; i < entries; ++i) {
      const bool gap = isCut(axis) && i == kEdge;
      if (i > 0)
        text_ += framing_.separator;
      if (innermost) {
        printWord(gap ? "..." : words_[next_++], i == 0);
        continue;
      }
      if (i > 0)
        text_.append(shape_.size() - axis - 1, '\n').append(indent(axis + 1), ' ');
      if (gap)
        text_ += "...";
      else
        printAxis(axis + 1);
    }
    text_ += ']';
  }

  /// Each line leaves room for all the closing brackets.
  void printWord(const std::string &word, bool first) {
    const size_t column = text_.size() - (text_.rfind('\n') + 1);
    if (!first && column + 1 + word.size() + shape_.size() + framing_.closingWidth > kLineWidth)
      text_.erase(text_.find_last_not_of(' ') + 1).append("\n").append(indent(shape_.size()), ' ');
    else if (!first)
      text_ += ' ';
    text_ += word;
  }

  Framing framing_;
  Shape shape_;
  bool summarise_;
  std::vector<std::string> words_;
  size_t next_ = 0;
  std::string text_;
};

} // namespace

std::string to_string(const Array &x, Location here) {
  const api::Call call("print", here);
  if (x.ndim() == 0)
    return exactText(x.item());
  return x.size() == 0 ? "[]" : Printer(x).print();
}

std::string repr(const Array &x, Location here) {
  const api::Call call("repr", here);
  constexpr Framing kFraming = {"array(", ",", 1};
  std::string text =
      x.size() == 0 ? fmt::format("{}[]", kFraming.opening) : Printer(x, kFraming).print();
  // What the elements do not show.
  std::vector<std::string> facts;
  if (x.size() > kThreshold || (x.size() == 0 && x.ndim() > 1))
    facts.push_back(
        fmt::format("shape=({}{})", fmt::join(x.shape(), ", "), x.ndim() == 1 ? "," : ""));
  const DType dtype = x.dtype();
  constexpr std::array kDefaults = {DType::Bool, DType::Int64, DType::Float64, DType::Complex128};
  if (x.size() == 0 || std::ranges::count(kDefaults, dtype) == 0)
    facts.push_back(fmt::format("dtype={}", name(dtype)));
  if (facts.empty())
    return text + ")";
  const std::string closing = fmt::format("{})", fmt::join(facts, ", "));
  const size_t column = text.size() - (text.rfind('\n') + 1);
  const bool fits = column + 2 + closing.size() <= kLineWidth;
  return text + (fits ? ", " : ",\n" + std::string(kFraming.opening.size(), ' ')) + closing;
}

std::ostream &operator<<(std::ostream &stream, const Array &x) {
  return stream << to_string(x, Location());
}

} // namespace fusec
