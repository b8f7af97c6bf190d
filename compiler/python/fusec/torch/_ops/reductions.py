"""Reductions and scans. Softmax and the norms come in pieces, which are these."""

import math
from collections.abc import Callable
from typing import Any

import fusec as np
from fusec import Array

from .table import Call, axes_of, maps, wide, widened, with_an_axis


def _in_result_dtype(reduce: Callable[..., Array]) -> Callable[..., Array]:
    def lower(call: Call, x: Array, dim: Any = None, keepdim: bool = False, **_: Any) -> Array:
        return reduce(widened(with_an_axis(x), call.dtype), axes_of(dim))

    return lower


maps("sum sum.dim_IntList")(_in_result_dtype(np.sum))
maps("prod prod.dim_int")(_in_result_dtype(np.prod))
maps("mean mean.dim")(_in_result_dtype(np.mean))
maps("amax max")(_in_result_dtype(np.max))
maps("amin min")(_in_result_dtype(np.min))


def _of_truths(reduce: Callable[..., Array]) -> Callable[..., Array]:
    def lower(call: Call, x: Array, dim: Any = None, keepdim: bool = False) -> Array:
        # Here an empty list names no axis.
        return reduce(with_an_axis(x), tuple(dim) if isinstance(dim, list) else dim)

    return lower


maps("any any.dim any.dims")(_of_truths(np.any))
maps("all all.dim all.dims")(_of_truths(np.all))


@maps("argmax")
def _argmax(call: Call, x: Array, dim: int | None = None, keepdim: bool = False) -> Array:
    return np.argmax(with_an_axis(x), dim)


@maps("argmin")
def _argmin(call: Call, x: Array, dim: int | None = None, keepdim: bool = False) -> Array:
    return np.argmin(with_an_axis(x), dim)


@maps("max.dim")
def _max_along(call: Call, x: Array, dim: int, keepdim: bool = False) -> list[Array]:
    return [np.max(with_an_axis(x), dim), _argmax(call, x, dim)]


@maps("min.dim")
def _min_along(call: Call, x: Array, dim: int, keepdim: bool = False) -> list[Array]:
    return [np.min(with_an_axis(x), dim), _argmin(call, x, dim)]


@maps("var_mean.correction")
def _var_mean(
    call: Call, x: Array, dim: Any = None, correction: Any = None, keepdim: bool = False
) -> list[Array]:
    x, axes = widened(with_an_axis(x), x.dtype), axes_of(dim)
    mean = np.mean(x, axes, keepdims=True)
    count = math.prod(x.shape[axis] for axis in axes or range(x.ndim))
    freedom = max(count - (1 if correction is None else correction), 0)
    return [np.sum(np.square(x - mean), axes) / freedom, mean]


@maps("var.correction")
def _var(call: Call, *args: Any, **kwargs: Any) -> Array:
    return _var_mean(call, *args, **kwargs)[0]


def _running(scan: Callable[..., Array]) -> Callable[..., Array]:
    def lower(call: Call, x: Array, dim: int, dtype: Any = None) -> Array:
        return scan(widened(with_an_axis(x), call.dtype), dim, wide(call.dtype))

    return lower


maps("cumsum")(_running(np.cumsum))
maps("cumprod")(_running(np.cumprod))
