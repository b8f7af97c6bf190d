"""Loops along an axis, written with scan, with for_loop, or on the host."""

import numpy
import pytest
from support import Counter, assert_same, counts_kernels, each_mode

import fusec


def values(seed, *shape):
    return numpy.random.default_rng(seed).uniform(0.5, 1, shape)


def system(batch, n):
    a, b, c, d = (values(seed, batch, n) for seed in range(4))
    return a, b + 3, c, d


def thomas(xp, a, b, c, d):
    n = d.shape[-1]
    cp, dp, x = xp.zeros_like(d), xp.zeros_like(d), xp.zeros_like(d)
    cp[:, 0], dp[:, 0] = c[:, 0] / b[:, 0], d[:, 0] / b[:, 0]
    for i in range(1, n):
        m = b[:, i] - a[:, i] * cp[:, i - 1]
        cp[:, i] = c[:, i] / m
        dp[:, i] = (d[:, i] - a[:, i] * dp[:, i - 1]) / m
    x[:, -1] = dp[:, -1]
    for i in range(n - 2, -1, -1):
        x[:, i] = dp[:, i] - cp[:, i] * x[:, i + 1]
    return x


def thomas_in_place(xp, a, b, c, d):
    b, d, n = b.copy(), d.copy(), d.shape[-1]
    for i in range(1, n):
        w = a[:, i] / b[:, i - 1]
        b[:, i] -= w * c[:, i - 1]
        d[:, i] -= w * d[:, i - 1]
    d[:, -1] /= b[:, -1]
    for i in reversed(range(n - 1)):
        d[:, i] -= c[:, i] * d[:, i + 1]
        d[:, i] /= b[:, i]
    return d


def thomas_in_lists(xp, a, b, c, d):
    cp, dp = [c[:, 0] / b[:, 0]], [d[:, 0] / b[:, 0]]
    for i in range(1, d.shape[-1]):
        m = b[:, i] - a[:, i] * cp[-1]
        cp.append(c[:, i] / m)
        dp.append((d[:, i] - a[:, i] * dp[-1]) / m)
    x = [dp[-1]]
    for gain, value in zip(cp[-2::-1], dp[-2::-1], strict=True):
        x.append(value - gain * x[-1])
    return xp.stack(x[::-1], axis=1)


def thomas_by_scans(xp, a, b, c, d):
    def forward(state, row):
        (cp, dp), (a, b, c, d) = state, row
        m = b - a * cp
        state = c / m, (d - a * dp) / m
        return state, state

    def backward(x, row):
        x = row[1] - row[0] * x
        return x, x

    zero = xp.zeros_like(d[:, 0])
    _, swept = xp.scan(forward, (zero, zero), (a, b, c, d), axis=1)
    return xp.scan(backward, zero, swept, axis=1, reverse=True)[1]


def thomas_by_for_loops(xp, a, b, c, d):
    def forward(i, state):
        b, d = state
        w = a[:, i + 1] / b[:, i]
        b[:, i + 1] -= w * c[:, i]
        d[:, i + 1] -= w * d[:, i]
        return b, d

    def backward(i, x):
        x[:, -2 - i] = (d[:, -2 - i] - c[:, -2 - i] * x[:, -1 - i]) / b[:, -2 - i]
        return x

    b, d = xp.for_loop(d.shape[1] - 1, forward, (b, d))
    return xp.for_loop(d.shape[1] - 1, backward, d / b)


SOLVERS = [thomas, thomas_in_place, thomas_in_lists, thomas_by_scans, thomas_by_for_loops]


@each_mode
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("shape", [(1, 5), (3, 41), (70, 64)])
def test_a_tridiagonal_solve_is_right(mode, solver, shape):
    given = system(*shape)
    got = mode(lambda *arrays: solver(fusec, *arrays))(*map(fusec.asarray, given))
    assert_same(got, thomas(numpy, *given))


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("arch", ["sm_90", "cpu"])
def test_each_sweep_is_a_loop_in_one_kernel(solver, arch):
    def compiled(n):
        specs = [fusec.Spec((4096, n))] * 4
        return fusec.jit(lambda *arrays: solver(fusec, *arrays)).compile(*specs, arch=arch)

    for program in compiled(40), compiled(400):
        assert program.explain().count("scan of") == 2
        assert program.launches <= 6


def filtered(xp, x):
    y = xp.zeros_like(x)
    for t in range(3, len(x)):
        y[t] = 0.5 * y[t - 1] - 0.25 * y[t - 3] + x[t] - x[t - 2]
    return y


def only_the_end(xp, x):
    h, before = x[0], x[1]
    for t in range(len(x)):
        h, before = xp.tanh(h - before * x[t]), h
    return h, before


def with_changing_scalars(xp, x):
    h, out = x[0], []
    for t in range(len(x)):
        h = h / (1 + 0.1 * t) + x[t] * t
        out.append(h)
    return xp.stack(out), out[7]


def with_a_state_of_one_element(xp, x):
    gain, y = x[0, 0], x.copy()
    for t in range(1, len(x)):
        gain = 1 / (2 + gain * x[t, 1])
        y[t] += gain * y[t - 1]
    return y, gain


def every_other_row_of_a_part(xp, x):
    y = x.copy()
    for t in range(len(x) - 3, 0, -2):
        y[t, 1:-1] = y[t + 2, 1:-1] * y[t + 1, 1:-1] + y[t - 1, 1:-1]
    return y


