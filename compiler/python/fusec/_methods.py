"""The members of Array that need not be fast. Most are the functions of the same name."""

import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any, NoReturn

from . import (
    _convert,
    _core,
    _elementwise,
    _exchange,
    _host,
    _indexing,
    _joining,
    _linear,
    _matrices,
    _ordering,
    _pointwise,
    _reductions,
    _scans,
    _views,
)
from ._arguments import WAY_OUT, ArrayLike, DeviceLike, Integers, fail, integer
from ._core import Array, Device
from ._info import API_VERSIONS
from ._ufunc import deliver
from .exceptions import DTypeError, Error, IndexingError, MissingNameError


class Flags:
    """`x.flags`, whose members can also be read as `x.flags["C_CONTIGUOUS"]` or `x.flags["C"]`."""

    def __init__(self, x: Array) -> None:
        self._x = x

    c_contiguous = property(lambda self: _convert.is_row_major(self._x))
    f_contiguous = property(lambda self: _convert.is_row_major(self._x.T))
    writeable = property(lambda self: self._x._writable)
    _NAMES = ("C_CONTIGUOUS", "F_CONTIGUOUS", "WRITEABLE")

    def __getitem__(self, key: str) -> bool:
        for name in self._NAMES:
            if key in (name, name[0]):
                return bool(getattr(self, name.lower()))
        fail(f"flags: the flags are {', '.join(self._NAMES)}, not {key!r}.")

    def __repr__(self) -> str:
        return "\n".join(f"  {name} : {self[name]}" for name in self._NAMES)


class Flat:
    """`x.flat`: the elements in row-major order."""

    def __init__(self, x: Array) -> None:
        self._x = x

    def __len__(self) -> int:
        return self._x.size

    def __iter__(self) -> Iterator[Array]:
        return iter(self._x.ravel())

    def __getitem__(self, key: Any) -> Array:
        return self._x.ravel()[key].copy()

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        flat = self._x.ravel()
        flat[key] = value
        if not _core.is_view_of(flat, self._x):
            self._x[...] = flat.reshape(self._x.shape)


def _number(x: Array) -> Any:
    if x.size != 1:
        fail(f"an array of shape {x.shape} is not a number. Index it, or reduce it.", DTypeError)
    return x._item()


def _real_number(x: Array) -> int | float:
    if x.dtype.kind == "c":
        fail(f"{x.dtype} is not a real number. Take real() or abs() first.", DTypeError)
    number: int | float = _number(x)
    return number


def _index(x: Array) -> int:
    if x.ndim != 0 or x.dtype.kind not in "iu":
        fail(f"{x.dtype} of shape {x.shape} is not an integer.", DTypeError)
    return int(x._item())


def _hash(x: Array) -> int:
    if not x._scalar:
        fail("an array can be changed, so it cannot be hashed.", DTypeError)
    return hash(x._item())


def _length(x: Array) -> int:
    if x.ndim == 0:
        fail("an array with no axes has no length, and cannot be iterated.", DTypeError)
    return x.shape[0]


def _item(x: Array, *position: Any) -> Any:
    if not position:
        return x._item()
    if len(position) > 1 or isinstance(position[0], tuple):
        return x[position if len(position) > 1 else position[0]]._item()
    flat, indices = integer(position[0]), []
    if not -x.size <= flat < x.size:
        fail(f"item: index {flat} is out of range for size {x.size}.", IndexingError)
    for extent in reversed(x.shape):
        flat, index = divmod(flat, extent)
        indices.append(index)
    return x[tuple(reversed(indices))]._item()


def _text(x: Array, as_code: bool) -> str:
    try:
        if not as_code:
            return x._str()
        return f"{x.dtype!r}({x._str()})" if x._scalar else x._repr()
    except Error:
        if not _core.is_tracing():
            raise
        return f"<traced {x.dtype} of shape {x.shape}>"


def _copy(x: Array, order: str | None = None) -> Array:
    return x[()] if x._scalar else _convert.copy(x, order)


def _conjugate(x: Array) -> Array:
    return _pointwise.conj(x) if x.dtype.kind == "c" else _copy(x)


def _to_device(x: Array, device: DeviceLike, /, *, stream: object = None) -> Array:
    if stream is not None:
        fail("to_device: choose a stream with `with stream:`, not with stream=.")
    return _core.to_device(x, Device(device))


def _namespace(x: Array, /, *, api_version: str | None = None) -> ModuleType:
    if api_version is not None and api_version not in API_VERSIONS:
        fail(f"the versions of the array API are {', '.join(API_VERSIONS)}, not {api_version!r}.")
    return sys.modules["fusec"]


def _packed(arguments: tuple[Any, ...]) -> Any:
    """`x.reshape(2, 3)` is `x.reshape((2, 3))`."""
    return arguments[0] if len(arguments) == 1 else arguments


