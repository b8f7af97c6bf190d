// RUN: fusec-opt %s --fuse-decompose | FileCheck %s

// Negating floats keeps NaN last and ties in order, which reversing the result would not.
// CHECK-LABEL: @descending_floats
// CHECK-NEXT:  fuse.map negative %arg0
// CHECK-NEXT:  fuse.sort %0 axis 1 :
// CHECK-NEXT:  fuse.map negative %1
func.func @descending_floats(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %0 = fuse.sort %x axis -1 descending : tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}

// The least integer has no negative.
// CHECK-LABEL: @descending_positions
// CHECK-NEXT:  fuse.map bitwise_invert %arg0
// CHECK-NEXT:  fuse.sort positions %0 axis 0 :
// CHECK-NEXT:  return
func.func @descending_positions(%x: tensor<8xi32>) -> tensor<8xi64> {
  %0 = fuse.sort positions %x axis 0 descending : tensor<8xi32>
  return %0 : tensor<8xi64>
}

// CHECK-LABEL: @one_element
// CHECK-NEXT:  fuse.constant 0 : i64
// CHECK-NEXT:  %[[ZEROS:.*]] = fuse.broadcast
// CHECK-NEXT:  return %arg0, %[[ZEROS]]
func.func @one_element(%x: tensor<4x1xf32>) -> (tensor<4x1xf32>, tensor<4x1xi64>) {
  %0 = fuse.sort %x axis 1 descending : tensor<4x1xf32>
  %1 = fuse.sort positions %x axis 1 : tensor<4x1xf32>
  return %0, %1 : tensor<4x1xf32>, tensor<4x1xi64>
}

// Three gathers tell eight answers apart, and count in 32 bits.
// CHECK-LABEL:   @search
// CHECK-COUNT-3: fuse.take_along_axis %arg0, %{{.*}} axis 0 : tensor<7xi16>, tensor<6xi32>
// CHECK-NOT:     fuse.take_along_axis
// CHECK:         fuse.cast %{{.*}} to i64 : tensor<2x3xi32>
func.func @search(%sorted: tensor<7xi16>, %x: tensor<2x3xi16>) -> tensor<2x3xi64> {
  %0 = fuse.searchsorted %x in %sorted : tensor<2x3xi16>, tensor<7xi16>
  return %0 : tensor<2x3xi64>
}

// Every element counts as at most NaN.
// CHECK-LABEL: @search_right
// CHECK:       fuse.map less_equal
// CHECK-NEXT:  fuse.map isnan %arg1
// CHECK-NEXT:  fuse.map bitwise_or
func.func @search_right(%sorted: tensor<1xf32>, %x: tensor<5xf32>) -> tensor<5xi64> {
  %0 = fuse.searchsorted %x in %sorted right : tensor<5xf32>, tensor<1xf32>
  return %0 : tensor<5xi64>
}

// CHECK-LABEL: @search_nothing
// CHECK-NEXT:  fuse.constant 0 : i64
// CHECK-NEXT:  fuse.broadcast
// CHECK-NEXT:  return
func.func @search_nothing(%sorted: tensor<0xf32>, %x: tensor<5xf32>) -> tensor<5xi64> {
  %0 = fuse.searchsorted %x in %sorted : tensor<5xf32>, tensor<0xf32>
  return %0 : tensor<5xi64>
}
