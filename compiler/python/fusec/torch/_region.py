"""Compiling a recipe for the tensors of a call, and running it on PyTorch's memory and stream."""

import functools
import operator
import time
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from .. import _core
from .._core import Device, Program
from .._jit import Jit
from ..exceptions import Error
from ._layouts import DTYPES, MOST_SIZES, Layout, Sizes
from ._memory import allocator_for, copied, current_stream, is_aligned, restride
from ._recipe import Recipe
from ._report import GraphReport

# Kernels load 16 bytes at a time where an address allows it.
_LOW_BITS = 15


def _device_for(device: torch.device) -> Device:
    if device.type == "cuda":
        return Device(f"cuda:{device.index}")
    # `sim` and `reference` work on the host's memory too.
    default = _core.default_device()
    return Device("cpu") if default.name.startswith("cuda") else default


class _Variant(NamedTuple):
    launcher: _core.Launcher
    results: list[Layout]
    temporary_bytes: int


class Region:
    def __init__(self, recipe: Recipe, device: torch.device, report: GraphReport) -> None:
        self.name = f"{report.kind}_region_{len(report.programs)}"
        self._recipe = recipe
        self._device = device
        self._report = report
        self._variants: dict[Any, _Variant] = {}
        self._has_failed = False
        report.programs[self.name] = None

    def __call__(self, sizes: Sizes, *tensors: torch.Tensor) -> list[torch.Tensor]:
        device = self._device
        given = tensors
        if self._recipe.draws:
            # Drawn on the device, it follows manual_seed, a restored state and a CUDA graph.
            given += (torch.randint(2**63 - 1, (), device=device),)
        memory = [tensor.data_ptr() for tensor in given]
        key = (sizes, *[tensor.stride() for tensor in tensors])
        if functools.reduce(operator.or_, memory, 0) & _LOW_BITS:
            if not all(map(is_aligned, tensors)):
                return self._run_misaligned(sizes, tensors)
            key += tuple(address & _LOW_BITS for address in memory)
        variant = self._variants.get(key) or self._add_variant(key, sizes, given)
        if variant is None:
            return self._run_eagerly(sizes, tensors)

        allocate = allocator_for(device)
        results = [allocate(shape, strides, dtype) for dtype, shape, strides in variant.results]
        memory += [result.data_ptr() for result in results]
        if variant.temporary_bytes:
            temporaries = allocate((variant.temporary_bytes,), (1,), torch.uint8)
            memory.append(temporaries.data_ptr())
        else:
            memory.append(0)
        variant.launcher.run(memory, current_stream(device))
        return results

    def _add_variant(
        self, key: Any, sizes: Sizes, tensors: Sequence[torch.Tensor]
    ) -> _Variant | None:
        if self._has_failed:
            return None
        start = time.perf_counter()
        try:
            device = _device_for(self._device)
            program = self._compile(device, sizes, tensors)
            launcher = _core.Launcher(program, device)
        except Error as error:
            self._give_up(error)
            return None
        finally:
            self._report.compile_seconds += time.perf_counter() - start
        self._report.programs[self.name] = program
        if len(self._variants) >= MOST_SIZES:
            self._variants.pop(next(iter(self._variants)), None)
        layouts = self._recipe.result_layouts(sizes)
        variant = self._variants[key] = _Variant(launcher, layouts, program.temporary_bytes)
        return variant

    def _compile(self, device: Device, sizes: Sizes, tensors: Sequence[torch.Tensor]) -> Program:
        stream = _core.Stream.borrow(current_stream(self._device), device)

        def stand_in(x: torch.Tensor) -> Any:
            if x.numel() == 0:
                return _core.Spec(x.shape, DTYPES[x.dtype])
            return _core.borrow(
                x.data_ptr(), x.shape, DTYPES[x.dtype], x.stride(), False, stream, x
            )

        def trace(*arrays: _core.Array) -> list[_core.Array]:
            return self._recipe.trace(sizes, *arrays)

        trace.__name__ = self.name
        return Jit(trace).compile(*map(stand_in, tensors), arch=device.name)

    def _give_up(self, error: Error) -> None:
        if not _core.settings()["fallback"]:
            raise error
        self._has_failed = True
        self._report.give_up(self.name, f"its region did not compile: {error}")
        message = f"fusec: {self.name} runs in eager PyTorch, as it did not compile: {error}"
        warnings.warn(message, RuntimeWarning, stacklevel=1)

    def _run_misaligned(self, sizes: Sizes, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        """Weights that are mapped from a file may lie at any address."""
        if self._recipe.writes:
            return self._run_eagerly(sizes, tensors)
        return self(sizes, *(x if is_aligned(x) else copied(x, x.stride()) for x in tensors))

    def _run_eagerly(self, sizes: Sizes, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        results = self._recipe.run_eagerly(sizes, tensors)
        layouts = self._recipe.result_layouts(sizes)
        return [restride(x, layout.strides) for x, layout in zip(results, layouts, strict=True)]
