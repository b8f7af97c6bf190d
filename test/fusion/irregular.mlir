// Every fusion is matched, so each function has exactly those that its checks name.
// RUN: fusec-opt %s --fuse-decompose --fuse-simplify --fuse-form-fusions \
// RUN:   | FileCheck %s --implicit-check-not=fuse.fusion

// A scan takes its producer and its consumer.
// CHECK-LABEL: @scan_between_maps
// CHECK:       fuse.fusion
// CHECK-NEXT:  rows 300 columns 500
func.func @scan_between_maps(%x: tensor<500x300xf32>) -> tensor<500x300xf32> {
  %0 = fuse.map sin %x : tensor<500x300xf32>
  %1 = fuse.cumulative sum %0 axis 0 : tensor<500x300xf32>
  %2 = fuse.map subtract %1, %x : tensor<500x300xf32>, tensor<500x300xf32>
  return %2 : tensor<500x300xf32>
}

// A reader that goes backwards is turned round to suit the scan.
// CHECK-LABEL: @suffix_sums
// CHECK:       fuse.fusion
// CHECK-NEXT:  rows 1 columns 1000
func.func @suffix_sums(%x: tensor<1000xi64>) -> tensor<1000xi64> {
  %0 = fuse.slice %x[::-1] : tensor<1000xi64>
  %1 = fuse.cumulative sum %0 axis 0 : tensor<1000xi64>
  %2 = fuse.slice %1[::-1] : tensor<1000xi64>
  return %2 : tensor<1000xi64>
}

// A scan goes over its row once, so it cannot wait for a reduction of that row.
// CHECK-LABEL:   @scan_after_reduction
// CHECK-COUNT-2: fuse.fusion
func.func @scan_after_reduction(%x: tensor<300x500xf32>) -> tensor<300x500xf32> {
  %0 = fuse.reduce max %x axes [1] keepdims : tensor<300x500xf32>
  %1 = fuse.map subtract %x, %0 : tensor<300x500xf32>, tensor<300x1xf32>
  %2 = fuse.cumulative sum %1 axis 1 : tensor<300x500xf32>
  return %2 : tensor<300x500xf32>
}

// The mask, the selection and its length take one pass.
// CHECK-LABEL: @compact_and_count
// CHECK:       %{{.*}}:2 = fuse.fusion
// CHECK-NEXT:  rows 1 columns 1000
func.func @compact_and_count(%x: tensor<1000xf32>) -> (tensor<1000xf32>, tensor<i64>) {
  %mask = fuse.map isfinite %x : tensor<1000xf32>
  %0 = fuse.compact %x where %mask axis 0 : tensor<1000xf32>, tensor<1000xi1>
  %1 = fuse.count %mask : tensor<1000xi1>
  return %0, %1 : tensor<1000xf32>, tensor<i64>
}

// The lanes of a warp combine a scatter's values together, so no reduction hosts it.
// CHECK-LABEL:   @scatter_beside_reduction
// CHECK-COUNT-2: fuse.fusion
func.func @scatter_beside_reduction(%bins: tensor<16xf32>, %i: tensor<1000xi32>,
                                    %x: tensor<1000xf32>) -> (tensor<16xf32>, tensor<f32>) {
  %0 = fuse.scatter add %bins[%i], %x axis 0 : tensor<16xf32>, tensor<1000xi32>, tensor<1000xf32>
  %1 = fuse.reduce sum %x : tensor<1000xf32>
  return %0, %1 : tensor<16xf32>, tensor<f32>
}

// Scatters share a read of their indices.
// CHECK-LABEL: @two_scatters
// CHECK:       %{{.*}}:2 = fuse.fusion
func.func @two_scatters(%low: tensor<16xf32>, %high: tensor<16xf32>, %i: tensor<1000xi32>,
                        %x: tensor<1000xf32>) -> (tensor<16xf32>, tensor<16xf32>) {
  %0 = fuse.scatter min %low[%i], %x axis 0 : tensor<16xf32>, tensor<1000xi32>, tensor<1000xf32>
  %1 = fuse.scatter max %high[%i], %x axis 0 : tensor<16xf32>, tensor<1000xi32>, tensor<1000xf32>
  return %0, %1 : tensor<16xf32>, tensor<16xf32>
}

// One sort gives the keys and their positions, and takes its producer.
// CHECK-LABEL: @keys_and_positions
// CHECK:       %{{.*}}:2 = fuse.fusion
// CHECK-NEXT:  rows 300 columns 500
func.func @keys_and_positions(%x: tensor<300x500xf32>)
    -> (tensor<300x500xf32>, tensor<300x500xi64>) {
  %keys = fuse.map abs %x : tensor<300x500xf32>
  %0 = fuse.sort %keys axis 1 descending : tensor<300x500xf32>
  %1 = fuse.sort positions %keys axis 1 descending : tensor<300x500xf32>
  return %0, %1 : tensor<300x500xf32>, tensor<300x500xi64>
}

// A kernel sorts one array, whatever its readers share.
// CHECK-LABEL:   @two_sorts
// CHECK-COUNT-2: fuse.fusion
func.func @two_sorts(%x: tensor<1000xf32>, %y: tensor<1000xf32>) -> tensor<1000xf32> {
  %0 = fuse.sort %x axis 0 : tensor<1000xf32>
  %1 = fuse.sort %y axis 0 : tensor<1000xf32>
  %2 = fuse.map subtract %0, %1 : tensor<1000xf32>, tensor<1000xf32>
  return %2 : tensor<1000xf32>
}
