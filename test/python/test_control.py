"""cond and while_loop, against Python's own."""

import numpy
import pytest
from simulations import laplacian, noise
from support import Counter, assert_same, each_mode, needs_gpu

import fusec


class Plain:
    """NumPy, with the plain forms of fusec's control flow."""

    def __getattr__(self, name):
        return getattr(numpy, name)

    @staticmethod
    def cond(predicate, if_true, if_false, *operands):
        return (if_true if predicate else if_false)(*(x.copy() for x in operands))

    @staticmethod
    def while_loop(condition, body, state):
        while condition(state):
            state = body(state)
        return state

    @staticmethod
    def for_loop(count, body, state):
        for i in range(count):
            state = body(i, state)
        return state


def agrees(mode, program, *cases):
    run = mode(lambda *given: program(fusec, *given))
    for arguments in cases:
        ours = [fusec.asarray(x) if isinstance(x, numpy.ndarray) else x for x in arguments]
        theirs = [x.copy() if isinstance(x, numpy.ndarray) else x for x in arguments]
        assert_same(run(*ours), program(Plain(), *theirs))
        assert_same(ours, theirs)


X = numpy.arange(1.0, 41.0)


@each_mode
def test_a_cond_takes_one_side(mode):
    def program(xp, x, y):
        return xp.cond(x.sum() > 0, lambda: (xp.sqrt(x) + y, y), lambda: (x.max() * y, x))

    agrees(mode, program, (X, X * 2), (-X, X * 2))


@each_mode
def test_a_side_may_write_to_its_operands_which_are_copies(mode):
    def clear(u):
        u[3:9] = 0
        return u

    def program(xp, x):
        x[:] = xp.cond(x[0] > 0, clear, lambda u: u, x)
        return xp.cond(x[1] < 0, clear, lambda u: u[::-1], x), x + 1

    agrees(mode, program, (X,), (-X,))


@each_mode
def test_a_predicate_may_be_a_number_of_the_host(mode):
    agrees(mode, lambda xp, x, t: xp.cond(t > 1, lambda: x * t, lambda: x), (X, 0.5), (X, 2.5))


def test_the_side_that_is_not_taken_reports_no_bad_index():
    x, far = fusec.asarray(X), fusec.asarray(99)
    assert fusec.cond(far < 40, lambda: x[far], lambda: x[0]).item() == 1


@each_mode
@pytest.mark.parametrize("limit", [0.0, 3.0, 4.0, 5.0])
def test_a_while_loop_takes_any_number_of_turns_of_a_state_that_moves(mode, limit):
    def program(xp, x, limit):
        def body(state):
            n, u, v = state
            return n + 1, xp.roll(v, 1) + u.max() / 8, u

        return xp.while_loop(lambda state: state[0] < limit, body, (x[0] * 0, x, 2 * x))

    agrees(mode, program, (X, limit))


@each_mode
def test_control_flow_nests(mode):
    def program(xp, x):
        def halve(u):
            return xp.while_loop(lambda v: v.max() > 9, lambda v: xp.roll(v, 1) / 2, u)

        def turn(i, u):
            return xp.cond(u[0] + i > 4, lambda: halve(u * 3), lambda: u + i)

        def body(state):
            return state[0] + 1, xp.for_loop(5, turn, state[1])

        return xp.while_loop(lambda state: state[0] < 3, body, (x[0] * 0, x))

    agrees(mode, program, (X,), (X[::-1].copy(),))


@each_mode
def test_a_state_may_be_complex_or_written_in_place(mode):
    def program(xp, z, log):
        def body(state):
            z, log, i = state
            log[i] = abs(z).max()
            return z * z + 0.3j, log, i + 1

        start = z, log.copy(), xp.asarray(0)
        return xp.while_loop(lambda s: (abs(s[0]).max() < 50) & (s[2] < 30), body, start)[:2]

    agrees(mode, program, (X / 35 + 0.1j, numpy.zeros(30)))


def conjugate_gradient(xp, b):
    def body(state):
        x, r, p, rho = state
        q = -laplacian(xp.pad(p, 1))
        alpha = rho / xp.sum(p * q)
        x, r, old = x + alpha * p, r - alpha * q, rho
        rho = xp.sum(r * r)
        return x, r, r + rho / old * p, rho

    return xp.while_loop(lambda state: state[3] > 1e-20, body, (0 * b, b, b, xp.sum(b * b)))[0]


