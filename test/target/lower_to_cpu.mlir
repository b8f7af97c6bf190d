// RUN: fusec-opt %s --simt-lower-to-cpu --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=fusec_sim --implicit-check-not=llvm.fptrunc

// The accesses in a loop of lanes are marked as independent, and bfloat16 is rounded with integers.
// CHECK:       #llvm.loop_annotation<{{.*}}parallelAccesses = #[[GROUP:[a-z_]+]]>
// CHECK-LABEL: llvm.func @kernel(%{{.*}}: !llvm.ptr) {
// CHECK:       llvm.load {{.*}}access_groups = [#[[GROUP]]]{{.*}} -> f32
// CHECK:       llvm.store {{.*}}access_groups = [#[[GROUP]]]
// CHECK:       llvm.br {{.*}}loop_annotation
gpu.module @module {
  gpu.func @kernel(%from: !simt.global, %to: !simt.global, %n: i32) kernel {
    %block = gpu.block_id x
    %first = arith.index_cast %block : index to i32
    %one = arith.constant 1 : i32
    scf.for %i = %first to %n step %one : i32 {
      %0 = simt.load %from[%i] : !simt.global, i32 -> f32
      %1 = arith.truncf %0 : f32 to bf16
      simt.store %1, %to[%i] : bf16 -> !simt.global, i32
    } {simt.lanes}
    gpu.return
  }
}

// -----

// expected-error @+1 {{must hold exactly one kernel}}
gpu.module @empty {
}
