#!/usr/bin/env python3
"""Times small arrays, with a wait after each call, beside CuPy and PyTorch.

  small.py                     every case, as a Markdown table
  small.py scan sort           those whose names hold one of the words
  small.py --check-only        no timing and no peers: fusec against NumPy, on any device

A time is the median of the calls, by the wall clock. Each engine stores a whole result. fusec runs
the case under `jit`. Its results are checked against NumPy's, random fills by their mean.
"""
# mypy: disable-error-code="import-not-found"

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy
from small_cases import CASES, Case

import fusec

MIN_CALLS, MAX_CALLS, MAX_SECONDS = 5, 300, 0.1


def microseconds(call: Callable[[], object], wait: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < MIN_CALLS or (len(times) < MAX_CALLS and sum(times[1:]) < MAX_SECONDS):
        start = time.perf_counter()
        call()
        wait()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def host_input(case: Case) -> Any:
    values = numpy.random.default_rng(0).standard_normal(case.shape)
    return (values * 1000 if case.dtype == "int64" else values).astype(case.dtype)


def checked(case: Case) -> Callable[[], object]:
    """The call to time. Taking the result's shape makes it wait for a size that depends on data."""
    function = fusec.jit(lambda x: (case.fusec or case.numpy)(fusec, x))
    got = numpy.asarray(function(fusec.asarray(host_input(case))))
    exact = host_input(case)
    want = case.numpy(numpy, exact.astype(float) if exact.dtype.kind == "f" else exact)
    if case.random:
        got, want = got.mean(), want.mean()
    tolerance = 0.01 if case.random else 1e-4 * float(numpy.abs(want).max())
    if want.dtype.kind != "f":
        tolerance = 0
    numpy.testing.assert_allclose(got, want, rtol=0, atol=tolerance, err_msg=case.name)
    x = fusec.asarray(host_input(case))
    return lambda: function(x).shape


def time_all(case: Case) -> dict[str, float]:
    import cupy
    import torch

    call = checked(case)
    on_cupy, on_torch = cupy.asarray(host_input(case)), torch.asarray(host_input(case)).cuda()
    return {
        "fusec": microseconds(call, fusec.synchronize),
        "CuPy": microseconds(
            lambda: case.numpy(cupy, on_cupy), cupy.cuda.runtime.deviceSynchronize
        ),
        "PyTorch": microseconds(lambda: case.torch(torch, on_torch), torch.cuda.synchronize),
    }


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*")
    parser.add_argument("--check-only", action="store_true")
    options = parser.parse_args()
    os.environ.setdefault("FUSEC_FALLBACK", "0")
    cases = [c for c in CASES if not options.words or any(w in c.name for w in options.words)]
    if not cases:
        parser.error(f"no case has any of {options.words} in its name")
    if options.check_only:
        for case in cases:
            checked(case)
        print(f"All {len(cases)} cases agree with NumPy.")
        return 0

    wins = 0
    print("| Case | fusec | CuPy | PyTorch |\n|---|---:|---:|---:|")
    for case in cases:
        times = time_all(case)
        wins += min(times, key=times.__getitem__) == "fusec"
        print(f"| {case.name} |", *(f"{us:.1f} |" for us in times.values()), flush=True)
    print(f"\nMicroseconds a call. fusec is the fastest on {wins} of {len(cases)}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
