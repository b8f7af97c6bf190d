// RUN: fusec-opt %s --fuse-contract | FileCheck %s

// CHECK-LABEL: @signs
// CHECK-NEXT:  fuse.map fma %arg0, %arg0, %arg1
// CHECK-NEXT:  fuse.map negative %arg1
// CHECK-NEXT:  fuse.map fma %0, %arg0, %1
// CHECK-NEXT:  %[[K:.*]] = fuse.constant -0.7
// CHECK-NEXT:  fuse.map fma %2, %[[K]], %arg1
// CHECK-NEXT:  return
func.func @signs(%x: tensor<4xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %k = fuse.constant 0.7 : f32
  %p = fuse.map multiply %x, %x : tensor<4xf32>
  %0 = fuse.map add %p, %y : tensor<4xf32>
  %q = fuse.map multiply %0, %x : tensor<4xf32>
  %1 = fuse.map subtract %q, %y : tensor<4xf32>
  %r = fuse.map multiply %1, %k : tensor<4xf32>, f32
  %2 = fuse.map subtract %y, %r : tensor<4xf32>
  return %2 : tensor<4xf32>
}

// A product with two uses is rounded for both, so that p - max(p) is 0 at the maximum.
// CHECK-LABEL: @one_value_one_rounding
// CHECK-NOT:   fma
func.func @one_value_one_rounding(%x: tensor<4xf32>, %k: f32) -> tensor<4xf32> {
  %p = fuse.map multiply %x, %k : tensor<4xf32>, f32
  %m = fuse.reduce max %p : tensor<4xf32>
  %0 = fuse.map subtract %p, %m : tensor<4xf32>, tensor<f32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @narrow_floats_round_each_op
// CHECK-NOT:   fma
func.func @narrow_floats_round_each_op(%x: tensor<4xbf16>) -> tensor<4xbf16> {
  %p = fuse.map multiply %x, %x : tensor<4xbf16>
  %0 = fuse.map add %p, %x : tensor<4xbf16>
  return %0 : tensor<4xbf16>
}

// Two products are rounded alike, so that they cancel where they are equal.
// CHECK-LABEL: @two_products
// CHECK-NOT:   fma
func.func @two_products(%a: tensor<4xf32>, %b: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %p = fuse.map multiply %a, %a : tensor<4xf32>
  %q = fuse.map multiply %b, %b : tensor<4xf32>
  %0 = fuse.map subtract %p, %q : tensor<4xf32>
  %r = fuse.map multiply %a, %b : tensor<4xf32>
  %n = fuse.map negative %r : tensor<4xf32>
  %s = fuse.map multiply %b, %a : tensor<4xf32>
  %1 = fuse.map add %n, %s : tensor<4xf32>
  return %0, %1 : tensor<4xf32>, tensor<4xf32>
}

// A body is contracted, but not with the turn after it.
// CHECK-LABEL: @loop
// CHECK-NEXT:  fuse.for_loop
// CHECK-NEXT:  fuse.map fma
// CHECK-NEXT:  fuse.map multiply
// CHECK-NEXT:  fuse.yield
func.func @loop(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = fuse.for_loop 3 turn %i carries(%u = %x : tensor<4xf32>) {
    %p = fuse.map multiply %u, %u : tensor<4xf32>
    %s = fuse.map add %p, %u : tensor<4xf32>
    %v = fuse.map multiply %s, %s : tensor<4xf32>
    fuse.yield %v : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}
