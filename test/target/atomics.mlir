// Atomics, awaits and the ops of warps, down to PTX. It assembles for the oldest card that this
// ptxas knows, and for an H100.
// RUN: fusec-opt %s --simt-lower-to-nvvm | sed -e '/^  gpu.module /d' -e '/^  }$/d' \
// RUN:   | mlir-translate --mlir-to-llvmir | opt -mtriple=nvptx64-nvidia-cuda -O3 -o %t.bc
// RUN: llc -mcpu=sm_70 -mattr=+ptx78 %t.bc -o %t.ptx
// RUN: FileCheck %s < %t.ptx
// RUN: %if ptxas %{ ptxas -arch sm_75 %t.ptx -o %t.cubin && ptxas -arch sm_90 %t.ptx -o %t.cubin %}

gpu.module @module {
  // Nothing waits for an atomic whose result is unused, and a mask needs no branch.
  // CHECK-LABEL: .entry unused(
  // CHECK-NOT:   bra
  // CHECK:       @%p{{[0-9]+}} red.relaxed.gpu.global.add.f32
  // CHECK-NOT:   bra
  // CHECK:       red.relaxed.gpu.global.add.f64
  // CHECK:       red.relaxed.gpu.global.min.s64
  // CHECK:       red.relaxed.gpu.global.max.u64
  // CHECK:       red.relaxed.gpu.global.or.b64
  // CHECK:       red.relaxed.cta.shared.add.u32
  // CHECK:       red.relaxed.cta.shared.max.s32
  // CHECK:       red.relaxed.cta.shared.min.u32
  // CHECK:       red.relaxed.cta.shared.add.f64
  // CHECK:       @%p{{[0-9]+}} st.relaxed.gpu.global.b8
  // CHECK:       st.relaxed.cta.shared.b16
  // CHECK:       st.relaxed.gpu.global.b64
  gpu.func @unused(%p: !simt.global, %i: i32, %l: i64, %f: f32, %d: f64, %b: i8, %h: bf16) kernel {
    %thread = gpu.thread_id x
    %t = arith.index_cast %thread : index to i32
    %mask = arith.cmpi slt, %t, %i : i32
    %s = simt.shared %i
    %0 = simt.atomic addf %f, %p[%t] if %mask : f32 -> !simt.global, i32
    %1 = simt.atomic addf %d, %p[%t] : f64 -> !simt.global, i32
    %2 = simt.atomic mins %l, %p[%t] : i64 -> !simt.global, i32
    %3 = simt.atomic maxu %l, %p[%t] : i64 -> !simt.global, i32
    %4 = simt.atomic ori %l, %p[%l] : i64 -> !simt.global, i64
    %5 = simt.atomic addi %i, %s[%t] if %mask : i32 -> !simt.shared, i32
    %6 = simt.atomic maxs %i, %s[%t] : i32 -> !simt.shared, i32
    %7 = simt.atomic minu %i, %s[%t] : i32 -> !simt.shared, i32
    %8 = simt.atomic addf %d, %s[%t] : f64 -> !simt.shared, i32
    %9 = simt.atomic assign %b, %p[%t] if %mask : i8 -> !simt.global, i32
    %10 = simt.atomic assign %h, %s[%t] : bf16 -> !simt.shared, i32
    %11 = simt.atomic assign %l, %p[%t] : i64 -> !simt.global, i32
    gpu.return
  }

  // CHECK-LABEL: .entry used(
  // CHECK-NOT:   bra
  // CHECK:       @%p{{[0-9]+}} atom.relaxed.gpu.global.add.u32 [[TICKET:%r[0-9]+]],
  // CHECK:       atom.relaxed.gpu.global.exch.b32 %r{{[0-9]+}}, [%rd{{[0-9]+}}], [[TICKET]];
  gpu.func @used(%p: !simt.global, %i: i32) kernel {
    %thread = gpu.thread_id x
    %t = arith.index_cast %thread : index to i32
    %mask = arith.cmpi slt, %t, %i : i32
    %0 = simt.atomic addi %i, %p[%i] if %mask : i32 -> !simt.global, i32
    %1 = simt.atomic assign %0, %p[%t] : i32 -> !simt.global, i32
    simt.store %1, %p[%i] : i32 -> !simt.global, i32
    gpu.return
  }

  // The extreme of floats is read first, and is swapped only under a predicate.
  // CHECK-LABEL: .entry extremes(
  // CHECK:       @%p{{[0-9]+}} ld.relaxed.gpu.global.b32
  // CHECK:       [[RETRY:\$L__BB[0-9_]+]]:
  // CHECK:       @%p{{[0-9]+}} atom.relaxed.gpu.global.cas.b32
  // CHECK:       bra [[RETRY]];
  // CHECK:       ld.relaxed.cta.shared.b64
  // CHECK:       @%p{{[0-9]+}} atom.relaxed.cta.shared.cas.b64
  gpu.func @extremes(%p: !simt.global, %i: i32, %f: f32, %d: f64) kernel {
    %thread = gpu.thread_id x
    %t = arith.index_cast %thread : index to i32
    %mask = arith.cmpi slt, %t, %i : i32
    %s = simt.shared %i
    %0 = simt.atomic minimumf %f, %p[%t] if %mask : f32 -> !simt.global, i32
    %1 = simt.atomic maximumf %d, %s[%t] : f64 -> !simt.shared, i32
    gpu.return
  }

  // The load stays in its loop.
  // CHECK-LABEL: .entry poll(
  // CHECK:       [[POLL:\$L__BB[0-9_]+]]:
  // CHECK:       @%p{{[0-9]+}} ld.relaxed.gpu.global.b64
  // CHECK:       bra [[POLL]];
  gpu.func @poll(%p: !simt.global, %q: !simt.global, %i: i32) kernel {
    %thread = gpu.thread_id x
    %t = arith.index_cast %thread : index to i32
    %mask = arith.cmpi slt, %t, %i : i32
    %0 = simt.await %p[%t] if %mask : i32 -> i64
    simt.store %0, %q[%t] : i64 -> !simt.global, i32
    gpu.return
  }

  // No store is dropped or forwarded across a barrier. The ballot and the shuffle stay above the
  // branch that alone uses them.
  // CHECK-LABEL: .entry warp(
  // CHECK:       st.shared.b32
  // CHECK:       bar.warp.sync -1;
  // CHECK:       ld.shared.b32
  // CHECK:       st.shared.b32
  // CHECK:       bar.sync 0;
  // CHECK:       ld.shared.b32
  // CHECK:       vote.sync.ballot.b32
  // CHECK:       shfl.sync.idx.b32 {{.*}}, 31, -1;
  // CHECK:       bra
  gpu.func @warp(%p: !simt.global, %i: i32) kernel {
    %thread = gpu.thread_id x
    %t = arith.index_cast %thread : index to i32
    %lanes = arith.constant 32 : i32
    %s = simt.shared %i
    simt.store %i, %s[%t] : i32 -> !simt.shared, i32
    simt.warp_barrier
    %0 = simt.load %s[%t] : !simt.shared, i32 -> i32
    simt.store %t, %s[%t] : i32 -> !simt.shared, i32
    gpu.barrier
    %1 = simt.load %s[%t] : !simt.shared, i32 -> i32
    %vote = arith.cmpi slt, %0, %1 : i32
    %2 = simt.ballot %vote
    %3, %valid = gpu.shuffle idx %0, %1, %lanes : i32
    %mask = arith.cmpi slt, %t, %i : i32
    scf.if %mask {
      simt.store %2, %p[%3] : i32 -> !simt.global, i32
    }
    gpu.return
  }

  // CHECK-LABEL: .entry bits(
  // CHECK:       popc.b32
  // CHECK:       clz.b32
  // CHECK:       mul.{{hi|wide}}.u32
  // CHECK:       mul.hi.u64
  gpu.func @bits(%p: !simt.global, %i: i32, %l: i64) kernel {
    %0 = math.ctpop %i : i32
    simt.store %0, %p[%i] : i32 -> !simt.global, i32
    %1 = math.ctlz %i : i32
    %low, %high = arith.mului_extended %1, %i : i32
    %2 = arith.extui %high : i32 to i64
    %3 = arith.muli %2, %l : i64
    %4:2 = arith.mului_extended %3, %l : i64
    simt.store %4#1, %p[%low] : i64 -> !simt.global, i32
    gpu.return
  }
}
