// RUN: fusec-opt %s --fuse-infer-shapes=shapes=4x8,8 --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s

// CHECK-LABEL: @binds
// CHECK-SAME:  (%arg0: tensor<4x8xf32>, %arg1: f32, %arg2: tensor<8xf32>) -> (tensor<2x4xf32>, tensor<4xi32>)
// CHECK:       fuse.map add %arg0, %arg2 : tensor<4x8xf32>, tensor<8xf32>
func.func @binds(%x: tensor<?x?xf32>, %s: f32, %b: tensor<?xf32>) -> (tensor<?x?xf32>, tensor<?xi32>) {
  %0 = fuse.map add %x, %b : tensor<?x?xf32>, tensor<?xf32>
  %1 = fuse.slice %0[1:-1, ::2] : tensor<?x?xf32>
  %2 = fuse.iota i32 [%x[0]] : tensor<?x?xf32>
  return %1, %2 : tensor<?x?xf32>, tensor<?xi32>
}

// -----

func.func @disagree(%x: tensor<?x?xf32>, %b: tensor<?xf32>) -> tensor<?x?xf32> {
  %t = fuse.transpose %x axes [1, 0] : tensor<?x?xf32>
  // expected-error @+1 {{fuse.map: shapes (8, 4) and (8) do not broadcast: axis -1 has 4 and 8}}
  %0 = fuse.map add %t, %b : tensor<?x?xf32>, tensor<?xf32>
  return %0 : tensor<?x?xf32>
}

// -----

// expected-error @+1 {{argument 0: expected float32 (?, 3), but got float32 (4, 8)}}
func.func @static_extent(%x: tensor<?x3xf32>) {
  return
}

// -----

// expected-error @+1 {{argument 2 has a `?`. Give it a shape}}
func.func @too_few_shapes(%x: tensor<?x?xf32>, %y: tensor<?xf32>, %z: tensor<?xf32>) {
  return
}

// -----

func.func @overwrite(%x: tensor<?x?xf32>) -> (tensor<?x?xf32> {fuse.into = 0}) {
  %0 = fuse.slice %x[1:] : tensor<?x?xf32>
  // expected-error @+1 {{result 0 cannot overwrite argument 0: their shapes are (3, 8) and (4, 8)}}
  return %0 : tensor<?x?xf32>
}

// -----

func.func @foreign_op() {
  // expected-error @+1 {{func.call is not one of the fuse dialect's array ops}}
  call @foreign_op() : () -> ()
  return
}

// -----

// CHECK-LABEL: @loop
// CHECK-SAME:  -> tensor<4x8xf32>
// CHECK:       fuse.map add %{{.*}} : tensor<4x8xf32>, tensor<8xf32>
func.func @loop(%x: tensor<?x?xf32>, %b: tensor<?xf32>) -> tensor<?x?xf32> {
  %y = fuse.for_loop 3 turn %i carries(%u = %x : tensor<?x?xf32>) reads(%c = %b : tensor<?xf32>) {
    %v = fuse.map add %u, %c : tensor<?x?xf32>, tensor<?xf32>
    fuse.yield %v : tensor<?x?xf32>
  }
  return %y : tensor<?x?xf32>
}

// -----

func.func @state_changes_shape(%x: tensor<?x?xf32>, %b: tensor<?xf32>) -> tensor<?x?xf32> {
  %y = fuse.for_loop 3 turn %i carries(%u = %x : tensor<?x?xf32>) {
    %v = fuse.transpose %u axes [1, 0] : tensor<?x?xf32>
    // expected-error @+1 {{gives a 'tensor<8x4xf32>' for state 0, which is a 'tensor<4x8xf32>'}}
    fuse.yield %v : tensor<?x?xf32>
  }
  return %y : tensor<?x?xf32>
}
