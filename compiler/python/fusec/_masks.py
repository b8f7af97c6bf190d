"""Subscripts with a mask, as far as `where` can serve them: `x[mask] = f(y[mask])`."""

import operator
from collections.abc import Callable
from typing import Any, NoReturn

from . import _core
from ._arguments import WAY_OUT, fail, unsupported
from ._core import Array
from .exceptions import IndexingError, UnsupportedError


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
            f"operations and be assigned under the same mask. Use where(mask, a, b). {WAY_OUT}",
            UnsupportedError,
        )

    __array__ = __bool__ = __float__ = __getattr__ = __getitem__ = __len__ = __str__ = refuse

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


def select(x: Array, key: Any) -> Selection:
    found = _locate(x, key)
    return Selection(_core.copy(found.values), _core.copy(found.mask), found.axis)


def place(x: Array, key: Any, value: Any) -> None:
    found = _locate(x, key)
    view, mask = found.values, found.mask
    source = _core.full(view.shape, found.align(value), view.dtype, view.device)
    trailing = (None,) * (view.ndim - found.axis - mask.ndim)
    view[...] = _core.POINTWISE["where"][1](mask[(..., *trailing)], source, view)
