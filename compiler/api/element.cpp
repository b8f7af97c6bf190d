// An element that was copied from an array is still in that array, or is a known number. So it can
// be read, and taken out of shared memory, with no kernel.
#include "compiler/api/element.h"

#include "compiler/api/fetch.h"
#include "compiler/api/flush.h"
#include "compiler/api/tracer.h"
#include "runtime/core/shapes.h"

#include <numeric>

namespace fusec::api {
namespace {

struct Origin {
  ValuePtr value;
  std::vector<int64_t> index;
};

std::vector<int64_t> reshapedIndex(const Origin &at, const Shape &source) {
  const Strides strides = rt::rowMajorStrides(at.value->shape());
  int64_t flat = std::inner_product(strides.begin(), strides.end(), at.index.begin(), int64_t{0});
  std::vector<int64_t> index(source.size());
  for (size_t axis = source.size(); axis-- > 0; flat /= source[axis])
    index[axis] = flat % source[axis];
  return index;
}

/// Where the element comes from, if its value only moves elements. It needs graphMutex().
std::optional<Origin> stepBack(const Origin &at) {
  const Value &value = *at.value;
  if (value.operands.size() != 1)
    return std::nullopt;
  const Shape &source = value.operands[0]->shape();
  Origin from = {value.operands[0], std::vector<int64_t>(source.size())};
  if (value.isAlias() || value.op.opcode == Opcode::Reshape) {
    from.index = reshapedIndex(at, source);
  } else if (value.op.opcode == Opcode::Slice) {
    for (size_t axis = 0; axis < source.size(); ++axis)
      from.index[axis] =
          value.op.numbers[2 * axis] + value.op.numbers[2 * axis + 1] * at.index[axis];
  } else if (value.op.opcode == Opcode::Transpose) {
    for (size_t axis = 0; axis < source.size(); ++axis)
      from.index[value.op.numbers[axis]] = at.index[axis];
  } else if (value.op.opcode == Opcode::Broadcast) {
    for (size_t axis = 0; axis < source.size(); ++axis)
      from.index[axis] = at.index[at.index.size() - source.size() + axis] % source[axis];
  } else {
    return std::nullopt;
  }
  return from;
}

} // namespace

std::optional<Scalar> peek(const Array &x) {
  // `whole` keeps every origin alive, so that none is destroyed under the lock.
  const ValuePtr whole = read(x);
  Origin origin = {whole, std::vector<int64_t>(x.ndim())};
  StoragePtr owner;
  BlockPtr block;
  {
    const std::lock_guard lock(graphMutex());
    while (std::optional<Origin> earlier = stepBack(origin)) {
      if (Tracer *tracer = Tracer::current())
        tracer->freeze(origin.value->shifts);
      origin = std::move(*earlier);
    }
    block = origin.value->block;
    if (!block && origin.value->owner)
      owner = origin.value->owner->weak_from_this().lock();
  }
  if (origin.value->isNumber())
    return numberOf(*origin.value);
  if (Tracer::current() || origin.value->op.split || (!block && !owner))
    return std::nullopt;
  if (!block) {
    // The array's other elements are likely to be read next.
    flush({&owner, 1});
    const std::lock_guard lock(graphMutex());
    block = origin.value->block;
  }
  if (!block)
    return std::nullopt;
  const int64_t offset = std::inner_product(origin.index.begin(), origin.index.end(),
                                            block->strides().begin(), int64_t{0});
  std::complex<double> widest;
  copy_to_host(&widest, block->first() + offset * itemsize(x.dtype()), itemsize(x.dtype()),
               readyToFetch(*block, x.device()));
  return Scalar::from_bytes(x.dtype(), &widest);
}

Array copySharedElement(const Array &x) {
  const BlockPtr source = blockOf(*x.handle().storage);
  const Stream stream = current_stream(x.device());
  source->prepare(stream, Access::Read);
  auto block = std::make_shared<Block>(x.dtype(), x.shape(), stream);
  const int bytes = itemsize(x.dtype());
  copy_on_device(block->first(), source->first() + x.handle().view.layout.offset * bytes, bytes,
                 stream);
  return makeArray(x.dtype(), std::move(block), x.device());
}

} // namespace fusec::api
