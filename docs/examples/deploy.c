/* deploy.cpp's job, in C. It runs the first variant of a saved softmax:
 *
 *   fusec compile softmax.mlir --shape 4096x1000 --arch sm_90 -o softmax.fusec
 *   fusec_deploy_c softmax.fusec */
#include <fusec/c_api.h>

#include <stdio.h>
#include <stdlib.h>

static void check(fusec_status status) {
  if (status == FUSEC_OK)
    return;
  fprintf(stderr, "%s\n", fusec_last_error());
  exit((int)status);
}

int main(int argc, char **argv) {
  fusec_program *softmax = NULL;
  fusec_signature signature;
  check(fusec_program_load(argc == 2 ? argv[1] : "softmax.fusec", &softmax));
  check(fusec_program_signature(softmax, 0, &signature));
  if (signature.parameter_count != 1 || signature.output_count != 1 ||
      signature.parameters[0].rank != 2) {
    fprintf(stderr, "that Program is not a softmax of a matrix\n");
    return 1;
  }

  fusec_array x = signature.parameters[0], y = signature.outputs[0];
  const size_t rows = (size_t)x.shape[0], count = rows * (size_t)x.shape[1];
  const size_t bytes = count * sizeof(float);
  float *values = malloc(bytes);
  if (!values)
    return 1;
  for (size_t i = 0; i < count; ++i)
    values[i] = (float)(i % 7);

  fusec_buffer *in = NULL, *out = NULL;
  check(fusec_buffer_allocate(bytes, NULL, NULL, &in));
  check(fusec_buffer_allocate(bytes, NULL, NULL, &out));
  check(fusec_buffer_upload(in, values, bytes));
  x.data = fusec_buffer_data(in);
  y.data = fusec_buffer_data(out);
  check(fusec_program_run(softmax, &x, 1, &y, 1, NULL, NULL));
  check(fusec_buffer_download(values, out, bytes));

  double total = 0;
  for (size_t i = 0; i < count; ++i)
    total += values[i];
  printf("The rows add up to %.4f.\n", total / (double)rows);
  fusec_buffer_free(in);
  fusec_buffer_free(out);
  fusec_program_free(softmax);
  free(values);
  return 0;
}
