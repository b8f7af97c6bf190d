"""Views, and ops that only move elements."""

import itertools
from collections.abc import Sequence
from typing import Any

import fusec as np
from fusec import Array

from .table import Call, along, axes_of, cast, maps, with_an_axis


@maps(
    "alias detach expand view _unsafe_view _reshape_alias unsqueeze squeeze squeeze.dim "
    "squeeze.dims",
    is_view=True,
)
def _same_order(call: Call, x: Array, *args: Any, **kwargs: Any) -> Array:
    return x


@maps("permute", is_view=True)
def _permute(call: Call, x: Array, dims: Sequence[int]) -> Array:
    return np.permute_dims(x, dims)


@maps("t transpose.int", is_view=True)
def _transpose(call: Call, x: Array, dim0: int = 0, dim1: int = -1) -> Array:
    return np.swapaxes(with_an_axis(x), dim0, dim1)


@maps("diagonal", is_view=True)
def _diagonal(call: Call, x: Array, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Array:
    return np.diagonal(x, offset, dim1, dim2)


@maps("select.int", is_view=True)
def _select(call: Call, x: Array, dim: int, index: int) -> Array:
    return x[along(dim, x.ndim, index)]


@maps("slice.Tensor", is_view=True)
def _slice(
    call: Call, x: Array, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Array:
    return x[along(dim, x.ndim, slice(start, end, step))]


@maps("split.Tensor split_with_sizes unsafe_split.Tensor unsafe_split_with_sizes", is_view=True)
def _split(call: Call, x: Array, sizes: Any, dim: int = 0) -> list[Array]:
    ends = itertools.accumulate((shape[dim] for shape in call.shapes), initial=0)
    return [x[along(dim, x.ndim, slice(*pair))] for pair in itertools.pairwise(ends)]


@maps("unbind.int", is_view=True)
def _unbind(call: Call, x: Array, dim: int = 0) -> list[Array]:
    return [x[along(dim, x.ndim, index)] for index in range(x.shape[dim])]


@maps("cat")
def _cat(call: Call, parts: Sequence[Array], dim: int = 0) -> Array:
    return np.concatenate([cast(x, call.dtype) for x in parts if x.size], dim)


@maps("flip")
def _flip(call: Call, x: Array, dims: Sequence[int]) -> Array:
    return np.flip(with_an_axis(x), tuple(dims))


@maps("roll")
def _roll(call: Call, x: Array, shifts: Sequence[int], dims: Sequence[int] = ()) -> Array:
    return np.roll(with_an_axis(x), tuple(shifts), axes_of(dims))


@maps("repeat")
def _repeat(call: Call, x: Array, counts: Sequence[int]) -> Array:
    return np.tile(x, tuple(counts))


@maps("constant_pad_nd")
def _pad(call: Call, x: Array, widths: Sequence[int], value: Any = 0) -> Array:
    """The widths start at the last axis, and a negative one cuts."""
    pairs = [*zip(widths[::2], widths[1::2], strict=True), *[(0, 0)] * x.ndim][: x.ndim][::-1]
    padded = np.pad(
        x, [(max(a, 0), max(b, 0)) for a, b in pairs], constant_values=cast(value, call.dtype)
    )
    return padded[(*[slice(max(-a, 0), b if b < 0 else None) for a, b in pairs], ...)]


@maps("slice_scatter")
def _slice_scatter(
    call: Call,
    x: Array,
    part: Array,
    dim: int = 0,
    start: Any = None,
    end: Any = None,
    step: int = 1,
) -> Array:
    x = x.copy()
    x[along(dim, x.ndim, slice(start, end, step))] = cast(part, x.dtype)
    return x


@maps("select_scatter")
def _select_scatter(call: Call, x: Array, part: Array, dim: int, index: int) -> Array:
    x = x.copy()
    x[along(dim, x.ndim, index)] = cast(part, x.dtype)
    return x
