"""More stencil programs, at sizes that are not round. They are no part of the race's 48, and run
only when they or their family are named."""

from registry import Array, Arrays, Input, Namespace, f32, f64, workload
from workloads import laplacian, shifted

FAMILY = "simulation"
INSIDE = slice(1, -1)


@workload(FAMILY, f32(6007, 7001, between=(-1, 1)))
def allen_cahn_by_roll_x16(xp: Namespace, u: Array) -> Array:
    for _ in range(16):
        ring = xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1)
        u = u + 0.1 * (ring - 4 * u + u * (1 - u * u))
    return u


@workload(
    FAMILY, f32(5003, 6011), f32(5003, 6010), f32(5002, 6011), f32(5003, 6011, between=(0.2, 0.5))
)
def staggered_maxwell_x16(xp: Namespace, ez: Array, hx: Array, hy: Array, ease: Array) -> Arrays:
    """Yee's scheme for a transverse magnetic wave, between conducting walls."""
    for _ in range(16):
        hx = hx - 0.5 * (ez[:, 1:] - ez[:, :-1])
        hy = hy + 0.5 * (ez[1:] - ez[:-1])
        curl = (hy[1:, INSIDE] - hy[:-1, INSIDE]) - (hx[INSIDE, 1:] - hx[INSIDE, :-1])
        ez = xp.assign(ez, (INSIDE, INSIDE), shifted(ez, 1) + shifted(ease, 1) * curl)
    return ez, hx, hy


@workload(FAMILY, Input((7001, 7507), "int32", (0, 2)))
def life_x16(xp: Namespace, cells: Array) -> Array:
    h, w = cells.shape
    for _ in range(16):
        framed = xp.pad(cells, 1)
        around = [
            framed[i : i + h, j : j + w] for i in range(3) for j in range(3) if (i, j) != (1, 1)
        ]
        count = sum(around[1:], around[0])
        cells = xp.astype((count == 3) | ((count == 2) & (cells == 1)), xp.int32)
    return cells


@workload(FAMILY, f64(5001, 5503), f64(5001, 5503))
def jacobi_with_residual_x20(xp: Namespace, u: Array, f: Array) -> Arrays:
    for _ in range(20):
        ring = u[:-2, INSIDE] + u[2:, INSIDE] + u[INSIDE, :-2] + u[INSIDE, 2:]
        u = xp.assign(u, (INSIDE, INSIDE), 0.25 * (ring - shifted(f, 1)))
    residual = laplacian(u) - shifted(f, 1)
    return u, xp.sqrt(xp.sum(residual * residual))


@workload(FAMILY, f32(5501, 6203), f32(5501, 6203), f32(5501, 6203, between=(0.1, 0.3)), f32(24))
def wave_with_receivers_x24(
    xp: Namespace, u: Array, before: Array, speed: Array, wavelet: Array
) -> Arrays:
    source, heard = (u.shape[0] // 3, u.shape[1] // 2), []
    for step in range(24):
        force = shifted(speed, 2) * laplacian(u, (-5 / 2, 4 / 3, -1 / 12))
        after = xp.pad(2 * shifted(u, 2) - shifted(before, 2) + force, 2)
        u, before = xp.assign(after, source, after[source] + wavelet[step]), u
        heard.append(u[5:6, 3::25])
    return u, before, xp.concat(heard, axis=0)
