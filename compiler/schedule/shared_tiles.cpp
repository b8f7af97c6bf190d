// Parking and transposing.

#include "compiler/schedule/shared_tiles.h"

namespace fusec::compiler {
namespace {

using llvm::ArrayRef;
using mlir::Value;

/// Gives each vector a plane with a place for every thread. Returns the offset after them.
Value forEachPlace(KernelBuilder &builder, mlir::TypeRange types, Value offset,
                   llvm::function_ref<void(size_t, Value pointer, Value element)> visit) {
  for (auto [number, type] : llvm::enumerate(types)) {
    auto vector = llvm::dyn_cast<mlir::VectorType>(type);
    int64_t lanes = vector ? vector.getNumElements() : 1;
    int64_t bytes = lanes * mlir::getElementTypeOrSelf(type).getIntOrFloatBitWidth() / 8;
    visit(number, builder.shared(offset), builder.multiply(builder.threadId(), lanes));
    offset = builder.add(offset, builder.multiply(builder.blockThreads(), bytes));
  }
  return offset;
}

/// A thread's patches along one axis of a tile, and where each lies in the tile.
struct Share {
  llvm::SmallVector<Patch, 0> patches;
  Values places;
};

} // namespace

Value park(KernelBuilder &builder, SweepEmitter &emitter, const Form &form, ArrayRef<Point> points,
           Value offset) {
  Values vectors = emitter.pack(form.parked, points);
  return forEachPlace(
      builder, mlir::ValueRange(vectors).getTypes(), offset,
      [&](size_t k, Value pointer, Value at) { builder.store(vectors[k], pointer, at); });
}

Value fetchParked(KernelBuilder &builder, SweepEmitter &emitter, const Form &form,
                  ArrayRef<Point> points, Value offset) {
  llvm::SmallVector<mlir::Type> types = emitter.packedTypes(form.parked, points.size());
  Values vectors;
  offset = forEachPlace(builder, types, offset, [&](size_t k, Value pointer, Value at) {
    vectors.push_back(builder.load(types[k], pointer, at));
  });
  emitter.unpack(form.parked, points, vectors);
  return offset;
}

void transposeLoads(KernelBuilder &builder, SweepEmitter &emitter, const Form &form,
                    std::array<Value, 2> first, std::array<Value, 2> threads, ArrayRef<Patch> rows,
                    ArrayRef<Patch> columns) {
  int64_t rowThreads = form.rows.threads.value, columnThreads = form.columns.threads.value;
  int64_t vector = form.columns.vector;
  int64_t height = rowThreads * form.rows.unroll,
          width = columnThreads * form.columns.unroll * vector;
  int64_t down = std::min(height, rowThreads * columnThreads),
          across = rowThreads * columnThreads / down;
  Value thread = builder.resize(builder.threadId(), emitter.indexType());

  Share readRows, readColumns;
  for (int64_t row = 0; row < height; row += down) {
    Value place = builder.add(builder.bitAnd(thread, builder.like(thread, down - 1)), row);
    Value position = builder.add(first[kRow], place);
    readRows.places.push_back(place);
    readRows.patches.push_back(emitter.patchAt(kRow, position));
    readRows.patches.back().valid = builder.less(position, emitter.number(form.rows.vectors));
  }
  for (int64_t column = 0; column < width; column += across) {
    Value place =
        builder.add(builder.shiftRight(thread, builder.like(thread, llvm::Log2_64(down))), column);
    Value position = builder.add(builder.multiply(first[kColumn], vector), place);
    readColumns.places.push_back(place);
    Patch &patch = readColumns.patches.emplace_back(emitter.newPatch());
    patch.first[form.columns.dims.front()] = position;
    patch.valid =
        builder.less(position, builder.multiply(emitter.number(form.columns.vectors), vector));
    patch.single = true;
  }
  emitter.loadAll(form.transposed,
                  emitter.pointsOf(emitter.pointsOf(readRows.patches), readColumns.patches));

  auto forEachTile = [&](auto visit) {
    int64_t offset = 0;
    for (int id : form.transposed) {
      DType dtype = form.nodes[id].op.dtype;
      Value tile = builder.shared(builder.like(thread, offset));
      visit(id, dtype, tile, [&](Value row, Value column) {
        return builder.add(builder.multiply(row, tilePitch(width, dtype)), column);
      });
      offset += tileBytes(height, width, dtype);
    }
  };
  forEachTile([&](int id, DType, Value tile, auto at) {
    for (auto [row, r] : llvm::zip_equal(readRows.patches, readRows.places))
      for (auto [column, c] : llvm::zip_equal(readColumns.patches, readColumns.places))
        builder.store(emitter.toMemory(emitter.value(id, {&row, &column})), tile, at(r, c));
  });
  builder.barrier();
  forEachTile([&](int id, DType dtype, Value tile, auto at) {
    Value corner = at(threads[kRow], builder.multiply(threads[kColumn], vector));
    for (auto [r, row] : llvm::enumerate(rows)) {
      for (auto [c, column] : llvm::enumerate(columns)) {
        Value start = builder.add(corner, at(builder.like(thread, rowThreads * r),
                                             builder.like(thread, columnThreads * c * vector)));
        for (auto [k, point] : llvm::enumerate(emitter.pointsOf(Point{&row}, column)))
          emitter.adopt(
              id, point,
              emitter.fromMemory(
                  builder.load(emitter.memoryType(dtype), tile, builder.add(start, k)), dtype));
      }
    }
  });
}

} // namespace fusec::compiler
