"""for_loop, against plain loops."""

from collections import namedtuple

import numpy
import pytest
from simulations import SHAPE, SIMULATIONS, laplacian, name_of, noise, simulate
from support import Counter, assert_same, counted, counts_kernels, each_mode

import fusec

each_simulation = pytest.mark.parametrize("simulation", SIMULATIONS, ids=name_of)
# None, too few to leave a loop, whole trips, and trips with turns left over.
each_count = pytest.mark.parametrize("count", [0, 1, 50, 96, 149])


def plain_loop(count, body, state):
    for i in range(count):
        state = body(i, state)
    return state


def agrees(program, *arguments, mode=fusec.jit):
    """`program(xp, for_loop, ...)` gives what it gives with NumPy and a plain loop."""
    ours = [fusec.asarray(argument) for argument in arguments]
    got = mode(lambda *given: program(fusec, fusec.for_loop, *given))(*ours)
    assert_same(got, program(numpy, plain_loop, *(argument.copy() for argument in arguments)))


def looped(simulation, count):
    return lambda state: fusec.for_loop(count, lambda i, s: simulation.step(fusec, i, *s), state)


@each_simulation
@each_mode
@each_count
def test_a_simulation_has_the_bits_of_single_steps(simulation, mode, count):
    start = simulation.start(150)
    got = mode(looped(simulation, count))(tuple(map(fusec.asarray, start)))
    state = tuple(map(fusec.asarray, start))
    step = fusec.jit(lambda t, state: simulation.step(fusec, t, *state))
    for t in range(count):
        state = step(t, state)
    theirs = simulate(numpy, simulation, count, start)
    for ours, stepped, plain in zip(got, state, theirs, strict=True):
        numpy.testing.assert_array_equal(ours, stepped, strict=True)
        numpy.testing.assert_allclose(ours, plain, rtol=1e-3, atol=1e-3)


@each_count
def test_a_product_is_not_contracted_into_the_next_turn(count):
    x = noise(0)
    got = fusec.for_loop(count, lambda i, u: (u + 0.3) * 0.9, x)
    numpy.testing.assert_array_equal(got, plain_loop(count, lambda i, u: (u + 0.3) * 0.9, x))


@each_mode
@each_count
def test_the_turn_is_a_weak_number_and_an_index(mode, count):
    def program(xp, loop, x, table):
        def body(i, state):
            x, rows, columns, total = state
            rows[i] = x[:3]
            columns[:, -1 - i] += table[i % 7]
            window = table[i % 4 + xp.arange(4)]
            return xp.where(i % 2 == 0, x + 0.5 * i, x - window), rows, columns, total + i

        rows, columns = xp.zeros((150, 3), xp.float32), xp.ones((2, 150), xp.float32)
        return loop(count, body, (x, rows, columns, xp.asarray(0)))

    numbers = numpy.arange(7, dtype=numpy.float32)
    agrees(program, numbers[:4], numbers, mode=mode)


@each_mode
@pytest.mark.parametrize(("outer", "inner"), [(3, 4), (100, 2), (2, 100), (5, 97)])
def test_loops_nest(mode, outer, inner):
    def program(xp, loop, x, weights):
        def row(i, state):
            x, record = state
            scale = weights * i
            x = loop(inner, lambda j, y: (xp.roll(y, 1) + scale + j * weights) % 1009, x + 1)
            record[i] = x.sum()
            return x, record

        return loop(outer, row, (x, xp.zeros(outer, xp.int64)))

    agrees(program, numpy.arange(6), numpy.arange(6) * 3, mode=mode)


@each_count
def test_loops_follow_one_another_and_share_values(count):
    def program(xp, loop, x):
        before, square = x.sum(), x * x
        a, b = loop(count, lambda i, s: (s[1], (s[0] + s[1] + square) % 101), (x, x))
        between = a[::-1] + 1
        c = loop(100, lambda i, y: (y * 3 + between + a[2]) % 103, b)
        return before, a, c, c, square + c, x

    agrees(program, numpy.arange(5))


@pytest.mark.parametrize("count", [96, 97, 98])
def test_a_state_may_only_move_or_stay(count):
    def program(xp, loop, a, b, c):
        def body(i, s):
            return s[1], s[2], s[3], s[4], s[0], s[5], xp.ones(3, xp.int64), c, s[8]

        return loop(count, body, (a, b, c, a + 1, b + 1, a, b, a, xp.zeros((0, 2))))

    agrees(program, *numpy.arange(9).reshape(3, 3))


