// Scans: each element of the result combines all those up to it along one axis.

def Fuse_CumulativeOp : Fuse_InferredOp<"cumulative"> {
  let summary = "The running sum, prod, min or max along one axis, in a reduction's dtype";
  let examples = [["fuse.cumulative sum %x axis 0 : T",
                   "`cumulative_sum(x, axis=0)`; also `prod`, `min` and `max`"]];
  let arguments = (ins Fuse_Kind<"ReduceKind">:$kind, Fuse_Array:$input, Fuse_Int:$axis);
  let assemblyFormat = "`` custom<ReduceKind>($kind) $input `axis` $axis attr-dict `:` type($input)";
}

def Fuse_ScanOp : Fuse_InferredOp<"scan", [IsolatedFromAbove, SingleBlock]> {
  let summary = "One member of the scan of a tuple of arrays";
  let description = [{
    The region takes the earlier tuple and then the later one, as tensors of rank 0, and yields their
    combination. It holds only constants, maps and casts. It is associative, and need not be
    commutative. Ops that differ only in `member` or `last` share their work. With `last`, the result
    is the last element along the axis, which has extent 1: a reduction in order.

    With `stepwise`, the region may be any function, and is applied once for each element, in order.
    At the first element, the earlier tuple is that element too. So a recurrence has members that
    hold its first state, and reads those from the earlier tuple and the others from the later.
  }];
  let arguments = (ins Variadic<Fuse_Array>:$inputs, Fuse_Int:$axis, Fuse_Int:$member,
                       UnitAttr:$last, UnitAttr:$stepwise);
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = [{
    (`stepwise` $stepwise^)? (`last` $last^)? `member` $member `of` $inputs `axis` $axis attr-dict
    `:` custom<SharedTypes>(ref($inputs), type($inputs)) $combiner
  }];
  let hasRegionVerifier = 1;
}
