// The loops of a stencil's kernel. A block's turns fall into three runs, of which any may be empty:
// the border's body, then the interior's, which has no tests, and then the border's again.

#include "compiler/schedule/stencil/stencil.h"
#include "compiler/schedule/stencil/turn.h"

namespace fusec::compiler::stencil {
namespace {

using mlir::Value;
using mlir::ValueRange;

/// The turns from `begin` up to `end`.
struct Run {
  Value begin, end;
};

/// Whole trips among a block's turns, in which it keeps to the core and clear of the spots.
Run interiorOf(KernelBuilder &builder, Places &places, Run all) {
  const StencilForm &stencil = places.stencil;
  auto meets = [&](const Zone &zone) {
    Value condition = builder.integer(builder.getI1Type(), 1);
    for (Axis axis : kLateralAxes) {
      Value begin = places.number(zone.begin[axis]);
      condition = builder.both(
          condition, builder.less(builder.subtract(places.corner[axis], begin),
                                  builder.subtract(places.number(zone.end[axis]), begin)));
    }
    return condition;
  };
  auto within = [&](const Number &turn, Run run) {
    return builder.min(builder.max(places.number(turn), run.begin), run.end);
  };

  Run run{within(stencil.core.begin[kZ], all), within(stencil.core.end[kZ], all)};
  run.end = builder.select(meets(stencil.core), run.end, run.begin);
  for (const Zone &spot : stencil.spots) {
    // The longer side stays.
    Value stop = within(spot.begin[kZ], run), resume = within(spot.end[kZ], run), met = meets(spot);
    Value later =
        builder.less(builder.subtract(stop, run.begin), builder.subtract(run.end, resume));
    run = {builder.select(builder.both(met, later), resume, run.begin),
           builder.select(builder.both(met, builder.negate(later)), stop, run.end)};
  }

  auto tripBefore = [&](Value turn) {
    return builder.subtract(
        turn, builder.remainder(builder.subtract(turn, all.begin), stencil.tile.unroll));
  };
  Value begin = tripBefore(builder.add(run.begin, stencil.tile.unroll - 1));
  return {begin, builder.max(begin, tripBefore(run.end))};
}

} // namespace

void emitStencil(KernelBuilder &builder, const Form &form) {
  Places places(builder, form);
  const StencilForm &stencil = places.stencil;
  int unroll = stencil.tile.unroll;
  Value turns =
      builder.add(places.owned[kZ], stencil.margins[kZ] + stencil.flow.after[kZ] + unroll - 1);
  turns = builder.subtract(turns, builder.remainder(turns, unroll));
  Run all{places.corner[kZ], builder.add(places.corner[kZ], turns)};
  Run interior = interiorOf(builder, places, all);

  Rings rings(builder, places, turns);
  TurnEmitter emitter(builder, form, places, rings);
  auto loop = [&](Body body, Run run, ValueRange state) {
    return builder.loop(
        run.begin, run.end, places.constant(unroll), state,
        [&](Value turn, ValueRange carried) { return emitter.trip(body, turn, carried); });
  };
  // The first run and the last are one loop's code, entered twice.
  auto half = [&](Value second, ValueRange state) {
    Value first = builder.negate(second);
    Values after = loop(kBorder,
                        {builder.select(first, all.begin, interior.end),
                         builder.select(first, interior.begin, all.end)},
                        state);
    return builder.when(builder.both(first, builder.less(interior.begin, interior.end)), after,
                        [&] {
                          return emitter.convert(
                              loop(kInterior, interior, emitter.convert(after, kBorder, kInterior)),
                              kInterior, kBorder);
                        });
  };
  emitter.finish(builder.loop(places.constant(0), places.constant(2), places.constant(1),
                              emitter.initialState(), half));
}

} // namespace fusec::compiler::stencil
