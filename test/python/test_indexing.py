"""Masks, arrays of indices, scatters and histograms give NumPy's results, lazily and under jit."""

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import Counter, assert_same, counted, counts_kernels

import fusec

ARRAYS = {
    "a": numpy.array([[0.5, -1.5, 2.5, 3.0], [4.0, 0.0, -6.25, 7.0], [8.5, 9.0, -1.0, 2.0]]),
    "v": numpy.array([1.0, -2.0, 4.5, 8.0], numpy.float32),
    "i": numpy.array([2, 0, 2, -1], numpy.int32),
    "u": numpy.array([3, 1, 3, 0], numpy.uint8),
    "t": numpy.arange(24).reshape(2, 3, 4),
}

# One case a line, whose last statement is the result. Each of these is traced once.
TRACED = """
a[a > 0], a[:, v > 0], t[..., a < 0], t[1, a[:, 0] > 1], t[0, :, v > 0], a[a > 99]
a[True], a[:, False], a[0, 0][a[0, 0] > 0], v[[True, False, True, True]], t[None, :, a > 3, None]
np.sqrt(a[a > 0]) + t[0][a > 0], (a[i[:3] > 0] * v).astype(np.int8), np.where(v[u > 0] > 0, 1, 2)
a[a > 0].sum(), v[u > 0].prod(), u[u > 0].min(), t[t > 3].max(), np.count_nonzero(a[a < 3])
a[a > 0].mean(), t[t > 3].var(ddof=1), a[:, v > 0].std(1), a[:, v > 0].sum(0), (v > 0)[i > 0].max()
u[u > 0].sum(dtype=np.uint8), (v[v > 0] > 1).all(), (v[v < 0] > 1).any(), t[:, a > 0].min(1)
a[a > 0] **= 2; t[t > 5] //= 2; v[v < 0] = 9; a.T[u > 1] = [1, 2, 3]; t[:, a > 2] -= 1; a, t, v
a[a < 0] = v[:3]; t[:, i[:3] > 0] = t[:, :2] * 2; u[u > 9] = u[:0]; v[True] = 2; a, t, u, v
np.nonzero(a > 2), t[0].nonzero(), np.where(u), np.flatnonzero(a), np.argwhere(t % 5 == 0)
np.compress(u, a, 1), a.compress([0, 1]), np.extract(a > 2, t[0])
np.argwhere(v[0]), np.nonzero(v[:0]), a[:0][a[:0] > 0], v.take([]), np.take(v, 1)
a[i], a[:, u], a[i, u], a[i[:, None], u], t[[0, 1], :, [1, 2]], t[0, :, i], t[..., i, None], a[[]]
t[:, i, ..., u], t[i[1], ..., u], a[range(2)], a[(0, 1), 2], a[np.ix_([2, 0], u)], a[i[0], u[0]]
a[i] = t[0, 0, :, None]; v[u] = [5, 6, 7, 8]; t[0, i, u] += 100; t[:, :, [0, 0]] = [1, 2]; a, v, t
a.T[u, i] = -v; t[::-1, [[0], [2]], [1, 3]] *= -1; v[[]] = 1; u[u] = u[::-1]; a, t, v, u
np.take(a, i), a.take(u * 5, 1, mode="wrap"), np.take(v, i * 3, mode="clip")
np.put(a.T, u, [1, 2]); v.put(9, 3, mode="clip"); a, v
np.put_along_axis(t, t[..., :1] % 3, -1, 2); np.add.at(u, u > 0, 2); t, u
np.add.at(v, i, 1); np.add.at(a, (i, u), v); np.subtract.at(t, (0, i), u); a, t, v
np.minimum.at(v, u, a[1]); np.maximum.at(a, (slice(None), i), v); np.add.at(t, 0, 1); a, t, v
np.add.accumulate(u), np.maximum.accumulate(a, 1), np.multiply.accumulate(i, dtype=np.int8)
np.histogram(a, 3), np.histogram(v, 2, (0, 9), weights=v)
np.histogram(t[t > 3], 4, (0, 20), True)
np.histogram(a, [-2, 0, 2.5, 9]), np.histogram(u, u[:2] * [0, 3], weights=i), np.histogram(v[:0], 2)
"""
# These need a size that depends on the data.
UNTRACED = """
len(a[a > 0]), a[a > 0][::-1], np.concatenate([v[v > 0], v]), a[a > 0].argmax(), a[i[i > 0]]
t[[True, False], :, v > 2], t[[0, 1], a == a.max()], a[a[:, 0] > 1, i[:2]], a[np.ix_(i[:3] > 0, u)]
a[np.where(a < 0)] = 0; v[v > 2] = v[v < 2]; s = t[t > 20]; s[0] = 0; a, v, s, t
np.bincount(u), np.bincount(u, v, 6), np.bincount(u[u > 9]), np.bincount(v > 0)
np.bincount(t[t < 3], t[t < 3]), np.bincount([])
np.repeat(v, u), a.repeat([2, 0, 1], 0), np.repeat(a, u[0], 1), np.repeat(v, u * 0)
"""


