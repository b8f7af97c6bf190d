// RUN: fusec-opt %s --fuse-unroll-loops | FileCheck %s

// The odd turns come first, and the loop's go on from them. Both are numbered by the same code.
// CHECK-LABEL: @odd_turns_first
// CHECK-NEXT:  %[[TRIP:.*]] = fuse.constant -2 {{.*}}fuse.passed
// CHECK-NEXT:  %[[FACTOR:.*]] = fuse.constant 48 : i64
// CHECK-NEXT:  %[[START:.*]] = fuse.map multiply %[[TRIP]], %[[FACTOR]]
// CHECK-NEXT:  %[[OFFSET:.*]] = fuse.constant 96 : i64
// CHECK-NEXT:  %[[ZERO:.*]] = fuse.map add %[[START]], %[[OFFSET]]
// CHECK-NEXT:  %[[A:.*]] = fuse.map bitwise_xor %arg0, %[[ZERO]]
// CHECK:       %[[B:.*]] = fuse.map bitwise_xor %[[A]]
// CHECK-NEXT:  fuse.for_loop 20 turn %[[I:.*]] carries(%{{.*}} = %[[B]] :
// CHECK-NEXT:    %[[FACTOR:.*]] = fuse.constant 48 : i64
// CHECK-NEXT:    %[[FIRST:.*]] = fuse.map multiply %[[I]], %[[FACTOR]]
// CHECK-NEXT:    %[[TWO:.*]] = fuse.constant 2 : i64
// CHECK-NEXT:    fuse.map add %[[FIRST]], %[[TWO]]
// CHECK-COUNT-48: bitwise_xor
// CHECK-NEXT:    fuse.yield
func.func @odd_turns_first(%x: tensor<4xi64>) -> tensor<4xi64> {
  %y = fuse.for_loop 962 turn %i carries(%u = %x : tensor<4xi64>) {
    %v = fuse.map bitwise_xor %u, %i : tensor<4xi64>, i64
    fuse.yield %v : tensor<4xi64>
  }
  return %y : tensor<4xi64>
}

// A loop that would make one trip disappears, and what its turns share is computed once.
// CHECK-LABEL: @short
// CHECK-NEXT:  fuse.map exp %arg1
// CHECK-COUNT-95: fuse.map add %{{.*}}, %0 :
// CHECK-NEXT:  return
func.func @short(%x: tensor<4xf32>, %k: tensor<4xf32>) -> tensor<4xf32> {
  %y = fuse.for_loop 95 turn %i carries(%u = %x : tensor<4xf32>) reads(%c = %k : tensor<4xf32>) {
    %e = fuse.map exp %c : tensor<4xf32>
    %v = fuse.map add %u, %e : tensor<4xf32>
    fuse.yield %v : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @no_turns
// CHECK-NEXT:  return %arg0
func.func @no_turns(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = fuse.for_loop 0 turn %i carries(%u = %x : tensor<4xf32>) {
    %v = fuse.map exp %u : tensor<4xf32>
    fuse.yield %v : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}

// Each turn reads the whole of the old state before any of the new.
// CHECK-LABEL: @rotation
// CHECK-NEXT:  return %arg2, %arg0, %arg1
func.func @rotation(%x: tensor<4xf32>, %y: tensor<4xf32>, %z: tensor<4xf32>)
    -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) {
  %0:3 = fuse.for_loop 5 turn %i
      carries(%a = %x : tensor<4xf32>, %b = %y : tensor<4xf32>, %c = %z : tensor<4xf32>) {
    fuse.yield %b, %c, %a : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>
  }
  return %0#0, %0#1, %0#2 : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>
}

// A body that still holds a loop is not copied.
// CHECK-LABEL: @nested
// CHECK-NEXT:  fuse.for_loop 500 turn
// CHECK-NEXT:    fuse.for_loop 2 turn
// CHECK-NOT:   fuse.for_loop
func.func @nested(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = fuse.for_loop 500 turn %i carries(%u = %x : tensor<4xf32>) {
    %z = fuse.for_loop 96 turn %j carries(%v = %u : tensor<4xf32>) {
      %w = fuse.map sin %v : tensor<4xf32>
      fuse.yield %w : tensor<4xf32>
    }
    fuse.yield %z : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}
