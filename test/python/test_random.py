"""Random numbers: their bits, their distributions, and when a draw is new."""

import math

import numpy
import pytest
from support import Counter, assert_same, counted, counts_kernels

import fusec
from fusec import random

N = 20_000


def words(seed, count, draw=0):
    """Philox 4x32-10, in Python's integers."""
    result = []
    for block in range(math.ceil(count / 4)):
        a, b, c, d = block, 0, draw, 0
        for step in range(10):
            key = (seed + step * 0x9E3779B9) % 2**32, ((seed >> 32) + step * 0xBB67AE85) % 2**32
            p, q = divmod(a * 0xD2511F53, 2**32), divmod(c * 0xCD9E8D57, 2**32)
            a, b, c, d = q[0] ^ b ^ key[0], q[1], p[0] ^ d ^ key[1], p[1]
        result += [a, b, c, d]
    return numpy.array(result[:count], "uint32")


def exact(x):
    return numpy.asarray(x.astype("float64") if x.dtype.kind == "f" else x).tolist()


def assert_follows(sample, cdf):
    """Kolmogorov and Smirnov's test, which a right sample fails once in a million."""
    shares = numpy.array([cdf(x) for x in numpy.sort(exact(sample), None)])
    steps = numpy.arange(shares.size + 1) / shares.size
    assert max((shares - steps[:-1]).max(), (steps[1:] - shares).max()) < 2.7 / shares.size**0.5


def assert_shares(sample, shares):
    counts = numpy.bincount(numpy.asarray(sample), minlength=len(shares))
    expected = counts.sum() * numpy.array(shares)
    assert (abs(counts - expected) <= 5 * numpy.sqrt(expected)).all()


def test_the_model_above_gives_the_published_words():
    assert words(0, 4).tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


