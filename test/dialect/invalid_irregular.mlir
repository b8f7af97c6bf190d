// A failing case for each rule of scans, scatters, sorts and random numbers.
// RUN: fusec-opt %s --split-input-file --verify-diagnostics

func.func @cumulative_kind(%x: tensor<8xf32>) {
  // expected-error @+1 {{takes sum, prod, min or max, not mean}}
  %0 = fuse.cumulative mean %x axis 0 : tensor<8xf32>
  return
}

// -----

func.func @cumulative_axis(%x: tensor<8xf32>) {
  // expected-error @+1 {{axis 1 is out of range}}
  %0 = fuse.cumulative sum %x axis 1 : tensor<8xf32>
  return
}

// -----

func.func @scan_member(%x: tensor<8xf32>) {
  // expected-error @+1 {{has no member 1 among its 1 arrays}}
  %0 = fuse.scan member 1 of %x axis 0 : tensor<8xf32> {
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    fuse.yield %a : tensor<f32>
  }
  return
}

// -----

func.func @scan_shapes(%x: tensor<8xf32>, %y: tensor<1xf32>) {
  // expected-error @+1 {{takes arrays of one shape, not (8) and (1)}}
  %0 = fuse.scan member 0 of %x, %y axis 0 : tensor<8xf32>, tensor<1xf32> {
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    fuse.yield %a : tensor<f32>
  }
  return
}

// -----

func.func @scan_last(%x: tensor<0xf32>) {
  // expected-error @+1 {{has no last element}}
  %0 = fuse.scan last member 0 of %x axis 0 : tensor<0xf32> {
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    fuse.yield %a : tensor<f32>
  }
  return
}

// -----

func.func @combiner_parameters(%x: tensor<8xf32>) {
  // expected-error @+1 {{takes an element of each array, twice over}}
  %0 = fuse.scan member 0 of %x axis 0 : tensor<8xf32> {
  ^bb0(%a: tensor<f32>, %b: tensor<f64>):
    fuse.yield %a : tensor<f32>
  }
  return
}

// -----

func.func @combiner_results(%x: tensor<8xf32>) {
  // expected-error @+1 {{yields an element of each array}}
  %0 = fuse.scan member 0 of %x axis 0 : tensor<8xf32> {
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    fuse.yield %a, %b : tensor<f32>, tensor<f32>
  }
  return
}

// -----

func.func @combiner_ops(%x: tensor<8xf32>) {
  %0 = fuse.scan member 0 of %x axis 0 : tensor<8xf32> {
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    // expected-error @+1 {{cannot be in a combiner}}
    %c = fuse.reduce sum %a : tensor<f32>
    fuse.yield %c : tensor<f32>
  }
  return
}

// -----

func.func @scatter_indices(%x: tensor<8xf32>) {
  // expected-error @+1 {{takes integer indices, not f32}}
  %0 = fuse.scatter add %x[%x], %x axis 0 : tensor<8xf32>, tensor<8xf32>, tensor<8xf32>
  return
}

// -----

func.func @scatter_values(%x: tensor<8xf32>, %i: tensor<8xi32>) {
  // expected-error @+1 {{one element type, not f32 and i32}}
  %0 = fuse.scatter add %x[%i], %i axis 0 : tensor<8xf32>, tensor<8xi32>, tensor<8xi32>
  return
}

// -----

func.func @scatter_points(%x: tensor<8xf32>, %i: tensor<3xi32>) {
  // expected-error @+1 {{shape (8) does not broadcast to (3)}}
  %0 = fuse.scatter put %x[%i], %x axis 0 : tensor<8xf32>, tensor<3xi32>, tensor<8xf32>
  return
}

// -----

func.func @scatter_mask(%i: tensor<8xi32>, %v: i32) {
  // expected-error @+1 {{takes a mask of i1, not i32}}
  %0 = fuse.scatter put %i[%i], %v where %v axis 0 : tensor<8xi32>, tensor<8xi32>, i32, i32
  return
}

// -----

func.func @compact_length(%x: tensor<8xf32>, %m: tensor<3xi1>) {
  // expected-error @+1 {{a mask of shape (3) does not match axis 0 of shape (8)}}
  %0 = fuse.compact %x where %m axis 0 : tensor<8xf32>, tensor<3xi1>
  return
}

// -----

func.func @count_rank(%m: tensor<2x3xi1>) {
  // expected-error @+1 {{takes a mask of i1 with one axis}}
  %0 = fuse.count %m : tensor<2x3xi1>
  return
}

// -----

func.func @sort_axis(%x: tensor<8xf32>) {
  // expected-error @+1 {{axis -2 is out of range}}
  %0 = fuse.sort %x axis -2 : tensor<8xf32>
  return
}

// -----

func.func @search_dtypes(%x: tensor<8xf32>, %v: f64) {
  // expected-error @+1 {{one element type, not f32 and f64}}
  %0 = fuse.searchsorted %v in %x : f64, tensor<8xf32>
  return
}

// -----

func.func @search_rank(%x: tensor<2x4xf32>, %v: f32) {
  // expected-error @+1 {{searches one axis, not shape (2, 4)}}
  %0 = fuse.searchsorted %v in %x : f32, tensor<2x4xf32>
  return
}

// -----

func.func @philox_keys(%seed: i64, %draw: ui64) {
  // expected-error @+1 {{a seed and a draw of one ui64 each, not i64}}
  %0 = fuse.philox seed %seed draw %draw blocks 1 : i64, ui64
  return
}

// -----

func.func @random_floats(%key: ui64) {
  // expected-error @+1 {{uniform gives floats, not i32}}
  %0 = fuse.random uniform i32 [4] seed %key draw %key : ui64, ui64
  return
}

// -----

func.func @random_bits(%key: ui64) {
  // expected-error @+1 {{bits gives integers, not f32}}
  %0 = fuse.random bits f32 [4] seed %key draw %key : ui64, ui64
  return
}
