// Cuts each chain of levels into rounds, from its end, and makes a streamed fusion of each. The
// depth of a round is the cost model's choice. It is kept for as long as the levels repeat, so a
// loop of any length is a few kernels: its last round, its first, and one for all between.

#include "compiler/fusion/passes.h"
#include "compiler/fusion/stencil/outline.h"
#include "compiler/fusion/stencil/round.h"
#include "compiler/simplify/function_pass.h"
#include "fusec/settings.h"

#include "llvm/Support/FormatVariadic.h"

namespace fusec::compiler {
namespace {

using llvm::ArrayRef;
using stencil::Level;

constexpr size_t kDepths[] = {1, 2, 3, 4, 6, 8, 12, 16};
constexpr size_t kMaxPeriod = 6;

llvm::SmallVector<size_t> signaturesOf(ArrayRef<Level> levels) {
  return llvm::map_to_vector(levels, [](const Level &level) { return level.signature; });
}

/// After how many levels the end of a chain repeats. The very last may hold work that follows the
/// loop.
size_t periodOf(ArrayRef<Level> chain) {
  for (size_t period = 1; period <= kMaxPeriod && 2 * period < chain.size(); ++period) {
    ArrayRef<Level> body = chain.drop_back().take_back(std::min(chain.size() - 2, 2 * kMaxPeriod));
    if (body.size() > period &&
        signaturesOf(body.drop_front(period)) == signaturesOf(body.drop_back(period)))
      return period;
  }
  return 1;
}

struct Decision {
  size_t depth = 1;
  bool streams = false;
  /// Of the levels for which it was made.
  llvm::SmallVector<size_t> signatures;
};

class FormStencils : public BoundFunctionPass<FormStencils> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FormStencils)

  static constexpr llvm::StringLiteral kFlag = "fuse-form-stencils";
  static constexpr llvm::StringLiteral kSummary =
      "Group several steps of a stencil into each kernel";

  explicit FormStencils(const rt::Target &target) : cost(target) {}

  void rewrite(mlir::func::FuncOp function) const {
    if (cost.target.kind == rt::TargetKind::Cpu)
      return;
    stencil::Levels levels(function.front());
    for (const stencil::Chain &chain : llvm::reverse(levels.chains))
      cut(levels, chain);
    if (!levels.chains.empty())
      stencil::restoreOrder(function.front());
  }

private:
  void cut(const stencil::Levels &levels, ArrayRef<Level> chain) const {
    Decision decision;
    for (ArrayRef<Level> rest = chain; !rest.empty(); rest = rest.drop_back(decision.depth)) {
      if (decision.signatures != signaturesOf(rest.take_back(decision.depth))) {
        if (settings().stencil_depth > 0)
          decision = obey(levels, rest);
        else if (decision.streams && rest.size() <= decision.depth && pays(levels, rest))
          decision.depth = rest.size();
        else
          decision = decide(levels, rest);
        decision.signatures = signaturesOf(rest.take_back(decision.depth));
      }
      if (!decision.streams)
        continue;
      stencil::Round round(levels, rest.take_back(decision.depth));
      if (round.estimate(cost))
        round.outline(llvm::formatv("it streams {0} {1} of a stencil{2}", decision.depth,
                                    decision.depth == 1 ? "level" : "levels",
                                    rest.size() < chain.size() ? ", and more would not pay" : "")
                          .str());
    }
  }

  bool pays(const stencil::Levels &levels, ArrayRef<Level> run) const {
    auto times = stencil::Round(levels, run).estimate(cost);
    return times && times->pays();
  }

  /// As deep as the setting says, if that can be, whatever it costs.
  Decision obey(const stencil::Levels &levels, ArrayRef<Level> chain) const {
    for (size_t depth = std::min<size_t>(settings().stencil_depth, chain.size()); depth > 0;
         --depth)
      if (stencil::Round(levels, chain.take_back(depth)).estimate(cost))
        return {depth, true};
    return {};
  }

  /// Tries ever deeper rounds, each evened out so that the last is not left short.
  Decision decide(const stencil::Levels &levels, ArrayRef<Level> chain) const {
    size_t period = periodOf(chain), tried = 0;
    Decision decision{period};
    double best = std::numeric_limits<double>::infinity(), bestRate = best;
    for (size_t most : kDepths) {
      size_t depth = llvm::divideCeil(chain.size(), llvm::divideCeil(chain.size(), most));
      depth = std::min<size_t>(depth < period ? depth : llvm::alignTo(depth, period), chain.size());
      if (std::exchange(tried, depth) == depth)
        continue;
      auto times = stencil::Round(levels, chain.take_back(depth)).estimate(cost);
      if (!times || times->streamed / static_cast<double>(depth) > 1.5 * bestRate)
        break;
      bestRate = std::min(bestRate, times->streamed / static_cast<double>(depth));
      double total = times->streamed * static_cast<double>(llvm::divideCeil(chain.size(), depth));
      if (total < best && times->pays()) {
        best = total;
        decision = {depth, true};
      }
    }
    return decision;
  }

  CostModel cost;
};

} // namespace

std::unique_ptr<mlir::Pass> createFormStencilsPass(const rt::Target &target) {
  return std::make_unique<FormStencils>(target);
}

} // namespace fusec::compiler
