// RUN: fusec-opt %s --simt-expand-reduce | FileCheck %s --implicit-check-not=simt.reduce

// CHECK-LABEL: @block
// CHECK:       scf.for
// CHECK:         gpu.shuffle xor
// CHECK:         arith.addf
// CHECK:       scf.if
// CHECK:         gpu.barrier
// CHECK:         simt.store {{.*}} !simt.shared
// CHECK-NEXT:    gpu.barrier
// CHECK:         scf.for
// CHECK:           simt.load {{.*}} !simt.shared
// CHECK:           arith.addf
// CHECK-NOT:   simt.cluster_barrier
func.func @block(%x: f32, %stride: i32, %size: i32) -> f32 {
  %0 = simt.reduce %x stride %stride size %size : f32 {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    simt.yield %sum : f32
  }
  return %0 : f32
}

// A value of 64 bits takes two shuffles. Each block writes to the others between two barriers, and
// then reads only its own memory.
// CHECK-LABEL:   @cluster
// CHECK-COUNT-2: gpu.shuffle xor
// CHECK:         simt.cluster_barrier
// CHECK:         simt.shared %{{.*}} of
// CHECK:         simt.store {{.*}} i64 -> !simt.shared
// CHECK:         simt.cluster_barrier
// CHECK-NOT:     simt.shared %{{.*}} of
// CHECK:         return
func.func @cluster(%x: i64, %stride: i32, %size: i32, %blocks: i32) -> i64 {
  %0 = simt.reduce %x stride %stride size %size blocks %blocks : i64 {
  ^bb0(%a: i64, %b: i64):
    %most = arith.maxsi %a, %b : i64
    simt.yield %most : i64
  }
  return %0 : i64
}
