"""Loops and branches whose blocks are traced once, and which the device runs.

A block runs once, on placeholders. It may read arrays from outside, but not write to them. A state
is an array, or nested tuples, lists and dicts of arrays. A block may write to its state, which
starts as a copy, and returns it with the same dtypes and shapes. The results are new arrays.
"""

from collections.abc import Callable, Iterator
from typing import Any, SupportsIndex, TypeVar

from . import _core
from ._arguments import fail, integer
from ._convert import asarray
from ._core import Array
from ._creation import arange
from .exceptions import DTypeError

__all__ = ["cond", "for_loop", "scan", "while_loop"]

_State = TypeVar("_State")
_Result = TypeVar("_Result")


def _form(tree: Any) -> str:
    if isinstance(tree, dict):
        return f"a dict with the keys {list(tree)}"
    if isinstance(tree, tuple | list):
        return f"a {type(tree).__name__} of {len(tree)}"
    return "None" if tree is None else "an array"


def _leaves(tree: Any, model: Any, caller: str = "", path: str = "the state") -> Iterator[Any]:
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
        if isinstance(tree, str | bytes):
            fail(f"{path} is {tree!r}, but a loop or a branch carries only arrays.", DTypeError)
        yield tree
    if not fits:
        fail(
            f"{caller} returns {_form(tree)} for {path}, which is {_form(model)}. "
            "Return the whole, in the same form.",
            DTypeError,
        )
    for key in keys:
        yield from _leaves(tree[key], model[key], caller, f"{path}[{key!r}]")


def _flat(tree: Any) -> list[Any]:
    return list(_leaves(tree, tree))


def _require_functions(caller: str, **functions: object) -> None:
    for name, function in functions.items():
        if not callable(function):
            fail(f"{caller}: {name} must be a function, not {type(function).__name__}.", DTypeError)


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
    """The state after `state = body(i, state)` for each `i` in `range(count)`.

    The time to compile does not grow with the count. `i` is an integer with no axes, for arithmetic
    and for subscripts.
    """
    _require_functions("for_loop", body=body)

    def turn(i: Array, arrays: list[Array]) -> list[Any]:
        return list(_leaves(body(i, _like(state, iter(arrays))), state, "for_loop: the body"))

    last: _State = _like(state, iter(_core.for_loop(integer(count), turn, _flat(state))))
    return last


def while_loop(
    condition: Callable[[_State], Any], body: Callable[[_State], _State], state: _State
) -> _State:
    """The state after `while condition(state): state = body(state)`, with no wait on the host.

    The condition gives one bool. It is traced twice: on the first state, and after the body.
    """
    _require_functions("while_loop", condition=condition, body=body)

    def holds(arrays: list[Array]) -> list[Any]:
        if (answer := condition(_like(state, iter(arrays)))) is None:
            fail("while_loop: the condition returns None, but must return a bool.", DTypeError)
        return [answer]

    def turn(arrays: list[Array]) -> list[Any]:
        return list(_leaves(body(_like(state, iter(arrays))), state, "while_loop: the body"))

    last: _State = _like(state, iter(_core.while_loop(holds, turn, _flat(state))))
    return last


def cond(
    predicate: Any,
    if_true: Callable[..., _Result],
    if_false: Callable[..., _Result],
    *operands: Any,
) -> _Result:
    """`if_true(*operands)` if `predicate`, which is one bool, holds; else `if_false(*operands)`.

    Both are traced, on copies of the arrays among the operands, and must give the same form, dtypes
    and shapes. Only one runs, and the host does not wait to see which. A Python bool chooses at
    once, and only that side is called.
    """
    _require_functions("cond", if_true=if_true, if_false=if_false)

    def call(side: Callable[..., _Result]) -> _Result:
        own = (asarray(x, copy=True) if isinstance(x, Array) else x for x in _flat(operands))
        return side(*_like(operands, own))

    if isinstance(predicate, bool):
        taken = call(if_true if predicate else if_false)
        copied: _Result = _like(taken, (asarray(x, copy=True) for x in _flat(taken)))
        return copied
    model: list[Any] = []

    def first() -> list[Any]:
        model.append(call(if_true))
        return _flat(model[0])

    def second() -> list[Any]:
        return list(_leaves(call(if_false), model[0], "cond: if_false", "the result of if_true"))

    arrays = _core.cond([predicate], first, second)
    result: _Result = _like(model[0], iter(arrays))
    return result


def scan(
    body: Callable[[_State, Any], tuple[_State, _Result]],
    state: _State,
    inputs: Any = None,
    *,
    length: SupportsIndex | None = None,
    axis: SupportsIndex = 0,
    reverse: bool = False,
) -> tuple[_State, _Result]:
    """Takes `state, y = body(state, x)` for each slice `x` of `inputs` along `axis`.

    It gives the last state, and the `y`s stacked along that axis. `inputs` and `y` may be nested as
    a state is, or None; without inputs, `length` counts the steps. With `reverse`, the steps go
    from the last to the first. If the body is elementwise, the whole scan is one kernel.
    """
    _require_functions("scan", body=body)
    sequences = _flat(inputs)
    if any(isinstance(x, int | float | complex) for x in sequences):
        fail("scan: the inputs hold a number, which has no steps. Pass an array.", DTypeError)
    if length is not None:
        if integer(length) < 0:
            fail(f"scan: the length is {length}, but cannot be negative.")
        before = integer(axis) if integer(axis) >= 0 else 0
        shape = (1,) * before + (integer(length),) + (1,) * max(0, -1 - integer(axis))
        arrays = (x for x in (*sequences, *_flat(state)) if isinstance(x, Array))
        device = next((x.device for x in arrays), None)
        sequences.append(arange(integer(length), device=device).reshape(shape))
    elif not sequences:
        fail("scan: give inputs, or a length.")
    model: list[Any] = []

    def step(arrays: list[Array], slices: list[Array]) -> tuple[list[Any], list[Any]]:
        both = body(_like(state, iter(arrays)), _like(inputs, iter(slices)))
        if not (isinstance(both, tuple | list) and len(both) == 2):
            fail(
                f"scan: the body returns {_form(both)}. Return the next state and the step's "
                "output, which may be None.",
                DTypeError,
            )
        model.append(both[1])
        return list(_leaves(both[0], state, "scan: the body")), _flat(both[1])

    last, outputs = _core.scan(step, _flat(state), sequences, integer(axis), bool(reverse))
    return _like(state, iter(last)), _like(model[0], iter(outputs))
