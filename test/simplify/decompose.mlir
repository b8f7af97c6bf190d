// RUN: fusec-opt %s --fuse-decompose | FileCheck %s

// A composite of 16-bit floats rounds once.
// CHECK-LABEL: @sigmoid
// CHECK:       fuse.cast %arg0 to f32
// CHECK:       fuse.map negative
// CHECK:       fuse.map exp
// CHECK:       fuse.map add
// CHECK:       fuse.map divide
// CHECK-NEXT:  fuse.cast %{{.*}} to bf16
func.func @sigmoid(%x: tensor<4xbf16>) -> tensor<4xbf16> {
  %0 = fuse.map sigmoid %x : tensor<4xbf16>
  return %0 : tensor<4xbf16>
}

// CHECK-LABEL: @softmax
// CHECK-NEXT:  fuse.reduce max %arg0 axes [1] keepdims
// CHECK-NEXT:  fuse.map subtract %arg0, %0
// CHECK-NEXT:  fuse.map exp %1
// CHECK-NEXT:  fuse.reduce sum %2 axes [1] keepdims
// CHECK-NEXT:  fuse.map divide %2, %3
func.func @softmax(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %0 = fuse.softmax %x axis -1 : tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}

// The variance comes from centred values.
// CHECK-LABEL: @variance
// CHECK:       %[[CENTRED:.*]] = fuse.map subtract %arg0
// CHECK-NEXT:  fuse.map multiply %[[CENTRED]], %[[CENTRED]]
// CHECK-NEXT:  fuse.reduce sum %{{.*}} axes [0, 1] :
// CHECK-NEXT:  fuse.constant 11.0 : f32
func.func @variance(%x: tensor<4x3xf32>) -> tensor<f32> {
  %0 = fuse.reduce var %x correction 1.0 : tensor<4x3xf32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: @accumulators
// CHECK-NEXT:  fuse.cast %arg0 to f32
// CHECK-NEXT:  fuse.reduce sum
// CHECK-NEXT:  fuse.cast %{{.*}} to f16
// CHECK-NEXT:  fuse.cast %arg1 to ui64
// CHECK-NEXT:  fuse.reduce prod
// CHECK-NEXT:  fuse.cast %arg1 to i1
// CHECK-NEXT:  fuse.reduce min
func.func @accumulators(%x: tensor<9xf16>, %n: tensor<9xui8>) -> (tensor<f16>, tensor<ui64>, tensor<i1>) {
  %0 = fuse.reduce sum %x : tensor<9xf16>
  %1 = fuse.reduce prod %n : tensor<9xui8>
  %2 = fuse.reduce all %n : tensor<9xui8>
  return %0, %1, %2 : tensor<f16>, tensor<ui64>, tensor<i1>
}

// CHECK-LABEL: @one_element
// CHECK-NEXT:  fuse.constant 0.0 : f32
// CHECK-NEXT:  fuse.map add %arg0
// CHECK-NEXT:  fuse.reshape %{{.*}} to [3]
// CHECK-NEXT:  fuse.constant 0 : i64
// CHECK-NEXT:  fuse.broadcast %{{.*}} to [3]
func.func @one_element(%x: tensor<3x1xf32>) -> (tensor<3xf32>, tensor<3xi64>) {
  %0 = fuse.reduce sum %x axes [1] : tensor<3x1xf32>
  %1 = fuse.reduce argmax %x axes [1] : tensor<3x1xf32>
  return %0, %1 : tensor<3xf32>, tensor<3xi64>
}

// Nothing reads an array that has no elements.
// CHECK-LABEL: @no_elements
// CHECK-NEXT:  fuse.constant true : i1
// CHECK-NEXT:  fuse.broadcast %{{.*}} to [4]
// CHECK-NEXT:  fuse.concat %arg1 axis 0
// CHECK-NEXT:  fuse.broadcast %arg2 to [1, 4]
// CHECK-NEXT:  %[[EMPTY:.*]] = fuse.empty : tensor<0x4xf32>
// CHECK-NEXT:  return %{{.*}}, %arg1, %[[EMPTY]] :
func.func @no_elements(%z: tensor<0x4xf32>, %x: tensor<2x4xf32>, %s: f32)
    -> (tensor<4xi1>, tensor<2x4xf32>, tensor<1x4xf32>, tensor<2x4xf32>, tensor<0x4xf32>) {
  %e = fuse.map exp %z : tensor<0x4xf32>
  %0 = fuse.reduce all %e axes [0] : tensor<0x4xf32>
  %1 = fuse.concat %e, %x axis -2 : tensor<0x4xf32>, tensor<2x4xf32>
  %2 = fuse.pad %e, %s before [1, 0] after [0, 0] : tensor<0x4xf32>, f32
  %3 = fuse.update %x[1:1] = %e : tensor<2x4xf32>, tensor<0x4xf32>
  return %0, %1, %2, %3, %z
      : tensor<4xi1>, tensor<2x4xf32>, tensor<1x4xf32>, tensor<2x4xf32>, tensor<0x4xf32>
}

// CHECK-LABEL: @views
// CHECK-NEXT:  fuse.slice %arg0[:, ::-1]
// CHECK-NEXT:  fuse.roll %0 axis 1 by 7
// CHECK-NEXT:  fuse.broadcast %arg1 to [2, 8]
// CHECK-NEXT:  fuse.update %1[1:3, :] = %2
// CHECK-NEXT:  fuse.broadcast %arg1 to []
// CHECK-NEXT:  return %3, %4 : tensor<4x8xf32>, tensor<f32>
func.func @views(%x: tensor<4x8xf32>, %s: f32) -> (tensor<4x8xf32>, f32) {
  %0 = fuse.flip %x axes [-1] : tensor<4x8xf32>
  %1 = fuse.roll %0 axis -1 by -9 : tensor<4x8xf32>
  %2 = fuse.update %1[1:-1] = %s : tensor<4x8xf32>, f32
  return %2, %s : tensor<4x8xf32>, f32
}

// An unsigned index that i64 cannot hold stays out of range.
// CHECK-LABEL: @indices
// CHECK-NEXT:  fuse.constant 9223372036854775807 : ui64
// CHECK-NEXT:  fuse.map minimum %arg1, %0
// CHECK-NEXT:  fuse.cast %1 to i64
// CHECK-NEXT:  fuse.take_along_axis %arg0, %2 axis 1
func.func @indices(%x: tensor<4x8xf32>, %i: tensor<1x3xui64>) -> tensor<4x3xf32> {
  %0 = fuse.take_along_axis %x, %i axis -1 : tensor<4x8xf32>, tensor<1x3xui64>
  return %0 : tensor<4x3xf32>
}

// Of one element, these are 1 and 0 only if it is finite.
// CHECK-LABEL: @one_term
// CHECK:       fuse.map subtract %arg0, %arg0
// CHECK-NEXT:  fuse.map exp
// CHECK:       fuse.map subtract %arg0
// CHECK-NEXT:  fuse.map multiply
func.func @one_term(%x: tensor<3x1xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %0 = fuse.reduce sum_exp %x axes [1] : tensor<3x1xf32>
  %1 = fuse.reduce sum_squared_deviations %x axes [1] : tensor<3x1xf32>
  return %0, %1 : tensor<3xf32>, tensor<3xf32>
}
