"""What the array API standard asks for, where NumPy is no guide."""

import math

import pytest

import fusec


def test_the_namespace_is_found_from_an_array():
    xp = fusec.zeros(1).__array_namespace__(api_version="2023.12")
    info = xp.__array_namespace_info__()
    assert xp is fusec
    assert info.default_dtypes()["real floating"] is fusec.float64
    assert info.default_device() in info.devices()
    assert list(info.dtypes(kind="real floating")) == ["float32", "float64"]


def test_capabilities_are_true():
    capabilities = fusec.__array_namespace_info__().capabilities()
    assert capabilities["boolean indexing"] is capabilities["data-dependent shapes"] is True
    x = fusec.asarray([3, 0, 3])
    assert (x[x > 0].shape, fusec.unique_values(x).shape) == ((2,), (2,))
    deepest = fusec.ones((1,) * capabilities["max dimensions"])
    assert float((deepest + 1).sum()) == 2


def test_keywords_have_the_standards_names():
    x = fusec.arange(5)
    assert fusec.isdtype(dtype=x.dtype, kind="integral")
    for clipped in (fusec.clip(x, 1, max=3), fusec.clip(x, a_min=1, a_max=3), x.clip(1, 3)):
        assert clipped.tolist() == [1, 1, 2, 3, 3]


@pytest.mark.parametrize(
    ("bounds", "dtype", "want"),
    [
        ((-(2**63), 0, 2**61), None, fusec.int64),
        ((0, -(2**63), -(2**61)), None, fusec.int64),
        ((2**63 - 2, 2**63), fusec.int64, fusec.int64),
        ((2**63 - 2, 2**63 + 2), fusec.uint64, fusec.uint64),
        ((2**64 - 1, 2**64 - 8, -3), fusec.uint64, fusec.uint64),
        ((1, 2**64 - 1, 2**63), fusec.uint64, fusec.uint64),
        ((0, 2**63, 2**61), None, fusec.float64),
        ((2**63, 2**63 + 1), None, fusec.float64),
        ((0, 2**100, 2**98), fusec.float32, fusec.float32),
    ],
)
def test_arange_spans_its_dtype(bounds, dtype, want):
    got = fusec.arange(*bounds, dtype=dtype)
    assert (got.dtype, got.tolist()) == (want, list(range(*bounds)))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_floor_division_with_an_infinity_is_plain_division(dtype):
    inf = math.inf
    pairs = [(a, b) for a in (inf, -inf, 2, -2, 0.0) for b in (inf, -inf)]
    pairs += [(a, b) for a in (inf, -inf) for b in (2, -2)]
    x, y = fusec.asarray(pairs, dtype).T
    assert str((x // y).tolist()) == str([a / b for a, b in pairs])
