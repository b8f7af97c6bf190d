// Checks on a plan.
#include "runtime/program/validate.h"

#include "runtime/core/errors.h"
#include "runtime/core/matrices.h"
#include "runtime/core/shapes.h"
#include "runtime/core/steps.h"
#include "runtime/core/tensor_maps.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <numeric>
#include <set>
#include <utility>

namespace fusec::rt {
namespace {

constexpr std::array<uint32_t, 3> kMaxCpuGrid = {kMaxGrid[0], kMaxGrid[0], 1};

template <class T>
const T &elementAt(const std::vector<T> &list, int index, std::string_view what) {
  if (index < 0 || index >= std::ssize(list))
    usageError("it refers to {} {}, but has {}", what, index, list.size());
  return list[index];
}

void validateGeometry(const Launch &launch, const Kernel &kernel, TargetKind kind) {
  const bool onCpu = kind == TargetKind::Cpu && !launch.own;
  const std::array<uint32_t, 3> &maxGrid = onCpu ? kMaxCpuGrid : kMaxGrid;
  for (size_t axis = 0; axis < kMaxGrid.size(); ++axis)
    if (launch.grid[axis] > maxGrid[axis] || launch.block[axis] > kMaxBlock[axis] ||
        launch.block[axis] == 0)
      usageError("kernel {} has {} blocks of {} threads along {}, which no {} can launch",
                 kernel.name, launch.grid[axis], launch.block[axis], "xyz"[axis],
                 onCpu ? "CPU" : "GPU");
  if (launch.cluster == 0 || launch.cluster > kMaxClusterBlocks ||
      launch.grid[0] % launch.cluster != 0)
    usageError(
        "kernel {} has clusters of {} blocks, but the size must be at most {} and divide the "
        "{} blocks along x",
        kernel.name, launch.cluster, kMaxClusterBlocks, launch.grid[0]);
}

/// Returns how many the launch has.
int validateTensorMaps(const Launch &launch, const Kernel &kernel) {
  int count = 0;
  for (const KernelArgument &argument : launch.arguments) {
    const auto *map = std::get_if<TensorMap>(&argument);
    if (!map)
      continue;
    if (!suitsTileCopies(map->dtype, map->shape, map->strides, map->box))
      usageError(
          "kernel {} takes boxes of {} from {} of shape {} with strides {}, which no GPU can copy",
          kernel.name, formatShape(map->box), name(map->dtype), formatShape(map->shape),
          formatShape(map->strides));
    ++count;
  }
  if (count > kMaxTensorMaps)
    usageError("kernel {} has {} tensor maps, but the limit is {}", kernel.name, count,
               kMaxTensorMaps);
  return count;
}

bool isAlignment(int bytes) {
  return bytes > 0 && bytes <= kVectorBytes && std::has_single_bit(static_cast<unsigned>(bytes));
}

class Validator {
public:
  explicit Validator(const Plan &plan) : plan_(plan) {}

  void run() {
    if (plan_.arenaBytes < 0)
      usageError("its temporaries have a negative size, {}", plan_.arenaBytes);
    for (const Parameter &parameter : plan_.parameters)
      validate(parameter);
    for (const Result &result : plan_.results)
      validate(result);
    validate(plan_.steps);
  }

private:
  static AddressSpan spanOf(const Parameter &parameter) {
    return addressSpan(parameter.dtype, parameter.shape, parameter.strides);
  }

  [[nodiscard]] const Parameter &parameterAt(int index, bool scalar) const {
    const Parameter &parameter = elementAt(plan_.parameters, index, "argument");
    if (parameter.scalar != scalar)
      usageError("it uses argument {} as {}", index, scalar ? "a scalar" : "an array");
    return parameter;
  }

  static void validate(const Parameter &parameter) {
    spanOf(parameter);
    if (!isAlignment(parameter.alignment))
      usageError("an argument has an alignment of {}", parameter.alignment);
    if (parameter.scalar && !parameter.shape.empty())
      usageError("a scalar argument has shape {}", formatShape(parameter.shape));
  }

  void validate(const Result &result) {
    elementCount(result.shape);
    if (!result.into)
      return;
    const Parameter &parameter = parameterAt(*result.into, /*scalar=*/false);
    if (parameter.dtype != result.dtype || parameter.shape != result.shape)
      usageError("a result overwrites argument {}, which has another type", *result.into);
    if (!overwritten_.insert(*result.into).second)
      usageError("two results overwrite argument {}", *result.into);
  }

  void validate(const std::vector<Step> &steps) {
    for (const Step &step : steps)
      std::visit([&](const auto &work) { validate(work); }, step.work);
  }

  void validate(const Loop &loop) {
    if (loop.count < 1)
      usageError("a loop has {} turns", loop.count);
    ++depth_;
    validate(loop.steps);
    --depth_;
  }

  void validate(const Branch &branch) {
    validateArray(branch.condition, 1, "a branch");
    validate(branch.steps);
    validate(branch.otherwise);
  }

  void validate(const While &loop) {
    validateArray(loop.condition, 1, "a loop");
    validate(loop.steps);
  }

