"""Differences, integrals and polynomials on samples."""

from typing import Any

from . import _core, _dtypes
from ._arguments import ArrayLike, Integers, along, fail, integer, resolve_axes, resolve_axis
from ._convert import asarray
from ._core import Array
from ._creation import zeros_like
from ._joining import concatenate
from ._views import moveaxis

__all__ = ["diff", "gradient", "polyval", "trapezoid"]


def diff(
    a: ArrayLike, n: int = 1, axis: int = -1, prepend: ArrayLike = None, append: ArrayLike = None
) -> Array:
    x, order = asarray(a), integer(n)
    axis = resolve_axis(axis, x.ndim)
    if order < 0:
        fail(f"diff: the order cannot be negative, but is {order}.")
    if order > 0 and (prepend is not None or append is not None):
        edge = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        parts = [asarray(k, device=x.device) for k in (prepend, x, append) if k is not None]
        x = concatenate([k if k.ndim else _core.broadcast_to(k, edge) for k in parts], axis)
    for _ in range(order):
        later, earlier = x[along(axis, slice(1, None))], x[along(axis, slice(None, -1))]
        x = later != earlier if x.dtype.kind == "b" else later - earlier
    return x


def _derivative(f: Array, spacing: ArrayLike, edge_order: int) -> Array:
    """Along the last axis."""
    if f.shape[-1] <= edge_order:
        fail(f"gradient: an axis of length {f.shape[-1]} is too short for order {edge_order}.")
    given = asarray(spacing, f.dtype, device=f.device)
    if given.shape not in ((), f.shape[-1:]):
        fail(f"gradient: coordinates of shape {given.shape} do not fit length {f.shape[-1]}.")
    h = diff(given) if given.ndim else _core.broadcast_to(given, (f.shape[-1] - 1,))
    slope = diff(f) / h
    # Half the second derivative of the parabola through each three neighbours.
    bend = diff(slope) / (h[:-1] + h[1:])
    inner = (
        slope[..., :-1] + bend * h[:-1] if given.ndim else (f[..., 2:] - f[..., :-2]) / (2 * given)
    )
    first, last = slope[..., :1], slope[..., -1:]
    if edge_order == 2:
        first, last = first - bend[..., :1] * h[:1], last + bend[..., -1:] * h[-1:]
    return concatenate([first, inner, last], -1)


def gradient(
    f: ArrayLike, *varargs: ArrayLike, axis: Integers | None = None, edge_order: int = 1
) -> Any:
    """An array for one axis, and a tuple for more. Each spacing is a number or coordinates."""
    x = asarray(f)
    x = asarray(x, _dtypes.result_type(x, 1.0))
    axes = resolve_axes(axis, x.ndim)
    spacings = (varargs or (1.0,)) * len(axes) if len(varargs) < 2 else varargs
    if len(spacings) != len(axes) or edge_order not in (1, 2):
        fail(f"gradient: needs 1 or {len(axes)} spacings, and an edge_order of 1 or 2.")
    results = tuple(
        moveaxis(_derivative(moveaxis(x, k, -1), spacing, edge_order), -1, k)
        for k, spacing in zip(axes, spacings, strict=True)
    )
    return results[0] if len(results) == 1 else results


def trapezoid(y: ArrayLike, x: ArrayLike = None, dx: ArrayLike = 1.0, axis: int = -1) -> Array:
    heights = moveaxis(y, axis, -1)
    if x is not None:
        places = asarray(x, device=heights.device)
        dx = diff(places if places.ndim == 1 else moveaxis(places, axis, -1))
    areas: Array = (heights[..., 1:] + heights[..., :-1]) * dx / 2.0
    return areas.sum(-1)


def polyval(p: ArrayLike, x: ArrayLike) -> Array:
    """The coefficient of the highest power comes first."""
    places = asarray(x)
    total = zeros_like(places)
    coefficients = asarray(p, device=places.device)
    for k in range(len(coefficients)):
        # A slice, since picking an element is what the element-access guard forbids.
        total = total * places + coefficients[k : k + 1].squeeze(0)
    return total
