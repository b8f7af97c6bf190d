// Measures a nest that sorts, and makes its launches.

#include "compiler/schedule/sort/sort_tiler.h"

#include "compiler/analysis/layouts.h"
#include "compiler/schedule/tiler.h"

#include "llvm/Support/FormatVariadic.h"

namespace fusec::compiler {
namespace {

/// What the producer and the consumer may take of a thread, beside the sort itself.
constexpr double kSpareInstructions = 768, kSpareRegisters = 96;

} // namespace

int SortCall::parameter(ParameterType type, const rt::KernelArgument &argument) {
  form.parameters.push_back(type);
  launch.arguments.push_back(argument);
  return static_cast<int>(form.parameters.size()) - 1;
}

Number SortCall::passed(int64_t value) {
  return {parameter(form.wide ? ParameterType::Int64 : ParameterType::Int32,
                    rt::Immediate{static_cast<uint64_t>(value)})};
}

int SortCall::pointer(const ArrayLayout &scratch, bool written) {
  return parameter(ParameterType::Pointer, rt::Pointer{scratch.buffer, scratch.origin, written});
}

int64_t SortCall::share(int64_t bytes) {
  int64_t start = launch.sharedBytes;
  launch.sharedBytes += llvm::alignTo(bytes, rt::kVectorBytes);
  return start;
}

SortTiler::SortTiler(const Nest &nest, const CostModel &cost, Schedule &schedule)
    : rows(nest.rows()), columns(nest.columns()), cost(cost), target(cost.target),
      tiled{Space(nest)}, schedule(schedule) {
  for (Dim &dim : tiled.space.dims)
    dim.held = false;
  Tiler tiler(tiled, cost);
  burden = tiler.burden;
  rowsAdjacent = columns > 1 && tiler.memoryRunsAlongRows();
  tiled.tiling.onCpu = target.kind == rt::TargetKind::Cpu;
  wide = abstract(tiled, target).form.wide;

  sort.keys = false;
  for (const NestNode &node : nest.nodes) {
    const Operation &op = node.op;
    if (op.kind == NodeKind::Sort)
      sort.key = op.dtype;
    if (op.kind != NodeKind::Part || nest.nodes[op.operands.front()].op.kind != NodeKind::Sort)
      continue;
    if (op.variant == 0)
      sort.keys = true;
    else
      sort.position = op.dtype;
  }
}

SortCall SortTiler::begin(SortKernel kernel, bool produces, bool consumes) const {
  SortCall call;
  if (produces || consumes) {
    rt::Target limits = target;
    limits.narrowIndexLimit = wide ? 0 : target.narrowIndexLimit;
    static_cast<KernelCall &>(call) = abstract(tiled, limits);
    call.launch.sharedBytes = 0;
    call.note.bytesRead *= produces;
    call.note.bytesWritten *= consumes;
  } else {
    call.form.wide = wide;
    call.form.onCpu = tiled.tiling.onCpu;
    call.form.nodes = {{.op = {NodeKind::Sort, sort.key}}};
  }
  SortForm &own = call.form.sort.emplace(sort);
  own.kernel = kernel;
  own.produces = produces;
  own.consumes = consumes;
  own.rows = call.passed(rows);
  own.columns = call.passed(columns);
  return call;
}

void SortTiler::finish(SortCall call, int64_t blocks, const llvm::Twine &algorithm,
                       const llvm::Twine &work) {
  call.launch.grid = {static_cast<uint32_t>(blocks), 1, 1};
  call.note.schedule =
      llvm::formatv("{0} sort of {1} x {2}{3}", algorithm.str(), rows, columns, work.str());
  if (!call.sort().consumes)
    call.note.cut = "the next step of the sort needs the work of all its blocks";
  schedule.calls.push_back(std::move(call));
}

ArrayLayout SortTiler::allocate(DType dtype, int64_t elements) {
  ArrayLayout layout = arenaLayout(schedule.arenaBytes, dtype, {elements});
  schedule.arenaBytes += llvm::alignTo(layout.buffer.bytes, rt::kArenaAlignment);
  return layout;
}

void SortTiler::reach(int64_t elements) { wide |= elements >= target.narrowIndexLimit; }

int SortTiler::affordablePoints(int limit) const {
  return std::min(limit, powerBelow(std::min(kSpareInstructions / (burden.instructions + 1),
                                             kSpareRegisters / (burden.registers + 1))));
}

bool SortTiler::writesInPlace() const {
  const Nest &nest = tiled.space.nest;
  return llvm::any_of(nest.nodes, [&](const NestNode &node) {
    return node.op.kind == NodeKind::Load && nest.accesses(NodeKind::Store, node.number);
  });
}

} // namespace fusec::compiler
