// RUN: fusec-opt %s --fuse-form-fusions | FileCheck %s
// RUN: fusec run %s --entry kept_scale --check --device sim 2>&1 | FileCheck %s --check-prefix=RIGHT
// RUN: fusec run %s --entry then_down_columns --check --device sim 2>&1 \
// RUN:   | FileCheck %s --check-prefix=RIGHT
// RIGHT-COUNT-2: matches reference

// A norm that also returns its scale, as a training step does, is still one kernel.
// CHECK-LABEL: @kept_scale
// CHECK:       fuse.fusion
// CHECK-NOT:   fuse.fusion
func.func @kept_scale(%x: tensor<4096x768xf32>) -> (tensor<4096x1xf32>, tensor<4096x768xf32>) {
  %squares = fuse.map multiply %x, %x : tensor<4096x768xf32>, tensor<4096x768xf32>
  %sum = fuse.reduce sum %squares axes [1] keepdims : tensor<4096x768xf32>
  %scale = fuse.map rsqrt %sum : tensor<4096x1xf32>
  %y = fuse.map multiply %x, %scale : tensor<4096x768xf32>, tensor<4096x1xf32>
  return %scale, %y : tensor<4096x1xf32>, tensor<4096x768xf32>
}

// So is one whose result is reduced down its columns, as for the gradient of a bias.
// CHECK-LABEL: @then_down_columns
// CHECK:       fuse.fusion
// CHECK-NOT:   fuse.fusion
func.func @then_down_columns(%x: tensor<4096x768xf32>) -> (tensor<4096x768xf32>, tensor<768xf32>) {
  %most = fuse.reduce max %x axes [1] keepdims : tensor<4096x768xf32>
  %y = fuse.map subtract %x, %most : tensor<4096x768xf32>, tensor<4096x1xf32>
  %least = fuse.reduce min %y axes [0] : tensor<4096x768xf32>
  return %y, %least : tensor<4096x768xf32>, tensor<768xf32>
}
