"""Random stencil programs: a few fields on one grid, and a step that is repeated.

    python random_stencils.py FIRST COUNT

checks so many on the default device, and prints how many of them took each kind of schedule.
"""

import json
import random
import sys
from collections import Counter
from dataclasses import dataclass

import numpy

import fusec

DTYPES = ["float32", "float32", "float64", "int32", "uint8", "int64"]
BORDERS = [
    "keep",
    "pad",
    "framed",
    "edges",
    "ghosts",
    "roll",
    "wrap",
    "edge",
    "reflect",
    "symmetric",
    "staggered",
    "shrink",
]
MODES = ("wrap", "edge", "reflect", "symmetric")
SCHEDULES = ["stencil:", "levels", "periodic", "copied as tiles"]
# Some grids are smaller than a halo, some than a tile, and some have tiles that touch no border.
SIZES = {
    1: [[(6, 20)], [(20, 200)], [(1500, 4000)]],
    2: [[(6, 14), (6, 14)], [(8, 40), (20, 140)], [(60, 110), (400, 560)]],
    3: [[(6, 10)] * 3, [(8, 20), (8, 40), (8, 50)], [(24, 36), (50, 80), (70, 140)]],
}


@dataclass
class Case:
    description: str
    function: object
    inputs: list


def draw_taps(rng, rank, radius):
    """Distances from the centre, in a star, a box or no pattern."""
    pattern = rng.choice(["star", "star", "box", "few"])
    if pattern == "box" and (2 * radius + 1) ** rank <= 49:
        return [tuple(k - radius for k in at) for at in numpy.ndindex(*[2 * radius + 1] * rank)]
    if pattern == "few":
        return [tuple(rng.randint(-radius, radius) for _ in range(rank)) for _ in range(3)]
    arms = [by for by in range(-radius, radius + 1) if by]
    return [tuple(by * (a == axis) for a in range(rank)) for axis in range(rank) for by in arms]


def along(axis, index):
    return (slice(None),) * axis + (index,)


def inner(u, radius, at=None):
    at = at or (0,) * u.ndim
    return u[tuple(slice(radius + k, n - radius + k) for k, n in zip(at, u.shape, strict=True))]


def copy_edges(u, radius, periodic):
    for axis, n in enumerate(u.shape):
        for k in range(radius):
            u[along(axis, k)] = u[along(axis, n - 2 * radius + k if periodic else radius)]
            u[along(axis, -1 - k)] = u[along(axis, 2 * radius - 1 - k if periodic else -1 - radius)]


