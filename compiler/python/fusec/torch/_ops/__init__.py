"""The table from ATen's ops to fusec's. Each module here adds the rows of one family."""

from . import creation, indexing, pointwise, products, reductions, views  # noqa: F401
from .table import TABLE, Call

__all__ = ["TABLE", "Call"]
