// `sim` refuses the same atomics as a GPU.
// RUN: fusec-opt %s --simt-lower-to-nvvm --split-input-file --verify-diagnostics
// RUN: fusec-opt %s --simt-lower-to-sim --split-input-file --verify-diagnostics

gpu.module @module {
  gpu.func @kind_of_another_type(%p: !simt.global, %i: i32) kernel {
    // expected-error @+1 {{has no `addf` of 'i32'}}
    %0 = simt.atomic addf %i, %p[%i] : i32 -> !simt.global, i32
    gpu.return
  }
}

// -----

gpu.module @module {
  gpu.func @narrow_sum(%p: !simt.global, %i: i32, %x: i16) kernel {
    // expected-error @+1 {{can only assign an element of 'i16'}}
    %0 = simt.atomic addi %x, %p[%i] : i16 -> !simt.global, i32
    gpu.return
  }
}

// -----

gpu.module @module {
  gpu.func @narrow_exchange(%p: !simt.global, %i: i32, %x: i8) kernel {
    // expected-error @+1 {{and gives no result}}
    %0 = simt.atomic assign %x, %p[%i] : i8 -> !simt.global, i32
    simt.store %0, %p[%i] : i8 -> !simt.global, i32
    gpu.return
  }
}
