// Matrix products.

def Fuse_MatmulOp : Fuse_InferredOp<"matmul"> {
  let summary = "The product of the last two axes of arrays of one dtype; the others broadcast";
  let description = [{ `reduced` lets a library round float32 operands to 19 bits. }];
  let arguments = (ins Fuse_Array:$left, Fuse_Array:$right, UnitAttr:$reduced);
  let assemblyFormat = [{
    $left `,` $right (`reduced` $reduced^)? attr-dict `:` type($left) `,` type($right)
  }];
}

def Fuse_GemmOp : Fuse_InferredOp<"gemm"> {
  let summary = "A matrix product that a library computes, from operands in memory";
  let arguments = (ins Fuse_Array:$left, Fuse_Array:$right);
  let assemblyFormat = "$left `,` $right attr-dict `:` type($left) `,` type($right)";
}
