"""PyTorch's allocator and streams, by the short ways that its own compiler takes."""

import functools
from collections.abc import Callable, Sequence

import torch
from torch._C._dynamo import guards

Allocator = Callable[[Sequence[int], Sequence[int], torch.dtype], torch.Tensor]

# Takes a tensor, a shape, strides and a distance from its first element.
reinterpret: Callable[..., torch.Tensor] = guards._reinterpret_tensor


def allocator_for(device: torch.device) -> Allocator:
    """It takes a shape, strides and a dtype, and holds until the current device changes."""
    allocate: Allocator
    if device.type == "cpu":
        allocate = guards._empty_strided_cpu
    elif device.index == torch._C._cuda_getDevice():
        allocate = guards._empty_strided_cuda
    else:
        allocate = functools.partial(_allocate_on, device)
    return allocate


def _allocate_on(
    device: torch.device, shape: Sequence[int], strides: Sequence[int], dtype: torch.dtype
) -> torch.Tensor:
    return torch.empty_strided(shape, strides, dtype=dtype, device=device)


def current_stream(device: torch.device) -> int:
    return 0 if device.type == "cpu" else torch._C._cuda_getCurrentRawStream(device.index)


def is_aligned(tensor: torch.Tensor) -> bool:
    return bool(tensor.data_ptr() % tensor.element_size() == 0)


def restride(tensor: torch.Tensor, strides: Sequence[int]) -> torch.Tensor:
    """The same elements with these strides, copied unless they lie so already."""
    axes = zip(tensor.shape, tensor.stride(), strides, strict=True)
    if all(extent == 1 or have == want for extent, have, want in axes):
        return tensor
    return copied(tensor, strides)


def copied(tensor: torch.Tensor, strides: Sequence[int]) -> torch.Tensor:
    copy = tensor.new_empty_strided(tensor.shape, strides)
    distinct = tuple(slice(None if stride else 1) for stride in strides)
    copy[distinct] = tensor[distinct]
    return copy
