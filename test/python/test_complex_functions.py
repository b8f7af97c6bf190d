"""The pointwise functions of complex numbers, against NumPy in a wider precision."""

import itertools
import math

import numpy
import pytest

import fusec

INF, NAN, PI = math.inf, math.nan, math.pi
DTYPES = ["complex64", "complex128"]
# Each has a definition in C99, which NumPy calls.
FROM_C = [
    "sqrt", "exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh",
    "asin", "acos", "atan", "asinh", "acosh", "atanh",
]  # fmt: skip
PLAIN = [
    "negative", "positive", "conj", "real", "imag", "round", "isnan", "isinf", "isfinite",
    "logical_not",
]  # fmt: skip

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def grid(parts, dtype):
    """Every pair of the parts, with each sign."""
    signed = [sign * part for part in parts for sign in (1.0, -1.0)]
    return numpy.array([complex(*pair) for pair in itertools.product(signed, repeat=2)], dtype)


def moderate(dtype):
    return grid([0, 1e-9, 1e-3, 0.3, 0.6, 0.8, 1, 1.0001, 1.5, PI / 2, 2, 7.5, 20, 60], dtype)


def everywhere(dtype):
    limits = numpy.finfo(dtype)
    steep = math.log(limits.max)
    extremes = [limits.smallest_subnormal * 5, limits.tiny, 1 / limits.eps, limits.max]
    parts = [0, 1e-20, 0.5, 1, 2, 1e4, 1e15, steep - 0.5, steep + 0.2, 1.01 * steep, INF, NAN]
    return grid([*parts, *map(float, extremes)], dtype)


def expected(function, *operands):
    result = function(*(z.astype(numpy.clongdouble) for z in operands))
    dtype = operands[0].dtype
    return result.astype(dtype if result.dtype.kind == "c" else numpy.finfo(dtype).dtype)


def assert_close(got, want, operands, ulps, each_part=False):
    """Parts that are not finite must be equal. The others may err in proportion to the whole."""
    got, limits = numpy.asarray(got), numpy.finfo(want.dtype)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    sizes = [numpy.nan_to_num(abs(part), posinf=0) for part in (want.real, want.imag)]
    for ours, theirs, size in zip((got.real, got.imag), (want.real, want.imag), sizes, strict=True):
        allowed = ulps * limits.eps * (size if each_part else numpy.maximum(*sizes)) + limits.tiny
        same = (ours == theirs) | (numpy.isnan(ours) & numpy.isnan(theirs))
        wrong = numpy.flatnonzero(~(same | (abs(ours - theirs) <= allowed)))[:5]
        assert not wrong.size, f"{[z[wrong] for z in operands]}: {got[wrong]}, not {want[wrong]}"


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", FROM_C)
def test_functions_of_c(name, dtype):
    z = numpy.concatenate([moderate(dtype), everywhere(dtype)])
    got, want = numpy.asarray(getattr(fusec, name)(z)), expected(getattr(numpy, name), z)
    # Beside a NaN, the standard leaves the sign of the other part open.
    loose = numpy.isnan(want)
    for values in (got, want):
        values.real[loose], values.imag[loose] = abs(values.real[loose]), abs(values.imag[loose])
    assert_close(got, want, [z], ulps=8)

    count = moderate(dtype).size
    assert_close(got[:count], want[:count], [z], ulps=16, each_part=True)
    finite = numpy.isfinite(z)
    for part in (numpy.real, numpy.imag):
        differs = numpy.signbit(part(got)) != numpy.signbit(part(want))
        assert not z[differs & finite].size


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["abs", "angle", "log2", "log10"])
def test_magnitudes_neither_overflow_nor_underflow(name, dtype):
    z = everywhere(dtype)
    assert_close(getattr(fusec, name)(z), expected(getattr(numpy, name), z), [z], ulps=6)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["sign", "reciprocal", "square", "expm1"])
def test_functions_of_finite_numbers(name, dtype):
    z = moderate(dtype) if name in ("square", "expm1") else everywhere(dtype)
    z = z[numpy.isfinite(z) & (abs(z) > 1e-30)]
    assert_close(getattr(fusec, name)(z), expected(getattr(numpy, name), z), [z], ulps=6)


@pytest.mark.parametrize("dtype", DTYPES)
def test_log1p_keeps_the_digits_of_small_numbers(dtype):
    def exact(z):
        return numpy.where(
            abs(z) < 1e-2, -sum((-z) ** n / n for n in range(1, 12)), numpy.log(1 + z)
        )

    z = moderate(dtype)
    z = z[z.imag != 0]
    assert_close(fusec.log1p(z), expected(exact, z), [z], ulps=6)