@each_mode
def test_complex_states_and_captures(mode):
    def program(xp, loop, z, turn):
        return loop(100, lambda i, s: (s[0] * turn + 0.5j, s[1] + abs(s[0])), (z, z.real))

    agrees(program, numpy.array([1 + 2j, 3 - 1j]), numpy.array([0.6 + 0.7j, 0.5j]), mode=mode)
    spin = fusec.jit(lambda z, by: fusec.for_loop(101, lambda i, w: w * by, z))
    assert spin(fusec.asarray([2 + 0j]), 1j).tolist() == [2j]


def test_reductions_sorts_and_library_products_in_a_body():
    def program(xp, loop, x, matrix):
        def body(i, y):
            y = xp.sort(matrix @ y, axis=0)
            return y / xp.cumsum(y, axis=1).max()

        return loop(97, body, x)

    size = 256 if fusec.default_device().name.startswith(("cpu", "cuda")) else 6
    agrees(program, *(noise(seed, (size, size)).astype(float) for seed in (0, 1)))


def test_a_loop_writes_a_strided_argument_in_place():
    @fusec.jit
    def advance(u):
        u[...] = fusec.for_loop(96, lambda i, v: fusec.roll(v, 1) + i, u)

    x, host = fusec.arange(15), numpy.arange(15)
    advance(x[::-2])
    host[::-2] = plain_loop(96, lambda i, v: numpy.roll(v, 1) + i, host[::-2])
    assert_same(x, host)


def test_the_state_keeps_its_containers_and_the_given_arrays_stay():
    pair = namedtuple("pair", "x n")
    x = fusec.zeros(2)

    def body(i, state):
        state["pair"].x[0] += 1
        return {"list": [state["list"][0] + 0.5, None], "pair": state["pair"]._replace(n=i)}

    last = fusec.for_loop(200, body, {"pair": pair(x, 0), "list": [1.0, None]})
    assert (last["pair"].x.tolist(), int(last["pair"].n)) == ([200, 0], 199)
    assert (float(last["list"][0]), last["list"][1], x.tolist()) == (101, None, [0, 0])


@pytest.mark.parametrize("count", [0, -3])
def test_no_turns_give_the_state_back_without_running_the_body(count):
    x = fusec.asarray([1, 2])
    y = fusec.for_loop(count, lambda i, u: 1 / 0, x)
    y[0] = 5
    assert (x.tolist(), y.tolist()) == ([1, 2], [5, 2])


def test_scalars_of_a_jit_function_stay_run_time_values():
    run = counted(lambda x, a, n: fusec.for_loop(100, lambda i, u: u + (2 * a + n), x))
    x = fusec.zeros(2, fusec.float32)
    assert [run(x, a, n).tolist() for a, n in [(0.5, 1), (1.0, 3)]] == [[200] * 2, [500] * 2]
    assert run.traces == 1


def test_offsets_of_a_jit_function_hold_in_a_body():
    @fusec.jit
    def run(x, t):
        row = x[t]
        return fusec.for_loop(100, lambda i, u: u + row, row * 0), fusec.for_loop(
            100, lambda i, u: u + x[t + 1], row * 0
        )

    x = fusec.arange(4)
    assert [tuple(map(int, run(x, t))) for t in (0, 1, 2)] == [(0, 100), (100, 200), (200, 300)]


def test_a_jit_function_sees_later_writes_to_what_a_body_captures():
    gain = fusec.asarray([1, 2])
    run = counted(lambda x: fusec.for_loop(100, lambda i, u: u + gain * fusec.asarray([1, 3]), x))
    x = fusec.zeros(2, fusec.int64)
    assert run(x).tolist() == [100, 600]
    gain[0] = 5
    assert (run(x).tolist(), run.traces) == ([500, 600], 1)


@each_mode
def test_each_turn_takes_the_draws_that_a_plain_loop_would(mode):
    def draws(loop, mode):
        rng = fusec.random.default_rng(7)

        def inner(j, x):
            return x ^ rng.integers(0, 2**30, 3)

        def outer(i, x):
            return loop(99, inner, x + rng.integers(0, 9, 3)) + rng.integers(0, 9, 3)

        run = mode(lambda x: loop(3, outer, x))
        x = fusec.zeros(3, fusec.int64)
        return run(x).tolist(), run(x).tolist(), rng.integers(0, 2**30, 3).tolist()

    first, second, after = draws(fusec.for_loop, mode)
    assert first != second
    assert (first, second, after) == draws(plain_loop, lambda f: f)


