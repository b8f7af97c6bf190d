"""Sorts, searches, quantiles and the unique functions."""

import numpy
import pytest
from support import Counter, assert_same, counted, counts_kernels

import fusec

NAN, INF = numpy.nan, numpy.inf
RNG = numpy.random.default_rng(2)
TIES = RNG.integers(-4, 5, (3, 6, 11))
SPECIAL = numpy.array([NAN, 1, 0.0, -INF, -0.0, NAN, INF, 0.0, 1, -2])


def descending_order(x, axis=-1):
    """Stable, with NaN last."""
    return numpy.argsort(-x.astype("float64"), axis, kind="stable")


@pytest.mark.parametrize(
    ("dtype", "axis"), [("bool", -1), ("int8", 0), ("uint32", 1), ("int64", None), ("float16", 2)]
)
def test_sorts_are_stable_in_both_directions(dtype, axis):
    x = TIES.astype(dtype)
    assert_same(fusec.sort(x, axis), numpy.sort(x, axis))
    assert_same(fusec.argsort(x, axis, kind="stable"), numpy.argsort(x, axis, kind="stable"))
    order = descending_order(x, axis)
    assert_same(fusec.argsort(x, axis=axis, descending=True), order)
    assert_same(fusec.sort(x, axis=axis, descending=True), numpy.take_along_axis(x, order, axis))


@pytest.mark.parametrize("descending", [False, True])
def test_nan_is_last_and_zeros_keep_their_signs_and_their_order(descending):
    order = descending_order(SPECIAL) if descending else SPECIAL.argsort(kind="stable")
    got = numpy.asarray(fusec.sort(SPECIAL, descending=descending))
    numpy.testing.assert_array_equal(got, SPECIAL[order])
    assert numpy.signbit(got[:-2]).tolist() == numpy.signbit(SPECIAL[order][:-2]).tolist()


def test_the_extreme_integers_and_trivial_axes():
    x = numpy.array([0, -(2**63), 2**63 - 1])
    assert_same(fusec.sort(x, descending=True), x[[2, 0, 1]])
    for x in (TIES[:, :1], TIES[:, :0]):
        assert_same(fusec.sort(x, 1), x)
        assert_same(fusec.argsort(x, 1), numpy.zeros_like(x))


def test_lexsort_and_partition():
    assert_same(fusec.lexsort(TIES), numpy.lexsort(TIES))
    keys = (TIES[0] / 2, TIES[1] > 0)
    assert_same(fusec.lexsort(keys, axis=0), numpy.lexsort(keys, axis=0))
    assert_same(fusec.partition(TIES, 4)[..., 4], numpy.partition(TIES, 4)[..., 4])
    at = int(fusec.argpartition(TIES, (0, -2), None)[-2])
    assert TIES.flat[at] == numpy.sort(TIES, None)[-2]


@pytest.mark.parametrize(
    ("shape", "k", "axis"),
    [((4, 9), 3, -1), ((4, 9), 0, 0), ((4, 9), 4, 0), ((0, 5), 2, 1), ((2, 9216), 1, 1),
     ((8300, 2), 7, 0), ((11000,), 200, 0)],
)  # fmt: skip
@pytest.mark.parametrize("largest", [True, False])
def test_top_k_is_the_start_of_a_stable_sort(shape, k, axis, largest):
    x = RNG.integers(0, 500, shape).astype("float32")
    x[x == 7] = NAN
    order = descending_order(x, axis) if largest else x.argsort(axis, kind="stable")
    order = order.take(range(k), axis)
    top = fusec.top_k(x, k, axis, largest)
    assert_same(top.indices, order)
    assert_same(top.values, numpy.take_along_axis(x, order, axis))


@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted(side):
    for length in (0, 1, 2, 3, 4, 7, 8, 100):
        table = numpy.sort(RNG.integers(-3, 4, length))
        assert_same(fusec.searchsorted(table, TIES, side), table.searchsorted(TIES, side))
    table = numpy.sort(SPECIAL)
    want = table.searchsorted(SPECIAL, side)
    assert_same(fusec.searchsorted(table, SPECIAL, side), want)
    assert_same(fusec.searchsorted(SPECIAL, SPECIAL, side, sorter=SPECIAL.argsort()), want)
    small = numpy.array([0, 3, 3, 255], "uint8")
    for value in (3, 2.5, -1, 300, True):
        assert_same(fusec.searchsorted(small, value, side), small.searchsorted(value, side))


def test_a_number_is_sought_in_the_dtype_of_the_array():
    assert int(fusec.searchsorted(numpy.float32([0.1, 0.2]), 0.1, "right")) == 1


@counts_kernels
def test_a_search_is_one_kernel():
    f = fusec.jit(lambda table, x: fusec.searchsorted(table, x * 2) + 1)
    table, x = fusec.asarray(numpy.arange(5000.0)), fusec.asarray(RNG.random(999))
    counter = Counter()
    f(table, x)
    assert counter.launches == 1


