// The shape of a kernel for a GPU that scans. For each sweep over a tile, going outwards:
//
//   scan each patch in its thread
//   scan the patches' totals across a group of lanes, which is a warp or a part of one
//   scan the groups' totals across the block
//   find the total of the tiles before this one: carried from the last step, or by looking back
//
// and then put those prefixes in front of each point. A reduction is the last element of a scan.
// A stepwise scan allows none of that, and each thread goes along its own rows.
//
// Looking back goes through a tree. A node is the total of its children, and the last block below
// it works that out and publishes it. A block's prefix is made of the earlier siblings of its
// ancestors, so no block waits on a chain of others, and the order of combining never depends on
// timing. A block waits only for those of lower numbers, which a GPU starts first.

#include "compiler/schedule/block_emitter.h"
#include "dialects/simt/ops.h"

namespace fusec::compiler {
namespace {

class ScanEmitter : BlockEmitter {
public:
  ScanEmitter(KernelBuilder &builder, const Form &form)
      : BlockEmitter(builder, form), team(form.columns.threads.value),
        lanes(form.rowsAdjacent || form.columns.unroll == 1
                  ? 1
                  : std::min<int64_t>(team, simt::kWarpThreads)) {}

  void emit() {
    Value rowBlock = toIndex(builder.blockId(0));
    tile = zero;
    if (form.lookBack)
      std::tie(tile, rowBlock) = emitter.divide(rowBlock, form.lookBack->rowBlocks);
    Value rowThreads = emitter.number(form.rows.threads);
    rows = patchesFrom(kRow, builder.add(builder.multiply(rowBlock, reach(kRow)), threads[kRow]),
                       rowThreads);
    own = emitter.pointsOf(rows);
    teamNumber = builder.add(builder.multiply(rowBlock, rowThreads), threads[kRow]);

    for (const Sweep &sweep : form.sweeps.overColumns)
      reductions.append(sweep.reductions);
    Values totals = emitter.identities(reductions, own.size());
    if (form.resident) {
      Patches columns = columnsFrom(builder.multiply(tile, reach(kColumn)));
      emitter.loadAll(streamedLoads(), points(columns));
      if (form.lookBack)
        prefetchAhead();
      totals = scanTile(columns, totals);
    } else {
      totals = loopOverTiles(totals);
    }
    emitter.finishAll(reductions, own, totals);
    storeRows(builder.equal(builder.add(tile, 1), emitter.number(form.columnBlocks.divisor)));
  }

private:
  struct Scanned {
    Values prefixes, totals;
  };

  /// A group's patches make one run, in which neighbouring lanes have neighbouring vectors.
  Patches columnsFrom(Value first) {
    Value lane = builder.bitAnd(threads[kColumn], builder.like(zero, lanes - 1));
    Value group = builder.multiply(builder.subtract(threads[kColumn], lane), form.columns.unroll);
    return patchesFrom(kColumn, builder.add(first, builder.add(group, lane)),
                       builder.like(zero, lanes));
  }

  /// Blocks wait for each other, and would leave memory idle together. So each asks for a later
  /// one's tile, whose loads then also take a short and even time.
  void prefetchAhead() {
    Patches later = columnsFrom(
        builder.multiply(builder.add(tile, emitter.number(form.lookBack->ahead)), reach(kColumn)));
    for (int id : streamedLoads())
      for (const Patch &row : rows)
        for (const Patch &column : later)
          emitter.prefetch(id, {&row, &column});
  }

