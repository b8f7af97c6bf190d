// RUN: fusec-opt %s --fuse-decompose | FileCheck %s

// All four words of a block are used, and only the last block has any to spare.
// CHECK-LABEL: @uniform
// CHECK-NEXT:  fuse.philox seed %arg0 draw %arg1 blocks 4
// CHECK-NEXT:  fuse.reshape %0 to [16]
// CHECK-NEXT:  fuse.slice %1[{{0?}}:15]
// CHECK-NEXT:  fuse.reshape %2 to [3, 5]
// CHECK-NEXT:  fuse.constant 8 : ui32
// CHECK-NEXT:  fuse.map bitwise_right_shift
// CHECK-NEXT:  fuse.cast %{{.*}} to f32
// CHECK-NEXT:  fuse.constant 5.9604645e-08 : f32
// CHECK-NEXT:  fuse.map multiply
func.func @uniform(%seed: ui64, %draw: ui64) -> tensor<3x5xf32> {
  %0 = fuse.random uniform f32 [3, 5] seed %seed draw %draw : ui64, ui64
  return %0 : tensor<3x5xf32>
}

// With more than its own 8 bits, a bf16 could round up to 1.
// CHECK-LABEL: @short_float
// CHECK:       fuse.constant 24 : ui32
// CHECK:       fuse.constant 0.00390625 : f32
// CHECK:       fuse.cast %{{.*}} to bf16
func.func @short_float(%seed: ui64, %draw: ui64) -> tensor<8xbf16> {
  %0 = fuse.random uniform bf16 [8] seed %seed draw %draw : ui64, ui64
  return %0 : tensor<8xbf16>
}

// CHECK-LABEL: @two_words
// CHECK-NEXT:  blocks 4
// CHECK:       fuse.map bitwise_left_shift
// CHECK:       fuse.map bitwise_or
// CHECK:       fuse.cast %{{.*}} to i64 : tensor<8xui64>
func.func @two_words(%seed: ui64, %draw: ui64) -> tensor<8xi64> {
  %0 = fuse.random bits i64 [8] seed %seed draw %draw : ui64, ui64
  return %0 : tensor<8xi64>
}

// One logarithm and one root serve two elements.
// CHECK-LABEL: @normal
// CHECK-NEXT:  blocks 2
// CHECK:       fuse.map log %{{.*}} : tensor<4x1xf32>
// CHECK:       fuse.map sqrt
// CHECK:       fuse.map cos
// CHECK:       fuse.map sin
// CHECK:       fuse.concat %{{.*}} axis 1
func.func @normal(%seed: ui64, %draw: ui64) -> tensor<8xf32> {
  %0 = fuse.random normal f32 [8] seed %seed draw %draw : ui64, ui64
  return %0 : tensor<8xf32>
}
