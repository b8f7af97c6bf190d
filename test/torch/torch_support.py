import math

import torch
from torch.utils._pytree import tree_leaves

import fusec
import fusec.torch

DEVICE = "cuda" if fusec.default_device().name.startswith("cuda") else "cpu"
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
DTYPES = [torch.bool, *INTEGERS, *FLOATS]
SPECIALS = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 1e-7, 6e4]


def noise(*shape, dtype=torch.float32, grad=False):
    if dtype.is_floating_point:
        return torch.randn(shape, dtype=dtype, device=DEVICE, requires_grad=grad)
    low, high = (0, 2) if dtype is torch.bool else (-9 if dtype.is_signed else 0, 10)
    return torch.randint(low, high, shape, device=DEVICE).to(dtype)


def specials(dtype):
    """Twelve values."""
    if dtype.is_floating_point:
        return torch.tensor(SPECIALS, dtype=dtype, device=DEVICE)
    if dtype is torch.bool:
        return torch.arange(12, device=DEVICE) % 2 == 0
    info = torch.iinfo(dtype)
    values = [info.min, info.max, info.min + 1, 0, 1, -1, 2, -2, 3, 7, -7, 100]
    return torch.tensor(values, device=DEVICE).to(dtype)


def compiled(function, **options):
    return torch.compile(function, backend="fusec", fullgraph=True, **options)


def assert_same(got, want, **tolerances):
    """In values, dtypes and strides."""
    torch.testing.assert_close(got, want, equal_nan=True, **tolerances)
    for ours, theirs in zip(tree_leaves(got), tree_leaves(want), strict=True):
        if isinstance(theirs, torch.Tensor) and theirs.numel():
            axes = zip(theirs.shape, ours.stride(), theirs.stride(), strict=True)
            assert all(n == 1 or a == b for n, a, b in axes), (ours.stride(), theirs.stride())


def assert_all_fused():
    report = fusec.torch.report()
    assert report.unfused == [], report
    assert report.fused, report


def check(function, *arguments, **tolerances):
    """It matches eager PyTorch, and all of it ran in fusec."""
    got = compiled(function)(*arguments)
    assert_same(got, function(*arguments), **tolerances)
    assert_all_fused()
    return got
