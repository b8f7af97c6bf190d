"""Arrays in files: .npy, .npz and safetensors. A failed write leaves any earlier file whole."""

import os
from collections.abc import Mapping
from typing import Any, Self

from . import _core
from ._arguments import ArrayLike, DeviceLike, fail, unsupported
from ._convert import asarray
from ._core import ArchiveFormat, Array
from .exceptions import DTypeError, MissingFileError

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


def path_of(file: Path, suffix: bytes = b"") -> bytes:
    if not isinstance(file, str | bytes | os.PathLike):
        fail(f"takes the path of a file, not {type(file).__name__}.", DTypeError)
    return os.fsencode(file).removesuffix(suffix) + suffix


def path_to_read(file: Path) -> bytes:
    path = path_of(file)
    try:
        os.stat(path)
    except FileNotFoundError as missing:
        fail(f"cannot read {os.fsdecode(path)}: {missing.strerror}", MissingFileError)
    except (OSError, ValueError):
        pass  # Reading it says why.
    return path


def load(
    file: Path,
    mmap_mode: str | None = None,
    allow_pickle: bool = False,
    *,
    device: DeviceLike = None,
) -> Any:
    """The array of a .npy file, or a dict of those of an .npz or a safetensors file.

    It is always read whole, and never holds a pickle.
    """
    if mmap_mode not in (None, "r", "c"):
        unsupported(f"load with mmap_mode={mmap_mode!r}")
    loaded = _core.load(path_to_read(file), device)
    if isinstance(loaded, Array):
        return loaded
    return NamedArrays((name.decode(errors="backslashreplace"), array) for name, array in loaded)


def save(file: Path, arr: ArrayLike, allow_pickle: bool = True) -> None:
    """Writes a .npy file, and adds that suffix if it is missing."""
    _core.save(path_of(file, b".npy"), asarray(arr))


def _named(unnamed: tuple[ArrayLike, ...], named: dict[str, ArrayLike]) -> dict[str, ArrayLike]:
    numbered = {f"arr_{number}": array for number, array in enumerate(unnamed)}
    if taken := numbered.keys() & named.keys():
        fail(f"the name {min(taken)} is that of an array which was given without one.")
    return named | numbered


def savez(file: Path, *args: ArrayLike, allow_pickle: bool = True, **kwds: ArrayLike) -> None:
    """Writes an .npz file, and adds that suffix if it is missing. `args` are arr_0, arr_1, ..."""
    _core.save_archive(path_of(file, b".npz"), _named(args, kwds), ArchiveFormat.npz)


def savez_compressed(
    file: Path, *args: ArrayLike, allow_pickle: bool = True, **kwds: ArrayLike
) -> None:
    _core.save_archive(path_of(file, b".npz"), _named(args, kwds), ArchiveFormat.compressed_npz)


def save_safetensors(file: Path, arrays: Mapping[str, ArrayLike]) -> None:
    if not isinstance(arrays, Mapping) or not all(isinstance(name, str) for name in arrays):
        fail("save_safetensors: takes a path, and then a dict from names to arrays.", DTypeError)
    _core.save_archive(path_of(file), dict(arrays), ArchiveFormat.safetensors)
