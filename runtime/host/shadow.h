// Shadow memory, which finds races among the threads of a simulated launch. They are found from the
// order that barriers impose, not from the order in which threads happened to run, so one run finds
// them.
#pragma once

#include "runtime/device/regions.h"
#include "runtime/host/host_abi.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace fusec::rt {

/// The most clusters that run at once, each in a seat of its own.
inline constexpr int kSeats = 4;

/// Groups of threads, each inside the next. A block that is in no cluster is a cluster of one.
enum Scope : uint8_t { kThreadScope, kWarpScope, kBlockScope, kClusterScope, kGridScope };

/// Who made an access, and when. A launch's clock starts at 1, and ticks when a cluster starts and
/// when a barrier opens.
struct Stamp {
  static constexpr int kSites = 1023;

  /// That of the last barrier that the thread passed.
  uint64_t time : 35 = 0;
  /// One more than its position in the launch's sites, or 0.
  uint64_t site : 10 = 0;
  uint64_t seat : std::bit_width(kSeats - 1U) = 0;
  /// Its block's position in its cluster.
  uint64_t rank : 4 = 0;
  /// Its position in its block.
  uint64_t thread : 10 = 0;
  /// The stamp also stands for like accesses by other threads of this Scope, with no barrier of
  /// that scope between them.
  uint64_t crowd : 3 = kThreadScope;
};

/// What is ordered before the present accesses of a warp's threads.
struct History {
  uint64_t clusterStart = 0;
  /// For each Scope, the time at which its threads last all met. A thread is always in step with
  /// itself, and the grid never meets.
  std::array<uint64_t, kGridScope + 1> lastMet{UINT64_MAX};

  void meet(Scope scope, uint64_t time) {
    std::fill(&lastMet[kWarpScope], &lastMet[scope + 1], time);
  }
};

/// An earlier access that nothing orders before the present one.
struct Race {
  SimAccess kind = kSimRead;
  bool otherBlock = false;
  /// Its position in its block, if known.
  std::optional<int> thread;
  /// Its position in the launch's sites, or -1.
  int site = -1;
};

/// Keeps the last writer of each cell of a range, its readers, and those who used it atomically.
/// Cells are made a page at a time as they are touched, and are as wide as the narrowest access to
/// their page. So vector accesses are cheap, and so is a sparse walk over a huge array.
class Shadow {
public:
  /// Accesses are powers of two up to this, and are aligned to their size.
  static constexpr int kPageBytes = 1024;

  /// Only the threads of `sharers` have this memory in common.
  Shadow(AddressRange range, Scope sharers)
      : firstPage_(range.begin / kPageBytes), pages_(range.end / kPageBytes - firstPage_ + 1),
        sharers_(sharers) {}

  /// Records an access. An await counts as an atomic.
  std::optional<Race> access(uint64_t address, int bytes, SimAccess kind, Stamp now,
                             const History &history) {
    Page &page = pages_[address / kPageBytes - firstPage_];
    const int width = std::countr_zero(static_cast<unsigned>(bytes));
    if (width < page.width)
      page.narrow(width);
    const bool atomic = kind >= kSimAtomic;
    if (atomic && !page.atomics)
      page.atomics = std::make_unique<Stamp[]>(kPageBytes >> page.width);

    const auto unordered = [&](Stamp then) {
      // The commonest cases: nobody has been here, or only this thread, since its last barrier.
      if (then.time == 0 || std::bit_cast<uint64_t>(then) == std::bit_cast<uint64_t>(now))
        return false;
      return then.time >= history.lastMet[commonScope(then, now, history)];
    };
    const auto raceWith = [&](Stamp then, SimAccess itsKind) {
      Race race{itsKind, commonScope(then, now, history) > kBlockScope};
      race.site = static_cast<int>(then.site) - 1;
      if (then.thread != now.thread)
        race.thread = static_cast<int>(then.thread);
      return race;
    };

    const size_t first = (address % kPageBytes) >> page.width;
    for (size_t index = first; index < first + (bytes >> page.width); ++index) {
      Cell &cell = page.cells[index];
      if (unordered(cell.writer))
        return raceWith(cell.writer, kSimWrite);
      if (kind != kSimRead && unordered(cell.reader))
        return raceWith(cell.reader, kSimRead);
      if (!atomic && page.atomics && unordered(page.atomics[index]))
        return raceWith(page.atomics[index], kSimAtomic);

      if (kind == kSimWrite)
        cell.writer = now;
      else if (Stamp &alike = atomic ? page.atomics[index] : cell.reader; unordered(alike))
        alike.crowd = commonScope(alike, now, history);
      else
        alike = now;
    }
    return std::nullopt;
  }

  /// Drops all records of the bytes of an access that was just made.
  void forget(uint64_t address, int bytes) {
    Page &page = pages_[address / kPageBytes - firstPage_];
    const size_t first = (address % kPageBytes) >> page.width;
    std::fill_n(&page.cells[first], bytes >> page.width, Cell());
    if (page.atomics)
      std::fill_n(&page.atomics[first], bytes >> page.width, Stamp());
  }

private:
  struct Cell {
    Stamp writer;
    Stamp reader;
  };

  struct Page {
    std::unique_ptr<Cell[]> cells;
    /// One for each cell, once an atomic has touched the page.
    std::unique_ptr<Stamp[]> atomics;
    /// The logarithm of a cell's bytes. At first it exceeds that of any access.
    int width = std::countr_zero(2U * kPageBytes);

    void narrow(int newWidth) {
      cells = divided(cells.get(), newWidth);
      if (atomics)
        atomics = divided(atomics.get(), newWidth);
      width = newWidth;
    }

    template <class T>
    std::unique_ptr<T[]> divided(const T *wide, int newWidth) const {
      auto finer = std::make_unique<T[]>(kPageBytes >> newWidth);
      if (wide)
        for (int index = 0; index < kPageBytes >> newWidth; ++index)
          finer[index] = wide[index >> (width - newWidth)];
      return finer;
    }
  };

  /// The smallest that holds the running thread, and all those that `then` stands for.
  [[nodiscard]] Scope commonScope(Stamp then, Stamp now, const History &history) const {
    Scope scope = kThreadScope;
    if (then.seat != now.seat || then.time < history.clusterStart)
      scope = sharers_;
    else if (then.rank != now.rank)
      scope = kClusterScope;
    else if (then.thread / kWarpSize != now.thread / kWarpSize)
      scope = kBlockScope;
    else if (then.thread != now.thread)
      scope = kWarpScope;
    return std::max(scope, static_cast<Scope>(then.crowd));
  }

  uint64_t firstPage_;
  std::vector<Page> pages_;
  Scope sharers_;
};

} // namespace fusec::rt
