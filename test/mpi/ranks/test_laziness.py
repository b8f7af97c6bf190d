"""What is evaluated and stored stays in step between ranks, whatever each does on its own."""

import numpy
import pytest
from ranks_support import RANK, RANKS, assert_equal, noise, sharded, traffic_of

import fusec
from fusec import mpi

DATA = noise(0, (24, 8))


@pytest.fixture(autouse=True)
def interpreted():
    with fusec.Device("reference"):
        yield


def is_pending(x):
    return "Nothing is pending" not in str(fusec.explain(x))


@pytest.mark.parametrize("mode", [lambda f: f, fusec.jit], ids=["lazy", "jit"])
def test_records_do_not_keep_old_fields_alive(mode):
    step = mode(lambda u: (u + fusec.roll(u, 1, 0)) / 2)
    u, means = mpi.shard(DATA), []
    for _ in range(5):
        u = step(u)
        means.append(u.mean())
        float(u.max())
    assert not any(map(is_pending, means))
    assert_equal(fusec.stack(means), numpy.full(5, DATA.mean()), 1e-12)


@pytest.mark.parametrize("every", [1, 1000], ids=["each_step", "one_long_loop"])
def test_ranks_may_drop_their_garbage_at_different_times(every):
    def simulate(u):
        garbage, means = [], []
        for step in range(30 if every == 1 else 900):
            shifted = fusec.roll(u, 1, 0)
            u = (u + shifted) / 2
            garbage += [shifted, shifted.min()]
            means.append(u[3, 3].copy())
            if step % (2 + RANK) == 0:
                garbage.clear()
            if step % every == every - 1:
                float(u.max())
        return u, fusec.stack(means)

    assert_equal(simulate(mpi.shard(DATA)), simulate(fusec.asarray(DATA)))


def test_one_rank_may_evaluate_an_ordinary_array():
    draw, scale = fusec.random.uniform((6,), seed=0), fusec.float64(0.1) * 2
    if RANK == 0:
        fusec.eval(draw, scale)
    assert_equal(mpi.shard(draw) * scale, draw * scale)


def test_one_rank_may_share_the_memory_of_an_ordinary_array():
    weights = fusec.asarray(DATA)
    x = mpi.shard(DATA) * weights
    if RANK == 0:
        mpi.ready(weights)
    y = x + weights
    weights[...] = 0
    assert_equal((x, y * 2), (DATA * DATA, (DATA * DATA + DATA) * 2), 1e-12)


def test_a_costly_coefficient_is_stored():
    ones = fusec.ones((24, 24))
    k, x = (ones @ ones).sum(0) / 576, mpi.shard(DATA[:, 0])
    for _ in range(2):
        x = k * fusec.roll(x, 1)
        float(x.sum())
    assert not is_pending(k)


def test_a_field_that_is_larger_than_what_it_came_from_is_stored():
    u = fusec.sin(sharded(DATA[:, 0]))[:, None] * fusec.ones(8)

    def step():
        u[1:-1, 1:-1] += 0.2 * fusec.fd.laplacian(u)
        return u.max()

    sent = [traffic_of(step).bytes for _ in range(20)]
    assert max(sent[-8:]) <= 4 * 2 * 8 * 8 * (RANKS > 1)


def test_naming_a_product_changes_no_bit():
    def program(a):
        product = a * 0.3
        return numpy.asarray(product + fusec.roll(a, 1, 0))

    assert_equal(program(mpi.shard(DATA)), program(fusec.asarray(DATA)))
