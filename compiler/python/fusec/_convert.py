"""Making fusec's arrays from numbers, sequences and the arrays of other libraries."""

import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from . import _core, _dtypes, _exchange
from ._arguments import ArrayLike, DeviceLike, DTypeLike, fail, is_fortran
from ._core import Array, Device
from ._traced import TracedNumber
from .exceptions import ComplexWarning, DTypeError, RangeError

__all__ = [
    "array", "asanyarray", "asarray", "ascontiguousarray", "astype", "copy", "fromiter",
    "iscomplexobj", "isrealobj", "isscalar", "ndim", "shape", "size",
]  # fmt: skip

# More scalars than this are gathered on the host: a kernel that joins them is slow to compile.
_MOST_JOINED_SCALARS = 16
_ARRAY_PROTOCOLS = ("__dlpack__", "__cuda_array_interface__", "__array__")


def _is_from_numpy(given: object, kind: str) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(given, getattr(numpy, kind))


def _fits_64_bits(value: int) -> bool:
    return -(2**63) <= value < 2**64


def plain_number(given: complex, floating: bool) -> complex:
    """Of exactly Python's type, and within what the C++ API takes."""
    if isinstance(given, int) and _fits_64_bits(given):
        return given if isinstance(given, bool) else int(given)
    if isinstance(given, int) and not floating:
        fail(f"the number {given} does not fit 64 bits. Make it a float.", RangeError)
    return float(given) if isinstance(given, int | float) else complex(given)


def operand(given: object, partner: Array | None) -> Array | complex | None:
    """What an operation takes in place of `given`, which will meet `partner`; None if nothing."""
    if type(given) is TracedNumber:
        return given.array
    if isinstance(given, int | float | complex) and not _is_from_numpy(given, "generic"):
        return plain_number(given, partner is not None and partner.dtype.kind in "fc")
    if isinstance(given, list | tuple | range) or any(hasattr(given, p) for p in _ARRAY_PROTOCOLS):
        return asarray(given, device=None if partner is None else partner.device)
    return None


def _from_numpy(given: Any, dtype: _dtypes.dtype | None, device: DeviceLike) -> Array:
    import numpy

    host = numpy.asarray(given)
    own = _dtypes.dtype(host.dtype)
    if host.ndim == 0:
        return _core.full((), host.item(), own, device)
    # Converting on the way compiles nothing.
    if dtype is not None and dtype is not _dtypes.bfloat16 and _dtypes.can_cast(own, dtype):
        own = dtype
    host = numpy.ascontiguousarray(host, numpy.dtype(own.name))
    return _core.from_buffer(host.reshape(-1).view(numpy.uint8), host.shape, own, device)


def _devices_in(items: Sequence[Any]) -> Iterator[Device]:
    for item in items:
        if isinstance(item, Array):
            yield item.device
        elif isinstance(item, list | tuple):
            yield from _devices_in(item)


def _from_sequence(items: Sequence[Any], dtype: _dtypes.dtype | None, device: DeviceLike) -> Array:
    if device is None:
        devices = _devices_in(items)
        device = next(devices, None)
        if (other := next((each for each in devices if each != device), None)) is not None:
            fail(
                f"asarray: the arrays are on different devices, {device} and {other}. Move one "
                "with to_device(), or name a device with device=."
            )
    parts = [asarray(item, dtype, device=device) for item in items]
    if any(part.ndim != 0 for part in parts) or (
        any(isinstance(item, Array | TracedNumber) for item in items)
        and (len(parts) <= _MOST_JOINED_SCALARS or _core.is_tracing())
    ):
        return _core.stack(parts, 0)
    return asarray([part._item() for part in parts], _dtypes.result_type(*parts), device=device)


def _from_host(given: Any, dtype: _dtypes.dtype | None, device: DeviceLike) -> Array:
    """A copy, though perhaps not yet of `dtype`."""
    if type(given) is TracedNumber:
        return _core.full((), given.array, dtype, None)
    if _is_from_numpy(given, "generic") or hasattr(given, "__array__"):
        return _from_numpy(given, dtype, device)
    if isinstance(given, int | float | complex):
        floating = dtype is not None and dtype.kind in "fc"
        return _core.full((), plain_number(given, floating), dtype, device)
    if not isinstance(given, list | tuple | str | bytes):
        try:
            view = memoryview(given)
        except TypeError:
            given = list(given) if isinstance(given, Sequence) else given
        else:
            return _core.from_buffer(view.tobytes(), view.shape or (), view.format, device)
    if not isinstance(given, list | tuple):
        fail(f"asarray: an array cannot be made from {type(given).__name__}.", DTypeError)
    numbers = _core.from_numbers(given, dtype, device)
    return _from_sequence(given, dtype, device) if numbers is None else numbers


