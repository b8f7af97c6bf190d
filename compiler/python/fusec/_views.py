"""Functions that give views, which share their elements with the array and compute nothing."""

import itertools
from collections.abc import Sequence
from typing import Any

from . import _core
from ._arguments import (
    ArrayLike,
    Integers,
    along,
    axes,
    fail,
    integer,
    integers,
    is_fortran,
    optional_axes,
    resolve_axes,
    resolve_axis,
)
from ._convert import asarray
from ._core import Array

__all__ = [
    "array_split", "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_arrays",
    "broadcast_shapes", "broadcast_to", "dsplit", "expand_dims", "flip", "fliplr", "flipud",
    "hsplit", "matrix_transpose", "moveaxis", "permute_dims", "ravel", "reshape", "rot90", "split",
    "squeeze", "swapaxes", "transpose", "unstack", "vsplit",
]  # fmt: skip


def _reads_by_columns(order: str | None, *shapes: Sequence[int]) -> bool:
    """'A' and 'K' follow the layout in memory, which is not always the one that NumPy chooses."""
    if order in ("A", "K") and any(sum(n != 1 for n in shape) > 1 for shape in shapes):
        fail(f"the order {order!r} depends on the layout in memory. Name 'C' or 'F'.")
    return is_fortran(order)


def reshape(
    a: ArrayLike, /, shape: Integers, order: str | None = None, *, copy: bool | None = None
) -> Array:
    """A view where strides can express it, and otherwise a copy."""
    x, extents = asarray(a), integers(shape)
    if _reads_by_columns(order, x.shape, extents):
        return transpose(reshape(transpose(x), extents[::-1], copy=copy))
    result = _core.reshape(_core.copy(x) if copy else x, extents)
    if copy is False and not _core.is_view_of(result, x):
        fail(f"reshape: with strides {x.strides}, shape {extents} needs a copy.")
    return result


def ravel(a: ArrayLike, order: str | None = None) -> Array:
    """As in NumPy, the result is contiguous, so it is a view only of a contiguous array."""
    x = asarray(a)
    x = transpose(x) if _reads_by_columns(order, x.shape) else x
    flat = _core.reshape(x, (-1,) if x.size else (0,))
    return flat if flat.size < 2 or flat.strides == (x.dtype.itemsize,) else _core.copy(flat)


def transpose(a: ArrayLike, axes: Integers | None = None) -> Array:
    x = asarray(a)
    return _core.permute_dims(
        x, range(x.ndim)[::-1] if axes is None else resolve_axes(axes, x.ndim)
    )


permute_dims = transpose


def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> Array:
    x = asarray(a)
    order = list(range(x.ndim))
    first, second = resolve_axis(axis1, x.ndim), resolve_axis(axis2, x.ndim)
    order[first], order[second] = second, first
    return _core.permute_dims(x, order)


def matrix_transpose(x: ArrayLike, /) -> Array:
    return swapaxes(x, -2, -1)


def moveaxis(a: ArrayLike, source: Integers, destination: Integers) -> Array:
    x = asarray(a)
    sources, destinations = resolve_axes(source, x.ndim), resolve_axes(destination, x.ndim)
    if len(sources) != len(destinations):
        fail(f"moveaxis: the axes {sources} cannot go to the places {destinations}.")
    moved = dict(zip(destinations, sources, strict=True))
    others = (axis for axis in range(x.ndim) if axis not in sources)
    return _core.permute_dims(x, [moved[k] if k in moved else next(others) for k in range(x.ndim)])


def expand_dims(a: ArrayLike, axis: Integers = 0) -> Array:
    return _core.expand_dims(asarray(a), axes(axis))


def squeeze(a: ArrayLike, axis: Integers | None = None) -> Array:
    return _core.squeeze(asarray(a), optional_axes(axis))


def flip(m: ArrayLike, axis: Integers | None = None) -> Array:
    return _core.flip(asarray(m), optional_axes(axis))


