// Moving a call's arrays to and from the device, and timing it with the device's events.

#include "tools/fusec/call.h"

#include "runtime/core/shapes.h"
#include "runtime/device/backend.h"
#include "runtime/explain/explain.h"

#include <algorithm>
#include <bit>
#include <functional>

namespace fusec::cli {
namespace {

/// Repeats `pattern` to the end of `memory`.
void fill(const Allocation &memory, std::span<const std::byte> pattern, const Stream &stream) {
  auto *const start = static_cast<std::byte *>(memory.data());
  copy_to_device(start, pattern.data(), std::min(std::ssize(pattern), memory.bytes()), stream);
  for (int64_t done = std::ssize(pattern); done < memory.bytes(); done *= 2)
    copy_on_device(start + done, start, std::min(done, memory.bytes() - done), stream);
}

double medianSeconds(const std::function<void()> &enqueue, const Stream &stream) {
  constexpr double kBatchSeconds = 0.01;
  constexpr double kBudgetSeconds = 2;
  constexpr size_t kFewestBatches = 3;
  constexpr size_t kMostBatches = 21;
  constexpr double kLongestBatch = 1000;

  const auto secondsOf = [&](int calls) {
    const Event start(stream);
    for (int i = 0; i < calls; ++i)
      enqueue();
    return Event(stream).seconds_since(start);
  };
  // The first call loads the kernels and fills the pool.
  secondsOf(1);
  const int calls = static_cast<int>(std::clamp(kBatchSeconds / secondsOf(1), 1.0, kLongestBatch));
  std::vector<double> batches;
  double spent = 0;
  while (batches.size() < (spent < kBudgetSeconds ? kMostBatches : kFewestBatches))
    spent += batches.emplace_back(secondsOf(calls));
  std::ranges::sort(batches);
  return batches[batches.size() / 2] / calls;
}

} // namespace

Call::Call(Program program, const std::vector<Input> &inputs, Device device)
    : program_(std::move(program)), stream_(current_stream(device)) {
  for (const Input &input : inputs) {
    if (const auto *array = std::get_if<rt::HostArray>(&input)) {
      arguments_.emplace_back(allocate(array->dtype, array->shape));
      fill(memory_.back(), array->data, stream_);
    } else {
      arguments_.emplace_back(std::get<Scalar>(input));
    }
  }
  for (const Program::Result &result : program_.results())
    results_.push_back(result.into ? std::get<Program::View>(arguments_[*result.into])
                                   : outputs_.emplace_back(allocate(result.dtype, result.shape)));
}

Program::View Call::allocate(DType dtype, const Shape &shape) {
  return {memory_.emplace_back(rt::byteCount(dtype, shape), stream_).data(), dtype, shape};
}

Explanation Call::explain() const {
  std::vector<uint64_t> slots, imaginary;
  for (size_t i = 0; i < arguments_.size(); ++i) {
    if (const auto *view = std::get_if<Program::View>(&arguments_[i])) {
      slots.push_back(reinterpret_cast<uint64_t>(view->data));
      continue;
    }
    const Scalar scalar =
        std::get<Scalar>(arguments_[i]).astype(program_.plan()->parameters[i].dtype);
    slots.push_back(scalar.bits());
    rt::appendImaginaryPart(imaginary, scalar);
  }
  slots.insert(slots.end(), imaginary.begin(), imaginary.end());
  return rt::explain(program_, rt::observe(*program_.executable(stream_.device()), slots));
}

void Call::enqueue() const { program_.run(arguments_, outputs_, stream_); }

std::vector<rt::HostArray> Call::results() const {
  stream_.synchronize();
  std::vector<rt::HostArray> arrays;
  for (const Program::View &view : results_) {
    std::vector<std::byte> data(rt::byteCount(view.dtype, view.shape));
    copy_to_host(data.data(), view.data, std::ssize(data), stream_);
    arrays.push_back({view.dtype, view.shape, std::move(data)});
  }
  return arrays;
}

int64_t Call::bytes() const {
  int64_t total = 0;
  for (const Program::Argument &argument : arguments_)
    if (const auto *view = std::get_if<Program::View>(&argument))
      total += rt::byteCount(view->dtype, view->shape);
  for (const Program::View &view : results_)
    total += rt::byteCount(view.dtype, view.shape);
  return total;
}

double Call::measureSeconds() const {
  return medianSeconds([this] { enqueue(); }, stream_);
}

double measureCopyBandwidth(Device device) {
  const int64_t most = device.backend().isHost() ? int64_t{1} << 27 : int64_t{1} << 30;
  // Memory that is all zeros takes less power to move, and would flatter the copy.
  std::vector<uint32_t> noise(int64_t{1} << 20);
  uint32_t state = 1;
  std::ranges::generate(noise, [&] { return state = state * 1664525 + 1013904223; });
  const int64_t bytes = std::min(
      most, static_cast<int64_t>(std::bit_floor<uint64_t>(device.info().memory_bytes / 8)));

  const Stream stream = current_stream(device);
  const Allocation from(bytes, stream);
  const Allocation to(bytes, stream);
  fill(from, std::as_bytes(std::span(noise)), stream);
  return 2 * static_cast<double>(bytes) /
         medianSeconds([&] { copy_on_device(to.data(), from.data(), bytes, stream); }, stream);
}

} // namespace fusec::cli