  void validate(const Launch &launch) const {
    const Kernel &kernel = *elementAt(plan_.kernels, launch.kernel, "kernel");
    validateGeometry(launch, kernel, plan_.kind);
    validateTensorMaps(launch, kernel);
    validate(launch.arguments);
    const auto &widths = launch.widths;
    if (!widths.empty() &&
        (std::ranges::count(widths, 0) > 0 ||
         std::accumulate(widths.begin(), widths.end(), size_t{0}) != launch.arguments.size()))
      usageError("the parameters of kernel {} do not add up to its arguments", kernel.name);
  }

  void validate(const HostCall &call) const { validate(call.arguments); }

  void validate(const MatrixProduct &product) const {
    const auto &[dtype, batches, rows, columns, depth] =
        std::tie(product.dtype, product.batches, product.rows, product.columns, product.depth);
    if (!is_float(dtype) || std::min({batches, rows, columns, depth}) < 1 ||
        batches > kMaxBlasBatches)
      usageError("a matrix product has {} batches of {} by {} by {} in {}", batches, rows, columns,
                 depth, name(dtype));
    validate(product.left, dtype, {batches, rows, depth});
    validate(product.right, dtype, {batches, depth, columns});
    validate(product.result, dtype, {batches, rows, columns});
    if (product.bias)
      validate(Matrices{*product.bias, 0, columns, 1}, dtype, {1, 1, columns});
    if (!product.result.first.written ||
        !isRowMajor(Shape{batches, rows, columns}, stridesOf(product.result)))
      usageError("the result of a matrix product is not a row-major array that it may write");
    const Pointer &workspace = product.workspace;
    validate(workspace);
    if (workspace.buffer.space != Space::Arena || workspace.offset != workspace.buffer.begin ||
        workspace.offset % kArenaAlignment != 0)
      usageError("the workspace of a matrix product is not an aligned range of its temporaries");
  }

  void validate(const Matrices &matrices, DType dtype, const Shape &shape) const {
    const Strides strides = stridesOf(matrices);
    if (matrices.batchStride < 0 || !isBlasLayout(shape[1], shape[2], strides[1], strides[2]) ||
        !isAlignment(matrices.alignment))
      usageError("a matrix product has matrices of shape {} with strides {}, aligned to {}",
                 formatShape(shape), formatShape(strides), matrices.alignment);
    validateArray(matrices.first, addressSpan(dtype, shape, strides).bytes(), "a matrix product");
  }

  void validate(const TensorMap &map) const {
    validateArray(map.first, addressSpan(map.dtype, map.shape, map.strides).bytes(),
                  "a tensor map");
    if (map.first.written)
      usageError("a tensor map is marked as written, but can only be read");
    const int alignment = originAlignment(map.first.buffer);
    if (alignment < kTileUnitBytes || map.first.offset % kTileUnitBytes != 0)
      usageError("a tensor map starts {} bytes into memory that is aligned to {}, but must be "
                 "aligned to {}",
                 map.first.offset, alignment, kTileUnitBytes);
  }

  /// The `bytes` from `first` on lie in its buffer.
  void validateArray(const Pointer &first, int64_t bytes, std::string_view user) const {
    validate(first);
    const auto &[buffer, offset, written] = first;
    if (buffer.bytes < bytes || offset < buffer.begin ||
        offset > buffer.begin + buffer.bytes - bytes)
      usageError("{} takes {} bytes at {} from a buffer of {} bytes at {}", user, bytes, offset,
                 buffer.bytes, buffer.begin);
  }

  void validate(const std::vector<KernelArgument> &arguments) const {
    for (const KernelArgument &argument : arguments) {
      if (const auto *pointer = std::get_if<Pointer>(&argument))
        validate(*pointer);
      else if (const auto *scalar = std::get_if<ScalarArgument>(&argument))
        validate(*scalar);
      else if (const auto *map = std::get_if<TensorMap>(&argument))
        validate(*map);
      else if (const auto *turn = std::get_if<Turn>(&argument))
        validate(*turn);
    }
  }

  void validate(Turn turn) const {
    if (turn.depth < 0 || turn.depth >= depth_)
      usageError("a step takes the turn of loop {}, but is within {}", turn.depth, depth_);
  }

  void validate(ScalarArgument scalar) const {
    const bool imaginary = scalar.index >= std::ssize(plan_.parameters) &&
                           std::cmp_less(scalar.index, slotCount(plan_));
    if (!imaginary)
      validate(parameterAt(scalar.index, /*scalar=*/true));
  }

  void validate(const Pointer &pointer) const {
    const Buffer &buffer = pointer.buffer;
    if (pointer.written && buffer.space == Space::Argument && !overwritten_.contains(buffer.index))
      usageError("a step writes argument {}, which no result overwrites", buffer.index);
    const AddressSpan room = roomFor(buffer);
    if (buffer.bytes != 0 && (buffer.bytes < 0 || buffer.begin < room.begin ||
                              buffer.begin > room.end || buffer.bytes > room.end - buffer.begin))
      usageError("a buffer of {} bytes at {} lies outside its memory, from {} to {}", buffer.bytes,
                 buffer.begin, room.begin, room.end);
  }

