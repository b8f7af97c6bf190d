// A checked access that is out of range on any axis is skipped, and reported in the device's Fault.

#include "compiler/pipeline/portable/import.h"

#include "dialects/fuse/emit_pointwise.h"
#include "dialects/simt/ops.h"

namespace fusec::compiler::portable {
namespace {

using mlir::Value;
using mlir::arith::AtomicRMWKind;

AtomicRMWKind rmwKindOf(AtomicKind atomic, DType dtype) {
  using enum AtomicRMWKind;
  auto byType = [&](AtomicRMWKind ofFloats, AtomicRMWKind ofSigned, AtomicRMWKind ofUnsigned) {
    return is_float(dtype) ? ofFloats : kind(dtype) == DTypeKind::Signed ? ofSigned : ofUnsigned;
  };
  switch (atomic) {
  case AtomicKind::Add:
    return byType(addf, addi, addi);
  case AtomicKind::Min:
    return byType(minimumf, mins, minu);
  case AtomicKind::Max:
    return byType(maximumf, maxs, maxu);
  case AtomicKind::And:
    return andi;
  case AtomicKind::Or:
    return ori;
  case AtomicKind::Xor:
    return xori;
  default:
    return assign;
  }
}

} // namespace

Value Accesses::emit(const Statement &statement, const View &view, mlir::ValueRange operands,
                     Value &inBounds) {
  const size_t rank = view.extents.size();
  auto indexAs = [&](size_t axis, mlir::Type type) {
    return fuse::emitCast(builder, builder.getLoc(), operands[axis],
                          kernel.variables[statement.operands[axis]],
                          type.isInteger(64) ? DType::Int64 : DType::Int32);
  };
  auto access = [&]() -> Values {
    Value offset = builder.integer(rank > 0 ? view.strides[0].getType() : builder.getI32Type(), 0);
    for (auto [axis, stride] : llvm::enumerate(view.strides))
      offset = builder.add(offset, builder.multiply(indexAs(axis, stride.getType()), stride));
    Value result = perform(statement, view, offset, operands.drop_front(rank));
    return result ? Values{result} : Values();
  };

  Values indices, extents, skipped;
  Value isWithin;
  for (size_t axis = 0; fault && axis < rank; ++axis) {
    indices.push_back(indexAs(axis, builder.getI64Type()));
    extents.push_back(builder.resize(view.extents[axis], builder.getI64Type()));
    isWithin = builder.both(isWithin, builder.less(indices.back(), extents.back()));
  }
  if (isWithin) {
    inBounds = builder.both(inBounds, isWithin);
    builder.when(builder.negate(isWithin), {}, [&] {
      report(statement, indices, extents);
      return Values();
    });
    if (statement.result >= 0)
      skipped.push_back(builder.fromBits(builder.integer(builder.getI64Type(), 0),
                                         fuse::registerType(builder.getContext(), view.dtype)));
  }
  const Values results = builder.when(isWithin, skipped, access);
  return results.empty() ? nullptr : results.front();
}

Value Accesses::perform(const Statement &statement, const View &view, Value offset,
                        mlir::ValueRange values) {
  // A bool is a byte in memory.
  const DType stored = view.dtype == DType::Bool ? DType::UInt8 : view.dtype;
  const mlir::Type type = fuse::registerType(builder.getContext(), stored);
  if (statement.kind == Statement::Kind::Store) {
    builder.store(fuse::emitCast(builder, builder.getLoc(), values[0], view.dtype, stored),
                  view.pointer, offset);
    return nullptr;
  }
  if (statement.kind != Statement::Kind::Atomic) {
    Value loaded =
        simt::LoadOp::create(builder, type, view.pointer, offset, nullptr, !view.mayChange);
    return fuse::emitCast(builder, builder.getLoc(), loaded, stored, view.dtype);
  }
  auto atomic = static_cast<AtomicKind>(statement.number);
  if (atomic == AtomicKind::CompareExchange)
    return simt::CompareExchangeOp::create(builder, type, values[0], values[1], view.pointer,
                                           offset);
  return simt::AtomicOp::create(builder, type, rmwKindOf(atomic, stored), values[0], view.pointer,
                                offset, nullptr);
}

void Accesses::report(const Statement &statement, mlir::ValueRange indices,
                      mlir::ValueRange extents) {
  using rt::StrayAccess;
  const mlir::Type word = builder.getI64Type();
  auto wordAt = [&](size_t byte) {
    return builder.integer(builder.getI32Type(), static_cast<int64_t>(byte / sizeof(int64_t)));
  };
  auto put = [&](size_t member, mlir::ValueRange values) {
    for (auto [position, value] : llvm::enumerate(values))
      builder.store(builder.resize(value, word), fault,
                    wordAt(offsetof(rt::Fault, stray) + member + position * sizeof(int64_t)));
  };
  const Value one = builder.integer(word, 1);
  Value earlier = simt::AtomicOp::create(
      builder, word, AtomicRMWKind::assign, one, fault,
      wordAt(offsetof(rt::Fault, stray) + offsetof(StrayAccess, claimed)), nullptr);
  builder.when(builder.negate(earlier), {}, [&] {
    put(offsetof(StrayAccess, site), builder.like(one, statement.site));
    put(offsetof(StrayAccess, line), builder.like(one, 0));
    put(offsetof(StrayAccess, rank), builder.like(one, std::ssize(indices)));
    put(offsetof(StrayAccess, block), {builder.blockId(0), builder.blockId(1), builder.blockId(2)});
    put(offsetof(StrayAccess, thread),
        {builder.threadId(0), builder.threadId(1), builder.threadId(2)});
    put(offsetof(StrayAccess, index), indices);
    put(offsetof(StrayAccess, shape), extents);
    builder.store(one, fault, wordAt(offsetof(rt::Fault, raised)));
    return Values();
  });
}

} // namespace fusec::compiler::portable
