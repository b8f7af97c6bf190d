"""Complex arrays in all that is not a pointwise function, against NumPy."""

import math
import pickle
import textwrap

import numpy
import pytest
from support import Counter, assert_same, counted, counts_kernels, needs_gpu, on_host

import fusec

RANDOM = numpy.random.default_rng(7)


def normal(*shape):
    return RANDOM.normal(size=shape) + 1j * RANDOM.normal(size=shape)


ARRAYS = {
    "z": normal(5, 6),
    "w": normal(6).astype("complex64"),
    "long": numpy.exp(1j * RANDOM.normal(size=3001)),
    "x": RANDOM.normal(size=6).astype("float32"),
    "i": numpy.array([3, 0, 3, -1, 1, 3]),
}

# The value of each is that of its last line.
PROGRAMS = [
    "w * x + 1j, x * 2j, i + 1j, z / w, 2 ** w, w ** x, x.astype('f2') * 1j, np.where(x > 0, w, 1)",
    "w.astype(complex), z.astype('c8'), i.astype('F'), (w * i).astype(bool), np.complex64('1+2j')",
    "z.real, z.imag, z.conj(), w.conjugate(), x.imag, np.real(w), np.angle(z, deg=True), abs(z)",
    "np.iscomplex(w * i), np.isreal(x), np.real_if_close(x + 1e-9j), np.round(z, 2), np.rint(z)",
    "np.isclose(w, w + 1e-7j), np.isclose(w, w.real), np.isclose(x, 1j), np.float_power(w, 2)",
    "np.nan_to_num(np.asarray([complex(np.nan, np.inf), 1j], 'c8'))",
    "z.T, z[::-2, 1::3], z.reshape(3, 10).T.ravel(), np.broadcast_to(w, (2, 6)) * 1j, z[2, 3]",
    "np.roll(z * z, 2, -1), np.flip(z, 0), np.pad(z, 1, constant_values=1j), np.tile(w, 2)",
    "np.concatenate([z, z * w], -1), np.stack([w, x]), np.concatenate([w * k for k in range(10)])",
    "z.sum(), z.sum(0), (z * w).mean(-1, keepdims=True), z.var(), z.std(1, ddof=1), long.sum()",
    "z - z.mean(1, keepdims=True), (w * i).all(), (z * 0).any(0), z.var(where=z.real > 0)",
    "z.prod(), z.prod(0), z.prod(1, keepdims=True), z[:1].prod(0), long.prod(), z[0, 0].prod()",
    "z[:0].sum(0), z[:0].prod(0), z[:0] * w, np.cumprod(z[:0], 0), np.count_nonzero(w * i)",
    "np.cumsum(z, 1), np.cumprod(z, 0), np.cumsum(long), np.cumprod(long), np.diff(z)",
    "np.take(w, i), z[i], (z * 1j)[:, i], z[z.real > 0], z[:, x > 0], np.nonzero(w * i)",
    "z[1:3] = w; z[:, 0] *= 1j; z[0, 0] = 2; z[1:] = z[:-1] ** 2\nz",
    "z *= w; w += 1j; long /= long[::-1]\nz, w, long",
    "z[i] = w[:, None]; np.add.at(w, i, 1j * x)\nz, w",
    "m = abs(z) < 1; z[m] = z[m] ** 2 + 1j; w[x > 0] = 0\nz, w",
    "z.real = x; z.imag[1:, ::2] = 3; w.imag *= 2; w.real[w.imag > 0] = 0\nz, w",
    "v = z.imag.T[1]; z *= 1j; v += 1; z.real.reshape(-1)[7] = 5\nv, z, z.real[1:, 2]",
    "z.real, z.imag = z.imag, z.real; w.real = w.imag[::-1]\nz, w",
    "z @ w, z @ z.T.conj(), np.vecdot(z, z), np.dot(w, w), z.T @ z.real, np.outer(w, w)",
    "np.linalg.norm(z), np.vdot(z, z * w), np.einsum('ij,j', z, w), z[None] @ z.T, w @ z.T",
    "*np.unique(np.round(z), True, True, True), np.unique(w[i]), np.isin(z, z[0])",
    "np.zeros(2, complex), np.ones(2, 'c8'), np.full(2, 1 - 1j), np.eye(2, dtype=complex)",
    "np.asarray([1, 2.5, 1j]), np.asarray([[w[0], 1j]]), np.arange(3, dtype='c8'), np.asarray(1j)",
    "np.linspace(1j, 2, 5), np.linspace(0, 1, 3, dtype='c8'), np.linspace(w, 1j, 3), np.triu(z)",
]


