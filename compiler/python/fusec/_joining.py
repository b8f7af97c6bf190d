"""Functions that copy elements to new places: joining, picking, repeating, rolling and padding."""

from collections.abc import Iterable
from typing import Any

from . import _core
from ._arguments import (
    ArrayLike,
    DTypeLike,
    Integers,
    along,
    fail,
    integer,
    integers,
    resolve_axis,
    unsupported,
)
from ._convert import asarray, together
from ._core import Array
from ._indexing import as_indices, brought_in_range
from ._ufunc import deliver
from ._views import atleast_1d, atleast_2d, atleast_3d, flip, ravel

__all__ = [
    "append", "column_stack", "concat", "concatenate", "dstack", "hstack", "pad", "repeat", "roll",
    "stack", "take", "take_along_axis", "tile", "vstack",
]  # fmt: skip


def _parts(arrays: Iterable[ArrayLike], dtype: DTypeLike = None) -> list[Array]:
    parts = together(arrays, dtype)
    if not parts:
        fail("there are no arrays to join.")
    return parts


def concatenate(
    arrays: Iterable[ArrayLike],
    /,
    axis: int | None = 0,
    out: Any = None,
    *,
    dtype: DTypeLike = None,
) -> Array:
    parts = _parts(arrays, dtype)
    if axis is None:
        return deliver(_core.concat(map(ravel, parts), 0), out)
    return deliver(_core.concat(parts, resolve_axis(axis, parts[0].ndim)), out)


concat = concatenate


def stack(
    arrays: Iterable[ArrayLike], axis: int = 0, out: Any = None, *, dtype: DTypeLike = None
) -> Array:
    parts = _parts(arrays, dtype)
    return deliver(_core.stack(parts, resolve_axis(axis, parts[0].ndim + 1)), out)


def hstack(tup: Iterable[ArrayLike], *, dtype: DTypeLike = None) -> Array:
    parts = [atleast_1d(x) for x in _parts(tup, dtype)]
    return _core.concat(parts, 1 if parts[0].ndim > 1 else 0)


def vstack(tup: Iterable[ArrayLike], *, dtype: DTypeLike = None) -> Array:
    return _core.concat(map(atleast_2d, _parts(tup, dtype)), 0)


def dstack(tup: Iterable[ArrayLike]) -> Array:
    return _core.concat(map(atleast_3d, _parts(tup)), 2)


def column_stack(tup: Iterable[ArrayLike]) -> Array:
    return _core.concat((x if x.ndim > 1 else atleast_2d(x).T for x in _parts(tup)), 1)


def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> Array:
    return concatenate((arr, values), axis)


def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: int | None = -1) -> Array:
    """An index that is out of range is an error at the next wait for the device."""
    x, picks = _parts((ravel(arr) if axis is None else arr, indices))
    return _core.take_along_axis(x, picks, resolve_axis(axis or 0, x.ndim))


def take(
    a: ArrayLike, indices: ArrayLike, axis: int | None = None, out: Any = None, mode: str = "raise"
) -> Array:
    x = _parts((a, indices))[0] if isinstance(indices, Array) else asarray(a)
    axis = None if axis is None else resolve_axis(axis, x.ndim)
    extent = x.size if axis is None else x.shape[axis]
    picks = brought_in_range(as_indices(indices, x.device), extent, mode)
    return deliver(_core.take(x, picks, axis), out)


def _spread(x: Array, axis: int, count: int, inner: bool) -> Array:
    """One axis made `count` times as long, by repeating each element or the whole."""
    if count < 0:
        fail(f"an array cannot be repeated {count} times.")
    place = axis + 1 if inner else axis
    copies = _core.broadcast_to(
        _core.expand_dims(x, [place]), (*x.shape[:place], count, *x.shape[place:])
    )
    return _core.reshape(copies, (*x.shape[:axis], x.shape[axis] * count, *x.shape[axis + 1 :]))


def tile(A: ArrayLike, reps: Integers) -> Array:
    x, counts = asarray(A), integers(reps)
    x = x[(*(None,) * (len(counts) - x.ndim), ...)]
    for axis, count in enumerate(counts, x.ndim - len(counts)):
        x = _spread(x, axis, count, inner=False)
    return _core.copy(x)


