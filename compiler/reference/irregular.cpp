// Gathers, scatters, scans, sorts and random bits.
#include "compiler/reference/definitions.h"

#include "dialects/fuse/philox.h"
#include "dialects/fuse/scalar_function.h"

#include <numeric>

namespace fusec::compiler {
namespace {

using namespace fuse;
using mlir::Value;

/// Finds the element of an array that each point of a gather or a scatter means.
class Addressing {
public:
  Addressing(Value array, Value indices, int64_t axis, ShapeRef points)
      : firsts(layoutOf(array).slice(axis, {0, 1, 1}).broadcast(points)),
        positions(layoutOf(indices).broadcast(points)), dtype(dtypeOf(indices)),
        extent(shapeOf(array)[axis]), stride(layoutOf(array).strides[axis]) {}

  /// Calls `visit` with the number of each point and its element, if the point is `wanted` and its
  /// index is in range.
  void forEach(const Elements &indices, rt::Fault *fault, llvm::function_ref<bool(size_t)> wanted,
               llvm::function_ref<void(size_t, int64_t)> visit) const {
    Elements spread = gather(indices, positions);
    size_t next = 0;
    firsts.forEach([&](int64_t first) {
      size_t point = next++;
      auto index = static_cast<int64_t>(castElement(spread[point], dtype, DType::Int64));
      if (!wanted(point))
        return;
      if (index >= -extent && index < extent)
        visit(point, first + (index < 0 ? index + extent : index) * stride);
      else if (fault && !fault->raised)
        *fault = {.raised = 1, .index = index, .extent = extent};
    });
  }

private:
  /// For each point, the element that an index of 0 would pick.
  Layout firsts, positions;
  DType dtype;
  int64_t extent, stride;
};

/// The view of an array in which `axis` comes last.
Layout inRows(Value array, int64_t axis) {
  Axes order(shapeOf(array).size());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  return layoutOf(array).transpose(order);
}

/// Combines runs of doubling lengths, so that the error is far below that of any order on a device.
class RunningTotal {
public:
  explicit RunningTotal(const ScalarFunction &function) : function(function) {}

  const Elements &add(Elements tuple) {
    if (function.stepwise) {
      runs = {{{}, combine(runs.empty() ? tuple : runs.back().total, tuple)}};
      return runs.back().total;
    }
    for (size_t carries = count++; carries % 2 == 1; carries /= 2) {
      tuple = combine(runs.back().own, tuple);
      runs.pop_back();
    }
    runs.push_back({tuple, runs.empty() ? tuple : combine(runs.back().total, tuple)});
    return runs.back().total;
  }

private:
  struct Run {
    Elements own, total;
  };

  [[nodiscard]] Elements combine(Elements earlier, const Elements &later) const {
    llvm::append_range(earlier, later);
    return function.evaluate(std::move(earlier));
  }

  const ScalarFunction &function;
  std::vector<Run> runs;
  size_t count = 0;
};

} // namespace

Semantics define(GatherOp op) {
  if (op.getAxis() < 0)
    return nullptr;
  Addressing addressing(op.getInput(), op.getIndices(), op.getAxis(), shapeOf(op));
  return [addressing, size = sizeOf(op)](Operands operands) {
    Elements result(size);
    addressing.forEach(
        operands[1], operands.fault, [](size_t) { return true; },
        [&](size_t point, int64_t element) { result[point] = operands[0][element]; });
    return result;
  };
}

Semantics define(ScatterOp op) {
  if (op.getAxis() < 0)
    return nullptr;
  Shape points = op.getPoints();
  DType dtype = dtypeOf(op.getValues());
  std::optional<MapKind> kind = combinerOf(op.getKind());
  Evaluator combine = kind ? evaluatorOf(*kind, dtype) : nullptr;
  Addressing addressing(op.getDestination(), op.getIndices(), op.getAxis(), points);
  Layout valuesAt = layoutOf(op.getValues()).broadcast(points);
  auto maskAt =
      op.getMask() ? std::optional(layoutOf(op.getMask()).broadcast(points)) : std::nullopt;
  return [=](Operands operands) {
    Elements result = operands[0], values = gather(operands[2], valuesAt);
    Elements mask = maskAt ? gather(operands[3], *maskAt) : Elements();
    addressing.forEach(
        operands[1], operands.fault, [&](size_t point) { return !maskAt || mask[point]; },
        [&](size_t point, int64_t element) {
          result[element] =
              combine ? combine(dtype, result[element], values[point], 0) : values[point];
        });
    return result;
  };
}

Semantics define(ScanOp op) {
  std::optional<ScalarFunction> function = ScalarFunction::of(op.getCombiner());
  if (!function || op.getAxis() < 0)
    return nullptr;
  return [function = std::move(*function), member = op.getMember(), last = op.getLast(),
          from = inRows(op.getInputs().front(), op.getAxis()),
          to = inRows(op, op.getAxis())](Operands operands) {
    std::vector<Elements> inputs;
    for (const Elements *input : operands.values)
      inputs.push_back(gather(*input, from));
    size_t length = from.shape.back();
    Elements rows;
    for (size_t start = 0; start < inputs.front().size(); start += length) {
      RunningTotal total(function);
      for (size_t i : llvm::seq(length)) {
        Elements tuple;
        for (const Elements &input : inputs)
          tuple.push_back(input[start + i]);
        Bits value = total.add(std::move(tuple))[member];
        if (!last || i + 1 == length)
          rows.push_back(value);
      }
    }
    Elements result(rows.size());
    scatter(result, to, rows);
    return result;
  };
}

Semantics define(SortOp op) {
  if (op.getDescending() || op.getAxis() < 0)
    return nullptr;
  DType dtype = dtypeOf(op.getInput());
  Evaluator isLess = evaluatorOf(MapKind::Less, dtype), isNan = evaluatorOf(MapKind::Isnan, dtype);
  return [=, positions = op.getPositions(), layout = inRows(op, op.getAxis())](Operands operands) {
    Elements input = gather(operands[0], layout), rows, order(layout.shape.back());
    for (size_t start = 0; start < input.size(); start += order.size()) {
      std::iota(order.begin(), order.end(), 0);
      auto precedes = [&](size_t i, size_t j) {
        Bits a = input[start + i], b = input[start + j];
        return isLess(dtype, a, b, 0) || isNan(dtype, b, 0, 0) > isNan(dtype, a, 0, 0);
      };
      llvm::sort(order,
                 [&](size_t i, size_t j) { return i < j ? !precedes(j, i) : precedes(i, j); });
      for (size_t place : order)
        rows.push_back(positions ? place : input[start + place]);
    }
    scatter(input, layout, rows);
    return input;
  };
}

Semantics define(PhiloxOp op) {
  return [blocks = op.getBlocks()](Operands operands) {
    Elements result;
    for (int64_t block : llvm::seq(blocks))
      llvm::append_range(result, philox(block, operands[1].front(), operands[0].front()));
    return result;
  };
}

} // namespace fusec::compiler
