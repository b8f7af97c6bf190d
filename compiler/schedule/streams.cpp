// Groups accesses into streams, and finds the widest vector that each can use.

#include "compiler/schedule/streams.h"

#include <set>

namespace fusec::compiler {
namespace {

/// Steps and distances up to this many elements are compiled in.
constexpr int64_t kReach = 16;

int64_t floorTo(int64_t value, int64_t multiple) {
  return llvm::divideFloorSigned(value, multiple) * multiple;
}

class Finder {
public:
  Finder(const Space &space, const Footprint &footprint, const std::optional<Peel> &peel)
      : space(space), nest(space.nest), footprint(footprint), peel(peel) {}

  Streams run(bool widens) && {
    found.taps.resize(nest.nodes.size());
    for (auto [id, node] : llvm::enumerate(nest.nodes))
      if (node.op.isAccess())
        add(id, node);
    for (size_t number : llvm::seq(found.streams.size()))
      widen(found.streams[number], members[number], widens);
    return std::move(found);
  }

private:
  // Memory that the kernel writes is touched exactly where the program says. Other memory may be
  // read anywhere in its buffer, so there a test of the address can stand in for the guards that
  // differ within a vector, and neighbours can share a stream.
  void add(size_t id, const NestNode &node) {
    Stream stream{
        .array = static_cast<int>(node.number), .dtype = node.op.dtype, .base = node.index};
    stream.written = nest.accesses(NodeKind::Store, node.number);
    for (auto [dim, points] : llvm::enumerate(footprint)) {
      auto step = stepOf(node.index, static_cast<int>(dim), space.dims[dim].extent);
      if (points > 1 && step && *step != 0 && std::abs(*step) <= kReach)
        stream.local |= dimBit(dim);
    }
    if (stream.written || node.op.looksUp())
      stream.local &= ~dimsOf(node.bounds) & ~space.lookupDims(id);
    if (node.op.looksUp())
      stream.lookupStride = node.lookup.stride;
    if (node.op.scatters())
      stream.local = 0;
    for (const Bound &bound : node.bounds) {
      if (dimsOf(bound.value) & stream.local)
        stream.checksSpan = true;
      else
        stream.guards.push_back(bound);
    }

    auto neighbour = llvm::find_if(found.streams, [&](const Stream &other) {
      if (stream.lookupStride || other.lookupStride || other.array != stream.array ||
          other.guards != stream.guards)
        return false;
      Index distance = stream.base - other.base;
      // The two loads of a pair that is overwritten are one thread's, and precede its stores.
      if (stream.written && !(space.paired && std::abs(distance.constant()) == 1))
        return false;
      return distance.terms().empty() && std::abs(distance.constant()) <= kReach;
    });
    auto number = neighbour - found.streams.begin();
    if (neighbour == found.streams.end()) {
      found.streams.push_back(std::move(stream));
      members.emplace_back();
    } else {
      neighbour->checksSpan |= stream.checksSpan;
    }
    found.taps[id].stream = static_cast<int>(number);
    members[number].push_back(id);
  }

  /// The part of the address that differs between threads.
  Index movingPart(const Stream &stream) const {
    Index moving = stream.base - stream.base.constant();
    for (const auto &[digit, coefficient] : stream.base.terms()) {
      if (!digit.isOfVariable() || !(stream.local & dimBit(digit.variable)))
        continue;
      Digit within = digit;
      within.extent = footprint[digit.variable];
      Digit across{digit.variable, nullptr, within.extent, digit.extent / within.extent};
      moving = moving - Index(digit) * coefficient + Index(across) * (coefficient * within.extent);
    }
    return moving;
  }

  /// The elements that one thread touches, relative to the moving part.
  std::set<int64_t> touched(const Stream &stream, llvm::ArrayRef<size_t> ids, int64_t bias) const {
    std::set<int64_t> elements;
    for (size_t id : ids)
      elements.insert(nest.nodes[id].index.constant() + bias);
    for (const auto &[digit, coefficient] : stream.base.terms())
      if (digit.isOfVariable() && stream.local & dimBit(digit.variable))
        for (int64_t element : std::exchange(elements, {}))
          for (int offset : llvm::seq(footprint[digit.variable]))
            elements.insert(element + coefficient * offset);
    return elements;
  }

  void widen(Stream &stream, llvm::ArrayRef<size_t> ids, bool allowed) {
    const ArrayLayout &layout = nest.arrays[stream.array];
    bool peeled = peel && stream.base.dependsOn(peel->dim);
    Index shift = peeled ? peel->shift : 0;
    // Only a stream that moves with the peeled dim, one for one, can be in step with its vectors.
    bool mayWiden =
        allowed && !(stream.lookupStride && peeled) &&
        (!peeled || (stream.local & dimBit(peel->dim) &&
                     stepOf(stream.base, peel->dim, space.dims[peel->dim].extent) == 1));
    Index moving = movingPart(stream) - (shift - shift.constant());
    std::set<int64_t> elements = touched(stream, ids, -shift.constant());
    auto [begin, end] = elementSpan(layout, stream.dtype);

    size_t fewest = elements.size();
    bool guarded = stream.checksSpan;
    for (int width = 2; mayWiden && width * itemsize(stream.dtype) <= layout.alignment;
         width *= 2) {
      std::set<int64_t> vectors;
      for (int64_t element : elements)
        vectors.insert(floorTo(element, width));
      bool exact = vectors.size() * width == elements.size() && !guarded &&
                   !(peeled && width > footprint[peel->dim]);
      bool inside = moving.min() + *vectors.begin() >= begin &&
                    moving.max() + *vectors.rbegin() + width <= end;
      bool safe = exact || (!stream.written && !peeled && !stream.lookupStride &&
                            (inside || (begin % width == 0 && end % width == 0)));
      bool aligned =
          stream.lookupStride.value_or(0) % width == 0 &&
          llvm::all_of(moving.terms(), [&](auto &t) { return t.coefficient % width == 0; });
      if (safe && aligned && vectors.size() < fewest) {
        fewest = vectors.size();
        stream.width = width;
        stream.checksSpan = !exact && !inside;
      }
    }

    int64_t constant =
        floorTo(stream.base.constant() - shift.constant(), stream.width) + shift.constant();
    stream.base = stream.base - stream.base.constant() + constant;
    for (size_t id : ids)
      found.taps[id].delta = static_cast<int>(nest.nodes[id].index.constant() - constant);
  }

  const Space &space;
  const Nest &nest;
  const Footprint &footprint;
  const std::optional<Peel> &peel;
  Streams found;
  /// The nodes of each stream.
  std::vector<llvm::SmallVector<size_t>> members;
};

} // namespace

Streams findStreams(const Space &space, const Footprint &footprint, const std::optional<Peel> &peel,
                    bool widens) {
  return Finder(space, footprint, peel).run(widens);
}

std::pair<int64_t, int64_t> elementSpan(const ArrayLayout &layout, DType dtype) {
  int64_t begin = (layout.buffer.begin - layout.origin) / itemsize(dtype);
  return {begin, begin + layout.buffer.bytes / itemsize(dtype)};
}

} // namespace fusec::compiler
