"""Arrays in files: .npy, .npz and safetensors. A failed write leaves any earlier file whole."""

import os
from collections.abc import Mapping
from typing import Any, Self

from . import _core
from ._arguments import ArrayLike, DeviceLike, fail
from ._convert import asarray
from ._core import ArchiveFormat, Array
from .exceptions import DTypeError

__all__ = ["load", "save", "save_safetensors", "savez", "savez_compressed"]

Path = str | bytes | os.PathLike[str]


class NamedArrays(dict[str, Array]):
    """A dict that also does what programs ask of NumPy's NpzFile. It holds no file open."""

    @property
    def files(self) -> list[str]:
        return list(self)

    def close(self) -> None:
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass


def _path(file: Path, suffix: str = "") -> str:
    if not isinstance(file, str | bytes | os.PathLike):
        fail(f"takes the path of a file, not {type(file).__name__}.", DTypeError)
    return os.fsdecode(file).removesuffix(suffix) + suffix


def load(file: Path, *, device: DeviceLike = None) -> Any:
    """The array of a .npy file, or a dict of those of an .npz or a safetensors file."""
    loaded = _core.load(_path(file), device)
    if isinstance(loaded, Array):
        return loaded
    return NamedArrays((name.decode(errors="backslashreplace"), array) for name, array in loaded)


def save(file: Path, arr: ArrayLike) -> None:
    """Writes a .npy file, and adds that suffix if it is missing."""
    _core.save(_path(file, ".npy"), asarray(arr))


def _named(unnamed: tuple[ArrayLike, ...], named: dict[str, ArrayLike]) -> dict[str, ArrayLike]:
    numbered = {f"arr_{number}": array for number, array in enumerate(unnamed)}
    if taken := numbered.keys() & named.keys():
        fail(f"the name {min(taken)} is that of an array which was given without one.")
    return named | numbered


def savez(file: Path, *args: ArrayLike, **kwds: ArrayLike) -> None:
    """Writes an .npz file, and adds that suffix if it is missing. `args` are arr_0, arr_1, ..."""
    _core.save_archive(_path(file, ".npz"), _named(args, kwds), ArchiveFormat.npz)


def savez_compressed(file: Path, *args: ArrayLike, **kwds: ArrayLike) -> None:
    _core.save_archive(_path(file, ".npz"), _named(args, kwds), ArchiveFormat.compressed_npz)


def save_safetensors(file: Path, arrays: Mapping[str, ArrayLike]) -> None:
    if not isinstance(arrays, Mapping) or not all(isinstance(name, str) for name in arrays):
        fail("save_safetensors: takes a path, and then a dict from names to arrays.", DTypeError)
    _core.save_archive(_path(file), dict(arrays), ArchiveFormat.safetensors)
