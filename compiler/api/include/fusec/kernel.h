// Portable kernels: a lambda that says what one thread does, and runs on every device.
#pragma once

#include "fusec/kernel/groups.h"
#include "fusec/launch.h"

#include <tuple>

namespace fusec {
namespace kernel::detail {

template <class T>
Var<T> declare(std::type_identity<Var<T>> /*type*/) {
  return Var<T>(scalarParameter(dtype_of<T>));
}
template <class T, int Rank>
View<T, Rank> declare(std::type_identity<View<T, Rank>> /*type*/) {
  return View<T, Rank>(viewParameter(dtype_of<std::remove_const_t<T>>, Rank, !std::is_const_v<T>));
}

template <class Result, class... Parameters>
void callOnParameters(const std::function<Result(Parameters...)> &function) {
  static_assert(std::is_void_v<Result>, "a kernel returns nothing: it writes to a View");
  // Braces fix the order.
  std::tuple<std::remove_cvref_t<Parameters>...> parameters{
      declare(std::type_identity<std::remove_cvref_t<Parameters>>())...};
  std::apply(function, parameters);
}

} // namespace kernel::detail

/// Promises that let the assembler choose how many registers a thread gets. 0 promises nothing.
struct LaunchBounds {
  int max_group_size = 0;
  /// Wanted on one multiprocessor at a time.
  int min_groups = 0;
};

/// Copies share one kernel, which several threads may launch at once.
class Kernel {
public:
  /// Traces `function` now. Its parameters are kernel::Views and kernel::Vars.
  template <class F>
  Kernel(std::string name, F function, LaunchBounds bounds = {},
         Location here = Location::current())
      : state_(trace(
            std::move(name), [&] { kernel::detail::callOnParameters(std::function(function)); },
            bounds, here)) {}

  /// Enqueues it on the device of the arrays, which it uses in place. In a function that jit
  /// traces, or in a loop's body, it becomes a step of that program.
  template <class... Arguments>
  void operator()(const Geometry &geometry, const Arguments &...arguments) const {
    launch(geometry, {KernelArgument(arguments)...});
  }
  void launch(const Geometry &geometry, const std::vector<KernelArgument> &arguments) const;

  /// The most threads that a group can have with these arguments, by its registers and its bounds.
  [[nodiscard]] int max_group_size(const std::vector<KernelArgument> &arguments,
                                   Location here = Location::current()) const;
  /// The group that keeps the most of the device busy on this range.
  [[nodiscard]] Extents advised_group_size(Extents range,
                                           const std::vector<KernelArgument> &arguments,
                                           Location here = Location::current()) const;

  [[nodiscard]] const std::string &name() const;

private:
  struct State;
  static std::shared_ptr<const State> trace(std::string name, const std::function<void()> &body,
                                            LaunchBounds bounds, Location here);

  std::shared_ptr<const State> state_;
};

} // namespace fusec
