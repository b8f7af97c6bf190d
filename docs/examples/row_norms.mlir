// The Euclidean length of each row: a reduction, with a producer and a consumer fused into it.
//
// Small: --shape 11x8192
// Benchmark: --shape 16384x8192

func.func @row_norms(%x: tensor<?x?xf32>) -> tensor<?xf32> {
  %squares = fuse.map multiply %x, %x : tensor<?x?xf32>
  %total = fuse.reduce sum %squares axes [1] : tensor<?x?xf32>
  %norms = fuse.map sqrt %total : tensor<?xf32>
  return %norms : tensor<?xf32>
}
