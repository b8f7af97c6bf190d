"""Choosing when deferred work runs, seeing what it will be, and guarding against slow habits."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from . import _core
from ._arguments import fail
from ._core import Array, Guard
from ._explanation import Explanation
from .exceptions import DTypeError

__all__ = ["errstate", "eval", "exclusive", "explain", "guard", "set_guard", "seterr"]


def arrays_in(tree: Any) -> Iterator[Array]:
    if isinstance(tree, Array):
        yield tree
    elif isinstance(tree, tuple | list | dict):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from arrays_in(item)
    elif callable(tree):
        fail("takes arrays, not a function. For a jit function, use f.explain(...).", DTypeError)


def eval(*arrays: Any) -> None:
    """Enqueues the work for all the arrays, which may be nested, as one program, and returns."""
    _core.eval(arrays_in(arrays))


def explain(*arrays: Any, measure: bool = False) -> Explanation:
    """The kernels that `eval` would launch. With `measure`, it runs and times them on copies."""
    return _core.explain(arrays_in(arrays), bool(measure))


@contextmanager
def exclusive() -> Iterator[None]:
    """A promise that no other library touches shared arrays in this block, so that they fuse."""
    _core.enter_exclusive()
    try:
        yield
    finally:
        _core.leave_scope()


def _chosen(widening: bool | None, element_access: bool | None) -> list[tuple[Guard, bool]]:
    given = [(Guard.widening, widening), (Guard.element_access, element_access)]
    return [(which, bool(on)) for which, on in given if on is not None]


def set_guard(*, widening: bool | None = None, element_access: bool | None = None) -> None:
    """Turns guards on or off for all threads.

    `widening` makes it an error for floats of two widths to meet, and `element_access` for a
    subscript to pick a single element.
    """
    for which, on in _chosen(widening, element_access):
        _core.set_guard(which, on)


@contextmanager
def guard(*, widening: bool | None = None, element_access: bool | None = None) -> Iterator[None]:
    """As `set_guard`, for this thread within a `with` block."""
    with ExitStack() as scopes:
        for which, on in _chosen(widening, element_access):
            _core.enter_guard(which, on)
            scopes.callback(_core.leave_scope)
        yield


def seterr(**actions: str | None) -> dict[str, str]:
    """Arithmetic gives inf and NaN in silence, so only NumPy's "raise" and "call" are refused."""
    if unmet := {kind: how for kind, how in actions.items() if how in ("raise", "call")}:
        fail(f"fusec cannot trap floating-point errors ({unmet}). Test results with isfinite().")
    return dict.fromkeys(("divide", "over", "under", "invalid"), "ignore")


@contextmanager
def errstate(**actions: str | None) -> Iterator[None]:
    seterr(**actions)
    yield
