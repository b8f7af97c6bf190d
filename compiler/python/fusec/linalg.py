"""Products and norms. Each dense solver raises an error that says how to reach one elsewhere."""

from collections.abc import Iterable
from typing import Any

from . import _core, _linear, _matrices
from ._arguments import ArrayLike, DTypeLike, Integers, fail, integer, optional_axes, resolve_axes
from ._convert import asarray, together
from ._core import Array
from ._linear import cross, matmul, tensordot, vecdot
from ._ufunc import deliver
from ._views import expand_dims, matrix_transpose, moveaxis
from .exceptions import ArgumentError, DTypeError

__all__ = [
    "LinAlgError", "cross", "diagonal", "matmul", "matrix_norm", "matrix_power", "matrix_transpose",
    "multi_dot", "norm", "outer", "tensordot", "trace", "vecdot", "vector_norm",
]  # fmt: skip

_SOLVERS = (
    "cholesky", "cond", "det", "eig", "eigh", "eigvals", "eigvalsh", "inv", "lstsq", "matrix_rank",
    "pinv", "qr", "slogdet", "solve", "svd", "svdvals", "tensorinv", "tensorsolve",
)  # fmt: skip


class LinAlgError(ArgumentError):
    """For code that catches NumPy's. Nothing here raises it."""


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    return _matrices.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike = None) -> Array:
    return _matrices.trace(x, offset, -2, -1, dtype)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    a, b = together((x1, x2))
    if (a.ndim, b.ndim) != (1, 1):
        fail(f"outer: takes two vectors, not shapes {a.shape} and {b.shape}.")
    return _matrices.outer(a, b)


def matrix_power(a: ArrayLike, n: int, *, precision: str = "full") -> Array:
    if integer(n) < 0:
        _linear.refuse(f"matrix_power to {n}", "dense solvers", "linalg.inv")
    return _core.matrix_power(asarray(a), integer(n), _linear.precision_named(precision))


def multi_dot(arrays: Iterable[ArrayLike], *, out: Any = None, precision: str = "full") -> Array:
    return deliver(_core.multi_dot(together(arrays), _linear.precision_named(precision)), out)


def _order(given: Any) -> float:
    if isinstance(given, str):
        fail(f"the order {given!r} is not one of this norm's.")
    if not hasattr(given, "__float__"):
        fail(f"the order of a norm is a number, not {given!r}.", DTypeError)
    return float(given)


def vector_norm(
    x: ArrayLike, /, *, axis: Integers | None = None, keepdims: bool = False, ord: float = 2
) -> Array:
    return _core.vector_norm(asarray(x), optional_axes(axis), bool(keepdims), _order(ord))


def matrix_norm(
    x: ArrayLike, /, *, keepdims: bool = False, ord: float | str | None = "fro"
) -> Array:
    if ord in (2, -2, "nuc"):
        _linear.refuse(f"matrix_norm of order {ord!r}", "dense solvers", "linalg.svd")
    order = None if ord in (None, "fro", "f") else _order(ord)
    return _core.matrix_norm(asarray(x), bool(keepdims), order)


def norm(
    x: ArrayLike, ord: Any = None, axis: Integers | None = None, keepdims: bool = False
) -> Array:
    """Of vectors along one axis, or of matrices along two. By default, of all the elements."""
    x = asarray(x)
    axes = resolve_axes(axis, x.ndim)
    if len(axes) == 1 or (ord is None and axis is None):
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)
    if len(axes) != 2:
        fail(
            f"norm: takes one axis or two, not the {len(axes)} of shape {x.shape}. Use vector_norm."
        )
    norms = matrix_norm(moveaxis(x, axes, (-2, -1)), ord=ord)
    return expand_dims(norms, axes) if keepdims else norms


globals().update({name: _linear.left_out("linalg", name, "dense solvers") for name in _SOLVERS})


def __dir__() -> list[str]:
    return __all__
