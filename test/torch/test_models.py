"""Real models, small and with random weights, against eager PyTorch."""

import copy
import sys
from pathlib import Path

import pytest
import timm
import torch
from torch_support import DEVICE, noise

import fusec.torch

sys.path.insert(0, str(Path(__file__).parents[2] / "tools" / "bench"))
from torch_models import TRANSFORMERS, tokens_for


def assert_mostly_fused():
    report = fusec.torch.report()
    others = [x for x in report.unfused if "convolution" not in x.op and "attention" not in x.op]
    fused = report.fused.total()
    assert fused > 100 and fused >= 0.95 * (fused + len(others)), report


def assert_steps_agree(model, step, inputs, tolerance):
    """`step` gives a model's output and its loss."""
    twin = copy.deepcopy(model)
    fast = torch.compile(model, backend="fusec")

    def assert_close(got, want):
        torch.testing.assert_close(got, want, rtol=tolerance, atol=tolerance)

    for given in inputs:
        results = [step(which, given) for which in (fast, twin)]
        assert_close(*results)
        for _, loss in results:
            loss.backward()
        assert_close(*({k: x.grad for k, x in m.named_parameters()} for m in (model, twin)))
        assert_close(model.state_dict(), twin.state_dict())
    model.eval(), twin.eval()
    with torch.no_grad():
        assert_close(step(fast, inputs[0]), step(twin, inputs[0]))
    assert_mostly_fused()


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_a_transformer_matches_at_two_sizes(name):
    def step(model, tokens):
        mask = torch.ones_like(tokens)
        mask[0, -3:] = 0
        result = model(tokens, attention_mask=mask, labels=tokens)
        return result.logits, result.loss

    model = TRANSFORMERS[name](True, 0.0).to(DEVICE)
    assert_steps_agree(model, step, [tokens_for(model, 3, 16), tokens_for(model, 5, 23)], 1e-5)


def test_a_transformer_learns_with_dropout_under_autocast():
    model = TRANSFORMERS["gpt2"](True, 0.1).to(DEVICE)
    fast, tokens = torch.compile(model, backend="fusec"), tokens_for(model, 2, 12)
    optimizer = torch.optim.AdamW(model.parameters(), 3e-3)
    losses = []
    for _ in range(25):
        with torch.autocast(DEVICE, torch.bfloat16):
            loss = fast(tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    assert losses[-1] < losses[0] / 3
    assert_mostly_fused()


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
def test_a_resnet_matches_with_its_running_statistics(layout):
    def step(model, images):
        logits = model(images)
        return logits, logits.logsumexp(1).mean()

    model = timm.create_model("resnet10t", num_classes=10, zero_init_last=False)
    model = model.to(DEVICE, torch.float64, memory_format=layout)
    images = noise(4, 3, 64, 64, dtype=torch.float64).contiguous(memory_format=layout)
    assert_steps_agree(model, step, [images], 1e-9)
