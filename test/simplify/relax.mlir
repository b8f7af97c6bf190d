// RUN: fusec-opt %s --fuse-decompose --fuse-relax | FileCheck %s

// Nothing cancels in a sum of exponentials.
// CHECK-LABEL: @softmax
// CHECK:       fuse.map exp %{{.*}} approximate
// CHECK:       fuse.map divide %{{.*}} approximate
func.func @softmax(%x: tensor<4x8xbf16>) -> tensor<4x8xbf16> {
  %0 = fuse.softmax %x axis -1 : tensor<4x8xbf16>
  return %0 : tensor<4x8xbf16>
}

// CHECK-LABEL: @sigmoid
// CHECK:       fuse.map exp %{{.*}} approximate
// CHECK:       fuse.map divide %{{.*}} approximate
func.func @sigmoid(%x: tensor<4xf16>) -> tensor<4xf16> {
  %0 = fuse.map sigmoid %x : tensor<4xf16>
  return %0 : tensor<4xf16>
}

// CHECK-LABEL: @gelu
// CHECK:       fuse.map erf %{{.*}} approximate
func.func @gelu(%x: tensor<4xbf16>) -> tensor<4xbf16> {
  %0 = fuse.map gelu %x : tensor<4xbf16>
  return %0 : tensor<4xbf16>
}

// CHECK-LABEL: @erf_near_a_half
// CHECK-NOT:   approximate
func.func @erf_near_a_half(%x: tensor<4xf32>) -> tensor<4xbf16> {
  %half = fuse.constant 0.5 : f32
  %e = fuse.map erf %x : tensor<4xf32>
  %d = fuse.map subtract %e, %half : tensor<4xf32>, f32
  %0 = fuse.cast %d to bf16 : tensor<4xf32>
  return %0 : tensor<4xbf16>
}

// CHECK-LABEL: @may_cancel
// CHECK-NOT:   approximate
func.func @may_cancel(%x: tensor<4xf32>) -> tensor<4xbf16> {
  %e = fuse.map exp %x : tensor<4xf32>
  %s = fuse.map add %e, %x : tensor<4xf32>
  %0 = fuse.cast %s to bf16 : tensor<4xf32>
  return %0 : tensor<4xbf16>
}

// CHECK-LABEL: @also_seen_unrounded
// CHECK-NOT:   approximate
func.func @also_seen_unrounded(%x: tensor<4xf32>) -> (tensor<4xbf16>, tensor<4xf32>) {
  %e = fuse.map exp %x : tensor<4xf32>
  %0 = fuse.cast %e to bf16 : tensor<4xf32>
  return %0, %e : tensor<4xbf16>, tensor<4xf32>
}

// Each squaring doubles the relative error.
// CHECK-LABEL: @eighth_power
// CHECK-NOT:   approximate
func.func @eighth_power(%x: tensor<4xf32>) -> tensor<4xbf16> {
  %e = fuse.map exp %x : tensor<4xf32>
  %1 = fuse.map square %e : tensor<4xf32>
  %2 = fuse.map square %1 : tensor<4xf32>
  %3 = fuse.map square %2 : tensor<4xf32>
  %4 = fuse.cast %3 to bf16 : tensor<4xf32>
  return %4 : tensor<4xbf16>
}