def cases(text):
    return text.strip().splitlines()


def function_of(case, np):
    statements, _, result = case.rpartition("; ")

    def run(arrays):
        names = arrays | {"np": np}
        exec(statements, names)
        return eval(result, names)

    return run


def arrays_of(np):
    return {name: np.array(value) for name, value in ARRAYS.items()}


@pytest.mark.parametrize("case", cases(TRACED) + cases(UNTRACED))
def test_as_numpy(case):
    want = function_of(case, numpy)(arrays_of(numpy))
    assert_same(function_of(case, fusec)(arrays_of(fusec)), want)
    jitted = counted(function_of(case, fusec))
    for _ in range(2):
        assert_same(jitted(arrays_of(fusec)), want)
    # A trace that is abandoned is not tried again.
    assert jitted.traces == (1 if case in cases(TRACED) else 3)


@st.composite
def subscripts(draw):
    """A shape, and a subscript of it whose arrays broadcast."""
    shape = tuple(draw(st.lists(st.integers(1, 4), min_size=1, max_size=4)))
    random = numpy.random.default_rng(draw(st.integers(0, 2**32)))
    length = draw(st.integers(0, 3))
    key, axis, skipped = [], 0, False
    while axis < len(shape):
        kind = draw(st.sampled_from(["array", "mask", "int", "slice", "array", "new", "rest"]))
        extent, covered = shape[axis], 1
        if kind == "array":
            form = draw(st.sampled_from([(length,), (1,), (2, 1), (2, length)]))
            key.append(random.integers(-extent, extent, form, draw(st.sampled_from(["i1", "i8"]))))
        elif kind == "mask":
            covered = draw(st.integers(1, len(shape) - axis))
            size = numpy.prod(shape[axis : axis + covered])
            mask = random.permutation(size) < (length if length <= size else 1)
            key.append(mask.reshape(shape[axis : axis + covered]))
        elif kind == "int":
            key.append(draw(st.integers(-extent, extent - 1)))
        elif kind == "slice":
            key.append(draw(st.slices(extent)))
        elif kind == "new" or skipped:
            covered = 0
            key.append(None)
        else:
            covered, skipped = draw(st.integers(0, len(shape) - axis)), True
            key.append(...)
        axis += covered
    return shape, tuple(key)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(subscripts(), st.booleans())
def test_random_subscripts(drawn, traced):
    shape, key = drawn
    want = numpy.arange(numpy.prod(shape)).reshape(shape)
    values = -numpy.arange(want[key].size).reshape(want[key].shape)

    def f(x, key, values):
        before = x[key] + 0
        x[key] = values
        x[key] += 1
        return before

    got = fusec.asarray(want)
    ours = tuple(fusec.asarray(k) if isinstance(k, numpy.ndarray) else k for k in key)
    run = fusec.jit(lambda x, values: f(x, ours, values)) if traced else lambda x, v: f(x, ours, v)
    assert_same((run(got, fusec.asarray(values)), got), (f(want, key, values), want))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("bins", "ends"), [(10, (0.1, 1.0)), (49, (-7.3, 1e3)), (300, (1, 1))])
def test_elements_at_the_edges_of_bins(dtype, bins, ends):
    edges = numpy.histogram_bin_edges(numpy.zeros(1, dtype), bins, ends)
    x = numpy.concatenate([edges, numpy.nextafter(edges, -9e9), numpy.nextafter(edges, 9e9)])
    for data, given_range in [(x, ends), (edges, None)]:
        got = fusec.histogram(data, bins, given_range)
        for pair in zip(got, numpy.histogram(data, bins, given_range), strict=True):
            numpy.testing.assert_array_equal(numpy.asarray(pair[0]), pair[1], strict=True)


