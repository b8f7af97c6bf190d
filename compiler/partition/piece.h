// Writing the graph that computes some rows of some tasks.
#pragma once

#include "compiler/partition/demand.h"
#include "compiler/partition/partition.h"

#include <functional>

namespace fusec::compiler {

/// Some rows of a task, and where they are.
struct Holding {
  Rows rows;
  Area area;
};

/// For each task in memory, what the rank has of it, in ascending order of rows.
using Holdings = std::map<int, std::vector<Holding>>;

/// `destination` says where each range of rows of each target goes.
Piece writePiece(const Tasks &tasks, int phase, const Demand &targets, const Holdings &holdings,
                 const std::function<Area(int task, Rows rows)> &destination);

} // namespace fusec::compiler
