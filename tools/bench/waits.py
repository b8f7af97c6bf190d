#!/usr/bin/env python3
"""Measures what a JIT makes its user wait for, on the default device. Name some parts, or none.

  shapes   softmax at 1,000 random shapes, each side from 1 to 20,000: the kernels, the time of a
           first call that needs no new one, and the bandwidth beside that of the same shape with
           its rows rounded up to 32 bytes
  growth   the first call of programs of 1,000 and of 10,000 ops; the best of three
  solve    conjugate gradient to a tolerance on 256 x 256, in while_loop and in JAX's
  sweeps   a batch of tridiagonal solves, written as two loops on the host, and with JAX's scan

The race gives first calls, and with --caches warm ones; fusec_launch_cost the cost of a launch.
"""
# mypy: disable-error-code="import-not-found"

import argparse
import os
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

os.environ["FUSEC_CACHE_DIR"] = (cache := tempfile.TemporaryDirectory()).name
os.environ["CUDA_CACHE_DISABLE"] = "1"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import numpy

import fusec


def wait_for_fusec(_: object) -> None:
    fusec.synchronize()


def seconds(
    call: Callable[[], Any], calls: int, wait: Callable[[Any], Any] = wait_for_fusec
) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        result = call()
    wait(result)
    return (time.perf_counter() - start) / calls


def steady(call: Callable[[], Any], wait: Callable[[Any], Any] = wait_for_fusec) -> float:
    seconds(call, 4, wait)
    return statistics.median(seconds(call, 10, wait) for _ in range(5))


