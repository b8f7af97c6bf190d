// A reduction has two readers, and one of them reads it away from its row. That one must not be
// merged into the kernel that computes it.
// RUN: fusec run %s --check 2>&1 | FileCheck %s
// RUN: fusec run %s --check --device sim-tiny 2>&1 | FileCheck %s
// CHECK-COUNT-2: matches reference
func.func @f(%x: tensor<3x133xf32>) -> (tensor<3x133xf32>, tensor<3x1xf32>) {
  %m = fuse.reduce max %x axes [1] keepdims : tensor<3x133xf32>
  %y = fuse.map subtract %x, %m : tensor<3x133xf32>, tensor<3x1xf32>
  %a = fuse.slice %m[0:2] : tensor<3x1xf32>
  %u = fuse.update %m[1:3] = %a : tensor<3x1xf32>, tensor<2x1xf32>
  return %y, %u : tensor<3x133xf32>, tensor<3x1xf32>
}
