// sum(exp(-x * x)): the terms are summed as they are made, and never reach memory.
//
// Small: --shape 100003 --range 0:10
// Benchmark: --shape 268435456 --range 0:10

func.func @integrate(%x: tensor<?xf32>) -> tensor<f32> {
  %negated = fuse.map negative %x : tensor<?xf32>
  %exponent = fuse.map multiply %negated, %x : tensor<?xf32>
  %terms = fuse.map exp %exponent : tensor<?xf32>
  %total = fuse.reduce sum %terms : tensor<?xf32>
  return %total : tensor<f32>
}
