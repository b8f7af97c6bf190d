"""Matrix products.

With `precision="reduced"`, a large product may round float32 operands to 19 bits, and so use a
GPU's tensor cores.
"""

import string
import sys
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from . import _core
from ._arguments import ArrayLike, DTypeLike, fail, integer
from ._arguments import axes as checked_axes
from ._convert import together
from ._core import Array
from ._ufunc import deliver
from .exceptions import DTypeError, UnsupportedError

__all__ = [
    "cross", "dot", "einsum", "inner", "kron", "matmul", "matvec", "tensordot", "vdot", "vecdot",
    "vecmat",
]  # fmt: skip

_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def precision_named(name: str) -> _core.Precision:
    if name not in ("full", "reduced"):
        fail(f"the precision is 'full' or 'reduced', not {name!r}.")
    return _core.Precision[name]


def _pair(a: ArrayLike, b: ArrayLike, dtype: DTypeLike = None) -> tuple[Array, Array]:
    if dtype is None and isinstance(a, Array) and isinstance(b, Array):
        return a, b
    left, right = together((a, b), dtype)
    return left, right


def refuse(call: str, missing: str, counterpart: str) -> NoReturn:
    """For what is left to other libraries."""
    fail(
        f"{call}: fusec has no {missing}. Share the array with CuPy, PyTorch or NumPy through "
        f"DLPack, with no copy: fusec.from_dlpack(cupy.{counterpart}(cupy.from_dlpack(x))).",
        UnsupportedError,
    )


def left_out(module: str, name: str, missing: str) -> Callable[..., NoReturn]:
    """A function of NumPy's that only says where to turn."""
    return lambda *_, **__: refuse(f"{module}.{name}", missing, f"{module}.{name}")


def matmul(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: Any = None,
    *,
    dtype: DTypeLike = None,
    precision: str = "full",
) -> Array:
    return deliver(_core.matmul(*_pair(x1, x2, dtype), precision_named(precision)), out)


def matvec(x1: ArrayLike, x2: ArrayLike, /, out: Any = None) -> Array:
    return deliver(_core.matvec(*_pair(x1, x2)), out)


def vecmat(x1: ArrayLike, x2: ArrayLike, /, out: Any = None) -> Array:
    return deliver(_core.vecmat(*_pair(x1, x2)), out)


def vecdot(x1: ArrayLike, x2: ArrayLike, /, out: Any = None, *, axis: int = -1) -> Array:
    return deliver(_core.vecdot(*_pair(x1, x2), checked_axes(integer(axis))[0]), out)


def vdot(a: ArrayLike, b: ArrayLike, /) -> Array:
    return _core.vdot(*_pair(a, b))


def dot(a: ArrayLike, b: ArrayLike, out: Any = None, *, precision: str = "full") -> Array:
    return deliver(_core.dot(*_pair(a, b), precision_named(precision)), out)


def inner(a: ArrayLike, b: ArrayLike, /, *, precision: str = "full") -> Array:
    return _core.inner(*_pair(a, b), precision_named(precision))


def tensordot(a: ArrayLike, b: ArrayLike, axes: Any = 2, *, precision: str = "full") -> Array:
    """`axes` is a count, or a pair: the axes of `a`, and those of `b`."""
    (left, right), chosen = _pair(a, b), precision_named(precision)
    if not isinstance(axes, Iterable) or getattr(axes, "ndim", 1) == 0:
        return _core.tensordot(left, right, checked_axes(axes)[0], chosen)
    sides = [checked_axes(side) for side in axes]
    if len(sides) != 2:
        fail(f"tensordot: axes is a count, or the axes of each of the two operands, not {axes!r}.")
    return _core.tensordot_along(left, right, sides[0], sides[1], chosen)


def kron(a: ArrayLike, b: ArrayLike) -> Array:
    return _core.kron(*_pair(a, b))


def cross(a: ArrayLike, b: ArrayLike, *, axis: int = -1) -> Array:
    return _core.cross(*_pair(a, b), checked_axes(integer(axis))[0])


def _subscript(labels: Any) -> str:
    """The letters for a list of numbers, which keep their order."""
    if not isinstance(labels, Iterable):
        fail(f"einsum: a list of labels is needed after each operand, not {labels!r}.", DTypeError)
    numbers = [label if label is ... else integer(label) for label in labels]
    if any(label is not ... and not 0 <= label < len(_LETTERS) for label in numbers):
        fail(f"einsum: labels run from 0 to {len(_LETTERS) - 1}, but there are {numbers}.")
    return "".join("..." if label is ... else _LETTERS[label] for label in numbers)


def einsum(
    *operands: Any,
    out: Any = None,
    dtype: DTypeLike = None,
    optimize: object = False,
    precision: str = "full",
) -> Array:
    """Takes subscripts and then the operands, or each operand and then a list of its labels.

    The order of the contractions is always chosen greedily, whatever `optimize` says.
    """
    if operands and isinstance(operands[0], str):
        subscripts, operands = operands[0], operands[1:]
    else:
        subscripts = ",".join(map(_subscript, operands[1::2]))
        if len(operands) % 2:
            subscripts += "->" + _subscript(operands[-1])
        operands = operands[:-1:2]
    return deliver(
        _core.einsum(subscripts, together(operands, dtype), precision_named(precision)), out
    )


# NVIDIA's packages may hold cuBLASLt. A name that is not valid text cannot be passed to C++.
_core.set_package_folders(
    [path for path in sys.path if isinstance(path, str) and path.isprintable()]
)
