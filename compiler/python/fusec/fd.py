"""Finite differences on even grids.

A result has only the points whose stencil lies within the array. `scheme` is "centred", "forward",
"backward" or "staggered", and `spacing` is one number, or one for each axis.
"""

from collections.abc import Sequence
from typing import Any

from . import _core
from ._arguments import ArrayLike, fail, integer
from ._convert import asarray
from ._core import Array

__all__ = ["correlate", "derivative", "divergence", "gradient", "laplacian", "weights"]


def _scheme(name: str) -> _core.Scheme:
    if name not in _core.Scheme.__members__:
        fail(
            f"there is no scheme {name!r}. The schemes are: {', '.join(_core.Scheme.__members__)}."
        )
    return _core.Scheme[name]


def _options(accuracy: int, scheme: str, spacing: Any) -> tuple[int, _core.Scheme, list[Any]]:
    each = isinstance(spacing, Sequence) or getattr(spacing, "ndim", 0) > 0
    return integer(accuracy), _scheme(scheme), list(spacing) if each else [spacing]


def weights(order: int, accuracy: int = 2, scheme: str = "centred") -> list[float]:
    """For a spacing of 1, from the first point to the last."""
    return _core.fd_weights(integer(order), integer(accuracy), _scheme(scheme))


def derivative(
    x: ArrayLike,
    axis: int = -1,
    order: int = 1,
    *,
    accuracy: int = 2,
    scheme: str = "centred",
    spacing: Any = 1,
) -> Array:
    """The derivative of this order along `axis`, which alone shrinks."""
    return _core.fd_derivative(
        asarray(x), integer(axis), integer(order), *_options(accuracy, scheme, spacing)
    )


def laplacian(
    x: ArrayLike, *, accuracy: int = 2, scheme: str = "centred", spacing: Any = 1
) -> Array:
    """The sum of the second derivatives. Every axis shrinks."""
    return _core.fd_laplacian(asarray(x), *_options(accuracy, scheme, spacing))


def gradient(
    x: ArrayLike, *, accuracy: int = 2, scheme: str = "centred", spacing: Any = 1
) -> tuple[Array, ...]:
    """Every axis shrinks, but a staggered component shrinks along its own alone."""
    return tuple(_core.fd_gradient(asarray(x), *_options(accuracy, scheme, spacing)))


def divergence(
    field: Sequence[ArrayLike], *, accuracy: int = 2, scheme: str = "centred", spacing: Any = 1
) -> Array:
    """Of a component for each axis. They shrink as those of `gradient` do."""
    components = [asarray(component) for component in field]
    if not components:
        fail("divergence: takes one component for each axis, but got none.")
    return _core.fd_divergence(components[0], components[1:], *_options(accuracy, scheme, spacing))


def correlate(x: ArrayLike, mask: ArrayLike) -> Array:
    """`result[i] = sum(mask[k] * x[i + k])`, for a small mask of the same rank.

    A mask of Python's numbers is as weak as they are, and does not widen an array of floats.
    """
    grid = asarray(x)
    if isinstance(mask, list | tuple):
        mask = asarray(mask, device=grid.device)
        if grid.dtype.kind in "fc" and mask.dtype.kind != "c":
            mask = mask.astype(grid.dtype)
    return _core.fd_correlate(grid, mask)


def __dir__() -> list[str]:
    return __all__
