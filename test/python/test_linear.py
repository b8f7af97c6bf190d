"""Matrix products and norms, against NumPy."""

import re

import numpy
import pytest
from support import Counter, assert_same, counts_kernels, run_python

import fusec

# Products of this size go to the library on every device that has one.
N = 256


def whole(*shape, dtype="f4"):
    """Small whole numbers, whose products and sums are exact in any order."""
    generator = numpy.random.default_rng(shape)
    return generator.integers(-3, 4, shape).astype(dtype)


def check(code, **arrays):
    ours = {name: fusec.asarray(x) for name, x in arrays.items()}
    assert_same(eval(code, {"np": fusec} | ours), eval(code, {"np": numpy} | arrays))


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((3,), (3,)),
        ((4, 3), (3,)),
        ((3,), (2, 3, 5)),
        ((2, 1, 4, 3), (5, 3, 2)),
        ((4, 1), (1, 5)),
        ((1, 1), (1,)),
        ((4, 0), (0, 5)),
        ((0, 3), (3, 5)),
        ((100, 3, 3), (100, 3, 3)),
        ((5, 300), (300,)),
        ((33, 35), (35, 37)),
    ],
)
def test_matmul_follows_numpys_rule_for_shapes(left, right):
    check("a @ b", a=whole(*left), b=whole(*right))


@pytest.mark.parametrize("dtypes", ["? ?", "i1 i1", "u1 u1", "u1 i2", "i8 i8", "f2 f2", "i4 f4"])
def test_matmul_promotes_and_wraps(dtypes):
    left, right = dtypes.split()
    check("a @ b", a=(whole(4, 6, dtype="i8") * 41).astype(left), b=whole(6, 5, dtype=right))


# The number of launches shows what needed a copy.
LARGE = {
    "a @ b": 1,
    "a.T @ b": 1,
    "a @ b.T": 1,
    "a.T @ b.T": 1,
    "a[1:, 3:] @ b[3:, :-1]": 1,
    "t.reshape(N, -1)[:, ::2] @ b": 2,
    "a[::-1] @ b": 2,
    "np.ones(a.shape, a.dtype) @ b": 2,
    "(a + 1).T @ b": 2,
    "a[::-1].T @ b": 2,
    "(c := t[:, ::-1]).mT @ c": 2,
    "(c := a[:, ::-1]).T @ b + c @ b": 4,
    "a @ a": 1,
    "t @ b": 1,
    "b @ t": 1,
    "t @ t.mT": 1,
    "t.mT @ b": 1,
    "t.transpose(1, 0, 2) @ b": 2,
    "t[:, None] @ t": 2,
    "np.broadcast_to(a, t.shape) @ t": 1,
    "np.tensordot(t, b, 1)": 1,
    "np.einsum('bij,kj->bik', t, b)": 1,
    "a @ b + v": 1,
    "v + t @ b": 1,
    "a @ b + v[:, None]": 2,
    "a @ b + v[::-1]": 2,
    "a @ b + a": 2,
    "np.maximum(a @ b, 0)": 1,
    "np.clip(a @ b + v, min=0)": 1,
    "np.maximum(a @ b, 0) + v": 2,
    "np.maximum(a @ b, 1)": 2,
    "(a @ b).reshape(-1, 2) + v[:2]": 2,
    "(p := a @ b) + np.maximum(p, 0)": 2,
    "a @ b @ a": 2,
}


@pytest.mark.parametrize(("code", "launches"), LARGE.items())
def test_large_products_take_views_and_epilogues(code, launches):
    arrays = whole(N, N), whole(N, N).T.copy(), whole(2, N, N), whole(N)
    function = fusec.jit(eval(f"lambda a, b, t, v: {code}", {"np": fusec, "N": N}))
    ours = [fusec.asarray(x) for x in arrays]
    assert_same(function(*ours), eval(f"lambda a, b, t, v: {code}", {"np": numpy, "N": N})(*arrays))
    specs = [fusec.Spec(x.shape, x.dtype) for x in ours]
    assert function.compile(*specs, arch="sm_90").launches == launches


@pytest.mark.parametrize("code", ["a @ b + v", "a.T @ b.T", "a[None] @ b.T[:, 1:]"])
def test_odd_lines_of_halves_are_padded_for_tensor_cores(code):
    n = 1403
    arrays = whole(n, n), whole(n, n).T.copy(), whole(n)
    function = eval(f"lambda a, b, v: {code}")
    ours = [fusec.asarray(x).astype("f2") for x in arrays]
    assert_same(fusec.jit(function)(*ours), function(*arrays).astype("f2"))
    assert "pad" in str(fusec.jit(function).compile(*ours, arch="sm_90").explain())


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_large_products_round_once(dtype):
    a, b, bias = whole(N, N), whole(N, N + 8), whole(N + 8)
    x, w, v = (fusec.asarray(host).astype(dtype) for host in (a, b, bias))
    for got, want in ((x @ w, a @ b), (fusec.relu(x @ w + v), numpy.maximum(a @ b + bias, 0))):
        assert got.dtype == dtype
        numpy.testing.assert_allclose(got.astype("f4"), want, rtol=2**-7)


