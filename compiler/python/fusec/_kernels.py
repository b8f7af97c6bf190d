"""Kernels in CUDA C++ or PTX, on fusec's arrays, streams and cache."""

import numbers
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeAlias, TypedDict, Unpack

from . import _core, _exchange
from ._arguments import DeviceLike, Integers, fail, integer, integers
from ._convert import asarray
from ._core import Array, Device, Geometry
from ._traced import TracedNumber
from .exceptions import DTypeError

__all__ = ["Catalog", "CudaKernel", "CudaStruct", "Mirror", "by_groups", "by_range"]

_Path: TypeAlias = str | os.PathLike[str]


def by_range(range: Integers, group: Integers | None = None, *, shared_bytes: int = 0) -> Geometry:
    """A thread for each point, along x, y and z. The last groups may have threads to spare."""
    size = None if group is None else integers(group)
    return _core.geometry(integers(range), False, size, integer(shared_bytes))


def by_groups(groups: Integers, group: Integers, *, shared_bytes: int = 0) -> Geometry:
    """CUDA's grid and block."""
    return _core.geometry(integers(groups), True, integers(group), integer(shared_bytes))


class CudaStruct(_core.CudaStruct):
    """A struct that is passed by value: `CudaStruct("Cloud", "const float *mass; int count;")`.

    Name it in a kernel's `structs`, which declares it, and call it to make a value.
    """

    def __call__(self, *values: Any, **named: Any) -> "_StructValue":
        rest = self.field_names[len(values) :]
        if len(values) > len(self.field_names) or set(rest) != set(named):
            fail(f"the struct takes one value for each of {self.field_names}.", DTypeError)
        return _StructValue(self, (*values, *(named[name] for name in rest)))


@dataclass
class _StructValue:
    type: CudaStruct
    values: tuple[Any, ...]


def interpret_argument(given: Any) -> Any:
    """For the C++ module: bytes, a struct and its values, what expands it, or an operand."""
    numpy = sys.modules.get("numpy")
    if isinstance(given, _StructValue):
        return given.type, given.values
    if hasattr(given, "__kernel_arguments__"):
        return lambda device: list(given.__kernel_arguments__(device))
    if numpy and isinstance(given, numpy.generic):
        return given.tobytes() if isinstance(given, numpy.void) else given.item()
    if isinstance(given, bytes | numbers.Number | TracedNumber):
        return given
    if (shared := _exchange.share_gpu_array(given)) is None:
        fail(
            f"a kernel cannot take a {type(given).__name__}, and nothing is copied unasked. Pass "
            "an array from fusec.asarray(), or a Mirror.",
            DTypeError,
        )
    return shared


def _as_cpp(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, str | numbers.Real) else _core.cuda_type(value)


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | int | os.PathLike | CudaStruct) else list(given)


class Options(TypedDict, total=False):
    defines: Mapping[str, Any]
    flags: Iterable[str]
    structs: Iterable[CudaStruct]
    writes: Iterable[str | int] | None
    path: _Path


def options_of(include_dirs: Iterable[_Path], options: Options) -> _core.CudaOptions:
    if unknown := set(options) - set(Options.__annotations__):
        fail(f"there is no option {unknown.pop()!r}.", DTypeError)
    writes = options.get("writes")
    return _core.CudaOptions(
        [os.fsdecode(folder) for folder in _listed(include_dirs)],
        {macro: _as_cpp(value) for macro, value in options.get("defines", {}).items()},
        _listed(options.get("flags", ())),
        _listed(options.get("structs", ())),
        None if writes is None else list(map(str, _listed(writes))),
        os.fsdecode(options.get("path", "kernel.cu")),
    )


