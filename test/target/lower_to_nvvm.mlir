// RUN: fusec-opt %s --simt-lower-to-nvvm | FileCheck %s --implicit-check-not=simt.

// A masked access is one predicated instruction, and no branch.
// CHECK:       llvm.mlir.global external @fusec_shared() {addr_space = 3
// CHECK-LABEL: llvm.func @kernel(%{{.*}}: !llvm.ptr<1>
// CHECK-SAME:  nvvm.kernel
// CHECK:       llvm.inline_asm {{.*}}"@$4 ld.global.nc.v4.b32 {$0, $1, $2, $3}, [$5];"
// CHECK:       llvm.inline_asm {{.*}}"@$0 st.global.v4.b32 [$1], {$2, $3, $4, $5};"
// CHECK:       llvm.load {{.*}} !llvm.ptr<1> -> f32
// CHECK:       llvm.call @__nv_sinf
// CHECK:       llvm.inline_asm {{.*}}"ex2.approx.ftz.f32 $0, $1;"
// CHECK:       nvvm.cluster.arrive
// CHECK-NEXT:  nvvm.cluster.wait
// CHECK:       nvvm.mapa
// CHECK:       llvm.store {{.*}} !llvm.ptr<7>
gpu.module @module {
  gpu.func @kernel(%p: !simt.global, %i: i32) kernel {
    %thread = gpu.thread_id x
    %t = arith.index_cast %thread : index to i32
    %mask = arith.cmpi slt, %t, %i : i32
    %0 = simt.load invariant %p[%t] if %mask : !simt.global, i32 -> vector<4xf32>
    simt.store %0, %p[%i] if %mask : vector<4xf32> -> !simt.global, i32
    %1 = simt.load %p[%i] : !simt.global, i32 -> f32
    %2 = simt.libm "sin"(%1) : f32
    %3 = simt.libm "fast_exp2"(%2) : f32
    simt.cluster_barrier
    %remote = simt.shared %i of %t
    simt.store %3, %remote[%t] : f32 -> !simt.shared, i32
    gpu.return
  }
}
