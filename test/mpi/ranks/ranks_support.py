"""What the tests that run on every rank share."""

import numpy

import fusec
from fusec import mpi

RANK, RANKS = mpi.rank(), mpi.size()
NEIGHBOURS = (RANK > 0) + (RANK < RANKS - 1)


def noise(seed, shape, dtype=numpy.float64):
    return numpy.random.default_rng(seed).random(shape).astype(dtype)


def assert_equal(got, want, tolerance=0.0):
    if isinstance(want, tuple | list):
        for pair in zip(got, want, strict=True):
            assert_equal(*pair, tolerance)
        return
    got, want = numpy.asarray(got), numpy.asarray(want)
    if want.dtype.kind in "fc" and tolerance:
        numpy.testing.assert_allclose(got, want, tolerance, tolerance, strict=True)
    else:
        numpy.testing.assert_array_equal(got, want, strict=True)


def traffic_of(action):
    """What it takes to evaluate the arrays that `action` returns."""
    before = mpi.traffic()
    results = action()
    fusec.eval(*results if isinstance(results, tuple) else (results,))
    return mpi.Traffic(*(now - then for now, then in zip(mpi.traffic(), before, strict=True)))


def sharded(array):
    """In memory, so that its neighbours' rows can only come in messages."""
    result = mpi.shard(array)
    fusec.eval(result)
    return result
