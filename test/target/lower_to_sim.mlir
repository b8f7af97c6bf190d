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

gpu.module @module {
  gpu.func @other_shuffle(%i: i32) kernel {
    // expected-error @+1 {{is simulated only as an xor of i32}}
    %0, %valid = gpu.shuffle down %i, %i, %i : i32
    gpu.return
  }
}
