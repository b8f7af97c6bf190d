// The array ops. docs/ops.md is made from these definitions.
include "dialects/fuse/base.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

// A row of one of the tables in kinds.h.
class Fuse_Kind<string kind>
    : Attr<CPred<"::fusec::fuse::detail::isRowNumber($_self, std::size(::fusec::fuse::k" # kind # "s))">,
           "a " # kind> {
  let storageType = "::mlir::IntegerAttr";
  let returnType = "::fusec::fuse::" # kind;
  let convertFromStorage = "static_cast<" # returnType # ">($_self.getInt())";
  let constBuilderCall = "$_builder.getI64IntegerAttr(static_cast<int64_t>($0))";
}

// An op whose result follows from its operands. Its one rule, `infer`, serves the parser, the
// builders, the verifier and shape binding. A builder that is given no result type must be given
// operands that obey the rule.
class Fuse_InferredOp<string mnemonic, list<Trait> traits = []>
    : Fuse_Op<mnemonic, !listconcat([DeclareOpInterfaceMethods<InferTypeOpInterface>], traits)> {
  let results = (outs Fuse_Array:$result);
  code methods = "";
  let extraClassDeclaration = "static Checked<ArraySpec> infer(Adaptor op);" # methods;
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::inferReturnTypes(
        ::mlir::MLIRContext *context, std::optional<::mlir::Location> location,
        ::mlir::ValueRange operands, ::mlir::DictionaryAttr attributes,
        ::mlir::OpaqueProperties properties, ::mlir::RegionRange regions,
        ::llvm::SmallVectorImpl<::mlir::Type> &types) {
      auto rule = [&] { return infer(Adaptor(operands, attributes, properties, regions)); };
      return detail::inferResult(context, location, getOperationName(), operands, rule, types);
    }
  }];
}

// An op that is given a list of extents. An entry written `%y[1]` is that extent of another value:
// it is `?` in `extents`, and takes the next of `sources` and of `source_axes`.
class Fuse_ShapingOp<string mnemonic> : Fuse_InferredOp<mnemonic> {
  dag shapeArguments = (ins DenseI64ArrayAttr:$extents, Variadic<Fuse_Array>:$sources,
                            OptionalAttr<DenseI64ArrayAttr>:$source_axes);
  string shapeFormat = " custom<Extents>($extents, $sources, $source_axes) attr-dict ";
}

class Fuse_ToShapeOp<string mnemonic> : Fuse_ShapingOp<mnemonic> {
  let arguments = !con((ins Fuse_Array:$input), shapeArguments);
  let assemblyFormat = "$input `to`" # shapeFormat # "`:` type($input) (`,` type($sources)^)?";
  let builders = [OpBuilder<(ins "::mlir::Value":$input, "::llvm::ArrayRef<int64_t>":$shape), [{
    build($_builder, $_state, input, shape, ::mlir::ValueRange(), nullptr);
  }]>];
  let hasFolder = 1;
}

//===- Sources ------------------------------------------------------------------------------===//

def Fuse_ConstantOp : Fuse_Op<"constant", [ConstantLike, AllTypesMatch<["value", "result"]>]> {
  let summary = "A real scalar";
  let examples = [["fuse.constant 0.5 : f32",
                   "A scalar; also `3`, `1e-5`, `true`, `-inf`, `nan`. A number too large for"
                   " the type is an error"]];
  let arguments = (ins TypedAttrInterface:$value);
  let results = (outs Fuse_Array:$result);
  let builders = [OpBuilder<(ins "::fusec::DType":$dtype, "uint64_t":$bits)>];
  let extraClassDeclaration = [{
    /// The element as it lies in memory, zero-extended.
    uint64_t getBits();
  }];
  let hasCustomAssemblyFormat = 1;
  let hasFolder = 1;
  let hasVerifier = 1;
}

