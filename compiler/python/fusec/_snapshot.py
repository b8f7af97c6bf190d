"""What the objects among a jit function's arguments hold, so that no change to it goes unseen."""

import sys
import types
import weakref
from collections.abc import Callable
from typing import Any

# The insides of these packages' objects are not the user's state: a logger reaches every other.
_OPAQUE = (sys.stdlib_module_names - {"argparse", "types"}) | {"fusec", "numpy"}


class _Identity:
    """Equal only to another for the same living object. It keeps no array alive."""

    __slots__ = ("_hash", "_target")

    def __init__(self, target: object) -> None:
        self._hash = id(target)
        self._target: Callable[[], object] = (
            weakref.ref(target) if type(target).__weakrefoffset__ else lambda: target
        )

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        target = self._target()
        return type(other) is _Identity and target is not None and target is other._target()


def _attributes(owner: object) -> dict[str, Any]:
    state: Any = object.__getstate__(owner)
    plain, slots = state if type(state) is tuple else (state, None)
    return {**(plain or {}), **(slots or {})}


class Snapshot:
    """`key` has numbers and strings by value, containers by their items, and all else by identity.

    It follows the attributes of the user's own objects, to any depth.
    """

    def __init__(self, root: object) -> None:
        self._seen: set[int] = set()
        self._saved: list[tuple[Any, Any]] = []
        key = self._visit(root)
        # Where there is nothing to follow, the root's own equality decides.
        self.key = key if self._saved else None

    def _visit(self, item: Any) -> object:
        kind = type(item)
        if item is None or kind in (bool, int, str, bytes):
            return kind, item
        if issubclass(kind, float | complex):
            return kind, repr(item)
        if issubclass(kind, tuple):
            return kind, *map(self._visit, item)
        if kind in (set, frozenset):
            return kind, frozenset(item)
        if kind is types.MethodType:
            return item.__func__, self._visit(item.__self__)
        is_container = issubclass(kind, list | dict)
        is_opaque = issubclass(kind, type) or str(kind.__module__).partition(".")[0] in _OPAQUE
        if id(item) in self._seen or (is_opaque and not is_container):
            return _Identity(item)
        self._seen.add(id(item))
        if issubclass(kind, list):
            self._saved.append((item, list(item)))
            return kind, *map(self._visit, item)
        held = dict(item) if is_container else _attributes(item)
        self._saved.append((item, held))
        # Objects that compare equal may share a trace, unless only their identity tells them apart.
        label = kind if held or is_container else _Identity(item)
        return label, *map(self._visit, held.items())

    def restore(self) -> None:
        """Undoes all changes since, which may have left traced arrays in the objects."""
        for owner, held in self._saved:
            if isinstance(owner, list):
                owner[:] = held
            elif isinstance(owner, dict):
                owner.clear()
                owner.update(held)
            else:
                for name in _attributes(owner).keys() - held.keys():
                    object.__delattr__(owner, name)
                for name, value in held.items():
                    object.__setattr__(owner, name, value)
