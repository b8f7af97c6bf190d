// Expands simt.reduce into what the hardware has:
//
//   for each bit of the lane that lies within the team:  x = combine(x, shuffle_xor(x, bit))
//   if the team spans warps:   write x to shared memory;  barrier;  combine each warp's x in order
//   if it spans blocks:        write x to every block;    barrier;  combine each block's x in order

#include "compiler/schedule/kernel_builder.h"
#include "compiler/schedule/schedule.h"
#include "dialects/simt/ops.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/IRMapping.h"

namespace fusec::compiler {
namespace {

using mlir::Value;
using mlir::ValueRange;

class Expansion {
public:
  explicit Expansion(simt::ReduceOp op)
      : op(op), builder(op.getLoc(), op), stride(op.getStride()),
        span(builder.multiply(stride, op.getSize())), warp(builder.like(span, simt::kWarpThreads)) {
  }

  Values run() {
    Values inWarp = shuffle(op.getInputs());
    Value spansWarps = builder.less(builder.max(stride, warp), span);
    Values inBlock = builder.when(spansWarps, inWarp, [&] { return acrossWarps(inWarp); });
    return op.getBlocks() ? acrossBlocks(inBlock) : inBlock;
  }

private:
  Values combine(ValueRange a, ValueRange b) {
    mlir::Block &body = op.getCombiner().front();
    mlir::IRMapping mapping;
    mapping.map(body.getArguments(), llvm::concat<Value>(a, b));
    for (mlir::Operation &inner : body.without_terminator())
      builder.clone(inner, mapping);
    return llvm::map_to_vector<6>(body.getTerminator()->getOperands(),
                                  [&](Value value) { return mapping.lookupOrDefault(value); });
  }

  Values shuffle(ValueRange inputs) {
    auto logarithm = [&](Value power) {
      return builder.createOrFold<mlir::math::CountTrailingZerosOp>(power);
    };
    Value one = builder.like(span, 1);
    return builder.loop(logarithm(stride), logarithm(builder.min(span, warp)), one, inputs,
                        [&](Value bit, ValueRange own) {
                          Value lanes = builder.shiftLeft(one, bit);
                          return combine(own, llvm::map_to_vector(own, [&](Value value) {
                                           return builder.exchange(value, lanes);
                                         }));
                        });
  }

  /// Each member of the tuple has a plane of the scratch, with a word for each thread.
  struct Plane {
    mlir::Type word;
    /// In words.
    Value start;
  };

  llvm::SmallVector<Plane> layOut(ValueRange tuple) {
    llvm::SmallVector<Plane> planes(tuple.size());
    int used = 0;
    for (int bytes : {8, 4}) {
      for (auto [plane, value] : llvm::zip_equal(planes, tuple)) {
        auto size = static_cast<int>(value.getType().getIntOrFloatBitWidth() / 8);
        if (simt::ReduceOp::scratchBytes(size) != bytes)
          continue;
        plane = {builder.getIntegerType(8 * bytes),
                 builder.multiply(builder.blockThreads(), used / bytes)};
        used += bytes;
      }
    }
    return planes;
  }

  void write(ValueRange tuple, Value thread, Value rank = nullptr) {
    Value scratch = builder.shared(builder.like(span, 0), rank);
    for (auto [plane, value] : llvm::zip_equal(layOut(tuple), tuple))
      builder.store(builder.toBits(value, plane.word), scratch, builder.add(plane.start, thread));
  }

  /// The id of the team's first thread.
  Value leader() {
    Value thread = builder.threadId(), zero = builder.like(span, 0);
    Value team = builder.select(builder.less(span, builder.blockThreads()),
                                builder.bitAnd(thread, builder.subtract(zero, span)), zero);
    return builder.add(team, builder.bitAnd(thread, builder.add(stride, -1)));
  }

  /// Combines the tuples in the places of every `step`-th thread of the team's first `reach`.
  Values gather(ValueRange like, Value step, Value reach) {
    auto read = [&](Value thread) {
      Value scratch = builder.shared(builder.like(span, 0));
      Values tuple;
      for (auto [plane, type] : llvm::zip_equal(layOut(like), like.getTypes()))
        tuple.push_back(builder.fromBits(
            builder.load(plane.word, scratch, builder.add(plane.start, thread)), type));
      return tuple;
    };
    Value first = leader();
    return builder.loop(
        builder.add(first, step), builder.add(first, reach), step, read(first),
        [&](Value thread, ValueRange total) { return combine(total, read(thread)); });
  }

  /// Here and below, the first barrier lets earlier readers of the scratch finish.
  Values acrossWarps(ValueRange own) {
    builder.barrier();
    write(own, builder.threadId());
    builder.barrier();
    return gather(own, builder.max(stride, warp), span);
  }

  /// Member k of the team writes to block k, in the place of the member that has its own block's
  /// rank. Nothing remote is read, so a block may exit as soon as it is done.
  Values acrossBlocks(ValueRange own) {
    Value blocks = op.getBlocks();
    Value rank = builder.bitAnd(builder.blockId(0), builder.add(blocks, -1));
    Value member = builder.divide(builder.subtract(builder.threadId(), leader()), stride);
    simt::ClusterBarrierOp::create(builder);
    builder.when(builder.less(member, blocks), {}, [&] {
      write(own, builder.add(leader(), builder.multiply(rank, stride)), member);
      return Values();
    });
    simt::ClusterBarrierOp::create(builder);
    return gather(own, stride, builder.multiply(blocks, stride));
  }

  simt::ReduceOp op;
  KernelBuilder builder;
  /// `span` is the run of thread ids that holds a team.
  Value stride, span, warp;
};

class ExpandReduce : public mlir::PassWrapper<ExpandReduce, mlir::OperationPass<>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ExpandReduce)

  llvm::StringRef getArgument() const override { return "simt-expand-reduce"; }
  llvm::StringRef getDescription() const override {
    return "Expand simt.reduce into shuffles, shared memory and barriers";
  }
  void getDependentDialects(mlir::DialectRegistry &registry) const override {
    insertKernelDialects(registry);
  }

  void runOnOperation() override {
    getOperation()->walk([](simt::ReduceOp op) {
      op->replaceAllUsesWith(Expansion(op).run());
      op.erase();
    });
  }
};

} // namespace

std::unique_ptr<mlir::Pass> createExpandReducePass() { return std::make_unique<ExpandReduce>(); }

} // namespace fusec::compiler
