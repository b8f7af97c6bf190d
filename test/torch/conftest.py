"""The tests take tensors of the GPU if fusec's default device is one, and else of the host."""

import os

os.environ["FUSEC_FALLBACK"] = "0"

import pytest
import torch

import fusec.torch


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()
    torch.manual_seed(0)
    fusec.torch.report(clear=True)
