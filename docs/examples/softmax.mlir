// The softmax of each row, written from primitives. It becomes one kernel.
//
// Small: --shape 37x1000

!matrix = tensor<?x?xf32>
!column = tensor<?x1xf32>

func.func @softmax(%x: !matrix) -> !matrix {
  %top = fuse.reduce max %x axes [-1] keepdims : !matrix
  %shifted = fuse.map subtract %x, %top : !matrix, !column
  %e = fuse.map exp %shifted : !matrix
  %total = fuse.reduce sum %e axes [-1] keepdims : !matrix
  %y = fuse.map divide %e, %total : !matrix, !column
  return %y : !matrix
}