  /// Each turn starts the next tile's loads, which are then in flight during this one's barriers.
  Values loopOverTiles(Values carried) {
    llvm::SmallVector<int> streamed = streamedLoads();
    auto fetch = [&](Value first) { return emitter.pack(streamed, points(columnsFrom(first))); };
    for (const Sweep &sweep : form.sweeps.overColumns)
      emitter.hoist(sweep, own);
    size_t totals = carried.size();
    carried.append(fetch(zero));
    carried = builder.loop(zero, vectors[kColumn], reach(kColumn), carried,
                           [&](Value first, ValueRange running) {
                             PointEmitter::Scope scope(emitter);
                             Values ahead = fetch(builder.add(first, reach(kColumn)));
                             Patches columns = columnsFrom(first);
                             emitter.unpack(streamed, points(columns), running.drop_front(totals));
                             Values next = scanTile(columns, running.take_front(totals));
                             next.append(ahead);
                             return next;
                           });
    carried.truncate(totals);
    return carried;
  }

  /// Takes the totals of the earlier tiles, unless it is to look back, and gives those with this
  /// one.
  Values scanTile(const Patches &columns, ValueRange earlier) {
    if (fuse::anyStepwise(form.combiners))
      return stepThrough(columns, earlier);
    Values totals;
    for (const Sweep &sweep : form.sweeps.overColumns) {
      if (sweep.reductions.empty()) {
        emitter.storeAll(sweep.stores, points(columns));
        continue;
      }
      std::vector<Combiner> combiners = emitter.combiners(sweep.reductions, own.size());
      emitter.loadAll(emitter.neededBy({.reductions = sweep.reductions}), points(columns));
      // For each patch, the tuple before it in its group, and those of its points within it.
      llvm::SmallVector<std::pair<Values, llvm::SmallVector<Values, 0>>, 0> patches;
      Values inGroup = identitiesOf(combiners);
      for (const Patch &column : columns) {
        llvm::SmallVector<Values, 0> local = scanPatch(sweep, combiners, column);
        Values totalsOfPatch = orIdentities(combiners, column.valid, local.back());
        Scanned across = lanes == simt::kWarpThreads && local.size() == 1 && onlyCounts(sweep)
                             ? countInWarp(totalsOfPatch)
                             : scanTeam(combiners, totalsOfPatch, 1, lanes);
        patches.emplace_back(combineAll(combiners, inGroup, across.prefixes), std::move(local));
        inGroup = combineAll(combiners, inGroup, across.totals);
      }
      emitter.storeAll(sweep.stores, points(columns));

      Scanned inBlock = scanTeam(combiners, inGroup, stride() * lanes, team / lanes);
      Values before = form.lookBack ? lookBack(combiners, inBlock.totals)
                                    : Values(earlier.take_front(inGroup.size()));
      earlier = earlier.drop_front(inGroup.size());
      totals.append(combineAll(combiners, before, inBlock.totals));
      before = combineAll(combiners, before, inBlock.prefixes);
      for (auto [column, patch] : llvm::zip_equal(columns, patches))
        finishPatch(sweep, combiners, column, combineAll(combiners, before, patch.first),
                    patch.second);
    }
    return totals;
  }

  /// As scanTile, for a thread that has its rows to itself.
  Values stepThrough(const Patches &columns, ValueRange earlier) {
    Values totals;
    for (const Sweep &sweep : form.sweeps.overColumns) {
      Values running = emitter.identities(sweep.reductions, own.size());
      running = Values(earlier.slice(totals.size(), running.size()));
      emitter.loadAll(emitter.neededBy({.reductions = sweep.reductions}), points(columns));
      for (const Patch &column : columns)
        for (auto [old, next] : llvm::zip(running, emitter.visit(sweep, running, own, column)))
          old = builder.select(column.valid, next, old);
      totals.append(running);
    }
    return totals;
  }

  /// For each point along the patch, the running tuples of all the sweep's scans and rows.
  llvm::SmallVector<Values, 0> scanPatch(const Sweep &sweep, Combiners combiners,
                                         const Patch &column) {
    llvm::SmallVector<Values, 0> running;
    for (const Point &along : emitter.pointsOf(Point{}, column)) {
      Values elements;
      for (int id : sweep.reductions)
        for (const Point &row : own)
          elements.append(emitter.elementAt(id, {row.row, &column, row.offsets | along.offsets}));
      running.push_back(running.empty() ? elements
                                        : combineAll(combiners, running.back(), elements));
    }
    return running;
  }

