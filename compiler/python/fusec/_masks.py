"""Subscripts with a mask, as far as `where` can serve them: `x[mask] = f(y[mask])`."""

import math
import operator
from collections.abc import Callable
from typing import Any, NoReturn

from . import _core
from ._arguments import WAY_OUT, fail, unsupported
from ._core import Array
from ._dtypes import iinfo
from .exceptions import Error, IndexingError, UnsupportedError


def _asarray(given: Any, like: Array) -> Array:
    from ._convert import asarray

    return given if isinstance(given, Array) else asarray(given, device=like.device)


class Selection:
    """`x[mask]`, as all of x beside the mask. Its size is unknown, so it is not an array."""

    __slots__ = ("axis", "mask", "values")
    __array_ufunc__ = None
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, values: Array, mask: Array, axis: int) -> None:
        self.values = values
        self.mask = mask
        # The first axis of `values` that the mask covers.
        self.axis = axis

    def refuse(self, *_: object, **__: object) -> NoReturn:
        fail(
            "x[mask] has a size that depends on the data, so it can only go through elementwise "
            "operations, and then be assigned under the same mask or give its sum() or mean(), or "
            f"outside jit its min() or max(). Use where(mask, a, b). {WAY_OUT}",
            UnsupportedError,
        )

    __array__ = __bool__ = __float__ = __getattr__ = __getitem__ = __len__ = __str__ = refuse

    def spread_mask(self) -> Array:
        """The mask, with axes added so that it broadcasts against `values`."""
        return self.mask[(..., *(None,) * (self.values.ndim - self.axis - self.mask.ndim))]

    def sum(self) -> Array:
        return self.values.sum(where=self.spread_mask())

    def mean(self) -> Array:
        return self.values.mean(where=self.spread_mask())

    def min(self) -> Array:
        return self.values.min(where=self.spread_mask(), initial=self._bounds("min")[1])

    def max(self) -> Array:
        return self.values.max(where=self.spread_mask(), initial=self._bounds("max")[0])

    def _bounds(self, name: str) -> tuple[float, float]:
        """Of the dtype. They must never be the answer, so this waits to see that there is one."""
        if _core.is_tracing():
            self.refuse()
        if self.values.size == 0 or not self.mask.any():
            fail(f"{name}: the mask selects no element.")
        dtype = self.values.dtype
        if dtype.kind in "iu":
            return iinfo(dtype).min, iinfo(dtype).max
        return (False, True) if dtype.kind == "b" else (-math.inf, math.inf)

    def align(self, other: Any) -> Any:
        """What stands for `other` beside `values`."""
        if isinstance(other, Selection):
            shapes = (self.values.shape, self.axis, self.mask.shape)
            if shapes != (other.values.shape, other.axis, other.mask.shape) or not (
                _core.known_equal(self.mask, other.mask)
                or (not _core.is_tracing() and (self.mask == other.mask).all())
            ):
                self.refuse()
            return other.values
        if isinstance(other, int | float):
            return other
        array = _asarray(other, self.values)
        if array.size != 1 and array.ndim > self.values.ndim - self.axis - self.mask.ndim:
            self.refuse()
        return array.reshape(()) if array.size == 1 and array.ndim > 0 else array


def apply(function: Callable[..., Array], *operands: Any) -> Selection:
    """An elementwise function, of operands of which one at least is a Selection."""
    first = next(given for given in operands if isinstance(given, Selection))
    return Selection(function(*map(first.align, operands)), first.mask, first.axis)


def _define(name: str, reflected: bool) -> None:
    function = getattr(operator, f"__{name}__")
    setattr(Selection, f"__{name}__", lambda *operands: apply(function, *operands))
    if reflected:
        update = getattr(operator, f"__i{name}__")
        setattr(Selection, f"__r{name}__", lambda self, other: apply(function, other, self))
        setattr(Selection, f"__i{name}__", lambda self, other: apply(update, self, other))


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor"):
    _define(_name, reflected=True)
for _name in ("eq", "ne", "lt", "le", "gt", "ge", "neg", "pos", "abs", "invert"):
    _define(_name, reflected=False)


def _locate(x: Array, key: Any) -> Selection:
    """A view of `x` with the rest of the subscript applied, and the place of the mask in it."""
    entries = list(key) if isinstance(key, tuple) else [key]
    masks = {}
    for position, entry in enumerate(entries):
        if isinstance(entry, Selection):
            entry.refuse()
        if isinstance(entry, bool | list | tuple | range) or hasattr(entry, "dtype"):
            array = _asarray(entry, x)
            if array.dtype.kind == "b":
                masks[position] = array
            elif array.dtype.kind == "f" and array.size != 0:
                fail(f"index: an index is an integer, not {array.dtype}.", IndexingError)
            elif array.ndim > 0:
                unsupported("indexing with an array of positions, except by take()")
        elif not (entry is None or entry is ... or isinstance(entry, int | slice)):
            fail(
                f"index: {entry!r} is not an integer, a slice, an ellipsis, None or a mask.",
                IndexingError,
            )
    if len(masks) != 1:
        unsupported("indexing with several masks")

    ((position, mask),) = masks.items()
    before, after = entries[:position], entries[position + 1 :]
    ellipsis_before = any(entry is ... for entry in before)
    closing = [] if ellipsis_before or any(entry is ... for entry in after) else [...]
    view = x[(*before, *[slice(None)] * mask.ndim, *after, *closing)]

    def axes_made_by(part: list[Any]) -> int:
        return sum(entry is None or isinstance(entry, slice) for entry in part)

    axis = view.ndim - mask.ndim - axes_made_by(after) if ellipsis_before else axes_made_by(before)
    if (covered := view.shape[axis : axis + mask.ndim]) != mask.shape:
        fail(f"index: a mask of shape {mask.shape} does not match {covered}.", IndexingError)
    return Selection(view, mask, axis)


def _is_traced_position(entry: Any) -> bool:
    if type(entry) is not Array or entry.ndim != 0 or entry.dtype.kind not in "iu":
        return False
    try:
        entry._item()
    except Error:
        return True
    return False


def pick(x: Array, key: Any) -> Array | None:
    """`x[key]` under jit, if an index is a traced array with no axes; otherwise None."""
    entries = list(key) if isinstance(key, tuple) else [key]
    position = next((k for k, entry in enumerate(entries) if _is_traced_position(entry)), None)
    if position is None or any(isinstance(e, list) or getattr(e, "ndim", 0) for e in entries):
        return None
    takes_axis = [entry is not None and entry is not ... for entry in entries]
    ellipsis_before = any(entry is ... for entry in entries[:position])
    axis = -sum(takes_axis[position:]) if ellipsis_before else sum(takes_axis[:position])
    taken = _core.take_along_axis(x, _core.reshape(entries[position], (1,) * x.ndim), axis)
    entries[position] = 0
    result: Array = taken[tuple(entries)]
    # It is a copy, so a write to it would be lost. A broadcast is read-only.
    return result if result._scalar else _core.broadcast_to(result, (1, *result.shape))[0, ...]


def select(x: Array, key: Any) -> Selection:
    found = _locate(x, key)
    return Selection(_core.copy(found.values), _core.copy(found.mask), found.axis)


def place(x: Array, key: Any, value: Any) -> None:
    found = _locate(x, key)
    view = found.values
    source = _core.full(view.shape, found.align(value), view.dtype, view.device)
    view[...] = _core.POINTWISE["where"][1](found.spread_mask(), source, view)
