// RUN: fusec-opt %s --fuse-decompose | FileCheck %s

// A running total accumulates as a reduction does.
// CHECK-LABEL: @cumulative
// CHECK-NEXT:  fuse.cast %arg0 to f32
// CHECK-NEXT:  fuse.scan member 0 of %0 axis 1
// CHECK:         fuse.map add
// CHECK:       fuse.cast %1 to bf16
func.func @cumulative(%x: tensor<4x8xbf16>) -> tensor<4x8xbf16> {
  %0 = fuse.cumulative sum %x axis -1 : tensor<4x8xbf16>
  return %0 : tensor<4x8xbf16>
}

// CHECK-LABEL: @one_element
// CHECK-NEXT:  return %arg0
func.func @one_element(%x: tensor<1x8xf32>) -> tensor<1x8xf32> {
  %0 = fuse.cumulative max %x axis 0 : tensor<1x8xf32>
  return %0 : tensor<1x8xf32>
}

// A combiner is left with primitives too.
// CHECK-LABEL: @combiner
// CHECK-NEXT:  axis 0
// CHECK-NOT:     logaddexp
// CHECK:         fuse.map log1p
func.func @combiner(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = fuse.scan member 0 of %x axis -1 : tensor<8xf32> {
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %c = fuse.map logaddexp %a, %b : tensor<f32>
    fuse.yield %c : tensor<f32>
  }
  return %0 : tensor<8xf32>
}