def flipud(m: ArrayLike) -> Array:
    return flip(m, 0)


def fliplr(m: ArrayLike) -> Array:
    return flip(m, 1)


def rot90(m: ArrayLike, k: int = 1, axes: Integers = (0, 1)) -> Array:
    x = asarray(m)[...]
    plane = resolve_axes(axes, x.ndim)
    if len(plane) != 2:
        fail(f"rot90: a rotation has two axes, not {plane}.")
    for _ in range(integer(k) % 4):
        x = swapaxes(flip(x, plane[1]), *plane)
    return x


def broadcast_to(array: ArrayLike, shape: Integers) -> Array:
    """The view is read-only."""
    return _core.broadcast_to(asarray(array), integers(shape))


def broadcast_shapes(*shapes: Integers) -> tuple[int, ...]:
    result = []
    for extents in itertools.zip_longest(*(integers(each)[::-1] for each in shapes), fillvalue=1):
        if len(distinct := set(extents) - {1}) > 1:
            fail(f"the shapes {', '.join(map(str, shapes))} do not broadcast.")
        result.append(min(distinct, default=1))
    return tuple(reversed(result))


def broadcast_arrays(*arrays: ArrayLike) -> tuple[Array, ...]:
    given = [asarray(each) for each in arrays]
    shape = broadcast_shapes(*(x.shape for x in given))
    return tuple(_core.broadcast_to(x, shape) for x in given)


def _at_least(arrays: Sequence[ArrayLike], *subscripts: Any) -> Any:
    """`subscripts[k]` serves an array with k axes."""
    given = [asarray(each) for each in arrays]
    results = tuple(x[subscripts[x.ndim]] if x.ndim < len(subscripts) else x for x in given)
    return results[0] if len(results) == 1 else results


def atleast_1d(*arrays: ArrayLike) -> Any:
    return _at_least(arrays, None)


def atleast_2d(*arrays: ArrayLike) -> Any:
    return _at_least(arrays, (None, None), None)


def atleast_3d(*arrays: ArrayLike) -> Any:
    return _at_least(arrays, (None, None, None), (None, ..., None), (..., None))


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Array, ...]:
    return tuple(moveaxis(x, axis, 0))


def _is_count(indices_or_sections: Any) -> bool:
    return not isinstance(indices_or_sections, Sequence) and not getattr(
        indices_or_sections, "ndim", 0
    )


def array_split(ary: ArrayLike, indices_or_sections: Integers, axis: int = 0) -> list[Array]:
    x = asarray(ary)
    axis = resolve_axis(axis, x.ndim)
    cuts = integers(indices_or_sections)
    if _is_count(indices_or_sections):
        if cuts[0] < 1:
            fail(f"split: there must be at least one section, not {cuts[0]}.")
        each, longer = divmod(x.shape[axis], cuts[0])
        cuts = tuple(k * each + min(k, longer) for k in range(1, cuts[0]))
    return [x[along(axis, slice(*ends))] for ends in itertools.pairwise((None, *cuts, None))]


def split(ary: ArrayLike, indices_or_sections: Integers, axis: int = 0) -> list[Array]:
    parts = array_split(ary, indices_or_sections, axis)
    if _is_count(indices_or_sections) and parts[0].shape != parts[-1].shape:
        fail(f"split: axis {axis} does not divide into {len(parts)} parts. Use array_split().")
    return parts


def vsplit(ary: ArrayLike, indices_or_sections: Integers) -> list[Array]:
    return split(ary, indices_or_sections, 0)


def hsplit(ary: ArrayLike, indices_or_sections: Integers) -> list[Array]:
    x = asarray(ary)
    return split(x, indices_or_sections, 1 if x.ndim > 1 else 0)


def dsplit(ary: ArrayLike, indices_or_sections: Integers) -> list[Array]:
    return split(ary, indices_or_sections, 2)
