// RUN: fusec-opt %s --fuse-form-stencils | FileCheck %s

!u = tensor<4096x4096xf32>
!rows = tensor<4094x4096xf32>

// Two steps, each of which assigns a slice, are one streamed fusion.
// CHECK-LABEL: @two_steps
// CHECK-NEXT:  fuse.fusion
// CHECK:       cut "it streams 2 levels of a stencil" attributes {fuse.streamed}
// CHECK-COUNT-2: fuse.update
// CHECK:       fuse.yield
// CHECK-NEXT:  }
// CHECK-NEXT:  return
func.func @two_steps(%u: !u) -> !u {
  %0 = fuse.slice %u[0:4094, 0:4096] : !u
  %1 = fuse.slice %u[2:4096, 0:4096] : !u
  %2 = fuse.map add %0, %1 : !rows
  %v = fuse.update %u[1:4095, 0:4096] = %2 : !u, !rows
  %3 = fuse.slice %v[0:4094, 0:4096] : !u
  %4 = fuse.slice %v[2:4096, 0:4096] : !u
  %5 = fuse.map add %3, %4 : !rows
  %w = fuse.update %v[1:4095, 0:4096] = %5 : !u, !rows
  return %w : !u
}

// One cheap step gains nothing by streaming, and is left to the other fusions.
// CHECK-LABEL: @one_difference
// CHECK-NOT:   fuse.fusion
func.func @one_difference(%u: !u) -> !rows {
  %0 = fuse.slice %u[0:4094, 0:4096] : !u
  %1 = fuse.slice %u[2:4096, 0:4096] : !u
  %2 = fuse.map subtract %0, %1 : !rows
  return %2 : !rows
}

// Every point of the second step needs all of the first, so no kernel holds both.
// CHECK-LABEL: @through_a_total
// CHECK-NOT:   levels
// CHECK:       return
func.func @through_a_total(%u: !u) -> !u {
  %0 = fuse.roll %u axis 0 by 1 : !u
  %v = fuse.map add %u, %0 : !u
  %top = fuse.reduce max %v axes [0, 1] : !u
  %scaled = fuse.map divide %v, %top : !u, tensor<f32>
  %1 = fuse.roll %scaled axis 0 by 1 : !u
  %w = fuse.map add %scaled, %1 : !u
  return %w : !u
}