def case(seed):
    rng = random.Random(seed)
    rank, dtype, border = rng.choice([1, 2, 2, 2, 3, 3]), rng.choice(DTYPES), rng.choice(BORDERS)
    thin = border in ("edges", "ghosts", *MODES[1:])
    radius = rng.choice([1, 1, 2] if thin else [1, 1, 1, 1, 2, 2, 3, 4, 8])
    steps = rng.randint(2, max(2, 10 // radius // (2 if rank == 3 else 1)))
    least = 2 * radius * (steps if border == "shrink" else 2) + 2
    shape = [max(least, rng.randint(*bounds)) for bounds in rng.choice(SIZES[rank])]
    if rng.random() < 0.5:
        shape[-1] += -shape[-1] % 4
    count = rng.choice([1, 1, 2])
    taps = [draw_taps(rng, rank, radius) for _ in range(count)]
    fill, weight = rng.choice([0, 0, 3]), 0.07 if dtype.startswith("float") else 3
    coefficient = rng.choice([None, None, "array", "profile", "position", "scalar"])
    second_order, lazy_source = rng.random() < 0.3, rng.random() < 0.5
    source = tuple(rng.randrange(n) for n in shape) if rng.random() < 0.4 else None
    receivers = rng.choice([None, None, "point", "line", "steps", "indices"])
    spot = tuple(rng.randrange(n) for n in shape)
    total = rng.choice([None, None, "max", "count", "inside"])
    if border == "shrink":
        source = receivers = coefficient = None
        second_order = False

    def neighbours(u, k):
        """The values that a point of the result reads, and its own."""
        if border == "roll":
            return [fusec.roll(u, at, tuple(range(rank))) for at in taps[k]], u
        if border in MODES:
            u = fusec.pad(u, radius, border)
        if border == "framed":
            u = fusec.pad(u, radius, constant_values=fill)
        return [inner(u, radius, at) for at in taps[k]], inner(u, radius)

    def scale(factor):
        if coefficient is None:
            return weight
        if coefficient == "scalar":
            return factor[(0,) * rank]
        if coefficient == "profile":
            factor = fusec.broadcast_to(factor[(slice(None),) + (slice(0, 1),) * (rank - 1)], shape)
        if coefficient == "position":
            factor = fusec.broadcast_to((fusec.arange(shape[-1]) % 3).astype(dtype) * weight, shape)
        return factor if border in ("roll", "framed", *MODES) else inner(factor, radius)

    def stagger(u, fluxes):
        u = u.copy()
        for axis, flux in enumerate(fluxes):
            flux += weight * (u[along(axis, slice(1, None))] - u[along(axis, slice(None, -1))])
        for axis, flux in enumerate(fluxes):
            change = flux[along(axis, slice(1, None))] - flux[along(axis, slice(None, -1))]
            u[along(axis, slice(1, -1))] += weight * change
        return u

    def advance(fields, older, factor):
        if border in ("edges", "ghosts"):
            for u in fields:
                copy_edges(u, radius, border == "ghosts")
        read = [neighbours(u, k) for k, u in enumerate(fields)]
        for k, (u, (around, own)) in enumerate(zip(fields, read, strict=True)):
            new = own + scale(factor) * (sum(around[1:], around[0]) - read[k - 1][1])
            if second_order:
                new = new - (older[k] if own.shape == u.shape else inner(older[k], radius))
            if border in ("keep", "edges", "ghosts"):
                u = u.copy()
                inner(u, radius)[...] = new
                yield u
            else:
                yield fusec.pad(new, radius, constant_values=fill) if border == "pad" else new

    def function(factor, amplitudes, *given):
        fields = older = [u.copy() for u in given]
        fluxes = [factor[along(axis, slice(1, None))].copy() for axis in range(rank)]
        heard = []
        for step in range(steps):
            if border == "staggered":
                fields = [stagger(fields[0], fluxes)]
            else:
                fields, older = list(advance(fields, older, factor)), fields
            if source:
                fields[0][source] += amplitudes[step] if lazy_source else step
            if receivers == "indices":
                heard.append(fields[0][tuple(fusec.arange(3) * 5 % n for n in shape)])
            elif receivers:
                last = {"point": spot[-1], "line": slice(None), "steps": slice(None, None, -3)}
                heard.append(fields[0][(*spot[:-1], last[receivers])].copy())
        results = [*fields, *([fusec.stack(heard)] if heard else [])]
        results += fluxes if border == "staggered" else older if second_order else []
        if total:
            u = inner(fields[0], 1) if total == "inside" else fields[0]
            results.append(fusec.max(u) if total == "max" else fusec.sum(u > 0.5))
        return results

    draws = numpy.random.default_rng(seed)
    sizes = [shape, steps] + [shape] * count
    inputs = [(draws.random(size) * (1 if weight < 1 else 100)).astype(dtype) for size in sizes]
    return Case(
        f"seed {seed}: {steps} steps on {shape} of {dtype}, radius {radius}, border {border}, "
        f"{count} fields, {coefficient=}, {second_order=}, {source=}, {receivers=}, {total=}",
        function,
        inputs,
    )


def check(seed):
    """Compares the bits with those of `reference`, and returns the explanation of the program."""
    program = case(seed)
    function, given = fusec.jit(program.function), list(map(fusec.asarray, program.inputs))
    got = function(*given)
    with fusec.Device("reference"):
        want = function(*map(fusec.asarray, program.inputs))
    for pair in zip(got, want, strict=True):
        numpy.testing.assert_array_equal(
            *map(numpy.asarray, pair), program.description, strict=True
        )
    return function.explain(*given)


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    texts = map(check, range(first, first + count))
    print(json.dumps(Counter(word for text in texts for word in SCHEDULES if word in text)))
