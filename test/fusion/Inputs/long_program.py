"""Prints a program of many like steps: long_program.py KIND STEPS."""

import sys

N = 10007
T = f"tensor<{N}xf32>"
INNER = f"tensor<{N - 2}xf32>"


def step(kind, i):
    """The ops that make %v{i + 1} from %v{i}."""
    old, new = f"%v{i}", f"%v{i + 1}"
    if kind == "pointwise":
        yield f"{new} = fuse.map {('add', 'maximum', 'subtract')[i % 3]} {old}, %v{i // 2} : {T}"
    elif kind == "sum":
        yield f"{new} = fuse.map add {old}, %x{i} : {T}"
    elif kind == "rolls":
        yield f"%r{i} = fuse.roll {old} axis 0 by {i + 1} : {T}"
        yield f"{new} = fuse.map add %r{i}, %s : {T}, f32"
    elif kind == "stencil":
        yield f"%a{i} = fuse.slice {old}[:-2] : {T}"
        yield f"%b{i} = fuse.slice {old}[2:] : {T}"
        yield f"%c{i} = fuse.map maximum %a{i}, %b{i} : {INNER}"
        yield f"{new} = fuse.update {old}[1:-1] = %c{i} : {T}, {INNER}"
    elif kind == "norms":
        yield f"%m{i} = fuse.reduce max {old} axes [0] keepdims : {T}"
        yield f"{new} = fuse.map divide {old}, %m{i} : {T}, tensor<1xf32>"
    elif kind == "writes":
        yield f"{new} = fuse.update {old}[{2 * i}:{2 * i + 1}] = %s : {T}, f32"


def main(kind, steps):
    arrays = "".join(f", %x{i}: {T}" for i in range(steps if kind == "sum" else 0))
    print(f"func.func @{kind}(%v0: {T}{arrays}) -> {T} {{")
    print("%s = fuse.constant 0.25 : f32")
    for i in range(steps):
        print(*step(kind, i), sep="\n")
    print(f"return %v{steps} : {T}\n}}")


main(sys.argv[1], int(sys.argv[2]))
