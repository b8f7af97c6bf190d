/* Loading and running a Program from C, or any language that calls C. Link with fusec::runtime.
 *
 * Every function may be called from any thread. One that fails changes none of its outputs. A
 * `device` is a name such as "cuda:1", or null for the default; a `stream` is a CUstream or a
 * cudaStream_t of that device, or null. */
#ifndef FUSEC_C_API_H
#define FUSEC_C_API_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum fusec_status {
  FUSEC_OK = 0,
  /* A bad shape, type, name or file. */
  FUSEC_USAGE_ERROR = 1,
  /* No driver, no memory, or a kernel that failed. */
  FUSEC_DEVICE_ERROR = 2,
  FUSEC_INTERNAL_ERROR = 3
} fusec_status;

/* The message of this thread's last failure. It lasts until the next. */
const char *fusec_last_error(void);

/* An array in device memory, or a scalar. */
typedef struct fusec_array {
  /* The first element. That of a scalar parameter is in the host's memory. */
  void *data;
  /* NumPy's name, such as "float32". */
  const char *dtype;
  int32_t rank;
  /* Nonzero for a parameter that is passed by value. */
  int32_t is_scalar;
  const int64_t *shape;
  /* In elements, or null for row-major. */
  const int64_t *strides;
} fusec_array;

typedef struct fusec_program fusec_program;

fusec_status fusec_program_load(const char *path, fusec_program **program);
fusec_status fusec_program_from_bytes(const void *bytes, size_t size, fusec_program **program);
/* It takes null too. */
void fusec_program_free(fusec_program *program);

/* What one variant takes, and the buffers that it needs for the results that overwrite no argument.
 * Their `data` is null, and all else lasts as long as the program. */
typedef struct fusec_signature {
  const fusec_array *parameters;
  size_t parameter_count;
  const fusec_array *outputs;
  size_t output_count;
} fusec_signature;

size_t fusec_program_variant_count(const fusec_program *program);
fusec_status fusec_program_signature(const fusec_program *program, size_t variant,
                                     fusec_signature *signature);

/* Enqueues one run of the variant that fits the arguments and the device. */
fusec_status fusec_program_run(const fusec_program *program, const fusec_array *arguments,
                               size_t argument_count, const fusec_array *outputs,
                               size_t output_count, const char *device, void *stream);
/* Waits for the stream, and reports what failed on it. */
fusec_status fusec_synchronize(const char *device, void *stream);

/* Device memory, for an application that has no CUDA library of its own. It may be freed while work
 * on the stream that it was made for still uses it. */
typedef struct fusec_buffer fusec_buffer;

fusec_status fusec_buffer_allocate(size_t bytes, const char *device, void *stream,
                                   fusec_buffer **buffer);
void *fusec_buffer_data(const fusec_buffer *buffer);
/* Each copies the first `bytes` of the buffer, on its stream, and is complete on return. */
fusec_status fusec_buffer_upload(fusec_buffer *to, const void *from, size_t bytes);
fusec_status fusec_buffer_download(void *to, const fusec_buffer *from, size_t bytes);
/* It takes null too. */
void fusec_buffer_free(fusec_buffer *buffer);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
