"""NumPy's other names for elementwise functions, and those that are composed of the table's."""

import math
from collections.abc import Callable, Sequence
from typing import Any, overload

from . import _core, _dtypes
from . import _pointwise as table
from ._arguments import ArrayLike, fail, integer
from ._convert import asarray, together
from ._core import Array
from ._ufunc import deliver, ufunc

__all__ = [
    "absolute", "allclose", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2",
    "arctanh", "around", "array_equal", "bitwise_not", "clip", "conjugate", "copyto", "degrees",
    "divmod", "fabs", "fix", "float_power", "fmax", "fmin", "heaviside", "invert", "isclose",
    "isneginf", "isposinf", "left_shift", "mod", "modf", "nan_to_num", "power", "radians",
    "right_shift", "rint", "round", "select", "sinc", "true_divide", "where",
]  # fmt: skip

absolute, conjugate, fix = table.abs, table.conj, table.trunc
mod, power, true_divide = table.remainder, table.pow, table.divide
arcsin, arccos, arctan, arctan2 = table.asin, table.acos, table.atan, table.atan2
arcsinh, arccosh, arctanh = table.asinh, table.acosh, table.atanh
degrees, radians = table.rad2deg, table.deg2rad
invert = bitwise_not = table.bitwise_invert
left_shift, right_shift = table.bitwise_left_shift, table.bitwise_right_shift

_clip, _round, _where = (ufunc(name, *_core.POINTWISE[name]) for name in ("clip", "round", "where"))


def _composed(function: Callable[..., Array]) -> ufunc:
    return ufunc(function.__name__, function.__code__.co_argcount, function)


def _as_float(x: ArrayLike) -> Array:
    """The narrowest float dtype that holds it."""
    array = asarray(x)
    if array.dtype.kind in "fc":
        return array
    return array.astype(_dtypes.promote_types(array.dtype, _dtypes.float16))


@_composed
def rint(x: ArrayLike) -> Array:
    return _round(_as_float(x))


@_composed
def fabs(x: ArrayLike) -> Array:
    return table.abs(_as_float(x))


@_composed
def float_power(a: ArrayLike, b: ArrayLike) -> Array:
    return table.pow(asarray(a, _dtypes.promote_types(asarray(a).dtype, _dtypes.float64)), b)


@_composed
def fmax(a: ArrayLike, b: ArrayLike) -> Array:
    return _where(table.isnan(b) | table.greater_equal(a, b), a, b)


@_composed
def fmin(a: ArrayLike, b: ArrayLike) -> Array:
    return _where(table.isnan(b) | table.less_equal(a, b), a, b)


@_composed
def heaviside(x: ArrayLike, at_zero: ArrayLike) -> Array:
    array = _as_float(x)
    return _where(array == 0, at_zero, table.maximum(table.sign(array), 0))


@_composed
def isposinf(x: ArrayLike) -> Array:
    return table.equal(x, math.inf)


@_composed
def isneginf(x: ArrayLike) -> Array:
    return table.equal(x, -math.inf)


def sinc(x: ArrayLike) -> Array:
    angle = asarray(x) * math.pi
    return _where(angle == 0, 1, table.sin(angle) / angle)


def divmod(a: ArrayLike, b: ArrayLike, /) -> tuple[Array, Array]:
    return table.floor_divide(a, b), table.remainder(a, b)


def modf(x: ArrayLike, /) -> tuple[Array, Array]:
    array = _as_float(x)
    whole = table.trunc(array)
    return table.copysign(_where(table.isinf(array), 0, array - whole), array), whole


def round(a: ArrayLike, decimals: int = 0, out: Any = None) -> Array:
    """Halves go to the even neighbour."""
    array, places = asarray(a), integer(decimals)
    scale = 10.0 ** abs(places)
    if places < 0:
        return deliver((_round(array / scale) * scale).astype(array.dtype), out)
    if places == 0 or array.dtype.kind not in "fc":
        return _round(array, out=out)
    return table.divide(_round(array * scale), scale, out=out)


around = round


def clip(
    a: ArrayLike,
    min: ArrayLike = None,
    max: ArrayLike = None,
    out: Any = None,
    *,
    a_min: ArrayLike = None,
    a_max: ArrayLike = None,
) -> Array:
    """The bounds have the array API's names, and NumPy's older ones."""
    low, high = a_min if min is None else min, a_max if max is None else max
    if isinstance(a, Array) and a.dtype.kind in "iu":
        # A bound beyond the dtype's range binds nothing, so it is no error.
        limits = _dtypes.iinfo(a.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    if low is None and high is None:
        return deliver(asarray(a, copy=True), out)
    if low is None:
        return table.minimum(a, high, out=out)
    return table.maximum(a, low, out=out) if high is None else _clip(a, low, high, out=out)


@overload
def where(condition: ArrayLike, /) -> tuple[Array, ...]: ...
@overload
def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike, /) -> Array: ...
def where(condition: ArrayLike, x: ArrayLike = None, y: ArrayLike = None, /) -> Any:
    if x is None and y is None:
        return _core.nonzero(asarray(condition))
    return _where(condition, x, y)


def select(
    condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0
) -> Array:
    if not condlist or len(condlist) != len(choicelist):
        fail(f"select: there are {len(condlist)} conditions and {len(choicelist)} choices.")
    result = default
    for condition, choice in zip(reversed(condlist), reversed(choicelist), strict=True):
        result = _where(condition, choice, result)
    return asarray(result)


def copyto(dst: Array, src: ArrayLike, casting: str = "same_kind", where: ArrayLike = True) -> None:
    deliver(asarray(src, dst.dtype) if casting == "unsafe" else src, dst, where)


def nan_to_num(
    x: ArrayLike,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Array:
    array = asarray(x, copy=copy or None)
    if array.dtype.kind == "c":
        for part in (array.real, array.imag):
            nan_to_num(part, False, nan, posinf, neginf)
        return array
    if array.dtype.kind != "f":
        return array
    largest = _dtypes.finfo(array.dtype).max
    result = _where(table.isnan(array), nan, array)
    result = _where(isposinf(array), largest if posinf is None else posinf, result)
    result = _where(isneginf(array), -largest if neginf is None else neginf, result)
    return result if copy else deliver(result, array)


def isclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Array:
    x, y = together((a, b))
    if type(b) in (int, float, complex) and x.dtype.kind in "fc":
        y = y.astype(_dtypes.result_type(x, b))
    elif y.dtype.kind not in "fc":
        y = y.astype(_dtypes.float64)
    close = ((table.abs(x - y) <= atol + rtol * table.abs(y)) & table.isfinite(y)) | (x == y)
    return close | (table.isnan(x) & table.isnan(y)) if equal_nan else close


def allclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    a, b = together((a1, a2))
    if a.shape != b.shape:
        return False
    return bool((((a == b) | (table.isnan(a) & table.isnan(b))) if equal_nan else a == b).all())
