// Expands simt.reduce and simt.scan into what the hardware has:
//
//   for each bit of the lane that lies within the team:  x = combine(x, shuffle_xor(x, bit))
//   if the team spans warps:   write x to shared memory;  barrier;  combine each warp's x in order
//   if it spans blocks:        write x to every block;    barrier;  combine each block's x in order
//
// In a cluster those last two are long, and little else runs meanwhile. So where a team's threads
// are adjacent, each lane reads one x, and a warp combines them as a tree. That is longer code.
//
// A scan combines with the lane that is so far back, and then with the totals of the earlier warps.

#include "compiler/schedule/kernel_builder.h"
#include "compiler/schedule/schedule.h"
#include "dialects/simt/ops.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"

namespace fusec::compiler {
namespace {

using mlir::Value;
using mlir::ValueRange;

int scratchBytes(Value value) {
  return simt::ReduceOp::scratchBytes(
      static_cast<int>(value.getType().getIntOrFloatBitWidth() / 8));
}

class Expansion {
public:
  /// `turn` counts the kernel's earlier exchanges between blocks, and `bytes` is the scratch that a
  /// thread needs for the largest of its tuples.
  template <class Op>
  Expansion(Op op, int turn, int bytes)
      : body(op.getCombiner().front()), turn(turn), bytes(bytes),
        isHot(std::is_same_v<Op, simt::ScanOp> || op->template getParentOfType<mlir::scf::ForOp>()),
        builder(op.getLoc(), op), stride(op.getStride()),
        span(builder.multiply(stride, op.getSize())), warp(builder.like(span, simt::kWarpThreads)) {
  }

  Values reduce(simt::ReduceOp op) {
    Values inWarp = forEachLaneBit(op.getInputs(), [&](Value lanes, ValueRange own) {
      return combine(own, exchange(own, lanes));
    });
    // Only these members of the team have a use for the block's total.
    Value takers = op.getBlocks()    ? op.getBlocks()
                   : op.getToFirst() ? builder.like(span, 1)
                                     : nullptr;
    asTree = op.getBlocks() && mlir::isOneInteger(stride);
    if (asTree)
      takers = warp;
    Value takes = takers ? isAmongFirst(takers) : nullptr;
    Values inBlock = builder.when(spansWarps(), inWarp, [&] { return acrossWarps(inWarp, takes); });
    return op.getBlocks() ? acrossBlocks(inBlock, op.getBlocks()) : inBlock;
  }

  /// The prefixes, and then the totals.
  Values scan(simt::ScanOp op) {
    size_t members = op.getInputs().size();
    Value lane = builder.bitAnd(builder.threadId(), builder.add(builder.min(span, warp), -1));
    auto from = [&](ValueRange tuple, Value source) {
      return fromLane(tuple, builder.add(builder.subtract(builder.threadId(), lane), source));
    };
    Values running = forEachLaneBit(op.getInputs(), [&](Value distance, ValueRange own) {
      return choose(builder.less(lane, distance), own,
                    combine(from(own, builder.subtract(lane, distance)), own));
    });
    Value last =
        builder.bitOr(lane, builder.subtract(builder.min(span, warp), builder.min(stride, warp)));
    Values inWarp =
        builder.when(builder.less(stride, warp), joined(op.getIdentities(), running), [&] {
          return joined(choose(builder.less(lane, stride), op.getIdentities(),
                               from(running, builder.subtract(lane, stride))),
                        from(running, last));
        });
    return builder.when(spansWarps(), inWarp, [&] {
      share(ValueRange(inWarp).drop_front(members));
      Value step = builder.max(stride, warp), first = leader();
      Values start = joined(op.getIdentities(), op.getIdentities());
      Value own = builder.add(first, builder.bitAnd(builder.subtract(builder.threadId(), first),
                                                    builder.subtract(builder.like(step, 0), step)));
      Values inBlock =
          loop(builder.like(step, 0), span, step, start, [&](Value distance, ValueRange both) {
            ValueRange total = both.drop_front(members);
            Value thread = builder.add(first, distance);
            Values next = choose(builder.equal(thread, own), total, both.take_front(members));
            next.append(combine(total, read(total, region(0), thread)));
            return next;
          });
      Values result =
          combine(ValueRange(inBlock).take_front(members), ValueRange(inWarp).take_front(members));
      result.append(inBlock.begin() + members, inBlock.end());
      return result;
    });
  }

private:
  Values combine(ValueRange a, ValueRange b) {
    mlir::IRMapping mapping;
    mapping.map(body.getArguments(), llvm::concat<Value>(a, b));
    for (mlir::Operation &inner : body.without_terminator())
      builder.clone(inner, mapping);
    return llvm::map_to_vector<6>(body.getTerminator()->getOperands(),
                                  [&](Value value) { return mapping.lookupOrDefault(value); });
  }

