// RUN: fusec-opt %s --fuse-lower-matmul | FileCheck %s
// RUN: env FUSEC_BLAS=0 fusec-opt %s --fuse-lower-matmul | not grep 'fuse.gemm\|fuse.matmul'

// A product of 16-bit floats that is too small for a library sums in float32.
// CHECK-LABEL: @small
// CHECK:       fuse.map multiply {{.*}} : tensor<8x16x1xf32>, tensor<1x16x4xf32>
// CHECK-NEXT:  fuse.reduce sum {{.*}} axes [1]
// CHECK-NEXT:  fuse.cast {{.*}} to bf16
func.func @small(%a: tensor<8x16xbf16>, %b: tensor<16x4xbf16>) -> tensor<8x4xbf16> {
  %0 = fuse.matmul %a, %b : tensor<8x16xbf16>, tensor<16x4xbf16>
  return %0 : tensor<8x4xbf16>
}

// However large they are, these gain nothing from a library.
// CHECK-LABEL: @sums
// CHECK-NOT:   fuse.gemm
func.func @sums(%m: tensor<8192x8192xf32>, %column: tensor<8192x1xf32>,
                %points: tensor<10000000x3xf32>, %rotation: tensor<3x3xf32>,
                %tiny: tensor<60000x8x8xf32>, %integers: tensor<1024x1024xi32>)
    -> (tensor<8192x1xf32>, tensor<10000000x3xf32>, tensor<60000x8x8xf32>, tensor<1024x1024xi32>) {
  %0 = fuse.matmul %m, %column : tensor<8192x8192xf32>, tensor<8192x1xf32>
  %1 = fuse.matmul %points, %rotation : tensor<10000000x3xf32>, tensor<3x3xf32>
  %2 = fuse.matmul %tiny, %tiny : tensor<60000x8x8xf32>, tensor<60000x8x8xf32>
  %3 = fuse.matmul %integers, %integers : tensor<1024x1024xi32>, tensor<1024x1024xi32>
  return %0, %1, %2, %3
      : tensor<8192x1xf32>, tensor<10000000x3xf32>, tensor<60000x8x8xf32>, tensor<1024x1024xi32>
}

// The batches join the rows, and the transpose, the bias and the relu go into the call.
// CHECK-LABEL: @layer
// CHECK-NEXT:  %[[Y:.*]] = fuse.gemm %arg0[0, 0, 512, 1], %arg1[0, 0, 1, 512]
// CHECK-SAME:    sizes [1, 1024, 768, 512] reduced bias %arg2 relu to [4, 256, 768]
// CHECK-NEXT:  return %[[Y]]
func.func @layer(%x: tensor<4x256x512xf32>, %w: tensor<768x512xf32>, %bias: tensor<768xf32>)
    -> tensor<4x256x768xf32> {
  %zero = fuse.constant 0.0 : f32
  %0 = fuse.transpose %w axes [1, 0] : tensor<768x512xf32>
  %1 = fuse.matmul %x, %0 reduced : tensor<4x256x512xf32>, tensor<512x768xf32>
  %2 = fuse.map add %bias, %1 : tensor<768xf32>, tensor<4x256x768xf32>
  %3 = fuse.map maximum %2, %zero : tensor<4x256x768xf32>, f32
  return %3 : tensor<4x256x768xf32>
}

// A product that is wanted by itself too takes no epilogue.
// CHECK-LABEL: @second_use
// CHECK-NEXT:  fuse.gemm {{.*}} sizes [1, 512, 512, 512] to
// CHECK-NEXT:  fuse.map add
func.func @second_use(%x: tensor<512x512xf32>, %bias: tensor<512xf32>)
    -> (tensor<512x512xf32>, tensor<512x512xf32>) {
  %0 = fuse.matmul %x, %x : tensor<512x512xf32>, tensor<512x512xf32>
  %1 = fuse.map add %0, %bias : tensor<512x512xf32>, tensor<512xf32>
  return %0, %1 : tensor<512x512xf32>, tensor<512x512xf32>
}

// Only the argument with no dense axis is copied, and the result that overwrites one with strides.
// CHECK-LABEL: @strides
// CHECK-NEXT:  %[[B:.*]] = fuse.broadcast %arg1
// CHECK-NEXT:  %[[C:.*]] = fuse.gemm %arg0[0, 0, 512, 1], %[[B]][0, 0, 512, 1]
// CHECK-NEXT:  fuse.broadcast %[[C]]
func.func @strides(%a: tensor<512x512xf32> {fuse.strides = array<i64: 1, 600>},
                   %b: tensor<512x512xf32> {fuse.strides = array<i64: 1024, 2>})
    -> (tensor<512x512xf32> {fuse.into = 0}) {
  %0 = fuse.matmul %a, %b : tensor<512x512xf32>, tensor<512x512xf32>
  return %0 : tensor<512x512xf32>
}

// Lines of 50257 halves are padded, once for both of the products that read them.
// CHECK-LABEL: @odd_lines
// CHECK:       %[[PADDED:.*]] = fuse.pad %arg0, {{.*}} after [0, 7]
// CHECK:       fuse.pad %arg1, {{.*}} after [7, 0]
// CHECK:       fuse.gemm %[[PADDED]]
// CHECK-NOT:   fuse.pad
// CHECK:       fuse.gemm %[[PADDED]]
// CHECK:       fuse.slice
func.func @odd_lines(%g: tensor<8192x50257xbf16>, %w: tensor<50257x768xbf16>, %h: tensor<8192x768xbf16>)
    -> (tensor<8192x768xbf16>, tensor<50257x768xbf16>) {
  %0 = fuse.matmul %g, %w : tensor<8192x50257xbf16>, tensor<50257x768xbf16>
  %t = fuse.transpose %g axes [1, 0] : tensor<8192x50257xbf16>
  %1 = fuse.matmul %t, %h : tensor<50257x8192xbf16>, tensor<8192x768xbf16>
  return %0, %1 : tensor<8192x768xbf16>, tensor<50257x768xbf16>
}

// With few rows, the copy of the weights would cost more than it saves.
// CHECK-LABEL: @odd_but_thin
// CHECK-NOT:   fuse.pad
func.func @odd_but_thin(%h: tensor<32x768xbf16>, %w: tensor<768x50257xbf16>) -> tensor<32x50257xbf16> {
  %0 = fuse.matmul %h, %w : tensor<32x768xbf16>, tensor<768x50257xbf16>
  return %0 : tensor<32x50257xbf16>
}
