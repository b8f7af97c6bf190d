"""Ways in which people write a time step. Each takes the step's number and two fields."""

import numpy

INSIDE = numpy.s_[1:-1]


def laplacian(u, radius=1):
    """Of no particular accuracy."""
    inner = [slice(radius, n - radius) for n in u.shape]
    total = -2 * radius * u.ndim * u[tuple(inner)]
    for axis, n in enumerate(u.shape):
        for by in range(-radius, radius + 1):
            if by:
                moved = slice(radius + by, n - radius + by)
                total = total + u[(*inner[:axis], moved, *inner[axis + 1 :])]
    return total


def wrap(u):
    u[0], u[-1] = u[-2], u[1]
    u[:, 0], u[:, -1] = u[:, -2], u[:, 1]


def assigned(xp, t, u, k):
    u[INSIDE, INSIDE] += 0.1 * laplacian(u)
    return u, k


def with_a_coefficient(xp, t, u, k):
    u[INSIDE, INSIDE] += 0.1 * k[INSIDE, INSIDE] * laplacian(u)
    return u, k


def swapped(xp, t, u, v):
    v[INSIDE, INSIDE] = u[INSIDE, INSIDE] + 0.1 * laplacian(u)
    return v, u


def wrapped_before(xp, t, u, k):
    wrap(u)
    return assigned(xp, t, u, k)


def wrapped_after(xp, t, u, k):
    assigned(xp, t, u, k)
    wrap(u)
    return u, k


def insulated(xp, t, u, k):
    assigned(xp, t, u, k)
    u[0], u[-1] = u[1], u[-2]
    u[:, 0], u[:, -1] = u[:, 1], 0
    return u, k


def padded(mode, radius=1):
    def step(xp, t, u, k):
        return u + 0.02 * laplacian(xp.pad(u, radius, mode), radius), k

    step.__name__ = f"padded_{mode}_{radius}"
    return step


def rolled(xp, t, u, k):
    return 0.6 * u + 0.1 * sum(xp.roll(u, by, axis) for by in (-1, 1) for axis in (0, 1)), k


def leapfrog(xp, t, u, before):
    after = 2 * u - before + 0.05 * laplacian(xp.pad(u, 2), 2)
    after[7, 9] += 0.25 * t
    return after, u


def staggered(xp, t, e, h):
    h[:, :-1] += 0.5 * (e[:, 1:] - e[:, :-1])
    e[INSIDE, 1:] += 0.5 * (h[INSIDE, 1:] - h[INSIDE, :-1]) + 0.1 * (e[2:, 1:] - e[:-2, 1:])
    return e, h


def by_runge_and_kutta(xp, t, u, k):
    half = u + 0.05 * laplacian(xp.pad(u, 1))
    return u + 0.1 * laplacian(xp.pad(half, 1)), k


PATTERNS = [
    assigned,
    with_a_coefficient,
    swapped,
    wrapped_before,
    wrapped_after,
    insulated,
    *(padded(mode) for mode in ("constant", "edge", "wrap", "reflect")),
    *(padded(mode, 2) for mode in ("edge", "wrap", "reflect", "symmetric")),
    rolled,
    leapfrog,
    staggered,
    by_runge_and_kutta,
]


def run(xp, step, steps, *fields):
    for t in range(steps):
        fields = step(xp, t, *fields)
    return fields
