"""The sweep's cases: their shapes, their programs, the bytes that they must move, their answers."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy
from numpy.typing import NDArray

import fusec

Values: TypeAlias = NDArray[numpy.float64]

AXES = {"broadcast": (0, 1), "transpose": (0,), "sum": (0, 1), "argmax": (0, 1), "softmax": (0, 1)}
ITEMSIZES = {"bfloat16": 2, "float32": 4, "float64": 8}
KINDS = ("power", "one-off", "prime")

# Of a result, and of a sum beside the sum of its terms' magnitudes.
TOLERANCES = {"bfloat16": (1e-2, 1e-6), "float32": (1e-4, 1e-6), "float64": (1e-10, 1e-13)}
# The shared memory of sm_90's largest cluster.
ON_CHIP_BYTES = 16 * 227 * 1024
SECTOR_BYTES = 32


def prime_at_most(n: int) -> int:
    return next(p for p in range(n, 1, -1) if all(p % d for d in range(2, math.isqrt(p) + 1)))


def shape_of(kind: str, rows_log2: int, total_log2: int) -> tuple[int, int]:
    """Near 2^rows_log2 by the rest. No shape has more than 1.5 times the total."""
    short_log2 = min(rows_log2, total_log2 - rows_log2)
    short, long = 1 << short_log2, 1 << (total_log2 - short_log2)
    if kind == "one-off":
        short, long = short + 1, long - 1
    elif kind == "prime":
        short = prime_at_most(short * 7 // 4)
        long = prime_at_most((1 << total_log2) // short)
    return (short, long) if short_log2 == rows_log2 else (long, short)


@dataclass(frozen=True)
class Case:
    op: str
    axis: int  # reduced, or broadcast along
    dtype: str
    kind: str
    ratio_log2: int  # of columns to rows, before the kind of size moves them
    shape: tuple[int, int]

    def input_shapes(self) -> list[tuple[int, int]]:
        rows, columns = self.shape
        vector = (1, columns) if self.axis == 0 else (rows, 1)
        return [self.shape, vector] if self.op == "broadcast" else [self.shape]

    def program(self) -> Callable[..., Any]:
        def softmax(x: fusec.Array) -> fusec.Array:
            y = x.astype(fusec.promote_types(x.dtype, fusec.float32))
            e = fusec.exp(y - y.max(self.axis, keepdims=True))
            return fusec.astype(e / e.sum(self.axis, keepdims=True), x.dtype)

        programs: dict[str, Callable[..., Any]] = {
            "broadcast": lambda x, vector: x + vector,
            "transpose": lambda x: x.T.copy(),
            "sum": lambda x: x.sum(self.axis),
            "argmax": lambda x: x.argmax(self.axis),
            "softmax": softmax,
        }
        return programs[self.op]

    def bytes_read(self) -> int:
        """Each input once; twice for a softmax whose row cannot stay on the chip.

        A column is read in a strip that is one sector wide, so that strip is what has to stay.
        """
        itemsize = ITEMSIZES[self.dtype]
        held = self.shape[self.axis] * (itemsize if self.axis == 1 else SECTOR_BYTES)
        reads = 2 if self.op == "softmax" and held > ON_CHIP_BYTES else 1
        return reads * itemsize * sum(map(math.prod, self.input_shapes()))

    def answer(self, block: Values, position: int) -> tuple[float, float]:
        """An element of the flattened result, and how far off it may be.

        Each flattened input repeats `block`. So does a row or a column, in some order, which makes
        the cost of this independent of the size.
        """
        rows, columns = self.shape
        period = len(block)
        relative, of_terms = TOLERANCES[self.dtype]
        if self.op == "transpose":
            column, row = divmod(position, rows)
            return block[(row * columns + column) % period], 0

        across = divmod(position, columns)[1 - self.axis]
        element = block[position % period]
        if self.op == "broadcast":
            total = element + block[across % period]
            return total, relative * abs(total)

        line = across if self.op == "softmax" else position
        start, stride = (line, columns) if self.axis == 0 else (line * columns, 1)
        length = self.shape[self.axis]
        steps = numpy.arange(min(length, period))
        values = block[(start + stride * steps) % period]
        repeats = length // period + (steps < length % period)
        if self.op == "argmax":
            return int(values.argmax()), 0
        if self.op == "sum":
            total = (repeats * values).sum()
            return total, relative * abs(total) + of_terms * (repeats * abs(values)).sum()
        share = math.exp(element) / (repeats * numpy.exp(values)).sum()
        return share, relative * share


def cases(dtype: str, nbytes: int, ops: list[str], kinds: list[str], every: int) -> Iterator[Case]:
    total_log2 = (nbytes // ITEMSIZES[dtype]).bit_length() - 1
    # Counted from both ends, so that a thinned sweep keeps the extremes.
    ratios = [k for k in range(1, total_log2) if (min(k, total_log2 - k) - 1) % every == 0]
    for kind, k in itertools.product(kinds, ratios):
        shape = shape_of(kind, k, total_log2)
        for op in ops:
            for axis in AXES[op]:
                yield Case(op, axis, dtype, kind, total_log2 - 2 * k, shape)
