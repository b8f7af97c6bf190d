"""Constants, ranges and random numbers."""

from typing import Any

import fusec as np
from fusec import Array

from .table import Call, cast, maps, wide, widened


@maps("full full_like fill.Scalar")
def _full(call: Call, like: Any, value: Any, **options: Any) -> Array:
    return np.full((), cast(value, call.dtype), call.dtype)


@maps("scalar_tensor")
def _scalar(call: Call, value: Any, **options: Any) -> Array:
    return _full(call, (), value)


@maps("empty.memory_format empty_like empty_permuted empty_strided new_empty_strided")
def _empty(call: Call, *args: Any, **options: Any) -> Array:
    return _full(call, (), 0)


@maps("arange.start arange.start_step")
def _arange(call: Call, start: Any, end: Any, step: Any = 1, **options: Any) -> Any:
    dtype = np.int64 if call.dtype.kind in "iu" else np.float64
    return cast(start, dtype) + cast(step, dtype) * np.arange(call.shape[0], dtype=dtype)


@maps("arange")
def _count(call: Call, end: Any, **options: Any) -> Array:
    return np.arange(call.shape[0])


@maps("prims::iota")
def _iota(call: Call, length: int, start: int, step: int, **options: Any) -> Any:
    return _arange(call, start, None, step)


@maps("rand rand_like", draws=True)
def _rand(call: Call, like: Any, **options: Any) -> Any:
    return call.generator.random(call.shape, call.dtype)


@maps("uniform", draws=True)
def _uniform(call: Call, like: Any, low: float = 0, high: float = 1, **options: Any) -> Any:
    return call.generator.uniform(low, high, call.shape, dtype=call.dtype)


@maps("randn randn_like normal_functional", draws=True)
def _normal(call: Call, like: Any, mean: float = 0, std: float = 1, **options: Any) -> Any:
    return call.generator.normal(mean, std, call.shape, dtype=wide(call.dtype))


@maps("randint.low", draws=True)
def _integers(call: Call, low: int, high: int, shape: Any, **options: Any) -> Any:
    return call.generator.integers(low, high, call.shape)


@maps("randint", draws=True)
def _integers_below(call: Call, high: int, shape: Any, **options: Any) -> Any:
    return _integers(call, 0, high, shape)


@maps("bernoulli.p", draws=True)
def _bernoulli(call: Call, like: Any, p: float, **options: Any) -> Any:
    return call.generator.random(call.shape, np.float32) < p


@maps("native_dropout", draws=True)
def _dropout(call: Call, x: Array, p: float, train: bool | None) -> list[Array]:
    if train is False:
        return [x, np.ones((), np.bool)]
    kept = _bernoulli(call, x, 1 - p)
    return [widened(x, call.dtype) * kept * (1 / (1 - p) if p < 1 else 0), kept]
