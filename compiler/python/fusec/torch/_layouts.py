"""The layouts that PyTorch gives a graph's tensors, and their numbers in a call."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import sympy
import torch
from torch.fx import Node

from .. import _dtypes

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
DTYPES = {
    getattr(torch, name): _dtypes.dtype(name)
    for name in (
        *("bool", "uint8", "int8", "int16", "int32", "int64"),
        *("float16", "bfloat16", "float32", "float64"),
    )
}
# How many sets of sizes a graph keeps its plans for.
MOST_SIZES = 256


class Size:
    """A number that depends on the sizes of a graph's inputs."""

    def __init__(self, position: int) -> None:
        self.position = position

    def __repr__(self) -> str:
        return f"size{self.position}"


class Sizes:
    """The value of each Size, in the calls whose inputs have the same sizes."""

    def __init__(self, values: list[Any]) -> None:
        self._values = values

    def __call__(self, number: Any) -> Any:
        return self._values[number.position] if type(number) is Size else number


class Layout(NamedTuple):
    """Each number is an int or a Size."""

    dtype: torch.dtype
    shape: tuple[Any, ...]
    strides: tuple[Any, ...]

    def at(self, sizes: Sizes) -> "Layout":
        return Layout(self.dtype, tuple(map(sizes, self.shape)), tuple(map(sizes, self.strides)))

    def axes_in_memory(self) -> list[int]:
        """From the outermost to the innermost."""
        return sorted(range(len(self.shape)), key=lambda axis: -self.strides[axis])

    def packed(self) -> "Layout":
        """With its axes in the same order, but no gaps or overlaps."""
        strides, filled = list(self.strides), 1
        for axis in reversed(self.axes_in_memory()):
            if self.shape[axis] > 1:
                strides[axis], filled = filled, filled * self.shape[axis]
        return self._replace(strides=tuple(strides))


def example(number: Any) -> Any:
    """Its value in the call that was traced. Unlike int(), this adds no guard."""
    return number.node.hint if isinstance(number, SYMBOLIC) else number


def fills_its_storage(tensor: torch.Tensor) -> bool:
    shape, strides = tuple(map(example, tensor.shape)), tuple(map(example, tensor.stride()))
    layout = Layout(tensor.dtype, shape, strides)
    return layout == layout.packed() and example(tensor.storage_offset()) == 0


class Symbols:
    """A graph's symbolic numbers, and where each call's inputs hold the symbols in them."""

    def __init__(self, inputs: Sequence[Node]) -> None:
        self._sources: dict[sympy.Symbol, tuple[int, str | None, tuple[int, ...]]] = {}
        self._sizes: dict[sympy.Basic, Size] = {}
        self._evaluate = functools.lru_cache(MOST_SIZES)(self._evaluate_anew)
        for position, node in enumerate(inputs):
            value = node.meta.get("val")
            self._bind(value, position, None)
            if isinstance(value, torch.Tensor) and value.layout == torch.strided:
                self._bind(value.storage_offset(), position, "storage_offset")
                for axis in range(value.ndim):
                    self._bind(value.size(axis), position, "size", axis)
                    self._bind(value.stride(axis), position, "stride", axis)

    def _bind(self, number: Any, position: int, method: str | None, *axis: int) -> None:
        # Without an example it depends on data, and would need a plan for nearly every call.
        is_size = isinstance(number, torch.SymInt) and example(number) is not None
        if is_size and number.node.expr.is_Symbol:
            self._sources.setdefault(number.node.expr, (position, method, axis))

    def knows(self, value: Any) -> bool:
        """Whether the inputs' sizes decide a number, or the layout of a tensor."""
        if isinstance(value, torch.Tensor):
            return all(map(self.knows, (*value.shape, *value.stride(), value.storage_offset())))
        if isinstance(value, SYMBOLIC):
            return all(symbol in self._sources for symbol in value.node.expr.free_symbols)
        return isinstance(value, bool | int | float)

    def number(self, value: Any) -> Any:
        if not isinstance(value, SYMBOLIC):
            return value
        return self._sizes.setdefault(value.node.expr, Size(len(self._sizes)))

    def layout(self, tensor: torch.Tensor) -> Layout:
        shape, strides = map(self.number, tensor.shape), map(self.number, tensor.stride())
        return Layout(tensor.dtype, tuple(shape), tuple(strides))

    def __call__(self, inputs: list[Any]) -> Sizes:
        values = [
            getattr(inputs[position], method)(*axis) if method else inputs[position]
            for position, method, axis in self._sources.values()
        ]
        return self._evaluate(*values)

    def _evaluate_anew(self, *values: int) -> Sizes:
        given = dict(zip(self._sources, map(sympy.Integer, values), strict=True))
        found = [expression.xreplace(given) for expression in self._sizes]
        return Sizes(
            [bool(x) if x.is_Boolean else int(x) if x.is_Integer else float(x) for x in found]
        )
