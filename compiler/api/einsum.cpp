// einsum, as a sequence of matmuls. Each takes two terms, and sorts their labels in four:
//
//   [shared, rows, summed] @ [shared, summed, columns]  ->  [shared, rows, columns]
#include "compiler/api/products.h"

#include "compiler/api/storage.h"
#include "compiler/api/subscripts.h"
#include "fusec/elementwise.h"
#include "fusec/manipulation.h"
#include "fusec/reduction.h"

#include <algorithm>
#include <map>

namespace fusec {
namespace {

using api::has;
using api::Labels;

template <class Test>
Labels select(Labels labels, Test test) {
  std::erase_if(labels, [&](char label) { return !test(label); });
  return labels;
}

/// An array, and a label for each of its axes.
struct Term {
  Array array;
  Labels labels;

  [[nodiscard]] std::vector<int> axesOf(const Labels &some) const {
    std::vector<int> axes;
    for (const char label : some)
      axes.push_back(static_cast<int>(labels.find(label)));
    return axes;
  }

  /// Leaves one axis for each label.
  void takeDiagonals() {
    for (int first = 0; first < array.ndim();) {
      const char label = labels[first];
      const auto last = static_cast<int>(labels.rfind(label));
      if (last == first) {
        ++first;
        continue;
      }
      if (array.shape(first) != array.shape(last))
        api::fail("{} names axes of lengths {} and {} in one operand.", api::labelText(label),
                  array.shape(first), array.shape(last));
      array = diagonal(array, 0, first, last);
      labels.erase(last, 1).erase(first, 1).push_back(label);
    }
  }
};

class Contraction {
public:
  Contraction(std::vector<Term> terms, Labels result, Precision precision)
      : terms_(std::move(terms)), result_(std::move(result)), precision_(precision) {
    for (Term &term : terms_) {
      term.takeDiagonals();
      noteExtents(term);
    }
    for (Term &term : terms_)
      dropBroadcastAxes(term);
    for (size_t number = 0; number < terms_.size(); ++number)
      sumPrivateAxes(number);
  }

  Array run() && {
    while (terms_.size() > 1) {
      const auto [first, second] = cheapestPair();
      terms_[first] = contract(terms_[first], terms_[second], keptBy(first, second));
      terms_.erase(terms_.begin() + static_cast<ptrdiff_t>(second));
    }
    return permute_dims(terms_.front().array, terms_.front().axesOf(result_));
  }

private:
  void noteExtents(const Term &term) {
    for (size_t axis = 0; axis < term.labels.size(); ++axis) {
      const int64_t own = term.array.shape()[axis];
      int64_t &extent = extents_.try_emplace(term.labels[axis], 1).first->second;
      if (extent == 1)
        extent = own;
      if (own != 1 && own != extent)
        api::fail("{} has lengths {} and {}, which do not broadcast.",
                  api::labelText(term.labels[axis]), extent, own);
    }
  }

  void dropBroadcastAxes(Term &term) const {
    const Labels broadcast = select(term.labels, [&](char label) {
      return term.array.shape()[term.labels.find(label)] != extents_.at(label);
    });
    term = {squeeze(term.array, term.axesOf(broadcast)),
            select(term.labels, [&](char label) { return !has(broadcast, label); })};
  }

  void sumPrivateAxes(size_t number) {
    Term &term = terms_[number];
    const Labels kept = keptBy(number, number);
    const Labels summed = select(term.labels, [&](char label) { return !has(kept, label); });
    if (!summed.empty())
      term = {astype(sum(term.array, term.axesOf(summed)), term.array.dtype()), kept};
  }

  /// The labels of two terms that the result or another term has too, once each.
  [[nodiscard]] Labels keptBy(size_t first, size_t second) const {
    Labels wanted = result_;
    for (size_t other = 0; other < terms_.size(); ++other)
      if (other != first && other != second)
        wanted += terms_[other].labels;
    return select(unionOf(first, second), [&](char label) { return has(wanted, label); });
  }

  [[nodiscard]] Labels unionOf(size_t first, size_t second) const {
    const Labels &own = terms_[first].labels;
    return own + select(terms_[second].labels, [&](char label) { return !has(own, label); });
  }

  [[nodiscard]] Shape shapeOf(const Labels &labels) const {
    Shape shape;
    for (const char label : labels)
      shape.push_back(extents_.at(label));
    return shape;
  }

  /// A pair that is never contracted may have more elements than an integer counts.
  template <class Number>
  [[nodiscard]] Number sizeOf(const Labels &labels) const {
    Number size = 1;
    for (const char label : labels)
      size *= static_cast<Number>(extents_.at(label));
    return size;
  }

  /// The pair that leaves the fewest elements, and among those the one with the least arithmetic.
  [[nodiscard]] std::pair<size_t, size_t> cheapestPair() const {
    std::vector<std::tuple<double, double, size_t, size_t>> pairs;
    for (size_t second = 1; second < terms_.size(); ++second)
      for (size_t first = 0; first < second; ++first)
        pairs.emplace_back(sizeOf<double>(keptBy(first, second)) -
                               sizeOf<double>(terms_[first].labels) -
                               sizeOf<double>(terms_[second].labels),
                           sizeOf<double>(unionOf(first, second)), first, second);
    const auto &[growth, arithmetic, first, second] = *std::ranges::min_element(pairs);
    return {first, second};
  }

  [[nodiscard]] Term contract(const Term &a, const Term &b, const Labels &kept) const {
    const Labels shared =
        select(kept, [&](char l) { return has(a.labels, l) && has(b.labels, l); });
    const Labels rows = select(kept, [&](char label) { return !has(b.labels, label); });
    const Labels columns = select(kept, [&](char label) { return !has(a.labels, label); });
    const Labels summed = select(a.labels, [&](char label) { return !has(kept, label); });
    auto asMatrices = [&](const Term &term, const Labels &down, const Labels &across) {
      Shape shape = shapeOf(shared);
      shape.insert(shape.end(), {sizeOf<int64_t>(down), sizeOf<int64_t>(across)});
      return reshape(permute_dims(term.array, term.axesOf(shared + down + across)), shape);
    };
    const Array product =
        matmul(asMatrices(a, rows, summed), asMatrices(b, summed, columns), precision_);
    const Labels labels = shared + rows + columns;
    return {reshape(product, shapeOf(labels)), labels};
  }

  std::vector<Term> terms_;
  Labels result_;
  Precision precision_;
  std::map<char, int64_t> extents_;
};

} // namespace

Array einsum(std::string_view subscripts, const std::vector<Array> &operands, Precision precision,
             Location here) {
  const api::CompositeCall call("einsum", here);
  std::vector<int> ranks;
  DType dtype = DType::Bool;
  for (const Array &operand : operands) {
    ranks.push_back(operand.ndim());
    dtype = result_type(dtype, operand.dtype());
  }
  api::Subscripts parsed = api::parseSubscripts(subscripts, ranks);
  std::vector<Term> terms;
  for (const Array &operand : operands) {
    api::checkWidening(operand.dtype(), dtype);
    terms.push_back({operand.dtype() == dtype ? operand : astype(operand, dtype),
                     parsed.operands[terms.size()]});
  }
  return Contraction(std::move(terms), std::move(parsed.result), precision).run();
}

} // namespace fusec
