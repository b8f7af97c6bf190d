#!/usr/bin/env python3
"""Looks for cliffs: the bandwidth of simple programs at every aspect ratio, beside a copy's.

  sweep.py run --out sweep.jsonl                        about 2,100 cases
  sweep.py run --ops softmax --dtypes float32 --every 3
  sweep.py report sweep.jsonl
  sweep.py plot sweep.jsonl --out sweep.png             needs matplotlib

An array is 2^k by the rest ("power"); or its short side is one more and its long side one less
("one-off"); or both are primes, the short one just under 1.75 * 2^k ("prime").

Inputs and results count once. A softmax's input counts twice where a row cannot stay on the chip:
where it exceeds 16 blocks of 227 KiB, a column being as wide as one 32-byte sector. A time is the
mean of one batch of calls, by the wall clock. A few elements of each result are checked in float64.
"""

import argparse
import ctypes
import dataclasses
import functools
import itertools
import json
import math
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy
from sweep_cases import AXES, ITEMSIZES, KINDS, Case, cases
from sweep_report import Row, describe, plot, print_summary

import fusec

# A prime, so that no row or column is constant.
PERIOD = 30011
# Long enough that the wait at its end is under 1% of a batch.
BATCH_CALLS = 100
BATCH_SECONDS = 0.02
CHECKED_ELEMENTS = 4


def seconds_per_call(call: Callable[[], object]) -> float:
    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        fusec.synchronize()
        return (time.perf_counter() - start) / calls

    return batch(max(1, min(BATCH_CALLS, int(BATCH_SECONDS / batch(1)))))


