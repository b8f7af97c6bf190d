// How a thread's accesses become vector loads and stores.
//
// A thread's points differ by offsets that are known when compiling. Where these move an address by
// little, so is the element's place in an aligned vector, and one access serves all the elements in
// it: along a row, backwards, across a short axis, or at a stencil's neighbours.
#pragma once

#include "compiler/schedule/space.h"

namespace fusec::compiler {

/// For each dim, how many neighbouring points along it one thread has.
using Footprint = llvm::SmallVector<int>;

/// Accesses that go through one pointer.
struct Stream {
  int array = 0;
  DType dtype = DType::Float32;
  /// A multiple of `width`, wherever the offsets along the `local` dims are zero.
  Index base;
  /// The dims whose offsets are turned into a vector and a lane when compiling.
  DimSet local = 0;
  /// They do not depend on the local dims.
  Bounds guards;
  /// Elements in each access.
  int width = 1;
  /// Whether a vector may fall outside the buffer, and must be tested for that.
  bool checksSpan = false;
  /// Whether the kernel writes this buffer.
  bool written = false;
  /// If data decides a part of the address, the elements in each step that it takes.
  std::optional<int64_t> lookupStride;
};

/// An access is at `delta` elements from its stream's base.
struct Tap {
  int stream = -1;
  int delta = 0;
};

struct Streams {
  std::vector<Stream> streams;
  /// One for each node.
  std::vector<Tap> taps;

  const Stream &of(size_t node) const { return streams[taps[node].stream]; }
};

/// Vectors along `dim` start where `shift` plus the coordinate is a multiple of their length,
/// rather than where the coordinate alone is. So they can follow rows of any length and start.
struct Peel {
  int dim = 0;
  Index shift;
};

Streams findStreams(const Space &space, const Footprint &footprint, const std::optional<Peel> &peel,
                    bool widens = true);

/// The first element of an array's buffer and the one past its last, counted from its own first.
std::pair<int64_t, int64_t> elementSpan(const ArrayLayout &layout, DType dtype);

} // namespace fusec::compiler
