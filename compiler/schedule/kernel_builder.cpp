// The one file of the schedules that names ops of the upstream dialects.

#include "compiler/schedule/kernel_builder.h"

#include "compiler/schedule/schedule.h"
#include "dialects/fuse/philox.h"
#include "dialects/simt/ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace fusec::compiler {

namespace arith = mlir::arith;
namespace gpu = mlir::gpu;
namespace scf = mlir::scf;
using mlir::Type;
using mlir::Value;
using mlir::ValueRange;

constexpr auto kNoOverflow = arith::IntegerOverflowFlags::nsw;

void insertKernelDialects(mlir::DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, gpu::GPUDialect, mlir::math::MathDialect, scf::SCFDialect,
                  mlir::vector::VectorDialect, simt::SimtDialect>();
}

Value KernelBuilder::integer(Type type, int64_t value) {
  llvm::APInt bits(type.getIntOrFloatBitWidth(), value, /*isSigned=*/true, /*implicitTrunc=*/true);
  return arith::ConstantOp::create(*this, getIntegerAttr(type, bits));
}

Value KernelBuilder::resize(Value value, Type type) {
  if (value.getType() == type)
    return value;
  return value.getType().getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth()
             ? createOrFold<arith::ExtSIOp>(type, value)
             : createOrFold<arith::TruncIOp>(type, value);
}

Value KernelBuilder::fromBits(Value bits, Type type) {
  Value low = resize(bits, getIntegerType(type.getIntOrFloatBitWidth()));
  return type.isInteger() ? low : createOrFold<arith::BitcastOp>(type, low);
}

Value KernelBuilder::toBits(Value value, Type type) {
  if (!value.getType().isInteger())
    value = arith::BitcastOp::create(*this, getIntegerType(value.getType().getIntOrFloatBitWidth()),
                                     value);
  return value.getType() == type ? value : createOrFold<arith::ExtUIOp>(type, value);
}

Value KernelBuilder::add(Value a, Value b) {
  return createOrFold<arith::AddIOp>(a, b, kNoOverflow);
}
Value KernelBuilder::subtract(Value a, Value b) { return createOrFold<arith::SubIOp>(a, b); }
Value KernelBuilder::multiply(Value a, Value b) {
  return createOrFold<arith::MulIOp>(a, b, kNoOverflow);
}
Value KernelBuilder::shiftLeft(Value a, Value bits) { return createOrFold<arith::ShLIOp>(a, bits); }
Value KernelBuilder::shiftRight(Value a, Value bits) {
  return createOrFold<arith::ShRUIOp>(a, bits);
}
Value KernelBuilder::bitAnd(Value a, Value b) { return createOrFold<arith::AndIOp>(a, b); }
Value KernelBuilder::bitOr(Value a, Value b) { return createOrFold<arith::OrIOp>(a, b); }
Value KernelBuilder::bitXor(Value a, Value b) { return createOrFold<arith::XOrIOp>(a, b); }
Value KernelBuilder::countBits(Value a) { return createOrFold<mlir::math::CtPopOp>(a); }
Value KernelBuilder::multiplyHigh(Value a, Value b) {
  return arith::MulUIExtendedOp::create(*this, a, b).getHigh();
}

Value KernelBuilder::divide(Value a, Value b) { return createOrFold<arith::DivUIOp>(a, b); }
Value KernelBuilder::remainder(Value a, int64_t b) {
  return createOrFold<arith::RemUIOp>(a, like(a, b));
}
Value KernelBuilder::min(Value a, Value b) { return createOrFold<arith::MinUIOp>(a, b); }
Value KernelBuilder::max(Value a, Value b) { return createOrFold<arith::MaxUIOp>(a, b); }
Value KernelBuilder::less(Value a, Value b) {
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ult, a, b);
}
Value KernelBuilder::equal(Value a, Value b) {
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, a, b);
}

Value KernelBuilder::both(Value first, Value second) {
  if (!first || !second)
    return first ? first : second;
  return select(first, second, like(first, 0));
}

Value KernelBuilder::select(Value condition, Value a, Value b) {
  return condition ? createOrFold<arith::SelectOp>(condition, a, b) : a;
}

Values KernelBuilder::philox(Value block, Value draw, Value seed) {
  struct OnWords {
    std::array<Value, 2> halves(Value x) const {
      Value whole = builder.toBits(x, builder.getI64Type());
      return {
          builder.resize(builder.shiftRight(whole, builder.like(whole, 32)), builder.getI32Type()),
          builder.resize(whole, builder.getI32Type())};
    }
    Value add(Value a, uint32_t b) const {
      return arith::AddIOp::create(builder, a, builder.like(a, b));
    }
    Value mix(Value a, Value b, Value c) const { return builder.bitXor(builder.bitXor(a, b), c); }
    std::array<Value, 2> multiply(Value a, uint32_t b) const {
      Value wide = builder.toBits(a, builder.getI64Type());
      return halves(arith::MulIOp::create(builder, wide, builder.like(wide, b)));
    }

    KernelBuilder &builder;
  } on{*this};
  auto [n1, n0] = on.halves(block);
  auto [d1, d0] = on.halves(draw);
  auto [s1, s0] = on.halves(seed);
  return llvm::to_vector_of<Value, 6>(fuse::philox<Value>({n0, n1, d0, d1}, {s0, s1}, on));
}

