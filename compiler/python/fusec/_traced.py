"""An int argument of a jit function, as the function sees it while it is traced."""

import builtins
import math
import operator
from collections.abc import Callable
from typing import Any

from ._core import Array

_Function = Callable[..., Any]


class TracedNumber:
    """A run-time value that also knows its number in the call that is being traced.

    Arithmetic and subscripts keep it a run-time value. Any other use reveals the number, and pins
    the arguments that it came from, so that other values of those get traces of their own.
    """

    __slots__ = ("_number", "_offsets", "_pinned", "_sources", "array")

    def __init__(
        self,
        number: int | float,
        array: Array,
        sources: tuple[int, ...],
        pinned: set[int],
        offsets: set[int],
    ) -> None:
        self._number = number
        self.array = array
        self._sources = sources
        self._pinned = pinned
        self._offsets = offsets

    def as_offset(self) -> int | None:
        """The number, if it is an int, for a subscript that follows `array` in later calls."""
        if type(self._number) is not int:
            return None
        self._offsets.update(self._sources)
        return self._number

    def reveal(self) -> int | float:
        self._pinned.update(self._sources)
        return self._number

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance(n, int)` holds. A real subclass of int would reveal itself unseen."""
        return type(self._number)

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._number, name)
        self.reveal()
        return attribute

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return getattr(ufunc, method)(*map(_reveal, inputs), **options)

    def __deepcopy__(self, memo: object) -> "TracedNumber":
        return self


def _reveal(given: Any) -> Any:
    return given.reveal() if type(given) is TracedNumber else given


def _is_plain(number: object) -> bool:
    """Whether arrays do Python's arithmetic on it. On bools they do not."""
    return type(number) is float or (type(number) is int and -(2**63) <= number < 2**63)


def _compute(function: _Function, *operands: Any) -> Any:
    if any(isinstance(given, Array) for given in operands):
        return NotImplemented
    traced = [given for given in operands if type(given) is TracedNumber]
    numbers = [given._number if type(given) is TracedNumber else given for given in operands]
    if all(map(_is_plain, numbers)):
        result = function(*numbers)
        # An int to the power of an int is a float where the exponent is negative.
        whole_power = function is operator.pow and set(map(type, numbers)) == {int}
        unsure = whole_power and (operands[1] is traced[-1] or numbers[1] < 0)
        if not unsure and (_is_plain(result) or type(result) is bool):
            arrays = [given.array if type(given) is TracedNumber else given for given in operands]
            sources = {source for given in traced for source in given._sources}
            uses = traced[0]._pinned, traced[0]._offsets
            return TracedNumber(result, function(*arrays), tuple(sources), *uses)
    return function(*map(_reveal, operands))


def _revealing(function: _Function, *operands: Any) -> Any:
    if any(isinstance(given, Array) for given in operands):
        return NotImplemented
    return function(*map(_reveal, operands))


def _define(name: str, function: _Function, how: _Function, reflected: bool = False) -> None:
    setattr(TracedNumber, f"__{name}__", lambda *operands: how(function, *operands))
    if reflected:
        setattr(TracedNumber, f"__r{name}__", lambda self, other: how(function, other, self))


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor"):
    _define(_name, getattr(operator, f"__{_name}__"), _compute, reflected=True)
for _name in ("eq", "ne", "lt", "le", "gt", "ge", "neg", "abs", "invert"):
    _define(_name, getattr(operator, _name), _compute)
for _function in (operator.lshift, operator.rshift, divmod):
    _define(_function.__name__, _function, _revealing, reflected=True)
for _name in ("bool", "int", "float", "complex", "str", "repr", "format", "hash", "round"):
    _define(_name, getattr(builtins, _name), _revealing)
for _name in ("floor", "ceil", "trunc"):
    _define(_name, getattr(math, _name), _revealing)
for _name in ("index", "pos"):
    _define(_name, getattr(operator, _name), _revealing)
