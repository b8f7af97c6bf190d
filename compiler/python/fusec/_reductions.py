"""Reductions. Each takes `axis`, `out` and `keepdims` in NumPy's order, and is a method too."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from . import _core, _dtypes
from . import _pointwise as table
from ._arguments import ArrayLike, DTypeLike, Integers, axes, fail, optional_axes, resolve_axes
from ._complex import squared_magnitude
from ._convert import asarray
from ._core import Array
from ._elementwise import where as choose
from ._ufunc import deliver

__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "average", "count_nonzero", "max", "mean",
    "min", "nanmax", "nanmean", "nanmin", "nanstd", "nansum", "nanvar", "prod", "ptp", "softmax",
    "std", "sum", "var",
]  # fmt: skip

Axis: TypeAlias = Integers | None
_Reduction: TypeAlias = Callable[[Array, Sequence[int] | None, bool], Array]


def _reduce(reduction: _Reduction, x: Array, axis: Axis, keepdims: bool) -> Array:
    return reduction(x, optional_axes(axis), bool(keepdims))


def _masked(x: Array, where: ArrayLike, identity: ArrayLike) -> Array:
    return x if where is True else choose(where, x, asarray(identity, x.dtype, device=x.device))


def _total(reduction: _Reduction, x: Array, axis: Axis, dtype: DTypeLike, keepdims: bool) -> Array:
    if dtype is None:
        return _reduce(reduction, x, axis, keepdims)
    return _reduce(reduction, x.astype(dtype, copy=False), axis, keepdims).astype(dtype, copy=False)


def sum(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Array:
    result = _total(_core.sum, _masked(asarray(a), where, 0), axis, dtype, keepdims)
    return deliver(result if initial is None else result + result.dtype(initial), out)


def prod(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Array:
    result = _total(_core.prod, _masked(asarray(a), where, 1), axis, dtype, keepdims)
    return deliver(result if initial is None else result * result.dtype(initial), out)


def _extreme(
    reduction: _Reduction,
    combine: Callable[[Array, Array], Array],
    x: Array,
    axis: Axis,
    keepdims: bool,
    initial: ArrayLike,
    where: ArrayLike,
) -> Array:
    if initial is None:
        if where is not True:
            fail("min and max have no identity, so where= needs initial= too.")
        return _reduce(reduction, x, axis, keepdims)
    start = asarray(initial, x.dtype, device=x.device)
    if x.size == 0:
        return _core.full(_reduce(_core.any, x, axis, keepdims).shape, start, None, None)
    return combine(_reduce(reduction, _masked(x, where, start), axis, keepdims), start)


def min(
    a: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Array:
    result = _extreme(_core.min, table.minimum, asarray(a), axis, keepdims, initial, where)
    return deliver(result, out)


def max(
    a: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Array:
    result = _extreme(_core.max, table.maximum, asarray(a), axis, keepdims, initial, where)
    return deliver(result, out)


amin, amax = min, max


def all(
    a: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    return deliver(_reduce(_core.all, _masked(asarray(a), where, 1), axis, keepdims), out)


def any(
    a: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    return deliver(_reduce(_core.any, _masked(asarray(a), where, 0), axis, keepdims), out)


def argmin(a: ArrayLike, axis: Axis = None, out: Any = None, *, keepdims: bool = False) -> Array:
    return deliver(_reduce(_core.argmin, asarray(a), axis, keepdims), out)


def argmax(a: ArrayLike, axis: Axis = None, out: Any = None, *, keepdims: bool = False) -> Array:
    return deliver(_reduce(_core.argmax, asarray(a), axis, keepdims), out)


def _masked_mean(x: Array, where: ArrayLike, axis: Axis, keepdims: bool, less: float = 0) -> Array:
    dtype = _dtypes.result_type(x, 1.0)
    wide = _dtypes.promote_types(dtype, _dtypes.float32)
    count = count_nonzero(_core.full(x.shape, where, bool, x.device), axis, keepdims=keepdims)
    total = sum(x, axis, wide, keepdims=keepdims, where=where)
    return (total / table.maximum(count.astype(_dtypes.real_dtype(wide)) - less, 0)).astype(dtype)


def mean(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    if where is True:
        return deliver(_total(_core.mean, asarray(a), axis, dtype, keepdims), out)
    return deliver(_masked_mean(asarray(a, dtype), where, axis, keepdims), out)


def var(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    correction: float | None = None,
) -> Array:
    x, less = asarray(a, dtype), float(ddof if correction is None else correction)
    if where is True:
        return deliver(_core.var(x, optional_axes(axis), bool(keepdims), less), out)
    deviation = x - _masked_mean(x, where, axis, keepdims=True)
    return deliver(_masked_mean(squared_magnitude(deviation), where, axis, keepdims, less), out)


def std(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    correction: float | None = None,
) -> Array:
    x, less = asarray(a, dtype), float(ddof if correction is None else correction)
    if where is True:
        return deliver(_core.std(x, optional_axes(axis), bool(keepdims), less), out)
    return table.sqrt(var(x, axis, ddof=less, keepdims=keepdims, where=where), out=out)


def count_nonzero(a: ArrayLike, axis: Axis = None, *, keepdims: bool = False) -> Array:
    return _reduce(_core.count_nonzero, asarray(a), axis, keepdims)


def ptp(a: ArrayLike, axis: Axis = None, out: Any = None, keepdims: bool = False) -> Array:
    x = asarray(a)
    return table.subtract(max(x, axis, keepdims=keepdims), min(x, axis, keepdims=keepdims), out=out)


def average(
    a: ArrayLike, axis: Axis = None, weights: ArrayLike = None, *, keepdims: bool = False
) -> Array:
    x = asarray(a)
    if weights is None:
        return mean(x, axis, keepdims=keepdims)
    w = asarray(weights, device=x.device)
    if w.shape != x.shape:
        reduced = resolve_axes(axis, x.ndim)
        if len(reduced) != 1 or w.shape != (x.shape[reduced[0]],):
            fail(f"average: weights of shape {w.shape} do not fit {x.shape} with axis={axis}.")
        w = _core.broadcast_to(w[(..., *(None,) * (x.ndim - 1 - reduced[0]))], x.shape)
    w = w.astype(_dtypes.result_type(x, w, 1.0))
    return sum(x * w, axis, keepdims=keepdims) / sum(w, axis, keepdims=keepdims)


def softmax(x: ArrayLike, axis: int = -1) -> Array:
    """`exp(x) / sum(exp(x), axis, keepdims=True)`, safe from overflow."""
    return _core.softmax(asarray(x), *axes([axis]))


def _skipping_nan(reduction: Callable[..., Array]) -> Callable[..., Array]:
    def skipping(a: ArrayLike, *args: Any, **options: Any) -> Array:
        x = asarray(a)
        return reduction(x, *args, where=~table.isnan(x), **options)

    return skipping


nansum, nanmean = _skipping_nan(sum), _skipping_nan(mean)
nanvar, nanstd = _skipping_nan(var), _skipping_nan(std)


def _nan_extreme(
    reduction: Callable[..., Array], loser: float, x: Array, axis: Axis, keepdims: bool
) -> Array:
    if x.dtype.kind != "f":
        return reduction(x, axis, keepdims=keepdims)
    missing = table.isnan(x)
    found = reduction(choose(missing, loser, x), axis, keepdims=keepdims)
    return choose(all(missing, axis, keepdims=keepdims), math.nan, found)


def nanmin(a: ArrayLike, axis: Axis = None, out: Any = None, keepdims: bool = False) -> Array:
    return deliver(_nan_extreme(min, math.inf, asarray(a), axis, keepdims), out)


def nanmax(a: ArrayLike, axis: Axis = None, out: Any = None, keepdims: bool = False) -> Array:
    return deliver(_nan_extreme(max, -math.inf, asarray(a), axis, keepdims), out)
