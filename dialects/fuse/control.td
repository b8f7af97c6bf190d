// Loops, branches and launches. What passes do with any of them is in control.h.

class Fuse_ControlOp<string mnemonic> : Fuse_Op<mnemonic, [IsolatedFromAbove, SingleBlock]> {
  let results = (outs Variadic<Fuse_Array>:$outputs);
  // A builder gives the blocks their arguments, and no ops yet.
  let skipDefaultBuilders = 1;
  let hasCustomAssemblyFormat = 1;
  let hasRegionVerifier = 1;
}

def Fuse_ForLoopOp : Fuse_ControlOp<"for_loop"> {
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
  let regions = (region SizedRegion<1>:$region);
  let builders = [OpBuilder<(ins "int64_t":$count, "::mlir::ValueRange":$state,
                                 "::mlir::ValueRange":$captures)>];
  let extraClassDeclaration = [{
    ::mlir::BlockArgument getTurn() { return getBody()->getArgument(0); }
    /// What the body knows each operand as.
    ::mlir::Block::BlockArgListType getParameters() { return getBody()->getArguments().drop_front(); }
    ::mlir::OperandRange getYielded() { return getBody()->getTerminator()->getOperands(); }
  }];
}

def Fuse_WhileLoopOp : Fuse_ControlOp<"while_loop"> {
  let summary = "Applies its body to some arrays, the state, for as long as the first of them is true";
  let description = [{
    As `fuse.for_loop`, without a count or a turn. The first array of the state is one i1, which says
    whether to take another turn. So the body ends with the next turn's condition, and the two fuse.

    ```mlir
    %more, %y = fuse.while_loop carries(%go = %first : tensor<i1>, %u = %x : tensor<f32>)
        reads(%limit = %bound : f32) {
      %next = fuse.map add %u, %u : tensor<f32>, tensor<f32>
      %again = fuse.map less %next, %limit : tensor<f32>, f32
      fuse.yield %again, %next : tensor<i1>, tensor<f32>
    }
    ```
  }];
  let arguments = (ins Variadic<Fuse_Array>:$inputs);
  let regions = (region SizedRegion<1>:$region);
  let builders = [OpBuilder<(ins "::mlir::ValueRange":$state, "::mlir::ValueRange":$captures)>];
}

def Fuse_CondOp : Fuse_ControlOp<"cond"> {
  let summary = "Runs one of two blocks, as one i1 says";
  let description = [{
    Both sides take the inputs, which are all that they read from outside, and yield arrays of the
    same dtypes and shapes. Nothing of the side that is not taken runs.

    ```mlir
    %y = fuse.cond %p : tensor<i1> reads(%u = %x : tensor<8xf32>) {
      %root = fuse.map sqrt %u : tensor<8xf32>
      fuse.yield %root : tensor<8xf32>
    } else {
      fuse.yield %u : tensor<8xf32>
    }
    ```
  }];
  let arguments = (ins Variadic<Fuse_Array>:$inputs, Fuse_Array:$predicate);
  let regions = (region SizedRegion<1>:$if_true, SizedRegion<1>:$if_false);
  // The `count` results get their types from ControlOp::inferResults.
  let builders = [OpBuilder<(ins "unsigned":$count, "::mlir::ValueRange":$inputs,
                                 "::mlir::Value":$predicate)>];
}

def Fuse_LaunchOp : Fuse_Op<"launch"> {
  let summary = "Launches a kernel that the user wrote";
  let description = [{
    The first operands, one for each result, are the arrays that the kernel writes, and the results
    are what they then hold. The last `scalars` operands are passed by value if they can be. `call`
    is a position among the launches that the tracer hands over beside the program, so text alone
    cannot run this op.

    ```mlir
    %z = fuse.launch "saxpy" call 0 scalars 1 (%y, %x, %a)
        : (tensor<8xf32>, tensor<8xf32>, f32) -> tensor<8xf32>
    ```
  }];
  let arguments = (ins StrAttr:$kernel, Fuse_Int:$call, Fuse_Int:$scalars,
                       Variadic<Fuse_Array>:$inputs);
  let results = (outs Variadic<Fuse_Array>:$outputs);
  let assemblyFormat = [{
    $kernel `call` $call `scalars` $scalars ` ` `(` $inputs `)` attr-dict
    `:` functional-type($inputs, $outputs)
  }];
  let hasVerifier = 1;
}
