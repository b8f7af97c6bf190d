// RUN: fusec-opt %s --fuse-batch-gathers | FileCheck %s

!table = tensor<9x4xf32>
!row = tensor<1x4xf32>
!index = tensor<1x1xi64>

// The batch starts at the lowest position, whichever is read first.
// CHECK-LABEL: @gathers
// CHECK:       fuse.constant -2 : i64
// CHECK:       fuse.iota i64 [3]
// CHECK:       %[[ALL:.*]] = fuse.take_along_axis %arg0, %{{.*}} axis 0 : tensor<9x4xf32>, tensor<3x1xi64>
// CHECK-NEXT:  %[[A:.*]] = fuse.slice %[[ALL]][1:2
// CHECK-NEXT:  %[[B:.*]] = fuse.slice %[[ALL]][2:
// CHECK-NEXT:  %[[C:.*]] = fuse.slice %[[ALL]][{{0?}}:1
// CHECK-NEXT:  return %[[A]], %[[B]], %[[C]]
func.func @gathers(%x: !table, %i: !index) -> (!row, !row, !row) {
  %two = fuse.constant 2 : i64
  %j = fuse.map add %two, %i : i64, !index
  %k = fuse.map subtract %i, %two : !index, i64
  %a = fuse.take_along_axis %x, %i axis 0 : !table, !index
  %b = fuse.take_along_axis %x, %j axis 0 : !table, !index
  %c = fuse.take_along_axis %x, %k axis 0 : !table, !index
  return %a, %b, %c : !row, !row, !row
}

// CHECK-LABEL: @uneven_gathers
// CHECK-COUNT-3: fuse.take_along_axis
func.func @uneven_gathers(%x: !table, %i: !index) -> (!row, !row, !row) {
  %one = fuse.constant 1 : i64
  %three = fuse.constant 3 : i64
  %j = fuse.map add %i, %one : !index, i64
  %k = fuse.map add %i, %three : !index, i64
  %a = fuse.take_along_axis %x, %i axis 0 : !table, !index
  %b = fuse.take_along_axis %x, %j axis 0 : !table, !index
  %c = fuse.take_along_axis %x, %k axis 0 : !table, !index
  return %a, %b, %c : !row, !row, !row
}
