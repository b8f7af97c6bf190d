// Control flow.

def Fuse_ForLoopOp : Fuse_Op<"for_loop", [IsolatedFromAbove, SingleBlock]> {
  let summary = "Applies its body to some arrays, the state, a number of times";
  let description = [{
    The first operands, one for each result, are the state before the first turn. The others are all
    that the body reads from outside. The body takes the number of the turn, an i64 that starts at 0,
    then the state as tensors, and then those other operands. It yields the next state, with the same
    dtypes and shapes.

    ```mlir
    %y = fuse.for_loop 100 turn %i carries(%u = %x : tensor<8xf32>) reads(%r = %rate : f32) {
      %next = fuse.map multiply %u, %r : tensor<8xf32>, f32
      fuse.yield %next : tensor<8xf32>
    }
    ```
  }];
  let arguments = (ins Fuse_Int:$count, Variadic<Fuse_Array>:$inputs);
  let results = (outs Variadic<Fuse_Array>:$outputs);
  let regions = (region SizedRegion<1>:$region);
  let skipDefaultBuilders = 1;
  // The body has its arguments, and no ops yet.
  let builders = [OpBuilder<(ins "int64_t":$count, "::mlir::ValueRange":$state,
                                 "::mlir::ValueRange":$captures)>];
  let extraClassDeclaration = [{
    ::mlir::OperandRange getState() { return getInputs().take_front(getNumResults()); }
    ::mlir::OperandRange getCaptures() { return getInputs().drop_front(getNumResults()); }
    ::mlir::BlockArgument getTurn() { return getBody()->getArgument(0); }
    /// What the body knows each operand as.
    ::mlir::Block::BlockArgListType getParameters() { return getBody()->getArguments().drop_front(); }
    ::mlir::OperandRange getYielded() { return getBody()->getTerminator()->getOperands(); }
    /// Gives the parameters and the results the types that follow from the operands'.
    void inferTypes();
    /// Reports a yielded value that cannot be the next state.
    ::llvm::LogicalResult checkYielded();
  }];
  let hasCustomAssemblyFormat = 1;
  let hasRegionVerifier = 1;
}
