// The kernel for rows that fit in a block, a bitonic network:
//
//   produce the codes into shared memory, in the order of global memory
//   each thread takes a run of slots into its registers, and sorts it
//   for each doubling of the sorted runs, which rise and fall in turn:
//     merge between warps through shared memory, between lanes by shuffles, and then in the thread
//   consume from shared memory, in the order of global memory
//
// A falling run is held with its bits inverted, so that every comparison points the same way.

#include "compiler/schedule/sort/network.h"
#include "compiler/schedule/sort/sort_emitter.h"
#include "dialects/simt/ops.h"

namespace fusec::compiler {
namespace {

using llvm::ArrayRef;
using llvm::MutableArrayRef;
using mlir::ValueRange;

constexpr int kRunBits = llvm::ConstantLog2<kNetworkKeys>();
constexpr int kLaneBits = llvm::ConstantLog2<simt::kWarpThreads>();

class NetworkEmitter : public SortEmitter {
public:
  NetworkEmitter(KernelBuilder &builder, const Form &form)
      : SortEmitter(builder, form), layout(sort), parts(layout.ties == Ties::Paired ? 2 : 1),
        wordType(builder.getIntegerType(8 * layout.wordBytes)), thread(builder.threadId()),
        rowBits(int32(sort.network.rowBits)) {}

  void emit() {
    forEachBatch([&](MutableArrayRef<SortElement> elements, ArrayRef<Value> slots) {
      produce(elements);
      for (auto [element, slot] : llvm::zip_equal(elements, slots))
        builder.store(element.code, plane(sort.planes.codes), skewed(slot, codeType));
    });
    builder.barrier();

    Values words;
    Value first = builder.multiply(thread, kNetworkKeys);
    for (int k : llvm::seq(kNetworkKeys)) {
      Value code =
          builder.load(codeType, plane(sort.planes.codes), builder.add(skewed(first, codeType), k));
      words.append(wordOf(code, builder.add(first, k)));
    }
    if (!layout.keepsCodes)
      builder.barrier();
    if (sort.network.run < kNetworkKeys)
      sortRuns(words);
    else
      words = sortRows(words);
    writeRun(words);
    builder.barrier();

    forEachBatch([&](MutableArrayRef<SortElement> elements, ArrayRef<Value> slots) {
      for (auto [element, slot] : llvm::zip_equal(elements, slots))
        unpack(readWord(slot, 0), element);
      consume(elements);
    });
  }

private:
  Value lowBits(Value value, Value bits) {
    return builder.bitAnd(value, builder.add(builder.shiftLeft(int32(1), bits), -1));
  }

  /// Visits all the block's slots, with neighbouring threads at neighbours in memory.
  void forEachBatch(llvm::function_ref<void(MutableArrayRef<SortElement>, ArrayRef<Value>)> body) {
    Value threads = int32(sort.threads), bits = int32(sort.network.adjacentBits);
    Value count = builder.multiply(threads, kNetworkKeys);
    Value firstRow =
        builder.multiply(toIndex(builder.blockId(0)), toIndex(builder.shiftRight(count, rowBits)));
    Value step = builder.multiply(threads, sort.batch);
    builder.loop(int32(0), count, step, {}, [&](Value start, ValueRange) {
      SortElements elements;
      Values slots;
      for (int k : llvm::seq(sort.batch)) {
        Value place = builder.add(builder.add(start, thread), builder.multiply(threads, k));
        Value row = builder.shiftRight(place, bits), column = lowBits(place, bits);
        if (form.rowsAdjacent) {
          std::swap(row, column);
          place = builder.add(builder.shiftLeft(row, rowBits), column);
        }
        elements.push_back({builder.add(firstRow, toIndex(row)), toIndex(column)});
        slots.push_back(place);
      }
      body(elements, slots);
      return Values();
    });
  }

