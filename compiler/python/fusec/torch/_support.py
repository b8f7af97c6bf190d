"""Which nodes of a graph fusec can take, and why not the others."""

import operator
from typing import Any

import torch
from torch.fx import Node
from torch.utils._pytree import tree_leaves

from ._layouts import DTYPES, Symbols, fills_its_storage
from ._ops import TABLE

_PLAIN = bool | int | float | str | torch.dtype | torch.device | torch.layout | torch.memory_format


def is_item(node: Node) -> bool:
    """Whether it picks one of the results of another node."""
    return node.target is operator.getitem


def tensors_of(node: Node) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(node.meta.get("val")) if isinstance(leaf, torch.Tensor)]


def _refusal_of_value(value: Any, symbols: Symbols) -> str | None:
    if isinstance(value, torch.Tensor):
        if value.layout != torch.strided or value.is_nested or value.is_neg():
            return "a tensor is sparse, nested or a negated view"
        if value.dtype not in DTYPES:
            return f"{value.dtype} is not supported"
        if value.device.type not in ("cpu", "cuda"):
            return f"fusec does not run on {value.device.type}"
    elif value is None or isinstance(value, _PLAIN):
        return None
    elif not isinstance(value, torch.SymInt | torch.SymFloat | torch.SymBool):
        return f"it takes a {type(value).__name__}"
    return None if symbols.knows(value) else "a size or a number depends on data"


def _meets_as_strided(node: Node) -> bool:
    """The ops that write a part of a tensor hand on all of its storage, as views do."""
    return any(
        "as_strided" in str(user.target)
        or (not all(map(fills_its_storage, tensors_of(user))) and _meets_as_strided(user))
        for user in node.users
    )


def refusal(node: Node, symbols: Symbols) -> str | None:
    """Why PyTorch must run an op, or None."""
    rule = TABLE.get(node.target)
    if rule is None:
        return "fusec has no rule for it"
    if any("val" not in source.meta for source in (node, *node.all_input_nodes)):
        return "PyTorch gave no example of a value"
    args, kwargs = torch.fx.node.map_arg((node.args, node.kwargs), lambda x: x.meta["val"])
    values = tree_leaves((args, kwargs, node.meta["val"]))
    for value in values:
        if reason := _refusal_of_value(value, symbols):
            return reason
    if len({value.device for value in values if isinstance(value, torch.Tensor)}) > 1:
        return "its tensors are on different devices"
    if kwargs.get("pin_memory"):
        return "its result is in pinned memory"
    # fusec stores only a result's own elements.
    is_stored_alike = rule.is_view or rule.writes or all(map(fills_its_storage, tensors_of(node)))
    if not is_stored_alike and _meets_as_strided(node):
        return "as_strided may read the memory around its result"
    return rule.refusal(*args, **kwargs) if rule.refusal else None
