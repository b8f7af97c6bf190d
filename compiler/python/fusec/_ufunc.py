"""The class of elementwise functions."""

from collections.abc import Callable
from typing import Any

from . import _core, _dtypes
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


def _subtract_at(x: Array, key: Any, values: ArrayLike) -> None:
    # An unsigned value is widened before it is negated.
    given = values if isinstance(values, int | float) else asarray(values, device=x.device)
    _core.add_at(x, key, -asarray(given, _dtypes.result_type(x, given), device=x.device))


_SCATTERS: dict[str, Callable[[Array, Any, ArrayLike], None]] = {
    "add": _core.add_at,
    "subtract": _subtract_at,
    "minimum": _core.minimum_at,
    "maximum": _core.maximum_at,
}


def writable(call: str, given: Any) -> Array:
    """A write to a converted copy would be lost."""
    if not isinstance(given, Array):
        fail(f"{call}: writes to a fusec array, not to {type(given).__name__}.", DTypeError)
    return given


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

    def accumulate(
        self, array: ArrayLike, axis: int = 0, dtype: DTypeLike = None, out: Any = None
    ) -> Array:
        from . import _scans

        scan = getattr(_scans, f"cumulative_{_REDUCTIONS.get(self.__name__)}", None)
        if scan is None:
            unsupported(f"{self.__name__}.accumulate")
        result = scan(asarray(array, dtype), axis=axis)
        return deliver(result if dtype is None else result.astype(dtype, copy=False), out)

    def at(self, a: Array, indices: Any, b: ArrayLike = None, /) -> None:
        """Applies the function in place, once for each time that `indices` picks an element."""
        if self.__name__ not in _SCATTERS:
            unsupported(f"{self.__name__}.at")
        _SCATTERS[self.__name__](writable(f"{self.__name__}.at", a), indices, b)

    def __reduce__(self) -> tuple[Callable[[str], Any], tuple[str]]:
        import pkgutil

        return pkgutil.resolve_name, (f"fusec:{self.__name__}",)

    def __repr__(self) -> str:
        return f"<ufunc {self.__name__!r}>"


def _cast(given: ArrayLike, dtype: DTypeLike, casting: str) -> Array:
    if type(given) in (int, float, complex):
        return asarray(given, dtype)
    return asarray(given).astype(dtype, casting=casting, copy=False)