def with_no_state(xp, x):
    y = xp.zeros((x.shape[1], len(x)))
    for t in range(len(x)):
        y[:, t] = x[t] * x[-1 - t]
    return y


def of_mixed_dtypes(xp, x):
    z, count, y = x[0] * 1j, xp.zeros(x.shape[1], xp.int32), xp.zeros(x.shape, xp.complex128)
    for t in range(len(x)):
        z = z * (0.5 + 0.5j) + x[t]
        count = count + (z.real > 1).astype(xp.int32)
        y[t] = z
    return y, count


def across_the_lanes(xp, x):
    y = x.copy()
    for t in range(1, len(x)):
        y[t] = y[t - 1, ::-1] / y[t - 1].sum() + x[t]
    return y


def with_an_old_version_kept(xp, x):
    y = x.copy()
    for t in range(1, len(x)):
        y[t] = y[t] + y[t - 1] / 2
        if t == 20:
            old = y.copy()
    return y, old


def with_one_odd_turn(xp, x):
    y = x.copy()
    for t in range(1, len(x)):
        y[t] = x[0 if t == 25 else t] + y[t - 1] / 2
    return y


def reading_its_first_row(xp, x):
    y = x.copy()
    for t in range(len(x)):
        y[t] = y[t] / y[0] + 1
    return y


ROLLED = [filtered, only_the_end, with_changing_scalars, every_other_row_of_a_part, with_no_state]
OTHERS = [
    with_a_state_of_one_element,
    of_mixed_dtypes,
    across_the_lanes,
    with_an_old_version_kept,
    with_one_odd_turn,
    reading_its_first_row,
]


@each_mode
@pytest.mark.parametrize("program", ROLLED + OTHERS)
def test_a_host_loop_agrees_with_numpy(mode, program):
    x = values(0, 53, 6)
    assert_same(mode(lambda x: program(fusec, x))(fusec.asarray(x)), program(numpy, x))


@pytest.mark.parametrize("program", ROLLED)
def test_its_turns_take_no_launches_of_their_own(program):
    run = fusec.jit(lambda x: program(fusec, x))
    # Scalars that change go into tables, which are filled 128 entries at a time.
    tables = 20 if program is with_changing_scalars else 0
    assert run.compile(fusec.Spec((600, 512)), arch="sm_90").launches <= 4 + tables


@counts_kernels
def test_a_loop_over_shrinking_slices_reuses_its_kernels():
    def eliminate(a):
        a = a.copy()
        for k in range(len(a) - 1):
            a[k + 1 :, k] /= a[k, k]
            a[k + 1 :, k + 1 :] -= a[k + 1 :, k : k + 1] * a[k : k + 1, k + 1 :]
        return a

    a = values(0, 24, 24) + 24 * numpy.eye(24)
    assert_same(fusec.jit(eliminate)(a), eliminate(a))
    few, many = (fusec.jit(eliminate).compile(fusec.Spec((n, n)), arch="sm_90") for n in (100, 300))
    assert len(many.kernels) <= len(few.kernels) + 6 <= 40


def plain_scan(body, state, inputs):
    outputs = []
    for x in inputs:
        state, y = body(state, x)
        outputs.append(y)
    return state, numpy.stack(outputs)


@each_mode
@pytest.mark.parametrize("steps", [1, 7, 130])
def test_a_scan_takes_any_body(mode, steps):
    def program(xp, scan, h, w, x):
        def step(h, x):
            h = xp.tanh(w @ h + x)
            return h, h.sum()

        return scan(step, h, x)

    given = values(0, 5), values(1, 5, 5) - 0.75, values(2, steps, 5)
    got = mode(lambda *arrays: program(fusec, fusec.scan, *arrays))(*map(fusec.asarray, given))
    assert_same(got, program(numpy, plain_scan, *given))


def test_a_scan_may_lack_a_state_inputs_outputs_or_steps():
    x = fusec.arange(40)
    assert fusec.scan(lambda _, v: (None, {"y": 2 * v}), None, x)[1]["y"].tolist()[-1] == 78
    assert fusec.scan(lambda n, _: (2 * n, n), 1, length=20)[1].tolist() == [
        2**k for k in range(20)
    ]
    assert fusec.scan(lambda n, v: (n + v, None), 0, x)[0].item() == 780
    last, none = fusec.scan(lambda n, v: (n + v, n * x), 5, x[:0])
    assert (last.item(), none.shape) == (5, (0, 40))


@counts_kernels
def test_an_elementwise_scan_is_one_launch():
    x, h = fusec.asarray(values(0, 500, 9)), fusec.asarray(values(1, 9))
    counter = Counter()
    fusec.scan(lambda h, x: (fusec.tanh(h + x),) * 2, h, x)
    assert counter.launches == 1


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda x: fusec.scan(lambda h, v: h, x[0], x), "Return the next state and"),
        (lambda x: fusec.scan(lambda h, v: (h, v), x[0]), "give inputs, or a length"),
        (lambda x: fusec.scan(lambda h, v: (h, v), x[0], x, length=2), "same number of steps"),
        (lambda x: fusec.scan(lambda h, v: (h, v), x[0], x, axis=2), "axis"),
        (lambda x: fusec.scan(lambda h, v: (h.sum(), v), x[0], x), "keeps its shape"),
    ],
)
def test_misuse_is_refused(misuse, message):
    with pytest.raises(fusec.Error, match=message):
        misuse(fusec.ones((4, 3)))
