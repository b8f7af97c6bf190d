// Each op prints as it is written, parses back from both forms, and infers the type that it should.
// RUN: fusec-opt %s | fusec-opt | FileCheck %s
// RUN: fusec-opt %s --mlir-print-op-generic | fusec-opt | FileCheck %s

// CHECK-LABEL: @constants
func.func @constants() {
  // CHECK-NEXT: fuse.constant 0.5 : f32
  %0 = fuse.constant 0.5 : f32
  // CHECK-NEXT: fuse.constant -2.0 : bf16
  %1 = fuse.constant -2 : bf16
  // No digit is lost: this is 1 + 2^-23.
  // CHECK-NEXT: fuse.constant 1.0000001 : f32
  %2 = fuse.constant 1.00000011920928955 : f32
  // CHECK-NEXT: fuse.constant 1.0e-300 : f64
  %3 = fuse.constant 1.0e-300 : f64
  // CHECK-NEXT: fuse.constant -0.0 : f64
  %4 = fuse.constant -0.0 : f64
  // CHECK-NEXT: fuse.constant -inf : f16
  %5 = fuse.constant -inf : f16
  // CHECK-NEXT: fuse.constant nan : f32
  %6 = fuse.constant nan : f32
  // CHECK-NEXT: fuse.constant -128 : i8
  %7 = fuse.constant -128 : i8
  // CHECK-NEXT: fuse.constant 18446744073709551615 : ui64
  %8 = fuse.constant 18446744073709551615 : ui64
  // CHECK-NEXT: fuse.constant true : i1
  %9 = fuse.constant true : i1
  // CHECK-NEXT: fuse.constant 1.0e-05 : f32
  %10 = fuse.constant 1e-5 : f32
  // CHECK-NEXT: fuse.constant -200.0 : f32
  %11 = fuse.constant -2E2 : f32
  // CHECK-NEXT: fuse.constant 3.0e+20 : f64
  %12 = fuse.constant 3e+20 : f64
  // CHECK-NEXT: fuse.constant 65504.0 : f16
  %13 = fuse.constant 65519 : f16
  return
}

// CHECK-LABEL: @lowest_bounds
func.func @lowest_bounds(%x: tensor<4xf32>) -> (tensor<0xf32>, tensor<1xf32>, tensor<0xf32>) {
  %0 = fuse.slice %x[:-9223372036854775808] : tensor<4xf32>
  %1 = fuse.slice %x[::-9223372036854775808] : tensor<4xf32>
  %2 = fuse.slice %x[-9223372036854775808::-1] : tensor<4xf32>
  return %0, %1, %2 : tensor<0xf32>, tensor<1xf32>, tensor<0xf32>
}

// CHECK-LABEL: @arithmetic
func.func @arithmetic(%x: tensor<?x8xf32>, %s: f32, %n: tensor<4x8xui8>)
    -> (tensor<?x8xf32>, tensor<?x8xbf16>, tensor<ui64>, tensor<8xf64>, tensor<4xi64>) {
  // CHECK-NEXT: fuse.reduce max %arg0 axes [-1] keepdims : tensor<?x8xf32>
  %m = fuse.reduce max %x axes [-1] keepdims : tensor<?x8xf32>
  // CHECK-NEXT: fuse.map subtract %arg0, %0 : tensor<?x8xf32>, tensor<?x1xf32>
  %d = fuse.map subtract %x, %m : tensor<?x8xf32>, tensor<?x1xf32>
  // CHECK-NEXT: fuse.map less %1, %arg0 : tensor<?x8xf32>{{$}}
  %l = fuse.map less %d, %x : tensor<?x8xf32>
  // CHECK-NEXT: fuse.map where %2, %arg1, %1 : tensor<?x8xi1>, f32, tensor<?x8xf32>
  %w = fuse.map where %l, %s, %d : tensor<?x8xi1>, f32, tensor<?x8xf32>
  // CHECK-NEXT: fuse.map exp %3 approximate : tensor<?x8xf32>
  %e = fuse.map exp %w approximate : tensor<?x8xf32>
  // CHECK-NEXT: fuse.cast %4 to bf16 : tensor<?x8xf32>
  %c = fuse.cast %e to bf16 : tensor<?x8xf32>
  // CHECK-NEXT: fuse.softmax %arg0 axis -1 : tensor<?x8xf32>
  %p = fuse.softmax %x axis -1 : tensor<?x8xf32>
  // CHECK-NEXT: fuse.reduce sum %arg2 : tensor<4x8xui8>
  %t = fuse.reduce sum %n : tensor<4x8xui8>
  // CHECK-NEXT: fuse.reduce var %arg2 axes [0] correction 1.0{{.*}} : tensor<4x8xui8>
  %v = fuse.reduce var %n axes [0] correction 1.0 : tensor<4x8xui8>
  %a = fuse.reduce argmax %n axes [1] : tensor<4x8xui8>
  return %p, %c, %t, %v, %a
      : tensor<?x8xf32>, tensor<?x8xbf16>, tensor<ui64>, tensor<8xf64>, tensor<4xi64>
}

