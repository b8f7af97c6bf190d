// Outside a trace, a launch is a plan of one step whose parameters are the views themselves, and it
// needs no pass. In a trace, its operands are whole storages, so that a view is never copied.
#include "compiler/api/own/launch.h"

#include "compiler/api/call.h"
#include "compiler/api/flush.h"
#include "compiler/api/launch.h"
#include "compiler/api/recycled.h"
#include "compiler/api/tracer.h"
#include "fusec/creation.h"
#include "fusec/debug.h"
#include "runtime/core/shapes.h"

namespace fusec::api {
namespace {

/// Whether it is what `empty` gave, and so need not be filled. It needs graphMutex().
bool isUnwritten(const Value &value) {
  return !value.block && !value.inFlight && value.op.opcode == Opcode::Broadcast &&
         value.op.kind == kUnwritten;
}

void allocateIfUnwritten(Storage &storage) {
  auto qualifies = [&] {
    const std::lock_guard lock(graphMutex());
    return storage.traits.trace == 0 && isUnwritten(*storage.value());
  };
  if (!qualifies())
    return;
  auto block = makeRecycled<Block>(storage.dtype, storage.shape, current_stream(storage.device));
  std::vector<ValuePtr> dropped;
  const std::lock_guard lock(graphMutex());
  if (!isUnwritten(*storage.value()))
    return;
  dropped = storage.value()->settleIn(std::move(block));
  storage.settled();
}

class DirectLaunch {
public:
  DirectLaunch(std::span<const OwnOperand> operands, Device device)
      : operands_(operands), device_(device) {
    for (const OwnOperand &operand : operands)
      add(operand);
    placeArrays();
    // A scalar keeps its value, even if the kernel writes the element that it came from.
    for (size_t i = 0; i < operands.size(); ++i)
      if (operands[i].isScalar && placedAt(i) && mayChange(*placedAt(i))) {
        Array &scalar = arrays_[positions_[i]];
        scalar = copy(scalar);
        placeArrays();
      }
  }

  [[nodiscard]] ExecutablePtr executable(const std::shared_ptr<GridCall> &call) const {
    Key key;
    key << &device_.backend() << is_debugging() << 'K' << call->identity;
    for (size_t i = 0; i < operands_.size(); ++i) {
      key << operands_[i].dtype << operands_[i].written << positions_[i];
      if (const Placed *placed = placedAt(i))
        placed->addLayoutTo(key << placed->array->shape() << mayChange(*placed));
    }
    return executables().get(key,
                             [&] { return std::make_shared<rt::Executable>(plan(call), device_); });
  }

  void run(const rt::Executable &executable) const { launch(executable, placed_, scalars_); }

private:
  void add(const OwnOperand &operand) {
    const Array *array = operand.value.array();
    const ValuePtr scalar = array && operand.isScalar ? readAs(*array, operand.dtype) : nullptr;
    if (!array || (scalar && scalar->isNumber())) {
      scalars_.push_back(array ? numberOf(*scalar) : *operand.value.number());
      positions_.push_back(-1);
      return;
    }
    if (operand.written)
      allocateIfUnwritten(*array->handle().storage);
    positions_.push_back(static_cast<int>(arrays_.size()));
    arrays_.push_back(array->dtype() == operand.dtype ? *array : makeArray(scalar, device_));
  }

  void placeArrays() {
    Few<const Array *> pointers;
    for (const Array &array : arrays_)
      pointers.push_back(&array);
    placed_ = place(pointers);
  }

  [[nodiscard]] const Placed *placedAt(size_t operand) const {
    return positions_[operand] < 0 ? nullptr : &placed_[positions_[operand]];
  }

  [[nodiscard]] bool mayChange(const Placed &placed) const {
    for (size_t i = 0; i < operands_.size(); ++i)
      if (operands_[i].written && (placedAt(i) == &placed || placedAt(i)->overlaps(placed)))
        return true;
    return false;
  }

  [[nodiscard]] std::shared_ptr<const rt::Plan> plan(const std::shared_ptr<GridCall> &call) const {
    const rt::Target &target = rt::targetOf(device_);
    auto made = std::make_shared<rt::Plan>(rt::Plan{call->name, target.kind, target.arch});
    std::vector<compiler::Located> located;
    for (int i = 0; i < std::ssize(operands_); ++i) {
      const auto &[value, dtype, isScalar, written] = operands_[i];
      const Placed *placed = placedAt(i);
      const rt::Parameter &parameter =
          made->parameters.emplace_back(placed ? placed->parameter() : scalarParameter(dtype));
      located.push_back({dtype, parameter.shape, parameter.strides, rt::ScalarArgument{i},
                         parameter.alignment, placed && mayChange(*placed)});
      if (!placed)
        continue;
      const rt::AddressSpan span = rt::addressSpan(dtype, parameter.shape, parameter.strides);
      located.back().where =
          rt::Pointer{{rt::Space::Argument, i, span.begin, span.bytes(), dtype}, 0, written};
      if (written)
        made->results.push_back({dtype, parameter.shape, i});
    }
    device_.backend().expectKernels();
    run_job([made, call, located, &target, debug = is_debugging()] {
      made->steps.push_back(call->stepIn(*made, located, target, debug));
    });
    return made;
  }

