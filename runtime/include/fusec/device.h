// Devices, and the streams and events that order work on them. All may be used from any thread.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace fusec {
namespace rt {
class Backend;
} // namespace rt

struct DeviceInfo {
  /// Such as "NVIDIA H100 80GB HBM3".
  std::string model;
  /// Such as "sm_90"; empty on `cpu` and `reference`.
  std::string arch;
  int multiprocessors = 0;
  int64_t memory_bytes = 0;
  /// The newest CUDA version that the driver supports, such as "12.8"; empty off the GPU.
  std::string driver;

  // What kernels of your own can ask of it.

  /// Threads in a group, in all and along x, y and z. A kernel may allow fewer.
  int max_group_size = 0;
  std::array<int64_t, 3> max_group_extents{};
  std::array<int64_t, 3> max_group_counts{};
  int sub_group_size = 0;
  /// For one group.
  int64_t shared_bytes = 0;
  bool has_float64 = false;
  /// On integers and floats of 32 and 64 bits.
  bool has_atomics = false;
  bool has_clusters = false;
  /// TMA.
  bool has_tile_copies = false;
};

/// A handle, as cheap as a pointer, on a device that lives as long as the process.
class Device {
public:
  /// "cuda" (which is "cuda:0"), "cuda:N", "cpu", "sim", "sim-tiny" or "reference".
  explicit Device(std::string_view name);
  /// For fusec's own libraries.
  explicit Device(rt::Backend &backend) : backend_(&backend) {}

  [[nodiscard]] const std::string &name() const;
  [[nodiscard]] DeviceInfo info() const;
  /// The memory that no process holds now. On a GPU, this makes the context.
  [[nodiscard]] int64_t free_bytes() const;
  /// Waits for all the work that has been enqueued, on every stream. Like every wait, and every
  /// copy to the host, it throws if a kernel has met an index out of range since the last one.
  void synchronize() const;

  /// For fusec's own libraries.
  [[nodiscard]] rt::Backend &backend() const { return *backend_; }

  bool operator==(const Device &) const = default;

private:
  rt::Backend *backend_;
};

/// Zero if there is no working NVIDIA driver. This starts CUDA.
int gpu_count();
/// Every device of this machine, GPUs first. This starts CUDA.
std::vector<Device> devices();

/// That of this thread's innermost DeviceScope; else the one that the settings name; else `cuda`
/// if there is a GPU; else a device that runs on the host.
Device default_device();
/// Names `device` in the settings, for all threads.
void set_default_device(Device device);

/// Makes a device the default on this thread while it lives.
class DeviceScope {
public:
  explicit DeviceScope(Device device);
  ~DeviceScope();
  DeviceScope(const DeviceScope &) = delete;
  DeviceScope &operator=(const DeviceScope &) = delete;

private:
  rt::Backend *outer_;
};

class Event;

/// A queue of work on a device; copies of it are the same queue. Devices that run on the host
/// finish each piece of work as it is enqueued.
class Stream {
public:
  /// A new stream. Its work is ordered against the default stream's, but not against others'.
  explicit Stream(Device device);
  /// Wraps a CUstream or cudaStream_t of the device's primary context, which the caller keeps alive
  /// while work is enqueued through it, and until each array that it has worked on is dropped or
  /// written on another stream. Null is the default stream.
  static Stream borrow(void *handle, Device device = default_device());

  [[nodiscard]] Device device() const { return device_; }
  /// The CUstream.
  [[nodiscard]] void *handle() const { return handle_; }

  void synchronize() const;
  /// Whether `synchronize` would return, or throw, at once.
  [[nodiscard]] bool is_idle() const;
  /// Holds back later work on this stream until `event` has happened.
  void wait(const Event &event) const;

  bool operator==(const Stream &other) const {
    return device_ == other.device_ && handle_ == other.handle_;
  }

private:
  Stream(Device device, void *handle) : device_(device), handle_(handle) {}

  Device device_;
  void *handle_;
  std::shared_ptr<void> owner_;
};

/// That of this thread's innermost StreamScope for `device`, or else its default stream.
Stream current_stream(Device device = default_device());

/// Sends this thread's work for the stream's device to that stream while it lives.
class StreamScope {
public:
  explicit StreamScope(Stream stream);
  ~StreamScope();
  StreamScope(const StreamScope &) = delete;
  StreamScope &operator=(const StreamScope &) = delete;

private:
  friend Stream current_stream(Device device);

  Stream stream_;
  const StreamScope *outer_;
};

/// The moment at which a stream finishes the work that it held when the Event was made.
class Event {
public:
  explicit Event(const Stream &stream = current_stream());

  void synchronize() const;
  /// Waits for both events, which must be of one device.
  [[nodiscard]] double seconds_since(const Event &start) const;

private:
  friend class Stream;

  Device device_;
  std::shared_ptr<void> handle_;
};

/// Waits for all the work that has been enqueued on the default device.
void synchronize();

} // namespace fusec
