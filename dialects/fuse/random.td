// Random numbers. Each is a function of a seed, the number of a draw, and its row-major position.

def Fuse_PhiloxOp : Fuse_InferredOp<"philox"> {
  let summary = "`blocks` rows of four ui32, from Philox 4x32-10";
  let description = [{
    The seed and the draw are ui64 of rank 0. Row n has the key (seed) and the counter (n, draw),
    each 64-bit number with its low word first.
  }];
  let arguments = (ins Fuse_Array:$seed, Fuse_Array:$draw, Fuse_Int:$blocks);
  let assemblyFormat = [{
    `seed` $seed `draw` $draw `blocks` $blocks attr-dict `:` type($seed) `,` type($draw)
  }];
}

def Fuse_RandomOp : Fuse_ShapingOp<"random"> {
  let summary = "Floats that are `uniform` in [0, 1) or `normal`, or integers of random `bits`";
  let arguments = !con((ins Fuse_Kind<"RandomKind">:$kind, TypeAttr:$element, Fuse_Array:$seed,
                            Fuse_Array:$draw), shapeArguments);
  let assemblyFormat = "`` custom<RandomKind>($kind) $element" # shapeFormat # [{
    `seed` $seed `draw` $draw `:` type($seed) `,` type($draw) (`,` type($sources)^)?
  }];
}
