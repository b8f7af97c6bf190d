"""Speed on a GPU that has no other work."""

import statistics

import numpy
from support import needs_gpu

import fusec


@needs_gpu
def test_a_reduction_has_about_one_bandwidth_at_every_aspect_ratio():
    flat, rates = fusec.asarray(numpy.ones(1 << 26, "f4")), {}
    for axis in 0, 1:
        total = fusec.jit(lambda x, axis=axis: x.sum(axis))
        for k in range(27):
            x = flat.reshape(1 << k, -1)
            sums = total(x)
            assert float(sums.min()) == float(sums.max()) == x.shape[axis]
            with fusec.timed_region() as region:
                for _ in range(20):
                    total(x)
            rates[k, axis] = (x.size + sums.size) / region.seconds
    median = statistics.median(rates.values())
    assert not {case: rate / median for case, rate in rates.items() if rate < 0.65 * median}
