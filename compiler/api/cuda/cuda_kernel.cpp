// CudaKernel: choosing what a launch runs.
#include "fusec/cuda_kernel.h"

#include "compiler/api/call.h"
#include "compiler/api/cuda/cuda_call.h"
#include "compiler/api/tracer.h"
#include "fusec/creation.h"
#include "fusec/debug.h"
#include "runtime/io/files.h"
#include "runtime/program/validate.h"

namespace fusec {
namespace {

using api::fail;

bool runsOnGpu(Device device) {
  const api::Tracer *tracer = api::Tracer::current();
  return !device.backend().isHost() || (tracer && tracer->mode() == api::Tracer::Mode::Standalone &&
                                        device == api::deviceForGpuPrograms());
}

void launchByCopying(const std::shared_ptr<api::CudaCall> &call,
                     std::vector<api::OwnOperand> operands) {
  const Device gpu("cuda");
  std::vector<std::pair<Array, Array>> copies;
  for (api::OwnOperand &operand : operands) {
    const Array *array = operand.value.array();
    if (!array)
      continue;
    if (operand.isScalar) {
      operand.value = array->item().astype(operand.dtype);
      continue;
    }
    const Array copied = to_device(*array, gpu);
    if (operand.written)
      copies.emplace_back(*array, copied);
    operand.value = copied;
  }
  api::launchOwn(call, operands, gpu);
  for (const auto &[original, copied] : copies)
    assign(original, to_device(copied, original.device()));
}

} // namespace

struct CudaKernel::State {
  explicit State(std::string text, std::string name, CudaOptions options)
      : source(std::make_shared<api::CudaSource>(std::move(text), std::move(name),
                                                 std::move(options))) {}

  std::shared_ptr<const api::CudaSource> source;
  std::mutex mutex;
  std::map<std::pair<std::string, Defines>, std::shared_ptr<State>> variants;
};

CudaKernel::CudaKernel(std::string source, std::string name, CudaOptions options, Location here)
    : state_(std::make_shared<State>(std::move(source), std::move(name), std::move(options))) {
  const api::Call call("CudaKernel", here);
  if (this->name().empty() || state_->source->text.find('\0') != std::string::npos)
    fail("it takes the text of CUDA C++ or PTX, and the name of a kernel in it.");
}

CudaKernel CudaKernel::load(const std::string &path, std::string name, CudaOptions options,
                            Location here) {
  options.path = path;
  return {rt::readFile(path), std::move(name), std::move(options), here};
}

const std::string &CudaKernel::name() const { return state_->source->name; }

CudaKernel CudaKernel::variant(const std::vector<std::string> &template_arguments,
                               const Defines &defines, Location here) const {
  const api::Call call(name(), here);
  const api::CudaSource &source = *state_->source;
  if (api::isPtx(source.text))
    fail("PTX has no templates and no macros. Make a variant of the source that it came from.");
  const std::string instance =
      template_arguments.empty()
          ? name()
          : fmt::format("{}<{}>", name(), fmt::join(template_arguments, ", "));
  CudaKernel chosen = *this;
  const std::lock_guard lock(state_->mutex);
  std::shared_ptr<State> &state = state_->variants[{instance, defines}];
  if (!state) {
    CudaOptions options = source.options;
    for (const auto &[macro, value] : defines)
      options.defines[macro] = value;
    state = std::make_shared<State>(source.text, instance, std::move(options));
  }
  chosen.state_ = state;
  return chosen;
}

CudaKernel CudaKernel::with_twin(Twin twin) const {
  CudaKernel twinned = *this;
  twinned.twin_ = std::move(twin);
  return twinned;
}

CudaKernel CudaKernel::with_twin(const Kernel &twin) const {
  return with_twin([twin](const Geometry &geometry, const std::vector<KernelArgument> &arguments) {
    twin.launch(geometry.with_shared_bytes(0), arguments);
  });
}

CudaKernel CudaKernel::with_copies() const {
  CudaKernel changed = *this;
  changed.copies_ = true;
  return changed;
}

void CudaKernel::launch(const Geometry &geometry,
                        const std::vector<KernelArgument> &arguments) const {
  const api::Call named(name(), geometry.location);
  const auto [expanded, device] = api::expand(arguments);
  const api::Grid grid = api::gridOf(geometry);
  const bool onGpu = runsOnGpu(device);
  const api::CudaSource &source = *state_->source;

  // A twin gets only what the kernel would take, wherever its signature can be had.
  std::shared_ptr<api::CudaCall> call;
  std::vector<api::OwnOperand> operands;
  const int arch = device.backend().isHost() ? api::kTypicalArch : rt::targetOf(device).arch;
  if (onGpu || !twin_ || source.canCompile(arch)) {
    call = std::make_shared<api::CudaCall>(state_->source,
                                           source.codeFor(arch, onGpu && is_debugging()).signature,
                                           expanded, grid, geometry.shared_bytes);
    operands = call->takeOperands();
    if (!onGpu && !api::Tracer::current())
      call->checkLayouts(operands);
  }
  if (!onGpu && !twin_ && (!copies_ || api::Tracer::current()))
    fail("it runs on a GPU, but its arrays are on {}, and it has no twin. Give it one, or move the "
         "arrays{}.",
         device.name(), api::Tracer::current() ? "" : ", or ask for `copies` of them");
  if (grid.isEmpty())
    return;
  if (onGpu)
    return api::launchOwn(call, operands, device);
  if (!twin_)
    return launchByCopying(call, std::move(operands));
  const DeviceScope scope(device);
  const api::Call::Suspension suspension;
  twin_(geometry, expanded);
}

std::string CudaKernel::compile(std::string_view arch, Location here) const {
  const api::Call call(name(), here);
  const std::optional<int> number = rt::parseArch(arch);
  if (!number)
    fail("'{}' is not an architecture. Name one such as sm_90.", arch);
  return state_->source->codeFor(*number, is_debugging()).kernel->code;
}

std::vector<std::string> CudaKernel::parameters(Location here) const {
  const api::Call call(name(), here);
  std::vector<std::string> all;
  for (const api::CudaParameter &parameter :
       state_->source->codeFor(api::kTypicalArch, false).signature)
    all.push_back((parameter.name.empty() ? "" : parameter.name + ": ") + typeOf(parameter));
  return all;
}

} // namespace fusec
