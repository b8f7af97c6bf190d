"""Random numbers, which Philox makes inside the kernel that uses them.

Each depends only on a seed, the number of its draw, and its row-major position. They are not the
numbers that NumPy gives for that seed.
"""

from typing import TYPE_CHECKING, Any, TypeAlias

from . import _arguments, _core, _dtypes
from ._arguments import ArrayLike, DeviceLike, DTypeLike, Integers, axes, fail
from ._convert import asarray
from ._core import Array
from ._ufunc import deliver
from ._views import broadcast_shapes
from .exceptions import DTypeError, MissingNameError

__all__ = [
    "Generator", "choice", "default_rng", "exponential", "integers", "normal", "permutation",
    "rand", "randint", "randn", "random", "seed", "shuffle", "standard_normal", "uniform",
]  # fmt: skip

_Size: TypeAlias = Integers | None
# An integer from 0 to 2**64 - 1, or an array that is one; a Generator; or None.
_Seed: TypeAlias = Any


def _shape(size: _Size, *parameters: ArrayLike) -> tuple[int, ...]:
    """Without a size, that of the parameters."""
    if size is not None:
        return _arguments.integers(size)
    return broadcast_shapes(
        *(asarray(p).shape for p in parameters if not isinstance(p, int | float))
    )


class Generator:
    """A seed, and a count of the draws made with it. Without a seed, it takes one from the system.

    A jit function that uses a generator draws anew at each call, unless it makes that generator
    itself from a seed.
    """

    def __init__(self, seed: _Seed = None, *, device: DeviceLike = None) -> None:
        source = seed._source if isinstance(seed, Generator) else seed
        if not isinstance(source, _core.Generator):
            source = _core.default_rng(seed)
        self._source: _core.Generator = source if device is None else source.on(device)

    def random(self, size: _Size = None, dtype: DTypeLike = None, out: Any = None) -> Array:
        """Floats in [0, 1)."""
        return deliver(self.uniform(0, 1, getattr(out, "shape", size), dtype=dtype), out)

    def uniform(
        self,
        low: ArrayLike = 0,
        high: ArrayLike = 1,
        size: _Size = None,
        *,
        dtype: DTypeLike = None,
    ) -> Array:
        """Floats in [low, high)."""
        return self._source.uniform(low, high, _shape(size, low, high), _dtypes.dtype(dtype))

    def standard_normal(
        self, size: _Size = None, dtype: DTypeLike = None, out: Any = None
    ) -> Array:
        return deliver(self.normal(0, 1, getattr(out, "shape", size), dtype=dtype), out)

    def normal(
        self,
        loc: ArrayLike = 0,
        scale: ArrayLike = 1,
        size: _Size = None,
        *,
        dtype: DTypeLike = None,
    ) -> Array:
        return self._source.normal(loc, scale, _shape(size, loc, scale), _dtypes.dtype(dtype))

    def exponential(
        self, scale: ArrayLike = 1, size: _Size = None, *, dtype: DTypeLike = None
    ) -> Array:
        return self._source.exponential(scale, _shape(size, scale), _dtypes.dtype(dtype))

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike = None,
        size: _Size = None,
        dtype: DTypeLike = int,
        endpoint: bool = False,
    ) -> Array:
        """Integers in [low, high), or in [0, low). Bounds that are arrays are not checked."""
        if high is None:
            low, high = 0, low
        if type(high) is int and high == 2**64 and not endpoint:
            high, endpoint = high - 1, True
        wanted = _dtypes.dtype(int if dtype is None else dtype)
        return self._source.integers(low, high, _shape(size, low, high), wanted, bool(endpoint))

    def permutation(self, x: ArrayLike, axis: int = 0) -> Array:
        return self._source.permutation(_population(x), *axes([axis]))

    def shuffle(self, x: Array, axis: int = 0) -> None:
        if not isinstance(x, Array):
            message = (
                f"shuffle: writes to a fusec array, not {type(x).__name__}. Use permutation()."
            )
            fail(message, DTypeError)
        self._source.shuffle(x, *axes([axis]))

    def choice(
        self,
        a: ArrayLike,
        size: _Size = None,
        replace: bool = True,
        p: ArrayLike = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Array:
        """The chances are in proportion to `p`, which need not sum to 1."""
        weights = (
            None if p is None else asarray(p, device=a.device if isinstance(a, Array) else None)
        )
        return self._source.choice(
            _population(a), _shape(size), bool(replace), weights, *axes([axis])
        )


def _population(given: ArrayLike) -> ArrayLike:
    """A count gives a shape, so jit must know it."""
    return _arguments.integer(given) if isinstance(given, int) else given


def default_rng(seed: _Seed = None, *, device: DeviceLike = None) -> Generator:
    return (
        seed if isinstance(seed, Generator) and device is None else Generator(seed, device=device)
    )


_GLOBAL = Generator(_core.global_rng())


def seed(seed: _Seed = None) -> None:
    """Makes the draws that have no seed of their own start again, as `default_rng(seed)` would."""
    _core.seed(seed)


def _generator(seed: _Seed, device: DeviceLike) -> Generator:
    return default_rng(_GLOBAL if seed is None else seed, device=device)


def _size_of(shape: _Size, size: _Size) -> _Size:
    if shape is not None and size is not None:
        fail("`shape` and `size` are the same thing. Give one.", DTypeError)
    return shape if size is None else size


def _placed(
    name: str, given: tuple[Any, ...], shape: _Size, size: _Size, *defaults: ArrayLike
) -> tuple[Any, ...]:
    """Two parameters and a size. A lone argument is the shape, unless a keyword gives that."""
    size = _size_of(shape, size)
    if len(given) + (size is not None) > 3:
        fail(f"{name}: takes a shape, or as in NumPy two parameters and a size.", DTypeError)
    if len(given) == 1 and size is None:
        return (*defaults, given[0])
    return (*given, *(*defaults, size)[len(given) :])


def uniform(
    *arguments: Any,
    shape: _Size = None,
    size: _Size = None,
    dtype: DTypeLike = None,
    seed: _Seed = None,
    low: ArrayLike = 0,
    high: ArrayLike = 1,
    device: DeviceLike = None,
) -> Array:
    """Floats in [low, high), as `uniform(shape)` or NumPy's `uniform(low, high, size)`.

    With a seed they depend on nothing else; without, each draw is new.
    """
    placed = _placed("uniform", arguments, shape, size, low, high)
    return _generator(seed, device).uniform(*placed, dtype=dtype)


def normal(
    *arguments: Any,
    shape: _Size = None,
    size: _Size = None,
    dtype: DTypeLike = None,
    seed: _Seed = None,
    loc: ArrayLike = 0,
    scale: ArrayLike = 1,
    device: DeviceLike = None,
) -> Array:
    """As `normal(shape)`, or NumPy's `normal(loc, scale, size)`."""
    placed = _placed("normal", arguments, shape, size, loc, scale)
    return _generator(seed, device).normal(*placed, dtype=dtype)


def integers(
    low: ArrayLike,
    high: ArrayLike = None,
    shape: _Size = None,
    *,
    size: _Size = None,
    dtype: DTypeLike = int,
    seed: _Seed = None,
    endpoint: bool = False,
    device: DeviceLike = None,
) -> Array:
    return _generator(seed, device).integers(low, high, _size_of(shape, size), dtype, endpoint)


def rand(*shape: int) -> Array:
    return _GLOBAL.random(shape)


def randn(*shape: int) -> Array:
    return _GLOBAL.standard_normal(shape)


random, standard_normal, exponential = _GLOBAL.random, _GLOBAL.standard_normal, _GLOBAL.exponential
randint, choice = _GLOBAL.integers, _GLOBAL.choice
permutation, shuffle = _GLOBAL.permutation, _GLOBAL.shuffle

# A type checker would take this to mean that every name exists.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        fail(f"fusec.random does not have {name!r}. {_arguments.WAY_OUT}", MissingNameError)


def __dir__() -> list[str]:
    return __all__
