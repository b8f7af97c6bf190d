"""Scans: each element of the result combines all those up to it along one axis."""

from collections.abc import Callable
from typing import Any, TypeAlias

from . import _core
from . import _pointwise as table
from ._arguments import ArrayLike, DTypeLike, axes, fail
from ._convert import asarray
from ._core import Array
from ._elementwise import where
from ._ufunc import deliver
from .exceptions import DTypeError

__all__ = [
    "associative_reduce", "associative_scan", "cumprod", "cumsum", "cumulative_max",
    "cumulative_min", "cumulative_prod", "cumulative_sum", "nancumprod", "nancumsum",
]  # fmt: skip

_Combiner: TypeAlias = Callable[[Any, Any], Any]


def _along(name: str, given: ArrayLike, axis: int | None) -> tuple[Array, int]:
    """The array API's rule: only a vector needs no axis."""
    x = asarray(given)
    if axis is None and x.ndim > 1:
        fail(f"{name}: an array of shape {x.shape} needs axis=. Or flatten it with ravel().")
    return x if x.ndim else x[None], axes([0 if axis is None else axis])[0]


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    out: Any = None,
    include_initial: bool = False,
) -> Array:
    source, along = _along("cumulative_sum", x, axis)
    return deliver(_core.cumulative_sum(source, along, dtype, bool(include_initial)), out)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    out: Any = None,
    include_initial: bool = False,
) -> Array:
    source, along = _along("cumulative_prod", x, axis)
    return deliver(_core.cumulative_prod(source, along, dtype, bool(include_initial)), out)


def cumulative_min(x: ArrayLike, /, *, axis: int | None = None, out: Any = None) -> Array:
    return deliver(_core.cumulative_min(*_along("cumulative_min", x, axis)), out)


def cumulative_max(x: ArrayLike, /, *, axis: int | None = None, out: Any = None) -> Array:
    return deliver(_core.cumulative_max(*_along("cumulative_max", x, axis)), out)


def _flat_without(axis: int | None, a: ArrayLike) -> Array:
    return _core.reshape(asarray(a), (-1,)) if axis is None else asarray(a)


def cumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: Any = None
) -> Array:
    return cumulative_sum(_flat_without(axis, a), axis=axis, dtype=dtype, out=out)


def cumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: Any = None
) -> Array:
    return cumulative_prod(_flat_without(axis, a), axis=axis, dtype=dtype, out=out)


def _without_nan(a: ArrayLike, identity: bool) -> Array:
    x = asarray(a)
    return where(table.isnan(x), identity, x)


def nancumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: Any = None
) -> Array:
    return cumsum(_without_nan(a, False), axis, dtype, out)


def nancumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: Any = None
) -> Array:
    return cumprod(_without_nan(a, True), axis, dtype, out)


def _apply(name: str, function: _Combiner, arrays: Any, *options: Any) -> Any:
    """Hands the core lists, and gives the user tuples or single arrays."""
    if not callable(function):
        fail(f"{name}: takes a function first, not {type(function).__name__}.", DTypeError)
    several = isinstance(arrays, tuple)

    def pack(members: list[Array]) -> Any:
        return getattr(arrays, "_make", tuple)(members) if several else members[0]

    def combine(earlier: list[Array], later: list[Array]) -> list[Any]:
        result = function(pack(earlier), pack(later))
        return list(result) if isinstance(result, tuple | list) else [result]

    return pack(getattr(_core, name)(combine, list(arrays) if several else [arrays], *options))


def associative_scan(
    function: _Combiner, arrays: Any, axis: int = -1, reverse: bool = False
) -> Any:
    """Element `i` of the result combines elements 0 to `i`, by `function(earlier, later)`.

    `arrays` is one array, or a tuple of arrays that broadcast; the function's arguments and its
    result have that form and those dtypes. It is associative, and need not be commutative. It runs
    once, on placeholders for single elements, and may use elementwise functions, casts and numbers.
    With `reverse`, the scan runs from the end of the axis. This is h[i] = a[i] * h[i - 1] + b[i]:

        _, h = associative_scan(lambda p, q: (p[0] * q[0], q[0] * p[1] + q[1]), (a, b))
    """
    return _apply("associative_scan", function, arrays, *axes([axis]), bool(reverse))


def associative_reduce(function: _Combiner, arrays: Any, axis: int = -1) -> Any:
    """The last element of `associative_scan`, without the axis, which must have an element."""
    return _apply("associative_reduce", function, arrays, *axes([axis]))
