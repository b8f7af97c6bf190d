// RUN: fusec-opt %s --fuse-decompose | FileCheck %s

// CHECK-LABEL: @vectors
// CHECK:       fuse.matmul {{.*}} : tensor<1x3xf32>, tensor<3x1xf32>
// CHECK-NEXT:  fuse.reshape {{.*}} to []
func.func @vectors(%v: tensor<3xf32>) -> tensor<f32> {
  %0 = fuse.matmul %v, %v : tensor<3xf32>, tensor<3xf32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: @nothing_to_sum
// CHECK-NOT:   fuse.matmul
// CHECK:       fuse.map multiply
// CHECK-NOT:   fuse.matmul
func.func @nothing_to_sum(%a: tensor<4x1xf32>, %b: tensor<1x5xf32>, %none: tensor<0xf32>)
    -> (tensor<4x5xf32>, tensor<f32>) {
  %0 = fuse.matmul %a, %b : tensor<4x1xf32>, tensor<1x5xf32>
  %1 = fuse.matmul %none, %none : tensor<0xf32>, tensor<0xf32>
  return %0, %1 : tensor<4x5xf32>, tensor<f32>
}
