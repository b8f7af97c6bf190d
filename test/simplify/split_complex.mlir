// RUN: fusec-opt %s --fuse-split-complex | FileCheck %s --implicit-check-not='complex<'
// RUN: not fusec-opt %s --fuse-decompose 2>&1 | FileCheck %s --check-prefix=EARLY
// EARLY: has complex values. Run fuse-split-complex first.

!row = tensor<8xcomplex<f32>>
!grid = tensor<4x8xcomplex<f32>>
!one = tensor<complex<f32>>

// An argument keeps its memory: the strides double, and the alignment and `into` stay.
// CHECK-LABEL: @edges
// CHECK-SAME:  (%arg0: tensor<8x2xf64> {fuse.alignment = 8 : i64, fuse.strides = array<i64: -6, 1>})
// CHECK-SAME:  -> (tensor<8x2xf64> {fuse.into = 0 : i64})
// CHECK-NEXT:  fuse.map negative %arg0
func.func @edges(%z: tensor<8xcomplex<f64>> {fuse.strides = array<i64: -3>, fuse.alignment = 8})
    -> (tensor<8xcomplex<f64>> {fuse.into = 0}) {
  %0 = fuse.map negative %z : tensor<8xcomplex<f64>>
  return %0 : tensor<8xcomplex<f64>>
}

// The imaginary part of a scalar follows all the arguments, so that the others keep their places.
// CHECK-LABEL: @scalar(%arg0: f32, %arg1: tensor<8xf32>, %arg2: f32)
// CHECK-NEXT:  fuse.map hypot %arg0, %arg2
func.func @scalar(%c: complex<f32>, %x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = fuse.map abs %c : complex<f32>
  %1 = fuse.map multiply %0, %x : tensor<f32>, tensor<8xf32>
  return %1 : tensor<8xf32>
}

// Between two maps the parts stay apart.
// CHECK-LABEL: @parts
// CHECK-NOT:   fuse.concat
// CHECK:       fuse.map negative %arg1
// CHECK-NOT:   fuse.slice
// CHECK:       fuse.concat {{.*}} axis 1 : tensor<8x1xf32>
// CHECK-NEXT:  return
func.func @parts(%x: tensor<8xf32>, %y: tensor<8xf32>) -> !row {
  %z = fuse.map complex %x, %y : tensor<8xf32>
  %0 = fuse.map conj %z : !row
  %1 = fuse.map multiply %0, %z : !row
  return %1 : !row
}

// Axes count from the end of the complex array, not of the interleaved one.
// CHECK-LABEL: @views
// CHECK-NEXT:  fuse.transpose %arg0 axes [1, 0, 2]
// CHECK-NEXT:  fuse.roll {{.*}} axis 1 by 1
// CHECK-NEXT:  fuse.flip {{.*}} axes [1]
// CHECK-NEXT:  fuse.reduce sum {{.*}} axes [1] : tensor<8x4x2xf32>
func.func @views(%z: !grid) -> !row {
  %0 = fuse.transpose %z axes [-1, 0] : !grid
  %1 = fuse.roll %0 axis -1 by 1 : tensor<8x4xcomplex<f32>>
  %2 = fuse.flip %1 axes [-1] : tensor<8x4xcomplex<f32>>
  %3 = fuse.reduce sum %2 axes [-1] : tensor<8x4xcomplex<f32>>
  return %3 : !row
}

// The destination is never taken apart, so the update can touch only its slice.
// CHECK-LABEL: @update
// CHECK-NEXT:  fuse.update %arg0[1:2] = %arg1 : tensor<4x8x2xf32>, tensor<8x2xf32>
func.func @update(%z: !grid, %w: !row) -> (!grid {fuse.into = 0}) {
  %0 = fuse.update %z[1:2] = %w : !grid, !row
  return %0 : !grid
}

// Both parts of an element come from one writer.
// CHECK-LABEL: @put
// CHECK:       fuse.scatter assign %arg0[{{.*}}], %arg2 axis 0 : tensor<8x2xf32>, tensor<8x1xi64>
func.func @put(%z: !row, %i: tensor<8xi64>, %w: !row) -> !row {
  %0 = fuse.scatter put %z[%i], %w axis -1 : !row, tensor<8xi64>, !row
  return %0 : !row
}

// CHECK-LABEL: @product
// CHECK:       fuse.scan last member 0 of [[RE:%.*]], [[IM:%.*]] axis 1 : tensor<1x32xf32>
// CHECK:       fuse.scan last member 1 of [[RE]], [[IM]] axis 1
func.func @product(%z: !grid) -> !one {
  %0 = fuse.reduce prod %z : !grid
  return %0 : !one
}

// A member after a complex one moves up.
// CHECK-LABEL: @scan
// CHECK:       fuse.scan member 2 of {{%.*}}, {{%.*}}, %arg1 axis 0
// CHECK:       fuse.map hypot
func.func @scan(%z: !row, %x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = fuse.scan member 1 of %z, %x axis 0 : !row, tensor<8xf32> {
  ^bb0(%a: !one, %s: tensor<f32>, %b: !one, %t: tensor<f32>):
    %ab = fuse.map multiply %a, %b : !one
    %size = fuse.map abs %b : !one
    %st = fuse.map fma %s, %size, %t : tensor<f32>
    fuse.yield %ab, %st : !one, tensor<f32>
  }
  return %0 : tensor<8xf32>
}

// A matrix product is one real product, whose left side and result are the arrays as they lie.
// CHECK-LABEL: @matmul
// CHECK:       [[LEFT:%.*]] = fuse.reshape %arg0 to [4, 16]
// CHECK-NEXT:  fuse.matmul [[LEFT]], {{.*}} : tensor<4x16xf32>, tensor<16x6xf32>
// CHECK-NEXT:  fuse.reshape
// CHECK-NEXT:  return
func.func @matmul(%a: !grid, %b: tensor<8x3xcomplex<f32>>) -> tensor<4x3xcomplex<f32>> {
  %0 = fuse.matmul %a, %b : !grid, tensor<8x3xcomplex<f32>>
  return %0 : tensor<4x3xcomplex<f32>>
}

// CHECK-LABEL: @small_power
// CHECK-NOT:   {{exp|log}}
// CHECK:       return
func.func @small_power(%z: !row) -> !row {
  %three = fuse.constant 3.0 : f32
  %exponent = fuse.cast %three to complex<f32> : f32
  %0 = fuse.map pow %z, %exponent : !row, !one
  return %0 : !row
}

// A real array may take an extent from a complex one.
// CHECK-LABEL: @extents
// CHECK-NEXT:  fuse.iota i32 [8]
func.func @extents(%z: !row) -> tensor<8xi32> {
  %0 = fuse.iota i32 [%z[0]] : !row
  return %0 : tensor<8xi32>
}