def run(program, np, *arrays):
    names = {"np": np, **dict(zip(ARRAYS, arrays, strict=True))}
    statements, _, value = textwrap.dedent(program).rpartition("\n")
    exec(statements, names)
    return eval(f"({value})", names)


@pytest.mark.parametrize("jit", [False, True], ids=["lazy", "jit"])
@pytest.mark.parametrize("program", PROGRAMS)
def test_as_numpy(program, jit):
    def ours(*arrays):
        return run(program, fusec, *arrays)

    if jit and "real_if_close" in program:
        pytest.skip("the dtype depends on the data")
    want = run(program, numpy, *(each.copy() for each in ARRAYS.values()))
    got = (fusec.jit(ours) if jit else ours)(*map(fusec.asarray, ARRAYS.values()))
    assert_same(got, want)


def test_a_large_matrix_product():
    a, b = normal(130, 70), normal(70, 90)
    assert_same(fusec.asarray(a) @ b, a @ b)


def test_a_recurrence_with_complex_coefficients():
    a, b = 0.9 * ARRAYS["long"], normal(3001)
    state, want = 0, []
    for factor, term in zip(a, b, strict=True):
        state = factor * state + term
        want.append(state)
    _, got = fusec.associative_scan(lambda p, q: (p[0] * q[0], q[0] * p[1] + q[1]), (a, b))
    assert_same(got, numpy.array(want))


PLANE = numpy.linspace(-2, 1, 37) + 1j * numpy.linspace(-1, 1, 23)[:, None]


@counts_kernels
def test_mandelbrot_iterations_are_one_kernel():
    def escape_times(np, c):
        z, counts = np.zeros_like(c), np.zeros(c.shape, int)
        for _ in range(8):
            inside = abs(z) < 2
            z[inside] = z[inside] ** 2 + c[inside]
            counts += inside
        return counts

    points, counter = fusec.asarray(PLANE), Counter()
    assert_same(fusec.jit(lambda c: escape_times(fusec, c))(points), escape_times(numpy, PLANE))
    assert counter.launches == 1
    assert_same(
        fusec.where(abs(points) < 2, points**2 + points, 0), (abs(PLANE) < 2) * (PLANE**2 + PLANE)
    )
    assert counter.launches == 2


@counts_kernels
@pytest.mark.parametrize("shape", [(), (3,), (23, 37), (5, 3, 2)])
@pytest.mark.parametrize("view", [lambda x: x, lambda x: x.T], ids=["plain", "transposed"])
def test_a_masked_step_in_place_is_one_kernel(shape, view):
    def step(z, c):
        inside = abs(z) < 2
        z[inside] = z[inside] ** 2 + c[inside]

    host = [numpy.asarray(normal(*shape)) for _ in range(2)]
    z, c = (view(fusec.asarray(each)) for each in host)
    fusec.eval(z, c)
    counter = Counter()
    fusec.jit(step)(z, c)
    assert counter.launches == 1
    step(*map(view, host))
    assert_same(z, view(host[0]))


