"""Diagonals, triangles and the small products of vectors."""

from typing import Any

from . import _core
from . import _pointwise as table
from ._arguments import ArrayLike, DeviceLike, DTypeLike, fail, integer
from ._convert import asarray
from ._core import Array
from ._creation import arange, full
from ._elementwise import where
from ._joining import pad, stack
from ._views import moveaxis, ravel

__all__ = [
    "cross", "diag", "diagonal", "eye", "fill_diagonal", "identity", "inner", "outer", "trace",
    "tri", "tril", "triu", "vecdot",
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
    x, offset = moveaxis(a, (axis1, axis2), (-2, -1)), integer(offset)
    *outer, rows, columns = x.shape
    row, column = max(-offset, 0), max(offset, 0)
    count = max(min(rows - row, columns - column), 0)
    flat = _core.reshape(x, (*outer, rows * columns))
    return _core.copy(flat[..., row * columns + column :: columns + 1][..., :count])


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


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    a, b = moveaxis(x1, axis, -1), moveaxis(x2, axis, -1)
    if a.shape[-1] != b.shape[-1]:
        fail(f"vecdot: the vectors have lengths {a.shape[-1]} and {b.shape[-1]}.")
    products = a * b
    return products.sum(-1, products.dtype)


def inner(a: ArrayLike, b: ArrayLike, /) -> Array:
    u, v = asarray(a), asarray(b)
    if u.ndim == 0 or v.ndim == 0:
        return table.multiply(u, v)
    return vecdot(u[(..., *(None,) * (v.ndim - 1), slice(None))], v)


def cross(a: ArrayLike, b: ArrayLike, *, axis: int = -1) -> Array:
    u, v = moveaxis(a, axis, -1), moveaxis(b, axis, -1)
    if (u.shape[-1], v.shape[-1]) != (3, 3):
        fail(f"cross: the vectors have lengths {u.shape[-1]} and {v.shape[-1]}, not 3.")
    u, v = u[None], v[None]
    parts = [u[..., i] * v[..., j] - u[..., j] * v[..., i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return moveaxis(stack(parts, -1)[0], -1, axis)
