// The C interface, in terms of the C++ one.
#include "fusec/c_api.h"

#include "fusec/memory.h"
#include "fusec/program.h"
#include "runtime/core/dtypes.h"
#include "runtime/core/errors.h"
#include "runtime/core/shapes.h"

#include <deque>
#include <utility>

using fusec::Program;

// NOLINTBEGIN(readability-identifier-naming): C names them
struct fusec_program {
  explicit fusec_program(Program loaded) : program(std::move(loaded)) {
    for (const Program &variant : program.variants()) {
      Signature &signature = signatures.emplace_back();
      for (const Program::Parameter &one : variant.parameters())
        signature.parameters.push_back(describe(one.dtype, one.shape, one.strides, one.scalar));
      for (const Program::Result &one : variant.results())
        if (!one.into)
          signature.outputs.push_back(
              describe(one.dtype, one.shape, fusec::rt::rowMajorStrides(one.shape), false));
    }
  }

  fusec_array describe(fusec::DType dtype, const fusec::Shape &shape, const fusec::Strides &strides,
                       bool isScalar) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals
    return {.dtype = name(dtype).data(),
            .rank = static_cast<int32_t>(shape.size()),
            .is_scalar = isScalar,
            .shape = numbers.emplace_back(shape).data(),
            .strides = numbers.emplace_back(strides).data()};
  }

  struct Signature {
    std::vector<fusec_array> parameters, outputs;
  };
  Program program;
  std::vector<Signature> signatures;
  /// What the signatures point to.
  std::deque<std::vector<int64_t>> numbers;
};

struct fusec_buffer {
  fusec::Stream stream;
  fusec::Allocation memory;
};
// NOLINTEND(readability-identifier-naming)

namespace fusec {
namespace {

/// It takes nothing from the heap, which may be what has failed.
thread_local std::array<char, 4096> lastError;

template <class Action>
fusec_status guarded(const char *function, Action action) noexcept {
  auto note = [&](const char *message, fusec_status status) {
    *fmt::format_to_n(lastError.data(), lastError.size() - 1, "{}: {}", function, message).out = 0;
    return status;
  };
  try {
    action();
    return FUSEC_OK;
  } catch (const Error &error) {
    return note(error.what(), error.kind() == ErrorKind::Usage    ? FUSEC_USAGE_ERROR
                              : error.kind() == ErrorKind::Device ? FUSEC_DEVICE_ERROR
                                                                  : FUSEC_INTERNAL_ERROR);
  } catch (const std::bad_alloc &) {
    return note("the host is out of memory", FUSEC_DEVICE_ERROR);
  } catch (const std::exception &error) {
    return note(error.what(), FUSEC_INTERNAL_ERROR);
  }
}

template <class T>
T *given(T *pointer, std::string_view name) {
  if (!pointer)
    rt::usageError("{} is null.", name);
  return pointer;
}

template <class T>
std::span<const T> listOf(const T *first, size_t count, std::string_view name) {
  return {count == 0 ? first : given(first, name), count};
}

Stream streamOf(const char *device, void *stream) {
  return Stream::borrow(stream, device ? Device(device) : default_device());
}

Program::View viewOf(const fusec_array &array) {
  const std::optional<DType> dtype = rt::dtypeNamed(given(array.dtype, "an array's dtype"));
  if (!dtype)
    rt::usageError("there is no dtype '{}'. Use NumPy's names, such as float32.", array.dtype);
  if (array.rank < 0 || array.rank > rt::kMaxRank)
    rt::usageError("an array's rank is {}, and must be 0 to {}.", array.rank, rt::kMaxRank);
  const std::span shape = listOf(array.shape, array.rank, "an array's shape");
  const std::span strides(array.strides, array.strides ? array.rank : 0);
  return {array.data, *dtype, {shape.begin(), shape.end()}, {strides.begin(), strides.end()}};
}

Program::Argument argumentOf(const fusec_array &array) {
  Program::View view = viewOf(array);
  if (array.is_scalar == 0)
    return view;
  return Scalar::from_bytes(view.dtype, given(array.data, "a scalar's data"));
}

int64_t fitting(size_t bytes, const fusec_buffer &buffer, const void *host) {
  if (std::cmp_greater(bytes, buffer.memory.bytes()))
    rt::usageError("{} bytes do not fit a buffer of {}.", bytes, buffer.memory.bytes());
  if (bytes != 0)
    given(host, "the host's memory");
  return static_cast<int64_t>(bytes);
}

} // namespace
} // namespace fusec

