"""Random programs on sharded arrays give NumPy's results. `reference` runs the pieces."""

import os
import random

import numpy
import pytest
from ranks_support import RANK, RANKS, assert_equal

import fusec
from fusec import mpi

PROGRAMS = int(os.environ.get("FUSEC_SHARDED_PROGRAMS", "150"))
MODULUS = 1009


class Program:
    """Each step picks arrays and numbers, and returns a function that both libraries run."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.pairs = []
        rows = self.rng.choice([1, 2, 3, 5, 9, 16, 41])
        self.shape = (rows, *(self.rng.randint(1, 4) for _ in range(self.rng.randint(0, 2))))
        for _ in range(3):
            self.add_input(self.shape)

    def add_input(self, shape):
        data = numpy.random.default_rng(self.rng.getrandbits(32)).integers(0, MODULUS, shape)
        kind = self.rng.choice(["shard", "stored", "parts", "whole"] if self.pairs else ["stored"])
        if kind == "parts":
            cuts = [0, *sorted(self.rng.randint(0, shape[0]) for _ in range(RANKS - 1)), shape[0]]
            array = mpi.from_local(data[cuts[RANK] : cuts[RANK + 1]])
        else:
            array = fusec.asarray(data) + 0 if kind == "whole" else mpi.shard(data)
        if kind == "stored":
            fusec.eval(array)
        self.pairs.append((data, array))

    def pick(self):
        return self.rng.choice(self.pairs[-4:] if self.rng.random() < 0.8 else self.pairs)

    def like(self, shape):
        return self.rng.choice([pair for pair in self.pairs if pair[0].shape == shape])

    def a_slice(self, extent, count=None):
        step = self.rng.choice([1, 1, 1, 1, 2, 3, -1, -2]) if count is None else 1
        if count is None:
            most = (extent - 1) // abs(step) + 1
            count = self.rng.choice([most, max(most - 2, 1), self.rng.randint(1, most)])
        span = (count - 1) * abs(step) + 1
        low = self.rng.randint(0, extent - span)
        if step > 0:
            return slice(low, low + span, step)
        return slice(low + span - 1, low - 1 if low else None, step)

    def step(self):
        x = self.pick()
        shape, rng = x[0].shape, self.rng
        if not shape:
            return (lambda xp, a, b: (a + b) % MODULUS), x, self.pick()
        axis = rng.choice([0, rng.randrange(len(shape))])
        extent, before = shape[axis], (slice(None),) * axis
        one, other = self.a_slice(extent), self.like(shape)
        row, source = rng.randrange(extent), rng.randrange(extent)
        count = rng.randint(1, extent)
        to, start = self.a_slice(extent, count), self.a_slice(extent, count)
        picks = [rng.randrange(-extent, extent) for _ in range(3)]
        shift, widths = rng.randint(-extent - 1, extent + 1), [(0, 0)] * len(shape)
        widths[axis] = (rng.randint(0, 5), rng.randint(0, 5))
        order, keep = rng.sample(range(len(shape)), len(shape)), rng.random() < 0.5
        reduction = rng.choice(["sum", "max", "min", "argmax", "argmin"])

        def written(place, value):
            def write(xp, a, b):
                a = a.copy()
                a[(*before, place)] = value(b)
                return a

            return write

        def added_at(xp, a, b):
            a = a.copy()
            xp.add.at(a, (*before, xp.asarray(picks)), 7)
            return a

        def relaxed(xp, a, b):
            for _ in range(7):
                a = (xp.roll(a, 2, axis) + xp.roll(a, -1, axis) + b) % MODULUS
            return a

        choices = [
            lambda xp, a, b: (a * 3 + b) % MODULUS,
            lambda xp, a, b: xp.where(a > b, a, b + 1),
            lambda xp, a, b: a[(*before, one)].copy(),
            lambda xp, a, b: a[(*before, row)].copy(),
            lambda xp, a, b: (a + b[(*before, slice(row, row + 1))]) % MODULUS,
            lambda xp, a, b: xp.roll(a, shift, axis),
            lambda xp, a, b: xp.pad(a, widths, constant_values=5),
            lambda xp, a, b: xp.concatenate([a[(*before, one)], b, a[(*before, to)]], axis)[:60],
            lambda xp, a, b: a.transpose(order).copy(),
            lambda xp, a, b: a.reshape(-1).copy(),
            lambda xp, a, b: a.reshape(shape[::-1]).copy(),
            lambda xp, a, b: getattr(xp, reduction)(a, axis, keepdims=keep) % MODULUS,
            lambda xp, a, b: (a + getattr(xp, reduction)(b)) % MODULUS,
            lambda xp, a, b: xp.take(a, xp.asarray(picks), axis),
            lambda xp, a, b: xp.cumsum(a, -1) % MODULUS,
            lambda xp, a, b: xp.tensordot(a, b, ([axis], [axis])).reshape(-1)[:50] % MODULUS,
            lambda xp, a, b: xp.bincount(a.reshape(-1) % 5, minlength=5),
            written(one, lambda b: b[(*before, one)] + 1),
            written(to, lambda b: b[(*before, start)]),
            written(row, lambda b: b[(*before, source)] * 2 % MODULUS),
            written(one, lambda b: 4),
            added_at,
            relaxed,
        ]
        return rng.choice(choices), x, other

    def run(self):
        """Returns how many of its ops could be partitioned."""
        done = 0
        for _ in range(self.rng.randint(3, 25)):
            function, a, b = self.step()
            want = numpy.asarray(function(numpy, a[0], b[0]))
            try:
                got = function(fusec, a[1], b[1])
            except fusec.Error as error:
                assert "mpi.gather" in str(error)
                continue
            self.pairs.append((want, got))
            done += 1
            if self.rng.random() < 0.1:
                fusec.eval(self.pick()[1], self.pick()[1])
            if self.rng.random() < 0.3 and len(self.pairs) > 4:
                del self.pairs[self.rng.randrange(len(self.pairs) - 1)]
        for want, got in reversed(self.pairs):
            assert_equal(got, want)
        return done


@pytest.mark.parametrize("first", range(0, PROGRAMS, 50))
def test_random_programs(first):
    done = 0
    with fusec.Device(os.environ.get("FUSEC_SHARDED_DEVICE", "reference")):
        for seed in range(first, first + 50):
            print("seed", seed)
            done += Program(seed).run()
    assert done > 50 * 8
