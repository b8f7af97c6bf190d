// Random numbers. Each is a function of a seed, the number of a draw, and its row-major position.

def Fuse_PhiloxOp : Fuse_InferredOp<"philox"> {
  let summary = "`blocks` rows of four ui32, from Philox 4x32-10";
  let description = [{
    The seed and the draw are ui64 of rank 0. Row n has the key (seed) and the counter (n, draw),
    each 64-bit number with its low word first.
  }];
  let examples = [["fuse.philox seed %s draw %d blocks 8 : ui64, ui64",
                   "8 rows of four words of Philox 4×32-10"]];
  let arguments = (ins Fuse_Array:$seed, Fuse_Array:$draw, Fuse_Int:$blocks);
  let assemblyFormat = [{
    `seed` $seed `draw` $draw `blocks` $blocks attr-dict `:` type($seed) `,` type($draw)
  }];
}

def Fuse_RandomOp : Fuse_ShapingOp<"random"> {
  let summary = "Floats that are `uniform` in [0, 1) or `normal`, or integers of random `bits`";
  let examples = [["fuse.random uniform f32 [4, 8] seed %s draw %d : ui64, ui64",
                   "Floats in [0, 1); also `normal`, and integer `bits`"]];
  let arguments = !con((ins Fuse_Kind<"RandomKind">:$kind, TypeAttr:$element, Fuse_Array:$seed,
                            Fuse_Array:$draw), shapeArguments);
  let assemblyFormat = "`` custom<RandomKind>($kind) $element" # shapeFormat # [{
    `seed` $seed `draw` $draw `:` type($seed) `,` type($draw) (`,` type($sources)^)?
  }];
}
