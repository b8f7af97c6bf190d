// The members of Array, and its passage to and from memory that others can touch.
#include "fusec/array.h"

#include "compiler/api/call.h"
#include "compiler/api/fetch.h"
#include "compiler/api/flush.h"
#include "compiler/api/places.h"
#include "compiler/api/selection.h"
#include "compiler/api/tracer.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/creation.h"
#include "fusec/elementwise.h"
#include "fusec/interop.h"
#include "fusec/manipulation.h"
#include "fusec/sharding.h"
#include "runtime/core/shapes.h"

namespace fusec {

Index::Index(const Array &picks, Location here)
    : entry(std::make_shared<const Array>(picks)), location(here) {}

int Index::axes_named() const {
  if (const Array *picks = array())
    return picks->dtype() == DType::Bool ? picks->ndim() : 1;
  return std::holds_alternative<int64_t>(entry) || std::holds_alternative<Range>(entry) ? 1 : 0;
}

void Array::rebind(Array &other) noexcept {
  // No trace has captured a selection that has no shape.
  if (const Array former(handle_ ? handle_ : movedAway_.lock());
      former.handle_ && former.handle_ != other.handle_ && former.has_shape())
    ++former.handle().storage->rebindings;
  movedAway_.reset();
  handle_.swap(other.handle_);
}

const api::Handle &Array::handle() const {
  if (!handle_)
    api::fail("this Array holds nothing: it was never assigned, or was moved from.");
  return handle_->storage ? *handle_
                          : static_cast<const api::Selection &>(*handle_).resolve().handle();
}

const api::Selection *Array::selection() const {
  if (!handle_ || handle_->storage)
    return nullptr;
  const auto *selection = static_cast<const api::Selection *>(handle_.get());
  return selection->isResolved() ? nullptr : selection;
}

DType Array::dtype() const {
  if (const api::Selection *pending = selection())
    return pending->dtype;
  const auto &[storage, view] = handle();
  return view.showsPart() ? real_dtype(storage->dtype) : storage->dtype;
}

int Array::ndim() const {
  const api::Selection *pending = selection();
  return pending ? pending->rank : static_cast<int>(shape().size());
}

Device Array::device() const {
  const api::Selection *pending = selection();
  return pending ? pending->device : handle().storage->device;
}

const Shape &Array::shape() const { return handle().view.layout.shape; }
bool Array::has_shape() const { return selection() == nullptr; }
const Strides &Array::strides() const { return handle().view.layout.strides; }
int64_t Array::size() const { return fuse::elementCount(shape()); }
bool Array::is_weak() const { return ndim() == 0 && handle().storage->traits.weak; }

bool Array::is_writable() const {
  return !has_shape() ||
         (!handle().storage->traits.readOnly && !handle().view.has(api::ViewStep::Kind::Broadcast));
}

bool Array::is_shared() const { return has_shape() && handle().storage->isShared(); }

int64_t Array::shape(int axis, Location here) const {
  const api::Call call("shape", here);
  return shape()[api::checked(fuse::normalizeAxis(axis, ndim()))];
}

Array Array::operator()(std::span<const Index> indices) const {
  const api::Call call("index", indices.empty() ? Location() : indices.front().location);
  if (api::hasArrays(indices))
    return api::Places(*this, indices).read();
  const api::ViewStep step = api::selectBy(shape(), indices);
  api::checkElementAccess(shape(), step.shape);
  return api::applyStep(*this, step);
}

Array Array::real(Location here) const {
  const api::Call call("real", here);
  if (!is_complex(dtype()))
    return *this;
  return has_shape() ? api::applyStep(*this, api::partStep(shape(), 0)) : fusec::real(*this);
}

Array Array::imag(Location here) const {
  const api::Call call("imag", here);
  if (!has_shape() || (ndim() == 0 && !is_complex(dtype())))
    return fusec::imag(*this);
  return is_complex(dtype()) ? api::applyStep(*this, api::partStep(shape(), 1))
                             : broadcast_to(zeros({}, dtype(), device()), shape());
}

Scalar Array::item(Location here) const { return item(dtype(), here); }

Scalar Array::item(DType dtype, Location here) const {
  const api::Call call("item", here);
  if (size() != 1)
    api::fail("shape {} has {} elements, not one. Index it, or reduce it with any() or all().",
              fuse::shapeText(shape()), size());
  std::complex<double> widest;
  to_host(&widest, dtype);
  return Scalar::from_bytes(dtype, &widest);
}

Array::operator bool() const {
  const api::Call call("bool", Location());
  return item<bool>();
}

void Array::to_host(void *to, DType dtype, Location here) const {
  const api::Call call("to_host", here);
  if (handle().storage->isSharded()) {
    api::requireConcrete(*this);
    return mpi::gather(*this).to_host(to, dtype);
  }
  const DType own = this->dtype();
  if (dtype == own)
    return api::fetch(*this, handle().view.layout, to);
  if (const std::optional<fuse::Fault> fault = fuse::checkCast(own, dtype))
    api::fail(api::Cause::Type, "{}", fault->message);
  std::vector<std::byte> elements(rt::byteCount(own, shape()));
  api::fetch(*this, handle().view.layout, elements.data());
  for (int64_t i = 0, count = size(); i < count; ++i)
    api::elementAt(elements.data(), own, i)
        .astype(dtype)
        .to_bytes(static_cast<std::byte *>(to) + i * itemsize(dtype));
}

void *Array::data(Location here) const {
  const api::Call call("data", here);
  api::requireConcrete(*this);
  const auto &[storage, view] = handle();
  const api::BlockPtr block = api::blockOf(*storage);
  api::flushReaders(*storage);
  {
    const std::lock_guard lock(api::graphMutex());
    storage->share();
  }
  block->prepare(current_stream(device()), api::Access::Write);
  return size() == 0 ? block->first() : block->first() + view.layout.offset * itemsize(dtype());
}

Array borrow(void *data, const Shape &shape, DType dtype, BorrowOptions options, Location here) {
  const api::Call call("borrow", here);
  api::checkShape(shape);
  const api::Layout layout = {shape, options.strides.empty() ? rt::rowMajorStrides(shape)
                                                             : std::move(options.strides)};
  api::withPlace([&] { rt::addressSpan(dtype, shape, layout.strides); });
  if (!data && fuse::elementCount(shape) > 0)
    api::fail("the pointer for shape {} is null.", fuse::shapeText(shape));
  if (const DType part = real_dtype(dtype); rt::alignmentOf(data, itemsize(part)) < itemsize(part))
    api::fail("the address {} is not a multiple of {}, the size of {}.", data, itemsize(part),
              name(part));

  const Stream stream = options.stream ? *options.stream : current_stream();
  auto block = std::make_shared<api::Block>(data, dtype, shape, layout.strides, stream);
  Array array =
      api::makeArray(dtype, block, stream.device(), options.read_only || layout.mayOverlapItself());
  block->releaseWith(std::move(options.release));
  return array;
}

} // namespace fusec
