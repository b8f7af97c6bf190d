// Gives each block of a sorting network its rows. All counts are parameters, so that one kernel
// serves every length from 9 up.

#include "compiler/schedule/sort/network.h"
#include "compiler/schedule/sort/sort_tiler.h"
#include "compiler/schedule/tiler.h"
#include "dialects/simt/ops.h"

namespace fusec::compiler {
namespace {

/// Small blocks drift apart, so that some load while others sort.
constexpr int64_t kBlockThreads = 128;
constexpr int kBatch = 8;

int64_t planeBytes(int64_t slots, int elementBytes) {
  int bits = skewBits(elementBytes);
  return llvm::alignTo((slots + (slots >> bits) + (slots >> 2 * bits)) * elementBytes,
                       rt::kVectorBytes);
}

/// Where the words start, where the slots of paired words do, and where those end.
std::array<int64_t, 3> layOut(const NetworkWords &words, int64_t threads) {
  int64_t slots = threads * kNetworkKeys;
  int64_t first = words.keepsCodes ? planeBytes(slots, words.codeBytes) : 0;
  int64_t second = first + planeBytes(slots, words.wordBytes);
  return {first, second, second + (words.ties == Ties::Paired ? planeBytes(slots, 4) : 0)};
}

} // namespace

bool tileNetwork(SortTiler &tiler) {
  const rt::Target &target = tiler.target;
  NetworkWords words(tiler.sort);
  // A thread holds its own words and another's.
  int registers = words.wordBytes > 4 ? 128 : 64;
  auto fits = [&](int64_t threads) {
    return threads <= target.maxBlockThreads && threads * kNetworkKeys <= kMaxNetworkSlots &&
           threads * registers <= 64 * 1024 && layOut(words, threads).back() <= target.sharedBytes;
  };
  int64_t length = powerAbove(std::max<int64_t>(tiler.columns, 2));
  int64_t threads = std::max<int64_t>(length / kNetworkKeys, simt::kWarpThreads);
  if (!fits(threads))
    return false;

  auto rows = [&] { return threads * kNetworkKeys / length; };
  auto wantsMore = [&] {
    return threads < kBlockThreads ||
           (tiler.rowsAdjacent && rows() * itemsize(tiler.sort.key) < kSectorBytes);
  };
  // A few idle multiprocessors cost less than sectors that are half used.
  while (wantsMore() && fits(2 * threads) && tiler.rows >= rows() * target.multiprocessors * 3 / 2)
    threads *= 2;

  SortCall call = tiler.begin(SortKernel::Network, /*produces=*/true, /*consumes=*/true);
  SortForm &sort = call.sort();
  sort.batch = tiler.affordablePoints(kBatch);
  sort.threads = call.passed(threads);
  sort.network = {static_cast<int>(std::min<int64_t>(length, kNetworkKeys)),
                  call.passed(llvm::Log2_64(length)),
                  call.passed(llvm::Log2_64(tiler.rowsAdjacent ? rows() : length))};
  auto [first, second, end] = layOut(words, threads);
  sort.planes = {.words = call.passed(first), .positions = call.passed(second)};
  call.share(end);
  call.form.rowsAdjacent = tiler.rowsAdjacent;
  call.form.registers = registers;
  call.launch.block[0] = static_cast<uint32_t>(threads);
  tiler.finish(std::move(call), llvm::divideCeilSigned(tiler.rows, rows()), "bitonic",
               (tiler.rowsAdjacent ? ", across memory; " : "; ") + llvm::Twine(threads) +
                   " threads for " + llvm::Twine(rows()) + " x " + llvm::Twine(length) + " slots");
  return true;
}

} // namespace fusec::compiler
