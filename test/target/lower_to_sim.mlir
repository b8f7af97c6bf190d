// RUN: fusec-opt %s --simt-lower-to-sim --split-input-file --verify-diagnostics | FileCheck %s

// The simulator hears of an access just before it happens, and not of one that is masked off.
// CHECK-LABEL: llvm.func @kernel(%{{.*}}: !llvm.ptr) {
// CHECK:       llvm.call @fusec_sim_id
// CHECK:       llvm.cond_br
// CHECK:       llvm.call @fusec_sim_access
// CHECK-NEXT:  llvm.load
// CHECK:       llvm.call @fusec_sim_shuffle
// CHECK:       llvm.call @fusec_sim_barrier
// CHECK:       llvm.call @fusec_sim_cluster_barrier
// CHECK:       llvm.call @fusec_sim_cluster_shared
// CHECK:       llvm.call @fusec_sim_access
// CHECK-NEXT:  llvm.store
gpu.module @module {
  gpu.func @kernel(%p: !simt.global, %i: i32) kernel {
    %thread = gpu.thread_id x
    %t = arith.index_cast %thread : index to i32
    %mask = arith.cmpi slt, %t, %i : i32
    %0 = simt.load %p[%t] if %mask : !simt.global, i32 -> i32
    %1, %valid = gpu.shuffle xor %0, %i, %i : i32
    gpu.barrier
    simt.cluster_barrier
    %remote = simt.shared %i of %t
    simt.store %1, %remote[%t] : i32 -> !simt.shared, i32
    gpu.return
  }
}

// -----

// An atomic calls the simulator before its load, and not again until after its store.
// CHECK-LABEL: llvm.func @together(
// CHECK:       llvm.cond_br
// CHECK:       %[[ATOMIC:.*]] = llvm.mlir.constant(2 : i32)
// CHECK-NEXT:  llvm.call @fusec_sim_access({{.*}}, %[[ATOMIC]])
// CHECK-NEXT:  %[[HELD:.*]] = llvm.load
// CHECK-NEXT:  %[[LEAST:.*]] = llvm.intr.umin(%[[HELD]],
// CHECK-NEXT:  llvm.store %[[LEAST]]
// CHECK-NEXT:  llvm.br ^{{.*}}(%[[HELD]] : i32)
// CHECK:       %[[AWAIT:.*]] = llvm.mlir.constant(3 : i32)
// CHECK-NEXT:  llvm.call @fusec_sim_access({{.*}}, %[[AWAIT]])
// CHECK-NEXT:  llvm.load {{.*}} -> i64
// CHECK:       %[[VOTES:.*]] = llvm.call @fusec_sim_ballot
// CHECK-NEXT:  llvm.call @fusec_sim_shuffle(%{{.*}}, %[[VOTES]])
// CHECK-NEXT:  llvm.call @fusec_sim_warp_barrier
gpu.module @module {
  gpu.func @together(%p: !simt.global, %i: i32, %mask: i1) kernel {
    %0 = simt.atomic minu %i, %p[%i] if %mask : i32 -> !simt.global, i32
    %1 = simt.await %p[%0] : i32 -> i64
    %2 = simt.ballot %mask
    %3, %valid = gpu.shuffle idx %0, %2, %i : i32
    simt.warp_barrier
    gpu.return
  }
}

// -----

gpu.module @module {
  gpu.func @other_shuffle(%i: i32) kernel {
    // expected-error @+1 {{is simulated only as an xor or an idx of i32}}
    %0, %valid = gpu.shuffle down %i, %i, %i : i32
    gpu.return
  }
}
