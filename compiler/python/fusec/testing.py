"""For tests of your own kernels.

An input is a Spec, which stands for seeded elements (floats from -1 to 1, integers from 0 to 99),
an array, which is copied, or a number. By default, floats agree within 256 times their epsilon, or
4 times for 16 bits, and NaN agrees with NaN. A disagreement is an AssertionError.
"""

import os
from collections.abc import Callable, Iterable
from typing import Any, Unpack

from . import _core
from ._arguments import DeviceLike, DTypeLike
from ._core import Array, Device, Geometry
from ._evaluation import arrays_in
from ._kernels import CudaKernel, Options, options_of

__all__ = ["assert_devices_agree", "assert_twin_agrees", "elementwise"]


def assert_devices_agree(
    function: Callable[..., Any],
    inputs: Iterable[Any],
    first: DeviceLike,
    second: DeviceLike,
    *,
    seed: int = 0,
    rtol: float | None = None,
    atol: float | None = None,
) -> None:
    """Calls `function` on each device, and compares the arrays that it returns or writes."""

    def call(*arguments: Any) -> list[Array]:
        return list(arrays_in(function(*arguments)))

    _core.assert_devices_agree(call, list(inputs), Device(first), Device(second), seed, rtol, atol)


def assert_twin_agrees(
    kernel: CudaKernel, geometry: Geometry, inputs: Iterable[Any], **agreement: Any
) -> None:
    """The same for the kernel on `cuda` and its twin on `cpu`."""
    assert_devices_agree(
        lambda *given: kernel(geometry, *given), inputs, "cuda", "cpu", **agreement
    )


def elementwise(
    source: str,
    function: str,
    dtype: DTypeLike,
    include_dirs: Iterable[str | os.PathLike[str]] = (),
    **options: Unpack[Options],
) -> Callable[..., Array]:
    """Applies a `__device__` function or template of `source` to the elements of some arrays.

    They broadcast, and the result has `dtype`.
    """
    return _core.elementwise(source, function, dtype, options_of(include_dirs, options))


def __dir__() -> list[str]:
    return __all__