class CudaKernel:
    """The kernel `name` of `source`, which is CUDA C++ or PTX. It is compiled at first need.

    On a device that is no GPU, `twin` is called with the arguments. Without one that is an error,
    unless `copies` lets the arrays be copied to the GPU and back. The other options are
    `defines`, NVRTC's `flags`, the `structs` to declare, the parameters that it `writes` (by
    default, all that are not const), and the `path` that messages name.
    """

    def __init__(
        self,
        source: str | bytes,
        name: str,
        include_dirs: Iterable[_Path] = (),
        *,
        twin: Callable[..., object] | None = None,
        copies: bool = False,
        **options: Unpack[Options],
    ) -> None:
        if not isinstance(source, str | bytes) or not isinstance(name, str):
            fail(
                "CudaKernel takes the source's text and a name. For a file, use load().", DTypeError
            )
        text = source.encode() if isinstance(source, str) else source
        self._kernel = _core.CudaKernel(text, name, options_of(include_dirs, options))
        self.twin, self.copies = twin, copies

    @classmethod
    def load(
        cls, path: _Path, name: str, include_dirs: Iterable[_Path] = (), **options: Any
    ) -> Self:
        try:
            source = Path(path).read_bytes()
        except OSError as error:
            fail(f"cannot read {path}: {error.strerror}.")
        return cls(source, name, include_dirs, path=path, **options)

    @classmethod
    def _around(
        cls, kernel: _core.CudaKernel, twin: Callable[..., object] | None, copies: bool
    ) -> Self:
        self = cls.__new__(cls)
        self._kernel, self.twin, self.copies = kernel, twin, copies
        return self

    @property
    def name(self) -> str:
        return self._kernel.name

    @property
    def parameters(self) -> list[str]:
        """As in "x: const float32 *"."""
        return self._kernel.parameters()

    def compile(self, arch: str = "sm_90") -> str:
        """The PTX. This needs no GPU."""
        return self._kernel.compile(str(arch))

    def variant(self, *template_arguments: Any, **defines: Any) -> Self:
        """The kernel for these dtypes, numbers or C++ texts, and macros. Each is compiled once."""
        macros = {macro: _as_cpp(value) for macro, value in defines.items()}
        chosen = self._kernel.variant(list(map(_as_cpp, template_arguments)), macros)
        return self._around(chosen, self.twin, self.copies)

    def __call__(self, geometry: Geometry, *arguments: Any) -> None:
        """Enqueues it on the device of the arrays, which it uses in place.

        An object with `__kernel_arguments__(device)` stands for the arguments that this gives.
        """
        if not isinstance(geometry, Geometry):
            fail(f"{self.name}: the first argument is by_range(...) or by_groups(...).", DTypeError)
        self._kernel.launch(geometry, arguments, self.twin, bool(self.copies))

    def __repr__(self) -> str:
        return f"<CudaKernel {self.name}>"


class Catalog(Mapping[str, CudaKernel]):
    """Every kernel of a .cu or .ptx file, or of all those in a folder and below it, by name."""

    def __init__(
        self, path: _Path, /, include_dirs: Iterable[_Path] = (), **options: Unpack[Options]
    ) -> None:
        self._catalog = _core.Catalog(os.fsdecode(path), options_of(include_dirs, options))
        self._kernels = {
            name: CudaKernel._around(self._catalog.at(name), None, False)
            for name in self._catalog.names()
        }

    def compile(self, arch: str | None = None) -> str:
        """Compiles all but the templates, in parallel, and gives a line for each kernel."""
        return self._catalog.compile(arch or "")

    def __getitem__(self, name: str) -> CudaKernel:
        if name not in self._kernels:
            raise KeyError(f"there is no kernel {name!r}. The kernels are: {', '.join(self)}.")
        return self._kernels[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._kernels)

    def __len__(self) -> int:
        return len(self._kernels)


class Mirror:
    """A device's copy of a contiguous NumPy array, or other buffer, that someone else owns.

    Once it is made, nothing moves unless it is asked to. As an argument of a kernel, it is `array`.
    """

    def __init__(self, host: Any, device: DeviceLike = None) -> None:
        try:
            self._memory = memoryview(host)
        except (TypeError, ValueError):
            fail(f"Mirror takes memory on the host, not a {type(host).__name__}.", DTypeError)
        self.host, self.array = host, asarray(host, device=device, copy=True)
        if not self._memory.c_contiguous or self._memory.format[0] in ">!":
            fail("Mirror takes contiguous memory in the machine's byte order.")

    def upload(self) -> None:
        _core.upload(self.array, self._memory)

    def download(self) -> None:
        """Waits for the device."""
        if self._memory.readonly:
            fail("the mirrored memory is read-only.")
        _core.to_buffer(self.array, self._memory, self.array.dtype)

    def __kernel_arguments__(self, device: Device) -> tuple[Array]:
        return (self.array,)
