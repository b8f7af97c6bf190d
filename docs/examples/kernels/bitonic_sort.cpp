// A bitonic sort of a power of two of keys. Steps between near keys stay in shared memory.
#include "example.h"

namespace examples {
namespace {

constexpr int kThreads = 512, kTile = 2 * kThreads;

/// Orders one pair that is `distance` apart. Runs of `length` go up and down in turn, and `keys`
/// start at position `first` of the whole.
void exchange(View<int> keys, const Int &pair, const Int &distance, const Int &length,
              const Int &first) {
  const Int low = 2 * pair - (pair & (distance - 1));
  const Int a = keys(low), b = keys(low + distance);
  when((a > b) == (((first + low) & length) == 0), [&] {
    keys(low) = b;
    keys(low + distance) = a;
  });
}

/// All the steps within a tile, of the runs from `shortest` to `longest`.
void sortNear(View<int> keys, const Int &shortest, const Int &longest) {
  const View tile = shared<int, kTile>();
  const Int own = local_id(), first = group_id() * kTile;
  for (int half : {0, kThreads})
    tile(own + half) = keys(first + own + half);
  Int length = shortest;
  loop_while([&] { return length <= longest; },
             [&] {
               Int distance = minimum(length, kTile) >> 1;
               loop_while([&] { return distance > 0; },
                          [&] {
                            barrier();
                            exchange(tile, own, distance, length, first);
                            distance >>= 1;
                          });
               length *= 2;
             });
  barrier();
  for (int half : {0, kThreads})
    keys(first + own + half) = tile(own + half);
}

void sortFar(View<int> keys, const Int &distance, const Int &length) {
  exchange(keys, global_id(), distance, length, 0);
}

Array run(const Arrays &inputs, const Launch &launch) {
  static const Kernel near("sort_near", sortNear), far("sort_far", sortFar);
  const Array keys = copy(inputs[0]);
  const Geometry pairs = by_range(keys.size() / 2, kThreads);
  launch(near, pairs, {keys, 2, kTile});
  for (int length = 2 * kTile; length <= keys.size(); length *= 2) {
    for (int distance = length / 2; distance >= kTile; distance /= 2)
      launch(far, pairs, {keys, distance, length});
    launch(near, pairs, {keys, length, length});
  }
  return keys;
}

} // namespace

Example bitonicSort() {
  return {"bitonic_sort",
          [](bool large) {
            return Arrays{astype(noise({large ? 1 << 20 : 1 << 12}, 1) * 1e7, DType::Int32)};
          },
          run, [](const Arrays &inputs) { return sort(inputs[0]); }};
}

} // namespace examples
