// The simt dialect: what a kernel needs beyond gpu, scf, vector, arith and math.

include "mlir/Dialect/Arith/IR/ArithBase.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Simt_Dialect : Dialect {
  let name = "simt";
  let cppNamespace = "::fusec::simt";
  let summary = "Memory accesses, and what the threads of a kernel do together";
  let useDefaultTypePrinterParser = 1;
}

class Simt_Type<string name, string keyword> : TypeDef<Simt_Dialect, name> {
  let mnemonic = keyword;
}

def Simt_GlobalType : Simt_Type<"Global", "global"> {
  let summary = "An address in device memory; a parameter of the kernel, or in one of its slots";
}

def Simt_SharedType : Simt_Type<"Shared", "shared"> {
  let summary = "An address in the block's shared memory";
}

def Simt_TensorMapType : Simt_Type<"TensorMap", "tensor_map"> {
  let summary = "An array in device memory and the shape of its tiles; always a parameter of the kernel";
}

def Simt_SlotsType : Simt_Type<"Slots", "slots"> {
  let summary = "All the arguments of a launch, 8 bytes each; always the only parameter of the kernel";
  let parameters = (ins "int":$count);
  let assemblyFormat = "`<` $count `>`";
}

def Simt_Pointer : AnyTypeOf<[Simt_GlobalType, Simt_SharedType]>;
def Simt_Offset : AnyTypeOf<[I32, I64]>;
def Simt_Element : AnyTypeOf<[I8, I16, I32, I64, F16, BF16, F32, F64]>;
def Simt_Elements : AnyTypeOf<[Simt_Element, FixedVectorOfRankAndType<[1], [Simt_Element]>]>;

class Simt_Op<string mnemonic, list<Trait> traits = []> : Op<Simt_Dialect, mnemonic, traits>;

def Simt_SlotOp : Simt_Op<"slot", [Pure]> {
  let summary = "The argument at a position that is known only at run time";
  let arguments = (ins Simt_SlotsType:$slots, I32:$position);
  let results = (outs AnyTypeOf<[Simt_GlobalType, I32, I64]>:$result);
  let assemblyFormat = "$slots `[` $position `]` attr-dict `:` qualified(type($slots)) `->` type($result)";
}

def Simt_SharedOp : Simt_Op<"shared", [Pure]> {
  let summary = "The address `offset` bytes into the shared memory of this block, or of another";
  let description = [{
    `rank` names a block of the cluster. A cluster barrier must come before an access to its memory,
    and another after it.
  }];
  let arguments = (ins I32:$offset, Optional<I32>:$rank);
  let results = (outs Simt_SharedType:$result);
  let assemblyFormat = "$offset (`of` $rank^)? attr-dict";
}

def Simt_ClusterBarrierOp : Simt_Op<"cluster_barrier"> {
  let summary = "Waits for all the threads of the cluster, and orders their accesses";
  let description = [{
    A `relaxed` one orders nothing, and only shows that all have started. The threads of a warp must
    all reach the same one.
  }];
  let arguments = (ins UnitAttr:$relaxed);
  let assemblyFormat = "(`relaxed` $relaxed^)? attr-dict";
}

def Simt_LoadOp : Simt_Op<"load", [MemoryEffects<[MemRead]>]> {
  let summary = "Reads an element, or a vector that is aligned to its size";
  let description = [{
    The offset is signed and counts elements. Where the mask is false no memory is touched, and the
    result is zero. `invariant` promises that the kernel does not write the memory.
  }];
  let arguments = (ins Simt_Pointer:$pointer, Simt_Offset:$offset, Optional<I1>:$mask,
                       UnitAttr:$invariant);
  let results = (outs Simt_Elements:$result);
  let assemblyFormat = [{
    (`invariant` $invariant^)? $pointer `[` $offset `]` (`if` $mask^)? attr-dict
    `:` type($pointer) `,` type($offset) `->` type($result)
  }];
}

def Simt_StoreOp : Simt_Op<"store", [MemoryEffects<[MemWrite]>]> {
  let summary = "Writes an element, or a vector that is aligned to its size";
  let arguments = (ins Simt_Elements:$value, Simt_Pointer:$pointer, Simt_Offset:$offset,
                       Optional<I1>:$mask);
  let assemblyFormat = [{
    $value `,` $pointer `[` $offset `]` (`if` $mask^)? attr-dict
    `:` type($value) `->` type($pointer) `,` type($offset)
  }];
}

