// Scans, scatters, sorts and random numbers print as they are written, and parse back from both
// forms. Each function's results show the inferred types.
// RUN: fusec-opt %s | fusec-opt | FileCheck %s
// RUN: fusec-opt %s --mlir-print-op-generic | fusec-opt | FileCheck %s

// CHECK-LABEL: @scans
func.func @scans(%x: tensor<?x8xi8>, %y: tensor<?x8xf32>) -> (tensor<?x8xi64>, tensor<?x1xf32>) {
  // CHECK-NEXT: fuse.cumulative sum %arg0 axis -1 : tensor<?x8xi8>
  %0 = fuse.cumulative sum %x axis -1 : tensor<?x8xi8>
  // CHECK-NEXT: fuse.scan last member 1 of %arg0, %arg1 axis 1 : tensor<?x8xi8>, tensor<?x8xf32> {
  // CHECK:        fuse.yield %{{.*}} : tensor<i8>, tensor<f32>
  %1 = fuse.scan last member 1 of %x, %y axis 1 : tensor<?x8xi8>, tensor<?x8xf32> {
  ^bb0(%a: tensor<i8>, %b: tensor<f32>, %c: tensor<i8>, %d: tensor<f32>):
    %sum = fuse.map add %b, %d : tensor<f32>
    fuse.yield %c, %sum : tensor<i8>, tensor<f32>
  }
  return %0, %1 : tensor<?x8xi64>, tensor<?x1xf32>
}

// CHECK-LABEL: @scatters
func.func @scatters(%x: tensor<8xf32>, %i: tensor<3xi32>, %v: f32, %m: tensor<3xi1>)
    -> (tensor<8xf32>, tensor<3xi32>, tensor<i64>) {
  // CHECK-NEXT: fuse.scatter add %arg0[%arg1], %arg2 axis 0 : tensor<8xf32>, tensor<3xi32>, f32
  %0 = fuse.scatter add %x[%i], %v axis 0 : tensor<8xf32>, tensor<3xi32>, f32
  // CHECK-NEXT: fuse.scatter assign %0[%arg1], %arg2 where %arg3 axis -1 : {{.*}}, f32, tensor<3xi1>
  %1 = fuse.scatter assign %0[%i], %v where %m axis -1
      : tensor<8xf32>, tensor<3xi32>, f32, tensor<3xi1>
  // CHECK-NEXT: fuse.compact %arg1 where %arg3 axis 0 : tensor<3xi32>, tensor<3xi1>
  %2 = fuse.compact %i where %m axis 0 : tensor<3xi32>, tensor<3xi1>
  // CHECK-NEXT: fuse.count %arg3 : tensor<3xi1>
  %3 = fuse.count %m : tensor<3xi1>
  return %1, %2, %3 : tensor<8xf32>, tensor<3xi32>, tensor<i64>
}

// CHECK-LABEL: @ordering
func.func @ordering(%x: tensor<?xf16>, %y: tensor<2x3xf16>) -> (tensor<2x3xi64>, tensor<2x3xi64>) {
  // CHECK-NEXT: fuse.sort %arg0 axis 0 : tensor<?xf16>
  %0 = fuse.sort %x axis 0 : tensor<?xf16>
  // CHECK-NEXT: fuse.sort positions %arg1 axis -1 descending : tensor<2x3xf16>
  %1 = fuse.sort positions %y axis -1 descending : tensor<2x3xf16>
  // CHECK-NEXT: fuse.searchsorted %arg1 in %0 right : tensor<2x3xf16>, tensor<?xf16>
  %2 = fuse.searchsorted %y in %0 right : tensor<2x3xf16>, tensor<?xf16>
  return %1, %2 : tensor<2x3xi64>, tensor<2x3xi64>
}

// CHECK-LABEL: @random
func.func @random(%seed: ui64, %draw: tensor<ui64>, %x: tensor<?xf32>)
    -> (tensor<5x4xui32>, tensor<?x2xbf16>) {
  // CHECK-NEXT: fuse.philox seed %arg0 draw %arg1 blocks 5 : ui64, tensor<ui64>
  %0 = fuse.philox seed %seed draw %draw blocks 5 : ui64, tensor<ui64>
  // CHECK-NEXT: fuse.random normal bf16 [%arg2[0], 2] seed %arg0 draw %arg0 : ui64, ui64, tensor<?xf32>
  %1 = fuse.random normal bf16 [%x[0], 2] seed %seed draw %seed : ui64, ui64, tensor<?xf32>
  return %0, %1 : tensor<5x4xui32>, tensor<?x2xbf16>
}
