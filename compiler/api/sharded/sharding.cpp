// Making sharded arrays, and taking them apart.
#include "fusec/sharding.h"

#include "compiler/api/cache.h"
#include "compiler/api/call.h"
#include "compiler/api/flush.h"
#include "compiler/api/sharded/agreement.h"
#include "compiler/api/sharded/splits.h"
#include "compiler/api/sharded/traffic.h"
#include "compiler/api/tracer.h"
#include "compiler/partition/rows.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/creation.h"
#include "fusec/manipulation.h"
#include "runtime/core/shapes.h"
#include "runtime/mpi/communicator.h"

#include <numeric>
#include <set>

namespace fusec {
namespace {

using api::fail;

/// Equal divisions are one object, which lasts, so that its address can stand for it.
compiler::Split splitOver(rt::Communicator &ranks, std::vector<int64_t> bounds = {}) {
  static auto &mutex = *new std::mutex;
  static auto &divisions = *new std::set<compiler::Division>;
  const std::lock_guard lock(mutex);
  return {&*divisions.insert({&ranks, ranks.size(), std::move(bounds)}).first};
}

void requireUntraced() {
  if (api::Tracer::current())
    fail("cannot be traced. Shard the array outside the function, and pass it in.");
}

void requireRows(const Array &x) {
  if (x.ndim() == 0)
    fail("an array of shape () has no first axis to split.");
}

/// The first row of each rank, and then the sum of all their rows.
std::vector<int64_t> boundsFor(int64_t rows, rt::Communicator &ranks) {
  std::vector<int64_t> bounds(ranks.size() + 1);
  bounds[ranks.rank() + 1] = rows;
  api::uniteBits(ranks, std::as_writable_bytes(std::span(bounds)));
  std::partial_sum(bounds.begin(), bounds.end(), bounds.begin());
  return bounds;
}

/// A sharded array's memory is never written, so it cannot be an ordinary array's too.
api::BlockPtr copyOf(api::Block &source, DType dtype, Device device) {
  const Stream stream = current_stream(device);
  const Shape &shape = source.whole()->layout.shape;
  auto block = std::make_shared<api::Block>(dtype, shape, stream);
  source.prepare(stream, api::Access::Read);
  if (const int64_t bytes = rt::byteCount(dtype, shape))
    copy_on_device(block->first(), source.first(), bytes, stream);
  return block;
}

} // namespace

Array detail::shard(const Array &x, rt::Communicator &ranks, Location here) {
  const api::Call call("shard", here);
  requireUntraced();
  requireRows(x);
  return api::makeArray(api::placed(api::read(x), splitOver(ranks)), x.device());
}

Array detail::fromLocal(const Array &part, rt::Communicator &ranks, Location here) {
  const api::Call call("from_local", here);
  requireUntraced();
  Shape shape = part.shape();
  api::Key type;
  type << part.dtype() << mpi::shard_of(part).has_value() << shape.size()
       << std::span(shape).subspan(shape.empty() ? 0 : 1);
  if (!api::agreeOnCall(ranks, "from_local", type.bytes()))
    fail("the ranks' parts differ in dtype, or in an axis after the first. This one is {} of shape "
         "{}.",
         name(part.dtype()), fuse::shapeText(shape));
  requireRows(part);
  if (mpi::shard_of(part))
    fail("the part is itself sharded. To get a rank's rows of it, use mpi.local.");

  std::vector<int64_t> bounds = boundsFor(shape.front(), ranks);
  shape.front() = bounds.back();
  if (bounds.back() == 0)
    bounds.clear();
  const api::ValuePtr whole = api::makeValue(
      {.dtype = part.dtype(), .shape = shape, .split = splitOver(ranks, std::move(bounds))});
  const Array dense = copy(part);
  whole->settleIn(api::blockOf(*dense.handle().storage));
  return api::makeArray(whole, part.device());
}

Array detail::shardLike(const Array &x, const Array &model) {
  if (!model.has_shape() || !model.handle().storage->isSharded() || api::Tracer::current() ||
      x.shape() != model.shape())
    return x;
  const compiler::Split split = api::read(model)->op.split;
  return split ? api::makeArray(api::placed(api::read(x), split), x.device()) : x;
}

void detail::requireDevicePointers(const rt::Communicator &ranks, Location here) {
  const api::Call call("require_device_pointers", here);
  if (!ranks.takesDevicePointers())
    fail("this MPI does not take pointers to a GPU's memory, on one rank at least. Use one that is "
         "built for CUDA; or if this is, set FUSEC_MPI_DIRECT=on.");
}

bool detail::takesDevicePointers(const rt::Communicator &ranks) {
  return ranks.takesDevicePointers();
}

namespace mpi {

std::optional<Shard> shard_of(const Array &x, Location here) {
  const api::Call call("shard_of", here);
  api::requireConcrete(x);
  const compiler::Split split = api::read(x)->op.split;
  if (!split)
    return std::nullopt;
  const auto [begin, end] =
      split.division->rowsOf(split.division->communicator->rank(), x.shape()[split.axis]);
  return Shard{split.axis, begin, end};
}

Array gather(const Array &x, Location here) {
  const api::Call call("gather", here);
  const Array whole = api::makeArray(api::placed(api::read(x)), x.device());
  eval(whole);
  return whole;
}

Array local(const Array &x, Location here) {
  const api::Call call("local", here);
  const std::optional<Shard> own = shard_of(x);
  if (!own)
    fail("the array is not sharded: every rank has all of it.");
  const api::ValuePtr value = api::read(x);
  api::flush({&value, 1}, x.device());
  const Array rows =
      api::makeArray(x.dtype(), copyOf(*value->block, x.dtype(), x.device()), x.device());
  std::vector<int> order(x.ndim());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin(), order.begin() + 1, order.begin() + own->axis + 1);
  return permute_dims(rows, order);
}

void *ready(const Array &x, Location here) {
  const api::Call call("ready", here);
  if (!rt::isRowMajor(x.shape(), x.strides()))
    fail("MPI takes elements that are next to each other, and this view's are not. Pass a copy().");
  void *first = x.data();
  current_stream(x.device()).synchronize();
  return first;
}

Traffic traffic() {
  Traffic now;
  api::countTraffic([&](const Traffic &counts) { now = counts; });
  return now;
}

} // namespace mpi
} // namespace fusec
