// Shadow memory, which finds races among the threads of a simulated launch.
#pragma once

#include "runtime/device/regions.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

namespace fusec::rt {

/// Who made an access, and when. Epochs are numbered from 1 throughout a launch. A block takes a
/// new one when it starts, and at each barrier that it passes.
struct Stamp {
  uint64_t epoch : 48 = 0;
  /// Its block's position in its cluster.
  uint64_t rank : 4 = 0;
  /// Its position in its block.
  uint64_t thread : 10 = 0;
  /// Other threads read here too, in the same epoch.
  uint64_t crowd : 1 = 0;
  /// Other blocks read here too, in the same phase.
  uint64_t crowdOfBlocks : 1 = 0;
};

/// The epochs at which the running cluster's history divides. Clusters run one after another, and
/// a block that is in none counts as a cluster of one.
struct History {
  /// Earlier epochs are of other clusters. It is 0 for memory that they did not share with it.
  uint64_t clusterStart = 0;
  /// Of the phase since the last cluster barrier, which orders all that came before.
  uint64_t phaseStart = 0;
};

/// An earlier access that nothing orders before the present one.
struct Race {
  bool wrote = false;
  bool otherBlock = false;
  /// Its position in its block, if known.
  std::optional<int> thread;
};

/// Keeps the last writer and a reader of each cell of a range. Cells are made a page at a time as
/// they are touched, and are as wide as the narrowest access to their page. So vector accesses are
/// cheap, and so is a sparse walk over a huge array.
class Shadow {
public:
  /// Accesses are powers of two up to this, and are aligned to their size.
  static constexpr int kPageBytes = 1024;

  explicit Shadow(AddressRange range)
      : firstPage_(range.begin / kPageBytes), pages_(range.end / kPageBytes - firstPage_ + 1) {}

  /// Records an access.
  std::optional<Race> access(uint64_t address, int bytes, bool writes, Stamp now, History history) {
    Page &page = pages_[address / kPageBytes - firstPage_];
    const int width = std::countr_zero(static_cast<unsigned>(bytes));
    if (width < page.width)
      page.narrow(width);

    const auto inOtherBlock = [&](Stamp then) {
      return then.epoch < history.phaseStart ? then.epoch < history.clusterStart
                                             : then.rank != now.rank || then.crowdOfBlocks;
    };
    const auto unordered = [&](Stamp then) {
      // The commonest cases: nobody has been here, or only this thread, in this epoch.
      if (then.epoch == 0 || std::bit_cast<uint64_t>(then) == std::bit_cast<uint64_t>(now))
        return false;
      return inOtherBlock(then) ||
             (then.epoch == now.epoch && (then.thread != now.thread || then.crowd));
    };
    const auto raceWith = [&](Stamp then, bool wrote) {
      Race race{wrote, inOtherBlock(then)};
      if (then.thread != now.thread)
        race.thread = static_cast<int>(then.thread);
      return race;
    };

    Cell *cell = &page.cells[(address % kPageBytes) >> page.width];
    for (const Cell *end = cell + (bytes >> page.width); cell != end; ++cell) {
      if (unordered(cell->writer))
        return raceWith(cell->writer, true);
      if (!unordered(cell->reader))
        (writes ? cell->writer : cell->reader) = now;
      else if (writes)
        return raceWith(cell->reader, false);
      else if (cell->reader.rank != now.rank) // The earlier reader stays, and stands for both.
        cell->reader.crowdOfBlocks = 1;
      else
        cell->reader.crowd = 1;
    }
    return std::nullopt;
  }

private:
  struct Cell {
    Stamp writer;
    Stamp reader;
  };

  struct Page {
    std::vector<Cell> cells;
    /// The logarithm of a cell's bytes. At first it exceeds that of any access.
    int width = std::countr_zero(2U * kPageBytes);

    void narrow(int newWidth) {
      std::vector<Cell> finer(kPageBytes >> newWidth);
      if (!cells.empty())
        for (size_t index = 0; index < finer.size(); ++index)
          finer[index] = cells[index >> (width - newWidth)];
      cells = std::move(finer);
      width = newWidth;
    }
  };

  uint64_t firstPage_;
  std::vector<Page> pages_;
};

} // namespace fusec::rt
