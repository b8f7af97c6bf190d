// Adds a residual and normalises each row, in float32. One kernel holds both reductions, and writes
// the normalised rows and the plain sums.
//
// Small: --shape 7x5120 --shape 7x5120 --shape 5120 --shape 5120
// Benchmark: --shape 32768x5120 --shape 32768x5120 --shape 5120 --shape 5120

!narrow = tensor<?x?xbf16>
!wide = tensor<?x?xf32>
!column = tensor<?x1xf32>
!row = tensor<?xf32>

func.func @residual_layer_norm(%x: !narrow, %residual: !narrow, %scale: !row, %shift: !row)
    -> (!narrow, !narrow) {
  %wide_x = fuse.cast %x to f32 : !narrow
  %wide_residual = fuse.cast %residual to f32 : !narrow
  %h = fuse.map add %wide_x, %wide_residual : !wide

  %mean = fuse.reduce mean %h axes [-1] keepdims : !wide
  %centred = fuse.map subtract %h, %mean : !wide, !column
  %squares = fuse.map multiply %centred, %centred : !wide
  %variance = fuse.reduce mean %squares axes [-1] keepdims : !wide
  %epsilon = fuse.constant 1.0e-5 : f32
  %padded = fuse.map add %variance, %epsilon : !column, f32
  %deviation = fuse.map sqrt %padded : !column
  %unit = fuse.map divide %centred, %deviation : !wide, !column

  %scaled = fuse.map multiply %unit, %scale : !wide, !row
  %shifted = fuse.map add %scaled, %shift : !wide, !row
  %y = fuse.cast %shifted to bf16 : !wide
  %sum = fuse.cast %h to bf16 : !wide
  return %y, %sum : !narrow, !narrow
}