def test_functions_that_numpy_lacks():
    x = fusec.zeros((2, 3))
    fusec.scatter_add(x, [[0, 0], [2, 1]], [1, 2])
    fusec.scatter_max(x, [[1, 1, 1]], 1.5, axis=0)
    fusec.scatter_min(x[0], [0, 0], [2, -4])
    assert x.tolist() == [[-4, 0, 0], [1.5, 2, 1.5]]
    assert (fusec.find_first(x > 1), fusec.find_first(x > 1.5, 1).tolist()) == (3, [-1, 1])
    assert fusec.bincount([1, 1], length=3).tolist() == [0, 2, 0]


@counts_kernels
def test_a_loop_under_a_mask_is_one_kernel():
    def escape(np, c):
        z = np.zeros_like(c)
        for _ in range(5):
            inside = abs(z) < 2
            z[inside] = z[inside] ** 2 + c[inside]
        return z

    host = numpy.linspace(-2, 1, 60).reshape(6, 10)
    c, counter = fusec.asarray(host), Counter()
    assert_same(escape(fusec, c), escape(numpy, host))
    assert counter.launches == 1


def test_an_offset_beside_an_array_stays_a_run_time_value():
    def f(x, t, columns):
        x[t, :, columns] += x[t - 1, :, columns]
        x[t, x[0] > 5] = 0

    jitted, want = counted(f), numpy.arange(48).reshape(4, 3, 4)
    got = fusec.asarray(want)
    for t in (1, 2, 3):
        jitted(got, t, fusec.asarray([3, 1]))
        f(want, t, [3, 1])
    assert_same(got, want)
    assert jitted.traces == 1


def test_a_function_that_needs_a_length_gives_a_new_one_at_each_call():
    @fusec.jit
    def count(x):
        try:
            return len(x[x > 0])
        except fusec.Error:
            return None

    assert [count(fusec.arange(4) - k) for k in range(3)] == [3, 2, 1]
    with pytest.raises(fusec.Error, match=r"depends on the data.*cannot be compiled"):
        count.compile(fusec.Spec(4), arch="sm_90")


def test_an_index_out_of_range_is_an_error_at_the_next_wait():
    x = fusec.zeros(3)
    x[[1, 7]] = 1
    with pytest.raises(fusec.Error, match="index 7 is out of range"):
        x.tolist()
    assert x.tolist() == [0, 1, 0]


@pytest.mark.skipif(fusec.default_device().name == "reference", reason="has no temporaries")
def test_a_gather_by_several_arrays_reads_its_table_in_place():
    table, rows = numpy.arange(60_000.0).reshape(200, 300), numpy.array([199, 0, 7])
    pick = fusec.jit(lambda x, i: x[i, i + 1] + fusec.take(x, i))
    specs = (fusec.Spec(table.shape, "float64"), fusec.Spec(rows.shape, "int64"))
    program = pick.compile(*specs, arch="sm_90")
    assert (program.launches, program.temporary_bytes) == (1, 0)
    for flipped in (slice(None), slice(None, None, -1)):
        got = pick(fusec.asarray(table)[flipped], fusec.asarray(rows))
        expected = table[flipped][rows, rows + 1] + numpy.take(table[flipped], rows)
        numpy.testing.assert_array_equal(numpy.asarray(got), expected)


def test_the_variance_of_a_complex_selection():
    z = numpy.array([1 + 2j, -3j, 4, 0.5 - 1j, 9j])
    w = fusec.asarray(z)
    assert_same(w[abs(w) < 5].var(ddof=1), z[abs(z) < 5].var(ddof=1))


def test_a_histogram_of_subnormal_numbers():
    x = numpy.arange(301.0) ** 2 * 1e-315
    assert_same(fusec.histogram(fusec.asarray(x), 5)[0], numpy.histogram(x, 5)[0])


def test_a_histogram_refuses_a_range_that_overflows():
    x = fusec.asarray([-3e38, 0, 3e38], dtype=fusec.float32)
    for given_range in (None, (-3e38, 3e38)):
        with pytest.raises(fusec.Error, match="finite"):
            fusec.histogram(x, 3, range=given_range)