def Simt_AtomicOp : Simt_Op<"atomic", [MemoryEffects<[MemRead, MemWrite]>,
                                       AllTypesMatch<["value", "result"]>]> {
  let summary = "Combines a value into an element in one step, and gives what the element held";
  let description = [{
    It orders no other access. Where the mask is false no memory is touched, and the result is
    unspecified. The element has 4 or 8 bytes, unless the kind is `assign` and the result is unused.
  }];
  let arguments = (ins AtomicRMWKindAttr:$kind, Simt_Element:$value, Simt_Pointer:$pointer,
                       Simt_Offset:$offset, Optional<I1>:$mask);
  let results = (outs Simt_Element:$result);
  let assemblyFormat = [{
    $kind $value `,` $pointer `[` $offset `]` (`if` $mask^)? attr-dict
    `:` type($value) `->` type($pointer) `,` type($offset)
  }];
}

def Simt_CompareExchangeOp : Simt_Op<"compare_exchange", [MemoryEffects<[MemRead, MemWrite]>,
                                     AllTypesMatch<["expected", "value", "result"]>]> {
  let summary = "As simt.atomic, but stores the value only if the element is the expected one";
  let arguments = (ins AnyTypeOf<[I32, I64]>:$expected, AnyTypeOf<[I32, I64]>:$value,
                       Simt_Pointer:$pointer, Simt_Offset:$offset);
  let results = (outs AnyTypeOf<[I32, I64]>:$result);
  let assemblyFormat = [{
    $expected `,` $value `,` $pointer `[` $offset `]` attr-dict
    `:` type($value) `->` type($pointer) `,` type($offset)
  }];
}

def Simt_PrintOp : Simt_Op<"print"> {
  let summary = "C's printf, with conversions of 8-byte values alone";
  let arguments = (ins StrAttr:$format, Variadic<AnyTypeOf<[I64, F64]>>:$values);
  let assemblyFormat = "$format (`,` $values^ `:` type($values))? attr-dict";
}

def Simt_SiteOp : Simt_Op<"site"> {
  let summary = "Tells the simulator which of the launch's sites the thread has come to";
  let arguments = (ins I32Attr:$site);
  let assemblyFormat = "$site attr-dict";
}

def Simt_AwaitOp : Simt_Op<"await", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Waits until another block's simt.atomic makes a word nonzero, and gives the word";
  let description = [{
    With several results it waits for so many consecutive words at once. Where the mask is false it
    gives zeros at once. The other block must have a lower number in a grid of one axis, or be
    known to have started.
  }];
  let arguments = (ins Simt_GlobalType:$pointer, Simt_Offset:$offset, Optional<I1>:$mask);
  let results = (outs Variadic<I64>:$words);
  let assemblyFormat = [{
    $pointer `[` $offset `]` (`if` $mask^)? attr-dict `:` type($offset) `->` type($words)
  }];
}

def Simt_PrefetchOp : Simt_Op<"prefetch"> {
  let summary = "Asks for an element's line in the cache that all multiprocessors share";
  let arguments = (ins Simt_GlobalType:$pointer, Simt_Offset:$offset, Optional<I1>:$mask,
                       TypeAttr:$element);
  let assemblyFormat = "$element `at` $pointer `[` $offset `]` (`if` $mask^)? attr-dict `:` type($offset)";
}

def Simt_MbarrierInitOp : Simt_Op<"mbarrier_init", [MemoryEffects<[MemWrite]>]> {
  let summary = "Makes 8 aligned bytes of the block's shared memory an mbarrier, in phase 0";
  let description = [{
    A phase ends, and the next begins, once it has had `arrivals` copies and all have landed. The op
    makes the mbarrier visible to the copy engine. Other threads need a barrier before they use it.
  }];
  let arguments = (ins Simt_SharedType:$mbarrier,
                       ConfinedAttr<I32Attr, [IntPositive, IntMaxValue<1048575>]>:$arrivals,
                       Optional<I1>:$mask);
  let assemblyFormat = "$mbarrier `arrivals` $arrivals (`if` $mask^)? attr-dict";
}

def Simt_CopyTileOp : Simt_Op<"copy_tile", [AttrSizedOperandSegments,
                                            MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Arrives on an mbarrier, and starts to copy a box of an array into shared memory";
  let description = [{
    The coordinates of the box's first element are signed, and come outermost first. The innermost
    is a multiple of 16 bytes. The box, of `bytes` in all, lands densely and row-major at
    `destination`, which is aligned to 128 bytes. Elements outside the array land as zeros.

    The thread must have seen the mbarrier's previous phase end. A barrier must follow other threads'
    accesses to the destination. Some thread must wait for the copy before the block exits.
  }];
  let arguments = (ins Simt_TensorMapType:$map, Variadic<I32>:$coordinates,
                       Simt_SharedType:$destination, Simt_SharedType:$mbarrier,
                       ConfinedAttr<I32Attr, [IntPositive]>:$bytes, Optional<I1>:$mask);
  let assemblyFormat = [{
    $map `[` $coordinates `]` `to` $destination `on` $mbarrier `bytes` $bytes (`if` $mask^)? attr-dict
  }];
  let hasVerifier = 1;
}

