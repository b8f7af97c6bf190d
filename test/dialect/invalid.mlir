// A failing case for each rule.
// RUN: fusec-opt %s --split-input-file --verify-diagnostics

func.func @unknown_kind(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{no function 'substract'. The nearest name is 'subtract'}}
  %0 = fuse.map substract %x, %x : tensor<4x8xf32>
  return
}

// -----

func.func @arity(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{add takes 2 operand(s), not 1}}
  %0 = fuse.map add %x : tensor<4x8xf32>
  return
}

// -----

func.func @broadcasting(%x: tensor<4x8xf32>, %y: tensor<4xf32>) {
  // expected-error @+1 {{shapes (4, 8) and (4) do not broadcast: axis -1 has 8 and 4}}
  %0 = fuse.map add %x, %y : tensor<4x8xf32>, tensor<4xf32>
  return
}

// -----

func.func @mixed_dtypes(%x: tensor<4x8xf32>, %y: f64) {
  // expected-error @+1 {{operands of one element type, not f32 and f64}}
  %0 = fuse.map add %x, %y : tensor<4x8xf32>, f64
  return
}

// -----

func.func @needs_cast(%x: i32) {
  // expected-error @+1 {{exp does not take i32. Cast its operands to f64}}
  %0 = fuse.map exp %x : i32
  return
}

// -----

func.func @needs_integers(%x: f32) {
  // expected-error @+1 {{gcd takes integers, not float32}}
  %0 = fuse.map gcd %x, %x : f32
  return
}

// -----

func.func @needs_numbers(%x: i1) {
  // expected-error @+1 {{negative takes numbers, not bool}}
  %0 = fuse.map negative %x : i1
  return
}

// -----

func.func @condition(%x: f32) {
  // expected-error @+1 {{where takes a condition of i1}}
  %0 = fuse.map where %x, %x, %x : f32
  return
}

// -----

func.func @approximate(%x: f64) {
  // expected-error @+1 {{exp has no approximate form on f64}}
  %0 = fuse.map exp %x approximate : f64
  return
}

// -----

func.func @unranked(%x: tensor<*xf32>) {
  // expected-error @+1 {{is not a ranked tensor or a scalar}}
  %0 = fuse.map exp %x : tensor<*xf32>
  return
}

// -----

func.func @cast(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{index is not an element type}}
  %0 = fuse.cast %x to index : tensor<4x8xf32>
  return
}

// -----

func.func @constant_range() {
  // expected-error @+1 {{is not a value of}}
  %0 = fuse.constant 128 : i8
  return
}

// -----

func.func @constant_sign() {
  // expected-error @+1 {{is not a value of}}
  %0 = fuse.constant -1 : ui64
  return
}

// -----

func.func @constant_array() {
  // expected-error @+1 {{For an array, use fuse.broadcast}}
  %0 = fuse.constant 1.0 : tensor<4xf32>
  return
}

// -----

func.func @axis(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{axis 2 is out of range for an array of rank 2}}
  %0 = fuse.reduce sum %x axes [2] : tensor<4x8xf32>
  return
}

// -----

func.func @axis_twice(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{axes (1, -1) name axis 1 twice}}
  %0 = fuse.reduce sum %x axes [1, -1] : tensor<4x8xf32>
  return
}

// -----

func.func @max_of_nothing(%x: tensor<0x4xf32>) {
  // expected-error @+1 {{axis 0 of shape (0, 4) is empty, so it has no max}}
  %0 = fuse.reduce max %x axes [0] : tensor<0x4xf32>
  return
}

// -----

func.func @correction(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{mean takes no correction}}
  %0 = fuse.reduce mean %x correction 1.0 : tensor<4x8xf32>
  return
}

// -----

func.func @softmax(%x: tensor<4xi32>) {
  // expected-error @+1 {{takes floats, not i32}}
  %0 = fuse.softmax %x axis 0 : tensor<4xi32>
  return
}

// -----

func.func @iota() {
  // expected-error @+1 {{has one axis, not shape (2, 3)}}
  %0 = fuse.iota i32 [2, 3]
  return
}

// -----

func.func @too_large(%x: f32) {
  // expected-error @+1 {{is too large}}
  %0 = fuse.broadcast %x to [4294967296, 4294967296] : f32
  return
}

// -----

func.func @question_mark(%x: f32) {
  // expected-error @+1 {{Take the extent from a value}}
  %0 = fuse.broadcast %x to [?] : f32
  return
}

// -----

func.func @broadcast(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{shape (4, 8) does not broadcast to (5, 8)}}
  %0 = fuse.broadcast %x to [5, 8] : tensor<4x8xf32>
  return
}

// -----

func.func @reshape(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{cannot reshape (4, 8) to (5, -1)}}
  %0 = fuse.reshape %x to [5, -1] : tensor<4x8xf32>
  return
}

// -----

func.func @transpose(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{axes (0) must name each axis of shape (4, 8) once}}
  %0 = fuse.transpose %x axes [0] : tensor<4x8xf32>
  return
}

// -----

func.func @step(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{the step of a slice cannot be 0}}
  %0 = fuse.slice %x[::0] : tensor<4x8xf32>
  return
}

// -----

func.func @slices(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{has 3 slices, but shape (4, 8) has 2 axes}}
  %0 = fuse.slice %x[:, :, :] : tensor<4x8xf32>
  return
}

// -----

func.func @index(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{expects start:stop:step}}
  %0 = fuse.slice %x[1] : tensor<4x8xf32>
  return
}

// -----

func.func @flip(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{axis -3 is out of range}}
  %0 = fuse.flip %x axes [-3] : tensor<4x8xf32>
  return
}

// -----