  [[nodiscard]] AddressSpan roomFor(const Buffer &buffer) const {
    if (buffer.space == Space::Arena)
      return {0, plan_.arenaBytes};
    if (buffer.space == Space::Argument)
      return spanOf(parameterAt(buffer.index, /*scalar=*/false));
    const Result &result = elementAt(plan_.results, buffer.index, "result");
    return result.into ? spanOf(plan_.parameters[*result.into])
                       : AddressSpan{0, byteCount(result.dtype, result.shape)};
  }

  /// For a buffer that is valid.
  [[nodiscard]] int originAlignment(const Buffer &buffer) const {
    if (buffer.space == Space::Arena)
      return kArenaAlignment;
    const std::optional<int> argument =
        buffer.space == Space::Argument ? buffer.index : plan_.results[buffer.index].into;
    return argument ? plan_.parameters[*argument].alignment : kVectorBytes;
  }

  const Plan &plan_;
  std::set<int> overwritten_;
  /// How many loops are around the present step.
  int depth_ = 0;
};

} // namespace

size_t slotCount(const Plan &plan) {
  return plan.parameters.size() + std::ranges::count_if(plan.parameters, [](const Parameter &one) {
           return one.scalar && is_complex(one.dtype);
         });
}

void validatePlan(const Plan &plan) { Validator(plan).run(); }

void checkRunsOn(const Plan &plan, std::string_view device, const Target &target) {
  if (plan.kind != target.kind && target.kind != TargetKind::Cuda)
    usageError(
        "{0} was compiled for {1}, and cannot run on {2}. Run it on a device for {1}, or link the "
        "compiler and compile it for {2}: the runtime alone runs only on GPUs.",
        plan.name, targetName(plan.kind, plan.arch), device);
  // PTX also runs on later cards.
  if (plan.kind != target.kind || (plan.kind == TargetKind::Cuda && plan.arch > target.arch))
    usageError("{} was compiled for {}, and cannot run on {}. Compile it for {}.", plan.name,
               targetName(plan.kind, plan.arch), device, targetName(target.kind, target.arch));
  forEachStep(plan.steps, [&](const Step &step, int64_t /*runs*/) {
    const auto *launch = std::get_if<Launch>(&step.work);
    if (!launch)
      return;
    const Kernel &kernel = *elementAt(plan.kernels, launch->kernel, "kernel");
    validateGeometry(*launch, kernel, plan.kind);
    const int64_t threads = int64_t{launch->block[0]} * launch->block[1] * launch->block[2];
    const Target room = launch->own ? roomForOwnKernels(target) : target;
    if (threads > room.maxBlockThreads || launch->sharedBytes > int64_t{room.sharedBytes})
      usageError(
          "kernel {} needs blocks of {} threads with {} bytes of shared memory, but {} allows "
          "{} and {}. Compile {} for this device.",
          kernel.name, threads, launch->sharedBytes, device, room.maxBlockThreads, room.sharedBytes,
          plan.name);
    if (launch->cluster > int64_t{target.maxClusterBlocks})
      usageError(
          "kernel {} needs clusters of {} blocks, but {} allows {}. Compile {} for this device.",
          kernel.name, launch->cluster, device, target.maxClusterBlocks, plan.name);
    if (validateTensorMaps(*launch, kernel) > 0 && !target.copiesTiles)
      usageError("kernel {} copies tiles through tensor maps, which {} cannot do: that takes sm_90 "
                 "and a driver for CUDA 12. Compile {} for this device.",
                 kernel.name, device, plan.name);
  });
}

bool runsOn(const Plan &plan, const Target &target) {
  if (plan.kind != target.kind || (plan.kind == TargetKind::Cuda && plan.arch > target.arch))
    return false;
  try {
    checkRunsOn(plan, "", target);
    return true;
  } catch (const Error &) {
    return false;
  }
}

std::string formatTypes(std::span<const Parameter> parameters) {
  std::string text;
  for (const Parameter &parameter : parameters)
    text += (text.empty() ? "" : ", ") +
            (parameter.scalar
                 ? "a number"
                 : fmt::format("{} {}", name(parameter.dtype), formatShape(parameter.shape)));
  return "(" + text + ")";
}

std::string targetName(TargetKind kind, int arch) {
  if (kind == TargetKind::Cuda)
    return "sm_" + std::to_string(arch);
  if (kind == TargetKind::Cpu)
    return "cpu";
  return kind == TargetKind::Sim ? "sim" : "reference";
}

std::optional<int> parseArch(std::string_view name) {
  constexpr std::string_view kPrefix = "sm_";
  if (!name.starts_with(kPrefix))
    return std::nullopt;
  int arch = 0;
  const char *end = name.data() + name.size();
  const auto [stop, error] = std::from_chars(name.data() + kPrefix.size(), end, arch);
  return error == std::errc() && stop == end && arch > 0 ? std::optional(arch) : std::nullopt;
}

} // namespace fusec::rt