def Fuse_EmptyOp : Fuse_Op<"empty"> {
  let summary = "An array whose contents are unspecified";
  let examples = [["fuse.empty : T", "`empty(shape)`"]];
  let results = (outs Fuse_Array:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Fuse_IotaOp : Fuse_ShapingOp<"iota"> {
  let summary = "0, 1, 2, ... along one axis, each cast from i64";
  let examples = [["fuse.iota i32 [8]", "`arange(8, dtype=int32)`"]];
  let arguments = !con((ins TypeAttr:$element), shapeArguments);
  let assemblyFormat = "$element" # shapeFormat # "(`:` type($sources)^)?";
  let builders = [OpBuilder<(ins "::fusec::DType":$dtype, "int64_t":$count), [{
    build($_builder, $_state, elementType($_builder.getContext(), dtype), count,
          ::mlir::ValueRange(), nullptr);
  }]>];
}

//===- Arithmetic ---------------------------------------------------------------------------===//

def Fuse_MapOp : Fuse_InferredOp<"map"> {
  let summary = "A function of pointwise.def, on operands that broadcast and have one dtype";
  let description = [{ `approximate` allows the table's cheaper form, on f32. }];
  let examples = [["fuse.map add %x, %y : T, U", "`add(x, y)`"]];
  let arguments = (ins Fuse_Kind<"MapKind">:$kind, Variadic<Fuse_Array>:$inputs,
                       UnitAttr:$approximate);
  let assemblyFormat = [{
    `` custom<MapKind>($kind) $inputs (`approximate` $approximate^)? attr-dict
    `:` custom<SharedTypes>(ref($inputs), type($inputs))
  }];
  let methods = [{
    /// The dtype of the operands, the condition of `where` aside.
    DType getOperandDType() { return dtypeOf(getInputs().back()); }
  }];
  let hasFolder = 1;
}

def Fuse_CastOp : Fuse_InferredOp<"cast"> {
  let summary = "Converts each element, as Scalar::astype does";
  let description = [{ A complex number becomes no real type but i1. }];
  let examples = [["fuse.cast %x to bf16 : T", "`x.astype(bfloat16)`"]];
  let arguments = (ins Fuse_Array:$input, TypeAttr:$element);
  let assemblyFormat = "$input `to` $element attr-dict `:` type($input)";
  let builders = [OpBuilder<(ins "::mlir::Value":$input, "::fusec::DType":$dtype), [{
    build($_builder, $_state, input, elementType($_builder.getContext(), dtype));
  }]>];
  let hasFolder = 1;
}

def Fuse_ReduceOp : Fuse_InferredOp<"reduce"> {
  let summary = "Combines the elements along some axes, or along all if none are listed";
  let description = [{
    argmin and argmax give the row-major position, among the reduced axes, of the first NaN or else
    of the first of the ties. var and std divide by the count less `correction`. sum_exp is
    sum(exp(x - max(x))), and sum_squared_deviations is sum((x - mean(x))^2).
  }];
  let examples = [["fuse.reduce sum %x axes [0, 2] keepdims : T",
                   "`sum(x, (0, 2), keepdims=True)`; without `axes`, all of them"],
                  ["fuse.reduce var %x axes [0] correction 1.0 : T", "`var(x, 0, correction=1)`"]];
  let arguments = (ins Fuse_Kind<"ReduceKind">:$kind, Fuse_Array:$input,
                       OptionalAttr<DenseI64ArrayAttr>:$listed_axes, UnitAttr:$keepdims,
                       OptionalAttr<F64Attr>:$correction);
  let assemblyFormat = [{
    `` custom<ReduceKind>($kind) $input (`axes` $listed_axes^)? (`keepdims` $keepdims^)?
    (`correction` $correction^)? attr-dict `:` type($input)
  }];
  let builders = [OpBuilder<(ins "::fusec::fuse::ReduceKind":$kind, "::mlir::Value":$input,
                                 "::llvm::ArrayRef<int64_t>":$axes, "bool":$keepdims), [{
    build($_builder, $_state, kind, input, $_builder.getDenseI64ArrayAttr(axes), keepdims, nullptr);
  }]>];
  let methods = [{
    /// After fuse-decompose, the axes are always listed, ascending and not negative.
    ::llvm::ArrayRef<int64_t> getAxes() { return getListedAxes().value_or(::llvm::ArrayRef<int64_t>()); }
    /// The reduced axes in that form, however they are written.
    Axes resolveAxes();
  }];
}

def Fuse_SoftmaxOp : Fuse_InferredOp<"softmax"> {
  let summary = "exp(x - max(x)) over its sum, along one axis";
  let examples = [["fuse.softmax %x axis -1 : T", "`exp(x - max(x))` over its sum"]];
  let arguments = (ins Fuse_Array:$input, Fuse_Int:$axis);
  let assemblyFormat = "$input `axis` $axis attr-dict `:` type($input)";
}

//===- Views --------------------------------------------------------------------------------===//

def Fuse_BroadcastOp : Fuse_ToShapeOp<"broadcast"> {
  let summary = "Repeats an array along new leading axes and along axes of extent 1";
  let examples = [["fuse.broadcast %x to [4, 8] : T", "`broadcast_to(x, (4, 8))`"]];
}

def Fuse_ReshapeOp : Fuse_ToShapeOp<"reshape"> {
  let summary = "The same elements in row-major order; one extent may be -1";
  let examples = [["fuse.reshape %x to [-1, 8] : T", "`reshape(x, (-1, 8))`"]];
}

def Fuse_TransposeOp : Fuse_InferredOp<"transpose"> {
  let summary = "Axis i of the result is axis permutation[i] of the input";
  let examples = [["fuse.transpose %x axes [1, 0] : T", "`permute_dims(x, (1, 0))`"]];
  let arguments = (ins Fuse_Array:$input, DenseI64ArrayAttr:$permutation);
  let assemblyFormat = "$input `axes` $permutation attr-dict `:` type($input)";
  let hasFolder = 1;
}

// `bounds` holds start, stop and step for each leading axis, with kUnknown for one left out.
defvar Fuse_RangesMethod = [{
  /// The indices picked along each axis, once the shape is static.
  ::llvm::SmallVector<Range> getRanges();
}];

def Fuse_SliceOp : Fuse_InferredOp<"slice"> {
  let summary = "Python's x[start:stop:step, ...]";
  let examples = [["fuse.slice %x[1:-1, ::2] : T", "`x[1:-1, ::2]`"]];
  let arguments = (ins Fuse_Array:$input, DenseI64ArrayAttr:$bounds);
  let assemblyFormat = "$input `` custom<Slices>($bounds) attr-dict `:` type($input)";
  let builders = [OpBuilder<(ins "::mlir::Value":$input, "::llvm::ArrayRef<Range>":$ranges), [{
    build($_builder, $_state, input, boundsOf(ranges, shapeOf(input)));
  }]>];
  let methods = Fuse_RangesMethod;
  let hasFolder = 1;
}

def Fuse_FlipOp : Fuse_InferredOp<"flip"> {
  let summary = "Reverses some axes";
  let examples = [["fuse.flip %x axes [0] : T", "`flip(x, 0)`"]];
  let arguments = (ins Fuse_Array:$input, DenseI64ArrayAttr:$axes);
  let assemblyFormat = "$input `axes` $axes attr-dict `:` type($input)";
}

def Fuse_RollOp : Fuse_InferredOp<"roll"> {
  let summary = "Moves element i of one axis to (i + shift) modulo the extent";
  let examples = [["fuse.roll %x axis 1 by -2 : T", "`roll(x, -2, axis=1)`"]];
  let arguments = (ins Fuse_Array:$input, Fuse_Int:$axis, Fuse_Int:$shift);
  let assemblyFormat = "$input `axis` $axis `by` $shift attr-dict `:` type($input)";
  let hasFolder = 1;
}

//===- Joins --------------------------------------------------------------------------------===//

def Fuse_PadOp : Fuse_InferredOp<"pad"> {
  let summary = "Surrounds an array with copies of one element";
  let examples = [["fuse.pad %x, %fill before [1, 0] after [1, 2] : T, f32",
                   "`pad(x, ((1, 1), (0, 2)), constant_values=fill)`"]];
  let arguments = (ins Fuse_Array:$input, Fuse_Array:$fill, DenseI64ArrayAttr:$before,
                       DenseI64ArrayAttr:$after);
  let assemblyFormat = [{
    $input `,` $fill `before` $before `after` $after attr-dict `:` type($input) `,` type($fill)
  }];
  let hasFolder = 1;
}

def Fuse_ConcatOp : Fuse_InferredOp<"concat"> {
  let summary = "Joins arrays along one axis";
  let examples = [["fuse.concat %x, %y axis 0 : T, U", "`concat((x, y), axis=0)`"]];
  let arguments = (ins Variadic<Fuse_Array>:$inputs, Fuse_Int:$axis);
  let assemblyFormat = [{
    $inputs `axis` $axis attr-dict `:` custom<SharedTypes>(ref($inputs), type($inputs))
  }];
  let hasFolder = 1;
}

def Fuse_UpdateOp : Fuse_InferredOp<"update"> {
  let summary = "The destination, with a slice replaced by a value that broadcasts to it";
  let description = [{ `in_place` says that the result takes over the destination's memory. }];
  let examples = [["fuse.update %x[1:-1] = %v : T, U", "A copy of `x` after `x[1:-1] = v`"]];
  let arguments = (ins Fuse_Array:$destination, Fuse_Array:$value, DenseI64ArrayAttr:$bounds,
                       UnitAttr:$in_place);
  let assemblyFormat = [{
    $destination `` custom<Slices>($bounds) `=` $value (`in_place` $in_place^)? attr-dict
    `:` type($destination) `,` type($value)
  }];
  let builders = [OpBuilder<(ins "::mlir::Value":$destination, "::mlir::Value":$value,
                                 "::llvm::ArrayRef<Range>":$ranges), [{
    build($_builder, $_state, destination, value, boundsOf(ranges, shapeOf(destination)), false);
  }]>];
  let methods = Fuse_RangesMethod;
  let hasFolder = 1;
}

include "dialects/fuse/control.td"
include "dialects/fuse/irregular.td"
include "dialects/fuse/linear.td"
include "dialects/fuse/random.td"
include "dialects/fuse/scan.td"