func.func @roll(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{axis 2 is out of range}}
  %0 = fuse.roll %x axis 2 by 1 : tensor<4x8xf32>
  return
}

// -----

func.func @pad_width(%x: tensor<4x8xf32>, %s: f32) {
  // expected-error @+1 {{cannot be negative}}
  %0 = fuse.pad %x, %s before [0, -1] after [0, 0] : tensor<4x8xf32>, f32
  return
}

// -----

func.func @pad_fill(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{fills with one element, not shape (4, 8)}}
  %0 = fuse.pad %x, %x before [0, 1] after [0, 0] : tensor<4x8xf32>, tensor<4x8xf32>
  return
}

// -----

func.func @concat(%x: tensor<4x8xf32>, %y: tensor<4x7xf32>) {
  // expected-error @+1 {{cannot be joined along axis 0: axis 1 has 8 and 7}}
  %0 = fuse.concat %x, %y axis 0 : tensor<4x8xf32>, tensor<4x7xf32>
  return
}

// -----

func.func @update(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{shape (4, 8) does not broadcast to (3, 8)}}
  %0 = fuse.update %x[1:] = %x : tensor<4x8xf32>, tensor<4x8xf32>
  return
}

// -----

func.func @empty() {
  // expected-error @+1 {{gives a tensor of a static shape}}
  %0 = fuse.empty : tensor<?xf32>
  return
}

// -----

// expected-error @+1 {{of 2 strides}}
func.func private @strides(tensor<4x8xf32> {fuse.strides = array<i64: 1>})

// -----

// expected-error @+1 {{must be a power of two up to 16}}
func.func private @alignment(tensor<4xf32> {fuse.alignment = 3})

// -----

// expected-error @+1 {{must number one of the 1 arguments}}
func.func private @into_nothing(tensor<4xf32>) -> (tensor<4xf32> {fuse.into = 1})

// -----

// expected-error @+1 {{cannot overwrite argument 0}}
func.func private @into_other_shape(tensor<4xf32>) -> (tensor<5xf32> {fuse.into = 0})

// -----

// expected-error @+1 {{result 0 already overwrites argument 0}}
func.func private @into_twice(tensor<f32>)
    -> (tensor<f32> {fuse.into = 0}, tensor<f32> {fuse.into = 0})

// -----

func.func @yield(%x: tensor<4xf32>) {
  // expected-error @+1 {{must yield a value of each result's type}}
  %0 = fuse.fusion(%a = %x : tensor<4xf32>) -> tensor<5xf32>
      rows 1 columns 4 placements [affine_map<(r, c) -> (c)>] cut "" {
    fuse.yield %a : tensor<4xf32>
  }
  return
}

// -----

func.func @placements(%x: tensor<4xf32>) {
  // expected-error @+1 {{needs a placement for each result}}
  %0 = fuse.fusion(%a = %x : tensor<4xf32>) -> tensor<4xf32>
      rows 1 columns 4 placements [] cut "" {
    fuse.yield %a : tensor<4xf32>
  }
  return
}

// -----

func.func @placement(%x: tensor<4xf32>) {
  // expected-error @+1 {{take (row, column) to one index}}
  %0 = fuse.fusion(%a = %x : tensor<4xf32>) -> tensor<4xf32>
      rows 1 columns 4 placements [affine_map<(c) -> (c)>] cut "" {
    fuse.yield %a : tensor<4xf32>
  }
  return
}

// -----

func.func @homes(%x: tensor<4xf32>) {
  // expected-error @+1 {{needs a home for each result}}
  %0 = fuse.fusion(%a = %x : tensor<4xf32>) -> tensor<4xf32>
      rows 1 columns 4 placements [affine_map<(r, c) -> (c)>] homes [] cut "" {
    fuse.yield %a : tensor<4xf32>
  }
  return
}

// -----

func.func @gather_dtype(%x: tensor<4x5xf32>, %i: tensor<4x1xf32>) {
  // expected-error @+1 {{takes integer indices, not f32}}
  %0 = fuse.take_along_axis %x, %i axis 1 : tensor<4x5xf32>, tensor<4x1xf32>
  return
}

// -----

func.func @gather_rank(%x: tensor<4x5xf32>, %i: tensor<4xi64>) {
  // expected-error @+1 {{differ in rank}}
  %0 = fuse.take_along_axis %x, %i axis 1 : tensor<4x5xf32>, tensor<4xi64>
  return
}

// -----

func.func @gather_shapes(%x: tensor<4x5xf32>, %i: tensor<3x1xi64>) {
  // expected-error @+1 {{do not broadcast: axis 0 has 4 and 3}}
  %0 = fuse.take_along_axis %x, %i axis 1 : tensor<4x5xf32>, tensor<3x1xi64>
  return
}

// -----

func.func @gather_from_nothing(%x: tensor<4x0xf32>, %i: tensor<4x1xi64>) {
  // expected-error @+1 {{is empty, so no index is in range}}
  %0 = fuse.take_along_axis %x, %i axis 1 : tensor<4x0xf32>, tensor<4x1xi64>
  return
}

// -----

func.func @whole_overflow() {
  // expected-error @+1 {{not a value of 'f16'}}
  %0 = fuse.constant 100000 : f16
  return
}

// -----

func.func @float_overflow() {
  // expected-error @+1 {{not a value of 'f32'}}
  %0 = fuse.constant -1.0e50 : f32
  return
}

// -----

func.func @double_overflow() {
  // expected-error @+1 {{not a value of 'f64'}}
  %0 = fuse.constant 1e400 : f64
  return
}

// -----

func.func @no_colon() {
  // expected-error @+1 {{expects ':' after its number, not 'f32'}}
  %0 = fuse.constant 1 f32
  return
}
