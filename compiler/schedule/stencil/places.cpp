// Positions, masks and addresses. They are made wherever they are needed, and LLVM shares them and
// takes them out of the loops.

#include "compiler/schedule/stencil/places.h"

#include "dialects/simt/ops.h"

namespace fusec::compiler::stencil {

using mlir::Value;

static int sharedWidth(DType dtype, int64_t points) {
  return static_cast<int>(std::min<int64_t>(points, rt::kVectorBytes / itemsize(dtype)));
}

Places::Places(KernelBuilder &builder, const Form &form)
    : PointEmitter(builder, form), stencil(*form.stencil), thread(builder.threadId()) {
  const Tile &tile = stencil.tile;
  Value lanes = builder.like(thread, tile.threads[kX]), zero = builder.like(thread, 0);
  inBlock = {zero, stencil.rank == 3 ? builder.divide(thread, lanes) : zero,
             builder.bitAnd(thread, builder.add(lanes, -1))};
  for (Axis axis : kAxes) {
    Value block = stencil.extents[axis].is(1) ? zero : builder.blockId(kX - axis);
    Value pitch = number(stencil.pitches[axis]);
    corner[axis] = builder.multiply(builder.resize(block, indexType()), pitch);
    owned[axis] = builder.min(pitch, builder.subtract(number(stencil.extents[axis]), corner[axis]));
    first[axis] =
        builder.add(corner[axis],
                    builder.multiply(builder.resize(inBlock[axis], indexType()), tile.patch[axis]));
  }
  turn = corner[kZ];
}

Value Places::position(Axis axis, const Site &site) {
  return axis == kZ ? turn : axis == kX && site.x ? site.x : first[axis];
}

Value Places::turnsSoFar(int64_t step) {
  return builder.add(builder.resize(builder.subtract(turn, corner[kZ]), builder.getI32Type()),
                     step);
}

Value Places::indexIn(const SizedNode &node, Axis axis, const Site &site, Body in) {
  const Span &span = stencil.spans[node.spans[axis]];
  bool wraps = in == kBorder && stencil.periods[axis];
  Value index =
      builder.add(builder.add(position(axis, site), number(wraps ? span.raisedShift : span.shift)),
                  site.at[axis]);
  return wraps ? divide(index, *stencil.periods[axis]).second : index;
}

Value Places::isInside(const SizedNode &node, Axis axis, const Site &site, Value given) {
  if (node.spans[axis] < 0)
    return given;
  Value index = indexIn(node, axis, site), count = number(stencil.spans[node.spans[axis]].count);
  // Predicates are few, so what a loop keeps of the lateral tests is a count.
  if (axis == kZ)
    return builder.less(index, builder.select(given, count, constant(0)));
  return builder.both(given, builder.less(index, count));
}

Value Places::isInside(const SizedNode &node, const Site &site) {
  Value inside;
  for (Axis axis : llvm::reverse(kAxes))
    inside = isInside(node, axis, site, inside);
  return inside;
}

Value Places::owns(const SizedNode &output, const Site &site) {
  Value mask;
  for (Axis axis : llvm::reverse(kAxes)) {
    if (output.spans[axis] < 0)
      continue;
    Value index = builder.add(builder.subtract(position(axis, site), corner[axis]),
                              site.at[axis] - stencil.margins[axis]);
    mask = builder.both(mask, builder.less(index, owned[axis]));
  }
  return body == kBorder ? builder.both(mask, isInside(output, site)) : mask;
}

Value Places::offsetOf(const SizedNode &node, const Site &site) {
  // A constant step along x comes last, and so goes into the instruction.
  Site start = site;
  if (node.strides[kX].is(1) && (body == kInterior || !stencil.periods[kX]))
    start.at[kX] = 0;
  Value offset = constant(0);
  for (Axis axis : llvm::reverse(kAxes))
    if (node.spans[axis] >= 0)
      offset = builder.add(
          offset, builder.multiply(indexIn(node, axis, start, body), number(node.strides[axis])));
  return builder.add(offset, site.at[kX] - start.at[kX]);
}

Values Places::elementsOf(Value vector, DType dtype, int width) {
  return llvm::map_to_vector<6>(
      llvm::seq(width), [&](int lane) { return fromMemory(builder.lane(vector, lane), dtype); });
}

mlir::Type Places::vectorType(DType dtype, int width) {
  return width > 1 ? mlir::VectorType::get(width, memoryType(dtype)) : memoryType(dtype);
}

Value Places::vectorOf(mlir::ValueRange elements) {
  return builder.pack(llvm::map_to_vector(elements, [&](Value value) { return toMemory(value); }));
}

Values Places::load(const SizedNode &node, const Site &site) {
  DType dtype = node.formula.op.dtype;
  Value offset = offsetOf(node, site), mask = body == kBorder ? isInside(node, site) : nullptr;
  return elementsOf(simt::LoadOp::create(builder, vectorType(dtype, node.widths[body]),
                                         parameter(node.pointer), offset, mask, true),
                    dtype, node.widths[body]);
}

void Places::prefetch(const SizedNode &node, const Site &site) {
  simt::PrefetchOp::create(builder, parameter(node.pointer), offsetOf(node, site),
                           body == kBorder ? isInside(node, site) : nullptr,
                           memoryType(node.formula.op.dtype));
}

void Places::store(const SizedNode &node, const Site &site, mlir::ValueRange line) {
  int64_t width = node.widths[body], points = std::ssize(line), lanes = stencil.tile.threads[kX];
  auto send = [&](mlir::ValueRange vector, const Site &to) {
    simt::StoreOp::create(builder, vectorOf(vector), parameter(node.pointer), offsetOf(node, to),
                          owns(node, to));
  };
  Site to = site;
  if (width == points || !node.large) {
    builder.when(node.large ? nullptr : isInside(node, kZ, site), {}, [&] {
      for (; to.at[kX] < points; to.at[kX] += width)
        send(line.slice(to.at[kX], width), to);
      return Values();
    });
    return;
  }
  // Each store would fill a part of many sectors. So neighbouring lanes take neighbouring vectors.
  Value scratch = builder.shared(constant(stencil.shared.scratch));
  Value own = builder.multiply(inBlock[kX], width);
  Value start = builder.add(builder.multiply(builder.subtract(thread, inBlock[kX]), points), own);
  to.x = builder.add(corner[kX], builder.resize(own, indexType()));
  int64_t most = sharedWidth(node.formula.op.dtype, points);
  for (int64_t k = 0; k < points; k += most)
    builder.store(vectorOf(line.slice(k, most)), scratch,
                  builder.add(builder.multiply(thread, points), k));
  builder.warpBarrier();
  for (; to.at[kX] < points * lanes; to.at[kX] += width * lanes)
    send(readVector(node.formula.op.dtype, node.widths[body], scratch,
                    builder.add(start, to.at[kX])),
         to);
  builder.warpBarrier();
}

Values Places::readVector(DType dtype, int width, Value start, Value offset) {
  return elementsOf(builder.load(vectorType(dtype, width), start, offset), dtype, width);
}

void Places::writeLine(DType dtype, mlir::ValueRange line, Value start) {
  int width = sharedWidth(dtype, std::ssize(line));
  for (int64_t k = 0; k < std::ssize(line); k += width)
    builder.store(vectorOf(line.slice(k, width)), start,
                  builder.add(builder.multiply(thread, width), k * stencil.tile.blockThreads()));
}

Values Places::readLine(DType dtype, int64_t points, Value start, Value owner) {
  int width = sharedWidth(dtype, points);
  Values line;
  for (int64_t k = 0; k < points; k += width)
    line.append(
        readVector(dtype, width, start,
                   builder.add(builder.multiply(owner, width), k * stencil.tile.blockThreads())));
  return line;
}

} // namespace fusec::compiler::stencil