@pytest.mark.parametrize("view", ["x.T", "x[1:, 1:]", "x[::-1]", "x[:, ::2]", "x[::2, 3:]"])
def test_arguments_with_strides_are_read_and_overwritten(view):
    def step(x, w, bias):
        x[...] = x @ w + bias
        return x @ w

    host = whole(2 * N, 2 * N)
    ours = fusec.asarray(host)
    x, part = eval(view, {"x": ours})[:N, :N], eval(view, {"x": host})[:N, :N]
    w, bias = whole(N, N), whole(N + 1)
    assert_same(
        fusec.jit(step)(x, fusec.asarray(w), fusec.asarray(bias)[1:]), step(part, w, bias[1:])
    )
    assert_same(ours, host)


def test_float32_keeps_its_bits_unless_asked():
    x = fusec.full((N, N), 1 + 2**-20, "f4")
    assert numpy.all(numpy.asarray(x @ fusec.eye(N, dtype="f4")) == 1 + 2**-20)
    reduced = fusec.matmul(x, fusec.eye(N, dtype="f4"), precision="reduced")
    numpy.testing.assert_allclose(reduced, 1, rtol=2**-10)


def test_the_same_call_gives_the_same_bits():
    host = numpy.random.default_rng(0).standard_normal((64, 6000), "f4")
    x = fusec.asarray(host)
    first, second = (numpy.asarray(x @ x.T) for _ in range(2))
    assert numpy.array_equal(first, second)
    numpy.testing.assert_allclose(first, host.astype("f8") @ host.T, atol=0.05)


def test_without_a_library_large_products_are_sums():
    source = """
        import fusec
        spec = fusec.Spec((512, 512), "f4")
        program = fusec.jit(lambda a: fusec.relu(a @ a)).compile(spec, arch="sm_90")
        print(len(program.kernels), program.temporary_bytes)
    """
    assert run_python(source) == f"0 {32 << 20}"
    assert run_python(source, FUSEC_BLAS="0") == "1 0"


@counts_kernels
def test_a_small_product_fuses_with_its_neighbours():
    points, rotation = fusec.asarray(whole(50, 3)), fusec.asarray(whole(3, 3))
    counter = Counter()
    fusec.eval(fusec.tanh((points - 1) @ rotation.T + 2))
    assert counter.launches == 1


def test_the_operators_take_other_arrays_and_write_in_place():
    a, b = whole(3, 3), whole(3, 3).T + 1
    x = alias = fusec.asarray(a)
    assert_same(b @ x, b @ a)
    assert_same(b.tolist() @ x, b.tolist() @ a)
    assert_same(x.dot(b), a.dot(b))
    x @= b
    assert x is alias
    assert_same(x, a @ b)
    assert x.__matmul__(object()) is NotImplemented


@pytest.mark.parametrize(
    "code",
    [
        "np.dot(v, v), np.dot(m, v), np.dot(t, v), np.dot(m, t.mT), np.dot(m, 2), np.dot(t, m.T)",
        "np.inner(v, v), np.inner(t, m), np.inner(2, m), np.vdot(m, m.T)",
        "np.vecdot(t, v), np.vecdot(m, m, axis=0), np.vecdot(t, m[:, :1], axis=-2)",
        "np.matvec(t, v), np.matvec(m, t), np.vecmat(v, t.mT)",
        "np.tensordot(t, m), np.tensordot(m, v, 0), np.tensordot(t, t, ([2, 0], [-1, 0]))",
        "np.tensordot(t, m, (1, 0)), np.tensordot(m[:0], m[:0], (0, 0))",
        "np.kron(m, m), np.kron(v, t), np.kron(m, 2)",
        "np.cross(m.T, m[:, 0]), np.cross(m, m[::-1], axis=0)",
        "np.trace(t), np.trace(t, -1, 2, 1), np.diagonal(m, 9), np.diagonal(m, -1)",
        "np.linalg.trace(t, offset=1), np.linalg.diagonal(t), np.linalg.outer(v, v)",
        "[np.linalg.matrix_power(t[..., :3], n) for n in range(8)]",
        "np.linalg.multi_dot([m, m.T, m, v]), np.linalg.multi_dot([v, m.T])",
        "np.matmul(m, v, dtype='f8'), np.matmul(m, v, out=np.zeros(3))",
    ],
)
def test_products_match_numpy(code):
    check(code, v=whole(4), m=whole(3, 4), t=whole(2, 3, 4))