def test_a_generator_that_a_program_seeds_moves_on_in_each_turn():
    def run(loop, seed):
        rng = fusec.random.default_rng(seed)
        return loop(100, lambda i, x: x ^ rng.integers(0, 2**30, 3), fusec.zeros(3, fusec.int64))

    program = fusec.jit(lambda seed: run(fusec.for_loop, seed)).compile(
        fusec.Spec((), fusec.int64), arch=fusec.default_device().name
    )
    assert program(fusec.asarray(5))[0].tolist() == run(plain_loop, 5).tolist()


@each_simulation
def test_a_program_does_not_grow_with_the_count(simulation):
    def compiled(count):
        return fusec.jit(looped(simulation, count)).compile(simulation.start(200), arch="sm_90")

    few, more, many = compiled(101), compiled(101 + 48), compiled(101 + 48 * 10**9)
    assert many.launches == few.launches + 10**9 * (more.launches - few.launches)
    assert len(many.explain().splitlines()) == len(few.explain().splitlines())
    assert many.temporary_bytes == few.temporary_bytes
    assert "1000000002 times:" in many.explain()


def wave(xp, loop, count, u, wavelet, traces):
    def step(i, state):
        u, before, traces = state
        after = 2 * u - before + 0.2 * laplacian(xp.pad(u, 1))
        after[9, 11] += wavelet[i]
        traces[i] = after[5, ::25]
        return after, u, traces

    return loop(count, step, (u, u, traces))


def large_wave(count, arch):
    specs = [fusec.Spec(shape, fusec.float32) for shape in ((2000, 2000), (1000,), (1000, 80))]
    run = fusec.jit(lambda *arrays: wave(fusec, fusec.for_loop, count, *arrays))
    return run.compile(*specs, arch=arch)


def large_simulation(simulation, count, arch):
    specs = tuple(
        fusec.Spec((2000, 2000) if x.ndim == 2 else x.shape, x.dtype)
        for x in simulation.start(1000)
    )
    return fusec.jit(looped(simulation, count)).compile(specs, arch=arch)


@each_simulation
@pytest.mark.parametrize("arch", ["sm_90", "cpu"])
def test_a_thousand_steps_take_at_most_two_more_kernels_than_twenty(simulation, arch):
    few, many = (large_simulation(simulation, count, arch) for count in (20, 1000))
    assert many.temporary_bytes <= max(few.temporary_bytes, 3 * simulation.fields * 4 * 2000**2)
    assert len(many.kernels) <= len(few.kernels) + 2


@each_simulation
def test_a_stencil_takes_several_steps_a_launch(simulation):
    assert large_simulation(simulation, 1000, "sm_90").launches < 1000 / 3


def test_a_source_and_receivers_take_no_launch_for_each_step():
    few, many = large_wave(20, "sm_90"), large_wave(1000, "sm_90")
    assert many.launches < 1000 / 4
    assert len(many.kernels) <= len(few.kernels) + 2


@pytest.mark.parametrize("arch", ["sm_90", "cpu"])
def test_receivers_keep_no_old_field(arch):
    assert large_wave(1000, arch).temporary_bytes < 6 * 4 * 2000**2


