// The subscripts of einsum.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fusec::api {

/// A label for each axis. A letter is its own; the axes under an ellipsis are numbered from 0 for
/// the last, and so stay below the letters.
using Labels = std::string;

inline bool has(const Labels &labels, char label) { return labels.find(label) != Labels::npos; }
/// Such as "'i'", for messages.
std::string labelText(char label);

struct Subscripts {
  std::vector<Labels> operands;
  Labels result;
};

/// Fails the current call unless `text` suits operands of these ranks.
Subscripts parseSubscripts(std::string_view text, std::span<const int> ranks);

} // namespace fusec::api
