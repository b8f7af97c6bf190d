"""The dtype objects, and the functions that ask about them."""

import builtins
import sys
from typing import Any, Self

from . import _core
from ._arguments import DTypeLike, fail
from ._core import Array
from .exceptions import DTypeError

__all__ = [
    "bfloat16", "bool", "bool_", "can_cast", "cdouble", "complex64", "complex128",
    "complexfloating", "csingle", "double", "dtype", "finfo", "float16", "float32", "float64",
    "floating", "generic", "half", "iinfo", "inexact", "int8", "int16", "int32", "int64", "int_",
    "intc", "integer", "intp", "isdtype", "issubdtype", "number", "promote_types", "result_type",
    "signedinteger", "single", "uint", "uint8", "uint16", "uint32", "uint64", "unsignedinteger",
]  # fmt: skip


class dtype:
    """An element type. There is one object for each; calling it makes a scalar of that type."""

    __slots__ = ("itemsize", "kind", "name")
    name: str
    itemsize: int
    kind: str

    def __new__(cls, given: DTypeLike) -> "dtype":
        found = _find(given)
        if found is None:
            fail(
                f"{given!r} is not a dtype. The dtypes are {', '.join(map(str, ALL))}.", DTypeError
            )
        return found

    def __call__(self, value: Any = 0) -> Array:
        from ._convert import asarray

        if isinstance(value, str):
            value = {"f": float, "c": complex}.get(self.kind, int)(value)
        x = asarray(value, self)
        return _core.astype(x, self) if x.ndim else x[()]

    def __eq__(self, other: object) -> builtins.bool:
        return other is not None and self is _find(other)

    def __hash__(self) -> int:
        return hash(self.name)

    def __instancecheck__(self, value: object) -> builtins.bool:
        return isinstance(value, Array) and value._scalar and value.dtype is self

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.name,)

    def __repr__(self) -> builtins.str:
        return f"fusec.{self.name}"

    def __str__(self) -> builtins.str:
        return self.name

    @property
    def type(self) -> Self:
        return self

    @property
    def dtype(self) -> Any:
        """NumPy's dtype. NumPy looks here, and so takes this object wherever it takes its own."""
        import numpy

        return numpy.dtype(self.name)


def _make(name: str, itemsize: int, kind: str) -> dtype:
    made = object.__new__(dtype)
    made.name, made.itemsize, made.kind = name, itemsize, kind
    return made


ALL = tuple(_make(*row) for row in _core.DTYPES)
_NAMED = {each.name: each for each in ALL}

