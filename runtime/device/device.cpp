// Devices by name, each thread's default device and current streams, and events.
#include "fusec/device.h"

#include "fusec/settings.h"
#include "runtime/core/errors.h"
#include "runtime/core/log.h"
#include "runtime/cuda/cuda_backend.h"
#include "runtime/device/backend.h"
#include "runtime/device/faults.h"
#include "runtime/device/pool.h"
#include "runtime/host/host_backend.h"

#include <algorithm>
#include <charconv>
#include <mutex>
#include <utility>

namespace fusec {
namespace {

thread_local rt::Backend *scopedBackend = nullptr;
thread_local const StreamScope *innermostStreamScope = nullptr;

std::optional<int> gpuOrdinal(std::string_view name) {
  if (name == "cuda")
    return 0;
  constexpr std::string_view kPrefix = "cuda:";
  if (!name.starts_with(kPrefix))
    return std::nullopt;
  int ordinal = 0;
  const char *last = name.data() + name.size();
  const auto [end, error] = std::from_chars(name.data() + kPrefix.size(), last, ordinal);
  if (error != std::errc() || end != last || ordinal < 0)
    return std::nullopt;
  return ordinal;
}

rt::Backend &backendNamed(std::string_view name) {
  if (const std::optional<int> ordinal = gpuOrdinal(name))
    return rt::cudaBackend(*ordinal);
  std::string known = "cuda, cuda:N";
  for (rt::Backend *backend : rt::hostBackends()) {
    if (backend->name() == name)
      return *backend;
    known += ", " + backend->name();
  }
  rt::usageError("there is no device named '{}'. The devices are {}.", name, known);
}

Device bestDevice() {
  static const Device device = [] {
    if (gpu_count() > 0)
      return Device("cuda");
    rt::logInfo("no GPU ({}), so kernels run on 'cpu'", rt::whyNoGpu());
    return Device("cpu");
  }();
  return device;
}

} // namespace

rt::Backend::Backend(std::string name, const Target &target)
    : name_(std::move(name)), target_(target), pool_(std::make_unique<Pool>(*this)) {}

rt::Backend::~Backend() = default;

bool rt::Backend::isCapturingHere() { return isCapturing(current_stream(Device(*this)).handle()); }

rt::MappedFault rt::Backend::fault() {
  if (!faultOnHost_.load(std::memory_order_acquire)) {
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    if (!faultOnHost_) {
      const MappedFault mapped = mapFault();
      faultOnDevice_ = mapped.onDevice;
      faultOnHost_ = std::construct_at(mapped.onHost);
    }
  }
  return {faultOnHost_, faultOnDevice_};
}

std::optional<rt::Fault> rt::Backend::takeFault() {
  Fault *fault = faultOnHost_.load(std::memory_order_acquire);
  if (!fault)
    return std::nullopt;
  // Of several threads that wait at once, one reports.
  const std::atomic_ref raised(fault->raised);
  if (raised.load() == 0 || raised.exchange(0) == 0)
    return std::nullopt;
  Fault seen{.index = std::atomic_ref(fault->index), .extent = std::atomic_ref(fault->extent)};
  if (const std::atomic_ref claimed(fault->stray.claimed); claimed != 0) {
    seen.stray = fault->stray;
    claimed = 0;
  }
  return seen;
}

void rt::Backend::reportFault() {
  if (const std::optional<Fault> fault = takeFault())
    usageError("{}. An earlier operation on {} was given it as an index, so its result is not "
               "valid. Correct the indices, or clip them.",
               describe(*fault), name_);
}

Device::Device(std::string_view name) : backend_(&backendNamed(name)) {}

const std::string &Device::name() const { return backend_->name(); }

DeviceInfo Device::info() const {
  const rt::Target &target = backend_->target();
  const rt::Target room = rt::roomForOwnKernels(target);
  const bool likeGpu = target.kind == rt::TargetKind::Cuda || target.kind == rt::TargetKind::Sim;
  DeviceInfo info = backend_->info();
  info.max_group_size = room.maxBlockThreads;
  std::ranges::copy(rt::kMaxBlock, info.max_group_extents.begin());
  std::ranges::copy(rt::kMaxGrid, info.max_group_counts.begin());
  info.sub_group_size = rt::kWarpSize;
  info.shared_bytes = room.sharedBytes;
  // Every card from sm_70 on has both.
  info.has_float64 = info.has_atomics = true;
  info.has_clusters = likeGpu && target.maxClusterBlocks > 1;
  info.has_tile_copies = likeGpu && target.copiesTiles;
  return info;
}

int64_t Device::free_bytes() const { return backend_->freeBytes(); }

void Device::synchronize() const {
  backend_->waitForAll();
  backend_->reportFault();
}

int gpu_count() { return rt::cudaDeviceCount(); }

std::vector<Device> devices() {
  std::vector<Device> all;
  all.reserve(gpu_count() + rt::hostBackends().size());
  for (int ordinal = 0; ordinal < gpu_count(); ++ordinal)
    all.emplace_back(rt::cudaBackend(ordinal));
  for (rt::Backend *backend : rt::hostBackends())
    all.emplace_back(*backend);
  return all;
}

Device default_device() {
  if (scopedBackend)
    return Device(*scopedBackend);
  // Settings never change in place, so the name is looked up once for each version of them.
  thread_local const Settings *seen = nullptr;
  thread_local rt::Backend *chosen = nullptr;
  if (const Settings &now = settings(); seen != &now) {
    chosen = &(now.device.empty() ? bestDevice() : Device(now.device)).backend();
    seen = &now;
  }
  return Device(*chosen);
}

void set_default_device(Device device) {
  Settings wanted = settings();
  if (std::exchange(wanted.device, device.name()) != device.name())
    configure(wanted);
}

void synchronize() { default_device().synchronize(); }

DeviceScope::DeviceScope(Device device) : outer_(std::exchange(scopedBackend, &device.backend())) {}

DeviceScope::~DeviceScope() { scopedBackend = outer_; }

Stream::Stream(Device device) : Stream(device, nullptr) {
  owner_ = device.backend().createStream();
  handle_ = owner_.get();
}

Stream Stream::borrow(void *handle, Device device) {
  return {device, handle ? device.backend().borrowStream(handle) : nullptr};
}

bool Stream::is_idle() const { return device_.backend().isIdle(handle_); }

void Stream::synchronize() const {
  device_.backend().waitForStream(handle_);
  device_.backend().reportFault();
}

void Stream::wait(const Event &event) const {
  if (event.device_ == device_)
    device_.backend().orderAfter(handle_, event.handle_.get());
  else
    event.synchronize();
}

Stream current_stream(Device device) {
  for (const StreamScope *scope = innermostStreamScope; scope; scope = scope->outer_)
    if (scope->stream_.device() == device)
      return scope->stream_;
  return Stream::borrow(nullptr, device);
}

StreamScope::StreamScope(Stream stream)
    : stream_(std::move(stream)), outer_(std::exchange(innermostStreamScope, this)) {}

StreamScope::~StreamScope() { innermostStreamScope = outer_; }

Event::Event(const Stream &stream)
    : device_(stream.device()), handle_(device_.backend().recordEvent(stream.handle())) {}

void Event::synchronize() const {
  device_.backend().waitForEvent(handle_.get());
  device_.backend().reportFault();
}

double Event::seconds_since(const Event &start) const {
  if (start.device_ != device_)
    rt::usageError("seconds_since: the events are of {} and {}. Record both on one device.",
                   start.device_.name(), device_.name());
  start.synchronize();
  synchronize();
  return device_.backend().secondsBetween(start.handle_.get(), handle_.get());
}

} // namespace fusec