  void finishPatch(const Sweep &sweep, Combiners combiners, const Patch &column, ValueRange before,
                   llvm::ArrayRef<Values> running) {
    for (auto [along, local] : llvm::zip_equal(emitter.pointsOf(Point{}, column), running)) {
      Values all = combineAll(combiners, before, local);
      ValueRange rest = all;
      const Combiner *combiner = combiners.begin();
      for (int id : sweep.reductions)
        for (const Point &row : own)
          if (ValueRange tuple = combiner++->take(rest); form.nodes[id].op.kind == NodeKind::Scan)
            emitter.finish(id, {row.row, &column, row.offsets | along.offsets}, tuple);
    }
  }

  /// The totals of the row's earlier tiles, given those of this one.
  Values lookBack(Combiners combiners, ValueRange totals) {
    Value thread = threads[kColumn], bits = builder.like(zero, llvm::Log2_64(team)),
          last = builder.like(zero, team - 1);
    Values carried = identitiesOf(combiners);
    llvm::append_range(carried, totals);
    // The level's first entry and its size, the block's ancestor there, and whether it is to
    // publish that.
    carried.append(
        {zero, emitter.number(form.columnBlocks.divisor), tile, builder.equal(thread, zero)});
    carried = builder.loop(
        zero, emitter.number(form.lookBack->levels), builder.like(zero, 1), carried,
        [&](Value, ValueRange state) {
          ValueRange prefix = state.take_front(totals.size()),
                     total = state.slice(totals.size(), totals.size());
          ValueRange place = state.drop_front(2 * totals.size());
          Value start = place[0], size = place[1], node = place[2], publishes = place[3];
          Value entry = builder.add(start, node), earlier = builder.bitAnd(node, last);
          publish(total, entry, publishes);
          Value counts = builder.less(thread, earlier);
          Values sibling =
              await(total, builder.add(builder.subtract(entry, earlier), thread), counts);
          Values siblings =
              scanTeam(combiners, orIdentities(combiners, counts, sibling), stride(), team).totals;

          Values next = combineAll(combiners, siblings, prefix);
          next.append(combineAll(combiners, siblings, total));
          next.append({builder.add(start, size), builder.shiftRight(builder.add(size, last), bits),
                       builder.shiftRight(node, bits),
                       builder.both(publishes, builder.equal(earlier, last))});
          return next;
        });
    planes += pitchOf(totals);
    carried.truncate(totals.size());
    return carried;
  }

  static int wordsOf(ValueRange tuples) {
    return static_cast<int>(tuples.size() + llvm::count_if(tuples.getTypes(), [](mlir::Type type) {
                              return type.getIntOrFloatBitWidth() > 32;
                            }));
  }

  int64_t pitchOf(ValueRange tuples) const {
    return entryPitch(wordsOf(tuples), form.rowsAdjacent);
  }

  /// Each team has a tree for each sweep, with a word in each entry for each 32 bits of the tuples.
  Value offsetOf(ValueRange tuples, Value entry) {
    Value entries = emitter.number(form.lookBack->entries);
    Value teams =
        builder.multiply(emitter.number(form.lookBack->rowBlocks.divisor), form.rows.threads.value);
    Value own = builder.add(builder.multiply(teamNumber, entries), entry);
    return builder.add(builder.multiply(builder.multiply(teams, entries), planes),
                       builder.multiply(own, pitchOf(tuples)));
  }

  /// A word carries its own flag, so no fence is needed.
  void publish(ValueRange tuples, Value entry, Value mask) {
    Value offset = offsetOf(tuples, entry);
    for (Value member : tuples) {
      Value bits = builder.toBits(member, builder.getI64Type());
      for (int half : llvm::seq(wordsOf(member))) {
        Value word = builder.bitOr(builder.shiftRight(bits, builder.like(bits, 32 * half)),
                                   builder.like(bits, int64_t{1} << 32));
        simt::AtomicOp::create(builder, mlir::arith::AtomicRMWKind::assign, word,
                               emitter.parameter(form.lookBack->pointer), offset, mask);
        offset = builder.add(offset, 1);
      }
    }
  }

