"""fusec.jit: what selects a trace, what is a run-time value, and compiling with no GPU."""

import collections
import functools
import gc
import math
import weakref

import numpy
import pytest
from support import Counter, assert_same, counted, counts_kernels

import fusec

HOST = numpy.arange(8.0)


@pytest.fixture
def x():
    return fusec.asarray(HOST)


def test_one_trace_for_each_signature(x):
    f = counted(lambda a: a * 2 + 1)
    for given in (x, x + 1, x[::-1], x[:4], x.astype("f4"), x):
        assert_same(f(given), numpy.asarray(given) * 2 + 1)
    assert f.traces == 3


def test_arguments_and_results_nest(x):
    Pair = collections.namedtuple("Pair", "low high")

    @fusec.jit
    def f(state, *, scale):
        low, high = state["ends"]
        return {"sum": [low + high * scale, None, "text"], "pair": Pair(state["pair"].high, 3)}

    for _ in range(2):
        result = f({"ends": [x[:4], x[4:]], "pair": Pair(None, x)}, scale=2.0)
        assert_same(result["sum"], [HOST[:4] + HOST[4:] * 2, None, "text"])
        assert_same(result["pair"], Pair(HOST, 3))


def test_writes_reach_the_arguments(x):
    @fusec.jit
    def step(state, rate):
        state["u"][1:-1] += rate * state["u"][2:]

    want = HOST.copy()
    for _ in range(2):
        assert step({"u": x}, 0.5) is None
        want[1:-1] += 0.5 * want[2:]
    assert_same(x, want)


def test_arguments_may_overlap(x):
    @fusec.jit
    def shift(to, source):
        to[...] = source
        return source.sum()

    assert float(shift(x[1:], x[:-1])) == 15
    assert x.tolist() == [0, 0, 1, 2, 3, 4, 5, 6]


def test_floats_are_weak_run_time_values():
    f = counted(lambda a, s: a * (0.5 * s))
    for s in (3.0, 5.0):
        assert_same(f(fusec.asarray([3], "f4"), s), numpy.float32([1.5 * s]))
    assert f.traces == 1


def test_arithmetic_on_numbers_gives_numbers(x):
    @counted
    def advance(u, time, step):
        time += 0.25
        return u + time, time, step + 1

    state = x, 0.0, 0
    for _ in range(3):
        state = advance(*state)
    assert_same(state, (HOST + 1.5, 0.75, 3))
    assert advance.traces == 1


def test_an_int_in_arithmetic_is_a_run_time_value(x):
    def f(a, step):
        assert isinstance(step, int)
        return numpy.where(step % 2 == 0, a, -a) / (1 - 0.9 ** (step + 1)) + step // 2

    jitted = counted(f)
    for step in range(-3, 30, 5):
        assert_same(jitted(x, step), f(HOST, step))
    assert jitted.traces == 1


@pytest.mark.parametrize(
    "f",
    [
        lambda a, n, step: sum(a * k for k in range(n)) + step,
        lambda a, n, step: a + step if n > 2 else a - step,
        lambda a, n, step: a[: 2 * n].reshape(n, -1) * step,
        lambda a, n, step: a * math.sqrt(n / 2) + step,
        lambda a, n, step: a * float(numpy.sqrt(numpy.int64(2) * n)) + step,
        lambda a, n, step: a * [5, 6, 7, 8][n] + step + 2 ** (n - 2),
    ],
)
def test_any_other_int_selects_a_trace(x, f):
    jitted = counted(f)
    for step, n in enumerate([1, 3, 2, 3, 1]):
        assert_same(jitted(x, n, step), f(HOST, n, step))
    assert jitted.traces == 3


@counts_kernels
def test_a_new_offset_compiles_nothing():
    host = numpy.arange(400.0).reshape(50, 8)
    table, f = fusec.asarray(host), fusec.jit(lambda a, k: a[k] * 3 + k)
    f(table, 1)
    counter = Counter()
    for k in range(2, 50):
        assert_same(f(table, k), host[k] * 3 + k)
    assert counter.kernels == 0


def test_other_values_select_a_trace(x):
    f = counted(lambda a, how, negate, dtype: getattr(-a if negate else a, how)().astype(dtype))
    for _ in range(2):
        assert_same(f(x, "sum", False, fusec.float32), numpy.float32(28))
        assert_same(f(x, "min", True, fusec.float32), numpy.float32(-7))
        assert_same(f(x, "min", True, int), numpy.int64(-7))
    assert f.traces == 3


def test_branching_on_a_traced_value_names_the_way_out(x):
    def f(a, limit):
        return a if limit > 0 else -a

    with pytest.raises(fusec.Error, match=r"test_jit.py:\d+: .*where\(\).*static_argnames"):
        fusec.jit(f)(x, 1.0)
    with pytest.raises(fusec.Error, match=r"where\(\)"):
        fusec.jit(lambda a: a if a.sum() > 0 else -a)(x)
    static = counted(f, static_argnames="limit")
    assert_same([static(x, 1.0), static(x, limit=-1.0), static(x, 1.0)], [HOST, -HOST, HOST])
    assert static.traces == 2


