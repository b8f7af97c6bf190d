"""Checking the arguments that many functions share, and failing with the user's line."""

import operator
from collections.abc import Iterable
from typing import Any, NoReturn, SupportsIndex, TypeAlias

from . import _core
from .exceptions import ArgumentError, AxisError, DTypeError, Error, UnsupportedError

# Numbers, nested sequences, and the arrays of any library.
ArrayLike: TypeAlias = Any
# A dtype of fusec's or NumPy's, its name, or bool, int or float.
DTypeLike: TypeAlias = Any
DeviceLike: TypeAlias = _core.Device | str | None
Integers: TypeAlias = SupportsIndex | Iterable[SupportsIndex]

WAY_OUT = "To compute it with NumPy on the host, convert the arrays with numpy.asarray()."
_LARGEST_AXIS = 2**31 - 1
_LARGEST_INTEGER = 2**63 - 1


def fail(message: str, kind: type[Error] = ArgumentError) -> NoReturn:
    raise kind(_core.user_place() + message) from None


def unsupported(what: str) -> NoReturn:
    fail(f"fusec does not have {what}. {WAY_OUT}", UnsupportedError)


def unbounded_integer(given: Any) -> int:
    try:
        return operator.index(given)
    except Error:
        raise
    except TypeError:
        fail(f"an integer is needed here, not {given!r}.", DTypeError)


def integer(given: Any) -> int:
    value = unbounded_integer(given)
    if abs(value) > _LARGEST_INTEGER:
        fail(f"{value} is too large for an extent, a count or an axis.")
    return value


def integers(given: Any) -> tuple[int, ...]:
    """One integer, or several."""
    if isinstance(given, Iterable) and getattr(given, "ndim", 1) != 0:
        return tuple(map(integer, given))
    return (integer(given),)


def axes(given: Integers) -> tuple[int, ...]:
    """For the C++ API, which checks them against the array."""
    result = integers(given)
    if any(abs(axis) > _LARGEST_AXIS for axis in result):
        fail(f"no array has the axes {result}.", AxisError)
    return result


def optional_axes(given: Integers | None) -> tuple[int, ...] | None:
    return None if given is None else axes(given)


def resolve_axis(axis: SupportsIndex, ndim: int) -> int:
    """Counted from the front."""
    position = integer(axis)
    if not -ndim <= position < ndim:
        fail(f"axis {position} is out of range for an array of rank {ndim}.", AxisError)
    return position % ndim


def resolve_axes(given: Integers | None, ndim: int) -> tuple[int, ...]:
    if given is None:
        return tuple(range(ndim))
    result = tuple(resolve_axis(axis, ndim) for axis in integers(given))
    if len(set(result)) != len(result):
        fail(f"the axes {result} name one axis twice.")
    return result


def along(axis: int, part: slice | int) -> tuple[slice | int, ...]:
    """The subscript that takes `part` of one axis, which is counted from the front."""
    return (slice(None),) * axis + (part,)


def is_fortran(order: str | None) -> bool:
    """New arrays are row-major whatever the order, which matters only to reshaping."""
    if order not in (None, "C", "F", "A", "K"):
        fail(f"the order is 'C', 'F', 'A' or 'K', not {order!r}.")
    return order == "F"
