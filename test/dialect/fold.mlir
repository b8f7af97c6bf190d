// An op that changes nothing is dropped, and one that only seems so stays.
// RUN: fusec-opt %s --fuse-simplify | FileCheck %s

// CHECK-LABEL: @views
// CHECK-NEXT:  return %arg0
func.func @views(%x: tensor<4x8xf32>, %s: f32) -> tensor<4x8xf32> {
  %0 = fuse.slice %x[0:100, :] : tensor<4x8xf32>
  %1 = fuse.reshape %0 to [4, -1] : tensor<4x8xf32>
  %2 = fuse.broadcast %1 to [4, 8] : tensor<4x8xf32>
  %3 = fuse.transpose %2 axes [0, 1] : tensor<4x8xf32>
  %4 = fuse.roll %3 axis 1 by -16 : tensor<4x8xf32>
  %5 = fuse.pad %4, %s before [0, 0] after [0, 0] : tensor<4x8xf32>, f32
  %6 = fuse.concat %5 axis 0 : tensor<4x8xf32>
  %7 = fuse.slice %6[1:3] : tensor<4x8xf32>
  %8 = fuse.update %6[1:-1] = %7 : tensor<4x8xf32>, tensor<2x8xf32>
  return %8 : tensor<4x8xf32>
}

// CHECK-LABEL: @reversals_stay
// CHECK-NEXT:  fuse.slice %arg0[::-1]
// CHECK-NEXT:  fuse.update %arg0[::-1] = %arg1
// CHECK-NEXT:  return %0, %1, %arg1
func.func @reversals_stay(%x: tensor<4xf32>, %y: tensor<4xf32>)
    -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) {
  %0 = fuse.slice %x[::-1] : tensor<4xf32>
  %1 = fuse.update %x[::-1] = %y : tensor<4xf32>, tensor<4xf32>
  %2 = fuse.update %x[:] = %y : tensor<4xf32>, tensor<4xf32>
  return %0, %1, %2 : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>
}

// Adding +0 turns -0 into +0, so it stays.
// CHECK-LABEL: @identities
// CHECK-NEXT:  %[[ZERO:.*]] = fuse.constant 0.0
// CHECK-NEXT:  %[[SUM:.*]] = fuse.map add %arg0, %[[ZERO]]
// CHECK-NEXT:  return %[[SUM]]
func.func @identities(%x: tensor<4xf32>) -> tensor<4xf32> {
  %zero = fuse.constant 0.0 : f32
  %one = fuse.constant 1.0 : f32
  %0 = fuse.map multiply %one, %x : f32, tensor<4xf32>
  %1 = fuse.map subtract %0, %zero : tensor<4xf32>, f32
  %2 = fuse.map negative %1 : tensor<4xf32>
  %3 = fuse.map negative %2 : tensor<4xf32>
  %4 = fuse.map add %3, %zero : tensor<4xf32>, f32
  return %4 : tensor<4xf32>
}

// Widening and back is nothing; narrowing and back rounds.
// CHECK-LABEL: @casts
// CHECK-NEXT:  fuse.cast %arg0 to bf16
// CHECK-NEXT:  fuse.cast %0 to f32
// CHECK-NEXT:  return %arg0, %1
func.func @casts(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %wide = fuse.cast %x to f64 : tensor<4xf32>
  %0 = fuse.cast %wide to f32 : tensor<4xf64>
  %narrow = fuse.cast %x to bf16 : tensor<4xf32>
  %1 = fuse.cast %narrow to f32 : tensor<4xbf16>
  return %0, %1 : tensor<4xf32>, tensor<4xf32>
}