  Values await(ValueRange like, Value entry, Value mask) {
    llvm::SmallVector<mlir::Type> types(wordsOf(like), builder.getI64Type());
    auto word = simt::AwaitOp::create(builder, types, emitter.parameter(form.lookBack->pointer),
                                      offsetOf(like, entry), mask)
                    .getWords()
                    .begin();
    return llvm::map_to_vector<6>(like, [&](Value member) {
      Value bits = *word++;
      if (wordsOf(member) > 1)
        bits = builder.bitOr(builder.bitAnd(bits, builder.like(bits, 0xffffffff)),
                             builder.shiftLeft(*word++, builder.like(bits, 32)));
      return builder.fromBits(bits, member.getType());
    });
  }

  /// Between the ids of a row's neighbouring threads.
  int64_t stride() const { return form.rowsAdjacent ? form.rows.threads.value : 1; }

  Scanned scanTeam(Combiners combiners, ValueRange tuples, int64_t stride, int64_t size) {
    if (size == 1)
      return {identitiesOf(combiners), tuples};
    Scanned scanned;
    inBatches(combiners, tuples, [&](Combiners batch, ValueRange inputs) {
      auto op = simt::ScanOp::create(builder, inputs.getTypes(), inputs.getTypes(),
                                     count({.value = stride}), count({.value = size}), inputs,
                                     identitiesOf(batch));
      fillCombiner(builder, op.getCombiner(), batch, inputs);
      llvm::append_range(scanned.prefixes, op.getPrefixes());
      llvm::append_range(scanned.totals, op.getTotals());
    });
    return scanned;
  }

  /// Whether all its scans are sums of bools, as those of a selection are.
  bool onlyCounts(const Sweep &sweep) const {
    return llvm::all_of(sweep.reductions, [&](int id) {
      const Operation &op = form.nodes[id].op, &term = form.nodes[op.operands.front()].op;
      return op.kind == NodeKind::Scan && is_integer(op.dtype) &&
             form.combiners[op.variant].asReduction() == fuse::ReduceKind::Sum &&
             term.kind == NodeKind::Cast &&
             form.nodes[term.operands.front()].op.dtype == DType::Bool;
    });
  }

  Scanned countInWarp(ValueRange ones) {
    Value id = builder.threadId(),
          lane = builder.bitAnd(id, builder.like(id, simt::kWarpThreads - 1));
    Value earlier =
        builder.subtract(builder.shiftLeft(builder.like(id, 1), lane), builder.like(id, 1));
    Scanned scanned;
    for (Value one : ones) {
      Value votes = builder.ballot(builder.less(builder.like(one, 0), one));
      scanned.prefixes.push_back(
          builder.resize(builder.countBits(builder.bitAnd(votes, earlier)), one.getType()));
      scanned.totals.push_back(builder.resize(builder.countBits(votes), one.getType()));
    }
    return scanned;
  }

  Values orIdentities(Combiners combiners, Value valid, ValueRange tuples) {
    Values all = identitiesOf(combiners);
    for (auto [result, member] : llvm::zip_equal(all, tuples))
      result = builder.select(valid, member, result);
    return all;
  }

  /// The threads that share a row, and those of them that make a group.
  const int64_t team, lanes;
  llvm::SmallVector<int> reductions;
  llvm::SmallVector<Point> own;
  /// Which of its row's tiles the block has, and which of the grid's teams the thread is in.
  Value tile, teamNumber;
  /// The words in an entry of the trees of earlier sweeps.
  int64_t planes = 0;
};

} // namespace

void emitScanForGpu(KernelBuilder &builder, const Form &form) { ScanEmitter(builder, form).emit(); }

} // namespace fusec::compiler
