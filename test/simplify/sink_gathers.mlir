// RUN: fusec-opt %s --fuse-sink-gathers | FileCheck %s

// The cast stays for its other user.
// CHECK-LABEL: @shared_cast
// CHECK-NEXT:  fuse.cast %arg0 to f32
// CHECK-NEXT:  fuse.reduce max %0
// CHECK-NEXT:  fuse.take_along_axis %arg0, %arg1 axis 1
// CHECK-NEXT:  fuse.cast %2 to f32
// CHECK-NEXT:  return %1, %3
func.func @shared_cast(%x: tensor<4x9xbf16>, %i: tensor<4x1xi64>) -> (tensor<4xf32>, tensor<4x1xf32>) {
  %y = fuse.cast %x to f32 : tensor<4x9xbf16>
  %0 = fuse.reduce max %y axes [1] : tensor<4x9xf32>
  %1 = fuse.take_along_axis %y, %i axis 1 : tensor<4x9xf32>, tensor<4x1xi64>
  return %0, %1 : tensor<4xf32>, tensor<4x1xf32>
}

// Only what varies along the axis is gathered, and the copies keep their form.
// CHECK-LABEL: @maps
// CHECK-NEXT:  fuse.take_along_axis %arg0, %arg3
// CHECK-NEXT:  fuse.reshape %arg2 to [1, 9]
// CHECK-NEXT:  fuse.take_along_axis %1, %arg3
// CHECK-NEXT:  fuse.map fma %0, %arg1, %2
// CHECK-NEXT:  fuse.map exp %3 approximate
// CHECK-NEXT:  return
func.func @maps(%x: tensor<4x9xf32>, %scale: tensor<4x1xf32>, %shift: tensor<9xf32>,
                %i: tensor<4x2xi64>) -> tensor<4x2xf32> {
  %b = fuse.broadcast %shift to [4, 9] : tensor<9xf32>
  %y = fuse.map fma %x, %scale, %b : tensor<4x9xf32>, tensor<4x1xf32>, tensor<4x9xf32>
  %e = fuse.map exp %y approximate : tensor<4x9xf32>
  %0 = fuse.take_along_axis %e, %i axis 1 : tensor<4x9xf32>, tensor<4x2xi64>
  return %0 : tensor<4x2xf32>
}

// A table that is read many times is computed once.
// CHECK-LABEL: @table
// CHECK-NEXT:  fuse.map exp %arg0
// CHECK-NEXT:  fuse.take_along_axis %0
func.func @table(%x: tensor<8xf32>, %i: tensor<100xi64>) -> tensor<100xf32> {
  %e = fuse.map exp %x : tensor<8xf32>
  %0 = fuse.take_along_axis %e, %i axis 0 : tensor<8xf32>, tensor<100xi64>
  return %0 : tensor<100xf32>
}

// The indices are checked even where they make no difference.
// CHECK-LABEL: @still_checked
// CHECK:       fuse.take_along_axis
func.func @still_checked(%x: tensor<4x1xf32>, %i: tensor<4x1xi64>) -> tensor<4x1xf32> {
  %b = fuse.broadcast %x to [4, 9] : tensor<4x1xf32>
  %0 = fuse.take_along_axis %b, %i axis 1 : tensor<4x9xf32>, tensor<4x1xi64>
  return %0 : tensor<4x1xf32>
}

// A reshape that keeps the axis is no obstacle.
// CHECK-LABEL: @reshaped
// CHECK:       fuse.take_along_axis %arg0, {{.*}} axis 2
// CHECK-NEXT:  fuse.map exp {{.*}} : tensor<2x3x1xf32>
func.func @reshaped(%x: tensor<2x3x9xf32>, %i: tensor<6x1xi64>) -> tensor<6x1xf32> {
  %e = fuse.map exp %x : tensor<2x3x9xf32>
  %r = fuse.reshape %e to [6, 9] : tensor<2x3x9xf32>
  %0 = fuse.take_along_axis %r, %i axis 1 : tensor<6x9xf32>, tensor<6x1xi64>
  return %0 : tensor<6x1xf32>
}
