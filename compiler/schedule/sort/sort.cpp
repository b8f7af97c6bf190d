// Chooses how a nest is sorted. Rows that fit in a block take a sorting network, and longer ones a
// radix sort through scratch.

#include "compiler/schedule/sort/sort.h"

#include "compiler/schedule/sort/sort_emitter.h"
#include "compiler/schedule/sort/sort_tiler.h"
#include "compiler/schedule/sort/stage.h"

namespace fusec::compiler {
namespace {

void print(std::string &text, int64_t value) { text += std::to_string(value) + ","; }

void print(std::string &text, const Number &number) {
  print(text, number.parameter);
  print(text, number.value);
}

template <class... Ts>
std::string printed(const Ts &...values) {
  std::string text;
  (print(text, values), ...);
  return text;
}

} // namespace

// A structured binding must name every member, so none can be forgotten here.
std::string fingerprint(const SortForm &form) {
  const auto &[kernel, key, keys, position, produces, consumes, batch, rows, columns, threads,
               network, radix, planes] = form;
  const auto &[a, b, c] = network;
  const auto &[d, e, f, g, h, i, j, k, l, m, n, o, p] = radix;
  const auto &[q, r, s, t, u] = planes;
  return printed(static_cast<int>(kernel), static_cast<int>(key), keys,
                 position ? itemsize(*position) : 0, produces, consumes, batch, rows, columns,
                 threads, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u);
}

void scheduleSort(const Nest &nest, const CostModel &cost, Schedule &schedule) {
  SortTiler tiler(nest, cost, schedule);
  if (cost.target.kind == rt::TargetKind::Cpu)
    return tileRadixForCpu(tiler);
  if (tileNetwork(tiler))
    return;

  // A block of a radix sort has one row, so it would use one element of each sector that it
  // touches. That wastes more than the bytes themselves take, in three of the kernels.
  auto bytes = static_cast<double>(nest.rows() * nest.columns() * itemsize(tiler.sort.key));
  if (!tiler.rowsAdjacent || cost.move(4 * bytes) < cost.launch())
    return tileRadix(tiler);
  auto [producer, sort, consumer] = stage(nest, schedule.arenaBytes);
  schedule.calls.push_back(abstract(tile(producer, cost), cost.target));
  schedule.calls.back().note.cut = "a radix sort needs rows that run along memory";
  SortTiler staged(sort, cost, schedule);
  tileRadix(staged);
  schedule.calls.back().note.cut = "the rows of its results run across memory";
  schedule.calls.push_back(abstract(tile(consumer, cost), cost.target));
}

void emitSort(KernelBuilder &builder, const Form &form) {
  auto *emit = form.onCpu                                 ? emitSortForCpu
               : form.sort->kernel == SortKernel::Network ? emitNetwork
                                                          : emitRadix;
  emit(builder, form);
}

} // namespace fusec::compiler
