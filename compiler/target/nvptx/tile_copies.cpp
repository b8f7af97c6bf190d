// Each op becomes one piece of assembly that clobbers memory, so that LLVM moves no access to
// shared memory across it. A mask becomes the predicate of each instruction.

#include "compiler/target/nvptx/tile_copies.h"

#include "compiler/target/nvptx/accesses.h"

#include "llvm/Support/FormatVariadic.h"

namespace fusec::compiler {
namespace {

using mlir::ImplicitLocOpBuilder;
using mlir::Value;

/// The instructions name the addresses and then the 32-bit words, from $0 on. `mask` may be null.
Value issue(ImplicitLocOpBuilder &builder, llvm::ArrayRef<std::string> instructions,
            mlir::ValueRange addresses, mlir::ValueRange words, Value mask) {
  llvm::SmallVector<Value> operands(addresses);
  llvm::append_range(operands, words);
  llvm::SmallVector<llvm::StringRef> constraints(addresses.size(), "l");
  constraints.append(words.size(), "r");
  std::string guard;
  if (mask) {
    guard = llvm::formatv("@${0} ", operands.size());
    operands.push_back(mask);
    constraints.push_back("b");
  }
  constraints.push_back("~{memory}");
  return assembly(builder, nullptr, operands, guard + llvm::join(instructions, "\n\t" + guard),
                  llvm::join(constraints, ","), true);
}

Value lowerInit(ImplicitLocOpBuilder &builder, simt::MbarrierInitOp op) {
  return issue(builder,
               {llvm::formatv("mbarrier.init.shared::cta.b64 [$0], {0};", op.getArrivals()),
                "fence.proxy.async.shared::cta;"},
               op.getMbarrierMutable().get(), {}, op.getMask());
}

/// A barrier orders the block's earlier reads of the slot before this thread, and the fence orders
/// them before the copy, which goes through another proxy.
Value lowerCopy(ImplicitLocOpBuilder &builder, simt::CopyTileOp op, llvm::StringRef space) {
  Value addresses[] = {op.getMbarrierMutable().get(), op.getDestinationMutable().get(),
                       op.getMapMutable().get()};
  size_t first = std::size(addresses), rank = op.getCoordinates().size();
  auto name = [](size_t operand) { return "$" + std::to_string(operand); };
  std::string innermostFirst =
      "{" + llvm::join(llvm::map_range(llvm::reverse(llvm::seq(first, first + rank)), name), ", ") +
      "}";
  return issue(
      builder,
      {"fence.proxy.async.shared::cta;",
       llvm::formatv("mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], {0};", op.getBytes()),
       llvm::formatv("cp.async.bulk.tensor.{0}d.shared::{2}.global.tile"
                     ".mbarrier::complete_tx::bytes [$1], [$2, {1}], [$0];",
                     rank, innermostFirst, space)},
      addresses, op.getCoordinates(), op.getMask());
}

/// The braces keep the label and the predicate apart from those of other waits.
Value lowerWait(ImplicitLocOpBuilder &builder, simt::MbarrierWaitOp op) {
  return issue(builder,
               {"{", ".reg .pred done;",
                "again: mbarrier.try_wait.parity.shared::cta.b64 done, [$0], $1;",
                "@!done bra again;", "}"},
               op.getMbarrierMutable().get(), op.getParity(), nullptr);
}

} // namespace

void lowerTileCopiesToPtx(mlir::Operation *root, int arch) {
  // The PTX for sm_90 knows only the second, which on sm_120 is a call into the driver.
  llvm::StringRef space = arch > 90 ? "cta" : "cluster";
  replaceEach<simt::MbarrierInitOp>(root, lowerInit);
  replaceEach<simt::CopyTileOp>(root, [&](ImplicitLocOpBuilder &builder, simt::CopyTileOp op) {
    return lowerCopy(builder, op, space);
  });
  replaceEach<simt::MbarrierWaitOp>(root, lowerWait);
}

} // namespace fusec::compiler