def repeat(a: ArrayLike, repeats: ArrayLike, axis: int | None = None) -> Array:
    """Counts that differ, or that are an array, are summed on the device and awaited."""
    x = ravel(a) if axis is None else asarray(a)
    axis = resolve_axis(axis or 0, x.ndim)
    if not isinstance(repeats, Array):
        counts = integers(repeats)
        if len(set(counts)) < 2 and len(counts) in (1, x.shape[axis]):
            return _core.copy(_spread(x, axis, max(counts, default=0), inner=True))
        repeats = asarray(counts, int, device=x.device)
    return _core.repeat(x, repeats, axis)


def roll(a: ArrayLike, shift: Integers, axis: Integers | None = None) -> Array:
    x, shifts = asarray(a), integers(shift)
    if axis is None:
        return _core.reshape(roll(ravel(x), shifts, 0), x.shape)
    axes = [resolve_axis(each, x.ndim) for each in integers(axis)]
    if len(shifts) == 1:
        shifts *= len(axes)
    return _core.roll(x, shifts, axes * len(shifts) if len(axes) == 1 else axes)


def _pairs(given: Any, ndim: int) -> list[tuple[Any, Any]]:
    """A value for before and one for after each axis, from any of NumPy's short forms."""

    def spread(entry: Any, count: int) -> list[Any]:
        entry = entry.tolist() if getattr(entry, "ndim", 0) else entry
        items = list(entry) if isinstance(entry, list | tuple) else [entry]
        if len(items) not in (1, count):
            fail(f"pad: {given} does not give a pair for each of {ndim} axes.")
        return items * count if len(items) == 1 else items

    given = given.tolist() if getattr(given, "ndim", 0) else given
    nested = isinstance(given, list | tuple) and any(isinstance(k, list | tuple) for k in given)
    rows = [spread(row, 2) for row in (spread(given, ndim) if nested else [given] * ndim)]
    return [(before, after) for before, after in rows]


def _extend(x: Array, axis: int, before: int, after: int, mode: str) -> Array:
    """Pads one axis with its own elements."""
    length = x.shape[axis]
    if length == 0:
        fail(f"pad: axis {axis} is empty, so mode {mode!r} has nothing to repeat.")

    def part(of: Array, start: int | None, stop: int | None) -> Array:
        return of[along(axis, slice(start, stop))]

    def periods(period: Array, count: int) -> Array:
        return _spread(period, axis, -(-count // period.shape[axis]), inner=False)

    # The margins repeat `left`, which ends where x begins, and `right`, which begins at its end.
    mirror = part(flip(x, axis), 1, -1) if mode == "reflect" else flip(x, axis)
    if mode == "edge":
        left, right = part(x, 0, 1), part(x, -1, None)
    elif mode == "wrap":
        left = right = x
    elif max(before, after) <= mirror.shape[axis]:
        left = right = mirror
    else:
        left, right = _core.concat([x, mirror], axis), _core.concat([mirror, x], axis)
    head = [part(periods(left, before), -before, None)] if before else []
    tail = [part(periods(right, after), 0, after)] if after else []
    return _core.concat([*head, x, *tail], axis)


def pad(
    array: ArrayLike, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0
) -> Array:
    """The modes are constant, edge, wrap, reflect and symmetric."""
    x = asarray(array)
    widths = [(integer(before), integer(after)) for before, after in _pairs(pad_width, x.ndim)]
    if any(min(pair) < 0 for pair in widths):
        fail(f"pad: the widths {pad_width} cannot be negative.")
    if mode not in ("constant", "edge", "wrap", "reflect", "symmetric"):
        unsupported(f"pad with mode {mode!r}")
    fills = _pairs(constant_values, x.ndim)
    if mode == "constant" and fills and all(k is fills[0][0] for pair in fills for k in pair):
        return _core.pad(x, widths, fills[0][0])
    for axis, ((before, after), fill) in enumerate(zip(widths, fills, strict=True)):
        if mode == "constant":
            for sides, value in zip([(before, 0), (0, after)], fill, strict=True):
                x = _core.pad(x, [sides if k == axis else (0, 0) for k in range(x.ndim)], value)
        elif before or after:
            x = _extend(x, axis, before, after, mode)
    return _core.copy(x)
