// A prefix sum in two passes: the total of each chunk, and then each chunk from those before it.
#include "example.h"

namespace examples {
namespace {

constexpr int kThreads = 256;

void sumChunks(View<const int> values, View<int> totals, const Int &chunk) {
  const Int first = group_id() * chunk;
  Int own = 0;
  loop(first + local_id(), minimum(first + chunk, values.shape(0)), kThreads,
       [&](const Int &i) { own += values(i); });
  const Int total = group_reduce(own);
  when(local_id() == 0, [&] { totals(group_id()) = total; });
}

void scanChunks(View<const int> values, View<const int> totals, View<int> sums, const Int &chunk) {
  Int own = 0;
  loop(local_id(), group_id(), kThreads, [&](const Int &i) { own += totals(i); });
  Int before = group_reduce(own);

  const View last = shared<int>({1});
  const Int first = group_id() * chunk;
  loop(first, first + chunk, kThreads, [&](const Int &start) {
    const Int i = start + local_id();
    Int value = 0;
    when(i < values.shape(0), [&] { value = values(i); });
    const Int sum = before + group_scan(value);
    when(i < values.shape(0), [&] { sums(i) = sum; });
    when(local_id() == kThreads - 1, [&] { last(0) = sum; });
    barrier();
    before = last(0);
  });
}

Array run(const Arrays &inputs, const Launch &launch) {
  static const Kernel first("sum_chunks", sumChunks), second("scan_chunks", scanChunks);
  const Array &values = inputs[0];
  const int64_t chunk = (values.size() / 1056 / kThreads + 2) * kThreads;
  const int64_t groups = (values.size() + chunk - 1) / chunk;
  const Array totals = empty({groups}, DType::Int32), sums = empty_like(values);
  launch(first, by_groups(groups, kThreads), {values, totals, chunk});
  launch(second, by_groups(groups, kThreads), {values, totals, sums, chunk});
  return sums;
}

} // namespace

Example prefixSum() {
  return {"prefix_sum",
          [](bool large) {
            return Arrays{astype(noise({large ? 1 << 26 : 3001}, 1) * 10, DType::Int32)};
          },
          run, [](const Arrays &inputs) { return cumulative_sum(inputs[0]); }};
}

} // namespace examples
