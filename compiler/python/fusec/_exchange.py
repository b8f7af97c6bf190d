"""Sharing memory with other libraries: DLPack and the CUDA array interface, both ways."""

from typing import Any

from . import _core, _dtypes
from ._arguments import DeviceLike, fail, integer
from ._core import Array, Device, Stream
from .exceptions import DTypeError, ExchangeError

__all__ = ["from_dlpack"]

_DLPACK_VERSION = (1, 0)
_DLPACK_CPU, _DLPACK_PINNED = 1, 3
# How both protocols name CUDA's default streams, and the wish not to be ordered at all.
_LEGACY_STREAM, _PER_THREAD_STREAM, _NO_STREAM = 1, 2, -1


def is_gpu(device: Device) -> bool:
    return _core.dlpack_device(device)[0] != _DLPACK_CPU


def _number_of(stream: Stream) -> int:
    return stream.handle or _LEGACY_STREAM


def _stream_numbered(number: int, device: Device) -> Stream:
    # CUDA orders the legacy stream against each thread's default stream.
    return Stream.borrow(0 if number in (_LEGACY_STREAM, _PER_THREAD_STREAM) else number, device)


def _import(x: Any, wanted: Device | None, **requests: Any) -> Array:
    home = _core.device_of_dlpack(*requests.get("dl_device", x.__dlpack_device__()))
    if wanted is not None and not is_gpu(wanted) and not is_gpu(home):
        home = wanted
    stream = _number_of(_core.current_stream(home)) if is_gpu(home) else None
    try:
        capsule = x.__dlpack__(stream=stream, max_version=_DLPACK_VERSION, **requests)
    except TypeError:
        capsule = x.__dlpack__(stream=stream, **requests)
    return _core.from_capsule(capsule, home)


def _import_copy(x: Any, wanted: Device | None) -> Array | None:
    to_host = {} if wanted is None or is_gpu(wanted) else {"dl_device": (_DLPACK_CPU, 0)}
    try:
        return _import(x, wanted, copy=True, **to_host)
    except (BufferError, TypeError):
        return None


def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> Array:
    """An array over the memory of `x`, which is any library's array, or a DLPack capsule."""
    wanted = None if device is None else Device(device)
    if isinstance(x, Array):
        shared = x[...]
    elif type(x).__name__ == "PyCapsule":
        shared = _core.from_capsule(x, None)
    elif hasattr(x, "__dlpack__"):
        try:
            shared = _import(x, wanted)
        except BufferError:
            # Its owner may be able to copy what it cannot share, or what we cannot reach.
            if copy is False or (copied := _import_copy(x, wanted)) is None:
                raise
            shared, copy = copied, None
    else:
        fail(f"from_dlpack: {type(x).__name__} has no __dlpack__. Use asarray().", DTypeError)

    if wanted is None or wanted == shared.device:
        return _core.copy(shared) if copy else shared
    if copy is False:
        fail(f"from_dlpack: moving from {shared.device} to {wanted} needs a copy.", ExchangeError)
    return _core.to_device(shared, wanted)


def dlpack_device(x: Array) -> tuple[int, int]:
    return _core.dlpack_device(x.device)


def _gpus_if_named(dl_device: tuple[int, int]) -> list[Device]:
    """Listing them starts CUDA."""
    return [] if dl_device[0] == _DLPACK_CPU else list(filter(is_gpu, _core.devices()))


def to_dlpack(
    x: Array,
    /,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    exported = x
    if dl_device is not None and tuple(dl_device) != dlpack_device(x):
        known = {_core.dlpack_device(d): d for d in (Device("cpu"), *_gpus_if_named(dl_device))}
        if (target := known.get((dl_device[0], dl_device[1]))) is None:
            fail(f"__dlpack__: cannot export to DLPack's device {dl_device}.", ExchangeError)
        if copy is False:
            fail(f"__dlpack__: moving from {x.device} to {target} needs a copy.", ExchangeError)
        exported = _core.to_device(x, target)
    elif copy:
        exported = _core.copy(x)

    number = _LEGACY_STREAM if stream is None else integer(stream)
    if number == _NO_STREAM or (stream is None and not is_gpu(exported.device)):
        consumer = _core.current_stream(exported.device)
    elif is_gpu(exported.device) and number >= 0:
        consumer = _stream_numbered(number, exported.device)
    else:
        fail(f"__dlpack__: {exported.device} has no stream {stream}. Pass None.", ExchangeError)
    versioned = max_version is not None and max_version[0] >= _DLPACK_VERSION[0]
    return _core.to_capsule(exported, consumer, versioned, exported is not x)


def cuda_array_interface(x: Array) -> dict[str, Any]:
    # Consumers ask with hasattr, and then try DLPack.
    if not is_gpu(x.device) or x.dtype is _dtypes.bfloat16:
        raise AttributeError(f"{x.dtype} on {x.device} has no __cuda_array_interface__")
    return {
        "version": 3,
        "shape": x.shape,
        "strides": x.strides,
        "typestr": f"{'|' if x.dtype.itemsize == 1 else '<'}{x.dtype.kind}{x.dtype.itemsize}",
        "data": (_core.address(x) if x.size else 0, not x._writable),
        "stream": _number_of(_core.current_stream(x.device)),
    }


def _from_cuda_array_interface(owner: object, interface: dict[str, Any]) -> Array:
    dtype = _dtypes.dtype(interface["typestr"])
    strides = interface.get("strides") or ()
    if interface.get("mask") is not None or any(stride % dtype.itemsize for stride in strides):
        fail("asarray: the array has a mask, or strides within an element.", ExchangeError)
    # The interface does not say which GPU holds the memory.
    device = _core.default_device() if is_gpu(_core.default_device()) else Device("cuda")
    stream = _core.current_stream(device)
    if interface.get("stream") is not None:
        stream.wait(_stream_numbered(interface["stream"], device))
    address, read_only = interface["data"]
    steps = [stride // dtype.itemsize for stride in strides]
    return _core.borrow(address, interface["shape"], dtype, steps, bool(read_only), stream, owner)


def share_gpu_array(given: Any) -> Array | None:
    """None unless `given` is another library's array on a GPU."""
    if hasattr(given, "__dlpack_device__"):
        on_host = given.__dlpack_device__()[0] in (_DLPACK_CPU, _DLPACK_PINNED)
        return None if on_host else from_dlpack(given)
    interface = getattr(given, "__cuda_array_interface__", None)
    return None if interface is None else _from_cuda_array_interface(given, interface)


def read_only(x: Array) -> Array:
    """The same memory, as an array that refuses writes."""
    steps = [stride // x.dtype.itemsize for stride in x.strides]
    stream = _core.current_stream(x.device)
    return _core.borrow(_core.address(x), x.shape, x.dtype, steps, True, stream, x)
