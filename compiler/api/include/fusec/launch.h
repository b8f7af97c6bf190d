// What a launch of your own kernel takes: a geometry, and arguments.
#pragma once

#include "fusec/array.h"

#include <array>
#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace fusec {

/// Along x, y and z. Neighbouring threads differ in x, which therefore suits an array's last axis.
struct Extents {
  Extents(int64_t x) : along{x, 1, 1}, rank(1) {}
  Extents(int64_t x, int64_t y) : along{x, y, 1}, rank(2) {}
  Extents(int64_t x, int64_t y, int64_t z) : along{x, y, z}, rank(3) {}

  bool operator==(const Extents &) const = default;

  std::array<int64_t, 3> along;
  int rank;
};

/// An extent of 0 launches nothing.
struct Geometry {
  /// Threads, or groups of them.
  Extents count;
  bool counts_groups = false;
  /// The threads of a group, which CUDA calls a block.
  std::optional<Extents> group;
  /// For a CudaKernel's `extern __shared__` array.
  int64_t shared_bytes = 0;
  Location location;

  [[nodiscard]] Geometry with_shared_bytes(int64_t bytes) const {
    return {count, counts_groups, group, bytes, location};
  }
};

/// A thread for each point of the range, in groups of up to 256.
inline Geometry by_range(Extents range, Location here = Location::current()) {
  return {range, false, std::nullopt, 0, here};
}
inline Geometry by_range(Extents range, Extents group, Location here = Location::current()) {
  return {range, false, group, 0, here};
}
inline Geometry by_groups(Extents groups, Extents group, Location here = Location::current()) {
  return {groups, true, group, 0, here};
}

class KernelArgument;

/// An object that stands for some arguments, which it chooses for the device of the launch.
template <class T>
concept ExpandsToArguments = requires(const T &object, Device device) {
  { object.kernel_arguments(device) } -> std::same_as<std::vector<KernelArgument>>;
};

/// An array, a number, a struct, or such an object.
class KernelArgument {
public:
  // These three are for fusec's own libraries.

  /// A struct that is passed as it is.
  struct Bytes {
    std::string contents;
  };
  /// A value of a CudaStruct.
  struct Fields {
    std::shared_ptr<const struct StructLayout> layout;
    std::vector<KernelArgument> values;
  };
  using Expansion = std::function<std::vector<KernelArgument>(Device)>;

  KernelArgument(Array array) : value_(std::move(array)) {}
  KernelArgument(Scalar number) : value_(number) {}
  template <Element T>
  KernelArgument(T number) : value_(Scalar(number)) {}
  KernelArgument(Bytes bytes) : value_(std::move(bytes)) {}
  KernelArgument(Fields fields) : value_(std::move(fields)) {}
  template <ExpandsToArguments T>
  KernelArgument(T object)
      : value_(Expansion([object](Device device) { return object.kernel_arguments(device); })) {}

  /// Each is null unless the argument is of its kind.
  [[nodiscard]] const Array *array() const { return std::get_if<Array>(&value_); }
  [[nodiscard]] const Scalar *number() const { return std::get_if<Scalar>(&value_); }
  [[nodiscard]] const Bytes *bytes() const { return std::get_if<Bytes>(&value_); }
  [[nodiscard]] const Fields *fields() const { return std::get_if<Fields>(&value_); }
  [[nodiscard]] const Expansion *expansion() const { return std::get_if<Expansion>(&value_); }

private:
  std::variant<Array, Scalar, Bytes, Fields, Expansion> value_;
};

/// For a struct that the host and the kernel take from one header. Only its size is checked.
template <class T>
  requires std::is_trivially_copyable_v<T>
KernelArgument by_value(const T &value) {
  return KernelArgument::Bytes{{reinterpret_cast<const char *>(&value), sizeof value}};
}

} // namespace fusec
