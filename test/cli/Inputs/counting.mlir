// [[0, 1, 2], [3, 4, 5]], as float32 and as int32, and its first row.
func.func @counting() -> (tensor<2x3xf32>, tensor<2x3xi32>, tensor<3xf32>) {
  %flat = fuse.iota f32 [6]
  %floats = fuse.reshape %flat to [2, 3] : tensor<6xf32>
  %integers = fuse.cast %floats to i32 : tensor<2x3xf32>
  %row = fuse.iota f32 [3]
  return %floats, %integers, %row : tensor<2x3xf32>, tensor<2x3xi32>, tensor<3xf32>
}
