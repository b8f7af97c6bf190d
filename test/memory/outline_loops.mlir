// RUN: fusec-opt %s --fuse-outline-loops --split-input-file --verify-diagnostics | FileCheck %s

// The state is computed in the result's memory, and stays there.
// CHECK-LABEL: func.func @before(
// CHECK-NEXT:  %[[HOME:.*]] = fuse.empty
// CHECK-NEXT:  %[[FIRST:.*]] = call @before.0(%[[HOME]], %arg0)
// CHECK-NEXT:  %[[LAST:.*]] = fuse.for_loop 9 turn %{{.*}} carries(%[[U:.*]] = %[[FIRST]] :
// CHECK-NEXT:    %[[NEXT:.*]] = func.call @before.1(%[[U]])
// CHECK-NEXT:    fuse.yield %[[NEXT]]
// CHECK-NEXT:  }
// CHECK-NEXT:  return %[[LAST]]
// CHECK:       func.func private @before.0({{.*}} {fuse.into = 0 : i64})
// CHECK-NEXT:  fuse.map exp %arg1
// CHECK:       func.func private @before.1({{.*}} {fuse.into = 0 : i64})
// CHECK-NEXT:  fuse.map sin %arg0
func.func @before(%x: tensor<4xf32>) -> tensor<4xf32> {
  %a = fuse.map exp %x : tensor<4xf32>
  %b = fuse.for_loop 9 turn %i carries(%u = %a : tensor<4xf32>) {
    %v = fuse.map sin %u : tensor<4xf32>
    fuse.yield %v : tensor<4xf32>
  }
  return %b : tensor<4xf32>
}

// -----

// An argument that the function overwrites is the state itself, and the piece knows its strides.
// CHECK-LABEL: func.func @in_place(
// CHECK-NEXT:  fuse.for_loop 9 turn %{{.*}} carries(%{{.*}} = %arg0 :
// CHECK:       func.func private @in_place.0(%arg0: tensor<4xf32> {fuse.strides = array<i64: -2>})
// CHECK-NOT:   func.func private
func.func @in_place(%x: tensor<4xf32> {fuse.strides = array<i64: -2>})
    -> (tensor<4xf32> {fuse.into = 0}) {
  %y = fuse.for_loop 9 turn %i carries(%u = %x : tensor<4xf32>) {
    %v = fuse.map sin %u : tensor<4xf32>
    fuse.yield %v : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}

// -----

// The loop may not overwrite what it also reads, so its state is a copy.
// CHECK-LABEL: func.func @also_read(
// CHECK-NEXT:  fuse.empty
// CHECK-NEXT:  %[[COPY:.*]] = call @also_read.0(%0, %arg0)
// CHECK-NEXT:  %[[LAST:.*]] = fuse.for_loop 9 turn %{{.*}} carries(%{{.*}} = %[[COPY]] : tensor<4xf32>) reads(%{{.*}} = %arg0 :
// CHECK:       call @also_read.2(%arg0, %[[LAST]])
func.func @also_read(%x: tensor<4xf32>) -> (tensor<4xf32> {fuse.into = 0}) {
  %y = fuse.for_loop 9 turn %i carries(%u = %x : tensor<4xf32>) reads(%c = %x : tensor<4xf32>) {
    %v = fuse.map add %u, %c : tensor<4xf32>
    fuse.yield %v : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}

// -----

// A sum of the first state is taken before the loop, which can then overwrite that state.
// CHECK-LABEL: func.func @small_reader(
// CHECK:       call @small_reader.0
// CHECK-NEXT:  fuse.for_loop 9 turn %{{.*}} carries(%{{.*}} = %arg0 :
// CHECK:       func.func private @small_reader.0
// CHECK-NEXT:  fuse.reduce sum
func.func @small_reader(%x: tensor<4xf32>) -> (tensor<4xf32> {fuse.into = 0}, tensor<f32>) {
  %y = fuse.for_loop 9 turn %i carries(%u = %x : tensor<4xf32>) {
    %v = fuse.map sin %u : tensor<4xf32>
    fuse.yield %v : tensor<4xf32>
  }
  %s = fuse.reduce sum %x axes [0] : tensor<4xf32>
  return %y, %s : tensor<4xf32>, tensor<f32>
}

// -----

// A piece holds its own constants, but for one that is marked.
// CHECK-LABEL: func.func @passed(
// CHECK:       %[[K:.*]] = fuse.constant 5
// CHECK:       call @passed.0(%{{.*}}, %[[K]])
// CHECK:       func.func private @passed.0(%arg0: tensor<i64>, %arg1: i64)
// CHECK-NEXT:  fuse.constant 7
// CHECK-NEXT:  fuse.map add %arg1,
func.func @passed() -> tensor<i64> {
  %five = fuse.constant 5 {fuse.passed} : i64
  %seven = fuse.constant 7 : i64
  %x = fuse.map add %five, %seven : i64
  %y = fuse.for_loop 9 turn %i carries(%u = %x : tensor<i64>) {
    fuse.yield %u : tensor<i64>
  }
  return %y : tensor<i64>
}

// -----

// CHECK-LABEL: func.func @no_loop(
// CHECK-NEXT:  fuse.map exp
func.func @no_loop(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = fuse.map exp %x : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @unbound(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = fuse.for_loop 9 turn %i carries(%u = %x : tensor<?xf32>) {
    // expected-error @+1 {{cannot be outlined: only array ops with static shapes can}}
    fuse.yield %u : tensor<?xf32>
  }
  return %y : tensor<?xf32>
}