  Value spansWarps() { return builder.less(builder.max(stride, warp), span); }

  /// ptxas would unroll it, which takes up to a third of its time on a small kernel. That pays only
  /// in a scan, and where a thread reduces again and again.
  Values loop(Value begin, Value end, Value step, ValueRange carried,
              llvm::function_ref<Values(Value, ValueRange)> each) {
    Values results = builder.loop(begin, end, step, carried, each);
    if (!isHot)
      results.front().getDefiningOp()->setAttr(simt::kRolledAttr, builder.getUnitAttr());
    return results;
  }

  Values choose(Value condition, ValueRange a, ValueRange b) {
    Values chosen;
    for (auto [x, y] : llvm::zip_equal(a, b))
      chosen.push_back(builder.select(condition, x, y));
    return chosen;
  }

  Values exchange(ValueRange tuple, Value lanes) {
    return llvm::map_to_vector<6>(tuple,
                                  [&](Value value) { return builder.exchange(value, lanes); });
  }

  /// Passes `step` each power of two that tells lanes of a team apart.
  Values forEachLaneBit(ValueRange start, llvm::function_ref<Values(Value, ValueRange)> step) {
    // ptxas would keep a loop, and move the thread's later loads behind it.
    if (auto first = mlir::getConstantIntValue(stride),
        end = mlir::getConstantIntValue(builder.min(span, warp));
        first && end) {
      Values own = start;
      for (int64_t lanes = *first; lanes < *end; lanes *= 2)
        own = step(builder.like(span, lanes), own);
      return own;
    }
    auto logarithm = [&](Value power) {
      return builder.createOrFold<mlir::math::CountTrailingZerosOp>(power);
    };
    Value one = builder.like(span, 1);
    return loop(logarithm(stride), logarithm(builder.min(span, warp)), one, start,
                [&](Value bit, ValueRange own) { return step(builder.shiftLeft(one, bit), own); });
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
    for (int size : {8, 4}) {
      for (auto [plane, value] : llvm::zip_equal(planes, tuple)) {
        if (scratchBytes(value) != size)
          continue;
        plane = {builder.getIntegerType(8 * size),
                 builder.multiply(builder.blockThreads(), used / size)};
        used += size;
      }
    }
    return planes;
  }

  Value region(int number, Value rank = nullptr) {
    return builder.shared(builder.multiply(builder.blockThreads(), int64_t{number} * bytes), rank);
  }