@pytest.mark.parametrize("shape", [(), (3, 7), (8, 64)])
@pytest.mark.parametrize(
    ("dtype", "digits"), [("bfloat16", 8), ("float16", 11), ("float32", 24), ("float64", 53)]
)
def test_a_uniform_float_is_the_high_bits_of_its_word(shape, dtype, digits):
    seed, count = 2**64 - 12345, math.prod(shape)
    bits = words(seed, 2 * count).view("uint64") if digits > 32 else words(seed, count)
    want = (bits >> (8 * bits.itemsize - digits)) / 2**digits
    got = random.uniform(shape, dtype=dtype, seed=seed)
    assert (got.dtype, exact(got)) == (dtype, want.reshape(shape).tolist())


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [(-128, 128, "int8"), (3, 10, "int32"), (0, 2**32, "uint32"), (-5, 2**32 - 5, "int64"),
     (7, 8, "int64"), (0, 2**32 + 1, "int64"), (-(2**63), 2**62 + 3, "int64"),
     (1, 2**64, "uint64"), (0, 2**64, "uint64"), (0, 2, "bool")],
)  # fmt: skip
def test_an_integer_is_the_range_times_a_long_fraction(low, high, dtype):
    first, second = words(5, 400).view("uint64").astype(object).reshape(2, 100)
    fraction = first * 2**64 + (second if 2**32 < high - low < 2**64 else 0)
    want = (low + fraction * (high - low) // 2**128).astype(dtype)
    assert_same(random.integers(low, high, 100, dtype=dtype, seed=5), want)


def test_bounds_may_be_arrays_or_run_time_values():
    f = counted(lambda high: random.integers(-2, high, 50, seed=1))
    for high in (10, 2**32, 2**50):
        assert exact(f(high)) == exact(random.integers(-2, high, 50, seed=1))
    assert f.traces == 1
    rows = random.default_rng(0).integers([[0], [10]], [[1], [12]], (2, 99), endpoint=True)
    assert [set(row) for row in exact(rows)] == [{0, 1}, {10, 11, 12}]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_distributions(dtype):
    rng = random.default_rng(3)
    assert_follows(rng.uniform(-2, 6, N, dtype=dtype), lambda x: (x + 2) / 8)
    assert_follows(rng.exponential(3, N, dtype=dtype), lambda x: -math.expm1(-x / 3))
    sample = random.normal(N + 1, dtype=dtype, seed=4, loc=5, scale=2)
    assert_follows(sample, lambda x: (1 + math.erf((x - 5) / 8**0.5)) / 2)
    z = (numpy.array(exact(sample)) - 5) / 2
    for power, moment, variance in [(1, 0, 1), (2, 1, 2), (3, 0, 15), (4, 3, 96)]:
        assert abs((z**power).mean() - moment) < 5 * (variance / N) ** 0.5
    # Neighbours share a radius.
    assert abs(numpy.corrcoef(z[:-1:2] ** 2, z[1::2] ** 2)[0, 1]) < 5 / (N / 2) ** 0.5


def test_normals_are_box_and_mullers_pairs():
    first, second = words(9, 1000).reshape(-1, 2).T / 2**32
    radius, angle = numpy.sqrt(-2 * numpy.log(first + 2**-33)), (2 * second - 1) * numpy.pi
    want = numpy.stack([radius * numpy.cos(angle), radius * numpy.sin(angle)], 1).ravel()
    # A radius near 0 magnifies the rounding of the first word.
    numpy.testing.assert_allclose(
        exact(random.normal(999, dtype="f4", seed=9)), want[:999], 0, 1e-5
    )


def test_rounding_never_reaches_the_end_of_the_range():
    x = exact(random.uniform(N, dtype="bfloat16", seed=0, low=1, high=2))
    assert (min(x), max(x)) == (1, 2 - 2**-7)


def test_fusion_does_not_change_the_numbers():
    stored = exact(random.uniform((4, 1), seed=7))
    fused = random.uniform((4, 1), seed=7) + fusec.zeros((4, 1000))
    assert exact(fused) == [row * 1000 for row in stored]
    for draw in (random.uniform, random.normal):
        whole = numpy.array(exact(draw((9, 11), dtype="float32", seed=7)))
        part = draw((9, 11), dtype="float32", seed=7).T[::-2, 1:] * 2
        assert exact(part) == (whole.T[::-2, 1:] * 2).tolist()


def test_draws_are_numbered_in_the_order_of_the_calls():
    rng = random.default_rng(11)
    draws = [rng.random(8, "float32") for _ in range(3)]
    random.seed(11)
    for number in (2, 0, 1):
        assert exact(draws[number]) == ((words(11, 8, number) >> 8) / 2**24).tolist()
    assert [exact(random.uniform(8, dtype="float32")) for _ in range(3)] == list(map(exact, draws))


def test_each_call_of_a_jit_function_draws_anew_as_plain_code_would():
    rng = random.default_rng(2)
    f = counted(lambda: (random.rand(2000), random.rand(2000), rng.random(2000)))
    random.seed(1)
    calls = [f()]
    f.explain()
    counter = Counter()
    calls += [f(), f()]
    assert (f.traces, counter.kernels) == (2, 0)

    one, two = random.default_rng(1), random.default_rng(2)
    got = [exact(x) for call in calls for x in call]
    assert got == [exact(source.random(2000)) for source in (one, one, two) * 3]
    assert abs(numpy.corrcoef(got) - numpy.eye(9)).max() < 5 / 2000**0.5
    random.seed(1)
    assert exact(f()[0]) == got[0]


def test_generators_made_inside_passed_in_or_replaced():
    seeded = fusec.jit(lambda: random.default_rng(4).random(5))
    unseeded = fusec.jit(lambda: random.default_rng().random(5))
    assert exact(seeded()) == exact(seeded()) == exact(random.uniform(5, seed=4))
    assert exact(unseeded()) != exact(unseeded())

    rng = random.default_rng(4)
    captures = fusec.jit(lambda: rng.random(5))
    assert exact(captures()) == exact(seeded())
    rng = random.default_rng(4)
    assert exact(captures()) == exact(seeded())
    takes = fusec.jit(lambda source: source.random(5))
    assert exact(takes(rng)) != exact(takes(rng))


def test_a_new_seed_compiles_nothing():
    f = counted(lambda seed: random.uniform(6, seed=seed))
    assert exact(f(0)) == exact(random.uniform(6, seed=0))
    counter = Counter()
    for seed in (1, 2, 2**40):
        assert exact(f(seed)) == exact(random.uniform(6, seed=seed))
    assert (f.traces, counter.kernels) == (1, 0)
    assert exact(f(fusec.asarray([3, 8]).sum())) == exact(f(11))


@counts_kernels
def test_a_draw_takes_no_launch_of_its_own():
    dropout = fusec.jit(lambda x: fusec.where(random.uniform(x.shape) < 0.5, x, 0))
    x = fusec.asarray(numpy.ones((8, 128)))
    counter = Counter()
    kept = dropout(x)
    assert counter.launches == 1
    assert abs(numpy.asarray(kept).mean() - 0.5) < 0.1


def test_a_program_needs_a_seed():
    spec = fusec.Spec((), fusec.uint64)
    assert fusec.jit(lambda s: random.normal(64, seed=s)).compile(spec, arch="sm_90").launches == 1
    with pytest.raises(ValueError, match=r"test_random.py.*Give this draw a seed"):
        fusec.jit(lambda: random.normal(64)).compile(arch="sm_90")


def test_permutations():
    rng = random.default_rng(6)
    order = exact(rng.permutation(500))
    assert sorted(order) == list(range(500))
    assert abs(numpy.corrcoef(order, range(500))[0, 1]) < 5 / 500**0.5
    x = fusec.arange(40).reshape(2, 20)
    rng.shuffle(x, axis=1)
    top, bottom = exact(x)
    assert top != sorted(top) == list(range(20))
    assert bottom == [k + 20 for k in top]


def test_choices():
    rng = random.default_rng(8)
    assert_shares(rng.choice(5, N), [0.2] * 5)
    assert_shares(rng.choice([0, 1, 2, 3], N, p=[0.1, 0, 0.9, 0]), [0.1, 0, 0.9, 0])
    assert sorted(exact(rng.choice(30, 30, replace=False))) == list(range(30))
    pair = fusec.jit(lambda p: rng.choice(3, 2, replace=False, p=p))
    pairs = numpy.array([exact(pair(fusec.asarray([1.0, 0, 3]))) for _ in range(200)])
    assert (pairs.sum(1) == 2).all()
    assert_shares(pairs[:, 0], [0.25, 0, 0.75])
    assert rng.choice(numpy.ones((2, 3, 4)), (5, 6), axis=1).shape == (2, 5, 6, 4)
    assert rng.choice([], 0).shape == (0,)


def test_shapes_and_dtypes_are_numpys():
    for call in (
        lambda r: r.rand(2, 3),
        lambda r: r.randn(0, 2),
        lambda r: r.randint(5, size=4),
        lambda r: r.randint(1, 5, (2, 2), "uint8"),
        lambda r: r.random((3,)),
        lambda r: r.default_rng().normal([1, 2], [[1], [2], [3]]),
        lambda r: r.default_rng().standard_normal(3, "float32"),
    ):
        got, want = call(random), call(numpy.random)
        assert (got.shape, got.dtype.name) == (want.shape, want.dtype.name)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: random.uniform(3, seed=-1), ValueError, "cannot be negative"),
        (lambda: random.seed(0.5), TypeError, "one integer, not float64"),
        (lambda: random.uniform(-1), ValueError, "negative extent"),
        (lambda: random.uniform(3, dtype=int), TypeError, r"uniform: .* use integers\(\)"),
        (lambda: random.uniform(3, high=math.inf), OverflowError, "not finite"),
        (lambda: random.normal(3, scale=-1), ValueError, "normal: the scale cannot be negative"),
        (lambda: random.normal(3, loc=[1, 2]), ValueError, r"\(2\) does not broadcast to \(3\)"),
        (lambda: random.integers(3, 3, 2), ValueError, "no integer from 3 to 2"),
        (lambda: random.integers(0, 257, 2, dtype="uint8"), ValueError, "257 is out of range"),
        (lambda: random.integers(0, 2.5, 2), TypeError, "must be integers"),
        (lambda: random.choice(3, 4, replace=False), ValueError, "4 from 3 without replacing"),
        (lambda: random.choice(2, p=[1, -1]), ValueError, "none may be negative"),
        (lambda: random.choice(2, 2, False, [1, 0]), ValueError, "2 of the weights must be"),
        (lambda: random.choice(2, p=[1]), ValueError, r"weights have shape \(1\)"),
        (lambda: random.shuffle([1, 2]), TypeError, r"Use permutation\(\)"),
        (fusec.jit(lambda: random.seed(0)), ValueError, "Seed before the call"),
        (lambda: random.poisson, AttributeError, "does not have 'poisson'"),
    ],
)
def test_misuse(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


def test_numpys_order_of_arguments_gives_the_same_draws():
    for draw, names in ((random.uniform, ("low", "high")), (random.normal, ("loc", "scale"))):
        expected = draw(4, seed=1, **dict(zip(names, (2, 5), strict=True))).tolist()
        assert draw(2, 5, 4, seed=1).tolist() == draw(2, 5, size=4, seed=1).tolist() == expected
        assert (draw(2, 5).shape, draw(2, size=3).shape, draw().shape) == ((), (3,), ())
        with pytest.raises(fusec.Error, match="two parameters and a size"):
            draw(0, 1, 2, size=3)
