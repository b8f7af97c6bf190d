"""The settings of the whole process, which start as those of the environment, and its log."""

import os
from collections.abc import Callable
from typing import Any

from . import _core
from ._arguments import fail
from .exceptions import DTypeError

__all__ = ["configure", "set_log_sink", "settings"]

# The numbers that `logging` has for debug, info, warning and error.
_LEVELS = (10, 20, 30, 40)
_sink: Callable[[int, str], object] | None = None


def settings() -> dict[str, Any]:
    """A copy, by name."""
    return _core.settings()


def configure(**changes: Any) -> None:
    """Changes these settings for every thread, or else none of them."""
    current = settings()
    for name, given in changes.items():
        if name not in current:
            fail(f"configure: there is no setting {name!r}. They are: {', '.join(current)}.")
        kind = type(current[name])
        value = changes[name] = (
            str(given) if isinstance(given, os.PathLike | _core.Device) else given
        )
        if name == "mpi_direct" and isinstance(value, bool):
            value = changes[name] = str(int(value))
        if type(value) is not kind or (isinstance(value, int) and abs(value) >= 2**31):
            fail(f"configure: {name} takes {kind.__name__}, not {given!r}.", DTypeError)
    _core.configure(changes)


def set_log_sink(sink: Callable[[int, str], object] | None) -> None:
    """Sends the log to `sink(level, message)`, such as a Logger's `log`; with None, to stderr.

    It is called on the main thread, soon after the line is written.
    """
    global _sink
    if sink is not None and not callable(sink):
        fail(f"set_log_sink: takes a function or None, not {type(sink).__name__}.", DTypeError)
    _sink = sink
    _core.redirect_log(sink is not None)


def deliver(level: int, message: bytes) -> None:
    if _sink is not None:
        _sink(_LEVELS[level], message.decode(errors="backslashreplace"))
