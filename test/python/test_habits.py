"""Everyday NumPy code gives NumPy's results when only the import changes."""

import copy
import math
import pickle

import numpy
import pytest
from support import assert_same

import fusec

ARRAYS = {
    "a": numpy.array([[0.5, -1.5, 2.5, 3.0], [4.0, 0.0, -6.25, 7.0], [8.5, 9.0, -1.0, 2.0]]),
    "v": numpy.array([1.0, 2.0, 4.5, 8.0]),
    "f": numpy.array([1.5, -2.0, 3.25, 0.0], numpy.float32),
    "i": numpy.array([3, -7, 0, 12], numpy.int32),
    "u": numpy.array([200, 100, 7], numpy.uint8),
    "n": numpy.array([[1.0, numpy.nan, -numpy.inf], [numpy.nan, numpy.nan, 4.0]]),
    "t": numpy.arange(24.0).reshape(2, 3, 4),
}

# One case a line, whose last statement is the result. `host` is always a NumPy array.
CREATION = """
np.array([[1, 2], [3, 4]]), np.array([1, 2.5]), np.array([True]), np.array([]), np.array(3)
np.array([v, 2 * v]), np.array([v[0], 1]), np.array([[v[1], 2], [3, 4]]), np.array(range(3))
np.array([t[k // 4 % 2, 0, k % 4] for k in range(20)]), np.array(v, ndmin=2), np.array(host, "f4")
np.array([numpy.float32(1), numpy.float32(2)]), np.array(host[::-1]), np.array(host.astype(">f8"), float)
np.asarray(v) is v, np.array(v) is v, np.asarray(v, float) is v, np.asarray([1.9, -1.9], int)
np.zeros(3), np.ones((2, 1), int), np.full((2,), 7), np.full(2, 1.5, "float32"), np.empty(0)
np.zeros_like(i), np.ones_like(f, dtype=bool), np.full_like(i, 2.7), np.empty_like(a).shape
np.ndarray((2, 3), dtype=np.float32).shape, isinstance(v, np.ndarray), np.full((2, 4), v)
np.arange(4), np.arange(1, 2, 0.25), np.arange(5, 0, -2, dtype=np.int8), np.arange(i[0])
np.linspace(0, 1, 5), np.linspace(0, 2, 4, endpoint=False, retstep=True)[0], np.linspace(1, 1, 1)
float(np.linspace(0, 2, 5, retstep=True)[1]), np.linspace(v, 10, 3), np.linspace(0, 5, 3, dtype=int)
np.logspace(0, 2, 3), np.geomspace(1, 1000, 4), np.fromiter((k for k in range(3)), float)
np.eye(3), np.eye(2, 4, 1, dtype=int), np.identity(2), np.tri(3, k=-1)
np.meshgrid(v, i), np.meshgrid(v, u, v, indexing="ij"), np.meshgrid(v, i, sparse=True)
np.mgrid[0:2, 0:3], np.mgrid[0:1:3j, 1:3], np.mgrid[1:4], np.ogrid[0:2, 0:1:3j]
np.indices((2, 3)), np.fromfunction(lambda r, c: r * 10 + c, (2, 3), dtype=int)
list(np.ndindex(2, 2)), np.pi, np.e, np.inf, np.newaxis, math.isnan(np.nan)
"""
ARITHMETIC = """
a + v, 2 - a, a * i, 1 / v, i // 2, i % -5, i / 2, v**2, 2**v, -i, +f, abs(a), divmod(i, 4)
i & 6, 1 | i, i ^ i, ~i, i << 1, 64 >> u % 4, (a > 0) & (a < 3), a == 0, a != v, 1 <= i
f * 0.1, f + np.float64(1), f * np.float32(2), u + 100, i + 1.5, u > -1, v * 10**30, f * True
host + v, numpy.float32(2) * f, numpy.int64(2) * f, host < v, [1, 2, 3, 4] * v, v - (1, 2, 3, 4)
numpy.exp(v), numpy.sum(a, axis=0), numpy.add.reduce(a), numpy.concatenate([v, host])
host += v; host.tolist()
np.sqrt(4), np.exp([0, 1]), np.power(v, 3), np.arctan2(a, v), np.mod(i, 5), np.absolute(i)
np.maximum(a, 0), np.fmax(n, 0), np.fmin(2, n), np.sign(a), np.floor(a), np.rint(a), np.fabs(i)
np.round(a), np.round(a / 7, 2), np.around(i * 7, -1), a.round(1), np.modf(a), np.sinc(a)
np.clip(a, 0, 3), np.clip(a, min=0), a.clip(max=v), np.clip(u, -1, 150), np.heaviside(a, 0.5)
np.where(a > 0, a, 0), np.where(i, 1.0, f), np.select([a < 0, a > 5], [-a, 0], 9.0)
np.isnan(n), np.isfinite(n), np.isneginf(n), np.nan_to_num(n), np.degrees(v), np.float_power(i, 2)
np.isclose(v, [1, 2.1, 4.5, 8]), np.allclose(n, n), np.allclose(n, n, equal_nan=True)
np.array_equal(v, host), np.array_equal(v, a), np.allclose(i, i + 1e-9), np.isclose(u, 100)
np.add(v, 1, out=v) is v, np.multiply(a, 2, a), np.add(u, u, dtype=np.int32), v, a
np.divide(1, a, out=np.zeros_like(a), where=a != 0)
np.add.outer(v, i), np.outer(a, u), np.maximum.reduce(a, 1), np.logical_and.reduce(a > -2)
a.astype(int), i.astype("float32"), np.astype(v, np.float16), v.astype(float, copy=False) is v
"""
REDUCTIONS = """
a.sum(), a.sum(0), np.sum(t, axis=(0, 2), keepdims=True), u.sum(), u.sum(dtype=np.uint8), sum(a)
v.prod(), a.min(), a.max(axis=1), np.amax(a, initial=20), np.ptp(a, 0), (a > 0).sum(), max(v)
a.mean(), i.mean(), a.var(0), np.std(a, ddof=1), np.var(a, axis=1, correction=1), np.sum([1, 2])
a.argmax(), np.argmin(a, 1, keepdims=True), (a > 0).all(), np.any(a > 8, 0), np.count_nonzero(a)
np.sum(a, where=a > 0), np.mean(a, 1, where=a > 0), np.max(np.zeros((0, 2)), 0, initial=1)
np.nansum(n, 0), np.nanmean(n[:, :2]), np.nanmax(n, 1), np.nanmin(n), np.nanstd(n[:, ::2][1])
np.average(a, 1, weights=v), np.average(a), np.trace(a, 1), np.vecdot(a, v), np.sum(a, 0, out=v), v
np.diff(a), np.diff(v, 2), np.diff(a, axis=0, prepend=0), np.diff(a > 0), np.polyval([2, 0, 1], v)
np.gradient(a), np.gradient(a, 0.5, axis=1, edge_order=2), np.gradient(v**2, v, edge_order=2)
np.trapezoid(v), np.trapezoid(a, v), np.cross(a[:, :3], [1, 2, 3]), np.cross(v[:3], v[1:])
"""
SHAPES = """
a.shape, a.ndim, a.size, a.strides, a.itemsize, a.nbytes, len(a), np.shape([[1]]), np.ndim(2)
a.flags["C_CONTIGUOUS"], a.T.flags["C"], a.T.flags.f_contiguous, v[::-1].ravel("K"), a[np.s_[1:, ::2]]
a == None, i != None, np.inner(v, v), np.inner(t, a), np.inner(2, v)
np.unravel_index(t.argmax(), t.shape), np.unravel_index([1, 7], (3, 4), "F")
a[a > 0].sum(), (a[a < 0] ** 2).mean(), a[a < 0].max(), i[i > 0].min(), t[:, v[:3] > 1].mean()
a.T, t.transpose(1, 0, 2), t.mT, np.swapaxes(t, 0, 2), np.moveaxis(t, [0, 1], [-1, 0])
a.reshape(2, -1), a.reshape((12,)), a.T.reshape(-1), a.reshape(6, 2, order="F"), a.flatten("F")
a.shape = (4, 3); a, a.T.ravel(), a[:, None].squeeze(), np.expand_dims(v, (0, 2))
np.atleast_1d(1), np.atleast_2d(v), np.atleast_3d(a), np.broadcast_to(v, (2, 4))
np.broadcast_arrays(a, v), np.broadcast_shapes((2, 1), (3,)), np.unstack(a, axis=1)
np.flip(a), np.flipud(a), np.fliplr(a), np.rot90(a), np.rot90(t, 3, (1, 2))
np.roll(v, 1), np.roll(a, 5), np.roll(a, (1, -1), (0, 1)), np.roll(a, 1, axis=(0, 1))
np.concatenate((a, a), 1), np.concatenate([v, [1]]), np.concat([a, v], axis=None), np.append(v, 1)
np.stack([v, f], -1), np.hstack((v, 1)), np.vstack([a, v]), np.dstack([a, a]), np.column_stack([v, i])
np.split(v, 2), np.array_split(v, 3), np.split(a, [1, 3], 1), np.hsplit(a, 2), np.vsplit(a, [1])
np.tile(v, 2), np.tile(a, (2, 1, 2)), np.repeat(a, 2), a.repeat(3, axis=0), np.tile(v, 0)
np.take(v, [3, -1, 0]), a.take([[1], [0]], 1), np.take_along_axis(a, a.argmax(1)[:, None], 1)
np.pad(a, 1), np.pad(v, (1, 2), constant_values=(7, 8)), np.pad(a, ((0, 1), (2, 0)), "edge")
[np.pad(a, (2, 1), mode) for mode in ("wrap", "reflect", "symmetric")]
[np.pad(u, (7, 9), mode) for mode in ("wrap", "reflect", "symmetric")]
np.triu(a), np.tril(t, -1), np.diag(a, 1), np.diag(u, -1), np.diag(u, 2), t.diagonal(-1, 1, 2)
"""
SUBSCRIPTS = """
a[1], a[-1, 2], a[:, 1:3], a[::-1, ::2], t[..., 0], a[None, :, np.newaxis], a[5:], a[()], v[...]
v[i[0]], v[: i[0]], v[numpy.int8(1)], [10, 20, 30, 40][a.argmax() % 4], list(range(i[0]))
a[1:-1, 1:] = 0; a[0] = v; a[:, 0] += [1, 2, 3]; a[-1, -1] = 5; a[..., 1] *= 2; a
row = a[1]; row += 1; a.T[2] = 7; a.reshape(-1)[0] = 9; a.ravel()[1] = 8; a.flatten()[2] = 0; a
v[1:] = v[:-1]; i[:] = 2.9; u[::2] //= 3; f **= 2; v, i, u, f
v[0], v[1] = v[1], v[0]; first = a[0, 0]; a[0, 0] = 100; v, first
s = v[0]; s += 1; total = i.sum(); kept = total; total += 0.5; s, v, kept, total
z = np.zeros(()); alias = z; z += 2; w = v[0, ...]; w *= 3; alias, v
a[a < 0] = 0; v[v > 2] += 10; i[i == 0] = 1.5; a, v, i
a[a > 0] = a[a > 0] ** -1.5; v[v > 1] = np.sqrt(f[v > 1] + 2) * v[v > 1]; a, v
a[a[:, 0] > 1] = v; t[:, u > 50, 0] = -1; t[..., host > 2] -= 1; v[[True, False, True, False]] = 3; a, t, v
a.fill(2); np.fill_diagonal(a, 0); np.copyto(v, 5, where=v > 2); t.T.flat[1] = 50; a, v, t, t.flat[5]
p, q, r = a; x, y = a.T[0][1:]; p, r, y, [k for k in u], 4.5 in v, list(reversed(u))
"""
NUMBERS = """
float(a[0, 0]), int(a[2, 0]), bool(i[2]), a.item(5), a.item(1, 2), i[:1].item(), round(a[0, 2])
a.tolist(), (i > 0).tolist(), u.tolist(), a[:0].tolist(), a[:, :0].tolist(), f.tobytes()
f"{v[2]:.2f} {i[0]:03d} {v[0]} {v}", "%.1f" % v[1], math.sqrt(v[0]), [0] * i[0], {1.0: "x"}[v[0]]
np.float32(1.5), np.int8(3.9), np.float64("2.5"), np.bool_(2), np.float32([1, 2]), i.dtype.type(1)
np.isscalar(v[0]), np.isscalar(v), isinstance(v[0], np.floating), isinstance(i[0], np.float64)
str(a), repr(a), repr(f), repr(i > 0), repr(t), repr(n), repr(np.array(1.0)), repr(a[:0]), repr(u[:0])
repr(np.arange(2000).reshape(2, -1)), repr(np.arange(40, dtype="i2")), repr(np.arange(30) / 7)
f.dtype == np.float32, f.dtype == numpy.float32, numpy.dtype("f4") == f.dtype, v.dtype == float
i.dtype != "int64", str(i.dtype), i.dtype.kind, np.dtype("<u2").itemsize, np.dtype(int).name
str(np.result_type(f, 1.0)), str(np.result_type(i, 1.0)), str(np.promote_types("i1", "u1"))
np.can_cast("i4", "f8"), np.can_cast("f8", "f4"), np.can_cast("f8", "f4", "same_kind")
np.issubdtype(i.dtype, np.integer), np.isdtype(f.dtype, ("integral", "real floating"))
[float(getattr(np.finfo(d), k)) for d in ("f2", "f4", "f8") for k in ("eps", "max", "tiny")]
np.iinfo(np.int16).min, np.iinfo(u.dtype).max, a.flags.c_contiguous, a.T.flags.c_contiguous
numpy.testing.assert_almost_equal(v[0], 1), np.isrealobj(v), pickle.loads(pickle.dumps(np.exp))(v)
b = copy.deepcopy([a])[0]; c = copy.copy(a); b[0] = 1; c[1] = 2; a, b, pickle.loads(pickle.dumps(a.T))
"""
METHODS = """
a.cumsum(), a.cumsum(1), u.cumprod(dtype=np.uint8), a.cumprod(axis=0, out=np.empty_like(a))
a.argsort(), a.argsort(0), i.argsort(kind="stable"), i.argpartition(2)[2], a.argsort(None)
row = a[1]; a.sort(0); row, a, f.sort(), f, n[:, ::-1].sort(kind="stable"), n, i.partition(1), i[1]
v.searchsorted(4.5), v.searchsorted(a, "right"), f.searchsorted([0, 2], sorter=f.argsort())
a.nonzero(), a.take([5, -1]), a.compress([True, False, True], 0), v.repeat([1, 0, 2, 1])
v.put([0, -1], [7, 9]); v, a.dot(v), v.dot(2), a @ a.T, host @ a.T, [1, 2, 3] @ a
alias = a; a @= np.outer(v, f); alias
"""
CASES = [
    line
    for group in (CREATION, ARITHMETIC, REDUCTIONS, SHAPES, SUBSCRIPTS, NUMBERS, METHODS)
    for line in group.strip().splitlines()
]


