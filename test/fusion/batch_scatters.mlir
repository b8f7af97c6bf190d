// RUN: fusec-opt %s --fuse-batch-scatters | FileCheck %s

!table = tensor<9x4xf32>
!row = tensor<1x4xf32>
!index = tensor<1x1xi64>

// The positions are 3i and 3(i + 1).
// CHECK-LABEL: @scatters
// CHECK-NOT:   fuse.scatter
// CHECK:       fuse.iota i64 [2]
// CHECK:       %[[ROWS:.*]] = fuse.concat %arg2, %arg3 axis 0
// CHECK-NEXT:  %[[ALL:.*]] = fuse.scatter put %arg0[%{{.*}}], %[[ROWS]] axis 0
// CHECK-NEXT:  return %[[ALL]]
func.func @scatters(%x: !table, %i: !index, %v: !row, %w: !row) -> !table {
  %one = fuse.constant 1 : i64
  %three = fuse.constant 3 : i64
  %next = fuse.map add %i, %one : !index, i64
  %j = fuse.map multiply %three, %i : i64, !index
  %k = fuse.map multiply %next, %three : !index, i64
  %0 = fuse.scatter put %x[%j], %v axis 0 : !table, !index, !row
  %1 = fuse.scatter put %0[%k], %w axis 0 : !table, !index, !row
  return %1 : !table
}

// These may all reach one row, and the last must win: i twice, i + 9 if i is negative, and j.
// CHECK-LABEL: @may_meet
// CHECK-COUNT-4: fuse.scatter
func.func @may_meet(%x: !table, %i: !index, %j: !index, %v: !row, %w: !row) -> !table {
  %extent = fuse.constant 9 : i64
  %k = fuse.map add %i, %extent : !index, i64
  %0 = fuse.scatter put %x[%i], %v axis 0 : !table, !index, !row
  %1 = fuse.scatter put %0[%i], %w axis 0 : !table, !index, !row
  %2 = fuse.scatter put %1[%k], %v axis 0 : !table, !index, !row
  %3 = fuse.scatter put %2[%j], %w axis 0 : !table, !index, !row
  return %3 : !table
}

// CHECK-LABEL: @read_between
// CHECK-NOT:   fuse.concat
// CHECK-COUNT-2: fuse.scatter
func.func @read_between(%x: !table, %i: !index, %v: !row) -> !table {
  %one = fuse.constant 1 : i64
  %j = fuse.map add %i, %one : !index, i64
  %0 = fuse.scatter put %x[%i], %v axis 0 : !table, !index, !row
  %w = fuse.reduce sum %0 axes [0] keepdims : !table
  %1 = fuse.scatter put %0[%j], %w axis 0 : !table, !index, !row
  return %1 : !table
}

// Whole frames are not held back.
!frames = tensor<9x20000xf32>
!frame = tensor<1x20000xf32>
// CHECK-LABEL: @large_slices
// CHECK-COUNT-2: fuse.scatter
func.func @large_slices(%x: !frames, %i: !index, %v: !frame, %w: !frame) -> !frames {
  %one = fuse.constant 1 : i64
  %j = fuse.map add %i, %one : !index, i64
  %0 = fuse.scatter put %x[%i], %v axis 0 : !frames, !index, !frame
  %1 = fuse.scatter put %0[%j], %w axis 0 : !frames, !index, !frame
  return %1 : !frames
}

// Nor are a few points of a field, since the whole field would have to stay for them.
// CHECK-LABEL: @part_of_a_field
// CHECK-COUNT-2: fuse.scatter
func.func @part_of_a_field(%x: !table, %i: !index, %u: !frame) -> !table {
  %one = fuse.constant 1 : i64
  %j = fuse.map add %i, %one : !index, i64
  %a = fuse.map sin %u : !frame
  %v = fuse.slice %a[:, :4] : !frame
  %0 = fuse.scatter put %x[%i], %v axis 0 : !table, !index, !row
  %b = fuse.map sin %a : !frame
  %w = fuse.slice %b[:, :4] : !frame
  %1 = fuse.scatter put %0[%j], %w axis 0 : !table, !index, !row
  return %1 : !table
}
