"""Heat and salt in an ocean basin, carried by a gyre and mixed along surfaces of equal density.

This is plain NumPy code but for its import. As in ocean models, a tracer is a float64 array of
(x, y, depth, 3), whose last axis holds the previous, the present and the next time level.
"""

import fusec as np

DX, DZ, DT = 50e3, 100.0, 3600.0
GHOSTS = 2


def density(temperature: np.ndarray, salt: np.ndarray, depth: np.ndarray) -> np.ndarray:
    warmth = temperature - 10
    expansion = 1.7e-4 * (1 + 1.1e-4 * depth) + 5e-6 * warmth
    return 1027 * (1 - expansion * warmth + 7.6e-4 * (salt - 35))


def eastward_flux(tracer: np.ndarray, speed: np.ndarray, wet: np.ndarray) -> np.ndarray:
    """Through the faces along the first axis: upwind, with a slope limited by minmod."""
    jump = np.diff(tracer, axis=0) * wet[1:] * wet[:-1]
    here = jump[1:-1]
    upstream = np.where(speed > 0, jump[:-2], jump[2:])
    slope = np.sign(here) * np.maximum(0, np.minimum(np.abs(here), np.sign(here) * upstream))
    upwind = np.where(speed > 0, tracer[1:-2], tracer[2:-1])
    flux = speed * upwind + 0.5 * np.abs(speed) * (1 - np.abs(speed) * DT / DX) * slope
    return flux * wet[1:-2] * wet[2:-1]


def vertical_diffusivity(rho: np.ndarray) -> np.ndarray:
    """Between layers. Sloping surfaces turn some of the mixing along them into vertical mixing."""
    layering = np.diff(rho, axis=2) / DZ
    tilt = np.zeros_like(layering)
    tilt[1:-1] = (rho[2:, :, 1:] - rho[:-2, :, 1:]) / (2 * DX)
    slope = tilt / np.maximum(layering, 1e-8)
    taper = 0.5 * (1 + np.tanh((4e-3 - np.abs(slope)) / 1e-3))
    diffusivity = 1e-5 + 1000 * taper * slope**2
    diffusivity[layering < 0] = 0.1  # heavy water over light
    return diffusivity


def advance(
    tracer: np.ndarray, flow: np.ndarray, mixing: np.ndarray, wet: np.ndarray, step: int
) -> None:
    before, now, after = (step - 1) % 3, step % 3, (step + 1) % 3
    inner = slice(GHOSTS, -GHOSTS)
    present = tracer[..., now]
    rate = np.zeros_like(present)
    east = eastward_flux(present, flow[1:-2, :, :, 0], wet)
    north = eastward_flux(
        present.swapaxes(0, 1), flow[:, 1:-2, :, 1].swapaxes(0, 1), wet.swapaxes(0, 1)
    )
    rate[inner] -= np.diff(east, axis=0) / DX
    rate[:, inner] -= np.diff(north, axis=0).swapaxes(0, 1) / DX

    up = mixing * np.diff(tracer[..., before], axis=2) / DZ * wet[:, :, 1:]
    rate[:, :, :-1] += up / DZ
    rate[:, :, 1:] -= up / DZ
    tracer[..., after] = present + DT * rate * wet
    tracer[:GHOSTS, :, :, after] = tracer[-2 * GHOSTS : -GHOSTS, :, :, after]
    tracer[-GHOSTS:, :, :, after] = tracer[GHOSTS : 2 * GHOSTS, :, :, after]


def simulate(nx: int = 128, ny: int = 96, nz: int = 32, steps: int = 24) -> dict[str, np.ndarray]:
    x, y, z = np.meshgrid(
        np.linspace(0, 1, nx), np.linspace(0, 1, ny), np.linspace(0, 1, nz), indexing="ij"
    )
    depth = DZ * np.arange(nz)
    wet = z < 0.9 - 0.45 * np.exp(-30 * ((x - 0.5) ** 2 + (y - 0.5) ** 2))
    flow = np.zeros((nx, ny, nz, 3))
    flow[..., 0] = -np.sin(np.pi * x) * np.cos(np.pi * y)
    flow[..., 1] = np.cos(np.pi * x) * np.sin(np.pi * y)
    flow *= 0.3 * np.exp(-3 * z)[..., np.newaxis]
    temperature = np.stack([2 + 20 * (1 - y) * np.exp(-4 * z)] * 3, axis=-1)
    salt = np.stack([35 + 0.5 * np.sin(2 * np.pi * x) * (1 - z)] * 3, axis=-1)

    for step in range(steps):
        mixing = vertical_diffusivity(
            density(temperature[..., step % 3], salt[..., step % 3], depth)
        )
        for tracer in (temperature, salt):
            advance(tracer, flow, mixing, wet, step)
    profile = (temperature[..., steps % 3] * wet).sum(axis=(0, 1)) / wet.sum(axis=(0, 1)).clip(1)
    return {"temperature": temperature, "salt": salt, "profile": profile}


if __name__ == "__main__":
    print("mean temperature of every fourth layer:", simulate()["profile"][::4].round(3))
