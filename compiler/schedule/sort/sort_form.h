// What a kernel of a sort has beyond a Form.
#pragma once

#include "compiler/schedule/number.h"
#include "fusec/dtype.h"

#include <optional>
#include <string>

namespace fusec::compiler {

/// A pass of a radix sort orders the keys by one digit.
inline constexpr int kDigitBits = 8, kDigits = 1 << kDigitBits;
/// On a GPU, a table in shared memory has a counter for each digit.
inline constexpr int64_t kCounterBytes = 4, kTableBytes = kDigits * kCounterBytes;
/// The keys that a thread of a network holds, and the most that its block does.
inline constexpr int kNetworkKeys = 16, kMaxNetworkSlots = 1 << 14;

enum class SortKernel : uint8_t {
  Network, ///< sorts whole rows within a block
  Count,   ///< counts the keys of each tile that have each digit
  Scan,    ///< adds up those counts along the row
  Scatter, ///< moves each tile's keys to where their digits put them
  Ranks,   ///< on `cpu`, sorts whole rows by counting the keys that precede each
  Passes,  ///< on `cpu`, makes all the passes over whole rows
  Finish,  ///< on `cpu`, gives sorted tiles to the consumer
};

/// A block's slots hold a few rows, each padded to a power of two.
struct NetworkForm {
  /// The slots of a row that one thread holds.
  int run = kNetworkKeys;
  /// The logarithms of a row's slots, and of the slots along the axis that memory follows.
  Number rowBits, adjacentBits;
};

/// Keys move between the two halves of a scratch array. A row is cut into tiles, and a block of
/// the Count kernel takes a group of them. For each digit, a row's counts are:
///
///   for each tile, the keys in the earlier tiles of its group
///   for each group, its keys; after a Scan, those of the earlier groups
///   after a Scan, the keys of the row
struct RadixForm {
  /// The parameters that point to the scratch.
  int codes = -1, positions = -1, counts = -1;
  /// Where the half that is read starts, where the other does, and how far apart their rows are.
  Number source, target, pitch;
  /// The keys of a tile, the tiles and the groups of a row, and the logarithm of a group's tiles.
  Number tileKeys, tiles, groups, groupBits;
  /// Where the pass's digit starts.
  Number shift;
  /// How many bytes a Scatter's next slots lie before its counters.
  Number twinDistance;
  /// How many groups' counts a Scatter loads at once to add them up itself; 0 if a Scan has.
  int summed = 0;
};

/// Where each array starts in shared memory, in bytes.
struct SortPlanes {
  Number codes, words, positions, counters, offsets;
};

struct SortForm {
  SortKernel kernel = SortKernel::Network;
  DType key = DType::Float32;
  /// Whether the consumer reads the keys, and the dtype of the positions if it reads those.
  bool keys = true;
  std::optional<DType> position;
  /// Whether this kernel's keys come from the producer, and whether they go to the consumer.
  bool produces = false, consumes = false;
  /// How many points a thread evaluates at once, with all their loads in flight.
  int batch = 1;
  Number rows, columns;
  /// As in AxisTiling.
  Number threads;
  NetworkForm network;
  RadixForm radix;
  SortPlanes planes;
};

/// Bytes that are equal only for equal forms.
std::string fingerprint(const SortForm &form);

} // namespace fusec::compiler
