// The simt dialect prints as it is written, parses back from both forms, and refuses what is wrong.
// RUN: fusec-opt %s --split-input-file --verify-diagnostics | fusec-opt | FileCheck %s
// RUN: fusec-opt %s --split-input-file --verify-diagnostics --mlir-print-op-generic | fusec-opt \
// RUN:   | FileCheck %s

// CHECK-LABEL: @every_op
// CHECK-NEXT:  simt.load invariant %arg0[%arg1] if %arg2 : !simt.global, i32 -> vector<4xf32>
// CHECK-NEXT:  simt.shared %arg1 of %arg1
// CHECK-NEXT:  simt.cluster_barrier
// CHECK-NEXT:  simt.store %0, %1[%arg1] : vector<4xf32> -> !simt.shared, i32
// CHECK-NEXT:  simt.libm "atan2"(%arg3, %arg3) : f32
// CHECK-NEXT:  simt.reduce %2, %arg1 stride %arg1 size %arg1 blocks %arg1 : f32, i32 {
// CHECK:       simt.yield %{{.*}}, %{{.*}} : f32, i32
func.func @every_op(%p: !simt.global, %i: i32, %mask: i1, %x: f32) {
  %0 = simt.load invariant %p[%i] if %mask : !simt.global, i32 -> vector<4xf32>
  %1 = simt.shared %i of %i
  simt.cluster_barrier
  simt.store %0, %1[%i] : vector<4xf32> -> !simt.shared, i32
  %2 = simt.libm "atan2"(%x, %x) : f32
  %3:2 = simt.reduce %2, %i stride %i size %i blocks %i : f32, i32 {
  ^bb0(%a: f32, %j: i32, %b: f32, %k: i32):
    simt.yield %a, %k : f32, i32
  }
  return
}

// CHECK-LABEL: @ops_between_threads
// CHECK-NEXT:  simt.atomic addf %arg3, %arg0[%arg1] if %arg2 : f32 -> !simt.global, i32
// CHECK-NEXT:  simt.await %arg0[%arg1] if %arg2 : i32 -> i64
// CHECK-NEXT:  simt.ballot %arg2
// CHECK-NEXT:  simt.warp_barrier
func.func @ops_between_threads(%p: !simt.global, %i: i32, %mask: i1, %x: f32) {
  %0 = simt.atomic addf %x, %p[%i] if %mask : f32 -> !simt.global, i32
  %1 = simt.await %p[%i] if %mask : i32 -> i64
  %2 = simt.ballot %mask
  simt.warp_barrier
  return
}

// CHECK-LABEL: @tile_copies(%arg0: !simt.tensor_map,
// CHECK-NEXT:  simt.mbarrier_init %arg1 arrivals 2 if %arg3
// CHECK-NEXT:  simt.copy_tile %arg0[%arg2, %arg2] to %arg1 on %arg1 bytes 512 if %arg3
// CHECK-NEXT:  simt.copy_tile %arg0[%arg2] to %arg1 on %arg1 bytes 16{{$}}
// CHECK-NEXT:  simt.mbarrier_wait %arg1 parity %arg2
func.func @tile_copies(%map: !simt.tensor_map, %s: !simt.shared, %i: i32, %mask: i1) {
  simt.mbarrier_init %s arrivals 2 if %mask
  simt.copy_tile %map[%i, %i] to %s on %s bytes 512 if %mask
  simt.copy_tile %map[%i] to %s on %s bytes 16
  simt.mbarrier_wait %s parity %i
  return
}

// -----

func.func @six_axes(%map: !simt.tensor_map, %s: !simt.shared, %i: i32) {
  // expected-error @+1 {{needs 1 to 5 coordinates}}
  simt.copy_tile %map[%i, %i, %i, %i, %i, %i] to %s on %s bytes 16
  return
}

// -----

func.func @part_of_a_unit(%map: !simt.tensor_map, %s: !simt.shared, %i: i32) {
  // expected-error @+1 {{needs a multiple of 16 bytes}}
  simt.copy_tile %map[%i] to %s on %s bytes 24
  return
}

// -----

func.func @no_arrivals(%s: !simt.shared) {
  // expected-error @+1 {{attribute 'arrivals' failed to satisfy constraint}}
  simt.mbarrier_init %s arrivals 0
  return
}

// -----

func.func @one_tuple(%x: f32, %i: i32) {
  // expected-error @+1 {{needs a region that takes two tuples}}
  %0 = simt.reduce %x stride %i size %i : f32 {
  ^bb0(%a: f32):
    simt.yield %a : f32
  }
  return
}

// -----

func.func @yields_another_type(%x: f32, %i: i32) {
  // expected-error @+1 {{needs a region that yields a tuple}}
  %0 = simt.reduce %x stride %i size %i : f32 {
  ^bb0(%a: f32, %b: f32):
    simt.yield %i : i32
  }
  return
}

// -----

func.func @bools_are_bytes_in_memory(%p: !simt.global, %i: i32) {
  // expected-error @+1 {{result #0 must be}}
  %0 = simt.load %p[%i] : !simt.global, i32 -> i1
  return
}