  void write(ValueRange tuple, Value scratch, Value thread) {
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

  Value isAmongFirst(Value members) {
    return builder.less(builder.subtract(builder.threadId(), leader()),
                        builder.multiply(members, stride));
  }

  Values read(ValueRange like, Value scratch, Value thread) {
    Values tuple;
    for (auto [plane, type] : llvm::zip_equal(layOut(like), like.getTypes()))
      tuple.push_back(builder.fromBits(
          builder.load(plane.word, scratch, builder.add(plane.start, thread)), type));
    return tuple;
  }

  /// Combines the tuples in the places of every `step`-th thread of the team's first `reach`.
  Values gather(ValueRange like, Value scratch, Value step, Value reach) {
    if (asTree)
      return gatherAsTree(like, scratch, step, builder.divide(reach, step));
    Value first = leader();
    return loop(builder.add(first, step), builder.add(first, reach), step,
                read(like, scratch, first), [&](Value thread, ValueRange total) {
                  return combine(total, read(like, scratch, thread));
                });
  }

  /// Lane k takes in lane k + 1, then k + 2, k + 4 and so on, as far as there are tuples.
  Values gatherAsTree(ValueRange like, Value scratch, Value step, Value count) {
    Value thread = builder.threadId(), last = builder.add(count, -1), one = builder.like(span, 1);
    Value lane = builder.bitAnd(thread, builder.add(builder.min(span, warp), -1));
    Values own =
        read(like, scratch, builder.add(leader(), builder.multiply(builder.min(lane, last), step)));
    Value levels = builder.subtract(builder.like(span, span.getType().getIntOrFloatBitWidth()),
                                    builder.createOrFold<mlir::math::CountLeadingZerosOp>(last));
    own = loop(builder.like(span, 0), levels, one, own, [&](Value level, ValueRange part) {
      Value distance = builder.shiftLeft(one, level);
      return choose(builder.less(builder.add(lane, distance), count),
                    combine(part, fromLane(part, builder.add(thread, distance))), part);
    });
    return fromLane(own, builder.subtract(thread, lane));
  }

  Values fromLane(ValueRange tuple, Value thread) {
    return llvm::map_to_vector<6>(tuple, [&](Value own) { return builder.fromLane(own, thread); });
  }

  void share(ValueRange own) {
    // The first barrier lets earlier readers of the scratch finish.
    builder.barrier();
    write(own, region(0), builder.threadId());
    builder.barrier();
  }

  Values acrossWarps(ValueRange own, Value takes) {
    share(own);
    return builder.when(takes, own,
                        [&] { return gather(own, region(0), builder.max(stride, warp), span); });
  }

  /// Member k of the team writes to block k, in the place of the member that has its own block's
  /// rank. Nothing remote is read, so a block may exit as soon as it is done. Exchanges take two
  /// regions in turn, so that each one's barrier also frees the other's region.
  Values acrossBlocks(ValueRange own, Value blocks) {
    Value rank = builder.bitAnd(builder.blockId(0), builder.add(blocks, -1));
    if (turn == 0)
      simt::ClusterBarrierOp::create(builder, /*relaxed=*/true);
    builder.when(isAmongFirst(blocks), {}, [&] {
      Value member = builder.divide(builder.subtract(builder.threadId(), leader()), stride);
      write(own, region(1 + turn % 2, member),
            builder.add(leader(), builder.multiply(rank, stride)));
      return Values();
    });
    simt::ClusterBarrierOp::create(builder, /*relaxed=*/false);
    return gather(own, region(1 + turn % 2), stride, builder.multiply(blocks, stride));
  }

  mlir::Block &body;
  int turn, bytes;
  bool isHot, asTree = false;
  KernelBuilder builder;
  /// `span` is the run of thread ids that holds a team.
  Value stride, span, warp;
};

class ExpandReduce : public mlir::PassWrapper<ExpandReduce, mlir::OperationPass<>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ExpandReduce)

  llvm::StringRef getArgument() const override { return "simt-expand-reduce"; }
  llvm::StringRef getDescription() const override {
    return "Expand simt.reduce and simt.scan into shuffles, shared memory and barriers";
  }
  void getDependentDialects(mlir::DialectRegistry &registry) const override {
    insertKernelDialects(registry);
  }

  void runOnOperation() override {
    getOperation()->walk([](mlir::FunctionOpInterface kernel) {
      int bytes = 0, turn = 0;
      kernel.walk([&](simt::ReduceOp op) {
        bytes = std::max(bytes, llvm::sum_of(llvm::map_range(op.getInputs(), scratchBytes)));
      });
      kernel.walk([&](simt::ReduceOp op) {
        op->replaceAllUsesWith(Expansion(op, turn, bytes).reduce(op));
        turn += op.getBlocks() != nullptr;
        op.erase();
      });
      kernel.walk([&](simt::ScanOp op) {
        op->replaceAllUsesWith(Expansion(op, 0, 0).scan(op));
        op.erase();
      });
    });
  }
};

} // namespace

std::unique_ptr<mlir::Pass> createExpandReducePass() { return std::make_unique<ExpandReduce>(); }

} // namespace fusec::compiler
