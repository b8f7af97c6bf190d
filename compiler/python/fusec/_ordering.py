"""Sorting, and what follows from it. Each sort is stable, with NaN last in either direction."""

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
from ._convert import asarray, beside, device_among
from ._core import Array
from ._ufunc import deliver

__all__ = [
    "argpartition", "argsort", "digitize", "isin", "lexsort", "median", "partition", "percentile",
    "quantile", "searchsorted", "sort", "top_k", "unique", "unique_all", "unique_counts",
    "unique_inverse", "unique_values",
]  # fmt: skip

_KINDS = ("quicksort", "mergesort", "heapsort", "stable", "introselect")


class TopKResult(NamedTuple):
    values: Array
    indices: Array


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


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
    table = beside(device_among([v]), a)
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


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct elements, ascending. Their number is awaited as the length of `x[mask]` is."""
    wanted = bool(return_index), bool(return_inverse), bool(return_counts)
    along = None if axis is None else axes([axis])[0]
    found = _core.unique(asarray(ar), *wanted, along, bool(equal_nan))
    return tuple(found) if any(wanted) else found[0]


# In the array API's functions, each NaN is distinct.


def unique_values(x: ArrayLike, /) -> Array:
    values: Array = unique(x, equal_nan=False)
    return values


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult:
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult:
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_all(x: ArrayLike, /) -> UniqueAllResult:
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))
