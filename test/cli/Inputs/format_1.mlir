// The source of format_1.fusec.
func.func @steps(%x: tensor<?x256xf32>, %rate: f32) -> (tensor<?x256xf32> {fuse.into = 0}, tensor<f32>) {
  %t = fuse.transpose %x axes [1, 0] : tensor<?x256xf32>
  %gram = fuse.matmul %t, %x : tensor<256x?xf32>, tensor<?x256xf32>
  %row = fuse.iota i32 [256]
  %rows = fuse.reshape %row to [1, 256] : tensor<256xi32>
  %diagonal = fuse.take_along_axis %gram, %rows axis 0 : tensor<256x256xf32>, tensor<1x256xi32>
  %top = fuse.reduce max %diagonal : tensor<1x256xf32>
  %more = fuse.map greater %top, %rate : tensor<f32>, f32
  %done, %small = fuse.while_loop carries(%go = %more : tensor<i1>, %u = %top : tensor<f32>)
      reads(%limit = %rate : f32) {
    %half = fuse.constant 0.5 : f32
    %next = fuse.map multiply %u, %half : tensor<f32>, f32
    %again = fuse.map greater %next, %limit : tensor<f32>, f32
    fuse.yield %again, %next : tensor<i1>, tensor<f32>
  }
  %chosen = fuse.cond %more : tensor<i1> reads(%u = %small : tensor<f32>) {
    %root = fuse.map sqrt %u : tensor<f32>
    fuse.yield %root : tensor<f32>
  } else {
    fuse.yield %u : tensor<f32>
  }
  %total = fuse.for_loop 97 turn %i carries(%u = %chosen : tensor<f32>) {
    %turn = fuse.cast %i to f32 : i64
    %next = fuse.map add %u, %turn : tensor<f32>
    fuse.yield %next : tensor<f32>
  }
  %y = fuse.map multiply %x, %rate : tensor<?x256xf32>, f32
  return %y, %total : tensor<?x256xf32>, tensor<f32>
}
