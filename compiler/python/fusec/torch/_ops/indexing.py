"""Gathers and scatters."""

from collections.abc import Sequence
from typing import Any

import torch

import fusec as np
from fusec import Array

from .table import Call, along, cast, maps, widened, with_an_axis

_COMBINING = {"sum": np.scatter_add, "amax": np.scatter_max, "amin": np.scatter_min}


def _unsigned(index: Array) -> Array:
    """For the ops in which a negative index is an error, and does not count from the end."""
    return with_an_axis(index).astype(np.uint64)


def _corner(x: Array, shape: Sequence[int], but: int | None = None) -> Array:
    """An index of gather or scatter may be shorter than its tensors."""
    cuts = [slice(extent) for extent in shape]
    if but is not None:
        cuts[but] = slice(None)
    return with_an_axis(x)[tuple(cuts)]


def _subscript(indices: Sequence[Array | None]) -> tuple[Any, ...]:
    return tuple(slice(None) if index is None else index for index in indices)


def _refusal_of_sums(x: torch.Tensor, *args: Any, **kwargs: Any) -> str | None:
    if x.is_floating_point() and torch.are_deterministic_algorithms_enabled():
        return "it adds floats in any order, and deterministic algorithms are on"
    return None


def _refusal_of_masks(x: torch.Tensor, indices: Sequence[Any], *args: Any) -> str | None:
    masks = [i for i in indices if i is not None and i.dtype in (torch.bool, torch.uint8)]
    return "the number of elements that its mask picks depends on data" if masks else None


def _is_masked_fill(indices: Sequence[Any], values: Any, bool_dtype: Any) -> bool:
    only = indices[0] if len(indices) == 1 else None
    return only is not None and only.dtype == bool_dtype and values.ndim == 0


def _refusal_of_put(
    x: torch.Tensor, indices: Sequence[Any], values: torch.Tensor, accumulate: bool = False
) -> str | None:
    if _is_masked_fill(indices, values, torch.bool):
        return None
    return _refusal_of_masks(x, indices) or (_refusal_of_sums(x) if accumulate else None)


def _refusal_of_reduce(
    x: torch.Tensor, dim: int, index: Any, source: Any, reduce: str, include_self: bool = True
) -> str | None:
    if reduce not in _COMBINING:
        return f"fusec has no scatter that takes the {reduce}"
    return _refusal_of_sums(x) if reduce == "sum" else None


@maps("embedding")
def _embedding(call: Call, weight: Array, index: Array, *args: Any) -> Array:
    return np.take(weight, _unsigned(index), 0)


@maps("index_select")
def _index_select(call: Call, x: Array, dim: int, index: Array) -> Array:
    return np.take(with_an_axis(x), _unsigned(index), dim)


@maps("gather")
def _gather(call: Call, x: Array, dim: int, index: Array, sparse_grad: bool = False) -> Array:
    index = _unsigned(index)
    return np.take_along_axis(_corner(x, index.shape, dim), index, dim)


@maps("index.Tensor _unsafe_index.Tensor", refusal=_refusal_of_masks)
def _index(call: Call, x: Array, indices: Sequence[Array | None]) -> Array:
    return x[_subscript(indices)]


@maps("index_put _unsafe_index_put", refusal=_refusal_of_put)
def _index_put(
    call: Call, x: Array, indices: Sequence[Any], values: Array, accumulate: bool = False
) -> Array:
    if _is_masked_fill(indices, values, np.bool):
        mask = indices[0].reshape(*indices[0].shape, *[1] * (x.ndim - indices[0].ndim))
        return np.where(mask, x + values if accumulate else values, x)
    if accumulate:
        x = widened(x, call.dtype).copy()
        np.add.at(x, _subscript(indices), widened(values, call.dtype))
    else:
        x = x.copy()
        x[_subscript(indices)] = values
    return x


@maps("index_fill.int_Scalar index_fill.int_Tensor")
def _index_fill(call: Call, x: Array, dim: int, index: Array, value: Any) -> Array:
    x = with_an_axis(x).copy()
    x[along(dim, x.ndim, with_an_axis(index))] = cast(value, x.dtype)
    return x


@maps("scatter.src scatter.value")
def _scatter(call: Call, x: Array, dim: int, index: Array, source: Any) -> Array:
    x, index = with_an_axis(x).copy(), _unsigned(index)
    if index.size == 0:
        return x
    source = _corner(source, index.shape) if isinstance(source, Array) else cast(source, x.dtype)
    part = _corner(x, index.shape, dim)
    if index.shape[dim] > 1:
        np.put_along_axis(part, index, source, dim)
        return x
    # With one index for each row it is a choice at each element, which fuses with anything.
    # The gather is there to check the index.
    positions = np.moveaxis(np.arange(x.shape[dim]).reshape(-1, *[1] * (x.ndim - 1)), 0, dim)
    part[...] = np.where(positions == np.take_along_axis(positions, index, dim), source, part)
    return x


@maps("scatter_reduce.two", refusal=_refusal_of_reduce)
def _scatter_reduce(
    call: Call,
    x: Array,
    dim: int,
    index: Array,
    source: Array,
    reduce: str,
    include_self: bool = True,
) -> Any:
    x, index = widened(with_an_axis(x), call.dtype).copy(), _unsigned(index)
    if index.size == 0:
        return x
    part, source = _corner(x, index.shape, dim), widened(_corner(source, index.shape), call.dtype)
    if not include_self:
        # Any of an element's values will do to start a minimum or a maximum.
        np.put_along_axis(part, index, cast(0, x.dtype) if reduce == "sum" else source, dim)
    _COMBINING[reduce](part, index, source, dim)
    return x


@maps("scatter_add", refusal=_refusal_of_sums)
def _scatter_add(call: Call, x: Array, dim: int, index: Array, source: Array) -> Any:
    return _scatter_reduce(call, x, dim, index, source, "sum")
