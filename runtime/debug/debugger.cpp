// A NaN is new if its bytes were not there before the step. So that none is left from another run,
// fresh memory starts as zeros.
#include "runtime/debug/watcher.h"

#include "fusec/scalar.h"
#include "runtime/core/errors.h"
#include "runtime/core/shapes.h"
#include "runtime/core/steps.h"
#include "runtime/device/faults.h"
#include "runtime/device/regions.h"

#include <cmath>
#include <cstring>

namespace fusec::rt {
namespace {

using Bytes = std::vector<std::byte>;

std::string nameOf(const Step &step, const Frame &frame) {
  const auto *launch = std::get_if<Launch>(&step.work);
  std::string text =
      launch ? describe(frame.plan.kernels[launch->kernel]->name, *launch) : "a matrix product";
  if (!step.note.lines.empty())
    text += fmt::format(", from {}", fmt::join(step.note.lines, ", "));
  return text;
}

Bytes contentsOf(const Pointer &pointer, const Frame &frame, const Stream &stream) {
  Bytes bytes(pointer.buffer.bytes);
  const uint64_t begin = bufferRange(pointer, frame(pointer)).begin;
  frame.backend.copy(CopyKind::ToHost, bytes.data(), reinterpret_cast<void *>(begin),
                     pointer.buffer.bytes, stream.handle());
  return bytes;
}

/// Counts real elements, so a complex one is two.
std::optional<size_t> firstNewNan(DType dtype, const Bytes &before, const Bytes &after) {
  const size_t size = itemsize(dtype);
  for (size_t at = 0; at + size <= after.size(); at += size)
    if (std::memcmp(&before[at], &after[at], size) != 0 &&
        std::isnan(Scalar::from_bytes(dtype, &after[at]).as<double>()))
      return at / size;
  return std::nullopt;
}

} // namespace

void blameForFault(const Step &step, const Frame &frame) {
  const std::optional<Fault> fault = frame.backend.takeFault();
  if (!fault)
    return;
  const StrayAccess &stray = fault->stray;
  const auto *launch = std::get_if<Launch>(&step.work);
  if (stray.claimed == 0 || !launch || stray.site < 0 || stray.site >= std::ssize(launch->sites))
    usageError("{}, in {}. Correct the indices, or clip them.", describe(*fault),
               nameOf(step, frame));
  usageError("{}{} of {}, in block ({}), thread ({}) of {}. The access was skipped.",
             placeOf(*launch, stray.site, stray.line), describe(*fault),
             launch->sites[stray.site].array, fmt::join(stray.block, ", "),
             fmt::join(stray.thread, ", "), nameOf(step, frame));
}

void Debugger::start(const Frame &frame, const Stream &stream) const {
  // What earlier work did wrong is not this run's fault.
  stream.synchronize();
  if (!stopsAtNan_)
    return;
  const auto clear = [&](void *memory, int64_t bytes) {
    if (bytes > 0)
      frame.backend.copy(CopyKind::ToDevice, memory, Bytes(bytes).data(), bytes, stream.handle());
  };
  clear(frame.arena, frame.plan.arenaBytes);
  for (size_t index = 0; index < frame.results.size(); ++index)
    if (const Result &result = frame.plan.results[index]; !result.into)
      clear(frame.results[index], byteCount(result.dtype, result.shape));
}

void Debugger::watch(const Step &step, const Frame &frame, const Stream &stream,
                     const std::function<void()> &enqueue) {
  std::vector<std::pair<Pointer, Bytes>> written;
  if (stopsAtNan_)
    for (const Pointer &pointer : pointersOf(step))
      if (pointer.written && pointer.buffer.bytes > 0 && is_float(real_dtype(pointer.buffer.dtype)))
        written.emplace_back(pointer, contentsOf(pointer, frame, stream));

  enqueue();
  try {
    frame.backend.waitForStream(stream.handle());
  } catch (const Error &error) {
    deviceError("{} has failed: {}", nameOf(step, frame), error.what());
  }
  blameForFault(step, frame);

  for (const auto &[pointer, before] : written) {
    const DType dtype = real_dtype(pointer.buffer.dtype);
    if (const auto position = firstNewNan(dtype, before, contentsOf(pointer, frame, stream)))
      usageError("the first NaN is element {} of {} {} values that were written by {}. It "
                 "computes: {}.",
                 *position, before.size() / itemsize(dtype), name(dtype), nameOf(step, frame),
                 step.note.computes);
  }
}

} // namespace fusec::rt
