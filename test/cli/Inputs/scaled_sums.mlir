// Returns a * x + y, and the sum of each of its rows.
func.func @scaled_sums(%x: tensor<?x?xf32>, %a: f32, %y: tensor<3xf32>)
    -> (tensor<?x3xf32>, tensor<?xf32>) {
  %scaled = fuse.map multiply %x, %a : tensor<?x?xf32>, f32
  %z = fuse.map add %scaled, %y : tensor<?x?xf32>, tensor<3xf32>
  %sums = fuse.reduce sum %z axes [1] : tensor<?x3xf32>
  return %z, %sums : tensor<?x3xf32>, tensor<?xf32>
}
