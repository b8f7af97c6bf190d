// Shortest paths between all pairs, with a launch for each node that a path may go through.
#include "example.h"

namespace examples {
namespace {

void relax(View<float, 2> distance, const Int &via) {
  const Int from = global_id(1), to = global_id(0);
  const Float through = distance(from, via) + distance(via, to);
  // Row and column `via` never get shorter, so no thread writes what another reads.
  when(through < distance(from, to), [&] { distance(from, to) = through; });
}

Array run(const Arrays &inputs, const Launch &launch) {
  static const Kernel kernel("relax", relax);
  const Array distance = copy(inputs[0]);
  const int64_t nodes = distance.shape(0);
  for (int via = 0; via < nodes; ++via)
    launch(kernel, by_range({nodes, nodes}), {distance, via});
  return distance;
}

Array expected(const Arrays &inputs) {
  auto step = [](const Array &via, const Array &distance) {
    return minimum(distance, distance(all, via)(all, newaxis) + distance(via));
  };
  return for_loop(inputs[0].shape(0), step, inputs[0]);
}

} // namespace

Example floydWarshall() {
  return {"floyd_warshall",
          [](bool large) {
            const int64_t nodes = large ? 2048 : 27;
            return Arrays{noise({nodes, nodes}, 1)};
          },
          run, expected};
}

} // namespace examples
