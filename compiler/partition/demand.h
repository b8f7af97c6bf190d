// From the rows that are wanted of a task to those that it needs of its operands.
#pragma once

#include "compiler/partition/tasks.h"

#include <map>

namespace fusec::compiler {

/// The rows that are wanted of each of some tasks. Of a Whole or a Point, they are kAll.
using Demand = std::map<int, RowSet>;

/// The rows along `task.axes[j]` that `rows` of the task read: up to two ranges, in the order of
/// the rows that read them. None is empty.
std::vector<Rows> rowsRead(const Tasks &tasks, const Task &task, size_t j, Rows rows);

/// How many elements a task has for each row of `axis`, given an index on each earlier axis.
int64_t rowLength(const Task &task, int axis);

/// Whether the task is read from memory in this phase, and not computed.
inline bool isLoaded(const Task &task, int phase) { return task.kept && task.phase < phase; }

/// `targets`, and all that computing them in this phase needs.
Demand demandFor(const Tasks &tasks, int phase, Demand targets);

} // namespace fusec::compiler
