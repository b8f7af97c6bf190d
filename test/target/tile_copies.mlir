// Tile copies and mbarriers, down to PTX and to calls of the simulator.
// RUN: fusec-opt %s --simt-lower-to-nvvm -o %t.mlir
// RUN: FileCheck %s --check-prefix=NVVM < %t.mlir
// RUN: sed -e '/^  gpu.module /d' -e '/^  }$/d' %t.mlir | mlir-translate --mlir-to-llvmir \
// RUN:   | opt -mtriple=nvptx64-nvidia-cuda -O3 | llc -mcpu=sm_90 -mattr=+ptx80 -o %t.ptx
// RUN: FileCheck %s --check-prefix=PTX --implicit-check-not=.local < %t.ptx
// RUN: %if ptxas %{ ptxas -v -arch sm_90 %t.ptx -o %t.cubin 2>&1 | grep ' 0 bytes stack frame' %}
// RUN: fusec-opt %s --simt-lower-to-sim | FileCheck %s --check-prefix=SIM

// Coordinates go to PTX innermost first: $3 is the row, and $4 the column.
// NVVM: llvm.func @ring(%{{.*}}: !llvm.ptr {llvm.align = 64 : i64, llvm.byval = !llvm.array<128 x i8>, nvvm.grid_constant},
// NVVM-SAME: %[[ROW:[a-z0-9]+]]: i32, %[[COLUMN:[a-z0-9]+]]: i32,
// NVVM:      [$1], [$2, {$4, $3}], [$0];", "l,l,l,r,r,b,~{memory}" {{.*}}, %arg0, %[[ROW]], %[[COLUMN]],

// The map is used where it lies among the parameters, and a mask needs no branch.
// PTX:      .extern .shared .align 128
// PTX:      .param .align 64 .b8 ring_param_0[128]
// PTX:      mov.b64 [[PARAMETER:%rd[0-9]+]], ring_param_0;
// PTX:      cvta.param.u64 [[MAP:%rd[0-9]+]], [[PARAMETER]];
// PTX:      @[[FIRST:%p[0-9]+]] mbarrier.init.shared::cta.b64 [{{.*}}], 1;
// PTX-NEXT: @[[FIRST]] fence.proxy.async.shared::cta;
// PTX:      bar.sync
// PTX:      @[[FIRST]] fence.proxy.async.shared::cta;
// PTX-NEXT: @[[FIRST]] mbarrier.arrive.expect_tx.shared::cta.b64 _, [{{.*}}], 1024;
// PTX-NEXT: @[[FIRST]] cp.async.bulk.tensor.2d.shared::cluster.global.tile.mbarrier::complete_tx::bytes [{{.*}}], [[[MAP]], {

// The load has the same address at each turn, and yet stays after each wait.
// PTX-NOT:  ld.shared
// PTX:      mbarrier.try_wait.parity.shared::cta.b64 done,
// PTX-NEXT: @!done bra
// PTX:      ld.shared
// PTX:      bar.sync
// PTX:      {{^[[:space:]]*}}cp.async.bulk.tensor.1d
// PTX:      mbarrier.try_wait.parity

// The simulator hears only of the ops that are not masked off, and gets each map's slot.
// SIM-LABEL: llvm.func @ring(
// SIM-COUNT-2: llvm.alloca
// SIM:      llvm.cond_br
// SIM-NEXT: // pred:
// SIM-NEXT: llvm.call @fusec_sim_mbarrier_init
// SIM:      llvm.call @fusec_sim_barrier
// SIM:      %[[SLOT:.*]] = llvm.mlir.constant(0 : i32)
// SIM-COUNT-2: llvm.store
// SIM:      llvm.cond_br
// SIM-NEXT: // pred:
// SIM-NEXT: llvm.call @fusec_sim_copy_tile(%[[SLOT]],
// SIM:      llvm.call @fusec_sim_mbarrier_wait
// SIM:      llvm.call @fusec_sim_barrier
// SIM:      %[[SLOT:.*]] = llvm.mlir.constant(5 : i32)
// SIM-NOT:  llvm.cond_br
// SIM:      llvm.call @fusec_sim_copy_tile(%[[SLOT]],
gpu.module @module {
  gpu.func @ring(%map: !simt.tensor_map, %out: !simt.global, %row: i32, %column: i32, %turns: i32,
                 %line: !simt.tensor_map) kernel {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c1024 = arith.constant 1024 : i32
    %thread = gpu.thread_id x
    %t = arith.index_cast %thread : index to i32
    %first = arith.cmpi eq, %t, %c0 : i32
    %tile = simt.shared %c0
    %full = simt.shared %c1024
    simt.mbarrier_init %full arrivals 1 if %first
    gpu.barrier
    scf.for %turn = %c0 to %turns step %c1 : i32 {
      simt.copy_tile %map[%row, %column] to %tile on %full bytes 1024 if %first
      %parity = arith.andi %turn, %c1 : i32
      simt.mbarrier_wait %full parity %parity
      %x = simt.load %tile[%t] : !simt.shared, i32 -> f32
      simt.store %x, %out[%t] : f32 -> !simt.global, i32
      gpu.barrier
    }
    scf.if %first {
      simt.copy_tile %line[%column] to %tile on %full bytes 64
      %parity = arith.andi %turns, %c1 : i32
      simt.mbarrier_wait %full parity %parity
    }
    gpu.return
  }
}
