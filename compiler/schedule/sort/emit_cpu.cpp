// The kernels of a sort for one-thread blocks. The producer fills the scratch and the consumer
// empties it, both in loops of lanes. Between them a block sorts whole rows; or, where there are
// fewer rows than cores, it takes one tile through one step of a pass.

#include "compiler/schedule/sort/sort_emitter.h"

namespace fusec::compiler {
namespace {

using mlir::ValueRange;

class CpuSortEmitter : public SortEmitter {
public:
  CpuSortEmitter(KernelBuilder &builder, const Form &form)
      : SortEmitter(builder, form), zero(number({})), one(builder.like(zero, 1)),
        digits(builder.like(zero, kDigits)), block(toIndex(builder.blockId(0))),
        counters(plane(sort.planes.counters)) {}

  void emitRows() {
    begin = zero;
    end = number(sort.columns);
    Value turns = number(sort.threads), first = builder.multiply(block, turns);
    forEach(first, builder.min(builder.add(first, turns), number(sort.rows)), [&](Value row) {
      Value source = start(radix.source, block), target = start(radix.target, block);
      fill(row, source);
      drain(row,
            sort.kernel == SortKernel::Ranks ? rank(source, target) : makePasses(source, target));
    });
  }

  void emitTile() {
    Value tiles = number(radix.tiles), row = builder.divide(block, tiles);
    Value tile = builder.subtract(block, builder.multiply(row, tiles));
    Value source = start(radix.source, row), shift = int32(radix.shift);
    begin = builder.multiply(tile, number(radix.tileKeys));
    end = builder.min(builder.add(begin, number(radix.tileKeys)), number(sort.columns));
    // Each tile is a group of its own.
    auto countAt = [&](Value group, Value own) {
      return builder.add(countsAt(row, builder.add(tiles, group)), own);
    };
    if (sort.kernel == SortKernel::Finish)
      return drain(row, source);
    if (sort.kernel == SortKernel::Count) {
      if (sort.produces)
        fill(row, source);
      count(source, shift);
      return builder.lanes(digits, [&](Value own) {
        builder.store(counter(own), parameter(radix.counts), countAt(tile, own));
      });
    }
    builder.loop(zero, digits, one, zero, [&](Value own, ValueRange lesser) {
      return builder.loop(zero, tiles, one, lesser, [&](Value group, ValueRange before) -> Values {
        builder.when(builder.equal(group, tile), {}, [&] {
          builder.store(before.front(), counters, own);
          return Values();
        });
        return {builder.add(before.front(), builder.load(indexType(), parameter(radix.counts),
                                                         countAt(group, own)))};
      });
    });
    scatter(source, start(radix.target, row), shift);
  }

private:
  void forEach(Value first, Value last, llvm::function_ref<void(Value)> body) {
    builder.loop(first, last, one, {}, [&](Value at, ValueRange) {
      body(at);
      return Values();
    });
  }

  Value start(const Number &half, Value row) {
    return builder.add(number(half), builder.multiply(row, number(radix.pitch)));
  }
  Value counter(Value own) { return builder.load(indexType(), counters, own); }
  SortElement at(Value half, Value column, bool withPosition = false) {
    return loadScratch(builder.add(half, column), withPosition);
  }

  void fill(Value row, Value target) {
    builder.lanes(builder.subtract(end, begin), [&](Value lane) {
      SortElement element{row, builder.add(begin, lane)};
      produce(element);
      storeScratch(element, builder.add(target, element.column));
    });
  }

  void drain(Value row, Value source) {
    builder.lanes(builder.subtract(end, begin), [&](Value lane) {
      Value column = builder.add(begin, lane);
      SortElement sorted = at(source, column, /*withPosition=*/true);
      consume({{row, column, sorted.code, sorted.position}});
    });
  }

  /// A key's place is the number of those that precede it. Unlike an insertion, counting them has
  /// no branch to mispredict, and vectorises. Returns where the sorted row is.
  Value rank(Value source, Value target) {
    forEach(begin, end, [&](Value column) {
      SortElement element = at(source, column, /*withPosition=*/true);
      Value own = ordinal(element.code);
      Values place =
          builder.loop(begin, end, one, zero, [&](Value other, ValueRange before) -> Values {
            Value theirs = ordinal(at(source, other).code);
            Value precedes = builder.select(builder.equal(theirs, own), builder.less(other, column),
                                            builder.less(theirs, own));
            return {builder.add(before.front(), builder.toBits(precedes, indexType()))};
          });
      storeScratch(element, builder.add(target, place.front()));
    });
    return target;
  }

  void count(Value source, Value shift) {
    builder.lanes(digits, [&](Value own) { builder.store(zero, counters, own); });
    forEach(begin, end, [&](Value column) {
      Value own = digit(at(source, column).code, shift);
      builder.store(builder.add(counter(own), 1), counters, own);
    });
  }

  /// The counters hold each digit's first place.
  void scatter(Value source, Value target, Value shift) {
    forEach(begin, end, [&](Value column) {
      SortElement element = at(source, column, /*withPosition=*/true);
      Value own = digit(element.code, shift), place = counter(own);
      builder.store(builder.add(place, 1), counters, own);
      storeScratch(element, builder.add(target, place));
    });
  }

  /// A digit that all the keys share needs no pass. Returns where the sorted row is.
  Value makePasses(Value source, Value target) {
    auto makePass = [&](Value shift, ValueRange halves) {
      count(halves[0], shift);
      Value alike = counter(digit(at(halves[0], zero).code, shift));
      return builder.when(builder.less(alike, end), halves, [&]() -> Values {
        builder.loop(zero, digits, one, zero, [&](Value own, ValueRange lesser) -> Values {
          Value next = builder.add(lesser.front(), counter(own));
          builder.store(lesser.front(), counters, own);
          return {next};
        });
        scatter(halves[0], halves[1], shift);
        return {halves[1], halves[0]};
      });
    };
    Value bits = int32(int64_t{8} * itemsize(sort.key));
    return builder.loop(int32(0), bits, int32(kDigitBits), {source, target}, makePass).front();
  }

  Value zero, one, digits, block, counters;
  /// The columns that the block takes.
  Value begin, end;
};

} // namespace

void emitSortForCpu(KernelBuilder &builder, const Form &form) {
  CpuSortEmitter emitter(builder, form);
  if (form.sort->kernel == SortKernel::Ranks || form.sort->kernel == SortKernel::Passes)
    emitter.emitRows();
  else
    emitter.emitTile();
}

} // namespace fusec::compiler
