"""Diagonals, triangles and outer products."""

from typing import Any

from . import _core
from . import _pointwise as table
from ._arguments import ArrayLike, DeviceLike, DTypeLike, axes, fail, integer
from ._convert import asarray
from ._core import Array
from ._creation import arange, full
from ._elementwise import where
from ._joining import pad
from ._views import ravel

__all__ = [
    "diag", "diagonal", "eye", "fill_diagonal", "identity", "outer", "trace", "tri", "tril", "triu",
]  # fmt: skip


def _offsets(rows: int, columns: int | None, device: DeviceLike) -> Array:
    """The number of the diagonal on which each element lies."""
    shape = integer(rows), integer(rows if columns is None else columns)
    if min(shape) < 0:
        fail(f"shape {shape} has a negative extent.")
    return arange(shape[1], device=device) - arange(shape[0], device=device)[:, None]


def eye(
    N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = None, *, device: DeviceLike = None
) -> Array:
    return (_offsets(N, M, device) == k).astype(dtype)


def identity(n: int, dtype: DTypeLike = None) -> Array:
    return eye(n, dtype=dtype)


def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = None) -> Array:
    return (_offsets(N, M, None) <= k).astype(dtype)


def _offsets_in(x: Array) -> Array:
    if x.ndim == 0:
        fail("an array with no axes has no diagonals.")
    return _offsets(x.shape[-2:][0], x.shape[-1], x.device)


def tril(m: ArrayLike, k: int = 0) -> Array:
    x = asarray(m)
    return where(_offsets_in(x) <= k, x, False)


def triu(m: ArrayLike, k: int = 0) -> Array:
    x = asarray(m)
    return where(_offsets_in(x) >= k, x, False)


def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A copy, where NumPy gives a read-only view."""
    return _core.diagonal(asarray(a), integer(offset), *axes((axis1, axis2)))


def diag(v: ArrayLike, k: int = 0) -> Array:
    x, k = asarray(v), integer(k)
    if x.ndim == 2:
        return diagonal(x, k)
    if x.ndim != 1:
        fail(f"diag: takes a vector or a matrix, not shape {x.shape}.")
    by_column = pad(x, (max(k, 0), max(-k, 0)))
    return where(_offsets_in(by_column) == k, by_column, False)


def fill_diagonal(a: Array, val: ArrayLike) -> None:
    if a.ndim != 2:
        fail(f"fill_diagonal: takes a matrix, not shape {a.shape}.")
    square = a[: min(a.shape), : min(a.shape)]
    values = full(len(square), val, a.dtype, device=a.device)
    square[...] = where(_offsets_in(square) == 0, values, square)


def trace(
    a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike = None
) -> Array:
    return diagonal(a, offset, axis1, axis2).sum(-1, dtype)


def outer(a: ArrayLike, b: ArrayLike, out: Any = None) -> Array:
    return table.multiply.outer(ravel(a), ravel(b), out=out)