namespace {
template <class Op>
Value queryId(KernelBuilder &builder, int axis) {
  Value id = Op::create(builder, static_cast<gpu::Dimension>(axis));
  return arith::IndexCastOp::create(builder, builder.getI32Type(), id);
}
} // namespace

Value KernelBuilder::threadId(int axis) { return queryId<gpu::ThreadIdOp>(*this, axis); }
Value KernelBuilder::blockThreads(int axis) { return queryId<gpu::BlockDimOp>(*this, axis); }
Value KernelBuilder::blockId(int axis) {
  return axis == 0 && seat.block ? seat.block : queryId<gpu::BlockIdOp>(*this, axis);
}
Value KernelBuilder::gridBlocks(int axis) {
  return axis == 0 && seat.blocks ? seat.blocks : queryId<gpu::GridDimOp>(*this, axis);
}
void KernelBuilder::barrier() { gpu::BarrierOp::create(*this); }

void KernelBuilder::warpBarrier() { simt::WarpBarrierOp::create(*this); }
Value KernelBuilder::ballot(Value condition) { return simt::BallotOp::create(*this, condition); }

Value KernelBuilder::exchange(Value value, Value bits) {
  return inWords(value, [&](Value word) {
    return gpu::ShuffleOp::create(*this, word, bits, like(bits, simt::kWarpThreads),
                                  gpu::ShuffleMode::XOR)
        .getShuffleResult();
  });
}

Value KernelBuilder::fromLane(Value value, Value lane) {
  lane = bitAnd(lane, like(lane, simt::kWarpThreads - 1));
  return inWords(value, [&](Value word) {
    return gpu::ShuffleOp::create(*this, word, lane, like(lane, simt::kWarpThreads),
                                  gpu::ShuffleMode::IDX)
        .getShuffleResult();
  });
}

Value KernelBuilder::inWords(Value value, llvm::function_ref<Value(Value)> shuffle) {
  Type type = value.getType(), word = getI32Type(), pair = getI64Type();
  if (type.getIntOrFloatBitWidth() <= 32)
    return fromBits(shuffle(toBits(value, word)), type);
  Value whole = toBits(value, pair), half = integer(pair, 32);
  Value low = toBits(shuffle(resize(whole, word)), pair);
  Value high = toBits(shuffle(resize(shiftRight(whole, half), word)), pair);
  return fromBits(bitOr(low, shiftLeft(high, half)), type);
}

Value KernelBuilder::shared(Value offset, Value rank) {
  return simt::SharedOp::create(*this, getType<simt::SharedType>(), resize(offset, getI32Type()),
                                rank);
}

Value KernelBuilder::load(Type type, Value pointer, Value offset) {
  return simt::LoadOp::create(*this, type, pointer, offset, nullptr);
}

void KernelBuilder::store(Value value, Value pointer, Value offset) {
  simt::StoreOp::create(*this, value, pointer, offset, nullptr);
}

Value KernelBuilder::lane(Value vector, int position) {
  if (!llvm::isa<mlir::VectorType>(vector.getType()))
    return vector;
  return mlir::vector::ExtractOp::create(*this, vector, position);
}

Value KernelBuilder::pack(ValueRange lanes) {
  if (lanes.size() == 1)
    return lanes.front();
  auto type = mlir::VectorType::get(static_cast<int64_t>(lanes.size()), lanes.front().getType());
  return mlir::vector::FromElementsOp::create(*this, type, lanes);
}

Values KernelBuilder::loop(Value begin, Value end, Value step, ValueRange carried,
                           llvm::function_ref<Values(Value, ValueRange)> body) {
  auto fill = [&](mlir::OpBuilder & /*this builder*/, mlir::Location, Value at, ValueRange values) {
    scf::YieldOp::create(*this, body(at, values));
  };
  return scf::ForOp::create(*this, begin, end, step, carried, fill).getResults();
}

void KernelBuilder::lanes(Value count, llvm::function_ref<void(Value)> body) {
  auto loop = scf::ForOp::create(*this, like(count, 0), count, like(count, 1));
  loop->setAttr(simt::kLanesAttr, getUnitAttr());
  InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBody());
  body(loop.getInductionVar());
}

Values KernelBuilder::when(Value condition, ValueRange otherwise,
                           llvm::function_ref<Values()> body) {
  if (!condition)
    return body();
  auto taken = [&](mlir::OpBuilder &, mlir::Location) { scf::YieldOp::create(*this, body()); };
  auto skipped = [&](mlir::OpBuilder &, mlir::Location) { scf::YieldOp::create(*this, otherwise); };
  return scf::IfOp::create(*this, condition, taken, skipped).getResults();
}

mlir::Operation *KernelBuilder::beginKernel(llvm::StringRef name, mlir::TypeRange parameters,
                                            int registers) {
  auto module = gpu::GPUModuleOp::create(*this, name);
  setInsertionPointToStart(module.getBody());
  auto kernel = gpu::GPUFuncOp::create(*this, name, getFunctionType(parameters, {}));
  kernel->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), getUnitAttr());
  if (registers > 0)
    kernel->setAttr(simt::kRegistersAttr, getI32IntegerAttr(registers));
  seat = {Values(kernel.getArguments())};
  setInsertionPointToStart(&kernel.front());
  setInsertionPoint(gpu::ReturnOp::create(*this));
  return module;
}

} // namespace fusec::compiler
