"""A ufunc for each row of the compiler's pointwise table."""

from . import _core
from ._ufunc import ufunc

# _elementwise.py gives these three NumPy's wider signatures, and `complex` is Python's own name.
__all__ = sorted(_core.POINTWISE.keys() - {"clip", "complex", "round", "where"})

globals().update({name: ufunc(name, *_core.POINTWISE[name]) for name in __all__})
