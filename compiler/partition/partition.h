// Turns a graph on sharded arrays into what one rank does: ordinary graphs on its own memory, and
// the messages between them.
#pragma once

#include "compiler/pipeline/graph.h"
#include "dialects/fuse/kinds.h"

namespace fusec::compiler {

/// An array within one of a Schedule's buffers. It is row-major, unless it is an argument of the
/// graph that is not sharded: then it is that argument, as it was given.
struct Area {
  int buffer = 0;
  /// In bytes.
  int64_t offset = 0;
  DType dtype = DType::UInt8;
  Shape shape;

  [[nodiscard]] int64_t bytes() const;
};

/// Every output of the graph overwrites one of its arguments.
struct Piece {
  Graph graph;
  std::vector<Area> arguments;
};

struct Message {
  int peer = 0;
  Area area;
};

/// An array that the ranks combine, element by element.
struct Total {
  fuse::MapKind combiner = fuse::MapKind::Add;
  /// In the phase's `totals`. Its dtype is real.
  Area area;
  /// Where this rank's terms are in the phase's `terms`. There may be none.
  std::vector<int64_t> terms;
};

/// Its parts come in the order in which they happen.
struct Phase {
  /// Two ranks list the messages between them in the same order.
  std::vector<Message> sends, receives;
  /// What needs nothing that is received, and so runs while the messages travel.
  std::optional<Piece> interior;
  std::optional<Piece> border;
  /// These are the same on every rank, but for their terms. One all-reduce serves them all.
  std::vector<Total> combined;
  Area terms, totals;
  /// The buffers that no later phase needs.
  std::vector<int> released;
};

struct Schedule {
  /// The graph's arguments, and then what the phases make. That of a sharded array holds the rank's
  /// own rows, with the split axis outermost.
  std::vector<Area> buffers;
  std::vector<Phase> phases;
  /// A buffer for each of the graph's outputs, whatever their `into` says.
  std::vector<int> outputs;
};

/// The shape in which some rows of a sharded node are kept.
Shape storedShape(const Node &node, int64_t rows);

/// The graph's first nodes are its arguments, in order. Its splits follow the rules of axes.h, and
/// are of one communicator. A Reduce along a split axis has a combiner, and a Gather or a Scatter
/// along one has int64 indices from 0 up to the extent.
Schedule partition(const Graph &graph, int rank, int haloRows);

} // namespace fusec::compiler
