// RUN: fusec-opt %s --fuse-place-updates | FileCheck %s

// A small slice of an argument that the function overwrites is all that is written.
// CHECK-LABEL: @small_slices_of_an_argument
// CHECK-COUNT-2: fuse.update {{.*}} in_place
func.func @small_slices_of_an_argument(%x: tensor<100xf32>, %s: f32)
    -> (tensor<100xf32> {fuse.into = 0}) {
  %0 = fuse.update %x[0:10] = %s : tensor<100xf32>, f32
  %1 = fuse.update %0[90:100] = %s : tensor<100xf32>, f32
  return %1 : tensor<100xf32>
}

// Each of these is better as a choice at every element: the slice is most of the array, the
// argument must stay as it is, or the old value is read later.
// CHECK-LABEL: @choices
// CHECK-NOT:   in_place
func.func @choices(%x: tensor<100xf32>, %y: tensor<100xf32>, %z: tensor<100xf32>,
                   %most: tensor<98xf32>, %s: f32)
    -> (tensor<100xf32> {fuse.into = 0}, tensor<100xf32>, tensor<100xf32> {fuse.into = 2},
        tensor<100xf32>) {
  %0 = fuse.update %x[1:99] = %most : tensor<100xf32>, tensor<98xf32>
  %1 = fuse.update %y[0:10] = %s : tensor<100xf32>, f32
  %2 = fuse.update %z[0:10] = %s : tensor<100xf32>, f32
  %3 = fuse.map add %z, %2 : tensor<100xf32>
  return %0, %1, %2, %3 : tensor<100xf32>, tensor<100xf32>, tensor<100xf32>, tensor<100xf32>
}

// A large computed array whose border is copied from within is not gone over a second time.
// CHECK-LABEL: @border
// CHECK:       fuse.update {{.*}} in_place
func.func @border(%x: tensor<4096x4096xf32>) -> tensor<4096x4096xf32> {
  %y = fuse.map exp %x : tensor<4096x4096xf32>
  %row = fuse.slice %y[1:2, :] : tensor<4096x4096xf32>
  %0 = fuse.update %y[0:1, :] = %row : tensor<4096x4096xf32>, tensor<1x4096xf32>
  return %0 : tensor<4096x4096xf32>
}

// CHECK-LABEL: @wide_concat
// CHECK-NEXT:  %[[EMPTY:.*]] = fuse.empty : tensor<27xf32>
// CHECK-NEXT:  %[[EIGHT:.*]] = fuse.concat
// CHECK-NEXT:  %[[FIRST:.*]] = fuse.update %[[EMPTY]][{{0?}}:24] = %[[EIGHT]] in_place
// CHECK-NEXT:  fuse.update %[[FIRST]][24:{{(27)?}}] = %arg1 in_place
func.func @wide_concat(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<27xf32> {
  %0 = fuse.concat %x, %y, %x, %y, %x, %y, %x, %x, %y axis 0 : tensor<3xf32>
  return %0 : tensor<27xf32>
}
