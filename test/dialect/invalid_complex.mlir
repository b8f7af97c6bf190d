// What refuses complex numbers.
// RUN: fusec-opt %s --split-input-file --verify-diagnostics

func.func @map(%z: tensor<4xcomplex<f32>>) {
  // expected-error @+1 {{less takes real numbers, not complex64}}
  %0 = fuse.map less %z, %z : tensor<4xcomplex<f32>>
  return
}

// -----

func.func @narrow_parts(%x: tensor<4xf16>) {
  // expected-error @+1 {{complex does not take f16. Cast its operands to f32}}
  %0 = fuse.map complex %x, %x : tensor<4xf16>
  return
}

// -----

func.func @cast(%z: tensor<4xcomplex<f64>>) {
  // expected-error @+1 {{complex128 would lose its imaginary part as float64}}
  %0 = fuse.cast %z to f64 : tensor<4xcomplex<f64>>
  return
}

// -----

func.func @reduce(%z: tensor<4xcomplex<f32>>) {
  // expected-error @+1 {{argmax needs an order, and complex64 has none}}
  %0 = fuse.reduce argmax %z : tensor<4xcomplex<f32>>
  return
}

// -----

func.func @cumulative(%z: tensor<4xcomplex<f32>>) {
  // expected-error @+1 {{min needs an order}}
  %0 = fuse.cumulative min %z axis 0 : tensor<4xcomplex<f32>>
  return
}

// -----

func.func @scatter(%z: tensor<4xcomplex<f32>>, %i: tensor<4xi64>) {
  // expected-error @+1 {{max needs an order}}
  %0 = fuse.scatter max %z[%i], %z axis 0 : tensor<4xcomplex<f32>>, tensor<4xi64>, tensor<4xcomplex<f32>>
  return
}

// -----

func.func @sort(%z: tensor<4xcomplex<f32>>) {
  // expected-error @+1 {{needs an order}}
  %0 = fuse.sort %z axis 0 : tensor<4xcomplex<f32>>
  return
}

// -----

func.func @constant() {
  // expected-error @+1 {{Join two constants with fuse.map complex}}
  %0 = fuse.constant 1.0 : complex<f32>
  return
}

// -----

func.func @too_large(%z: complex<f32>) {
  // expected-error @+1 {{the parts of a complex array take one more axis}}
  %0 = fuse.broadcast %z to [72057594037927936] : complex<f32>
  return
}
