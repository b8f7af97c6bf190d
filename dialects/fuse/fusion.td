// What fusion and memory planning add to a program.
include "dialects/fuse/base.td"
include "mlir/IR/AttrTypeBase.td"

def Fuse_HomeAttr : AttrDef<Fuse_Dialect, "Home"> {
  let mnemonic = "home";
  let summary = "Where a value lives: in an argument, in a result, or at a byte of the arena";
  let parameters = (ins "::fusec::rt::Space":$space, "int64_t":$position);
  let hasCustomAssemblyFormat = 1;
}

def Fuse_FusionOp : Fuse_Op<"fusion", [IsolatedFromAbove, SingleBlock]> {
  let summary = "The ops that one kernel computes";
  let description = [{
    The block's arguments mirror the operands. The kernel visits `rows` by `columns` points. For
    each result, a map in `placements` takes (row, column) to the flat index of the element that
    this point stores, and memory planning gives it one of `homes`. `cut` says why the fusion is
    not part of a later one.

    With the unit attribute `fuse.streamed`, the body is a stencil, whose schedule finds its own
    grid. The rows, the columns and the placements then mean nothing.

    ```mlir
    %y = fuse.fusion(%a = %x : tensor<4x8xf32>) -> tensor<4x8xf32>
        rows 4 columns 8 placements [affine_map<(r, c) -> (r * 8 + c)>]
        homes [#fuse.home<result 0>] cut "it is a result" {
      %e = fuse.map exp %a : tensor<4x8xf32>
      fuse.yield %e : tensor<4x8xf32>
    }
    ```
  }];
  let arguments = (ins Variadic<Fuse_Array>:$inputs, Fuse_Int:$rows, Fuse_Int:$columns,
                       AffineMapArrayAttr:$placements, StrAttr:$cut,
                       OptionalAttr<TypedArrayAttrBase<Fuse_HomeAttr, "homes">>:$homes);
  let results = (outs Variadic<Fuse_Array>:$outputs);
  let regions = (region SizedRegion<1>:$region);
  let extraClassDeclaration = [{
    /// The values that the body yields.
    ::mlir::OperandRange getYielded() { return getBody()->getTerminator()->getOperands(); }
    ::mlir::AffineMap getPlacement(unsigned result);
    /// Null before memory planning.
    HomeAttr getHome(unsigned result);
  }];
  let hasCustomAssemblyFormat = 1;
  let hasRegionVerifier = 1;
}

def Fuse_YieldOp : Fuse_Op<"yield", [
    Terminator, ParentOneOf<["CondOp", "ForLoopOp", "FusionOp", "ScanOp", "WhileLoopOp"]>]> {
  let summary = "Gives a turn of a loop, a side of a cond, a fusion or a combiner its results";
  let arguments = (ins Variadic<Fuse_Array>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}
