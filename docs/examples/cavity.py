"""Flow in a square cavity under a sliding lid: incompressible Navier-Stokes, by projection.

This is plain NumPy code but for its import. The fields are updated in place, through slices.
"""

import fusec as np

INNER = (slice(1, -1), slice(1, -1))


def d_dx(f: np.ndarray, h: float) -> np.ndarray:
    return (f[1:-1, 2:] - f[1:-1, :-2]) / (2 * h)


def d_dy(f: np.ndarray, h: float) -> np.ndarray:
    return (f[2:, 1:-1] - f[:-2, 1:-1]) / (2 * h)


def neighbours(f: np.ndarray) -> np.ndarray:
    return f[1:-1, 2:] + f[1:-1, :-2] + f[2:, 1:-1] + f[:-2, 1:-1]


def hold_walls(u: np.ndarray, v: np.ndarray, lid: float) -> None:
    for f in (u, v):
        f[0, :] = f[-1, :] = 0
        f[:, 0] = f[:, -1] = 0
    u[-1, :] = lid


def relax_pressure(p: np.ndarray, source: np.ndarray, h: float, sweeps: int) -> None:
    """Jacobi sweeps of Poisson's equation, with no gradient across the walls."""
    for _ in range(sweeps):
        p[INNER] = (neighbours(p) - h**2 * source) / 4
        p[:, 0] = p[:, 1]
        p[:, -1] = p[:, -2]
        p[0, :] = p[1, :]
        p[-1, :] = p[-2, :]
    p -= p.mean()


def step(
    u: np.ndarray, v: np.ndarray, p: np.ndarray, h: float, dt: float, viscosity: float, sweeps: int
) -> None:
    def rate(f: np.ndarray) -> np.ndarray:
        carried = u[INNER] * d_dx(f, h) + v[INNER] * d_dy(f, h)
        return viscosity * (neighbours(f) - 4 * f[INNER]) / h**2 - carried

    du, dv = rate(u), rate(v)
    u[INNER] += dt * du
    v[INNER] += dt * dv
    relax_pressure(p, (d_dx(u, h) + d_dy(v, h)) / dt, h, sweeps)
    u[INNER] -= dt * d_dx(p, h)
    v[INNER] -= dt * d_dy(p, h)
    hold_walls(u, v, lid=1.0)


def simulate(n: int = 129, steps: int = 100, sweeps: int = 20) -> dict[str, np.ndarray]:
    h, viscosity = 1 / (n - 1), 0.01
    dt = min(0.2 * h**2 / viscosity, viscosity)
    u = np.zeros((n, n))
    v, p = np.zeros_like(u), np.zeros_like(u)
    hold_walls(u, v, lid=1.0)
    for _ in range(steps):
        step(u, v, p, h, dt, viscosity, sweeps)
    energy = 0.5 * np.mean(u**2 + v**2)
    return {"u": u, "v": v, "p": p, "vorticity": d_dx(v, h) - d_dy(u, h), "energy": energy}


if __name__ == "__main__":
    flow = simulate()
    print(f"kinetic energy {float(flow['energy']):.6f}")
    print(f"fastest return flow {float(-flow['u'].min()):.6f}")