  std::span<const OwnOperand> operands_;
  Device device_;
  /// For each operand, its position among the arrays, or -1 for a number.
  Few<int> positions_;
  Few<Array> arrays_;
  Few<Placed> placed_;
  Few<Scalar> scalars_;
};

/// The view of `x` as it would be if its storage were row-major.
compiler::Use useOf(const Array &x, int operand, bool written) {
  const auto &[storage, given] = x.handle();
  std::optional<View> view = *rowMajorView(storage->shape);
  for (const ViewStep &step : given.chain) {
    Tracer::current()->freeze(step.shifts);
    view = view->then(step, storage->shape);
    if (!view)
      fail("an argument is a reshape of an array with unusual strides, which a trace cannot "
           "follow. Pass it to the jit function as an argument.");
  }
  Strides strides = view->layout.strides;
  for (int64_t &stride : strides)
    stride *= itemsize(x.dtype());
  return {operand,   written, x.dtype(),
          x.shape(), strides, view->layout.offset * itemsize(x.dtype())};
}

/// The pipeline cannot pass on what it computes by value, so the number of a loop's turn stays as
/// it is. A narrower parameter reads its low bytes.
ValuePtr scalarIn(const OwnOperand &operand) {
  const Array *array = operand.value.array();
  if (array && array->dtype() == DType::Int64 && is_integer(operand.dtype))
    if (ValuePtr value = read(*array); !value->onHost && !value->isNumber())
      return value;
  return readAs(operand.value, operand.dtype);
}

void traceLaunch(const std::shared_ptr<GridCall> &call, std::span<const OwnOperand> operands) {
  std::vector<StoragePtr> storages;
  auto positionOf = [&](const OwnOperand &operand) {
    const StoragePtr &storage = operand.value.array()->handle().storage;
    const auto position = std::ranges::find(storages, storage) - storages.begin();
    if (position == std::ssize(storages))
      storages.push_back(storage);
    return static_cast<int>(position);
  };
  for (const OwnOperand &operand : operands)
    if (operand.written)
      positionOf(operand);
  const int64_t written = std::ssize(storages);
  if (written == 0)
    fail("the kernel writes no array, so a traced program would drop it. Launch it outside.");
  for (const OwnOperand &operand : operands)
    if (!operand.isScalar)
      positionOf(operand);

  std::vector<ValuePtr> values;
  for (const StoragePtr &storage : storages) {
    ValuePtr value = read(wholeOf(storage));
    if (std::ssize(values) < written && isUnwritten(*value))
      value =
          makeValue({.opcode = Opcode::Empty, .dtype = value->dtype(), .shape = value->shape()});
    values.push_back(std::move(value));
  }
  Key identity;
  for (const OwnOperand &operand : operands) {
    const compiler::Use &use = call->uses.emplace_back(
        operand.isScalar ? compiler::Use{static_cast<int>(values.size()), false, operand.dtype}
                         : useOf(*operand.value.array(), positionOf(operand), operand.written));
    identity << use.operand << use.written << use.dtype << use.shape << use.strides << use.offset;
    if (operand.isScalar)
      values.push_back(scalarIn(operand));
  }
  call->identity += identity.bytes();

  const int64_t scalars = std::ssize(values) - std::ssize(storages);
  const ValuePtr launched = makeValue(
      {.opcode = Opcode::Launch, .numbers = {written, scalars}, .call = call}, std::move(values));
  for (int64_t i = 0; i < written; ++i)
    write(wholeOf(storages[i]), makeValue({.opcode = Opcode::Member,
                                           .dtype = storages[i]->dtype,
                                           .shape = storages[i]->shape,
                                           .numbers = {i}},
                                          {launched}));
}

} // namespace

GridCall::GridCall(std::string kernelName, uint64_t kernel, Grid grid, int64_t sharedBytes)
    : grid_(std::move(grid)), sharedBytes_(sharedBytes) {
  name = std::move(kernelName);
  file = Call::line().file;
  line = Call::line().line;
  Key key;
  // A fault names the line of the launch.
  key << kernel << grid_.range << grid_.group << sharedBytes << file << line;
  identity = key.bytes();
}

uint64_t GridCall::newKernelNumber() {
  static std::atomic<uint64_t> count = 0;
  return ++count;
}

void GridCall::place(rt::Launch &launch) const {
  launch.grid = grid_.groups;
  launch.block = grid_.group;
  launch.sharedBytes += static_cast<uint32_t>(sharedBytes_);
}

void launchOwn(const std::shared_ptr<GridCall> &call, std::span<const OwnOperand> operands,
               Device device) {
  if (Tracer::current())
    return traceLaunch(call, operands);
  const DirectLaunch direct(operands, device);
  direct.run(*direct.executable(call));
}

ExecutablePtr executableOf(const std::shared_ptr<GridCall> &call,
                           std::span<const OwnOperand> operands, Device device) {
  return DirectLaunch(operands, device).executable(call);
}

} // namespace fusec::api