@pytest.mark.parametrize("count", [20, 149])
def test_a_wave_with_receivers_has_the_bits_of_single_steps(count):
    def stepped(count, body, state):
        return plain_loop(count, fusec.jit(body), state)

    def run(loop):
        arrays = noise(0, (70, 260)), noise(1, 150), noise(2, (150, 11))
        return wave(fusec, loop, count, *map(fusec.asarray, arrays))

    for ours, theirs in zip(run(fusec.for_loop), run(stepped), strict=True):
        numpy.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize(
    "position",
    [lambda i: 2 * i + 1, lambda i: -1 - i, lambda i: i - 50, lambda i: i // 3, lambda i: i * 0],
    ids=["spaced", "backward", "through zero", "repeated", "fixed"],
)
def test_reads_and_writes_at_moving_positions_keep_their_order(position):
    def program(xp, loop, table, record):
        def body(i, state):
            x, record = state
            x = x + table[position(i)] * table[position(i) - 1]
            record[:, position(i)] = x
            return x, record

        return loop(110, body, (table[0], record))

    agrees(program, numpy.arange(440).reshape(220, 2), numpy.zeros((2, 220), numpy.int64))


def test_positions_that_wrap_onto_each_other_keep_the_later_write():
    def program(xp, loop, record):
        def body(i, record):
            record[i - 10] = i
            return record

        return loop(20, body, record)

    agrees(program, numpy.zeros(10, numpy.int64))


@counts_kernels
def test_a_saved_program_runs_its_loops_and_counts_their_launches(tmp_path):
    run = fusec.jit(lambda x: fusec.for_loop(200, lambda i, u: fusec.roll(u, 1) + i, x))
    run.compile(fusec.Spec((5,), fusec.int64), arch=fusec.default_device().name).save(
        tmp_path / "loop.fusec"
    )
    program, x = fusec.Program.load(tmp_path / "loop.fusec"), fusec.asarray([0, 1, 2, 3, 4])
    counter = Counter()
    assert program(x)[0].tolist() == [19900 + k for k in range(5)]
    assert counter.launches == program.launches


def test_a_field_rotates_through_three_buffers_with_no_copy():
    def heat(u):
        (u[...],) = looped(SIMULATIONS[0], 960)((u,))

    program = fusec.jit(heat).compile(fusec.Spec((2048, 2048), fusec.float32), arch="sm_90")
    assert program.temporary_bytes <= 2 * 4 * 2048**2
    assert "computes  copy" not in program.explain()


def test_a_record_is_written_in_place():
    def run(u, record):
        def body(i, state):
            u, record = state
            record[i] = u[5]
            return fusec.roll(u, 1, 0), record

        u[...], record[...] = fusec.for_loop(960, body, (u, record))

    specs = fusec.Spec(SHAPE, fusec.float32), fusec.Spec((10**6, SHAPE[1]), fusec.float32)
    program = fusec.jit(run).compile(*specs, arch="sm_90")
    assert program.temporary_bytes < 10**6
    assert "MiB" not in program.explain().split("\n", 1)[1]


@counts_kernels
def test_a_new_number_in_a_lazy_body_compiles_nothing():
    x = fusec.asarray([1.0, 2.0])
    fusec.for_loop(100, lambda i, u: u + 2.0, x)
    counter = Counter()
    assert fusec.for_loop(100, lambda i, u: u + 3.0, x).tolist() == [301, 302]
    assert counter.kernels == 0


def test_an_index_out_of_range_is_reported():
    table = fusec.arange(99)
    with pytest.raises(fusec.Error, match="99"):
        int(fusec.for_loop(100, lambda i, total: total + table[i], 0))


def write_outside(i, x, outside):
    outside[0] = 1
    return x


@each_mode
@pytest.mark.parametrize(
    ("body", "kind", "message"),
    [
        (lambda i, x, _: x[1:], ValueError, r"returns shape \(2,?\) for array 0"),
        (lambda i, x, _: x / 2, TypeError, "returns float64 for array 0 .* which is int64"),
        (lambda i, x, _: None, TypeError, "returns None for the state"),
        (lambda i, x, _: (x, x), TypeError, "returns a tuple of 2 for the state"),
        (write_outside, ValueError, "writes to an array from outside"),
        (lambda i, x, _: x if i > 2 else -x, ValueError, "not known while a loop's body"),
        (lambda i, x, _: x[i : i + 3], ValueError, r"x\[i \+ arange\(n\)\]"),
        (lambda i, x, _: x[x > 0], ValueError, "depends on the data"),
    ],
)
def test_a_bad_body_is_refused(mode, body, kind, message):
    run = mode(lambda x, other: fusec.for_loop(5, lambda i, u: body(i, u, other), x))
    with pytest.raises(kind, match=rf"test_for_loop.py:\d+: .*{message}"):
        run(fusec.arange(3), fusec.arange(3))


def test_bad_arguments_are_refused():
    x = fusec.arange(3)
    with pytest.raises(TypeError, match=r"an integer is needed here, not 2\.0"):
        fusec.for_loop(2.0, lambda i, u: u, x)
    with pytest.raises(TypeError, match="body must be a function"):
        fusec.for_loop(2, x, lambda i, u: u)
    with pytest.raises(ValueError, match="the state has no array"):
        fusec.for_loop(2, lambda i, u: u, ())
    with pytest.raises(TypeError, match=r"keys \['b'\] for the state\[0\]"):
        fusec.for_loop(2, lambda i, s: [{"b": x}], [{"a": x}])


def test_an_array_of_the_body_cannot_be_used_after_it():
    seen = []
    fusec.for_loop(2, lambda i, u: seen.append(u) or u, fusec.arange(3))
    with pytest.raises(fusec.Error, match="no elements outside that trace"):
        seen[0] + 1
    with pytest.raises(fusec.Error, match="no elements outside that trace"):
        fusec.for_loop(2, lambda i, u: u + seen[0], fusec.arange(3))
