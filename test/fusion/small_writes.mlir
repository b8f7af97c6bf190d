// Small writes to a large array never copy the whole of it.
// RUN: fusec-opt %s --fuse-place-updates --fuse-form-fusions --fuse-plan-memory | FileCheck %s

// One row is put by, and the two are then written in place.
// CHECK-LABEL: @swap_rows
// CHECK-SAME:  arena_bytes = 4096
// CHECK:       cut "it is read from an array that is updated before it is used"
// CHECK-COUNT-2: in_place
func.func @swap_rows(%a: tensor<512x1024xf32>) -> (tensor<512x1024xf32> {fuse.into = 0}) {
  %last = fuse.slice %a[-1:] : tensor<512x1024xf32>
  %0 = fuse.update %a[:1] = %last : tensor<512x1024xf32>, tensor<1x1024xf32>
  %first = fuse.slice %a[:1] : tensor<512x1024xf32>
  %1 = fuse.update %0[-1:] = %first : tensor<512x1024xf32>, tensor<1x1024xf32>
  return %1 : tensor<512x1024xf32>
}
