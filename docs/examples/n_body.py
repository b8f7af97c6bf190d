"""A disc of stars under their own gravity, stepped by leapfrog.

This is plain NumPy code but for its import. NumPy would hold every pair's separation, an array of
(n, n, 3). Here the separations are computed inside the sums that read them.
"""

import fusec as np

SOFTENING = 0.05


def disc(n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Positions on a sunflower's spiral, velocities near those of circular orbits, and masses."""
    k = np.arange(n)
    radius = np.sqrt((k + 0.5) / n)
    angle = k * np.pi * (3 - np.sqrt(5))
    position = np.empty((n, 3))
    position[:, 0] = radius * np.cos(angle)
    position[:, 1] = radius * np.sin(angle)
    position[:, 2] = 0.05 * np.sin(7 * angle)

    mass = 1 + 0.5 * np.cos(3.0 * k)
    mass /= mass.sum()
    velocity = np.column_stack([-np.sin(angle), np.cos(angle), np.zeros(n)])
    velocity *= np.sqrt(radius)[:, np.newaxis]
    velocity -= np.sum(mass[:, np.newaxis] * velocity, axis=0)
    return position, velocity, mass


def separations(position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    delta = position[np.newaxis, :, :] - position[:, np.newaxis, :]
    return delta, np.sqrt((delta**2).sum(axis=-1) + SOFTENING**2)


def acceleration(position: np.ndarray, mass: np.ndarray) -> np.ndarray:
    delta, distance = separations(position)
    return np.sum(delta * (mass / distance**3)[..., np.newaxis], axis=1)


def energy(position: np.ndarray, velocity: np.ndarray, mass: np.ndarray) -> np.ndarray:
    kinetic = 0.5 * np.sum(mass * (velocity**2).sum(axis=1))
    _, distance = separations(position)
    return kinetic - np.triu(np.outer(mass, mass) / distance, 1).sum()


def step(position: np.ndarray, velocity: np.ndarray, mass: np.ndarray, dt: float) -> None:
    position += 0.5 * dt * velocity
    velocity += dt * acceleration(position, mass)
    position += 0.5 * dt * velocity


def simulate(n: int = 2048, steps: int = 20, dt: float = 0.005) -> dict[str, np.ndarray]:
    position, velocity, mass = disc(n)
    energies = np.zeros(steps + 1)
    energies[0] = energy(position, velocity, mass)
    for k in range(steps):
        step(position, velocity, mass, dt)
        energies[k + 1] = energy(position, velocity, mass)
    fastest = np.argmax(np.abs(velocity).max(axis=1))
    return {"position": position, "velocity": velocity, "energies": energies, "fastest": fastest}


if __name__ == "__main__":
    energies = simulate()["energies"]
    print(
        f"energy {float(energies[0]):.6f}, drift {float(np.abs(energies - energies[0]).max()):.1e}"
    )
