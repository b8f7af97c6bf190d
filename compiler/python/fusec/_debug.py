"""Seeing what runs. Each of these is a `with` block, for the thread that opens it.

They see work as it is enqueued, so evaluate lazy arrays within the block.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

from . import _core

__all__ = ["count_transfers", "debug", "no_transfers", "profiler_range", "timed_region"]

_T = TypeVar("_T")


@contextmanager
def _scope(enter: Callable[[], _T]) -> Iterator[_T]:
    findings = enter()
    try:
        yield findings
    finally:
        _core.leave_scope()


def debug(enabled: bool = True, *, stop_at_nan: bool = False) -> AbstractContextManager[None]:
    """Kernels keep their lines and check their indices, and each launch is awaited.

    With `stop_at_nan`, a kernel that writes a NaN where there was none is an error.
    """
    return _scope(lambda: _core.enter_debug(bool(enabled), bool(stop_at_nan)))


def profiler_range(name: str) -> AbstractContextManager[None]:
    """An NVTX range, which Nsight shows beside those of programs and kernels."""
    return _scope(lambda: _core.enter_profiler_range(str(name)))


def timed_region(name: str = "timed region") -> AbstractContextManager[_core.TimedRegion]:
    """Waits at its end. Its `seconds` are then the device's time for the current stream's work."""
    return _scope(lambda: _core.enter_timed_region(str(name)))


def count_transfers() -> AbstractContextManager[_core.Transfers]:
    """At its end it has the `transfers` between the host and any device, and their `summary`."""
    return _scope(_core.enter_transfers)


def no_transfers() -> AbstractContextManager[None]:
    """Makes a copy between the host and any device an error, at the line that would cause it."""
    return _scope(_core.enter_no_transfers)
