"""The parts of complex numbers."""

from . import _core, _dtypes
from . import _pointwise as table
from ._arguments import ArrayLike
from ._convert import asarray
from ._core import Array

__all__ = ["angle", "imag", "iscomplex", "isreal", "real", "real_if_close"]

_angle, _imag = (_core.POINTWISE[name][1] for name in ("angle", "imag"))


def real(val: ArrayLike, /) -> Array:
    """A view, which writes through."""
    return asarray(val).real


def imag(val: ArrayLike, /) -> Array:
    """A view, which writes through. That of a real array is zeros, and read-only."""
    return asarray(val).imag


def angle(z: ArrayLike, deg: bool = False) -> Array:
    return table.rad2deg(_angle(z)) if deg else _angle(z)


def iscomplex(x: ArrayLike) -> Array:
    return _imag(x) != 0


def isreal(x: ArrayLike) -> Array:
    return _imag(x) == 0


def real_if_close(a: ArrayLike, tol: float = 100) -> Array:
    """A `tol` above 1 counts in epsilons. The dtype depends on the data, so this waits."""
    x = asarray(a)
    if x.dtype.kind != "c":
        return x
    limit = tol * _dtypes.finfo(x.dtype).eps if tol > 1 else tol
    return x.real if (table.abs(x.imag) < limit).all() else x


def squared_magnitude(x: Array) -> Array:
    return x.real * x.real + x.imag * x.imag if x.dtype.kind == "c" else x * x
