"""What was fused, what was not, and why."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from torch.fx import Node

from .._core import Program

_MOST_GRAPHS = 1024


class Unfused(NamedTuple):
    """A node that PyTorch runs."""

    op: str
    reason: str
    place: str
    """"file:line" in the model, if PyTorch recorded it."""


def _place_of(node: Node) -> str:
    frames = re.findall(r'File "(.*)", line (\d+)', node.meta.get("stack_trace") or "")
    return ":".join(frames[-1]) if frames else ""


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


@dataclass
class GraphReport:
    kind: str
    """"inference", "forward" or "backward"."""
    regions: int = 0
    unfused: list[Unfused] = field(default_factory=list)
    programs: dict[str, Program | None] = field(default_factory=dict)
    """The latest of each distinct region that has been compiled."""
    compile_seconds: float = 0
    """All the time since AOTAutograd handed the graph over, but for running it."""
    _ops: dict[str | None, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    @property
    def fused(self) -> Counter[str]:
        """How many nodes of each op run in fusec. A view that needs no kernel is among them."""
        return sum(self._ops.values(), Counter())

    def add_fused(self, region: str | None, node: Node) -> None:
        self._ops[region][str(node.target)] += 1

    def add_unfused(self, node: Node, reason: str) -> None:
        name = str(node.target) if hasattr(node.target, "_schema") else node.target.__name__
        self.unfused.append(Unfused(name, reason, _place_of(node)))

    def give_up(self, region: str, reason: str) -> None:
        self.unfused += [Unfused(op, reason, "") for op in self._ops.pop(region).elements()]

    def __str__(self) -> str:
        fused = self.fused
        lines = [
            f"{self.kind} graph: {fused.total()} of {fused.total() + len(self.unfused)} nodes in "
            f"fusec, in {_counted(self.regions, 'region')} ({len(self.programs)} distinct)"
        ]
        if fused:
            lines.append(f"  fused: {', '.join(f'{n} {op}' for op, n in fused.most_common())}")
        for (op, reason, place), count in Counter(self.unfused).items():
            lines.append(f"  in PyTorch: {count} {op}{place and ', at '}{place}: {reason}")
        return "\n".join(lines)


class Report:
    """The graphs in the order of their compiling. A backward one comes at its first run."""

    def __init__(self, graphs: Iterable[GraphReport]) -> None:
        self.graphs = list(graphs)

    @property
    def fused(self) -> Counter[str]:
        return sum((graph.fused for graph in self.graphs), Counter())

    @property
    def unfused(self) -> list[Unfused]:
        return [node for graph in self.graphs for node in graph.unfused]

    @property
    def compile_seconds(self) -> float:
        return sum(graph.compile_seconds for graph in self.graphs)

    def __repr__(self) -> str:
        return "\n".join(map(str, self.graphs)) or "No graph has been compiled."


_graphs: deque[GraphReport] = deque(maxlen=_MOST_GRAPHS)


def begin(kind: str) -> GraphReport:
    _graphs.append(graph := GraphReport(kind))
    return graph


def report(*, clear: bool = False) -> Report:
    """Of the graphs that were compiled since the last `clear`."""
    found = Report(_graphs)
    if clear:
        _graphs.clear()
    return found
