"""Small fusions that do not depend on each other share a launch."""

import numpy
import pytest
from support import assert_same

import fusec


def arrays(count):
    rng = numpy.random.default_rng(count)
    return [rng.uniform(1, 2, 4 * (70 + 61 * (k % 7))) for k in range(count)]


def compiled(function, given):
    return fusec.jit(function).compile([fusec.Spec(x.shape) for x in given], arch="sm_90")


def scale(given):
    return [x - 0.01 * x * x for x in given]


@pytest.mark.parametrize("count", [2, 3, 17, 64, 150])
def test_many_updates_take_few_launches(count):
    given = arrays(count)
    assert_same(fusec.jit(scale)(given), scale(given))
    assert compiled(scale, given).launches <= 1 + count // 70


def test_the_kernel_does_not_depend_on_how_many_they_are():
    few, more = (compiled(scale, arrays(count)).kernels for count in (3, 7))
    assert [kernel.name for kernel in few] == [kernel.name for kernel in more]


def test_fusions_of_different_kinds_share_one():
    def mixed(given):
        a, b, c, d = given
        return [a + 1, b.reshape(-1, 4).sum(1), c[::-1] * 2, (d > 1.5).astype("int8")]

    given = arrays(4)
    assert_same(fusec.jit(mixed)(given), mixed(given))
    assert compiled(mixed, given).launches == 1


def test_each_chain_keeps_its_order():
    def chains(given):
        for x in given:
            for _ in range(3):
                x[: len(x) // 2] += x[::-1][: len(x) // 2] * x[::2]
        return [x * 1 for x in given]

    ours, theirs = list(map(fusec.asarray, arrays(5))), arrays(5)
    assert_same(fusec.jit(chains)(ours), chains(theirs))
    assert_same(ours, theirs)


def test_large_fusions_keep_their_own_launches():
    assert fusec.jit(scale).compile([fusec.Spec(10**7)] * 2, arch="sm_90").launches == 2
