"""Making sharded arrays, the ops on them, and those that are refused."""

import numpy
import pytest
from ranks_support import NEIGHBOURS, RANK, RANKS, assert_equal, noise, sharded, traffic_of

import fusec
from fusec import mpi

DATA = noise(0, (11, 5))


def test_rows_are_shared_out_as_array_split_does():
    x = mpi.shard(DATA)
    own = numpy.array_split(numpy.arange(11), RANKS)[RANK]
    assert (x.shape, mpi.shard_of(x)) == (DATA.shape, (0, own[0], own[-1] + 1))
    assert_equal(mpi.local(x), DATA[own])
    assert_equal(mpi.local(x.T + 1), DATA[own].T + 1)
    assert_equal(mpi.gather(x), DATA)
    assert mpi.shard_of(mpi.gather(x)) is None


def test_parts_may_be_uneven_or_empty():
    part = fusec.full((RANK, 2), RANK)
    x = mpi.from_local(part)
    part[...] = -1
    want = numpy.repeat(numpy.arange(RANKS), numpy.arange(RANKS))[:, None].repeat(2, 1)
    assert_equal(x + mpi.shard(want), 2 * want)
    assert_equal(mpi.local(x), numpy.full((RANK, 2), RANK))
    assert int(x.sum()) == want.sum()


@pytest.mark.parametrize("rows", [0, 1, 5])
def test_particles_stay_with_their_rank_however_few(rows):
    own = DATA[: rows if RANK == RANKS - 1 else 0]
    x = mpi.from_local(own)
    assert_equal(mpi.local(x[:, 1] + 1), own[:, 1] + 1)
    x[...] = mpi.shard(DATA[:rows] * 2)
    assert_equal(mpi.local(x), own * 2)


def test_a_local_part_is_a_copy():
    x = mpi.shard(DATA)
    part = mpi.local(x)
    part += 1
    fusec.eval(part)
    assert_equal(x, DATA)


def test_an_array_like_a_sharded_one_is_sharded():
    x = mpi.shard(DATA).T
    for make in fusec.zeros_like, fusec.ones_like, fusec.empty_like:
        assert mpi.shard_of(make(x)) == mpi.shard_of(x)


def test_random_numbers_do_not_depend_on_the_ranks():
    def draw(place):
        generator = fusec.random.default_rng(5)
        x = place(generator.random((13, 3)))
        return x + fusec.roll(x, 1, 0) * generator.normal(size=(13, 3))

    assert_equal(draw(mpi.shard), draw(fusec.asarray))


def test_pointwise_work_sends_nothing():
    x = sharded(DATA)
    traffic = traffic_of(lambda: fusec.softmax(fusec.exp(x) * x.sum(1, keepdims=True) + DATA, -1))
    assert (traffic.messages, traffic.all_reduces) == (0, 0)


def test_a_shift_sends_one_row():
    x = sharded(DATA)
    traffic = traffic_of(lambda: fusec.roll(x, 1, 0))
    assert (traffic.messages, traffic.bytes) == ((1, 5 * 8) if RANKS > 1 else (0, 0))
    assert traffic_of(lambda: fusec.pad(x, 1)[2:] - fusec.pad(x, 1)[:-2]).messages == NEIGHBOURS


def test_reductions_share_an_all_reduce():
    x = sharded(DATA)
    traffic = traffic_of(lambda: (x.sum(), x.max(0), x[7, 2].copy(), (x > 0.5).any()))
    assert (traffic.messages, traffic.all_reduces) == (0, 1)


def assigned(array, index, value):
    array[index] = value
    return array


OPS = {
    "moments": lambda xp, x: (x.mean(), x.var(0, ddof=1), x.std(), x.prod(0)),
    "extremes": lambda xp, x: (x.argmax(), x.argmin(0), (x > 0).all(), (x > 0.9).any(0)),
    "nan": lambda xp, x: [f(xp.where(x > 0.9, xp.nan, x), 0) for f in (xp.max, xp.argmin)],
    "complex": lambda xp, x: ((x + 2j * x).sum(0), (x * (1 + 1j)).var(), xp.roll(x * 1j, 2, 0)),
    "narrow": lambda xp, x: ((x * 99).astype(xp.int8).sum(), (x > 0.5).sum(0)),
    "products": lambda xp, x: (x.T @ x, x @ xp.asarray(DATA.T), x[:, 0] @ x, xp.linalg.norm(x)),
    "pairs": lambda xp, x: (x[:, None, 0] - x[None, :, 1]).sum(1),
    "rows": lambda xp, x: (xp.sort(x, 1), xp.cumsum(x, 1)),
    "masks": lambda xp, x: (x[x > 0.5].sum(), assigned(x.copy(), x > 0.5, 0)),
    "points": lambda xp, x: (x[[9, -11], [1, 2]], assigned(x.copy(), ([1, 8], [0, 4]), 3)),
    "table": lambda xp, x: xp.asarray(DATA[:, 0])[(x * 10).astype(xp.int64)],
    "histogram": lambda xp, x: xp.histogram(x, 4, (0, 1))[0],
    "into_whole": lambda xp, x: assigned(xp.zeros((13, 5)), numpy.s_[1:-1], x),
    "empty": lambda xp, x: (x[:0] + 1, x[:0].sum(0), xp.concatenate([x[:0], x])),
}


