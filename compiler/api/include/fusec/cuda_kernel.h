// Kernels in CUDA C++ or PTX, on fusec's arrays, streams and cache.
#pragma once

#include "fusec/kernel.h"

#include <map>

namespace fusec {

/// A struct that is passed by value. Its layout on the host, and its declaration in the kernel's
/// source, both follow from one list of fields.
class CudaStruct {
public:
  /// `fields` is as in C: "const float *mass; fusec::View<float, 2> position; int count;".
  CudaStruct(const std::string &name, const std::string &fields,
             Location here = Location::current());

  /// A value, from an array or a number for each field.
  template <class... Values>
  KernelArgument operator()(const Values &...values) const {
    return make({KernelArgument(values)...});
  }
  [[nodiscard]] KernelArgument make(std::vector<KernelArgument> values) const {
    return KernelArgument::Fields{layout_, std::move(values)};
  }

  [[nodiscard]] const std::string &declaration() const;
  [[nodiscard]] std::vector<std::string> field_names() const;

private:
  std::shared_ptr<const StructLayout> layout_;
};

using Defines = std::map<std::string, std::string>;

struct CudaOptions {
  std::vector<std::string> include_dirs;
  Defines defines;
  /// For NVRTC, such as "--use_fast_math".
  std::vector<std::string> flags;
  /// Declared before the source.
  std::vector<CudaStruct> structs;
  /// The parameters that it writes, by name or by position. By default, all that are not const.
  std::optional<std::vector<std::string>> writes;
  /// What messages call the source. Headers are looked for beside it too.
  std::string path = "kernel.cu";
};

/// It is compiled at first need. Copies share that work, and several threads may use them at once.
class CudaKernel {
public:
  /// What runs in its place on the host. It gets the launch's arguments, and is ordinary array
  /// code.
  using Twin = std::function<void(const Geometry &, const std::vector<KernelArgument> &)>;

  /// `source` is CUDA C++ or PTX. `name` is as the source would write it: "scale<float, 4>".
  CudaKernel(std::string source, std::string name, CudaOptions options = {},
             Location here = Location::current());
  static CudaKernel load(const std::string &path, std::string name, CudaOptions options = {},
                         Location here = Location::current());

  /// The kernel for these arguments of its template, and with more macros. Each is compiled once.
  [[nodiscard]] CudaKernel variant(const std::vector<std::string> &template_arguments,
                                   const Defines &defines = {},
                                   Location here = Location::current()) const;
  [[nodiscard]] CudaKernel with_twin(Twin twin) const;
  [[nodiscard]] CudaKernel with_twin(const Kernel &twin) const;
  /// Without a twin, arrays on the host are then copied to the GPU, and those written are copied
  /// back.
  [[nodiscard]] CudaKernel with_copies() const;

  /// As a Kernel's. The last groups of a range may have threads to spare, which it must test for.
  template <class... Arguments>
  void operator()(const Geometry &geometry, const Arguments &...arguments) const {
    launch(geometry, {KernelArgument(arguments)...});
  }
  void launch(const Geometry &geometry, const std::vector<KernelArgument> &arguments) const;

  /// The PTX. This needs no GPU.
  [[nodiscard]] std::string compile(std::string_view arch = "sm_90",
                                    Location here = Location::current()) const;
  /// As in "x: const float32 *".
  [[nodiscard]] std::vector<std::string> parameters(Location here = Location::current()) const;
  [[nodiscard]] const std::string &name() const;

private:
  struct State;
  explicit CudaKernel(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
  Twin twin_;
  bool copies_ = false;
};

/// CUDA's name for the type, as an argument of a template.
std::string cuda_type(DType dtype, Location here = Location::current());

/// Every kernel of a .cu or .ptx file, or of all those in a folder and below it.
class Catalog {
public:
  explicit Catalog(const std::string &path, const CudaOptions &options = {},
                   Location here = Location::current());

  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] CudaKernel at(const std::string &name, Location here = Location::current()) const;

  /// Compiles all but the templates, in parallel, for `arch` or else for the default device. It
  /// gives a line for each kernel. If any fails, it throws those lines, once all have been tried.
  std::string compile(std::string_view arch = {}, Location here = Location::current()) const;

private:
  struct Entry {
    CudaKernel kernel;
    std::string path;
    bool isTemplate;
  };
  std::map<std::string, Entry> entries_;
};

} // namespace fusec