def test_writes_that_would_be_lost_are_errors(x):
    def rebind(state):
        state["u"] = state["u"] + 1

    def write(a):
        a += 1

    with pytest.raises(fusec.Error, match="changed a list or a dict"):
        fusec.jit(rebind)({"u": x})
    with pytest.raises(fusec.Error, match="read-only"):
        fusec.jit(write)(HOST)
    with pytest.raises(TypeError, match="cannot be hashed"):
        fusec.jit(lambda a, names: a)(x, {"u"})


def test_numpy_arguments_and_constants(x):
    f = fusec.jit(lambda a, b, s: a * b * s + HOST + int(fusec.sqrt(16)))
    assert_same(f(x, HOST, numpy.float32(2)), HOST * HOST * 2 + HOST + 4)


def test_a_captured_array_is_followed(x):
    weights = fusec.ones(8)
    f = fusec.jit(lambda a: a * weights)
    assert_same(f(x), HOST)
    weights += 1
    assert_same(f(x), HOST * 2)
    weights = weights + 1
    assert_same(f(x), HOST * 3)


def test_an_exception_in_the_function_passes_through(x):
    def f(a):
        raise KeyError(repr(a))

    with pytest.raises(KeyError, match=r"traced float64 of shape \(8,\)"):
        fusec.jit(f)(x)
    assert_same(x + 1, HOST + 1)


@counts_kernels
def test_methods_partials_and_nested_calls_fuse(x):
    class Model:
        @fusec.jit
        def scale(self, a):
            return a * 3

    model = Model()
    f = fusec.jit(functools.partial(lambda xp, a: xp.tanh(model.scale(a)), fusec))
    counter = Counter()
    result = f(x)
    assert counter.launches == 1
    assert_same([result, model.scale(x)], [numpy.tanh(HOST * 3), HOST * 3])


def test_many_arguments(x):
    f = fusec.jit(lambda *all: tuple(w - 0.5 * g for w, g in zip(all[::2], all[1::2], strict=True)))
    assert_same(f(*(x.copy() for _ in range(128))), (HOST / 2,) * 64)


def test_a_jit_function_can_be_collected(x):
    f = counted(lambda a: a + 1)
    f(x)
    reference = weakref.ref(f)
    del f
    gc.collect()
    assert reference() is None


def test_compiling_for_a_gpu_needs_none():
    f = fusec.jit(lambda a, scale: fusec.softmax(a * scale))
    program = f.compile(fusec.Spec((64, 1000), fusec.float32), 2.0, arch="sm_90")
    (kernel,) = program.kernels
    assert f".entry {kernel.name}" in kernel.ptx
    assert (program.target, program.launches, program.temporary_bytes) == ("sm_90", 1, 0)


@counts_kernels
def test_a_program_is_saved_and_run(x, tmp_path):
    f = fusec.jit(lambda a, n, scale: a[:n] * scale)
    f.compile(fusec.Spec(8), 3, 1.0).save(tmp_path / "f")
    assert_same(fusec.Program.load(tmp_path / "f")(x, 2.0), (HOST[:3] * 2,))
    assert "test_jit.py" in f.explain(fusec.Spec(8), 3, 1.0)


class Settings:
    __slots__ = ("dt",)


class Solver:
    def __init__(self):
        self.u, self.v, self.settings = fusec.zeros(3), fusec.zeros(3), Settings()
        self.settings.dt = 1.0

    def advance(self):
        self.v[:] = self.u + self.settings.dt

    def swap(self):
        self.u, self.v = self.v, self.u

    def rebind(self):
        self.u = self.u + 1

    def halve(self):
        self.settings.dt /= 2


@pytest.mark.parametrize("method", [Solver.swap, Solver.rebind, Solver.halve])
def test_changing_an_attribute_is_refused_and_undone(method):
    solver = Solver()
    u = solver.u
    with pytest.raises(fusec.Error, match="changed an attribute"):
        fusec.jit(method)(solver)
    assert solver.u is u
    assert solver.settings.dt == 1


def test_the_attributes_of_an_argument_select_a_trace():
    solver, advance = Solver(), counted(Solver.advance)
    for _ in range(5):
        advance(solver)
        solver.swap()
    assert (solver.u.tolist(), advance.traces) == ([5, 5, 5], 2)
    solver.settings.dt = 10.0
    advance(solver)
    assert solver.v.tolist() == [15, 15, 15]


def test_comparisons_of_floats_add_as_ints(x):
    def f(a, t):
        return a * ((t > 0) + (t > 1)), (t > 0) - (t < 0), -(t > 0), (t > 0) & (t > 1)

    jitted = fusec.jit(f)
    for t in (2.0, 0.5, -1.0):
        assert_same(jitted(x, t), f(HOST, t))


def test_a_traced_integer_is_an_index():
    def f(a):
        row, column = a[:, 0].argmax(), a[0].argmin()
        return a[row], a[..., column], a[None, 1:, column], a[row, column], a[row - 3]

    def write(a):
        top = a[:, 0].argmax()
        row = a[top]
        a[top] += 1
        a[:, a[0].argmin()] *= 2
        row[1:] -= row[0]
        a[top, -1] += 100
        return row.sum()

    host, jitted = numpy.array([[1.0, 0, 2], [7, 3, 4], [5, 6, 8]]), fusec.jit(f)
    for given in (host, -host):
        assert_same(jitted(fusec.asarray(given)), f(given))
    got, written = fusec.asarray(host), counted(write)
    for _ in range(3):
        assert_same((written(got), got), (write(host), host))
    assert written.traces == 1