@pytest.mark.parametrize("dtype", DTYPES)
def test_exact_functions(dtype):
    z = numpy.concatenate([everywhere(dtype), grid([0.5, 1.5, 2.5], dtype)])
    results = [getattr(fusec, name)(z) for name in PLAIN]
    fusec.eval(*results)
    for name, got in zip(PLAIN, results, strict=True):
        want = getattr(numpy, name)(z)
        assert got.dtype == want.dtype
        for part in (numpy.real, numpy.imag):
            numpy.testing.assert_array_equal(part(numpy.asarray(got)), part(want), name)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide"])
def test_arithmetic(name, dtype):
    z = grid([0, 0.1, 1, 3.5, 1e10], dtype)
    a, b = (each.ravel() for each in numpy.meshgrid(z, z))
    assert_close(getattr(fusec, name)(a, b), expected(getattr(numpy, name), a, b), [a, b], ulps=3)


@pytest.mark.parametrize("dtype", DTYPES)
def test_division_is_scaled(dtype):
    limits = numpy.finfo(dtype)
    z = numpy.array([1 + 1j, 1 - 0.5j, -0.25 + 1j], dtype)
    z = numpy.concatenate([z * limits.max, z * limits.tiny])
    assert (fusec.asarray(z) / z).tolist() == [1] * 6
    assert_close(fusec.asarray(z) / z.conj(), expected(numpy.divide, z, z.conj()), [z], ulps=3)


def test_comparisons():
    z = grid([0, 1, INF, NAN], "complex64")
    a, b = z[:, None], z
    numpy.testing.assert_array_equal(fusec.asarray(a) == b, a == b)
    numpy.testing.assert_array_equal(fusec.asarray(a) != b, a != b)


@pytest.mark.parametrize("dtype", DTYPES)
def test_powers(dtype):
    a, b = (z.ravel() for z in numpy.meshgrid(grid([0, 0.5, 3], dtype), grid([0, 0.3, 2], dtype)))
    assert_close(fusec.pow(a, b), expected(numpy.pow, a, b), [a, b], ulps=32)
    assert_close(fusec.exp2(b), expected(numpy.exp2, b), [b], ulps=6)


def test_small_literal_powers_are_products():
    z = fusec.asarray([1j, 1 + 1j, -4])
    assert (z**2).tolist() == [-1, 2j, 16]
    assert (z**5).tolist() == [1j, -4 - 4j, -1024]
    assert (z**-2).tolist() == [-1, -0.5j, 0.0625]
    assert (z**0).tolist() == [1, 1, 1]
    assert (z**0.5).tolist()[2] == 2j


# Where the standard says more than C, or C has no such function.
SPECIAL_CASES = {
    "expm1": [
        ((0, 0), (0, 0)), ((-0.0, 0), (0, 0)), ((1, INF), (NAN, NAN)), ((0, NAN), (NAN, NAN)),
        ((INF, 0), (INF, 0)), ((-INF, 1), (-1, 0)), ((INF, 2), (-INF, INF)),
        ((INF, INF), (INF, NAN)), ((-INF, INF), (-1, 0)), ((NAN, 0), (NAN, 0)),
    ],
    "log1p": [
        ((-1, 0), (-INF, 0)), ((1, INF), (INF, PI / 2)), ((1, NAN), (NAN, NAN)),
        ((-INF, 1), (INF, PI)), ((INF, 1), (INF, 0)), ((-INF, INF), (INF, 3 * PI / 4)),
        ((INF, NAN), (INF, NAN)), ((NAN, INF), (INF, NAN)), ((-2, -0.0), (0, -PI)),
    ],
    "sign": [((-0.0, 0), (0, 0)), ((NAN, 1), (NAN, NAN)), ((INF, NAN), (NAN, NAN)),
             ((-INF, 1), (-1, 0))],
    "tanh": [((INF, 2), (1, 0)), ((INF, -2), (1, -0.0)), ((0, INF), (0, NAN)),
             ((0, NAN), (0, NAN)), ((NAN, 0), (NAN, 0))],
    "acosh": [((0, NAN), (NAN, PI / 2)), ((-INF, 1), (INF, PI)), ((NAN, INF), (INF, NAN))],
    "acos": [((NAN, INF), (NAN, -INF)), ((INF, 1), (0, -INF)), ((0, NAN), (PI / 2, NAN))],
    "sqrt": [((NAN, -INF), (INF, -INF)), ((INF, -1), (INF, -0.0)), ((-INF, 1), (0, INF))],
}  # fmt: skip


@pytest.mark.parametrize("name", SPECIAL_CASES)
def test_special_cases_of_the_standard(name):
    given, want = (
        numpy.array([complex(*case[side]) for case in SPECIAL_CASES[name]]) for side in (0, 1)
    )
    got = numpy.asarray(getattr(fusec, name)(given))
    assert_close(got, want, [given], ulps=2)
    zeros = want.view(float) == 0
    assert list(numpy.signbit(got.view(float)[zeros])) == list(
        numpy.signbit(want.view(float)[zeros])
    )