  /// Where a slot lies in its plane. Adjacent rows are whole turns of the banks apart, and need a
  /// second skew.
  Value skewed(Value slot, mlir::Type element) {
    int bits = skewBits(static_cast<int>(element.getIntOrFloatBitWidth() / 8));
    Value place = builder.add(slot, builder.shiftRight(slot, int32(bits)));
    return form.rowsAdjacent
               ? builder.add(place, builder.shiftRight(slot, int32(int64_t{2} * bits)))
               : place;
  }

  Value plus(Value word, int64_t amount) {
    return builder.subtract(
        word, builder.like(word, static_cast<int64_t>(-static_cast<uint64_t>(amount))));
  }

  Values wordOf(Value code, Value slot) {
    if (layout.ties == Ties::None)
      return {code};
    Value tie = builder.toBits(slot, wordType);
    if (layout.ties == Ties::Spread) {
      Value word = builder.select(builder.less(code, builder.like(code, zeroCode())), code,
                                  plus(code, kMaxNetworkSlots));
      word = builder.select(builder.less(plus(code, -zeroCode()), builder.like(code, 2)),
                            plus(tie, zeroCode()), word);
      return {builder.select(builder.less(code, builder.like(code, nanCode())), word,
                             plus(tie, nanCode() + kMaxNetworkSlots))};
    }
    Value rank = builder.toBits(sort.keys ? ordinal(code) : code, wordType);
    if (layout.ties == Ties::Paired)
      return {rank, slot};
    return {builder.bitOr(
        builder.shiftLeft(rank, builder.like(rank, int64_t{4} * layout.wordBytes)), tie)};
  }

  void unpack(ValueRange parts, SortElement &element) {
    Value word = parts.front();
    auto codeAt = [&](Value slot, Value mask) -> Value {
      return simt::LoadOp::create(builder, codeType, plane(sort.planes.codes),
                                  skewed(slot, codeType), mask);
    };
    if (layout.ties == Ties::None) {
      element.code = word;
    } else if (layout.ties == Ties::Spread) {
      Value tie = builder.min(plus(word, -zeroCode()), plus(word, -nanCode() - kMaxNetworkSlots));
      Value tied = builder.less(tie, builder.like(tie, kMaxNetworkSlots));
      Value plain = builder.select(builder.less(word, builder.like(word, zeroCode())), word,
                                   plus(word, -kMaxNetworkSlots));
      element.code =
          builder.select(tied, codeAt(builder.resize(tie, builder.getI32Type()), tied), plain);
    } else {
      Value slot = builder.bitAnd(builder.resize(parts.back(), builder.getI32Type()),
                                  int32(kMaxNetworkSlots - 1));
      element.code = sort.keys ? codeAt(slot, nullptr) : nullptr;
      element.position = builder.resize(lowBits(slot, rowBits), positionType);
    }
  }

  Value planeOf(int part) { return plane(part ? sort.planes.positions : sort.planes.words); }
  mlir::Type typeOf(int part) { return part ? builder.getI32Type() : wordType; }

  /// The word `k` slots after `slot`, in the same run.
  Values readWord(Value slot, int k) {
    return llvm::map_to_vector<6>(llvm::seq(parts), [&](int part) {
      return builder.load(typeOf(part), planeOf(part), builder.add(skewed(slot, typeOf(part)), k));
    });
  }

  void writeRun(ValueRange words) {
    Value first = builder.multiply(thread, kNetworkKeys);
    for (int k : llvm::seq(kNetworkKeys))
      for (int part : llvm::seq(parts))
        builder.store(words[k * parts + part], planeOf(part),
                      builder.add(skewed(first, typeOf(part)), k));
  }

  MutableArrayRef<Value> word(Values &words, int k) const {
    return MutableArrayRef<Value>(words).slice(static_cast<size_t>(k) * parts, parts);
  }

  Value precedes(ArrayRef<Value> a, ArrayRef<Value> b) {
    Value less = builder.less(a[0], b[0]);
    return parts == 1 ? less
                      : builder.select(builder.equal(a[0], b[0]), builder.less(a[1], b[1]), less);
  }

