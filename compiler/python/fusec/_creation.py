"""New arrays: constants, ranges and grids. The default dtype is float64."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

from . import _core, _dtypes
from . import _pointwise as table
from ._arguments import (
    ArrayLike,
    DeviceLike,
    DTypeLike,
    Integers,
    fail,
    integer,
    integers,
    is_fortran,
    unbounded_integer,
)
from ._convert import asarray, iscomplexobj, plain_number
from ._core import Array
from ._elementwise import where
from ._joining import stack, take
from ._views import broadcast_arrays, broadcast_shapes, moveaxis, ravel

__all__ = [
    "arange", "empty", "empty_like", "fromfunction", "full", "full_like", "geomspace", "indices",
    "linspace", "logspace", "meshgrid", "mgrid", "ndindex", "ogrid", "ones", "ones_like", "s_",
    "unravel_index", "zeros", "zeros_like",
]  # fmt: skip


def _shape(shape: Integers, order: str | None) -> tuple[int, ...]:
    is_fortran(order)
    return integers(shape)


def zeros(
    shape: Integers, dtype: DTypeLike = None, order: str | None = None, *, device: DeviceLike = None
) -> Array:
    return _core.zeros(_shape(shape, order), dtype, device)


def ones(
    shape: Integers, dtype: DTypeLike = None, order: str | None = None, *, device: DeviceLike = None
) -> Array:
    return _core.ones(_shape(shape, order), dtype, device)


def empty(
    shape: Integers, dtype: DTypeLike = None, order: str | None = None, *, device: DeviceLike = None
) -> Array:
    return _core.empty(_shape(shape, order), dtype, device)


def full(
    shape: Integers,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    if not isinstance(fill_value, Array):
        fill_value = asarray(fill_value, dtype, device=device)
    return _core.full(_shape(shape, order), fill_value, dtype, device)


def _like(
    make: Callable[..., Array],
    a: ArrayLike,
    dtype: DTypeLike,
    shape: Integers | None,
    device: DeviceLike,
    **others: Any,
) -> Array:
    model = asarray(a)
    made = make(
        shape=model.shape if shape is None else shape,
        dtype=model.dtype if dtype is None else dtype,
        device=model.device if device is None else device,
        **others,
    )
    return _core.shard_like(made, model)


def zeros_like(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = None,
    *,
    shape: Integers | None = None,
    device: DeviceLike = None,
) -> Array:
    return _like(zeros, a, dtype, shape, device, order=order)


def ones_like(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = None,
    *,
    shape: Integers | None = None,
    device: DeviceLike = None,
) -> Array:
    return _like(ones, a, dtype, shape, device, order=order)


def empty_like(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = None,
    *,
    shape: Integers | None = None,
    device: DeviceLike = None,
) -> Array:
    return _like(empty, a, dtype, shape, device, order=order)


def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = None,
    *,
    shape: Integers | None = None,
    device: DeviceLike = None,
) -> Array:
    return _like(full, a, dtype, shape, device, fill_value=fill_value, order=order)


def _number(given: Any, floating: bool) -> complex:
    """The number itself, from a scalar of any library."""
    given = given.item() if hasattr(given, "item") else given
    return plain_number(given if isinstance(given, float) else unbounded_integer(given), floating)


def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = None,
    dtype: DTypeLike = None,
    *,
    device: DeviceLike = None,
) -> Array:
    if stop is None:
        start, stop = None, start
    given = 0 if start is None else start, stop, 1 if step is None else step
    floating = dtype is not None and _dtypes.dtype(dtype).kind in "fc"
    first, last, stride = (_number(each, floating) for each in given)
    return _core.arange(first, last, stride, dtype, device)


def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: DeviceLike = None,
) -> Any:
    """An array; with `retstep`, that and the distance between its values."""
    count = integer(num)
    first, last = (
        k if isinstance(k, int | float | complex | Array) else asarray(k) for k in (start, stop)
    )
    gaps = count - 1 if endpoint else count
    arrays = [bound for bound in (first, last) if isinstance(bound, Array)]
    if dtype is None:
        dtype = _dtypes.result_type(
            *arrays, 1j if iscomplexobj(first) or iscomplexobj(last) else 1.0
        )
    shape = broadcast_shapes(*(bound.shape for bound in arrays))
    if not shape:
        values = _core.linspace(first, last, count, bool(endpoint), dtype, device)
    else:
        position = arange(count, device=arrays[0].device)[(..., *(None,) * len(shape))]
        # A choice keeps the product out of an fma, so that it is rounded as NumPy's is.
        values = first + where(position == 0, 0, position * ((last - first) / max(gaps, 1)))
        values = where(position == gaps, last, values) if gaps > 0 else values
        values = table.floor(values) if _dtypes.dtype(dtype).kind in "iu" else values
        values = moveaxis(values.astype(dtype), 0, axis)
    return (values, (last - first) / gaps if gaps > 0 else math.nan) if retstep else values


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: DTypeLike = None,
) -> Array:
    return asarray(table.pow(base, linspace(start, stop, num, endpoint)), dtype)


def geomspace(
    start: float, stop: float, num: int = 50, endpoint: bool = True, dtype: DTypeLike = None
) -> Array:
    if start == 0 or not stop / start > 0:
        fail(f"geomspace: {start} and {stop} must have the same sign, and neither may be 0.")
    fraction = linspace(0, 1, num, endpoint)
    return asarray(where(fraction == 1, stop, start * (stop / start) ** fraction), dtype)


def meshgrid(
    *xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Array, ...]:
    if indexing not in ("xy", "ij"):
        fail(f"meshgrid: indexing is 'xy' or 'ij', not {indexing!r}.")
    places = list(range(len(xi)))
    if indexing == "xy" and len(xi) > 1:
        places[:2] = 1, 0
    grids = tuple(
        ravel(x)[tuple(slice(None) if axis == place else None for axis in range(len(xi)))]
        for x, place in zip(xi, places, strict=True)
    )
    grids = grids if sparse else broadcast_arrays(*grids)
    return tuple(map(_core.copy, grids)) if copy else grids


def indices(dimensions: Integers, dtype: DTypeLike = int, sparse: bool = False) -> Any:
    ranges = [arange(extent, dtype=dtype) for extent in integers(dimensions)]
    grids = meshgrid(*ranges, sparse=sparse, indexing="ij")
    return grids if sparse else stack(grids)


def fromfunction(
    function: Callable[..., Any], shape: Integers, *, dtype: DTypeLike = float, **kwargs: Any
) -> Any:
    ranges = [arange(extent, dtype=dtype) for extent in integers(shape)]
    return function(*meshgrid(*ranges, indexing="ij"), **kwargs)


def ndindex(*shape: Any) -> Iterator[tuple[int, ...]]:
    return itertools.product(*map(range, integers(shape[0] if len(shape) == 1 else shape)))


def unravel_index(indices: ArrayLike, shape: Integers, order: str = "C") -> tuple[Array, ...]:
    """An index that is out of range is an error at the next wait for the device."""
    rest, extents = asarray(indices), integers(shape)
    if rest.dtype.kind not in "iu" or min(extents, default=0) < 1:
        fail(f"unravel_index: {rest.dtype} cannot index the shape {extents}.")
    if is_fortran(order):
        return unravel_index(rest, extents[::-1])[::-1]
    rest, positions = rest.astype(int), []
    for extent in extents[:0:-1]:
        positions.append(rest % extent)
        rest = rest // extent
    # Taking from a range checks the bounds, once a negative index cannot count from the end.
    checked = take(arange(extents[0], device=rest.device), where(rest < 0, extents[0], rest))
    return (checked if checked.ndim else checked + 0, *reversed(positions))


class _Subscripts:
    """`s_[1:, ::2]` is that subscript."""

    def __getitem__(self, key: Any) -> Any:
        return key


s_ = _Subscripts()


class _Grid:
    """`grid[0:4, 0:1:5j]`: an imaginary step is a count of points, with the stop among them."""

    def __init__(self, sparse: bool) -> None:
        self._sparse = sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, slice):
            if isinstance(key.step, complex):
                return linspace(key.start or 0, key.stop, int(abs(key.step)))
            return arange(key.start or 0, key.stop, key.step)
        ranges = [self[each] for each in key]
        dtype = _dtypes.result_type(*ranges)
        grids = meshgrid(*(x.astype(dtype) for x in ranges), sparse=self._sparse, indexing="ij")
        return grids if self._sparse else stack(grids)


mgrid, ogrid = _Grid(sparse=False), _Grid(sparse=True)
