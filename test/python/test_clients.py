"""SciPy and scikit-learn compute on fusec's arrays, by the array API, and agree with NumPy."""

import numpy
import pytest
from support import Counter, assert_same, counts_kernels

import fusec

RANDOM = numpy.random.default_rng(0)
ARRAYS = {
    "a": RANDOM.normal(size=(6, 5)),
    "b": RANDOM.normal(size=(6, 5)),
    "weights": RANDOM.uniform(0.5, 2, size=6),
    "single": RANDOM.gamma(2, size=(6, 5)).astype(numpy.float32),
    "whole": RANDOM.integers(-9, 9, size=(6, 5)),
    "gaps": numpy.where(numpy.eye(6, 5, 2), numpy.nan, RANDOM.normal(size=(6, 5))),
    "extreme": numpy.array([[1000, 1000, -numpy.inf], [-1000, -1001, -1002.5]]),
}

SCIPY = """
special.logsumexp(a), special.logsumexp(single, axis=0, keepdims=True), special.logsumexp(whole)
special.logsumexp(extreme, axis=1), special.logsumexp(a, axis=1, b=b, return_sign=True)
special.logsumexp(a + 1j * b, axis=0)
special.softmax(a), special.softmax(single, axis=0), special.softmax(extreme, axis=1)
stats.zscore(a), stats.zscore(single, axis=None), stats.zscore(whole, axis=1, ddof=1)
stats.zscore(gaps), stats.zscore(gaps, nan_policy="omit")
stats.skew(a), stats.skew(single, axis=None), stats.skew(whole, axis=1, bias=False, keepdims=True)
stats.skew(gaps)
"""
SCIKIT_LEARN = """
MinMaxScaler().fit_transform(a), MinMaxScaler((-1, 2)).fit_transform(single)
MinMaxScaler().fit_transform(gaps), MinMaxScaler().fit_transform(whole)
MinMaxScaler(clip=True).fit(a).transform(b)
MinMaxScaler().partial_fit(a).partial_fit(b).inverse_transform(b)
r2_score(a, b), r2_score(a[:, 0], b[:, 0], sample_weight=weights), r2_score(0 * a, b)
r2_score(a, b, multioutput="raw_values"), r2_score(whole, a, multioutput="variance_weighted")
"""


@pytest.fixture
def scipy():
    return {name: pytest.importorskip(f"scipy.{name}") for name in ("special", "stats")}


@pytest.fixture
def scikit_learn():
    with pytest.importorskip("sklearn").config_context(array_api_dispatch=True):
        from sklearn.metrics import r2_score
        from sklearn.preprocessing import MinMaxScaler

        yield {"MinMaxScaler": MinMaxScaler, "r2_score": r2_score}


def assert_agrees(case, client):
    """A client that fell back on NumPy would give the right numbers too, so that is forbidden."""
    want = eval(f"{case},", client | ARRAYS)
    arrays = {name: fusec.asarray(host) for name, host in ARRAYS.items()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fusec.Array, "__array__", lambda *_, **__: pytest.fail("copied to NumPy"))
        got = eval(f"{case},", client | arrays)
    for result, expected in zip(got, want, strict=True):
        if type(expected) is float:
            assert result == pytest.approx(expected, rel=1e-12)
        else:
            assert_same(result, expected)


@pytest.mark.parametrize("case", SCIPY.strip().splitlines())
def test_scipy(case, scipy):
    assert_agrees(case, scipy)


@pytest.mark.parametrize("case", SCIKIT_LEARN.strip().splitlines())
def test_scikit_learn(case, scikit_learn):
    assert_agrees(case, scikit_learn)


@counts_kernels
def test_a_clients_code_is_fused(scipy):
    x = fusec.asarray(ARRAYS["a"])
    since = Counter()
    got = numpy.asarray(scipy["special"].softmax(x, axis=1))
    assert since.launches == 1
    numpy.testing.assert_allclose(got, scipy["special"].softmax(ARRAYS["a"], axis=1), 1e-12)