def copy_bandwidth(nbytes: int) -> float:
    """Bytes read and written a second by the driver's copy, or without a GPU by NumPy's."""
    host = numpy.frombuffer(numpy.random.default_rng(0).bytes(2**20), numpy.uint8)
    source = fusec.tile(fusec.asarray(host), nbytes // host.size)
    target = fusec.zeros_like(source)
    call: Callable[[], object]
    if hasattr(source, "__cuda_array_interface__"):
        call = driver_copy(target, source)
    else:
        call = functools.partial(numpy.copyto, numpy.asarray(target), numpy.asarray(source))
    return 2 * source.nbytes / statistics.median(seconds_per_call(call) for _ in range(7))


def driver_copy(target: fusec.Array, source: fusec.Array) -> Callable[[], None]:
    """A copy on fusec's stream that owes nothing to fusec's kernels."""
    driver = ctypes.CDLL("libcuda.so.1")
    stream = ctypes.c_void_p(fusec.current_stream().handle)
    to, start = (ctypes.c_uint64(x.__cuda_array_interface__["data"][0]) for x in (target, source))
    nbytes = ctypes.c_size_t(source.nbytes)

    def invoke(name: str, *arguments: Any) -> None:
        if status := getattr(driver, name)(*arguments):
            sys.exit(f"{name} failed with CUDA error {status}")

    context = ctypes.c_void_p()
    invoke("cuDevicePrimaryCtxRetain", ctypes.byref(context), source.__dlpack_device__()[1])
    invoke("cuCtxSetCurrent", context)
    return lambda: invoke("cuMemcpyDtoDAsync_v2", to, start, nbytes, stream)


class Data:
    """A random block, repeated through the buffers of which all inputs of one dtype are views."""

    def __init__(self, dtype: str, nbytes: int) -> None:
        block = fusec.asarray(numpy.random.default_rng(0).standard_normal(PERIOD)).astype(dtype)
        self.block = numpy.asarray(block, numpy.float64)
        repeats = 3 * nbytes // (2 * block.nbytes) + 1
        self.buffers = []
        for _ in range(2):
            self.buffers.append(fusec.tile(block, repeats))
            fusec.eval(self.buffers[-1])
        fusec.synchronize()

    def inputs(self, case: Case) -> list[fusec.Array]:
        pairs = zip(self.buffers, case.input_shapes(), strict=False)
        return [buffer[: math.prod(shape)].reshape(shape) for buffer, shape in pairs]


def prepare(case: Case, data: Data) -> tuple[Row, fusec.Program | None]:
    """Compiles the case, runs it once, and checks the result."""
    row = dataclasses.asdict(case)
    try:
        specs = [fusec.Spec(shape, case.dtype) for shape in case.input_shapes()]
        program = fusec.jit(case.program()).compile(*specs)
        row["launches"] = program.launches
        row["schedules"] = re.findall(r"^\s*schedule\s+(.*)", program.explain(), re.MULTILINE)
        result = program(*data.inputs(case))[0].reshape(-1)
        row["bytes"] = case.bytes_read() + result.nbytes
        inner = numpy.random.default_rng(case.shape).integers(
            result.size, size=CHECKED_ELEMENTS - 2
        )
        for position in (0, result.size - 1, *inner.tolist()):
            got, (want, slack) = float(result[position]), case.answer(data.block, position)
            if not abs(got - want) <= slack:
                return row | {"failed": f"element {position} is {got}, not {want}"}, None
    except fusec.Error as error:
        return row | {"failed": str(error)[:400]}, None
    return row, program


def run(options: argparse.Namespace) -> list[Row]:
    nbytes = options.megabytes << 20
    copy = copy_bandwidth(nbytes)
    rows = []
    with open(options.out or "sweep.jsonl", "w", buffering=1) as out:
        for dtype in options.dtypes:
            start = time.monotonic()
            data = Data(dtype, nbytes)
            chosen = list(cases(dtype, nbytes, options.ops, options.kinds, options.every))
            # Nothing is timed until all is compiled, so that the device is otherwise idle.
            with ThreadPoolExecutor(options.jobs) as pool:
                prepared = list(pool.map(prepare, chosen, itertools.repeat(data)))
            ready = time.monotonic()
            for case, (row, program) in zip(chosen, prepared, strict=True):
                if program is not None:
                    seconds = seconds_per_call(functools.partial(program, *data.inputs(case)))
                    row |= {"us": seconds * 1e6, "copy": copy}
                    row["of_copy"] = row["bytes"] / seconds / copy
                print(json.dumps(row), file=out)
                rows.append(row)
            print(
                f"{dtype}: {len(chosen)} cases compiled and checked in {ready - start:.1f} s, "
                f"and timed in {time.monotonic() - ready:.1f} s",
                file=sys.stderr,
            )
    return rows


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("command", choices=["run", "report", "plot"])
    add("results", nargs="*", help="for report and plot; later rows replace earlier ones")
    add("--out", help="the file to write: sweep.jsonl or sweep.png by default")
    add("--ops", nargs="+", choices=AXES, default=list(AXES))
    add("--dtypes", nargs="+", choices=ITEMSIZES, default=list(ITEMSIZES))
    add("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    add("--every", type=positive, default=1, metavar="N", help="take every n-th aspect ratio")
    add("--megabytes", type=positive, default=512, help="an array's size in MiB, a power of two")
    add("--jobs", type=positive, default=len(os.sched_getaffinity(0)), help="threads that compile")
    add("--worst", type=positive, default=20, metavar="N", help="how many cases to list")
    options = parser.parse_args()

    if options.command == "run":
        os.environ.setdefault("FUSEC_FALLBACK", "0")
        rows = run(options)
    else:
        if not options.results or not all(map(os.path.isfile, options.results)):
            parser.error(f"{options.command} needs the files that run wrote")
        lines = [line for path in options.results for line in Path(path).read_text().splitlines()]
        latest = {(describe(row), row["kind"]): row for row in map(json.loads, lines)}
        rows = list(latest.values())
    if options.command == "plot":
        plot(rows, options.out or "sweep.png")
        return 0
    print_summary(rows, options.worst)
    return int(any("failed" in row for row in rows))


if __name__ == "__main__":
    sys.exit(main())
