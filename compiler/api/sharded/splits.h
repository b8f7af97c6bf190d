// Where each value is split. That is settled as it is made, so an op that cannot be partitioned
// fails there and then, on every rank, before any of them waits for another.
#pragma once

#include "compiler/api/value.h"

namespace fusec::api {

/// makeValue's work, if an operand is sharded.
ValuePtr makeOnShards(compiler::Node op, std::vector<ValuePtr> operands);

/// The same elements, shared out so; or with no split, whole on every rank.
ValuePtr placed(ValuePtr value, compiler::Split split = {});

/// As makeOnShards, for an op that needs all of the axis along which `operands[lead]` is split.
/// Null if the ranks cannot each do a part of it.
ValuePtr combineAcrossRanks(const compiler::Node &op, std::vector<ValuePtr> operands, size_t lead);

/// Indices along an axis of this extent, as int64s from 0. One that is out of range is reported.
ValuePtr settledIndices(ValuePtr indices, int axis, int64_t extent);

} // namespace fusec::api