@pytest.mark.parametrize("dtype", ["f4", "i1", "?"])
@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ij,jk", [(2, 3), (3, 4)]),
        ("ba", [(2, 3)]),
        ("aB", [(2, 3)]),
        ("ii", [(3, 3)]),
        ("iji->ji", [(3, 2, 3)]),
        ("iii,ij->", [(3, 3, 3), (3, 2)]),
        ("i,j", [(2,), (3,)]),
        (",ij", [(), (2, 3)]),
        ("bij, bjk -> kbi", [(2, 3, 4), (2, 4, 5)]),
        ("...ij,j...->i...", [(5, 1, 2, 3), (3, 4)]),
        ("...i,...i", [(2, 3), (3,)]),
        ("ij,ij->i", [(2, 1), (1, 3)]),
        ("ij,jk,kl,li", [(2, 3), (3, 4), (4, 5), (5, 2)]),
        ("i,i,i->i", [(4,), (4,), (4,)]),
        ("ij,jk", [(2, 0), (0, 3)]),
    ],
)
def test_einsum_matches_numpy(subscripts, shapes, dtype):
    operands = [whole(*shape, dtype=dtype) for shape in shapes]
    got = fusec.einsum(subscripts, *map(fusec.asarray, operands))
    assert_same(got, numpy.einsum(subscripts, *operands))


def test_einsum_takes_lists_of_labels():
    check("np.einsum(m, [30, 1], m, [2, 1]), np.einsum(m, [..., 0], [0, ...])", m=whole(3, 4))


@pytest.mark.parametrize("chain", ["einsum('ij,jk,k', a, b, v)", "linalg.multi_dot([a, b, v])"])
def test_a_chain_never_forms_its_large_product(chain):
    specs = [fusec.Spec(shape, "f4") for shape in ((4096, 512), (512, 4096), (4096,))]
    function = fusec.jit(eval(f"lambda a, b, v: fusec.{chain}"))
    assert function.compile(*specs, arch="sm_90").temporary_bytes < 1 << 20


@pytest.mark.parametrize(
    "code",
    [
        "[np.linalg.norm(v, order) for order in (None, 0, 1, 2, 3, 0.5, -2, np.inf, -np.inf)]",
        "[np.linalg.norm(m, order) for order in (None, 'fro', 1, -1, np.inf, -np.inf)]",
        "np.linalg.norm(t), np.linalg.norm(t, axis=1), np.linalg.norm(t, keepdims=True)",
        "np.linalg.norm(t, 1, (2, 0), True), np.linalg.norm(t, axis=(0, 1))",
        "np.linalg.vector_norm(t, axis=(0, 2), ord=3), np.linalg.vector_norm(t, keepdims=True)",
        "np.linalg.matrix_norm(t), np.linalg.matrix_norm(t, ord=np.inf, keepdims=True)",
        "np.linalg.norm(v.astype('i1') * 25), np.linalg.norm(v > 2), np.linalg.norm(v[:0])",
    ],
)
def test_norms_match_numpy(code):
    check(code, v=numpy.float32([1, -2, 5, 3]), m=whole(3, 4), t=whole(2, 3, 4))


@pytest.mark.parametrize(
    ("code", "kind", "words"),
    [
        ("m @ m", ValueError, "matmul: shapes (3, 4) and (3, 4) do not match"),
        ("m @ 2", ValueError, "use multiply"),
        ("m.__imatmul__(m.T)", ValueError, "the product has shape (3, 3)"),
        ("np.matmul(m, m.T, precision='low')", ValueError, "'full' or 'reduced', not 'low'"),
        ("np.vecdot(m, m[:, :1])", ValueError, "axis -1 of the first has length 4"),
        ("np.vecdot(m, m, axis=2)", IndexError, "axis 2"),
        ("np.tensordot(m, m, 3)", ValueError, "do not have 3 axes"),
        ("np.tensordot(m, m, ([0, 0], [0, 0]))", ValueError, "twice"),
        ("np.cross(m, m)", ValueError, "lengths 4 and 4, not 3"),
        ("np.einsum('ij,jk', m)", ValueError, "2 operands, but there are 1"),
        ("np.einsum('i', m)", ValueError, "operand 0 has 2 axes"),
        ("np.einsum('i.j', m)", ValueError, "'i.j' is not a subscript"),
        ("np.einsum('ii', m)", ValueError, "lengths 3 and 4"),
        ("np.einsum('ij->k', m)", ValueError, "'k', which no operand has"),
        ("np.einsum('ij->ii', m)", ValueError, "'i' more than once"),
        ("np.einsum('...j->j', m)", ValueError, "needs a '...'"),
        ("np.linalg.matrix_power(m, 2)", ValueError, "not square"),
        ("np.linalg.multi_dot([m, m])", ValueError, "multi_dot: shapes (3, 4) and (3, 4)"),
        ("np.linalg.norm(m, 3)", ValueError, "no norm of order 3"),
        ("np.linalg.norm(m[0], 'fro')", ValueError, "'fro'"),
        ("np.linalg.norm(m, 2)", NotImplementedError, "DLPack"),
        ("np.linalg.matrix_power(m[:, :3], -1)", NotImplementedError, "DLPack"),
        ("np.linalg.solve(m, m)", NotImplementedError, "cupy.linalg.solve(cupy.from_dlpack("),
        ("np.fft.rfft(m)", NotImplementedError, "fft.rfft: fusec has no Fourier transforms"),
    ],
)
def test_misuse_names_the_call_and_the_values(code, kind, words):
    with pytest.raises(kind, match=re.escape(words)) as caught:
        eval(code, {"np": fusec, "m": fusec.ones((3, 4))})
    assert isinstance(caught.value, fusec.Error)
