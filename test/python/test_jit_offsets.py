"""Ints that a jit function uses as offsets: one trace serves them all, with NumPy's results."""

import numpy
import pytest
from support import Counter, assert_same, counted, counts_kernels

import fusec

HOST = numpy.arange(144.0).reshape(12, 12)


def compare(f, values):
    """The number of traces. Results and writes are NumPy's at each call."""
    jitted, got, want = counted(f), fusec.asarray(HOST), HOST.copy()
    for t in values:
        assert_same(jitted(got, t), f(want, t))
        assert_same(got, want)
    return jitted.traces


def step(a, t):
    a[t + 1] = a[t] * 0.5 + t


def update_in_place(a, t):
    a[t, 1:-1] += a[t - 1, 2:]
    a[t, t] *= 0.5


def write_through_views(a, t):
    window = a[::-1][t : t + 4]
    window.T[t, ::2] = -t
    window.reshape(2, 2, 12)[1, :, t] += 1


def coincide_sometimes(a, t):
    a[t] = a[3]
    a[2, t : t + 4] += a[2, 3:7]
    a[6 - t] = a[t] + 1
    return a[3] - a[t]


def mask_a_row(a, t):
    a[t + 1][a[t + 1] > 40] += a[t][a[t + 1] > 40]
    a[t, a[0] > 5] = 1


@pytest.mark.parametrize(
    "f",
    [
        lambda a, t: a[t] * 2,
        lambda a, t: a[t : t + 4].sum(0),
        lambda a, t: a[:, t // 2 * 2 + 1] + a[t % 3],
        lambda a, t: a[..., None, t] - a[None, -t],
        lambda a, t: a[t + 4 : t : -2] + 0,
        lambda a, t: a[1:, ::-1].T[t : t + 3][1:, t] + 0,
        lambda a, t: a[::2][t % 6, ::-3][t % 4],
        lambda a, t: a[t : t + 2].reshape(-1)[t : t + 9] + 0,
        lambda a, t: a[t : t + 2, :6].reshape(-1),
        lambda a, t: (a[t] - a[2], a[t], a[t : t + 0]),
        lambda a, t: (b := a + 1, b[t], b[t : t + 2].T),
        step,
        update_in_place,
        write_through_views,
        coincide_sometimes,
        mask_a_row,
    ],
)
@pytest.mark.parametrize("first", [0, 3])
def test_one_trace_serves_every_offset(f, first):
    assert compare(f, [first, *range(7), 2]) == 1


def test_negative_positions_count_from_the_end():
    assert compare(lambda a, t: a[t] + a[:, ~t], range(-12, 12)) == 1


def test_a_slice_of_another_length_has_its_own_trace():
    def window(a, t):
        return a[t : t + 4] + 0, len(a[t : t + 4])

    # The lengths are 0 to 4.
    assert compare(window, [10, *range(-14, 14), *range(14)]) == 5
    assert compare(lambda a, t: a[:t].sum(0), [*range(13)] * 2) == 13


def test_an_offset_that_is_also_a_condition_selects_a_trace():
    assert compare(lambda a, t: a[t] + 1 if t % 2 else a[t] - 1, [*range(4)] * 2) == 4


def test_a_position_out_of_range_is_an_error_of_that_call():
    f, a, want = counted(step), fusec.asarray(HOST), HOST.copy()
    f(a, 0)
    for t in (11, -13, 2**62):
        with pytest.raises(IndexError, match=r"test_jit_offsets.py:\d+: .*out of range"):
            f(a, t)
    traces = f.traces
    f(a, 5)
    step(want, 0)
    step(want, 5)
    assert_same(a, want)
    assert f.traces == traces


@pytest.mark.parametrize("values", [[20, 1, 2, 30], [1, 20, 2]])
def test_the_function_may_catch_that_error(values):
    def f(a, t):
        try:
            return a[t] + 0
        except IndexError:
            return a[0] * 0

    compare(f, values)


def test_a_returned_view_writes_through():
    row, a, want = counted(lambda a, t: a[t, ::2]), fusec.asarray(HOST), HOST.copy()
    for t in range(12):
        row(a, t)[...] = want[t, ::2] = -t
    assert_same(a, want)
    assert row.traces == 1


def test_a_view_of_a_captured_array_stays_where_it_was_made():
    table, kept = fusec.asarray(HOST), []

    @fusec.jit
    def f(t):
        kept.append(table[t])
        return kept[-1] + 0

    assert_same([f(1), f(2)], [HOST[1], HOST[2]])
    g = fusec.jit(lambda t: (table[t] + kept[0], kept[0]))
    for t in (4, 5):
        assert_same(g(t), (HOST[t] + HOST[1], HOST[1]))


def test_masks_that_are_equal_for_one_offset_only_are_told_apart_for_another():
    def f(a, t):
        a[0][a[t] > 1] = a[1][a[3] > 1]

    jitted = fusec.jit(f)
    for t in (3, 4, 3):
        want = numpy.array([[0, 0, 0], [7, 8, 9], [0, 0, 0], [2, 2, 0], [0, 2, 2]])
        got = fusec.asarray(want)
        jitted(got, t)
        f(want, t)
        assert_same(got, want)


def test_arguments_that_overlap():
    def f(to, source, t):
        to[t] = source[t] + 1

    jitted, got, want = fusec.jit(f), fusec.asarray(HOST), HOST.copy()
    for t in range(4):
        jitted(got[1:], got, t)
        f(want[1:], want, t)
    assert_same(got, want)


@counts_kernels
def test_a_step_counter_traces_once_and_compiles_nothing_more():
    want = numpy.arange(4000.0).reshape(500, 8)
    f, got = counted(step), fusec.asarray(want)
    for t in range(499):
        if t == 2:
            counter = Counter()
        f(got, t)
        step(want, t)
    assert (f.traces, counter.kernels) == (1, 0)
    assert_same(got, want)
