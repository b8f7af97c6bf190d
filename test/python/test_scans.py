"""Cumulative totals, and scans by a function of the user's."""

import collections
import functools
import itertools

import numpy
import pytest
from support import Counter, assert_same, counted, counts_kernels

import fusec

RNG = numpy.random.default_rng(1)
WHOLE = RNG.integers(-3, 4, (3, 5, 7))


def compose(p, q):
    """Two steps of h = a * h + b, as one."""
    return p[0] * q[0], q[0] * p[1] + q[1]


def recurrence(a, b):
    h = numpy.zeros_like(b)
    for i in range(b.shape[-1]):
        h[..., i] = a[..., i] * h[..., i - 1] + b[..., i]
    return h


@pytest.mark.parametrize(
    ("dtype", "axis"),
    [("bool", 0), ("int8", 1), ("uint16", -1), ("int64", None), ("float32", 1), ("float64", 0)],
)
def test_totals_have_numpys_values_and_dtypes(dtype, axis):
    x = WHOLE.astype(dtype)
    assert_same(fusec.cumsum(x, axis), numpy.cumsum(x, axis))
    assert_same(fusec.cumprod(x, axis), numpy.cumprod(x, axis))


@pytest.mark.parametrize("name", ["cumulative_sum", "cumulative_prod"])
@pytest.mark.parametrize(
    ("x", "options"),
    [
        (WHOLE, {"axis": 1, "include_initial": True}),
        (WHOLE * 50, {"axis": 2, "dtype": "int8"}),
        (WHOLE + 0.5, {"axis": 0, "dtype": "int32"}),
        (numpy.zeros((2, 0)), {"axis": 1, "include_initial": True}),
        (numpy.zeros(0, "int8"), {}),
        (numpy.float32(3), {}),
    ],
)
def test_options_and_empty_axes(name, x, options):
    assert_same(getattr(fusec, name)(x, **options), getattr(numpy, name)(x, **options))


def test_nan_wins_an_extreme_from_where_it_stands_or_is_skipped():
    x = numpy.array([[2, 1, 3, numpy.nan, 0], [-1, -4, 5, 2, -7]])
    assert_same(fusec.cumulative_min(x, axis=1), numpy.minimum.accumulate(x, 1))
    assert_same(fusec.cumulative_max(x, axis=0), numpy.maximum.accumulate(x, 0))
    assert_same(fusec.nancumsum(x), numpy.nancumsum(x))
    assert_same(fusec.nancumprod(x, 1), numpy.nancumprod(x, 1))


def test_short_floats_accumulate_in_float32():
    assert float(fusec.cumsum(fusec.ones(3000, fusec.bfloat16))[-1]) == 3008


def test_a_linear_recurrence_in_both_directions():
    a, b = RNG.uniform(-1, 1, (2, 3, 1500))
    assert_same(fusec.associative_scan(compose, (a, b))[1], recurrence(a, b))
    backward = fusec.associative_scan(compose, (a.T, b.T), axis=0, reverse=True)[1]
    assert_same(backward, recurrence(a[:, ::-1], b[:, ::-1])[:, ::-1].T)


def test_members_broadcast_and_a_number_takes_their_dtype():
    a, b = RNG.uniform(-1, 1, (3, 1)), RNG.uniform(-1, 1, 40)
    want = recurrence(*(x.copy() for x in numpy.broadcast_arrays(a, b)))
    assert_same(fusec.associative_scan(compose, (a, b))[1], want)

    smooth = counted(lambda x, decay: fusec.associative_scan(compose, (decay, x))[1])
    x = b.astype("float32")
    for decay in (0.5, 0.25):
        assert_same(smooth(fusec.asarray(x), decay), recurrence(numpy.full_like(x, decay), x))
    assert smooth.traces == 1


def test_products_of_matrices_keep_their_order():
    Matrix = collections.namedtuple("Matrix", "a b c d")

    def times(p, q):
        return Matrix(
            p.a * q.a + p.b * q.c, p.a * q.b + p.b * q.d,
            p.c * q.a + p.d * q.c, p.c * q.b + p.d * q.d,
        )  # fmt: skip

    # These have determinant 1, so their products never wrap round to zero.
    factors = numpy.array([[[1, 1], [0, 1]], [[1, 0], [1, 1]]], "uint32")[RNG.integers(0, 2, 700)]
    entries = Matrix(*factors.reshape(-1, 4).T)
    want = numpy.array(list(itertools.accumulate(factors, numpy.matmul)))
    assert_same(fusec.associative_scan(times, entries), Matrix(*want.reshape(-1, 4).T))
    assert_same(fusec.associative_reduce(times, entries), Matrix(*want[-1].ravel()))