def run(case, np):
    names = {name: np.array(value) for name, value in ARRAYS.items()}
    names |= {"np": np, "host": ARRAYS["v"].copy()}
    names |= {module.__name__: module for module in (copy, math, numpy, pickle)}
    statements, _, result = case.rpartition("; ")
    exec(statements, names)
    return eval(result, names)


def arrays_in(tree):
    if isinstance(tree, tuple | list):
        return [array for item in tree for array in arrays_in(item)]
    return [tree] if isinstance(tree, fusec.Array) else []


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore:Setting the shape")
@pytest.mark.parametrize("case", CASES)
def test_as_numpy(case):
    got = run(case, fusec)
    fusec.eval(arrays_in(got))
    assert_same(got, run(case, numpy))


def test_numpy_takes_our_dtypes():
    assert numpy.zeros(1, fusec.float32).dtype == numpy.float32


def test_bfloat16_reaches_numpy_as_floats():
    total = fusec.ones(3000, fusec.bfloat16).sum()
    assert (total.dtype, float(total), float(numpy.asarray(total))) == (fusec.bfloat16, 3008, 3008)


def test_files_are_numpys(tmp_path):
    fusec.save(tmp_path / "ours", fusec.asarray(ARRAYS["a"]).T)
    assert_same(fusec.load(tmp_path / "ours.npy"), numpy.load(tmp_path / "ours.npy"))
    assert_same(fusec.load(tmp_path / "ours.npy"), ARRAYS["a"].T)


@pytest.mark.parametrize("wrap", [lambda f: f, fusec.jit], ids=["lazy", "jit"])
def test_even_steps_have_numpys_bits(wrap):
    def grids(xp):
        ends = xp.asarray([1.0, 3.0])
        return xp.linspace(-1, 1, 11), xp.linspace(-ends, ends, 31)

    for got, want in zip(wrap(lambda: grids(fusec))(), grids(numpy), strict=True):
        assert got.tolist() == want.tolist()
