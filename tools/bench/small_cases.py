"""The programs of small.py, each as a user of that library would write it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

Program: TypeAlias = Callable[[Any, Any], Any]  # of a module and an array

FLAT = (512_000,)
DTYPES = {"f32": "float32", "i64": "int64"}


@dataclass(frozen=True)
class Case:
    name: str
    shape: tuple[int, ...]
    dtype: str
    numpy: Program  # for CuPy too
    torch: Program
    fusec: Program | None = None  # where NumPy lacks the function
    random: bool = False


def times(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))


def along_an_axis(shape: tuple[int, ...], axis: int, short: str) -> Iterator[Case]:
    where = f"{short} {times(shape)}" + (f" axis {axis}" if len(shape) > 1 else "")
    programs: dict[str, Program] = {
        "reduce": lambda _, x: x.sum(axis),
        "map-reduce": lambda _, x: (x * x).sum(axis),
        "scan": lambda xp, x: xp.cumsum(x, axis),
    }
    for name, program in programs.items():
        yield Case(f"{name} {where}", shape, DTYPES[short], program, program)


def permutation(shape: tuple[int, ...], order: tuple[int, ...]) -> Case:
    return Case(
        f"permute {times(shape)} to {order}",
        shape,
        "float32",
        lambda _, x: x.transpose(order).copy(),
        lambda _, x: x.permute(order).contiguous(),
    )


def store(x: Any, values: Any) -> Any:
    x[...] = values
    return x


def single(xp: Any) -> dict[str, str]:
    """CuPy can draw float32. NumPy, which is only the judge, cannot."""
    return {} if xp.__name__ == "numpy" else {"dtype": "float32"}


def flat(name: str, numpy: Program, torch: Program | None = None, **rest: Any) -> Case:
    return Case(name, FLAT, rest.pop("dtype", "float32"), numpy, torch or numpy, **rest)


CASES = [
    *(
        case
        for shape in (FLAT, (1000, 512), (1_000_000, 3))
        for axis in range(len(shape))
        for short in DTYPES
        for case in along_an_axis(shape, axis, short)
    ),
    flat("reverse", lambda _, x: x[::-1].copy(), lambda _, x: x.flip(0)),
    flat("reverse in place", lambda _, x: store(x, x[::-1]), lambda _, x: x.copy_(x.flip(0))),
    permutation((1000, 512), (1, 0)),
    permutation((100, 80, 64), (2, 0, 1)),
    permutation((20, 25, 32, 32), (1, 3, 0, 2)),
    flat("mask selection", lambda _, x: x[x > 0]),
    flat("find-all", lambda xp, x: xp.nonzero(x > 0)[0], lambda xp, x: xp.nonzero(x > 0)),
    flat(
        "find-first",
        lambda xp, x: xp.argmax(x > 4),
        lambda xp, x: (x > 4).byte().argmax(),
        fusec=lambda xp, x: xp.find_first(x > 4),
    ),
    flat("argmin", lambda xp, x: xp.argmin(x)),
    flat(
        "random uniform",
        lambda xp, x: xp.random.rand(*x.shape, **single(xp)),
        lambda xp, x: xp.rand_like(x),
        fusec=lambda xp, x: xp.random.uniform(x.shape, dtype=x.dtype),
        random=True,
    ),
    flat(
        "random normal",
        lambda xp, x: xp.random.randn(*x.shape, **single(xp)),
        lambda xp, x: xp.randn_like(x),
        fusec=lambda xp, x: xp.random.normal(x.shape, dtype=x.dtype),
        random=True,
    ),
    *(
        flat(
            f"sort {short}", lambda xp, x: xp.sort(x), lambda xp, x: xp.sort(x).values, dtype=dtype
        )
        for short, dtype in DTYPES.items()
    ),
    flat("copy", lambda _, x: x.copy(), lambda _, x: x.clone()),
    flat("copy with a stride", lambda _, x: x[::2].copy(), lambda _, x: x[::2].contiguous()),
]
