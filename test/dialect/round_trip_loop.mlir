// A loop prints as it is written, and parses back from both forms.
// RUN: fusec-opt %s | fusec-opt | FileCheck %s
// RUN: fusec-opt %s --mlir-print-op-generic | fusec-opt | FileCheck %s

// A state that starts as a scalar is a tensor from then on. A scalar that is read stays one.
// CHECK-LABEL: @scalars
// CHECK-NEXT:  fuse.for_loop 100 turn %[[I:.*]] carries(%[[U:.*]] = %arg0 : tensor<?xf32>, %[[N:.*]] = %arg2 : i64) reads(%[[R:.*]] = %arg1 : f32) {
// CHECK-NEXT:    fuse.map multiply %[[U]], %[[R]] : tensor<?xf32>, f32
// CHECK-NEXT:    fuse.map add %[[N]], %[[I]] : tensor<i64>, i64
// CHECK-NEXT:    fuse.yield %{{.*}} : tensor<?xf32>, tensor<i64>
func.func @scalars(%x: tensor<?xf32>, %rate: f32, %first: i64) -> (tensor<?xf32>, tensor<i64>) {
  %y, %total = fuse.for_loop 100 turn %i carries(%u = %x : tensor<?xf32>, %n = %first : i64)
      reads(%r = %rate : f32) {
    %next = fuse.map multiply %u, %r : tensor<?xf32>, f32
    %sum = fuse.map add %n, %i : tensor<i64>, i64
    fuse.yield %next, %sum : tensor<?xf32>, tensor<i64>
  }
  return %y, %total : tensor<?xf32>, tensor<i64>
}

// A body may give its own names to what it takes, even those that are in use outside.
// CHECK-LABEL: @nested
// CHECK-NEXT:  fuse.for_loop 0 turn %[[I:.*]] carries(%[[U:.*]] = %arg0 : tensor<4xi64>) {
// CHECK-NEXT:    fuse.for_loop 3 turn %{{.*}} carries(%{{.*}} = %[[U]] : tensor<4xi64>) reads(%{{.*}} = %[[I]] : i64) {
func.func @nested(%x: tensor<4xi64>) -> tensor<4xi64> {
  %y = fuse.for_loop 0 turn %i carries(%x = %x : tensor<4xi64>) {
    %z = fuse.for_loop 3 turn %j carries(%x = %x : tensor<4xi64>) reads(%i = %i : i64) {
      %next = fuse.map add %x, %i : tensor<4xi64>, i64
      fuse.yield %next : tensor<4xi64>
    }
    fuse.yield %z : tensor<4xi64>
  }
  return %y : tensor<4xi64>
}