def asarray(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = None,
) -> Array:
    """Data on the host is copied. Another library's array on a GPU is shared, if it can be."""
    if type(a) is Array and dtype is None and device is None and not copy and not a._weak:
        return a
    is_fortran(order)
    wanted = None if dtype is None else _dtypes.dtype(dtype)
    x = source = a if isinstance(a, Array) else _exchange.share_gpu_array(a)
    if x is None and hasattr(a, "__dlpack__") and not _is_from_numpy(a, "ndarray"):
        x = _exchange.from_dlpack(a, device=Device(device), copy=True)
    if x is None:
        x = _from_host(a, wanted, device)
    if device is not None and x.device != Device(device):
        x = _core.to_device(x, Device(device))
    if x._weak or (wanted is not None and x.dtype is not wanted):
        x = _core.full(x.shape, x, wanted, None)
    if copy is False and x is not source:
        fail(f"asarray: with copy=False, {type(a).__name__} cannot become this array.")
    return _core.copy(x) if copy and x is source else x


asanyarray = asarray


def device_among(given: Iterable[ArrayLike]) -> Device | None:
    return next((each.device for each in given if isinstance(each, Array)), None)


def beside(device: Device | None, given: ArrayLike, dtype: DTypeLike = None) -> Array:
    """Host data goes to `device`. An array stays where it is."""
    return asarray(given, dtype, device=None if isinstance(given, Array) else device)


def together(given: Iterable[ArrayLike], dtype: DTypeLike = None) -> list[Array]:
    """Host data joins the first of them that is an array already."""
    items = list(given)
    device = device_among(items)
    return [beside(device, each, dtype) for each in items]


def array(
    object: ArrayLike,
    dtype: DTypeLike = None,
    *,
    copy: bool | None = True,
    order: str | None = None,
    ndmin: int = 0,
    device: DeviceLike = None,
) -> Array:
    x = asarray(object, dtype, order, device=device, copy=copy)
    return x[(None,) * (ndmin - x.ndim)] if x.ndim < ndmin else x


def copy(a: ArrayLike, order: str | None = None) -> Array:
    return asarray(a, order=order, copy=True)


def is_row_major(x: Array) -> bool:
    step = x.dtype.itemsize
    for extent, stride in zip(reversed(x.shape), reversed(x.strides), strict=True):
        if extent != 1 and stride != step:
            return x.size == 0
        step *= extent
    return True


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike = None) -> Array:
    x = array(a, dtype, copy=None, ndmin=1)
    return x if is_row_major(x) else _core.copy(x)


def astype(
    x: ArrayLike,
    /,
    dtype: DTypeLike,
    order: str | None = None,
    casting: str = "unsafe",
    *,
    copy: bool = True,
    device: DeviceLike = None,
) -> Array:
    source, wanted = asarray(x, order=order, device=device), _dtypes.dtype(dtype)
    if casting != "unsafe" and not _dtypes.can_cast(source.dtype, wanted, casting):
        fail(f"astype: {source.dtype} to {wanted} breaks the rule {casting!r}.", DTypeError)
    if source.dtype.kind == "c" and wanted.kind in "iuf":
        message = f"astype: {wanted} drops the imaginary part. To say so, take real() first."
        warnings.warn(message, ComplexWarning, stacklevel=2)
        source = _core.POINTWISE["real"][1](source)
    return _core.astype(source, wanted) if copy or source.dtype is not wanted else source


def fromiter(iter: Iterable[Any], dtype: DTypeLike, *, device: DeviceLike = None) -> Array:
    return asarray(list(iter), _dtypes.dtype(dtype), device=device)


def iscomplexobj(x: object) -> bool:
    return isinstance(x, complex) or "complex" in str(getattr(x, "dtype", ""))


def isrealobj(x: object) -> bool:
    return not iscomplexobj(x)


def isscalar(element: object) -> bool:
    if isinstance(element, Array):
        return element._scalar
    return isinstance(element, int | float | complex | str) or _is_from_numpy(element, "generic")


def shape(a: ArrayLike) -> tuple[int, ...]:
    return asarray(a).shape


def ndim(a: ArrayLike) -> int:
    return asarray(a).ndim


def size(a: ArrayLike, axis: int | None = None) -> int:
    return asarray(a).size if axis is None else asarray(a).shape[axis]
