// Emits codes, and the producer and the consumer at single points.

#include "compiler/schedule/sort/sort_emitter.h"

namespace fusec::compiler {

using llvm::ArrayRef;
using mlir::Value;

SortEmitter::SortEmitter(KernelBuilder &builder, const Form &form)
    : SweepEmitter(builder, form), sort(*form.sort), radix(sort.radix),
      codeType(builder.getIntegerType(std::max(32, 8 * itemsize(sort.key)))),
      positionType(sort.position ? memoryType(*sort.position) : nullptr),
      bitsType(builder.getIntegerType(8 * itemsize(sort.key))),
      sign(uint64_t{1} << (8 * itemsize(sort.key) - 1)), infinity(0) {
  if (auto real = llvm::dyn_cast<mlir::FloatType>(memoryType(sort.key)))
    infinity = llvm::APFloat::getInf(real.getFloatSemantics()).bitcastToAPInt().getZExtValue();
  auto isSort = [](const NodeForm &node) { return node.op.kind == NodeKind::Sort; };
  root = static_cast<int>(llvm::find_if(form.nodes, isSort) - form.nodes.begin());
}

// Inverting a negative float's bits, and a positive one's sign, puts them in order, with NaNs at
// both ends. Counting from -inf then wraps the negative NaNs round to the top.
Value SortEmitter::encode(Value key) {
  Value bits = builder.toBits(key, bitsType), top = builder.like(bits, static_cast<int64_t>(sign));
  if (kind(sort.key) == DTypeKind::Signed)
    bits = builder.bitXor(bits, top);
  if (is_float(sort.key)) {
    Value flips = builder.select(builder.less(bits, top), top, builder.like(bits, -1));
    bits = builder.subtract(builder.bitXor(bits, flips),
                            builder.like(bits, static_cast<int64_t>(~(sign | infinity))));
  }
  return builder.toBits(bits, codeType);
}

Value SortEmitter::decode(Value code) {
  Value bits = builder.resize(code, bitsType), top = builder.like(bits, static_cast<int64_t>(sign));
  if (kind(sort.key) == DTypeKind::Signed)
    bits = builder.bitXor(bits, top);
  if (is_float(sort.key)) {
    bits = builder.subtract(bits, builder.like(bits, static_cast<int64_t>((sign | infinity) + 1)));
    bits =
        builder.bitXor(bits, builder.select(builder.less(bits, top), builder.like(bits, -1), top));
  }
  return fromMemory(builder.fromBits(bits, memoryType(sort.key)), sort.key);
}

Value SortEmitter::ordinal(Value code) {
  if (!is_float(sort.key))
    return code;
  Value zero = builder.like(code, zeroCode());
  return builder.select(builder.equal(code, builder.like(code, zeroCode() + 1)), zero,
                        builder.min(code, builder.like(code, nanCode())));
}

// Where the keys themselves are not wanted, `produce` has already made them ordinals.
Value SortEmitter::digit(Value code, Value shift) {
  Value shifted =
      builder.shiftRight(sort.keys ? ordinal(code) : code, builder.resize(shift, codeType));
  return builder.bitAnd(builder.resize(shifted, builder.getI32Type()), int32(kDigits - 1));
}

llvm::SmallVector<Point> SortEmitter::pointsAt(ArrayRef<SortElement> elements,
                                               std::vector<Patch> &patches) {
  patches.reserve(2 * elements.size());
  auto add = [&](Variable axis, Value position, bool tested) {
    Patch &patch = patches.emplace_back(patchAt(axis, position));
    if (tested)
      patch.valid = builder.less(position, number(axis == kRow ? sort.rows : sort.columns));
    return &patch;
  };
  llvm::SmallVector<Point> points;
  for (auto [k, element] : llvm::enumerate(elements)) {
    bool sameRow = k > 0 && element.row == elements[k - 1].row;
    points.push_back(
        {sameRow ? points.back().row : add(kRow, element.row, sort.kernel == SortKernel::Network),
         add(kColumn, element.column, !form.onCpu)});
  }
  return points;
}

void SortEmitter::produce(llvm::MutableArrayRef<SortElement> elements) {
  Scope scope(*this);
  std::vector<Patch> patches;
  llvm::SmallVector<Point> points = pointsAt(elements, patches);
  loadAll(neededBy({.reductions = {root}}), points);
  Value greatest = builder.integer(codeType, static_cast<int64_t>(2 * sign - 1));
  for (auto [element, point] : llvm::zip_equal(elements, points)) {
    Value code = encode(value(form.nodes[root].op.operands.front(), point));
    code = builder.select(point.column->valid, code, greatest);
    element.code = sort.keys ? code : ordinal(code);
    element.position = positionType ? builder.resize(element.column, positionType) : nullptr;
  }
}

void SortEmitter::consume(ArrayRef<SortElement> elements) {
  Scope scope(*this);
  std::vector<Patch> patches;
  llvm::SmallVector<Point> points = pointsAt(elements, patches);
  for (auto [element, point] : llvm::zip_equal(elements, points))
    finish(root, point, Values{sort.keys ? decode(element.code) : nullptr, element.position});
  llvm::SmallVector<int> stores = form.sweeps.rowStores;
  for (const Sweep &sweep : form.sweeps.overColumns)
    stores.append(sweep.stores);
  loadAll(neededBy({.stores = stores}), points);
  storeAll(stores, points);
}

SortElement SortEmitter::loadScratch(Value offset, bool withPosition) {
  SortElement element;
  element.code = builder.toBits(builder.load(bitsType, parameter(radix.codes), offset), codeType);
  if (withPosition && positionType)
    element.position = builder.load(positionType, parameter(radix.positions), offset);
  return element;
}

void SortEmitter::storeScratch(const SortElement &element, Value offset) {
  builder.store(builder.resize(element.code, bitsType), parameter(radix.codes), offset);
  if (positionType)
    builder.store(element.position, parameter(radix.positions), offset);
}

Value SortEmitter::countsAt(Value row, Value entry) {
  Value entries = builder.add(builder.add(number(radix.tiles), number(radix.groups)), 1);
  return builder.multiply(builder.add(builder.multiply(row, entries), entry), kDigits);
}

} // namespace fusec::compiler
