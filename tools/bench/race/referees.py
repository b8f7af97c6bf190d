"""A referee makes the inputs, and checks results against the same program run in float64.

PyTorch referees the GPU, where data enters and leaves through DLPack. NumPy referees the host.
"""
# mypy: disable-error-code="import-not-found"

import os
import re
import statistics
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy
from engines import numpy_namespace, torch_namespace, torch_wait
from registry import Array, Arrays, Input, Namespace, Program, Workload

TOLERANCES = {"bfloat16": 1e-2, "float32": 1e-4, "float64": 1e-10}


class WrongResult(Exception):
    pass


def as_tuple(results: Array | Arrays) -> Arrays:
    return tuple(results) if isinstance(results, tuple | list) else (results,)


def dtype_name(array: Array) -> str:
    return str(array.dtype).removeprefix("torch.")


def seconds_per_call(
    wait: Callable[[Any], object], function: Program, arrays: Sequence[Array], calls: int
) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        results = function(*arrays)
    wait(results)
    return (time.perf_counter() - start) / calls


class Referee(ABC):
    @abstractmethod
    def machine(self) -> dict[str, Any]:
        """What each row of results records about the hardware."""

    @abstractmethod
    def inputs(self, specs: Sequence[Input]) -> list[Array]:
        """Fresh random arrays, ready to be read."""

    @abstractmethod
    def adopt(self, result: Array) -> Array:
        """An engine's result, or a number, as one of the referee's arrays."""

    @abstractmethod
    def namespace(self, float32: str) -> Namespace:
        """The referee's own `xp`, in which "float32" means the dtype given."""

    @abstractmethod
    def release(self) -> None:
        """Returns cached memory, which the next engine or workload may need."""

    def check(self, workload: Workload, inputs: Sequence[Array], results: Arrays) -> None:
        """Raises unless the results are right, overall and in every element."""
        wide = self.namespace("float64")

        def widen(array: Array) -> Array:
            return wide.astype(array, wide.float32) if dtype_name(array) in TOLERANCES else array

        dtypes = list(
            map(dtype_name, as_tuple(workload.program(self.namespace("float32"), *inputs)))
        )
        if workload.expected is None:
            references = as_tuple(workload.program(wide, *map(widen, inputs)))
        else:
            references = (self.adopt(workload.expected),)
        for got, want, dtype in zip(results, references, dtypes, strict=True):
            if got.shape != want.shape or dtype_name(got) != dtype:
                raise WrongResult(
                    f"{dtype_name(got)} {tuple(got.shape)}, expected {dtype} {tuple(want.shape)}"
                )
            if dtype in TOLERANCES:
                miss, typical = abs(widen(got) - want), (want * want).mean() ** 0.5
                overall = (miss * miss).mean() ** 0.5 / typical
                worst = (miss / (abs(want) + typical)).max()
                error = float(numpy.maximum(float(overall), float(worst) / 5))
            else:
                error = float(wide.astype(got != want, wide.float32).mean())
            if not error <= (workload.tolerance or TOLERANCES.get(dtype, 0)):
                raise WrongResult(f"error {error:.2g}")


class TorchReferee(Referee):
    def __init__(self) -> None:
        import torch

        self.torch = torch
        self.wait = torch_wait()
        self.device = "cuda" if torch.cuda.is_available() else "cpu"

    def machine(self) -> dict[str, Any]:
        if self.device == "cpu":
            return {}
        return {"device": self.torch.cuda.get_device_name(), "copy": self.copy_bandwidth()}

    def copy_bandwidth(self) -> float:
        """Bytes read plus bytes written per second by a 1 GiB device copy."""
        source = self.torch.randn(2**28, device=self.device)
        pair = (self.torch.empty_like(source), source)
        times = [seconds_per_call(self.wait, self.torch.Tensor.copy_, pair, 20) for _ in range(5)]
        return 2 * int(source.nbytes) / statistics.median(times)

    def inputs(self, specs: Sequence[Input]) -> list[Array]:
        tensors = list(map(self._random, specs))
        self.wait(None)
        return tensors

    def _random(self, spec: Input) -> Array:
        dtype = getattr(self.torch, spec.dtype)
        tensor = self.torch.empty(spec.shape, dtype=dtype, device=self.device)
        if spec.between is None:
            return tensor.normal_()
        fill = tensor.uniform_ if dtype.is_floating_point else tensor.random_
        return fill(*spec.between)

    def adopt(self, result: Array) -> Array:
        if isinstance(result, float):
            return self.torch.tensor(result, device=self.device)
        return self.torch.from_dlpack(result)

    def namespace(self, float32: str) -> Namespace:
        return torch_namespace(float32)

    def release(self) -> None:
        self.torch.cuda.empty_cache()


class NumpyReferee(Referee):
    def __init__(self, seed: int | None = None) -> None:
        self.random = numpy.random.default_rng(seed)

    def machine(self) -> dict[str, Any]:
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        return {"device": f"{model[1] if model else 'CPU'}, {len(os.sched_getaffinity(0))} cores"}

    def inputs(self, specs: Sequence[Input]) -> list[Array]:
        return [self._random(spec).astype(spec.dtype) for spec in specs]

    def _random(self, spec: Input) -> Array:
        if spec.between is None:
            return self.random.standard_normal(spec.shape)
        return self.random.uniform(*spec.between, spec.shape)

    def adopt(self, result: Array) -> Array:
        return numpy.asarray(result)

    def namespace(self, float32: str) -> Namespace:
        return numpy_namespace(float32)

    def release(self) -> None:
        """NumPy keeps no large blocks."""
