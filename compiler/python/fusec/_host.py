"""Elements on the host: lists, bytes, pickles and NumPy's arrays."""

import sys
from typing import Any

from . import _core, _dtypes
from ._arguments import WAY_OUT, DTypeLike, fail, unsupported
from ._convert import asarray
from ._core import Array
from .exceptions import DTypeError


def _elements(x: Array, dtype: _dtypes.dtype) -> bytearray:
    elements = bytearray(x.size * dtype.itemsize)
    _core.to_buffer(x, elements, dtype)
    return elements


def tobytes(x: Array) -> bytes:
    return bytes(_elements(x, x.dtype))


def tolist(x: Array) -> Any:
    if x.ndim == 0:
        return x._item()
    if x.size == 0:
        return [tolist(x[i]) for i in range(len(x))]
    if x.dtype.kind == "c":
        parts = memoryview(_elements(x, _dtypes.complex128)).cast("d")
        items: list[Any] = list(map(complex, parts[::2], parts[1::2]))
        for extent in x.shape[:0:-1]:
            items = [items[start : start + extent] for start in range(0, len(items), extent)]
        return items
    letter: Any = {"b": "?", "i": "q", "u": "Q", "f": "d"}[x.dtype.kind]
    return memoryview(_elements(x, _dtypes.dtype(letter))).cast(letter, x.shape).tolist()


def _unpickle(elements: bytes, shape: tuple[int, ...], dtype: str, scalar: bool) -> Array:
    x = _core.from_buffer(elements, shape, dtype, None)
    return x[()] if scalar else x


def pickle(x: Array) -> tuple[Any, ...]:
    """The array comes back on the default device, so that a pickle loads on any machine."""
    return _unpickle, (tobytes(x), x.shape, x.dtype.name, x._scalar)


def to_numpy(x: Array, dtype: DTypeLike = None, copy: bool | None = None) -> Any:
    """bfloat16 becomes float32, unless ml_dtypes has given NumPy that type."""
    import numpy

    if copy is False:
        fail("numpy.asarray: a fusec array is always copied. To share it, use numpy.from_dlpack().")
    own = x.dtype
    if own is _dtypes.bfloat16 and "ml_dtypes" not in sys.modules:
        own = _dtypes.float32
    host = numpy.empty(x.shape, own.name)
    _core.to_buffer(x, host.reshape(-1).view(numpy.uint8), own)
    return host if dtype is None else host.astype(dtype, copy=False)


def _counterpart(function: Any) -> Any:
    """fusec's function for one of NumPy's."""
    module = getattr(function, "__module__", None) or "numpy"
    ours = vars(sys.modules["fusec"]).get(function.__name__)
    if ours is None or module != "numpy":
        unsupported(f"{module}.{function.__name__}")
    return ours


def serve_numpy_function(_: Array, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
    """`numpy.sum(x)` is `fusec.sum(x)`: NumPy never computes on a fusec array unasked."""
    return _counterpart(function)(*args, **kwargs)


def serve_numpy_ufunc(_: Array, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
    """Also serves the operators that have a NumPy array or scalar on their left."""
    ours = getattr(_counterpart(ufunc), method, None)
    if ours is None:
        unsupported(f"{ufunc.__name__}.{method}")
    out = kwargs.get("out", (None,))[0]
    if out is None or isinstance(out, Array):
        return ours(*inputs, **kwargs)
    if len(kwargs["out"]) != 1:
        fail(
            f"{ufunc.__name__}: several results cannot go to NumPy's arrays. {WAY_OUT}", DTypeError
        )
    # `host += x`
    device = next((given.device for given in inputs if isinstance(given, Array)), None)
    result = ours(*inputs, **(kwargs | {"out": asarray(out, device=device)}))
    out[...] = to_numpy(result)
    return out
