"""Sorting, and what follows from it. Every sort is stable, and puts NaN last in either direction."""

from typing import Any, NamedTuple

from . import _core
from ._arguments import (
    ArrayLike,
    Integers,
    axes,
    fail,
    integer,
    integers,
    optional_axes,
    unsupported,
)
from ._convert import asarray
from ._core import Array
from ._ufunc import deliver

__all__ = [
    "argpartition", "argsort", "digitize", "isin", "lexsort", "median", "partition", "percentile",
    "quantile", "searchsorted", "sort", "top_k",
]  # fmt: skip

_KINDS = ("quicksort", "mergesort", "heapsort", "stable", "introselect")


class TopKResult(NamedTuple):
    values: Array
    indices: Array


def _along(name: str, a: ArrayLike, axis: int | None, kind: str | None = None) -> tuple[Array, int]:
    """With no axis, the array is flattened. A stable sort serves for every kind."""
    if kind is not None and kind not in _KINDS:
        fail(f"{name}: the kind is one of {', '.join(map(repr, _KINDS))}, not {kind!r}.")
    x = asarray(a)
    return (_core.reshape(x, (-1,)), 0) if axis is None else (x, axes([axis])[0])


def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Array:
    return _core.sort(*_along("sort", a, axis, kind), bool(descending))


def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Array:
    return _core.argsort(*_along("argsort", a, axis, kind), bool(descending))


def lexsort(keys: ArrayLike, axis: int = -1) -> Array:
    return _core.lexsort(list(keys), *axes([axis]))


def _check_kth(name: str, result: Array, kth: Integers, axis: int | None) -> Array:
    length = result.shape[axis or 0]
    for position in integers(kth):
        if result.size and not -length <= position < length:
            fail(f"{name}: kth={position} is out of range for an axis of length {length}.")
    return result


def partition(a: ArrayLike, kth: Integers, axis: int | None = -1, kind: str | None = None) -> Array:
    """A whole sort. For a few of the least or the greatest, `top_k` is cheaper."""
    return _check_kth("partition", sort(a, axis, kind), kth, axis)


def argpartition(
    a: ArrayLike, kth: Integers, axis: int | None = -1, kind: str | None = None
) -> Array:
    return _check_kth("argpartition", argsort(a, axis, kind), kth, axis)


def top_k(x: ArrayLike, k: int, axis: int | None = -1, largest: bool = True) -> TopKResult:
    """The first `k` of a sort, and where they came from. A small `k` costs far less than a sort."""
    source, along = _along("top_k", x, axis)
    return TopKResult(*_core.top_k(source, integer(k), along, bool(largest)))


def searchsorted(a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike = None) -> Array:
    if side not in ("left", "right"):
        fail(f"searchsorted: the side is 'left' or 'right', not {side!r}.")
    table = asarray(
        a, device=v.device if isinstance(v, Array) and not isinstance(a, Array) else None
    )
    order = None if sorter is None else asarray(sorter, device=table.device)
    return _core.searchsorted(table, v, side == "right", order)


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Array:
    values = asarray(x)
    return _core.digitize(values, asarray(bins, device=values.device), bool(right))


def isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array:
    found = _core.isin(element, test_elements)
    return ~found if invert else found


def median(
    a: ArrayLike,
    axis: Integers | None = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    return deliver(_core.median(asarray(a), optional_axes(axis), bool(keepdims)), out)


def _require_linear(name: str, method: str) -> None:
    if method != "linear":
        unsupported(f"{name} with method={method!r}")


def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Integers | None = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    _require_linear("quantile", method)
    return deliver(_core.quantile(asarray(a), q, optional_axes(axis), bool(keepdims)), out)


def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Integers | None = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    _require_linear("percentile", method)
    return deliver(_core.percentile(asarray(a), q, optional_axes(axis), bool(keepdims)), out)