@pytest.mark.parametrize("edges", [[-2, 0, 0, 1.5], [3, 1, -2], [1], []])
@pytest.mark.parametrize("right", [False, True])
def test_digitize(edges, right):
    assert_same(fusec.digitize(SPECIAL, edges, right), numpy.digitize(SPECIAL, edges, right))


@pytest.mark.parametrize(
    ("x", "candidates"),
    [
        (TIES, [1, -3]),
        (TIES, []),
        (TIES, 2),
        (2, TIES),
        (TIES * 3, TIES * 2),
        (TIES / 2, TIES),
        (SPECIAL, numpy.tile(SPECIAL[:3], 20)),
        (TIES + 256, TIES.astype("int8")),
        (numpy.array([2**62, 2**62 + 1, -1]), numpy.repeat(numpy.uint64([2**62, 2**64 - 1]), 20)),
    ],
)
def test_isin(x, candidates):
    listed = numpy.ravel(candidates).tolist()
    want = numpy.reshape([value in listed for value in numpy.ravel(x).tolist()], numpy.shape(x))
    assert_same(fusec.isin(x, candidates), want)
    assert_same(fusec.isin(x, candidates, invert=True), ~want)


@pytest.mark.parametrize("axis", [None, 1, -1, (2, 0)])
def test_medians_and_quantiles(axis):
    x = RNG.normal(size=TIES.shape)
    x[0, 1, 2] = NAN if axis else 0
    assert_same(fusec.median(x, axis), numpy.median(x, axis))
    assert_same(fusec.median(TIES, axis, keepdims=True), numpy.median(TIES, axis, keepdims=True))
    assert_same(fusec.quantile(x, [0, 0.3, 1], axis), numpy.quantile(x, [0, 0.3, 1], axis))
    narrow = x.astype("float32")
    want = numpy.percentile(narrow, 85, axis, keepdims=True)
    assert_same(fusec.percentile(narrow, 85, axis, keepdims=True), want)


def test_quantiles_of_infinities_of_nothing_and_at_a_traced_share():
    assert fusec.quantile([1, INF, INF], [0, 0.75]).tolist() == [1, INF]
    assert numpy.isnan([float(fusec.median([])), float(fusec.quantile([], 0.5))]).all()
    f = fusec.jit(fusec.quantile)
    assert_same(f(fusec.asarray(TIES), 0.4), numpy.quantile(TIES, 0.4))
    assert numpy.isnan(float(f(fusec.asarray(TIES), 1.5)))


@pytest.mark.parametrize("x", [TIES, TIES > 0, SPECIAL, TIES[:, :0], numpy.float32(2)])
def test_the_unique_functions(x):
    want = numpy.unique_all(x)
    got = fusec.unique_all(x)
    assert got._fields == want._fields
    assert_same(tuple(got), tuple(want))
    assert_same(fusec.unique_values(x), want.values)
    assert_same(tuple(fusec.unique_counts(x)), (want.values, want.counts))
    assert_same(tuple(fusec.unique_inverse(x)), (want.values, want.inverse_indices))
    assert_same(fusec.unique(x, True, True, True), numpy.unique(x, True, True, True))


@pytest.mark.parametrize("axis", [0, -1])
def test_unique_slices(axis):
    x = RNG.integers(0, 2, (20, 3))
    x = x.T if axis else x
    assert_same(fusec.unique(x, True, True, True, axis), numpy.unique(x, True, True, True, axis))


def test_unique_under_jit_is_traced_once_whatever_its_length():
    f = counted(lambda x: (*fusec.unique_counts(x), fusec.unique(x).sum()))
    for x in (TIES, TIES // 3):
        assert_same(f(fusec.asarray(x)), (*numpy.unique_counts(x), numpy.unique(x).sum()))
    assert f.traces == 1


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: fusec.sort(TIES, 3), IndexError, "sort: axis 3"),
        (lambda: fusec.sort(1.0), IndexError, "sort: axis -1"),
        (lambda: fusec.sort(TIES, kind="bubble"), ValueError, "'stable'.*not 'bubble'"),
        (lambda: fusec.top_k(TIES, 12), ValueError, "top_k: k is 12, but must be from 0 to 11"),
        (lambda: fusec.partition(TIES, 11), ValueError, "kth=11 is out of range"),
        (lambda: fusec.lexsort([[1, 2], [1]]), ValueError, r"shapes \(2\) and \(1\)"),
        (lambda: fusec.lexsort([]), ValueError, "no keys"),
        (lambda: fusec.searchsorted(TIES, 1), ValueError, r"one axis, not shape \(3, 6, 11\)"),
        (lambda: fusec.searchsorted([1], 1, "up"), ValueError, "'left' or 'right'"),
        (lambda: fusec.searchsorted([1], 1, sorter=[0, 1]), ValueError, "the sorter has shape"),
        (
            lambda: fusec.quantile(TIES, [0.5, 2]),
            ValueError,
            "quantile: q must be from 0 to 1, not 2",
        ),
        (lambda: fusec.percentile(TIES, -1), ValueError, "from 0 to 100, not -1"),
        (lambda: fusec.quantile(TIES, 0, method="lower"), NotImplementedError, "method='lower'"),
    ],
)
def test_misuse(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
