"""A ufunc for each row of the compiler's pointwise table."""

from . import _core
from ._ufunc import ufunc

# Other files give these NumPy's signatures, but for `complex`, which is Python's own name.
_WRAPPED = {"angle", "clip", "complex", "imag", "real", "round", "where"}
__all__ = sorted(_core.POINTWISE.keys() - _WRAPPED)

globals().update({name: ufunc(name, *_core.POINTWISE[name]) for name in __all__})