// CHECK-LABEL: @views
func.func @views(%x: tensor<6x9xi32>, %y: tensor<?xi32>, %s: i32)
    -> (tensor<4x5xi32>, tensor<2x9xi32>, tensor<?x6x9xi32>, tensor<27x2xi32>, tensor<9x6xi32>,
        tensor<7x14xi32>, tensor<12x9xi32>, tensor<?xf32>) {
  // CHECK-NEXT: fuse.slice %arg0[1:-1, ::2] : tensor<6x9xi32>
  %0 = fuse.slice %x[1:-1, ::2] : tensor<6x9xi32>
  // CHECK-NEXT: fuse.slice %arg0[100:1:-3] :
  %1 = fuse.slice %x[100:1:-3] : tensor<6x9xi32>
  // CHECK-NEXT: fuse.broadcast %arg0 to [%arg1[0], 6, 9] : tensor<6x9xi32>, tensor<?xi32>
  %2 = fuse.broadcast %x to [%y[0], 6, 9] : tensor<6x9xi32>, tensor<?xi32>
  // CHECK-NEXT: fuse.reshape %arg0 to [-1, 2] :
  %3 = fuse.reshape %x to [-1, 2] : tensor<6x9xi32>
  // CHECK-NEXT: fuse.transpose %arg0 axes [1, 0] :
  %4 = fuse.transpose %x axes [1, 0] : tensor<6x9xi32>
  // CHECK-NEXT: fuse.flip %arg0 axes [-1] :
  %5 = fuse.flip %x axes [-1] : tensor<6x9xi32>
  // CHECK-NEXT: fuse.roll %arg0 axis 0 by -2 :
  %6 = fuse.roll %x axis 0 by -2 : tensor<6x9xi32>
  // CHECK-NEXT: fuse.pad %arg0, %arg2 before [1, 2] after [0, 3] : tensor<6x9xi32>, i32
  %7 = fuse.pad %x, %s before [1, 2] after [0, 3] : tensor<6x9xi32>, i32
  // CHECK-NEXT: fuse.concat %5, %6 axis 0 : tensor<6x9xi32>{{$}}
  %8 = fuse.concat %5, %6 axis 0 : tensor<6x9xi32>
  // CHECK-NEXT: fuse.iota f32 [%arg1[-1]] : tensor<?xi32>
  %9 = fuse.iota f32 [%y[-1]] : tensor<?xi32>
  // CHECK-NEXT: fuse.iota i64 [3]{{$}}
  %10 = fuse.iota i64 [3]
  // CHECK-NEXT: fuse.update %arg0[:, 2:] = %arg2 in_place : tensor<6x9xi32>, i32
  %11 = fuse.update %x[:, 2:] = %s in_place : tensor<6x9xi32>, i32
  // CHECK-NEXT: fuse.empty : tensor<0x3xf16>
  %12 = fuse.empty : tensor<0x3xf16>
  return %0, %1, %2, %3, %4, %7, %8, %9
      : tensor<4x5xi32>, tensor<2x9xi32>, tensor<?x6x9xi32>, tensor<27x2xi32>, tensor<9x6xi32>,
        tensor<7x14xi32>, tensor<12x9xi32>, tensor<?xf32>
}

// CHECK-LABEL: @fusion
// CHECK-NEXT:  fuse.fusion(%[[A:.*]] = %arg0 : tensor<4x8xf32>) -> tensor<4x8xf32>
// CHECK-NEXT:  rows 4 columns 8 placements [affine_map<(d0, d1) -> (d0 * 8 + d1)>]
// CHECK-NEXT:  homes [#fuse.home<argument 0>] cut "it is a result" {
// CHECK-NEXT:  fuse.map exp %[[A]]
// CHECK-NEXT:  fuse.yield
func.func @fusion(%x: tensor<4x8xf32> {fuse.strides = array<i64: 1, 4>, fuse.alignment = 4})
    -> (tensor<4x8xf32> {fuse.into = 0}) {
  %y = fuse.fusion(%a = %x : tensor<4x8xf32>) -> tensor<4x8xf32>
      rows 4 columns 8 placements [affine_map<(r, c) -> (r * 8 + c)>]
      homes [#fuse.home<argument 0>] cut "it is a result" {
    %e = fuse.map exp %a : tensor<4x8xf32>
    fuse.yield %e : tensor<4x8xf32>
  }
  return %y : tensor<4x8xf32>
}

// CHECK-LABEL: @gather
// CHECK-NEXT:  fuse.take_along_axis %arg0, %arg1 axis -1 : tensor<1x?xf32>, tensor<?x3xui8>
// CHECK-NEXT:  fuse.reduce sum_exp %0 axes [1] : tensor<?x3xf32>
// CHECK-NEXT:  fuse.reduce sum_squared_deviations %1 : tensor<?xf32>
func.func @gather(%x: tensor<1x?xf32>, %i: tensor<?x3xui8>) -> tensor<f32> {
  %0 = fuse.take_along_axis %x, %i axis -1 : tensor<1x?xf32>, tensor<?x3xui8>
  %1 = fuse.reduce sum_exp %0 axes [1] : tensor<?x3xf32>
  %2 = fuse.reduce sum_squared_deviations %1 : tensor<?xf32>
  return %2 : tensor<f32>
}
