"""What a workload is, how one is declared, and the sizes at which the host runs it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

# Each engine has its own.
Array: TypeAlias = Any
Namespace: TypeAlias = Any
Arrays: TypeAlias = tuple[Array, ...]
Program: TypeAlias = Callable[..., Array | Arrays]

HOST_ELEMENTS = 2**24


@dataclass(frozen=True)
class Input:
    shape: tuple[int, ...]
    dtype: str = "float32"
    between: tuple[float, float] | None = None  # None: standard normal


@dataclass(frozen=True)
class Workload:
    family: str
    program: Program
    inputs: tuple[Input, ...]
    tolerance: float | None  # None: by the result's dtype
    expected: float | None  # for a program that draws random numbers
    on_host: tuple[Input, ...] | None  # for a program whose intermediates dwarf its inputs

    def reduced(self, elements: int = HOST_ELEMENTS) -> "Workload":
        """The same program at a size for the host, with float32 for bfloat16.

        The leading extent of the largest input is halved, and with it every extent that equals
        it, until that input has at most `elements`. The latency family is already that small.
        """
        inputs = self.on_host or self.inputs
        largest = max((given.shape for given in inputs), key=math.prod)
        full = extent = largest[0]

        def scaled(shape: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(extent if n == full else n for n in shape)

        while extent > 1 and math.prod(scaled(largest)) > elements:
            extent //= 2
        smaller = tuple(
            Input(scaled(given.shape), given.dtype.replace("bfloat16", "float32"), given.between)
            for given in inputs
        )
        return replace(self, inputs=smaller, on_host=None)


WORKLOADS: dict[str, Workload] = {}


def workload(
    family: str,
    *inputs: Input,
    name: str | None = None,
    tolerance: float | None = None,
    expected: float | None = None,
    on_host: tuple[Input, ...] | None = None,
) -> Callable[[Program], Program]:
    def register(program: Program) -> Program:
        entry = Workload(family, program, inputs, tolerance, expected, on_host)
        WORKLOADS[name or program.__name__] = entry
        return program

    return register


def f32(*shape: int, between: tuple[float, float] | None = None) -> Input:
    return Input(shape, "float32", between)


def f64(*shape: int, between: tuple[float, float] | None = None) -> Input:
    return Input(shape, "float64", between)


def bf16(*shape: int) -> Input:
    return Input(shape, "bfloat16")
