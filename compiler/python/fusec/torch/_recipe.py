"""A region's ops, apart from the graph that they came from, so that equal layers share them."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch.fx import Node

from .. import _core, random
from .._core import Array
from ._layouts import DTYPES, SYMBOLIC, Layout, Sizes, Symbols
from ._ops import TABLE, Call
from ._support import is_item


class Value:
    """One of a recipe's inputs, which are counted first, or the result of one of its ops."""

    def __init__(self, position: int) -> None:
        self.position = position

    def __repr__(self) -> str:
        return f"%{self.position}"


class Op(NamedTuple):
    target: Any
    args: Any
    kwargs: Any
    # A list if it has several results.
    layout: Any


def _conform(array: Array, layout: Layout, is_view: bool) -> Array:
    """A rule may leave the rounding, the axes of one element and the broadcast to this."""
    if not is_view:
        array = _core.astype(array, DTYPES[layout.dtype])
    if array.shape == layout.shape:
        return array
    fits = array.size == math.prod(layout.shape)
    return (_core.reshape if fits else _core.broadcast_to)(array, layout.shape)


class Recipe:
    """Its repr is the same just where it computes the same."""

    def __init__(
        self,
        inputs: Sequence[Node],
        nodes: Sequence[Node],
        results: Sequence[Node],
        symbols: Symbols,
    ) -> None:
        values = {node: Value(position) for position, node in enumerate((*inputs, *nodes))}

        def operand(node: Node) -> Any:
            example = node.meta["val"]
            is_number = isinstance(example, (*SYMBOLIC, int, float))
            return symbols.number(example) if is_number else values[node]

        def layout(example: Any) -> Any:
            is_one = isinstance(example, torch.Tensor)
            return symbols.layout(example) if is_one else list(map(symbols.layout, example))

        self.inputs = [layout(node.meta["val"]) for node in inputs]
        self.ops = [
            Op(
                node.target,
                torch.fx.node.map_arg(node.args, operand),
                torch.fx.node.map_arg(node.kwargs, operand),
                None if is_item(node) else layout(node.meta["val"]),
            )
            for node in nodes
        ]
        self.results = [(values[node], layout(node.meta["val"])) for node in results]
        self.draws = any(op.layout and TABLE[op.target].draws for op in self.ops)
        self.writes = any(op.layout and TABLE[op.target].writes for op in self.ops)

    def __repr__(self) -> str:
        return repr((self.inputs, self.ops, self.results))

    def result_layouts(self, sizes: Sizes) -> list[Layout]:
        return [layout.at(sizes).packed() for _, layout in self.results]

    def _run(self, sizes: Sizes, inputs: Sequence[Any], apply: Callable[..., Any]) -> list[Any]:
        values = list(inputs)

        def operand(given: Any) -> Any:
            return values[given.position] if type(given) is Value else sizes(given)

        for op in self.ops:
            args, kwargs = torch.fx.node.map_aggregate((op.args, op.kwargs), operand)
            is_pick = op.target is operator.getitem
            values.append(op.target(*args) if is_pick else apply(op, *args, **kwargs))
        return [values[value.position] for value, _ in self.results]

    def run_eagerly(self, sizes: Sizes, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        return self._run(sizes, tensors, lambda op, /, *args, **kwargs: op.target(*args, **kwargs))

    def trace(self, sizes: Sizes, *arrays: Array) -> list[Array]:
        """The results, each with its axes in the order of memory. A seed follows the inputs."""
        generator = random.Generator(arrays[-1]) if self.draws else None

        def apply(op: Op, /, *args: Any, **kwargs: Any) -> Any:
            rule = TABLE[op.target]
            several = isinstance(op.layout, list)
            layouts = [layout.at(sizes) for layout in (op.layout if several else [op.layout])]
            if all(0 in layout.shape for layout in layouts):
                results = [_core.zeros(x.shape, DTYPES[x.dtype], None) for x in layouts]
            else:
                call = Call(DTYPES[layouts[0].dtype], [x.shape for x in layouts], generator)
                given = rule.lower(call, *args, **kwargs)
                pairs = zip(given if several else [given], layouts, strict=True)
                results = [_conform(array, layout, rule.is_view) for array, layout in pairs]
            return results if several else results[0]

        results = self._run(sizes, arrays[: len(self.inputs)], apply)
        return [
            _core.permute_dims(array, layout.at(sizes).axes_in_memory())
            for array, (_, layout) in zip(results, self.results, strict=True)
        ]
