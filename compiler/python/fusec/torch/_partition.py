"""Divides a graph into as few regions as can be, with PyTorch's ops between them.

Each node gets a phase. A phase runs its region and then its PyTorch ops, so no cycle can form. A
view does no work and has no phase: whatever reads it reads its base.
"""

import math
from collections import defaultdict

import torch
from torch.fx import Graph, Node

from ._layouts import SYMBOLIC, Symbols, example
from ._ops import TABLE
from ._support import is_item, refusal, tensors_of

# The phase of the inputs, and of PyTorch's ops on them alone.
_FIRST = -1


def _bytes_of(node: Node) -> int:
    return sum(math.prod(map(example, x.shape)) * x.element_size() for x in tensors_of(node))


def _is_mutation(node: Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable


def _keeps_its_order(node: Node) -> bool:
    tags = getattr(node.target, "tags", ())
    return node.is_impure() or torch.Tag.nondeterministic_seeded in tags


class Partition:
    def __init__(self, graph: Graph, symbols: Symbols) -> None:
        self.bases: dict[Node, Node] = {}
        """Of each view, the nearest node behind it that is none."""
        self.numbers: set[Node] = set()
        """Those that the inputs' sizes decide."""
        self.fused: dict[Node, int] = {}
        self.unfused: dict[Node, int] = {}
        self.reasons: dict[Node, str] = {}
        self.readers: dict[Node, list[Node]] = defaultdict(list)

        for node in graph.nodes:
            if node.op == "call_function":
                self._classify(node, symbols)
            if node not in self.bases and node not in self.numbers:
                for source in self.sources(node):
                    self.readers[source].append(node)
        self._place_early(graph)
        self._sink(graph)
        self._place_writes()

    def sources(self, node: Node) -> list[Node]:
        nodes = (self.bases.get(x, x) for x in node.all_input_nodes if x not in self.numbers)
        return list(dict.fromkeys(nodes))

    def _classify(self, node: Node, symbols: Symbols) -> None:
        value = node.meta.get("val")
        if isinstance(value, SYMBOLIC) and symbols.knows(value):
            self.numbers.add(node)
        elif is_item(node):
            if (whole := node.args[0]) in self.bases:
                self.bases[node] = self.bases[whole]
            else:
                (self.fused if whole in self.fused else self.unfused)[node] = _FIRST
        elif reason := refusal(node, symbols) or self._refusal_of_write(node):
            self.unfused[node] = _FIRST
            self.reasons[node] = reason
        elif TABLE[node.target].is_view:
            self.bases[node] = self.bases.get(node.args[0], node.args[0])
        else:
            self.fused[node] = _FIRST

    def _refusal_of_write(self, node: Node) -> str | None:
        if not TABLE[node.target].writes:
            return None
        target = node.args[0]
        if target.op != "placeholder" or node.users:
            return "it writes to a tensor that is not just an input"
        if any(x in self.unfused and getattr(x.target, "is_view", 0) for x in self.readers[target]):
            return "PyTorch holds a view of the tensor that it writes"
        return None

    def _after(self, source: Node, node: Node) -> int:
        """The first phase in which `node` can follow `source`."""
        if source in self.fused:
            return self.fused[source]
        return self.unfused.get(source, _FIRST) + (node in self.fused)

    def _place_early(self, graph: Graph) -> None:
        latest = ordered = _FIRST
        mutation = None
        for node in graph.nodes:
            if node not in self.fused and node not in self.unfused:
                continue
            phase = max(self._after(x, node) for x in (*self.sources(node), mutation))
            if node in self.unfused and _is_mutation(node):
                phase, mutation = max(phase, latest), node
            if node in self.unfused and _keeps_its_order(node):
                phase = ordered = max(phase, ordered)
            (self.fused if node in self.fused else self.unfused)[node] = phase
            latest = max(latest, phase)

    def _sink(self, graph: Graph) -> None:
        """Moves work down to its first reader, unless its operands would cost more to keep.

        Otherwise the first region would store each cast of a weight, and all that a backward graph
        recomputes.
        """
        at_hand = {x for x in graph.nodes if x.op != "call_function" and "tangents" not in x.name}
        for node in self.fused:
            if at_hand.issuperset(self.sources(node)):
                at_hand.add(node)
        mutations = [x for x in self.unfused if _is_mutation(x)]

        for node in reversed(self.fused):
            readers = [x for x in self.readers[node] if x.op != "output"]
            if not readers:
                continue
            kept = sum(_bytes_of(x) for x in self.sources(node) if x not in at_hand)
            if is_item(node) or kept < 2 * _bytes_of(node):
                readers += [x for x in mutations if node < x]
                self.fused[node] = min(self.fused.get(x, self.unfused.get(x, 0)) for x in readers)
        for node in filter(is_item, self.fused):
            self.fused[node] = self.fused[node.args[0]]

    def _place_writes(self) -> None:
        """A write to an input follows all that read it."""
        for node in self.fused:
            if _is_mutation(node):
                earlier = [x for x in self.readers[node.args[0]] if x < node]
                writes = [x for y in self.sources(node) for x in self.readers[y] if x < node]
                earlier += filter(_is_mutation, writes)
                self.fused[node] = max([self.fused[node], *(self._after(x, node) for x in earlier)])
