// The dialect, and what its ops share.
#ifndef FUSEC_FUSE_BASE
#define FUSEC_FUSE_BASE

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Fuse_Dialect : Dialect {
  let name = "fuse";
  let cppNamespace = "::fusec::fuse";
  let summary = "Array operations on values, with NumPy's semantics";
  let description = [{
    A program is a `func.func` of one block. These attributes describe its edges:

    - `fuse.into = N` on a result: it overwrites argument N.
    - `fuse.strides = array<i64: ...>` on an argument, in elements. Without it, row-major.
    - `fuse.alignment = N` on an argument, in bytes. Without it, 16.
  }];
  let hasConstantMaterializer = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
  let useDefaultAttributePrinterParser = 1;
}

// A plain element type is a scalar, which may stand wherever a tensor of rank 0 does.
def Fuse_Array : Type<CPred<"::fusec::fuse::isArrayType($_self)">,
                      "a ranked tensor or a scalar of i1, i8 to i64, ui8 to ui64, f16, bf16, f32, f64, complex<f32> or complex<f64>">;

def Fuse_Int : TypedSignlessIntegerAttrBase<I64, "int64_t", "64-bit integer"> {
  let convertFromStorage = "$_self.getInt()";
}

class Fuse_Op<string mnemonic, list<Trait> traits = []>
    : Op<Fuse_Dialect, mnemonic, !listconcat([Pure], traits)> {
  // For docs/ops.md: each is the op's text, and what it means in NumPy.
  list<list<string>> examples = [];
}

#endif
