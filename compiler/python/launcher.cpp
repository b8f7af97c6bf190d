// Running a Program on the memory and the stream of another library, with no array between.
#include "compiler/api/few.h"
#include "compiler/python/objects.h"
#include "runtime/program/executable.h"

namespace fusec::python {
namespace {

class Launcher {
public:
  Launcher(const Program &program, Device device)
      : executable_(compute([&] { return program.executable(device); })) {}

  /// `memory` has the addresses of the parameters, of the results that overwrite none of them, and
  /// of the temporaries. Their layouts are taken on trust.
  void run(const nb::list &memory, uintptr_t stream) const {
    const rt::Plan &plan = executable_->plan();
    size_t taken = 0;
    auto next = [&] { return nb::cast<uintptr_t>(memory[taken++]); };
    api::Few<uint64_t> arguments(plan.parameters.size());
    for (uint64_t &argument : arguments)
      argument = next();
    api::Few<void *> results;
    for (const rt::Result &result : plan.results)
      results.push_back(result.into ? nullptr : reinterpret_cast<void *>(next()));
    void *arena = reinterpret_cast<void *>(next());

    const WithoutGil released;
    const Device device = executable_->device();
    executable_->run(arguments, results, Stream::borrow(reinterpret_cast<void *>(stream), device),
                     nullptr, arena);
    // The owner of the stream waits for it without us.
    device.backend().reportFault();
  }

private:
  std::shared_ptr<const rt::Executable> executable_;
};

} // namespace

void bindLauncher(nb::module_ &module) {
  nb::class_<Launcher>(module, "Launcher")
      .def(nb::init<const Program &, Device>())
      .def("run", &Launcher::run);
}

} // namespace fusec::python