def softmax(x: Any) -> Any:
    e = fusec.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def shapes() -> None:
    sides = random.Random(0)
    run, beside = fusec.jit(softmax), fusec.jit(softmax)
    drawn = [(sides.randint(1, 20_000), sides.randint(1, 20_000)) for _ in range(1000)]
    memory = fusec.ones(20_000**2, dtype=fusec.float32)
    fusec.eval(memory)

    def matrix(rows: int, columns: int) -> Any:
        return memory[: rows * columns].reshape(rows, columns)

    before, firsts = fusec.stats().kernels_compiled, []
    for shape in drawn:
        x, known = matrix(*shape), fusec.stats().kernels_compiled
        fusec.synchronize()
        first = seconds(partial(run, x), 1, lambda _: None)
        if fusec.stats().kernels_compiled == known:
            firsts.append(first)
    print(f"softmax at 1,000 shapes: {fusec.stats().kernels_compiled - before} kernels")
    print(f"  a new shape with no new kernel: median {statistics.median(firsts) * 1e3:.2f} ms")

    def bandwidth(function: Any, rows: int, columns: int) -> float:
        call = partial(function, matrix(rows, columns))
        seconds(call, 1)
        return 8 * rows * columns / seconds(call, 4)

    odd = [bandwidth(run, rows, columns) for rows, columns in drawn]
    even = [bandwidth(beside, rows, -(-columns // 8) * 8) for rows, columns in drawn]
    ours, aligned = statistics.median(odd) / 1e9, statistics.median(even) / 1e9
    print(f"  median {ours:.0f} GB/s, and {aligned:.0f} when aligned: {ours / aligned:.1%}")


def chain(ops: int, x: Any) -> Any:
    for k in range(ops // 4):
        x = fusec.tanh(x * (1 + k / ops) + 0.5) - x
    return x


def layers(ops: int, x: Any) -> Any:
    for k in range(ops // 10):
        x = softmax(x * (1 + k / ops) + x.T) - x.mean(0)
    return x


def unlike(ops: int, x: Any) -> Any:
    """Nothing in it repeats, so none of its kernels is another's twin."""
    choose, recent = random.Random(random.random()).choice, [x, x + 1, x * 2]
    for _ in range(ops):
        op = choose([fusec.add, fusec.subtract, fusec.multiply, fusec.maximum])
        recent = [*recent[1:], op(recent[-1], choose(recent[:-1]))]
    return recent[-1]


def growth() -> None:
    for program in (chain, layers, unlike):
        times = {1000: [1e9], 10_000: [1e9]}
        for side in (64, 72, 80):
            x = fusec.ones((side, side), dtype=fusec.float32)
            fusec.eval(x)
            for ops, taken in times.items():
                taken.append(seconds(partial(fusec.jit(partial(program, ops)), x), 1))
        few, many = map(min, times.values())
        name = program.__name__
        print(f"{name}: {few * 1e3:.0f} ms and {many * 1e3:.0f} ms: {many / few:.1f} times")


def conjugate_gradient(xp: Any, while_loop: Any, b: Any) -> Any:
    def body(state: Any) -> Any:
        x, r, p, rho, turns = state
        u = xp.pad(p, 1)
        q = 4 * p - u[2:, 1:-1] - u[:-2, 1:-1] - u[1:-1, 2:] - u[1:-1, :-2]
        alpha = rho / xp.sum(p * q)
        x, r, old = x + alpha * p, r - alpha * q, rho
        rho = xp.sum(r * r)
        return x, r, r + rho / old * p, rho, turns + 1

    start = xp.sum(b * b)
    x, *_, turns = while_loop(lambda state: state[3] > 1e-16 * start, body, (0 * b, b, b, start, 0))
    return x, turns


def in_jax() -> Any:
    import jax

    jax.config.update("jax_enable_x64", True)
    return jax


def solve() -> None:
    jax, b = in_jax(), numpy.random.default_rng(0).normal(size=(256, 256))
    ours = partial(
        fusec.jit(partial(conjugate_gradient, fusec, fusec.while_loop)), fusec.asarray(b)
    )
    theirs = partial(
        jax.jit(partial(conjugate_gradient, jax.numpy, jax.lax.while_loop)), jax.numpy.asarray(b)
    )
    numpy.testing.assert_allclose(numpy.asarray(ours()[0]), theirs()[0], atol=1e-4)
    for name, call, wait in ("fusec", ours, wait_for_fusec), ("XLA", theirs, jax.block_until_ready):
        print(
            f"conjugate gradient, {name}: {steady(call, wait) * 1e3:.2f} ms, {int(call()[1])} turns"
        )
    fusec.synchronize()
    print(f"  fusec's call returns after {seconds(ours, 1, lambda _: None) * 1e6:.0f} us")


def thomas(a: Any, b: Any, c: Any, d: Any) -> Any:
    b, d = b.copy(), d.copy()
    for i in range(1, len(d)):
        w = a[i] / b[i - 1]
        b[i] -= w * c[i - 1]
        d[i] -= w * d[i - 1]
    d[-1] /= b[-1]
    for i in reversed(range(len(d) - 1)):
        d[i] = (d[i] - c[i] * d[i + 1]) / b[i]
    return d


def sweeps() -> None:
    jax = in_jax()

    def forward(state: Any, row: Any) -> Any:
        m = row[1] - row[0] * state[0]
        return ((row[2] / m, (row[3] - row[0] * state[1]) / m),) * 2

    def scanned(*system: Any) -> Any:
        zero = 0 * system[0][0]
        _, swept = jax.lax.scan(forward, (zero, zero), system)
        return jax.lax.scan(lambda x, row: (row[1] - row[0] * x,) * 2, zero, swept, reverse=True)[1]

    system = numpy.random.default_rng(0).uniform(0.5, 1, (4, 512, 65536))
    system[1] += 3
    ours = partial(fusec.jit(thomas), *map(fusec.asarray, system))
    theirs = partial(jax.jit(scanned), *map(jax.numpy.asarray, system))
    first = seconds(ours, 1)
    numpy.testing.assert_allclose(numpy.asarray(ours()), theirs(), rtol=1e-9, atol=1e-12)
    print(f"65,536 systems of 512, fusec: {steady(ours) * 1e6:.0f} us")
    print(f"  its first call: {first * 1e3:.0f} ms")
    print(f"  XLA: {steady(theirs, jax.block_until_ready) * 1e6:.0f} us")


def main() -> None:
    parts = {part.__name__: part for part in (shapes, growth, solve, sweeps)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*")
    chosen = parser.parse_args().parts or parts
    if unknown := set(chosen) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    # An unrelated program first, so that start-up is not counted.
    fusec.arange(64).sum().item()
    for name in chosen:
        parts[name]()


if __name__ == "__main__":
    main()
