"""Small simulations that run on NumPy and on fusec: each has a first state, and a step."""

import numpy

SHAPE = (22, 40)
INNER = numpy.s_[1:-1, 1:-1]


def noise(seed, shape=SHAPE):
    return numpy.random.default_rng(seed).random(shape, dtype=numpy.float32)


def laplacian(u):
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[INNER]


class HeatInPlace:
    fields = 1

    def start(self, steps):
        return (noise(0),)

    def step(self, xp, t, u):
        u[INNER] += 0.1 * laplacian(u)
        return (u,)


class HeatByRebinding(HeatInPlace):
    def step(self, xp, t, u):
        return (u + 0.1 * laplacian(xp.pad(u, 1)),)


class CoupledFields:
    fields = 2

    def start(self, steps):
        return noise(0), noise(1) / 4

    def step(self, xp, t, u, v):
        for field in u, v:
            field[0], field[-1] = field[-2], field[1]
            field[:, 0], field[:, -1] = field[:, -2], field[:, 1]
        meetings = u[INNER] * v[INNER] * v[INNER]
        du = 0.16 * laplacian(u) - meetings + 0.03 * (1 - u[INNER])
        dv = 0.08 * laplacian(v) + meetings - 0.1 * v[INNER]
        u[INNER] += du
        v[INNER] += dv
        return u, v


class RecordedWave:
    fields = 2

    def start(self, steps):
        rest = numpy.zeros(SHAPE, numpy.float32)
        return rest, rest.copy(), noise(0, steps), numpy.zeros(steps, numpy.float32)

    def step(self, xp, t, u, before, source, record):
        after = 1.99 * u - 0.99 * before + 0.2 * laplacian(xp.pad(u, 1))
        after[5, 7] += source[t]
        record[t] = after[9, 11]
        return after, u, source, record


SIMULATIONS = HeatInPlace(), HeatByRebinding(), CoupledFields(), RecordedWave()


def name_of(simulation):
    return type(simulation).__name__


def simulate(xp, simulation, steps, state):
    for t in range(steps):
        state = simulation.step(xp, t, *state)
    return state