bool = bool_ = _NAMED["bool"]
int8, int16, int32, int64 = (_NAMED[f"int{bits}"] for bits in (8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (_NAMED[f"uint{bits}"] for bits in (8, 16, 32, 64))
float16, float32, float64 = (_NAMED[f"float{bits}"] for bits in (16, 32, 64))
bfloat16 = _NAMED["bfloat16"]
complex64, complex128 = _NAMED["complex64"], _NAMED["complex128"]
half, single, double = float16, float32, float64
csingle, cdouble = complex64, complex128
intc, int_, intp, uint = int32, int64, int64, uint64

_SPELLINGS: dict[object, dtype] = {
    **{each.name: each for each in ALL},
    **{f"{each.kind}{each.itemsize}": each for each in ALL if each is not bfloat16},
    **dict(zip("?bhilq", (bool, int8, int16, int32, int64, int64), strict=True)),
    **dict(zip("BHILQ", (uint8, uint16, uint32, uint64, uint64), strict=True)),
    **dict(zip("efd", (float16, float32, float64), strict=True)),
    **dict(zip(("F", "D", "Zf", "Zd"), (complex64, complex128) * 2, strict=True)),
    "csingle": csingle, "cdouble": cdouble, "complex": complex128, complex: complex128,
    "half": half, "single": single, "double": double, "float": float64, "int": int64,
    None: float64, float: float64, int: int64, builtins.bool: bool,
}  # fmt: skip


def _find(given: object) -> dtype | None:
    if type(given) is dtype:
        return given
    if isinstance(given, str):
        return _SPELLINGS.get(given.lstrip("<=|"))
    numpy = sys.modules.get("numpy")
    if isinstance(given, type) and numpy and issubclass(given, numpy.generic):
        return _SPELLINGS.get(given.__name__)
    if numpy and isinstance(given, numpy.dtype):
        return _NAMED.get(given.name)
    return _SPELLINGS.get(given) if given is None or isinstance(given, type) else None


class _Category:
    """Some kinds of dtype, for issubdtype and isinstance."""

    def __init__(self, kinds: str) -> None:
        self.kinds = kinds

    def __instancecheck__(self, value: object) -> builtins.bool:
        return isinstance(value, Array) and value._scalar and value.dtype.kind in self.kinds


generic, number, integer = _Category("biufc"), _Category("iufc"), _Category("iu")
signedinteger, unsignedinteger = _Category("i"), _Category("u")
floating, complexfloating, inexact = _Category("f"), _Category("c"), _Category("fc")

_STANDARD_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


def _dtype_of(given: Any) -> dtype:
    """Of an array, or a dtype itself."""
    return _find(given) or dtype(getattr(given, "dtype", given))


def real_dtype(given: dtype) -> dtype:
    """Of each part of a complex number. Any other dtype is its own."""
    return {complex64: float32, complex128: float64}.get(given, given)


def _is_of_kind(given: DTypeLike, kind: Any) -> builtins.bool:
    if isinstance(kind, tuple):
        return any(_is_of_kind(given, each) for each in kind)
    if not isinstance(kind, str):
        return dtype(given) is dtype(kind)
    if kind not in _STANDARD_KINDS:
        fail(f"isdtype: {kind!r} is not one of {', '.join(map(repr, _STANDARD_KINDS))}.")
    return dtype(given).kind in _STANDARD_KINDS[kind]


def isdtype(dtype: DTypeLike, kind: Any) -> builtins.bool:
    return _is_of_kind(dtype, kind)


def issubdtype(given: DTypeLike, parent: Any) -> builtins.bool:
    if isinstance(parent, _Category):
        return dtype(given).kind in parent.kinds
    return dtype(given) is dtype(parent)


def promote_types(a: DTypeLike, b: DTypeLike, /) -> dtype:
    return _core.promote(dtype(a), dtype(b))


def result_type(*arrays_and_dtypes: Any) -> dtype:
    """Python's numbers are weak: only their kind counts."""
    if not arrays_and_dtypes:
        fail("result_type: give at least one array, dtype or number.")
    strong = weak = bool
    for given in arrays_and_dtypes:
        if type(given) in (builtins.bool, int, float, complex):
            weak = _core.promote(weak, type(given))
        elif isinstance(given, Array) and given._weak:
            weak = _core.promote(weak, given.dtype)
        else:
            strong = _core.promote(strong, _dtype_of(given))
    rank = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}
    if (weak.kind, strong.kind) == ("c", "f"):
        return _core.promote(strong, complex64)
    return weak if rank[weak.kind] > rank[strong.kind] else strong


def can_cast(from_: Any, to: DTypeLike, /, casting: str = "safe") -> builtins.bool:
    source, target = _dtype_of(from_), dtype(to)
    verdicts = {
        "no": source is target,
        "equiv": source is target,
        "safe": _core.promote(source, target) is target,
        "same_kind": "buifc".index(source.kind) <= "buifc".index(target.kind),
        "unsafe": True,
    }
    if casting not in verdicts:
        fail(f"casting is one of {', '.join(map(repr, verdicts))}, not {casting!r}.")
    return verdicts[casting]


class finfo:
    """The limits of a float dtype, or of the parts of a complex one, as Python's numbers."""

    def __init__(self, of: Any, /) -> None:
        self.dtype = float64 if type(of) in (float, complex) else real_dtype(_dtype_of(of))
        if self.dtype.kind != "f":
            fail(f"finfo: {self.dtype} is not a float dtype. Use iinfo for integers.")
        self.bits = 8 * self.dtype.itemsize
        self.nmant = {float16: 10, bfloat16: 7, float32: 23, float64: 52}[self.dtype]
        self.nexp = self.bits - 1 - self.nmant
        self.maxexp: int = 2 ** (self.nexp - 1)
        self.minexp = 2 - self.maxexp
        self.eps: float = 2.0**-self.nmant
        self.epsneg = self.eps / 2
        self.max: float = (2 - self.eps) * 2.0 ** (self.maxexp - 1)
        self.min = -self.max
        self.smallest_normal: float = 2.0**self.minexp
        self.tiny = self.smallest_normal
        self.smallest_subnormal = self.tiny * self.eps
        self.precision = len(str(2**self.nmant)) - 1
        self.resolution: float = 10.0**-self.precision

    def __repr__(self) -> str:
        return f"finfo(eps={self.eps}, min={self.min}, max={self.max}, dtype={self.dtype})"


class iinfo:
    """The limits of an integer dtype."""

    def __init__(self, of: Any, /) -> None:
        self.dtype = int64 if type(of) is int else _dtype_of(of)
        if self.dtype.kind not in "iu":
            fail(f"iinfo: {self.dtype} is not an integer dtype. Use finfo for floats.")
        self.bits = 8 * self.dtype.itemsize
        self.min = -(1 << (self.bits - 1)) if self.dtype.kind == "i" else 0
        self.max = self.min + (1 << self.bits) - 1

    def __repr__(self) -> str:
        return f"iinfo(min={self.min}, max={self.max}, dtype={self.dtype})"