def test_a_segmented_sum_mixes_dtypes():
    starts, x = RNG.random(2500) < 0.01, RNG.integers(-9, 9, 2500, "int32")
    parts = numpy.split(x, numpy.flatnonzero(starts))
    want = numpy.concatenate([numpy.cumsum(part, dtype="int32") for part in parts])

    def restart(p, q):
        return p[0] | q[0], fusec.where(q[0], q[1], p[1] + q[1])

    assert_same(fusec.associative_scan(restart, (starts, x))[1], want)


def test_one_array_with_numbers_composites_and_casts():
    x = RNG.normal(size=(4, 30))
    assert_same(fusec.associative_scan(fusec.logaddexp, x), numpy.logaddexp.accumulate(x, 1))
    assert_same(fusec.associative_reduce(lambda p, q: p + q + 2, x, 0), x.sum(0) + 6)
    assert_same(fusec.associative_scan(lambda p, q: p, x), x[:, :1].repeat(30, 1))
    bytes_ = RNG.integers(0, 9, 99, "uint8")
    capped = fusec.associative_scan(
        lambda p, q: fusec.minimum(p.astype("int32") + q, 250).astype("uint8"), bytes_
    )
    assert_same(capped, bytes_.cumsum().clip(max=250).astype("uint8"))
    assert fusec.associative_scan(fusec.add, numpy.zeros((2, 0))).shape == (2, 0)


def test_scans_that_differ_only_in_their_function_are_not_confused():
    x = fusec.asarray(WHOLE)
    for step in (1, 2):
        scan = fusec.associative_scan(functools.partial(lambda k, p, q: p + q + k, step), x)
        assert_same(scan, WHOLE.cumsum(-1) + step * numpy.arange(7))


@counts_kernels
def test_the_members_of_a_scan_share_a_kernel_with_their_producers_and_consumers():
    f = fusec.jit(lambda a, b: sum(fusec.associative_scan(compose, (fusec.tanh(a), b))) * 2)
    a, b = map(fusec.asarray, RNG.normal(size=(2, 64, 100)))
    counter = Counter()
    f(a, b)
    assert counter.launches == 1


@pytest.mark.parametrize("wrap", [lambda f: f, fusec.jit])
@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda x: fusec.cumulative_sum(x), ValueError, r"shape \(2, 3\) needs axis="),
        (lambda x: fusec.cumsum(x, 2), IndexError, "axis 2"),
        (lambda x: fusec.associative_scan(x, fusec.add), TypeError, "takes a function first"),
        (lambda x: fusec.associative_scan(compose, ()), ValueError, "no arrays"),
        (lambda x: fusec.associative_scan(compose, (x, x.T)), ValueError, "do not broadcast"),
        (
            lambda x: fusec.associative_scan(lambda p, q: p[0], (x, x)),
            ValueError,
            "2 arrays, not 1",
        ),
        (
            lambda x: fusec.associative_scan(fusec.divide, x),
            TypeError,
            "float64 for array 0.*astype",
        ),
        (lambda x: fusec.associative_reduce(fusec.add, x[:, :0]), ValueError, "no identity"),
        (
            lambda x: fusec.associative_scan(lambda p, q: fusec.stack([p, q]).sum(), x),
            ValueError,
            "only elementwise functions.*test_scans.py",
        ),
        (
            lambda x: fusec.associative_scan(lambda p, q: p + q + x[0, 0], x),
            ValueError,
            "from outside.*Add it to the arrays",
        ),
        (lambda x: fusec.associative_scan(max, x), ValueError, r"where\(\)"),
        (lambda x: fusec.associative_scan(lambda p, q: 1 // 0, x), ZeroDivisionError, "by zero"),
    ],
)
def test_misuse(wrap, call, kind, message):
    with pytest.raises(kind, match=message):
        wrap(call)(fusec.asarray(WHOLE[0, :2, :3]))
    assert_same(fusec.arange(3) + 1, numpy.arange(1, 4))
