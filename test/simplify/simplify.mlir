// RUN: fusec-opt %s --fuse-simplify | FileCheck %s

// Constants fold as the reference computes: bytes wrap, division floors and never traps.
// CHECK-LABEL: @constants
// CHECK-DAG:   fuse.constant 44 : i32
// CHECK-DAG:   fuse.constant -3 : i32
// CHECK-DAG:   fuse.constant 0 : i32
// CHECK-NOT:   fuse.map
func.func @constants() -> (tensor<i32>, tensor<i32>, tensor<i32>) {
  %a = fuse.constant 200 : ui8
  %b = fuse.constant 100 : ui8
  %sum = fuse.map add %a, %b : ui8
  %0 = fuse.cast %sum to i32 : tensor<ui8>
  %c = fuse.constant -9 : i32
  %d = fuse.constant 4 : i32
  %1 = fuse.map floor_divide %c, %d : i32
  %zero = fuse.map subtract %d, %d : i32
  %2 = fuse.map floor_divide %c, %zero : i32, tensor<i32>
  return %0, %1, %2 : tensor<i32>, tensor<i32>, tensor<i32>
}

// Equal ops merge, dead ones go, and a map runs before the broadcast that fed it.
// CHECK-LABEL: @fewer_elements
// CHECK-NEXT:  fuse.map exp %arg0 : tensor<8xf32>
// CHECK-NEXT:  fuse.map add %0, %0 : tensor<8xf32>
// CHECK-NEXT:  fuse.broadcast %1 to [4, 8]
// CHECK-NEXT:  return
func.func @fewer_elements(%x: tensor<8xf32>) -> tensor<4x8xf32> {
  %b = fuse.broadcast %x to [4, 8] : tensor<8xf32>
  %0 = fuse.map exp %b : tensor<4x8xf32>
  %1 = fuse.map exp %b : tensor<4x8xf32>
  %dead = fuse.map sin %b : tensor<4x8xf32>
  %2 = fuse.map add %0, %1 : tensor<4x8xf32>
  return %2 : tensor<4x8xf32>
}

// CHECK-LABEL: @views_compose
// CHECK-NEXT:  fuse.transpose %arg0 axes [2, 0, 1]
// CHECK-NEXT:  fuse.slice %arg1[15:6:-3]
// CHECK-NEXT:  return %0, %1, %arg1
func.func @views_compose(%x: tensor<2x3x4xf32>, %y: tensor<20xf32>)
    -> (tensor<4x2x3xf32>, tensor<3xf32>, tensor<20xf32>) {
  %t = fuse.transpose %x axes [1, 2, 0] : tensor<2x3x4xf32>
  %0 = fuse.transpose %t axes [1, 2, 0] : tensor<3x4x2xf32>
  %s = fuse.slice %y[3::3] : tensor<20xf32>
  %1 = fuse.slice %s[-2:1:-1] : tensor<6xf32>
  %r = fuse.roll %y axis 0 by 3 : tensor<20xf32>
  %2 = fuse.roll %r axis 0 by 17 : tensor<20xf32>
  return %0, %1, %2 : tensor<4x2x3xf32>, tensor<3xf32>, tensor<20xf32>
}

// CHECK-LABEL: @two_writes_to_one_slice
// CHECK-NEXT:  fuse.map exp %arg1
// CHECK-NEXT:  fuse.update %arg0[1:3] = %0
// CHECK-NEXT:  return
func.func @two_writes_to_one_slice(%x: tensor<4xf32>, %v: tensor<2xf32>) -> tensor<4xf32> {
  %0 = fuse.update %x[1:3] = %v : tensor<4xf32>, tensor<2xf32>
  %1 = fuse.slice %0[1:-1] : tensor<4xf32>
  %2 = fuse.map exp %1 : tensor<2xf32>
  %3 = fuse.update %0[1:3] = %2 : tensor<4xf32>, tensor<2xf32>
  return %3 : tensor<4xf32>
}

// A stencil's next step reads its centre from the same array as its neighbours.
// CHECK-LABEL: @slice_among_neighbours
// CHECK-NEXT:  %[[U:.*]] = fuse.update
// CHECK-NEXT:  fuse.slice %[[U]][1:3]
func.func @slice_among_neighbours(%x: tensor<4xf32>, %v: tensor<2xf32>) -> tensor<2xf32> {
  %0 = fuse.update %x[1:3] = %v : tensor<4xf32>, tensor<2xf32>
  %1 = fuse.slice %0[1:3] : tensor<4xf32>
  %2 = fuse.slice %0[:2] : tensor<4xf32>
  %3 = fuse.map add %1, %2 : tensor<2xf32>
  return %3 : tensor<2xf32>
}

// CHECK-LABEL: @cube
// CHECK-NEXT:  fuse.map multiply %arg0, %arg0
// CHECK-NEXT:  fuse.map multiply %0, %arg0
// CHECK-NEXT:  return
func.func @cube(%x: tensor<4xf32>) -> tensor<4xf32> {
  %n = fuse.constant 3 : f32
  %0 = fuse.map pow %x, %n : tensor<4xf32>, f32
  return %0 : tensor<4xf32>
}

// pow(-0, 0.5) is +0 and pow(-inf, 0.5) is +inf, unlike sqrt.
// CHECK-LABEL: @root
// CHECK-DAG:   fuse.constant -inf
// CHECK-DAG:   %[[ROOT:.*]] = fuse.map sqrt %arg0
// CHECK-DAG:   fuse.map abs %[[ROOT]]
// CHECK:       fuse.map where
func.func @root(%x: tensor<4xf64>) -> tensor<4xf64> {
  %n = fuse.constant 0.5 : f64
  %0 = fuse.map pow %x, %n : tensor<4xf64>, f64
  return %0 : tensor<4xf64>
}

// Only an exact reciprocal replaces a division: not that of 3, nor of 2^-20, which overflows f16.
// CHECK-LABEL: @division
// CHECK:       %[[EIGHTH:.*]] = fuse.constant 0.125
// CHECK:       fuse.map multiply %arg0, %[[EIGHTH]]
// CHECK-NEXT:  fuse.map divide
// CHECK-NEXT:  fuse.map divide
func.func @division(%x: tensor<4xf16>) -> tensor<4xf16> {
  %eight = fuse.constant 8 : f16
  %three = fuse.constant 3 : f16
  %tiny = fuse.constant 9.5367431640625e-07 : f16
  %0 = fuse.map divide %x, %eight : tensor<4xf16>, f16
  %1 = fuse.map divide %0, %three : tensor<4xf16>, f16
  %2 = fuse.map divide %1, %tiny : tensor<4xf16>, f16
  return %2 : tensor<4xf16>
}

// With and without keepdims, it is one reduction.
// CHECK-LABEL: @shared_reduction
// CHECK-NEXT:  fuse.reduce sum %arg0 axes [0] keepdims
// CHECK-NEXT:  fuse.reshape %0 to [8]
// CHECK-NEXT:  return %1, %0
func.func @shared_reduction(%x: tensor<4x8xf32>) -> (tensor<8xf32>, tensor<1x8xf32>) {
  %0 = fuse.reduce sum %x axes [0] : tensor<4x8xf32>
  %1 = fuse.reduce sum %x axes [0] keepdims : tensor<4x8xf32>
  return %0, %1 : tensor<8xf32>, tensor<1x8xf32>
}
