// Matrix products.

def Fuse_MatmulOp : Fuse_InferredOp<"matmul"> {
  let summary = "The product of the last two axes of arrays of one dtype; the others broadcast";
  let description = [{
    As in NumPy, a vector is a row on the left and a column on the right, and the result lacks that
    axis. After fuse-decompose there are no vectors. `reduced` lets a library round float32 operands
    to 19 bits.
  }];
  let examples = [["fuse.matmul %a, %b reduced : T, U",
                   "`a @ b`; `reduced` lets float32 operands be rounded to 19 bits"]];
  let arguments = (ins Fuse_Array:$left, Fuse_Array:$right, UnitAttr:$reduced);
  let assemblyFormat = [{
    $left `,` $right (`reduced` $reduced^)? attr-dict `:` type($left) `,` type($right)
  }];
}

def Fuse_GemmOp : Fuse_InferredOp<"gemm"> {
  let summary = "Matrix products that a library computes, from floats in memory";
  let description = [{
    `sizes` is [batches, rows, columns, depth]. Each view is [first, batch, row, column]: element
    (b, i, j) of its matrices is the operand's element first + b * batch + i * row + j * column, in
    row-major order. `bias` has an element for each column, and is added to every row. `relu` then
    takes the maximum with 0. The products fill `extents` in row-major order.

    ```mlir
    // maximum(x @ transpose(w) + v, 0)
    %y = fuse.gemm %x[0, 0, 64, 1], %w[0, 0, 1, 64] sizes [1, 32, 48, 64] bias %v relu to [32, 48]
        : tensor<32x64xf32>, tensor<48x64xf32>, tensor<48xf32>
    ```
  }];
  let arguments = (ins Fuse_Array:$left, Fuse_Array:$right, Optional<Fuse_Array>:$bias,
                       DenseI64ArrayAttr:$left_view, DenseI64ArrayAttr:$right_view,
                       DenseI64ArrayAttr:$sizes, DenseI64ArrayAttr:$extents, UnitAttr:$relu,
                       UnitAttr:$reduced);
  let assemblyFormat = [{
    $left `` $left_view `,` $right `` $right_view `sizes` $sizes (`reduced` $reduced^)?
    (`bias` $bias^)? (`relu` $relu^)? `to` $extents attr-dict
    `:` type($left) `,` type($right) (`,` type($bias)^)?
  }];
}
