// The softmax of each row of bfloat16, computed in float32.
//
// Small: --shape 9x4096
// Benchmark: --shape 32768x4096

func.func @softmax_bf16(%x: tensor<?x?xbf16>) -> tensor<?x?xbf16> {
  %wide = fuse.cast %x to f32 : tensor<?x?xbf16>
  %top = fuse.reduce max %wide axes [-1] keepdims : tensor<?x?xf32>
  %shifted = fuse.map subtract %wide, %top : tensor<?x?xf32>, tensor<?x1xf32>
  %e = fuse.map exp %shifted : tensor<?x?xf32>
  %total = fuse.reduce sum %e axes [-1] keepdims : tensor<?x?xf32>
  %share = fuse.map divide %e, %total : tensor<?x?xf32>, tensor<?x1xf32>
  %y = fuse.cast %share to bf16 : tensor<?x?xf32>
  return %y : tensor<?x?xbf16>
}