using fusec::given, fusec::guarded;

const char *fusec_last_error() { return fusec::lastError.data(); }

fusec_status fusec_program_load(const char *path, fusec_program **program) {
  return guarded(__func__, [&] {
    given(program, "program");
    *program = new fusec_program(Program::load(given(path, "path")));
  });
}

fusec_status fusec_program_from_bytes(const void *bytes, size_t size, fusec_program **program) {
  return guarded(__func__, [&] {
    given(program, "program");
    const std::span all = fusec::listOf(static_cast<const char *>(bytes), size, "bytes");
    *program = new fusec_program(Program::from_bytes({all.data(), all.size()}));
  });
}

void fusec_program_free(fusec_program *program) { delete program; }

size_t fusec_program_variant_count(const fusec_program *program) {
  return program ? program->signatures.size() : 0;
}

fusec_status fusec_program_signature(const fusec_program *program, size_t variant,
                                     fusec_signature *signature) {
  return guarded(__func__, [&] {
    const auto &signatures = given(program, "program")->signatures;
    if (variant >= signatures.size())
      fusec::rt::usageError("there is no variant {}: the program has {}.", variant,
                            signatures.size());
    const auto &[parameters, outputs] = signatures[variant];
    *given(signature, "signature") = {parameters.data(), parameters.size(), outputs.data(),
                                      outputs.size()};
  });
}

fusec_status fusec_program_run(const fusec_program *program, const fusec_array *arguments,
                               size_t argument_count, const fusec_array *outputs,
                               size_t output_count, const char *device, void *stream) {
  return guarded(__func__, [&] {
    std::vector<Program::Argument> inputs;
    for (const fusec_array &argument : fusec::listOf(arguments, argument_count, "arguments"))
      inputs.push_back(fusec::argumentOf(argument));
    std::vector<Program::View> buffers;
    for (const fusec_array &output : fusec::listOf(outputs, output_count, "outputs"))
      buffers.push_back(fusec::viewOf(output));
    given(program, "program")->program.run(inputs, buffers, fusec::streamOf(device, stream));
  });
}

fusec_status fusec_synchronize(const char *device, void *stream) {
  return guarded(__func__, [&] { fusec::streamOf(device, stream).synchronize(); });
}

fusec_status fusec_buffer_allocate(size_t bytes, const char *device, void *stream,
                                   fusec_buffer **buffer) {
  return guarded(__func__, [&] {
    given(buffer, "buffer");
    const fusec::Stream on = fusec::streamOf(device, stream);
    *buffer = new fusec_buffer{on, fusec::Allocation(static_cast<int64_t>(bytes), on)};
  });
}

void *fusec_buffer_data(const fusec_buffer *buffer) {
  return buffer ? buffer->memory.data() : nullptr;
}

fusec_status fusec_buffer_upload(fusec_buffer *to, const void *from, size_t bytes) {
  return guarded(__func__, [&] {
    const int64_t count = fusec::fitting(bytes, *given(to, "the buffer"), from);
    fusec::copy_to_device(to->memory.data(), from, count, to->stream);
  });
}

fusec_status fusec_buffer_download(void *to, const fusec_buffer *from, size_t bytes) {
  return guarded(__func__, [&] {
    const int64_t count = fusec::fitting(bytes, *given(from, "the buffer"), to);
    fusec::copy_to_host(to, from->memory.data(), count, from->stream);
  });
}

void fusec_buffer_free(fusec_buffer *buffer) { delete buffer; }
