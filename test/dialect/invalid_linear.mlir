// A failing case for each rule of the matrix products.
// RUN: fusec-opt %s --split-input-file --verify-diagnostics

func.func @depths(%a: tensor<?x8xf32>, %b: tensor<4x8xf32>) {
  // expected-error @+1 {{the rows of the first have 8 elements, and the columns of the second have 4}}
  %0 = fuse.matmul %a, %b : tensor<?x8xf32>, tensor<4x8xf32>
  return
}

// -----

func.func @batches(%a: tensor<2x4x4xf32>, %b: tensor<3x4x4xf32>) {
  // expected-error @+1 {{their axes before the last two must broadcast}}
  %0 = fuse.matmul %a, %b : tensor<2x4x4xf32>, tensor<3x4x4xf32>
  return
}

// -----

func.func @no_axes(%a: tensor<4xf32>, %s: f32) {
  // expected-error @+1 {{each needs an axis}}
  %0 = fuse.matmul %a, %s : tensor<4xf32>, f32
  return
}

// -----

func.func @integers(%a: tensor<4x4xi32>) {
  // expected-error @+1 {{takes floats, not i32}}
  %0 = fuse.gemm %a[0, 0, 4, 1], %a[0, 0, 4, 1] sizes [1, 4, 4, 4] to [4, 4] : tensor<4x4xi32>, tensor<4x4xi32>
  return
}

// -----

func.func @sizes(%a: tensor<4x4xf32>) {
  // expected-error @+1 {{takes four positive sizes}}
  %0 = fuse.gemm %a[0, 0, 4, 1], %a[0, 0, 4, 1] sizes [4, 4, 4] to [4, 4] : tensor<4x4xf32>, tensor<4x4xf32>
  return
}

// -----

func.func @views(%a: tensor<4x4xf32>) {
  // expected-error @+1 {{stay within their operands}}
  %0 = fuse.gemm %a[1, 0, 4, 1], %a[0, 0, 4, 1] sizes [1, 4, 4, 4] to [4, 4] : tensor<4x4xf32>, tensor<4x4xf32>
  return
}

// -----

func.func @bias(%a: tensor<4x4xf32>) {
  // expected-error @+1 {{a bias of shape (4, 4) does not match 4 columns}}
  %0 = fuse.gemm %a[0, 0, 4, 1], %a[0, 0, 4, 1] sizes [1, 4, 4, 4] bias %a to [4, 4] : tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>
  return
}
