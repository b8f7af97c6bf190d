// Ops whose addresses depend on data.

def Fuse_GatherOp : Fuse_InferredOp<"take_along_axis"> {
  let summary = "Picks elements along one axis by their indices; the other axes broadcast";
  let description = [{
    A negative index counts from the end. One that is out of range gives 0, and is reported in the
    device's rt::Fault. After fuse-decompose, the axis is not negative and the indices are i32 or i64.
  }];
  let examples = [["fuse.take_along_axis %x, %i axis 1 : T, U",
                   "`take_along_axis(x, i, axis=1)`, with indices of any integer type"]];
  let arguments = (ins Fuse_Array:$input, Fuse_Array:$indices, Fuse_Int:$axis);
  let assemblyFormat = [{
    $input `,` $indices `axis` $axis attr-dict `:` type($input) `,` type($indices)
  }];
}

def Fuse_ScatterOp : Fuse_InferredOp<"scatter"> {
  let summary = "The destination, with values sent to positions along one axis";
  let description = [{
    The indices have the destination's rank. They, the values and the mask broadcast to one shape,
    which is the destination's but for the axis. An index is read as take_along_axis reads it, and
    one that is out of range is skipped. Where the mask is false, the index is not looked at.

    Of the values that meet in one element, `assign` keeps the last in row-major order, and `put` any
    one, which is faster. `add`, `min` and `max` combine them with the element, in any order.
  }];
  let examples = [["fuse.scatter add %x[%i], %v where %m axis 0 : T, I, U, M",
                   "A copy of `x` after `add.at` along an axis; also `min`, `max`, `assign` "
                   "(the last of repeated indices wins) and `put` (any wins). The mask is "
                   "optional"]];
  let arguments = (ins Fuse_Kind<"ScatterKind">:$kind, Fuse_Array:$destination, Fuse_Array:$indices,
                       Fuse_Array:$values, Optional<Fuse_Array>:$mask, Fuse_Int:$axis);
  let assemblyFormat = [{
    `` custom<ScatterKind>($kind) $destination `[` $indices `]` `,` $values (`where` $mask^)?
    `axis` $axis attr-dict `:` type($destination) `,` type($indices) `,` type($values)
    (`,` type($mask)^)?
  }];
  let methods = [{
    /// The shape that the indices, the values and the mask broadcast to.
    Shape getPoints();
  }];
}

def Fuse_CompactOp : Fuse_InferredOp<"compact"> {
  let summary = "Moves the slices of one axis where a mask is true to its front, in order";
  let description = [{ The mask has one axis. What follows the slices picked is unspecified. }];
  let examples = [["fuse.compact %x where %m axis 0 : T, M",
                   "`compress(m, x, 0)`, followed by unspecified slices up to the shape of "
                   "`x`. Mask those before `--check` sees them"]];
  let arguments = (ins Fuse_Array:$input, Fuse_Array:$mask, Fuse_Int:$axis);
  let assemblyFormat = "$input `where` $mask `axis` $axis attr-dict `:` type($input) `,` type($mask)";
}

def Fuse_CountOp : Fuse_InferredOp<"count"> {
  let summary = "How many slices fuse.compact picks by this mask, as an i64 found in the same pass";
  let examples = [["fuse.count %m : M", "`count_nonzero(m)`, in the same pass as `compact`"]];
  let arguments = (ins Fuse_Array:$mask);
  let assemblyFormat = "$mask attr-dict `:` type($mask)";
}

def Fuse_SortOp : Fuse_InferredOp<"sort"> {
  let summary = "A stable sort along one axis, with NaN last in either direction";
  let description = [{
    The two zeros are equal. With `positions`, the result is the i64 place that each element came from.
  }];
  let examples = [["fuse.sort positions %x axis -1 descending : T",
                   "`argsort(x, descending=True)`; both words are optional"]];
  let arguments = (ins Fuse_Array:$input, Fuse_Int:$axis, UnitAttr:$descending, UnitAttr:$positions);
  let assemblyFormat = [{
    (`positions` $positions^)? $input `axis` $axis (`descending` $descending^)? attr-dict
    `:` type($input)
  }];
}

def Fuse_SearchOp : Fuse_InferredOp<"searchsorted"> {
  let summary = "For each value, how many elements of a sorted vector come before it, as i64";
  let description = [{ With `right`, those that equal it count too. }];
  let examples = [["fuse.searchsorted %v in %x right : U, T",
                   "`searchsorted(x, v, side=\"right\")`"]];
  let arguments = (ins Fuse_Array:$sorted, Fuse_Array:$values, UnitAttr:$right);
  let assemblyFormat = [{
    $values `in` $sorted (`right` $right^)? attr-dict `:` type($values) `,` type($sorted)
  }];
}