  /// Orders each of the thread's words with the one whose number differs from its own in `bits`.
  void orderPairs(Values &words, int bits) {
    for (int k : llvm::seq(kNetworkKeys)) {
      if ((k ^ bits) < k)
        continue;
      MutableArrayRef<Value> low = word(words, k), high = word(words, k ^ bits);
      Value swaps = precedes(high, low);
      for (auto [a, b] : llvm::zip_equal(low, high))
        std::tie(a, b) = std::pair(builder.select(swaps, b, a), builder.select(swaps, a, b));
    }
  }

  /// Sorts bitonic stretches of so many words.
  void mergeInThread(Values &words, int length) {
    for (int distance = length / 2; distance > 0; distance /= 2)
      orderPairs(words, distance);
  }

  void sortRuns(Values &words) {
    for (int length = 2; length <= sort.network.run; length *= 2) {
      orderPairs(words, length - 1);
      mergeInThread(words, length / 2);
    }
  }

  /// One step for each bit of the thread's number, from below `high` down to `low`. Of the two
  /// threads that differ in it, the first keeps the lesser of each pair of words.
  Values mergeBetweenThreads(ValueRange start, Value high, Value low, bool spansWarps) {
    return builder.loop(low, high, int32(1), start, [&](Value turn, ValueRange own) {
      Value bit = builder.shiftLeft(
          int32(1), builder.subtract(builder.add(builder.add(high, low), -1), turn));
      Value isSecond = builder.less(int32(0), builder.bitAnd(thread, bit));
      Value partner = builder.multiply(builder.bitXor(thread, bit), kNetworkKeys);
      if (spansWarps) {
        writeRun(own);
        builder.barrier();
      }
      Values words(own);
      for (int k : llvm::seq(kNetworkKeys)) {
        MutableArrayRef<Value> mine = word(words, k);
        Values theirs =
            spansWarps ? readWord(partner, k) : llvm::map_to_vector<6>(mine, [&](Value part) {
              return builder.exchange(part, bit);
            });
        Value takes = builder.bitXor(precedes(theirs, mine), isSecond);
        for (auto [a, b] : llvm::zip_equal(mine, theirs))
          a = builder.select(takes, b, a);
      }
      if (spansWarps)
        builder.barrier();
      return words;
    });
  }

  /// Inverts the words if that bit of `flags` is set.
  void invertIf(Values &words, Value flags, Value bit) {
    Value mask =
        builder.subtract(int32(0), builder.bitAnd(builder.shiftRight(flags, bit), int32(1)));
    for (Value &part : words)
      part = builder.bitXor(part, builder.resize(mask, part.getType()));
  }

  // A run of 2^n threads falls if bit n of their places in the row is set, so the whole row rises.
  Values sortRows(Values words) {
    Value levels = builder.add(rowBits, -kRunBits), place = lowBits(thread, levels);
    Value turns = builder.bitXor(place, builder.shiftRight(place, int32(1)));
    invertIf(words, place, int32(0));
    sortRuns(words);
    return builder.loop(int32(0), levels, int32(1), words, [&](Value level, ValueRange sorted) {
      Values merged(sorted);
      invertIf(merged, turns, level);
      Value bits = builder.add(level, 1), laneBits = builder.min(bits, int32(kLaneBits));
      merged = mergeBetweenThreads(merged, bits, laneBits, /*spansWarps=*/true);
      merged = mergeBetweenThreads(merged, laneBits, int32(0), /*spansWarps=*/false);
      mergeInThread(merged, kNetworkKeys);
      return merged;
    });
  }

  const NetworkWords layout;
  /// The values that make up a word.
  const int parts;
  mlir::Type wordType;
  Value thread, rowBits;
};

} // namespace

void emitNetwork(KernelBuilder &builder, const Form &form) { NetworkEmitter(builder, form).emit(); }

} // namespace fusec::compiler