def test_a_complex_argument_is_a_run_time_value():
    f = counted(lambda w, c, n: w * (c * n * 1j) + c.imag + c.conjugate())
    w = ARRAYS["w"]
    assert_same(f(fusec.asarray(w), 1j, 2), f.__wrapped__(w, 1j, 2))
    f.traces, counter = 0, Counter()
    assert_same(f(fusec.asarray(w), 2 - 3j, 2), w * ((2 - 3j) * 2j) - 3 + (2 + 3j))
    assert (f.traces, counter.kernels) == (0, 0)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_printing(dtype):
    specials = [complex(math.nan, math.inf), complex(-0.0, -0.0), complex(1, math.nan), -2.5j]
    for values in (ARRAYS["z"], ARRAYS["long"], specials, [1e10 + 1j, 2], [1j], []):
        host = numpy.asarray(values, dtype)
        assert (str(fusec.asarray(host)), repr(fusec.asarray(host))) == (str(host), repr(host))
    for value in (*specials, 1 + 2j, 0j, 1e20 + 0.1j, 2j):
        assert str(fusec.asarray(value, dtype)) == str(numpy.asarray(value, dtype))


def test_elements_on_the_host():
    z = fusec.asarray(ARRAYS["z"])
    assert z.tolist() == ARRAYS["z"].tolist()
    assert (complex(z[1, 2]), z.item(3)) == (ARRAYS["z"][1, 2], ARRAYS["z"].item(3))
    assert f"{fusec.complex64(1 + 2j):.1f}" == "1.0+2.0j"
    assert_same(pickle.loads(pickle.dumps(z.T)), ARRAYS["z"].T)


def test_dtypes():
    assert fusec.finfo(fusec.complex64).dtype is fusec.float32
    assert fusec.isdtype(fusec.complex128, "numeric")
    assert not fusec.isdtype(fusec.complex64, "real floating")
    assert fusec.issubdtype(complex, fusec.inexact)
    names = [*fusec.__array_namespace_info__().dtypes(), "float16"]
    for a in names:
        assert fusec.result_type(a, 1j) == numpy.result_type(a, 1j)
        for b in ("complex64", "complex128"):
            assert fusec.result_type(a, b) == numpy.result_type(a, b)
            for pair in ((a, b), (b, a), (b, a, "same_kind")):
                assert fusec.can_cast(*pair) == numpy.can_cast(*pair)


def test_astype_warns_of_the_part_that_it_drops():
    with pytest.warns(fusec.exceptions.ComplexWarning, match="imaginary"):
        assert fusec.asarray([1.5 + 2j]).astype(int).tolist() == [1]


def test_files(tmp_path):
    fusec.save(tmp_path / "ours", ARRAYS["w"])
    numpy.save(tmp_path / "theirs", numpy.asfortranarray(ARRAYS["z"]).astype(">c16"))
    assert_same(fusec.load(tmp_path / "theirs.npy"), ARRAYS["z"])
    numpy.testing.assert_array_equal(numpy.load(tmp_path / "ours.npy"), ARRAYS["w"], strict=True)


@on_host
def test_dlpack_shares_memory():
    host = ARRAYS["z"].copy()
    shared = fusec.from_dlpack(host[::-1, ::2])
    shared *= 1j
    fusec.synchronize()
    numpy.testing.assert_array_equal(host[:, ::2], ARRAYS["z"][:, ::2] * 1j)
    numpy.testing.assert_array_equal(numpy.from_dlpack(shared.imag), host[::-1, ::2].imag)


@needs_gpu
def test_cuda_array_interface():
    assert fusec.asarray(ARRAYS["w"]).__cuda_array_interface__["typestr"] == "<c8"


@pytest.mark.parametrize(
    "statement",
    [
        "z < 0", "z // 2", "np.floor(z)", "np.clip(z, 0, 1)", "z.max()", "np.argmin(z)",
        "np.sort(z)", "np.cumulative_max(z)", "np.searchsorted(z, 1)", "np.softmax(z)",
        "np.maximum.at(z, [0], 1)", "np.asarray([1j], float)", "np.arange(3.0).__setitem__(0, 1j)",
        "np.add(z, 1, out=z.real)", "float(z[0])", "np.random.uniform(3, dtype=complex)",
    ],
)  # fmt: skip
def test_what_needs_real_numbers_refuses_complex_ones(statement):
    with pytest.raises(fusec.Error, match="complex") as raised:
        eval(statement, {"np": fusec, "z": fusec.asarray([1j, 2])})
    assert isinstance(raised.value, TypeError)
