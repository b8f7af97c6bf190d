// From arrays to the slots of an executable, and from its results to arrays.
#include "compiler/api/launch.h"

#include "compiler/api/call.h"
#include "compiler/api/flush.h"
#include "compiler/api/recycled.h"
#include "compiler/api/tracer.h"
#include "runtime/core/shapes.h"

namespace fusec::api {

rt::Parameter Placed::parameter() const {
  return parameterFor(first, array->dtype(), array->shape(), array->strides());
}

void Placed::addLayoutTo(Key &key) const {
  key << array->strides() << rt::alignmentOf(first, rt::kVectorBytes);
}

bool Placed::overlaps(const Placed &other) const {
  auto range = [](const Placed &x) {
    return AddressRange::of(x.first, x.array->dtype(), x.array->shape(), x.array->strides());
  };
  return block->range().overlaps(other.block->range()) && range(*this).overlaps(range(other));
}

Few<Placed> place(std::span<const Array *const> arrays) {
  Few<Storage *> storages;
  storages.reserve(arrays.size());
  for (const Array *array : arrays) {
    requireConcrete(*array);
    storages.push_back(array->handle().storage.get());
  }
  Few<BlockPtr> blocks = blocksOf(storages);
  Few<Placed> placed;
  placed.reserve(arrays.size());
  for (size_t i = 0; i < arrays.size(); ++i) {
    const Array &array = *arrays[i];
    std::byte *first = blocks[i]->first();
    if (const int64_t offset = array.handle().view.layout.offset; offset != 0 && array.size() != 0)
      first += offset * itemsize(array.dtype());
    placed.push_back({&array, std::move(blocks[i]), first});
  }
  return placed;
}

void requireNoSpec(std::span<const Argument> arguments) {
  for (size_t i = 0; i < arguments.size(); ++i)
    if (std::holds_alternative<Spec>(arguments[i]))
      fail("argument {} is a Spec, which has no elements. Pass an array.", i);
}

Device deviceOf(std::span<const Argument> arguments, std::span<const Array> out) {
  std::optional<Device> device;
  for (const Argument &argument : arguments)
    if (const auto *array = std::get_if<Array>(&argument))
      joinDevice(device, *array);
  for (const Array &array : out)
    joinDevice(device, array);
  return device ? *device : default_device();
}

rt::Parameter expectedParameter(const Argument &argument) {
  if (const auto *number = std::get_if<Scalar>(&argument))
    return scalarParameter(defaultDType(*number));
  if (const auto *spec = std::get_if<Spec>(&argument)) {
    checkShape(spec->shape);
    return {spec->dtype, spec->shape, rt::rowMajorStrides(spec->shape)};
  }
  const auto &array = std::get<Array>(argument);
  const auto &[storage, view] = array.handle();
  // Memory that is yet to be allocated will be aligned as the null address is.
  uintptr_t address = view.layout.offset * itemsize(array.dtype());
  const std::lock_guard lock(graphMutex());
  if (const ValuePtr &home = storage->home())
    address += reinterpret_cast<uintptr_t>(home->block->first());
  return parameterFor(reinterpret_cast<void *>(address), array.dtype(), array.shape(),
                      array.strides());
}

Few<uint64_t> slotsFor(const rt::Plan &plan, std::span<const Placed> arrays,
                       std::span<const Scalar> scalars, const Stream &stream) {
  Few<uint64_t> slots(plan.parameters.size());
  auto nextArray = arrays.begin();
  auto nextScalar = scalars.begin();
  for (size_t i = 0; i < slots.size(); ++i) {
    if (plan.parameters[i].scalar) {
      slots[i] = (nextScalar++)->bits();
    } else {
      nextArray->block->prepare(stream, Access::Read);
      slots[i] = reinterpret_cast<uintptr_t>((nextArray++)->first);
    }
  }
  for (const Scalar scalar : scalars)
    rt::appendImaginaryPart(slots, scalar);
  return slots;
}

std::vector<Array> launch(const rt::Executable &executable, std::span<const Placed> arrays,
                          std::span<const Scalar> scalars) {
  const rt::Plan &plan = executable.plan();
  const Stream stream = current_stream(executable.device());
  const Few<uint64_t> slots = slotsFor(plan, arrays, scalars, stream);
  Few<const Placed *> placed(plan.parameters.size());
  auto nextArray = arrays.begin();
  for (size_t i = 0; i < placed.size(); ++i)
    placed[i] = plan.parameters[i].scalar ? nullptr : &*nextArray++;

  std::vector<Array> results;
  Few<void *> addresses(plan.results.size());
  results.reserve(plan.results.size());
  for (const rt::Result &result : plan.results) {
    if (result.into) {
      const Placed &written = *placed[*result.into];
      flushReaders(*written.array->handle().storage);
      written.block->prepare(stream, Access::Write);
      results.push_back(*written.array);
    } else {
      auto block = makeRecycled<Block>(result.dtype, result.shape, stream);
      addresses[results.size()] = block->first();
      results.push_back(makeArray(result.dtype, std::move(block), stream.device()));
    }
  }
  executable.run(slots, addresses, stream);
  return results;
}

} // namespace fusec::api