@pytest.mark.parametrize("name", OPS)
@pytest.mark.parametrize("mode", [lambda f: f, fusec.jit], ids=["lazy", "jit"])
def test_op(name, mode):
    got = mode(lambda x: OPS[name](fusec, x))(mpi.shard(DATA))
    assert_equal(got, OPS[name](numpy, DATA), 1e-12)


def test_softmax_and_halves_along_the_split():
    assert_equal(fusec.softmax(mpi.shard(DATA), 0), fusec.softmax(DATA, 0), 1e-12)
    # Ranks that each rounded their own sum would lose some of the ones.
    assert float(mpi.shard(fusec.ones(4098 * 4, fusec.float16)).sum()) == numpy.float16(4098 * 4)


def test_printing_sends_only_what_is_shown():
    whole = fusec.arange(4000.0 * 30).reshape(4000, 30)
    x = sharded(whole)
    before = mpi.traffic().bytes
    assert (repr(x), str(x[7]), str(x[2:5, :2])) == (
        repr(whole),
        str(whole[7]),
        str(whole[2:5, :2]),
    )
    assert mpi.traffic().bytes - before < 4000


def test_a_jit_function_is_traced_once_and_writes_its_arguments():
    traces = []
    rate = mpi.shard(DATA)

    @fusec.jit
    def step(u, scale):
        traces.append(scale)
        u[1:] += scale * rate[1:] * u[:-1]
        return u.sum(), mpi.gather(u)

    u, want = mpi.shard(DATA), DATA.copy()
    for scale in 0.5, 0.25:
        total, whole = step(u, scale)
        want[1:] += scale * DATA[1:] * want[:-1]
        assert mpi.shard_of(whole) is None
        assert_equal((u, total, whole), (want, want.sum(), want), 1e-12)
    assert len(traces) == 1


def test_loops_and_branches():
    def program(x):
        generator = fusec.random.default_rng(3)

        def turn(i, u):
            return 0.5 * fusec.roll(u, 1, 0) + i * generator.random(u.shape)

        u = fusec.for_loop(50, turn, x)
        return fusec.cond(u.sum() > 0, lambda: u * 2, lambda: u - x)

    with fusec.Device("reference"):
        want = program(fusec.asarray(DATA))
        assert_equal(program(mpi.shard(DATA)), want, 1e-12)
        assert_equal(fusec.jit(program)(mpi.shard(DATA)), want, 1e-12)


def test_a_sharded_array_stays_so_and_shared_memory_stays_whole():
    x = mpi.shard(DATA)
    x[...] = 1
    assert mpi.shard_of(x) is not None
    whole = mpi.ready(fusec.zeros(DATA.shape))
    whole[1:] += x[1:]
    assert mpi.shard_of(whole) is None
    assert_equal(whole, assigned(numpy.ones(DATA.shape), 0, 0))


REFUSED = {
    "sort: .*sharded along axis 0": lambda x: fusec.sort(x, 0),
    "cumulative_sum: .*cannot be partitioned": lambda x: fusec.cumsum(x, 0),
    "cannot be partitioned": lambda x: x[x > 0.5].shape,
    "axes 0 and 1, which do not line up": lambda x: x[:5] + x[:5].T,
    "at .*test_arrays.py.* cannot be partitioned": fusec.jit(lambda x: fusec.sort(x, 0)),
    "both the array and its indices": lambda x: x[:, 0][x[:, 1].astype(fusec.int64)],
    "interleave": lambda x: x.T.ravel(),
    "sharded already": lambda x: mpi.shard(x.T),
    "shard: cannot be traced": fusec.jit(mpi.shard),
    "no first axis": lambda x: mpi.shard(1.0),
    "not sharded": lambda x: mpi.local(fusec.ones(3)),
    "itself sharded": mpi.from_local,
    "mpi.local": lambda x: x.__dlpack__(),
    "next to each other": lambda x: mpi.ready(fusec.ones((3, 3)).T),
    "communicator of mpi4py": lambda x: mpi.shard(x, "world"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_every_rank_refuses_alike_and_goes_on(message):
    x = mpi.shard(DATA)
    with pytest.raises(fusec.Error, match=message) as caught:
        REFUSED[message](x)
    texts = mpi.from_local(numpy.frombuffer(str(caught.value).encode(), numpy.uint8)[None])
    assert_equal(texts.min(0), texts.max(0))
    assert_equal(x, DATA)


@pytest.mark.skipif(RANKS == 1, reason="has no other rank to differ from")
def test_what_differs_between_ranks_is_refused():
    for differing in (
        lambda: mpi.shard(DATA) * float(RANK),
        lambda: assigned(mpi.shard(DATA), 3, RANK),
        lambda: mpi.shard(fusec.random.default_rng().random(9)),
    ):
        with pytest.raises(fusec.Error, match="different numbers"):
            mpi.gather(differing())
    with pytest.raises(fusec.Error, match="parts differ"):
        mpi.from_local(fusec.ones((2, 1 + RANK)))
