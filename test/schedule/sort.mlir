// RUN: fusec-opt %s --split-input-file --fuse-form-fusions --fuse-plan-memory --fuse-schedule \
// RUN:   | FileCheck %s

// Rows that fit in a block take one kernel, whatever their length, with the producer in it.
// CHECK-LABEL: @short_rows
// CHECK:       launches = ["[[KERNEL:[a-z_0-9]+]]: bitonic sort of 65536 x 512; 128 threads for 4 x 512 slots"]
// CHECK:       launches = ["[[KERNEL]]: bitonic sort of 300 x 5000; 512 threads for 1 x 8192 slots"]
// CHECK:       gpu.func @[[KERNEL]]
// CHECK:       math.absf
// CHECK:       gpu.shuffle
// CHECK-NOT:   gpu.func
func.func @short_rows(%x: tensor<65536x512xf32>, %y: tensor<300x5000xf32>)
    -> (tensor<65536x512xf32>, tensor<300x5000xf32>) {
  %0 = fuse.map abs %x : tensor<65536x512xf32>
  %1 = fuse.sort %0 axis 1 : tensor<65536x512xf32>
  %2 = fuse.map abs %y : tensor<300x5000xf32>
  %3 = fuse.sort %2 axis 1 : tensor<300x5000xf32>
  return %1, %3 : tensor<65536x512xf32>, tensor<300x5000xf32>
}

// -----

// A block takes enough neighbouring rows to use whole sectors.
// CHECK-LABEL: @across_memory
// CHECK:       bitonic sort of 65536 x 512, across memory; 256 threads for 8 x 512 slots
func.func @across_memory(%x: tensor<512x65536xf32>) -> tensor<512x65536xf32> {
  %0 = fuse.sort %x axis 0 : tensor<512x65536xf32>
  return %0 : tensor<512x65536xf32>
}

// -----

// The middle passes share their kernels.
// CHECK-LABEL: @long_row
// CHECK:       launches = ["abs_{{[^"]*}} pass 1 of 4: count",
// CHECK-SAME:  "[[SCAN:[a-z_0-9]+]]: {{[^"]*}} pass 1 of 4: scan",
// CHECK-SAME:  "abs_{{[^"]*}} pass 1 of 4: scatter; 256 threads, each with 24 keys",
// CHECK-SAME:  "[[COUNT:[a-z_0-9]+]]: {{[^"]*}} pass 2 of 4: count",
// CHECK-SAME:  "[[SCAN]]: {{[^"]*}} pass 2 of 4: scan",
// CHECK-SAME:  "[[SCATTER:[a-z_0-9]+]]: {{[^"]*}} pass 2 of 4: scatter
// CHECK-SAME:  "[[COUNT]]: {{[^"]*}} pass 3 of 4: count",
// CHECK-SAME:  "[[SCATTER]]: {{[^"]*}} pass 3 of 4: scatter
// CHECK-SAME:  pass 4 of 4: scatter{{[^"]*}}"]
// CHECK:       simt.ballot
func.func @long_row(%x: tensor<33554432xf32>) -> tensor<33554432xf32> {
  %0 = fuse.map abs %x : tensor<33554432xf32>
  %1 = fuse.sort %0 axis 0 : tensor<33554432xf32>
  return %1 : tensor<33554432xf32>
}

// -----

// With few tiles, each adds up the others' counts itself, and saves a launch.
// CHECK-LABEL: @few_tiles
// CHECK:       pass 1 of 8: count
// CHECK-NOT:   : scan"
// CHECK:       pass 8 of 8: scatter
func.func @few_tiles(%x: tensor<512000xi64>) -> tensor<512000xi64> {
  %0 = fuse.sort %x axis 0 : tensor<512000xi64>
  return %0 : tensor<512000xi64>
}

// -----

// Long rows that cross memory are transposed before the sort, and after it.
// CHECK-LABEL: @long_columns
// CHECK:       launches = ["{{[^"]*}}transposing loop
// CHECK-SAME:  radix sort of 256 x 100000
// CHECK-SAME:  transposing loop
func.func @long_columns(%x: tensor<100000x256xf32>) -> tensor<100000x256xi64> {
  %0 = fuse.sort positions %x axis 0 : tensor<100000x256xf32>
  return %0 : tensor<100000x256xi64>
}
