"""The function that runs a graph: its regions, and between them views and PyTorch's own ops."""

import operator
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

from .._arguments import fail
from ._layouts import Layout, Sizes, Symbols
from ._memory import reinterpret, restride
from ._partition import Partition
from ._recipe import Recipe
from ._region import Region
from ._report import GraphReport
from ._support import is_item, tensors_of


def _viewer(base: Layout, view: Layout, offset: Any) -> Callable[..., torch.Tensor]:
    """A whole chain of views as one step."""
    latest: tuple[Any, ...] = (None,)

    def view_of(sizes: Sizes, tensor: torch.Tensor) -> torch.Tensor:
        nonlocal latest
        if (known := latest)[0] is not sizes:
            latest = known = (sizes, base.at(sizes).strides, view.at(sizes), sizes(offset))
        _, expected, (_, shape, strides), distance = known
        if tensor.stride() != expected:
            tensor = restride(tensor, expected)
        return reinterpret(tensor, shape, strides, distance)

    return view_of


def _checker(op: Any, layout: Layout) -> Callable[..., torch.Tensor]:
    """Kernels trust the shape that an op's fake implementation gave."""

    def check(sizes: Sizes, tensor: torch.Tensor) -> torch.Tensor:
        shape = tuple(map(sizes, layout.shape))
        if tensor.shape != shape or tensor.dtype != layout.dtype:
            fail(
                f"{op} gave {tensor.dtype} of shape {tuple(tensor.shape)}, but its fake "
                f"implementation says {layout.dtype} of shape {shape}. Correct that."
            )
        return tensor

    return check


class _Assembler:
    def __init__(self, module: GraphModule, report: GraphReport) -> None:
        self._inputs = module.graph.find_nodes(op="placeholder")
        self._symbols = Symbols(self._inputs)
        self._partition = Partition(module.graph, self._symbols)
        self._report = report
        self._graph = Graph()
        self._made: dict[Node, Node] = {}
        self._regions: dict[str, Region] = {}
        self._counted_views: set[Node] = set()

    def build(self, module: GraphModule) -> Graph:
        # The caller's list is emptied, so that each tensor is freed after its last use.
        given = self._graph.placeholder("inputs")
        self._sizes = self._call("sizes_of", self._symbols, given)
        for position, node in enumerate(self._inputs):
            self._made[node] = self._graph.call_function(operator.getitem, (given, position))
        self._graph.call_method("clear", (given,))

        regions: dict[int, dict[torch.device, list[Node]]] = defaultdict(lambda: defaultdict(list))
        others: dict[int, list[Node]] = defaultdict(list)
        for node, phase in self._partition.fused.items():
            regions[phase][tensors_of(node)[0].device].append(node)
        for node, phase in self._partition.unfused.items():
            others[phase].append(node)
        for phase in sorted({*regions, *others}):
            for device, nodes in regions[phase].items():
                self._add_region(nodes, device)
            for node in others[phase]:
                self._add_unfused(node)
        self._graph.node_copy(module.graph.output_node(), self._value)

        for node in self._partition.bases.keys() - self._counted_views:
            if not is_item(node):
                self._report.add_fused(None, node)
        return self._graph

    def _call(self, name: str, function: Callable[..., Any], *args: Any) -> Node:
        if not hasattr(function, "__name__"):
            function.__name__ = name
        return self._graph.call_function(function, args)

    def _value(self, node: Node) -> Node:
        """Numbers, constants and views are made at their first use."""
        if node not in self._made:
            self._made[node] = self._make(node)
        return self._made[node]

    def _make(self, node: Node) -> Node:
        symbols = self._symbols
        if node in self._partition.numbers:
            size = symbols.number(node.meta["val"])
            return self._call("number", lambda sizes: sizes(size), self._sizes)
        base = self._partition.bases.get(node)
        if base is None or not isinstance(view := node.meta["val"], torch.Tensor):
            return self._graph.node_copy(node, self._value)
        whole = base.meta["val"]
        offset = symbols.number(view.storage_offset() - whole.storage_offset())
        viewer = _viewer(symbols.layout(whole), symbols.layout(view), offset)
        return self._call("view_of", viewer, self._sizes, self._value(base))

    def _add_unfused(self, node: Node) -> None:
        partition = self._partition
        made = self._graph.node_copy(node, self._value)
        if any(user in partition.fused or user in partition.bases for user in node.users):
            example = node.meta["val"]
            if isinstance(example, torch.Tensor):
                op = node.args[0].target if is_item(node) else node.target
                checker = _checker(op, self._symbols.layout(example))
                made = self._call("check", checker, self._sizes, made)
        self._made[node] = made
        if node in partition.reasons:
            self._report.add_unfused(node, partition.reasons[node])

    def _add_region(self, members: Sequence[Node], device: torch.device) -> None:
        partition = self._partition
        nodes: dict[Node, None] = {}
        inputs: dict[Node, None] = {}

        def include(node: Node) -> None:
            for source in node.all_input_nodes:
                if source in partition.bases and source not in nodes:
                    include(source)
                elif source not in nodes and isinstance(source.meta["val"], torch.Tensor):
                    inputs[source] = None
            nodes[node] = None

        for node in members:
            include(node)
        results = [x for x in members if any(y not in nodes for y in partition.readers[x])]
        recipe = Recipe(list(inputs), list(nodes), results, self._symbols)
        key = f"{device} {recipe!r}"
        if key not in self._regions:
            self._regions[key] = Region(recipe, device, self._report)
        region = self._regions[key]

        call = self._call(region.name, region, self._sizes, *map(self._value, inputs))
        for position, node in enumerate(results):
            self._made[node] = self._graph.call_function(operator.getitem, (call, position))
        self._report.regions += 1
        for node in nodes.keys() - self._counted_views:
            if not is_item(node):
                self._report.add_fused(region.name, node)
        self._counted_views.update(nodes.keys() & partition.bases.keys())


def assemble(module: GraphModule, report: GraphReport) -> Callable[[list[Any]], Any]:
    """Regions compile at their first call, when the sizes and the addresses are known."""
    forward = GraphModule(module, _Assembler(module, report).build(module)).forward

    def run(inputs: list[Any]) -> Any:
        return forward(inputs)

    run._boxed_call = True  # type: ignore[attr-defined]
    return run
