"""Arrays that are shared out among the ranks of an MPI job.

Every rank must make the same calls on them. `comm` is a communicator of mpi4py's, and by default
that of all ranks. If the application has not started MPI, the first call that takes one does.
"""

import contextlib
import functools
import os
import sys
from types import TracebackType
from typing import Any, NamedTuple

from . import _core
from ._arguments import ArrayLike, fail
from ._convert import asarray
from ._core import Array, Device
from .exceptions import DTypeError, Error

__all__ = [
    "Shard",
    "Traffic",
    "bind_device",
    "from_local",
    "gather",
    "local",
    "local_rank",
    "rank",
    "ready",
    "require_device_pointers",
    "shard",
    "shard_of",
    "size",
    "takes_device_pointers",
    "traffic",
]


class Shard(NamedTuple):
    """A rank's rows of a sharded array: those from `begin` up to `end` along `axis`."""

    axis: int
    begin: int
    end: int


class Traffic(NamedTuple):
    """What this process has done for sharded arrays. `messages` and `bytes` are those it sent."""

    exchanges: int
    messages: int
    bytes: int
    staged_bytes: int
    all_reduces: int
    checks: int


@functools.cache
def _end_job_on_errors() -> None:
    """A rank that only exited would leave the others waiting for it."""
    earlier, process = sys.excepthook, os.getpid()

    def hook(kind: type[BaseException], error: BaseException, frames: TracebackType | None) -> None:
        try:
            earlier(kind, error, frames)
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            if os.getpid() == process:
                _core.mpi_abandon(f"{kind.__name__}: {error}")

    sys.excepthook = hook


def _handle(comm: Any) -> int | None:
    _end_job_on_errors()
    if comm is None:
        return None
    if not hasattr(comm, "Get_rank") or not hasattr(comm, "Barrier"):
        fail(f"comm must be a communicator of mpi4py's, not {type(comm).__name__}.", DTypeError)
    return int(comm.py2f())


def shard(x: ArrayLike, comm: Any = None) -> Array:
    """`x`, which is the same on every rank, split along its first axis.

    Like any op it is lazy, so a rank computes only its own rows of what `zeros`, `arange` or a
    random draw gives.
    """
    return _core.mpi_shard(asarray(x), _handle(comm))


def from_local(part: ArrayLike, comm: Any = None) -> Array:
    """The ranks' parts, joined in order along the first axis. They may have any number of rows."""
    return _core.mpi_from_local(asarray(part), _handle(comm))


def gather(x: ArrayLike) -> Array:
    """The whole array, on every rank. It is evaluated at once, so one rank alone may use it."""
    return _core.mpi_gather(asarray(x))


def local(x: Array) -> Array:
    """A copy of this rank's rows, as an ordinary array. Every rank must call it."""
    return _core.mpi_local(asarray(x))


def shard_of(x: Array) -> Shard | None:
    """None if it is not sharded. It evaluates nothing."""
    found = _core.mpi_shard_of(asarray(x))
    return None if found is None else Shard(*found)


def ready(x: Array) -> Array:
    """`x`, a contiguous array that is not sharded, once mpi4py may read or write it."""
    if not isinstance(x, Array):
        fail(f"ready: takes an array of fusec's, not {type(x).__name__}.", DTypeError)
    _core.mpi_ready(x)
    return x


def rank(comm: Any = None) -> int:
    return _core.mpi_ranks(_handle(comm))[0]


def size(comm: Any = None) -> int:
    return _core.mpi_ranks(_handle(comm))[1]


def takes_device_pointers(comm: Any = None) -> bool:
    """Whether MPI can send from a GPU's memory, on every rank."""
    return _core.mpi_ranks(_handle(comm))[2]


def require_device_pointers(comm: Any = None) -> None:
    """Raises on every rank if it cannot."""
    _core.mpi_require_device_pointers(_handle(comm))


def local_rank() -> int | None:
    """This process's number among those of the job on its machine; None if no launcher gave one."""
    return _core.local_rank()


def bind_device() -> Device:
    """If the default device is a GPU, makes it this rank's. Returns the default device."""
    return _core.bind_device()


def traffic() -> Traffic:
    return Traffic(*_core.mpi_traffic())


# A rank may fail before its first call. A malformed variable is for `local_rank` to report.
with contextlib.suppress(Error):
    if local_rank() is not None:
        _end_job_on_errors()


def __dir__() -> list[str]:
    return __all__
