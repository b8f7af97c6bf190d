"""What an exchange of halos costs, and the step that it serves:

    mpirun -n 2 python tools/bench/exchange.py

Each time is the median of many, on the slowest rank, from a quiet stream to a quiet stream.
"""

import statistics
import time
from collections.abc import Callable

import fusec
from fusec import Array, mpi

REPEATS = 30


def microseconds(action: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS + 1):
        fusec.synchronize()
        # The ranks start together.
        mpi.gather(mpi.shard(fusec.zeros(1)))
        start = time.perf_counter()
        action()
        fusec.synchronize()
        times.append(1e6 * (time.perf_counter() - start))
    return float(mpi.from_local([statistics.median(times[1:])]).max())


def field(rows: int, *others: int) -> Array:
    """With so many rows on each rank."""
    x = mpi.shard(fusec.random.uniform((rows * mpi.size(), *others), dtype=fusec.float32, seed=0))
    fusec.eval(x)
    return x


def measure(name: str, function: Callable[[Array], Array], x: Array) -> None:
    before = mpi.traffic()
    fusec.eval(function(x))
    sent = mpi.Traffic(*(now - then for now, then in zip(mpi.traffic(), before, strict=True)))
    jitted = fusec.jit(function)
    taken = microseconds(lambda: jitted(x))
    if mpi.rank() == 0:
        print(f"{name:32} {taken:10.1f} us  {sent.messages} messages, {sent.bytes} bytes")


def heat(u: Array) -> Array:
    for _ in range(8):
        u = u + 0.1 * fusec.fd.laplacian(fusec.pad(u, 1))
    return u


def wave(u: Array) -> Array:
    return u + 0.01 * fusec.fd.laplacian(fusec.pad(u, 6), accuracy=12)


def main() -> None:
    device = mpi.bind_device()
    direct = mpi.takes_device_pointers()
    if mpi.rank() == 0:
        print(f"{mpi.size()} ranks on {device.name}; MPI takes device pointers: {direct}")
    for elements in 1, 1 << 14, 1 << 18, 1 << 21:
        # The difference between the two is one row to each neighbour on a ring, and one from each.
        x = field(3, elements)
        measure(f"no halo, rows of {4 * elements} B", lambda u: u + u + u, x)
        measure("halo", lambda u: u + fusec.roll(u, 1, 0) + fusec.roll(u, -1, 0), x)
    measure("all-reduce of one float", fusec.sum, field(3, 1))
    side = 1 if device.name.startswith("cuda") else 4
    measure(f"8 steps of heat, {8192 // side}^2", heat, field(8192 // side, 8192 // side))
    measure(f"order-12 step, {512 // side}^3", wave, field(*(512 // side,) * 3))


if __name__ == "__main__":
    main()
