"""Sound from a Ricker source in three layers of rock, recorded by a line of receivers.

Solves u_tt = c^2 (laplacian(u) + source) at order 12 in space, and draws what the receivers hear:

    python acoustic_wave.py [--size 160] [--steps 900] [--out shot.png]
    mpirun -n 4 python acoustic_wave.py --mpi
"""

import argparse
import math
import struct
import sys
import time
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import fusec as np

ACCURACY = 12
HALO = ACCURACY // 2
SPACING = 10.0  # metres
STEP = 1e-3  # seconds
FREQUENCY = 15.0  # at the peak of the source's spectrum, in hertz
SPEEDS = (1500.0, 2500.0, 3500.0)  # from the top down, in metres a second


def ricker(seconds: float) -> float:
    phase = (math.pi * (FREQUENCY * seconds - 1.2)) ** 2
    return (1 - 2 * phase) * math.exp(-phase)


def simulate(
    size: int,
    steps: int,
    border: int,
    depth: int,
    speeds: Sequence[float] = SPEEDS,
    place: Callable[[np.Array], np.Array] = np.asarray,
) -> np.Array:
    """A row for each step, of a receiver at each point of a line through the source.

    The grid has `size` points a side. The source is `depth` points below the middle of its top.
    With `np.mpi.shard` for `place`, each rank has a slab of the grid.
    """
    position = np.arange(size)
    speed = np.asarray(speeds)[position * len(speeds) // size]
    courant = ((speed * STEP / SPACING) ** 2).astype(np.float32)[:, None, None]
    # Friction rises toward the faces, so that little comes back from them.
    inside = np.minimum(position, position[::-1])
    drag = (0.12 * np.clip(1 - inside / border, 0) ** 2).astype(np.float32)
    middle = size // 2

    @np.jit
    def advance(u: np.Array, before: np.Array, amplitude: float) -> tuple[np.Array, np.Array]:
        friction = drag[:, None, None] + drag[:, None] + drag
        force = np.fd.laplacian(np.pad(u, HALO), accuracy=ACCURACY)
        force[depth, middle, middle] += amplitude / SPACING
        after = (2 * u - (1 - friction) * before + courant * force) / (1 + friction)
        return after, after[depth, middle].copy()

    u = before = place(np.zeros((size,) * 3, dtype=np.float32))
    record = np.zeros((steps + 1, size), dtype=np.float32)
    for step in range(steps):
        (u, record[step + 1]), before = advance(u, before, ricker(step * STEP)), u
        if (step + 1) % 50 == 0:
            np.synchronize()
            print(f"\rstep {step + 1} of {steps}", end="", file=sys.stderr)
    return record


def write_png(path: Path, grey: np.Array) -> None:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = struct.pack(">IIBBBBB", grey.shape[1], grey.shape[0], 8, 0, 0, 0, 0)
    rows = b"".join(bytes([0, *row]) for row in grey.astype(np.uint8).tolist())
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)


def main() -> None:
    parser = argparse.ArgumentParser(description="A shot in three layers of rock.")
    parser.add_argument("--size", type=int, default=160, help="points a side")
    parser.add_argument("--steps", type=int, default=900)
    parser.add_argument("--out", type=Path, default=Path("shot.png"))
    parser.add_argument("--mpi", action="store_true", help="share the grid among the ranks")
    options = parser.parse_args()
    if options.size < 16 or options.steps < 1:
        parser.error("it takes a size of 16 or more, and at least one step")
    if not options.out.parent.is_dir():
        parser.error(f"there is no folder {options.out.parent}")

    if options.mpi:
        np.mpi.bind_device()
    place = np.mpi.shard if options.mpi else np.asarray
    start = time.perf_counter()
    record = simulate(
        options.size, options.steps, options.size // 8, options.size // 6, place=place
    )
    if options.mpi and np.mpi.rank() != 0:
        return
    # Later arrivals have come further, and are fainter.
    loudness = record * np.arange(len(record))[:, None]
    loudness /= 3 * float(loudness.std())
    rate = options.size**3 * options.steps / (time.perf_counter() - start)
    write_png(options.out, np.repeat(127.5 + 127.5 * np.tanh(loudness), 4, axis=1))
    print(f"\n{rate:.3g} grid points a second, compiling included. Wrote {options.out}.")


if __name__ == "__main__":
    main()
