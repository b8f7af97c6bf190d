"""A row of the table, and what the rows share."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import torch

import fusec as np
from fusec import Array

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Call(NamedTuple):
    """What PyTorch says of an op's results. Only ops that draw have a generator."""

    dtype: np.dtype
    shapes: list[tuple[int, ...]]
    generator: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return self.shapes[0]


class Rule(NamedTuple):
    lower: Callable[..., Any]
    """Takes a Call, and then the op's arguments with arrays for tensors. Its result is then cast,
    and reshaped or broadcast, to PyTorch's. It is not called for an empty result."""
    refusal: Callable[..., str | None] | None = None
    """Takes examples of the op's arguments, and says why PyTorch must run it, if it must."""
    is_view: bool = False
    writes: bool = False
    draws: bool = False


TABLE: dict[Any, Rule] = {}


def maps(names: str, **traits: Any) -> Callable[[_Function], _Function]:
    """Makes a function the rule for ops, such as "add.Tensor neg prims::iota"."""

    def add(lower: _Function) -> _Function:
        for name in names.split():
            space, _, rest = name.rpartition("::")
            packet, _, overload = rest.partition(".")
            ops = getattr(getattr(torch.ops, space or "aten"), packet)
            TABLE[getattr(ops, overload or "default")] = Rule(lower, **traits)
        return lower

    return add


def wide(dtype: np.dtype) -> np.dtype:
    """PyTorch computes 16-bit floats in float32."""
    return np.float32 if dtype in (np.float16, np.bfloat16) else dtype


def cast(x: Any, dtype: np.dtype) -> Any:
    """An array or a number as PyTorch converts it. An integer wraps, and a float is not rounded."""
    if isinstance(x, Array):
        return x if x.dtype is dtype else x.astype(dtype)
    if dtype is np.bool:
        return bool(x)
    if dtype.kind not in "iu":
        return float(x)
    least = np.iinfo(dtype).min
    return (int(x) - least) % 2 ** (8 * dtype.itemsize) + least


def widened(x: Any, dtype: np.dtype) -> Any:
    """An operand of an op that PyTorch does in `dtype`."""
    return cast(cast(x, dtype), wide(dtype))


def along(axis: int, ndim: int, entry: Any) -> tuple[Any, ...]:
    """A subscript for one axis."""
    return (*[slice(None)] * (axis % ndim), entry, ...)


def with_an_axis(x: Array) -> Array:
    """A tensor without axes lets its ops name axis 0."""
    return x if x.ndim else x.reshape(1)


def axes_of(dims: int | Sequence[int] | None) -> tuple[int, ...] | None:
    """An empty list stands for them all."""
    return (dims,) if isinstance(dims, int) else tuple(dims or ()) or None
