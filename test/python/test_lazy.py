"""When plain code runs, and what it compiles."""

import re
from pathlib import Path

import numpy
from support import Counter, assert_same, counts_kernels

import fusec


def test_views_and_elements_need_no_kernel():
    host = numpy.arange(24.0).reshape(2, 3, 4)
    x = fusec.asarray(host)
    counter = Counter()
    assert_same(x.T[::-1, 1:].swapaxes(0, 1), host.T[::-1, 1:].swapaxes(0, 1))
    assert [float(k) for k in x.reshape(6, 4).T[1]] == list(host.reshape(6, 4).T[1])
    assert_same(x[1, 2, 3], host[1, 2, 3])
    assert (int(fusec.ceil(fusec.sqrt(10) * 2)), fusec.ones((2, 3))[1, 2].item()) == (7, 1)
    assert counter.launches == 0


@counts_kernels
def test_reading_every_element_evaluates_the_array_once():
    y = fusec.asarray([1.0, 2, 3]) * 2
    counter = Counter()
    assert [float(k) for k in y] == [2, 4, 6]
    assert counter.launches == 1


@counts_kernels
def test_statements_fuse_and_explain_names_their_lines():
    x = fusec.asarray(numpy.linspace(0, 1, 40).reshape(5, 8))
    e = fusec.exp(x - x.max(-1, keepdims=True))
    y = e / e.sum(-1, keepdims=True)
    assert re.search(rf"{Path(__file__).name}:\d+", fusec.explain(y))
    counter = Counter()
    numpy.testing.assert_allclose(numpy.asarray(y).sum(-1), 1)
    assert counter.launches == 1


@counts_kernels
def test_a_new_scalar_compiles_nothing():
    x = fusec.asarray([3.0, 4.0], fusec.float32)
    fusec.eval(x * 0.25)
    counter = Counter()
    assert [(x * (k / 4)).tolist() for k in range(200)] == [[0.75 * k, k] for k in range(200)]
    assert counter.kernels == 0


def test_a_deferred_read_sees_the_old_values():
    x = fusec.asarray([1.0, 4, 9])
    y = x * 10
    x[:2] = 0
    assert (y.tolist(), x.tolist()) == ([10, 40, 90], [0, 0, 9])


def test_host_data_is_copied():
    host = numpy.ones(3)
    x = fusec.asarray(host)
    host[:] = 0
    numpy.asarray(x)[:] = 2
    assert x.tolist() == [1, 1, 1]


def test_a_device_is_the_default_within_its_block():
    outer = fusec.default_device()
    with fusec.Device("reference") as inner:
        x = fusec.arange(3)
    assert (x.device, fusec.default_device()) == (inner, outer)
    assert ((x + [1, 1, 1]).device, (x * numpy.float32(2)).device) == (inner, inner)  # noqa: RUF005
    assert (x.to_device(outer) + fusec.ones(3)).tolist() == [1, 2, 3]


def test_the_stub_has_each_row_of_the_pointwise_table():
    stub = Path(fusec._pointwise.__file__).with_suffix(".pyi").read_text()
    assert re.findall(r"^(\w+): ufunc$", stub, re.MULTILINE) == fusec._pointwise.__all__
