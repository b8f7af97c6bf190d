"""Loops whose body is traced once."""

from collections.abc import Callable, Iterator
from typing import Any, SupportsIndex, TypeVar

from . import _core
from ._arguments import fail, integer
from ._core import Array
from .exceptions import DTypeError

__all__ = ["for_loop"]

_State = TypeVar("_State")


def _form(tree: Any) -> str:
    if isinstance(tree, dict):
        return f"a dict with the keys {list(tree)}"
    if isinstance(tree, tuple | list):
        return f"a {type(tree).__name__} of {len(tree)}"
    return "None" if tree is None else "an array"


def _leaves(tree: Any, model: Any, path: str = "the state") -> Iterator[Any]:
    """The arrays of `tree`, which is nested as `model` is, in the order of the model's."""
    if isinstance(model, dict):
        keys: Any = model.keys()
        fits = isinstance(tree, dict) and tree.keys() == keys
    elif isinstance(model, tuple | list):
        keys = range(len(model))
        fits = isinstance(tree, tuple | list) and len(tree) == len(model)
    elif model is None:
        keys, fits = (), tree is None
    else:
        keys, fits = (), not isinstance(tree, dict | tuple | list | None)
        yield tree
    if not fits:
        fail(
            f"for_loop: the body returns {_form(tree)} for {path}, which is {_form(model)}. "
            "Return the whole state, in the form that it came in.",
            DTypeError,
        )
    for key in keys:
        yield from _leaves(tree[key], model[key], f"{path}[{key!r}]")


def _like(model: Any, arrays: Iterator[Array]) -> Any:
    if isinstance(model, dict):
        return {key: _like(item, arrays) for key, item in model.items()}
    if isinstance(model, tuple | list):
        items = [_like(item, arrays) for item in model]
        return items if isinstance(model, list) else getattr(model, "_make", tuple)(items)
    return None if model is None else next(arrays)


def for_loop(
    count: SupportsIndex, body: Callable[[Array, _State], _State], state: _State
) -> _State:
    """The state after `state = body(i, state)` for each `i` in `range(count)`, as new arrays.

    `state` is an array, or nested tuples, lists and dicts of arrays. The body runs once, on
    placeholders, so the time to compile does not grow with the count. `i` is an integer with no
    axes, for arithmetic and for subscripts. The body may write to its state, which starts as a copy
    of `state`, and returns it with the same dtypes and shapes. It may read arrays from outside, but
    not write to them.
    """
    if not callable(body):
        fail(f"for_loop: takes a function second, not {type(body).__name__}.", DTypeError)

    def turn(i: Array, arrays: list[Array]) -> list[Any]:
        return list(_leaves(body(i, _like(state, iter(arrays))), state))

    last = _core.for_loop(integer(count), turn, list(_leaves(state, state)))
    result: _State = _like(state, iter(last))
    return result
