// How the keys of a sorting network lie in words and in shared memory. A network is not stable by
// itself, so equal keys that can be told apart are given distinct words, in the order of their
// slots.
#pragma once

#include "compiler/schedule/sort/sort_form.h"

#include <algorithm>

namespace fusec::compiler {

enum class Ties : uint8_t {
  None,   ///< integers, without positions: the word is the code
  Spread, ///< floats, without positions: zero and NaN each widen into a word for every slot
  Packed, ///< the word is the ordinal, with the slot in its low half
  Paired, ///< the ordinal fills the word, and the slot is a second one
};

struct NetworkWords {
  explicit NetworkWords(const SortForm &sort)
      : ties(!sort.position           ? (is_float(sort.key) ? Ties::Spread : Ties::None)
             : itemsize(sort.key) < 8 ? Ties::Packed
                                      : Ties::Paired),
        codeBytes(std::max(4, itemsize(sort.key))),
        wordBytes(ties == Ties::Packed ? std::max(4, 2 * itemsize(sort.key)) : codeBytes),
        keepsCodes(sort.keys && ties != Ties::None) {}

  Ties ties;
  int codeBytes, wordBytes;
  /// Whether sorted keys are looked up by their slots. If not, the words take the codes' place.
  bool keepsCodes;
};

/// Shared memory skips an element after this many, as a logarithm: one turn of its banks. Threads
/// then meet different banks, whether they read neighbouring slots or their own runs.
constexpr int skewBits(int elementBytes) { return elementBytes > 4 ? 4 : 5; }

} // namespace fusec::compiler
