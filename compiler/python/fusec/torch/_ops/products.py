"""Matrix products."""

from typing import Any

import torch

import fusec as np
from fusec import Array

from .table import Call, cast, maps, widened


def _refusal(*args: Any, **kwargs: Any) -> str | None:
    dtypes = {x.dtype for x in args if isinstance(x, torch.Tensor)}
    return "its dtypes differ, which is for PyTorch to report" if len(dtypes) > 1 else None


@maps("mm bmm", refusal=_refusal)
def _product(call: Call, a: Array, b: Array) -> Array:
    may_round = torch.backends.cuda.matmul.fp32_precision == "tf32"
    return np.matmul(a, b, precision="reduced" if may_round else "full")


@maps("addmm baddbmm", refusal=_refusal)
def _product_and_sum(
    call: Call, x: Array, a: Array, b: Array, beta: Any = 1, alpha: Any = 1
) -> Any:
    product = _product(call, a, b)
    if alpha == beta == 1:
        return product + x
    product = widened(product, call.dtype) * cast(alpha, call.dtype)
    # With a beta of 0, not even a NaN in x counts.
    return product + widened(x, call.dtype) * cast(beta, call.dtype) if beta else product
