"""Indexing by arrays and masks, and scatters.

An index that is out of range is an error at the next wait for the device. A length that depends on
the data is awaited only when something needs it.
"""

from collections.abc import Callable, Sequence
from typing import Any

from . import _core
from . import _pointwise as table
from ._arguments import ArrayLike, fail, integer, resolve_axis, unsupported
from ._convert import asarray, beside, device_among, together
from ._core import Array, Device
from ._elementwise import clip
from ._ufunc import deliver, writable
from .exceptions import IndexingError

__all__ = [
    "argwhere", "bincount", "compress", "extract", "find_first", "flatnonzero", "histogram", "ix_",
    "nonzero", "put", "put_along_axis", "scatter_add", "scatter_max", "scatter_min",
]  # fmt: skip


def as_indices(given: ArrayLike, device: Device | None) -> Array:
    """An empty list holds no floats."""
    array = beside(device, given)
    return array.astype(int) if isinstance(given, Sequence) and array.size == 0 else array


def subscript_entry(entry: Any, device: Device) -> Array:
    """For an entry of a subscript that is not an integer, a slice, an ellipsis or None."""
    if not isinstance(entry, bool | list | tuple | range) and not hasattr(entry, "dtype"):
        fail(
            f"index: {entry!r} is not an integer, a slice, an ellipsis, None or an array.",
            IndexingError,
        )
    return as_indices(entry, device)


def _axis_of(x: Array, axis: int | None) -> int | None:
    return None if axis is None else resolve_axis(axis, x.ndim)


def brought_in_range(indices: Array, extent: int, mode: str) -> Array:
    if mode not in ("raise", "wrap", "clip"):
        fail(f"the mode is 'raise', 'wrap' or 'clip', not {mode!r}.")
    if mode == "raise" or extent == 0 or indices.dtype.kind in "fc":
        return indices
    wide = indices.astype(int)
    return table.remainder(wide, extent) if mode == "wrap" else clip(wide, 0, extent - 1)


def put(a: Array, ind: ArrayLike, v: ArrayLike, mode: str = "raise") -> None:
    """Writes at positions in row-major order. The last of repeated ones wins."""
    x = writable("put", a)
    _core.put(x, brought_in_range(as_indices(ind, x.device), x.size, mode), v)


def _along(
    scatter: Callable[[Array, Array, Any, int], None],
    a: Array,
    indices: ArrayLike,
    values: ArrayLike,
    axis: int,
) -> None:
    x = writable(scatter.__name__, a)
    scatter(x, as_indices(indices, x.device), values, resolve_axis(axis, x.ndim))


def put_along_axis(arr: Array, indices: ArrayLike, values: ArrayLike, axis: int | None) -> None:
    """Writes to the elements that `take_along_axis` reads."""
    if axis is None:
        writable("put_along_axis", arr).flat[indices] = values
    else:
        _along(_core.put_along_axis, arr, indices, values, axis)


def scatter_add(x: Array, indices: ArrayLike, values: ArrayLike, axis: int = -1) -> None:
    """As `put_along_axis`, but each value is added to its element. Floats add in any order."""
    _along(_core.scatter_add, x, indices, values, axis)


def scatter_min(x: Array, indices: ArrayLike, values: ArrayLike, axis: int = -1) -> None:
    """As `put_along_axis`, but each element keeps the least of itself and its values."""
    _along(_core.scatter_min, x, indices, values, axis)


def scatter_max(x: Array, indices: ArrayLike, values: ArrayLike, axis: int = -1) -> None:
    """As `put_along_axis`, but each element keeps the greatest of itself and its values."""
    _along(_core.scatter_max, x, indices, values, axis)


def ix_(*args: ArrayLike) -> tuple[Array, ...]:
    device = device_among(args)
    return _core.ix_([as_indices(vector, device) for vector in args])


def nonzero(a: ArrayLike) -> tuple[Array, ...]:
    return _core.nonzero(asarray(a))


def flatnonzero(a: ArrayLike) -> Array:
    return _core.flatnonzero(asarray(a))


def argwhere(a: ArrayLike) -> Array:
    return _core.argwhere(asarray(a))


def find_first(mask: ArrayLike, /, axis: int | None = None) -> Array:
    """The position of the first element that is not zero, or -1."""
    x = asarray(mask)
    return _core.find_first(x, _axis_of(x, axis))


def compress(condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: Any = None) -> Array:
    x, mask = together((a, condition))
    return deliver(_core.compress(mask, x, _axis_of(x, axis)), out)


def extract(condition: ArrayLike, arr: ArrayLike) -> Array:
    return _core.extract(*together((condition, arr)))


def bincount(
    x: ArrayLike, /, weights: ArrayLike = None, minlength: int = 0, *, length: int | None = None
) -> Array:
    """With `length` there is no wait, and a value that has no bin is an index out of range."""
    values = as_indices(x, device_among([weights]))
    return _core.bincount(
        values,
        None if weights is None else beside(values.device, weights),
        integer(minlength),
        None if length is None else integer(length),
    )


def histogram(
    a: ArrayLike,
    bins: ArrayLike = 10,
    range: Sequence[float] | None = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[Array, Array]:
    """The counts and the edges. `bins` is the number of equal bins, or the edges."""
    if isinstance(bins, str):
        unsupported(f"histogram with bins={bins!r}")
    if range is not None and len(range) != 2:
        fail(f"histogram: the range is a pair of numbers, not {range!r}.")
    x = beside(device_among((bins, weights)), a)
    has_edges = isinstance(bins, Sequence) or getattr(bins, "ndim", 0) != 0
    return _core.histogram(
        x,
        beside(x.device, bins) if has_edges else integer(bins),
        None if range is None else (float(range[0]), float(range[1])),
        None if weights is None else beside(x.device, weights),
        bool(density),
    )
