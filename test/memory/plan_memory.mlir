// Every fusion's homes are matched, so a copy that is not named is a failure.
// RUN: fusec-opt %s --fuse-form-fusions --fuse-plan-memory \
// RUN:   | FileCheck %s --implicit-check-not=homes

// Each gather's source must be in memory. The third takes the place of the first.
// CHECK-LABEL: @arena_is_reused
// CHECK-SAME:  arena_bytes = 8192
// CHECK:       homes [#fuse.home<arena 0>]
// CHECK:       homes [#fuse.home<arena 4096>]
// CHECK:       homes [#fuse.home<arena 0>]
// CHECK:       homes [#fuse.home<result 0>]
func.func @arena_is_reused(%x: tensor<1024xf32>, %i: tensor<1024xi64>) -> tensor<1024xf32> {
  %0 = fuse.map exp %x : tensor<1024xf32>
  %1 = fuse.take_along_axis %0, %i axis 0 : tensor<1024xf32>, tensor<1024xi64>
  %2 = fuse.take_along_axis %1, %i axis 0 : tensor<1024xf32>, tensor<1024xi64>
  %3 = fuse.take_along_axis %2, %i axis 0 : tensor<1024xf32>, tensor<1024xi64>
  return %3 : tensor<1024xf32>
}

// Each element is read by the thread that then writes it.
// CHECK-LABEL: @in_place
// CHECK-SAME:  arena_bytes = 0
// CHECK:       homes [#fuse.home<argument 0>]
func.func @in_place(%x: tensor<64x100xf32>) -> (tensor<64x100xf32> {fuse.into = 0}) {
  %0 = fuse.reduce max %x axes [1] keepdims : tensor<64x100xf32>
  %1 = fuse.map subtract %x, %0 : tensor<64x100xf32>, tensor<64x1xf32>
  return %1 : tensor<64x100xf32>
}

// CHECK-LABEL: @read_elsewhere
// CHECK:       homes [#fuse.home<arena 0>]
// CHECK:       homes [#fuse.home<argument 0>] cut "the argument's old value
func.func @read_elsewhere(%x: tensor<64x64xf32>) -> (tensor<64x64xf32> {fuse.into = 0}) {
  %0 = fuse.transpose %x axes [1, 0] : tensor<64x64xf32>
  %1 = fuse.map add %x, %0 : tensor<64x64xf32>
  return %1 : tensor<64x64xf32>
}

// CHECK-LABEL: @slice_in_place
// CHECK:       rows 10 columns 1
// CHECK-NEXT:  homes [#fuse.home<argument 0>]
func.func @slice_in_place(%x: tensor<100xf32>) -> (tensor<100xf32> {fuse.into = 0}) {
  %0 = fuse.slice %x[50:60] : tensor<100xf32>
  %1 = fuse.update %x[0:10] = %0 in_place : tensor<100xf32>, tensor<10xf32>
  return %1 : tensor<100xf32>
}

// The slice is set aside before any of it is overwritten.
// CHECK-LABEL: @overlapping_slices
// CHECK:       rows 10 columns 1
// CHECK-NEXT:  homes [#fuse.home<arena 0>]
// CHECK:       rows 10 columns 1
// CHECK-NEXT:  homes [#fuse.home<argument 0>]
func.func @overlapping_slices(%x: tensor<100xf32>) -> (tensor<100xf32> {fuse.into = 0}) {
  %0 = fuse.slice %x[1:11] : tensor<100xf32>
  %1 = fuse.update %x[0:10] = %0 in_place : tensor<100xf32>, tensor<10xf32>
  return %1 : tensor<100xf32>
}

// CHECK-LABEL: @argument_is_not_ours
// CHECK:       rows 100 columns 1
// CHECK-NEXT:  homes [#fuse.home<result 0>] cut "the array is updated while
// CHECK:       rows 10 columns 1
// CHECK-NEXT:  homes [#fuse.home<result 0>]
func.func @argument_is_not_ours(%x: tensor<100xf32>, %y: tensor<10xf32>) -> tensor<100xf32> {
  %0 = fuse.update %x[0:10] = %y in_place : tensor<100xf32>, tensor<10xf32>
  return %0 : tensor<100xf32>
}

// CHECK-LABEL: @swapped_arguments
// CHECK:       fuse.fusion(%arg2 = %arg1
// CHECK:       homes [#fuse.home<arena 0>]
// CHECK:       fuse.fusion(%arg2 = %arg0
// CHECK:       homes [#fuse.home<argument 1>]
// CHECK:       homes [#fuse.home<argument 0>]
func.func @swapped_arguments(%x: tensor<100xf32>, %y: tensor<100xf32>)
    -> (tensor<100xf32> {fuse.into = 0}, tensor<100xf32> {fuse.into = 1}) {
  return %y, %x : tensor<100xf32>, tensor<100xf32>
}
