"""Random graphs and their gradients. FUSEC_RANDOM_SEED and FUSEC_RANDOM_COUNT choose which."""

import os
import random

import pytest
import torch
import torch.nn.functional as F
from torch_support import DEVICE, assert_same, compiled, noise

import fusec.torch

FIRST = int(os.environ.get("FUSEC_RANDOM_SEED", "0"))
COUNT = int(os.environ.get("FUSEC_RANDOM_COUNT", "40"))

# x and y are earlier values, d and e are axes of x, and n is the extent of d. A line that eager
# PyTorch refuses is left out.
FUSED = """
x + y | x.sub(y, alpha=0.5) | x * y | x / (y.abs() + 1) | torch.where(x > 0.1, x, y)
x.lerp(y, 0.3) | x.addcmul(x, y, value=0.1) | x.tanh() | x.sigmoid() | F.gelu(x) | F.silu(x)
x.clamp(min=-0.3)
F.threshold(x, 0.2, -1.0) | F.softplus(x) | (x * x + 1).rsqrt() | x.masked_fill(y > 0.3, 2.0)
x.transpose(d, e) | x.unsqueeze(d) | x.flatten(min(d, e), max(d, e)) | x.select(d, n // 2)
x.narrow(d, n // 3, n - n // 3) | x.chunk(2, d)[-1] | x.split(2, d)[0] | x.expand(2, *x.shape)
x.contiguous() | x.flip(d) | x.roll(2, d) | torch.cat([x, y], d) | torch.stack([x, x.cos()], d)
F.pad(x, (1, 2)) | x.sum(d) | x.mean(d, keepdim=True) | x - x.amax(d, keepdim=True) | x.logsumexp(d)
x.var(d, correction=0) | x.softmax(d) | x.log_softmax(d) | x.cumsum(d) | x.tril() | x @ y | x @ x.mT
F.layer_norm(x, x.shape[-1:], eps=0.1) | F.rms_norm(x, x.shape[-1:], eps=0.1)
F.group_norm(x, 1, eps=0.1) | x.index_select(d, picks(n)) | F.embedding(picks(len(x)), x)
x.gather(d, picks(n, *x.shape)) | x.scatter_add(d, picks(n, *x.shape), x) | x[picks(len(x))]
written(x, y)
"""
UNFUSED = "x.sort(d).values | torch.special.i0e(x) | x.cummax(d).values"


def choices(text):
    return [line.strip() for line in text.strip().replace("\n", "|").split("|")]


def picks(extent, *shape):
    shape = shape or (5,)
    return (torch.arange(torch.Size(shape).numel(), device=DEVICE) * 7 % extent).view(shape)


def written(x, y):
    x = x.clone()
    x[1:] += y.mean()
    return x


def random_graph(rng, inputs, with_unfused):
    scope = {"torch": torch, "F": F, "picks": picks, "written": written}
    values, lines = list(inputs), []
    while len(lines) < 14:
        i, j = rng.randrange(max(0, len(values) - 4), len(values)), rng.randrange(len(values))
        x = values[i]
        d, e = rng.randrange(max(x.ndim, 1)), rng.randrange(max(x.ndim, 1))
        code = rng.choice(choices(UNFUSED if with_unfused and rng.random() < 0.2 else FUSED))
        names = f"x, y, d, e = v[{i}], v[{j}], {d}, {e}; n = x.shape[d] if x.ndim else 1"
        try:
            exec(f"{names}; result = {code}", local := {**scope, "v": values})
        except (RuntimeError, IndexError, TypeError, ValueError):
            continue
        if local["result"].numel() < 5000 and local["result"].ndim < 6:
            values.append(local["result"])
            lines.append(f"    {names}; v.append({code})")
    kept = [*rng.sample(range(len(inputs), len(values)), 3), -1]
    text = "\n".join(
        ["def graph(*v):", "    v = list(v)", *lines, f"    return [v[k] for k in {kept}]"]
    )
    exec(text, scope)
    return scope["graph"], text


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_a_random_graph_and_its_gradients_match(seed):
    rng = random.Random(seed)
    a, b, c = (rng.randint(2, 9) for _ in range(3))
    shapes = [(a, b, c), (c, b), (b, 1), (c, a, b)]
    leaves = [noise(*shape, dtype=torch.float64, grad=True) for shape in shapes]
    inputs = [leaves[0], leaves[1].t(), leaves[2].expand(b, c), leaves[3].permute(1, 2, 0)]
    graph, text = random_graph(rng, inputs, with_unfused=seed % 2)
    print(text)

    got, want = compiled(graph, dynamic=seed % 5 == 0)(*inputs), graph(*inputs)
    assert_same(got, want)
    pulls = [torch.randn_like(x) for x in want]
    gradients = [torch.autograd.grad(x, leaves, pulls, materialize_grads=True) for x in (got, want)]
    torch.testing.assert_close(*gradients)
    report = fusec.torch.report()
    # Some of PyTorch's gradients keep a factor on the host.
    unfused = [one for one in report.unfused if "different devices" not in one.reason]
    assert report.fused and (seed % 2 or not unfused), report
