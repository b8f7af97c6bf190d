"""The class of elementwise functions."""

from collections.abc import Callable
from typing import Any

from . import _core, _masks
from ._arguments import ArrayLike, DTypeLike, Integers, fail, unsupported
from ._convert import asarray
from ._core import Array
from .exceptions import DTypeError

__all__ = ["ufunc"]

_REDUCTIONS = {
    "add": "sum",
    "multiply": "prod",
    "minimum": "min",
    "maximum": "max",
    "logical_and": "all",
    "logical_or": "any",
}


def deliver(result: Array, out: Any, where: ArrayLike = True) -> Array:
    """Serves NumPy's `out=`."""
    if isinstance(out, tuple) and len(out) == 1:
        (out,) = out
    if out is None:
        return result
    if not isinstance(out, Array):
        fail(f"out= takes a fusec array, not {type(out).__name__}.", DTypeError)
    if where is not True:
        chosen = _core.copy(out)
        _core.store(chosen, result)
        result = _core.POINTWISE["where"][1](where, chosen, out)
    _core.store(out, result)
    return out


class ufunc:
    """A function that applies to each element of its operands, which broadcast."""

    nout = 1

    def __init__(self, name: str, nin: int, function: Callable[..., Array]) -> None:
        self.__name__ = name
        self.nin = nin
        self._function = function

    def __call__(
        self,
        *operands: ArrayLike,
        out: Any = None,
        where: ArrayLike = True,
        dtype: DTypeLike = None,
        casting: str = "same_kind",
    ) -> Array:
        """Without `out`, `where` changes nothing: NumPy leaves the other elements undefined."""
        if len(operands) != self.nin:
            if len(operands) != self.nin + 1 or out is not None:
                count = len(operands)
                fail(f"{self.__name__}: takes {self.nin} operands, not {count}.", DTypeError)
            operands, out = operands[:-1], operands[-1]
        if dtype is not None:
            operands = tuple(_cast(given, dtype, casting) for given in operands)
        if _masks.Selection in map(type, operands):
            selected: Any = _masks.apply(self._function, *operands)
            return deliver(selected, out, where)
        result = self._function(*operands)
        if out is None:
            return result
        if casting == "unsafe" and isinstance(out, Array):
            result = result.astype(out.dtype)
        return deliver(result, out, where)

    def outer(self, a: ArrayLike, b: ArrayLike, /, **options: Any) -> Array:
        left, right = asarray(a), asarray(b)
        return self(left[(..., *(None,) * right.ndim)], right, **options)

    def reduce(
        self,
        array: ArrayLike,
        axis: Integers | None = 0,
        dtype: DTypeLike = None,
        out: Any = None,
        keepdims: bool = False,
        **options: Any,
    ) -> Array:
        if self.__name__ not in _REDUCTIONS:
            unsupported(f"{self.__name__}.reduce")
        method: Callable[..., Array] = getattr(asarray(array, dtype), _REDUCTIONS[self.__name__])
        if self.__name__ in ("add", "multiply"):
            options["dtype"] = dtype
        return method(axis, out=out, keepdims=keepdims, **options)

    def accumulate(self, *_: object, **__: object) -> Array:
        unsupported(f"{self.__name__}.accumulate")

    def at(self, *_: object, **__: object) -> None:
        unsupported(f"{self.__name__}.at")

    def __reduce__(self) -> tuple[Callable[[str], Any], tuple[str]]:
        import pkgutil

        return pkgutil.resolve_name, (f"fusec:{self.__name__}",)

    def __repr__(self) -> str:
        return f"<ufunc {self.__name__!r}>"


def _cast(given: ArrayLike, dtype: DTypeLike, casting: str) -> Array:
    if type(given) in (int, float):
        return asarray(given, dtype)
    return asarray(given).astype(dtype, casting=casting, copy=False)