def Simt_MbarrierWaitOp : Simt_Op<"mbarrier_wait", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Waits until the last phase of an mbarrier to have ended has this parity, 0 or 1";
  let description = [{
    The thread may then read that phase's tiles, with no barrier, by loads that are not `invariant`.
    The next phase must not end before the wait does.
  }];
  let arguments = (ins Simt_SharedType:$mbarrier, I32:$parity);
  let assemblyFormat = "$mbarrier `parity` $parity attr-dict";
}

def Simt_BallotOp : Simt_Op<"ballot"> {
  let summary = "A bit for each lane of the warp whose condition holds; all must arrive";
  let arguments = (ins I1:$condition);
  let results = (outs I32:$result);
  let assemblyFormat = "$condition attr-dict";
}

def Simt_WarpBarrierOp : Simt_Op<"warp_barrier"> {
  let summary = "Waits for all the lanes of the warp, and orders their accesses";
  let assemblyFormat = "attr-dict";
}

def Simt_TruncateOp : Simt_Op<"truncate", [Pure]> {
  let summary = "Rounds toward zero and saturates, with 0 for NaN: one instruction on a GPU";
  let arguments = (ins F32:$input);
  let results = (outs I32:$result);
  let assemblyFormat = "$input attr-dict";
}

def Simt_LibmOp : Simt_Op<"libm", [Pure, SameOperandsAndResultType]> {
  let summary = "A function of the target's maths library, by C's name for its double form";
  let description = [{
    Beside C's functions there are `rsqrt`, and for f32 `fast_exp2`, `fast_log2`, `fast_rcp` and
    `fast_rsqrt`, which a GPU computes in one instruction, to about 22 bits, flushing subnormals.
  }];
  let arguments = (ins StrAttr:$function, Variadic<AnyType>:$inputs);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$function `(` $inputs `)` attr-dict `:` type($result)";
}

def Simt_ReduceOp : Simt_Op<"reduce", [AttrSizedOperandSegments,
                                       RangedTypesMatchWith<"a result for each input",
                                           "inputs", "results", "$_self">]> {
  let summary = "Combines a tuple over a team of threads, and gives each of them the result";
  let description = [{
    A team is the `size` threads, `stride` apart, whose ids differ only in that digit. `stride` is a
    power of two; so is `size`, unless `stride * size` is the whole block. All the threads of the
    block must arrive. The region takes two tuples and yields one, and must be commutative. The
    order of combining depends on `stride` and `size` alone.

    With `to_first`, only the team's first thread gets the result.

    With `blocks`, the size of the cluster, a team has those threads in each of its blocks. That is
    a power of two, and no more than `size`.

    A team that spans warps uses the start of shared memory: `scratchBytes` for each thread. A kernel whose
    teams span blocks needs three times what its largest tuple does, and has them outside loops.
  }];
  let arguments = (ins I32:$stride, I32:$size, Optional<I32>:$blocks, Variadic<AnyType>:$inputs,
                       UnitAttr:$to_first);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = [{
    $inputs `stride` $stride `size` $size (`blocks` $blocks^)? (`to_first` $to_first^)? attr-dict
    `:` type($inputs) $combiner
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    /// The shared memory that one value of a tuple takes in each thread.
    static constexpr int scratchBytes(int valueBytes) { return valueBytes > 4 ? 8 : 4; }
  }];
}

def Simt_ScanOp : Simt_Op<"scan", [AttrSizedOperandSegments, SameVariadicResultSize,
    RangedTypesMatchWith<"an identity for each input", "inputs", "identities", "$_self">,
    RangedTypesMatchWith<"a prefix for each input", "inputs", "prefixes", "$_self">,
    RangedTypesMatchWith<"a total for each input", "inputs", "totals", "$_self">]> {
  let summary = "Gives each thread the combined tuples of those before it in its team, and of all";
  let description = [{
    The team and the scratch are as in simt.reduce, but `size` is always a power of two. The region
    takes the earlier tuple first, and need not be commutative.
  }];
  let arguments = (ins I32:$stride, I32:$size, Variadic<AnyType>:$inputs,
                       Variadic<AnyType>:$identities);
  let results = (outs Variadic<AnyType>:$prefixes, Variadic<AnyType>:$totals);
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = [{
    $inputs `from` $identities `stride` $stride `size` $size attr-dict `:` type($inputs) $combiner
  }];
}

def Simt_YieldOp : Simt_Op<"yield", [Pure, Terminator, ParentOneOf<["ReduceOp", "ScanOp"]>]> {
  let summary = "The combined tuple";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}
