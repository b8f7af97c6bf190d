"""Simulations give one process's results, for the messages that their stencils need."""

import runpy
from pathlib import Path

import numpy
import pytest
from ranks_support import NEIGHBOURS, RANK, RANKS, assert_equal, noise, sharded, traffic_of

import fusec
from fusec import mpi

WAVE = runpy.run_path(str(Path(__file__).parents[3] / "docs" / "examples" / "acoustic_wave.py"))
INNER = numpy.s_[1:-1, 1:-1]
HALO_ROWS = 8
COLUMNS = 12
ROW_BYTES = 4 * COLUMNS
STAGED = fusec.default_device().name.startswith(("sim", "cuda")) and not mpi.takes_device_pointers()


def field(seed, rows):
    return noise(seed, (rows, COLUMNS), numpy.float32)


def heat(u, steps):
    for _ in range(steps):
        u[INNER] += 0.1 * fusec.fd.laplacian(u)
    return u


def gray_scott(u, v, steps):
    for _ in range(steps):
        for each in u, v:
            each[0], each[-1] = each[-2], each[1]
            each[:, 0], each[:, -1] = each[:, -2], each[:, 1]
        meetings = u[INNER] * v[INNER] * v[INNER]
        du = 0.16 * fusec.fd.laplacian(u) - meetings + 0.037 * (1 - u[INNER])
        dv = 0.08 * fusec.fd.laplacian(v) + meetings - 0.097 * v[INNER]
        u[INNER] += du
        v[INNER] += dv
    return u, v


def poisson(p):
    return -fusec.fd.laplacian(fusec.pad(p, 1))


def iterate(x, r, p, norm):
    product = poisson(p)
    alpha = norm / fusec.sum(p * product)
    x, r = x + alpha * p, r - alpha * product
    after = fusec.sum(r * r)
    return x, r, r + after / norm * p, after


def start(b):
    return fusec.zeros_like(b), b.copy(), b.copy(), fusec.sum(b * b)


def test_one_deep_halo_serves_several_steps():
    u = sharded(field(0, 64 * RANKS))
    traffic = traffic_of(lambda: heat(u, 2 * HALO_ROWS))
    assert traffic.exchanges == (2 if RANKS > 1 else 0)
    assert (traffic.messages, traffic.all_reduces, traffic.checks) == (2 * NEIGHBOURS, 0, 1)
    assert traffic.bytes == traffic.messages * HALO_ROWS * ROW_BYTES
    assert traffic.staged_bytes == (traffic.bytes if STAGED else 0)
    assert_equal(u, heat(fusec.asarray(field(0, 64 * RANKS)), 2 * HALO_ROWS))


@pytest.mark.skipif(RANKS == 1, reason="has no halo")
def test_the_interior_runs_while_the_halo_travels():
    report = str(fusec.explain(heat(sharded(field(0, 64 * RANKS)), 2)))
    interior, border = report.split("Once the messages have arrived:")
    assert f"sends {NEIGHBOURS * 2 * ROW_BYTES} bytes in {NEIGHBOURS} messages" in interior
    assert "kernel" in interior and "kernel" in border


@pytest.mark.parametrize("rows", [7, 48], ids=["thin", "thick"])
def test_gray_scott(rows):
    u, v = sharded(field(0, rows)), sharded(field(1, rows) / 4)
    traffic = traffic_of(lambda: gray_scott(u, v, HALO_ROWS))
    want = gray_scott(fusec.asarray(field(0, rows)), fusec.asarray(field(1, rows) / 4), HALO_ROWS)
    assert_equal((u, v), want)
    assert traffic.all_reduces == 0
    if rows == 48 and RANKS > 1:
        # Each field goes to both neighbours on the ring, once in eight steps. Across the ends of
        # the array, the edge row goes too.
        assert (traffic.exchanges, traffic.messages) == (1, 4)
        assert traffic.bytes == 2 * (2 * HALO_ROWS + 2 - NEIGHBOURS) * ROW_BYTES


def test_a_long_loop_is_evaluated_as_it_goes():
    with fusec.Device("reference"):
        u = sharded(field(0, 40))
        before = mpi.traffic()
        for _ in range(400):
            heat(u, 1)
            # Work that one rank does alone does not move the points at which they all evaluate.
            for _ in range(RANK):
                float(fusec.ones(3).sum())
        assert mpi.traffic().checks > before.checks
        fusec.eval(u)
        if RANKS > 1:
            assert mpi.traffic().exchanges - before.exchanges == 400 // HALO_ROWS
        assert_equal(u, heat(fusec.asarray(field(0, 40)), 400))


@pytest.mark.parametrize("size", [16, 28], ids=["thin", "thick"])
def test_the_wave_example(size):
    steps, arguments = 6, (2, size // 3)
    before = mpi.traffic()
    record = WAVE["simulate"](size, steps, *arguments, place=mpi.shard)
    now = mpi.traffic()
    want = numpy.asarray(WAVE["simulate"](size, steps, *arguments))
    assert want.any()
    assert_equal(record, want)
    # One all-reduce a step hands round what the receivers hear.
    assert now.all_reduces - before.all_reduces == steps
    if size // RANKS >= WAVE["HALO"]:
        # The first step starts from zeros, which need no message.
        assert now.messages - before.messages == (steps - 1) * NEIGHBOURS
        assert now.bytes - before.bytes == (steps - 1) * NEIGHBOURS * WAVE["HALO"] * size**2 * 4


@pytest.mark.parametrize("rows", [3, 24], ids=["thin", "thick"])
def test_conjugate_gradient(rows):
    def solve(b):
        return fusec.while_loop(lambda state: state[3] > 1e-24, lambda s: iterate(*s), start(b))[0]

    b = noise(2, (rows, 6))
    x = solve(mpi.shard(b))
    assert mpi.shard_of(x) is not None
    assert_equal(x, solve(fusec.asarray(b)), 1e-10)
    assert_equal(poisson(x), b, 1e-10)


@pytest.mark.parametrize("mode", [lambda f: f, fusec.jit], ids=["lazy", "jit"])
def test_an_iteration_takes_one_row_from_each_side_and_two_all_reduces(mode):
    state, step = start(sharded(noise(2, (24, 6)))), mode(iterate)
    fusec.eval(*state)
    traffic = traffic_of(lambda: step(*state))
    assert (traffic.messages, traffic.bytes) == (NEIGHBOURS, NEIGHBOURS * 6 * 8)
    assert (traffic.all_reduces, traffic.checks) == (2, 1)
