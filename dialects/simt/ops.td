// The simt dialect: what a kernel needs beyond gpu, scf, vector, arith and math.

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
  let summary = "An address in device memory; always a parameter of the kernel";
}

def Simt_SharedType : Simt_Type<"Shared", "shared"> {
  let summary = "An address in the block's shared memory";
}

def Simt_Pointer : AnyTypeOf<[Simt_GlobalType, Simt_SharedType]>;
def Simt_Offset : AnyTypeOf<[I32, I64]>;
def Simt_Element : AnyTypeOf<[I8, I16, I32, I64, F16, BF16, F32, F64]>;
def Simt_Elements : AnyTypeOf<[Simt_Element, FixedVectorOfRankAndType<[1], [Simt_Element]>]>;

class Simt_Op<string mnemonic, list<Trait> traits = []> : Op<Simt_Dialect, mnemonic, traits>;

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

def Simt_YieldOp : Simt_Op<"yield", [Pure, Terminator, HasParent<"ReduceOp">]> {
  let summary = "The combined tuple";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}