def test_conjugate_gradient_converges():
    b = noise(0, (12, 12)).astype(numpy.float64)
    x = numpy.asarray(fusec.jit(lambda b: conjugate_gradient(fusec, b))(b))
    numpy.testing.assert_allclose(-laplacian(numpy.pad(x, 1)), b, atol=1e-9)


def test_no_turn_of_conjugate_gradient_copies_its_state():
    solve = fusec.jit(lambda b: conjugate_gradient(fusec, b))
    text = solve.compile(fusec.Spec((256, 256), fusec.float64), arch="sm_90").explain()
    turns = text[text.index("while the condition holds") : text.index("otherwise")]
    assert "computes  copy" not in turns


@needs_gpu
def test_a_loop_on_a_gpu_is_one_replay_and_the_host_does_not_wait():
    spin = fusec.jit(lambda x: fusec.while_loop(lambda n: n < 100_000, lambda n: n + 1, x))
    zero = fusec.asarray(0)
    spin(zero).item()
    counter = Counter()
    result = spin(zero)
    assert not fusec.current_stream().is_idle()
    assert (result.item(), fusec.stats().replays - counter.start.replays) == (100_000, 1)


@each_mode
def test_each_turn_and_each_call_draws_its_own_numbers(mode):
    def body(state):
        i, drawn = state
        drawn[i] = fusec.random.uniform(())
        return i + 1, drawn

    run = mode(lambda x: fusec.while_loop(lambda state: state[0] < 20, body, (0, x))[1])
    assert len({*run(fusec.zeros(20)).tolist(), *run(fusec.zeros(20)).tolist()}) == 40


def test_a_saved_program_keeps_its_control_flow():
    def program(x):
        half = fusec.while_loop(lambda u: u.max() > 1, lambda u: u[::-1] / 2, x)
        return fusec.cond(half[0] > half[1], lambda: half, lambda: -half)

    saved = fusec.jit(program).compile(fusec.Spec(40)).to_bytes()
    assert_same(fusec.Program.from_bytes(saved)(X)[0], -X / 64)


def write_outside(x):
    x[0] = 1
    return x


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda x: fusec.cond(x > 0, lambda: x, lambda: x), "must be one bool"),
        (lambda x: fusec.cond(x[0], lambda: x, lambda: x), "must be a bool"),
        (lambda x: fusec.cond(x[0] > 0, lambda: x, lambda: (x, x)), "if_false returns a tuple"),
        (lambda x: fusec.cond(x[0] > 0, lambda: x, lambda: x > 0), "bool of shape .* if not"),
        (lambda x: fusec.cond(x[0] > 0, lambda: None, lambda: None), "at least one"),
        (lambda x: fusec.cond(x[0] > 0, x, x), "if_true must be a function"),
        (lambda x: fusec.cond(x[0] > 0, lambda: write_outside(x), lambda: x), "from outside"),
        (lambda x: fusec.while_loop(lambda u: u > 0, lambda u: u, x), "any"),
        (lambda x: fusec.while_loop(lambda u: u[0] > 0, lambda u: u[1:], x), "keeps its shape"),
        (lambda x: fusec.while_loop(lambda u: u[0] > 0, lambda u: u if u[0] else -u, x), "cond"),
    ],
)
def test_misuse_is_refused_and_nothing_is_lost(misuse, message):
    x = fusec.asarray(X)
    with pytest.raises(fusec.Error, match=message):
        misuse(x)
    assert_same(x + 0, X)


def test_nested_while_loops_draw_new_numbers_at_each_call():
    def inner(state):
        again = fusec.while_loop(lambda x: x < 0, lambda _: fusec.random.uniform(()), -1.0)
        return state[0] + 1, again

    def drawn():
        return float(fusec.while_loop(lambda state: state[0] < 2, inner, (0, 0.0))[1])

    assert len({drawn(), drawn(), drawn(), float(fusec.random.uniform(()))}) == 4


def test_a_python_bool_gives_new_arrays_too():
    x = fusec.ones(3)
    y = fusec.cond(True, lambda: x, lambda: -x)
    y += 1
    assert (x.tolist(), y.tolist()) == ([1, 1, 1], [2, 2, 2])