def _matmul_in_place(x: Array, other: ArrayLike) -> Array:
    product = _linear.matmul(x, other)
    if product.shape != x.shape:
        fail(f"@=: the product has shape {product.shape}, so it cannot replace shape {x.shape}.")
    return deliver(product, x)


def _is_like_array(other: object) -> bool:
    """An operator leaves other objects to their own classes."""
    return isinstance(other, Array | list | tuple | int | float | complex) or any(
        hasattr(other, protocol) for protocol in ("__array__", "__dlpack__")
    )


def _matmul(a: object, b: object) -> Any:
    return _linear.matmul(a, b) if _is_like_array(a) and _is_like_array(b) else NotImplemented


def _sort(x: Array, axis: int = -1, kind: str | None = None, *, stable: bool | None = None) -> None:
    x[...] = _ordering.sort(x, integer(axis), kind)


def _partition(x: Array, kth: Integers, axis: int = -1, kind: str | None = None) -> None:
    x[...] = _ordering.partition(x, kth, integer(axis), kind)


class _Missing:
    """A member that NumPy's arrays have."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> NoReturn:
        fail(f"fusec's arrays do not have {self._name!r}. {WAY_OUT}", MissingNameError)


_REDUCTIONS = ("sum", "prod", "min", "max", "all", "any", "mean", "var", "std", "argmin", "argmax")
_MISSING = ("base", "byteswap", "choose", "ctypes", "data", "resize", "setflags", "tofile", "view")

_MEMBERS: dict[str, Any] = {
    "__module__": "fusec",
    "__bool__": lambda x: bool(x._item()),
    "__int__": lambda x: int(_real_number(x)),
    "__float__": lambda x: float(_real_number(x)),
    "__complex__": lambda x: complex(_number(x)),
    "__index__": _index,
    "__hash__": _hash,
    "__round__": lambda x, n=None: (
        round(_real_number(x)) if n is None else _elementwise.round(x, n)
    ),
    "__divmod__": _elementwise.divmod,
    "__rdivmod__": lambda x, other: _elementwise.divmod(other, x),
    "__matmul__": _matmul,
    "__rmatmul__": lambda x, other: _matmul(other, x),
    "__imatmul__": _matmul_in_place,
    "__len__": _length,
    "__iter__": lambda x: (x[i] for i in range(len(x))),
    "__contains__": lambda x, value: bool(_pointwise.equal(x, value).any()),
    "__str__": lambda x: _text(x, as_code=False),
    "__repr__": lambda x: _text(x, as_code=True),
    "__format__": lambda x, spec: format(_number(x), spec) if spec else str(x),
    "__copy__": _copy,
    "__deepcopy__": lambda x, memo: _copy(x),
    "__reduce__": _host.pickle,
    "__array__": _host.to_numpy,
    "__array_function__": _host.serve_numpy_function,
    "__array_ufunc__": _host.serve_numpy_ufunc,
    "__array_namespace__": _namespace,
    "__cuda_array_interface__": property(_exchange.cuda_array_interface),
    "__dlpack__": _exchange.to_dlpack,
    "__dlpack_device__": _exchange.dlpack_device,
    "T": property(_views.transpose),
    "mT": property(_views.matrix_transpose),
    "flags": property(Flags),
    "flat": property(Flat),
    "itemsize": property(lambda x: x.dtype.itemsize),
    "nbytes": property(lambda x: x.size * x.dtype.itemsize),
    "argpartition": _ordering.argpartition,
    "argsort": _ordering.argsort,
    "astype": _convert.astype,
    "clip": _elementwise.clip,
    "compress": lambda x, condition, *rest, **named: _indexing.compress(
        condition, x, *rest, **named
    ),
    "conj": _conjugate,
    "conjugate": _conjugate,
    "copy": _copy,
    "cumprod": _scans.cumprod,
    "cumsum": _scans.cumsum,
    "diagonal": _matrices.diagonal,
    "dot": _linear.dot,
    "fill": lambda x, value: x.__setitem__(..., value),
    "flatten": lambda x, order=None: _core.copy(_views.ravel(x, order)),
    "item": _item,
    "nonzero": _indexing.nonzero,
    "partition": _partition,
    "put": _indexing.put,
    "ravel": _views.ravel,
    "repeat": _joining.repeat,
    "reshape": lambda x, *shape, **options: _views.reshape(x, _packed(shape), **options),
    "round": _elementwise.round,
    "searchsorted": _ordering.searchsorted,
    "sort": _sort,
    "squeeze": _views.squeeze,
    "swapaxes": _views.swapaxes,
    "take": _joining.take,
    "to_device": _to_device,
    "tobytes": _host.tobytes,
    "tolist": _host.tolist,
    "trace": _matrices.trace,
    "transpose": lambda x, *axes: _views.transpose(x, _packed(axes) if axes else None),
    **{name: getattr(_reductions, name) for name in _REDUCTIONS},
    **{name: _Missing(name) for name in _MISSING},
}


def attach() -> None:
    for name, member in _MEMBERS.items():
        setattr(Array, name, member)
