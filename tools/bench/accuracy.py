"""The worst error of each maths function on the default device, in units in the last place.

    python tools/bench/accuracy.py [--samples N]

The truth is the C library's, in long double. Prints a table for docs/accuracy.md.
"""

import argparse
import ctypes
from collections.abc import Callable
from typing import Any

import numpy

import fusec

Floats = numpy.typing.NDArray[Any]
Function = Callable[..., Floats]

# The bits of the significand, and the least exponent of a normal number.
FORMATS = {
    "float16": (11, -14),
    "bfloat16": (8, -126),
    "float32": (24, -126),
    "float64": (53, -1022),
}
SAME_NAME = """sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh
    tanh asinh acosh atanh"""
BINARY = "divide pow atan2 hypot logaddexp"


class LongDouble(ctypes.c_longdouble):
    """ctypes would round the base class to a Python float."""


def from_libm(name: str) -> Function:
    function = getattr(ctypes.CDLL("libm.so.6"), name)
    function.restype = LongDouble

    def apply(x: Floats) -> Floats:
        results = (function(LongDouble.from_buffer_copy(one.tobytes())) for one in x)
        return numpy.frombuffer(b"".join(map(bytes, results)), numpy.longdouble)

    return apply


def truths() -> dict[str, Function]:
    erfc = from_libm("erfcl")
    return {
        **{name: getattr(numpy, name) for name in (SAME_NAME + " " + BINARY).split()},
        "rsqrt": lambda x: 1 / numpy.sqrt(x),
        "erf": from_libm("erfl"),
        "erfc": erfc,
        "lgamma": from_libm("lgammal"),
        "sigmoid": lambda x: 1 / (1 + numpy.exp(-x)),
        "gelu": lambda x: x * erfc(-x / numpy.sqrt(numpy.longdouble(2))) / 2,
    }


def operand(dtype: str, samples: int, seed: int) -> fusec.Array:
    """Every magnitude alike, and as many between -1 and 1, -20 and 20, and -800 and 800."""
    rng, count = numpy.random.default_rng(seed), samples // 4
    bits, least = FORMATS[dtype]
    anywhere = numpy.ldexp(rng.uniform(-2, 2, count), rng.integers(least - bits, 1 - least, count))
    spans = [rng.uniform(-bound, bound, count) for bound in (1, 20, 800)]
    return fusec.asarray(rng.permutation(numpy.concatenate([anywhere, *spans]))).astype(dtype)


def widened(x: fusec.Array) -> Floats:
    return numpy.asarray(x.astype(fusec.float64)).astype(numpy.longdouble)


def worst_error(name: str, truth: Function, dtype: str, samples: int) -> float:
    operands = [operand(dtype, samples, seed) for seed in range(1 + (name in BINARY.split()))]
    fusec.eval(*operands)
    result = getattr(fusec, name)(*operands)
    fusec.eval(result)
    got, want = widened(result), truth(*map(widened, operands))
    bits, least = FORMATS[dtype]
    # An infinity counts as the number after the largest.
    beyond = numpy.ldexp(numpy.longdouble(1), 2 - least)
    got, want = numpy.clip(got, -beyond, beyond), numpy.clip(want, -beyond, beyond)
    exponents = numpy.clip(numpy.frexp(want)[1] - 1, least, 1 - least)
    exponents[want == 0] = least
    errors = abs(got - want) / numpy.ldexp(numpy.longdouble(1), exponents + 1 - bits)
    errors[numpy.isnan(got) != numpy.isnan(want)] = numpy.inf
    return float(numpy.nanmax(errors))


def main() -> None:
    parser = argparse.ArgumentParser(description="The worst error of each maths function, in ULPs.")
    parser.add_argument("--samples", type=int, default=400_000)
    samples = parser.parse_args().samples
    print("| Function |", " | ".join(FORMATS), "|\n|---|" + "---:|" * len(FORMATS))
    with numpy.errstate(all="ignore"):
        for name, truth in truths().items():
            errors = [worst_error(name, truth, dtype, samples) for dtype in FORMATS]
            print(f"| `{name}` |", " | ".join(f"{error:.3g}" for error in errors), "|", flush=True)


if __name__ == "__main__":
    main()
