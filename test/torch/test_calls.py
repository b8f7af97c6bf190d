"""Regions, memory, sizes, seeds and failures, as a user of torch.compile meets them."""

import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from torch_support import DEVICE, assert_all_fused, assert_same, check, compiled, noise

import fusec
import fusec.torch
from fusec.torch import _region

needs_gpu = pytest.mark.skipif(DEVICE != "cuda", reason="needs a GPU")


@torch.library.custom_op("fusec_tests::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return (2 * x).contiguous()


@torch.library.custom_op("fusec_tests::bump", mutates_args=["x"])
def bump(x: torch.Tensor) -> None:
    x.add_(1)


@torch.library.custom_op("fusec_tests::liar", mutates_args=())
def liar(x: torch.Tensor, shorter: bool) -> torch.Tensor:
    return x[1:].clone() if shorter else x.t().contiguous().t()


twice.register_fake(lambda x: x.new_empty(x.shape))
liar.register_fake(lambda x, shorter: x.new_empty(x.shape))


def only_graph():
    (graph,) = fusec.torch.report().graphs
    return graph


def test_pytorch_finds_the_back_end_and_fusec_does_not_need_pytorch():
    code = f"""
import sys, fusec
assert "torch" not in sys.modules
import torch
function = torch.compile(lambda x: x * 2 + 1, backend="fusec")
print(function(torch.ones(2, device="{DEVICE}")).tolist())
print(fusec.stats().launches)
"""
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert ran.stdout == "[3.0, 3.0]\n1\n"


def test_a_chain_with_a_norm_is_one_launch():
    def block(x, y, weight):
        return F.gelu(F.layer_norm(x + y, (64,), weight)).t()

    launches = fusec.stats().launches
    check(block, noise(50, 64), noise(64), noise(64))
    assert fusec.stats().launches == launches + 1


def test_other_ops_run_between_the_fewest_regions_and_the_report_says_why():
    def function(x):
        a, b = twice(x.sin()), twice(x.cos())
        return twice(a * b + x.exp()).tanh() + a.to(torch.complex64).abs()

    x = noise(5, 3)
    assert_same(compiled(function)(x), function(x))
    assert only_graph().regions == 3
    report = fusec.torch.report()
    assert report.fused["aten.sin.default"] == 1
    assert [(node.op, node.reason) for node in report.unfused].count(
        ("fusec_tests.twice.default", "fusec has no rule for it")
    ) == 3
    assert "torch.complex64 is not supported" in str(report)
    assert all(node.place.startswith(__file__) for node in report.unfused)


def test_equal_layers_share_a_program_and_casts_wait_for_their_layer():
    def function(x, weights):
        for weight in weights:
            x = twice((x * weight.to(x.dtype)).tanh())
        return x

    arguments = noise(4, 8), [noise(8, dtype=torch.float64) for _ in range(6)]
    assert_same(compiled(function)(*arguments), function(*arguments))
    assert only_graph().regions == 6
    assert [program.launches for program in only_graph().programs.values()] == [1]


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.permute(2, 0, 1),
        lambda x: x[1:, ::2, 3:],
        lambda x: x[:, :1].expand(4, 6, 8),
        lambda x: x[None].contiguous(memory_format=torch.channels_last),
        lambda x: x[:0],
        lambda x: x[1, 2, 3],
    ],
)
def test_inputs_keep_their_layout_and_results_have_pytorchs(view):
    check(lambda x: (x * 2 + 1, x.exp().sum(), x.softmax(-1)), view(noise(4, 6, 8)))


def test_the_same_function_takes_tensors_at_any_address():
    x = noise(70)
    function = compiled(lambda x: x * 2)
    for start in (0, 1, 2, 4, 1):
        assert_same(function(x[start : start + 64]), x[start : start + 64] * 2)


@pytest.mark.skipif(DEVICE != "cpu", reason="a GPU cannot read such a tensor")
def test_weights_mapped_from_a_file_need_not_be_aligned():
    x = noise(6, 5)
    weights = torch.frombuffer(bytearray(121), dtype=torch.float32, offset=1).view(6, 5).copy_(x)
    check(lambda w: w.T[:1].expand(3, 6) * 2 + (w.T @ w).sum(), weights)
    compiled(lambda w: w.mul_(2))(weights)
    assert_same(weights, x * 2)


def test_views_among_the_results_share_memory_and_cost_no_launch():
    def function(x):
        y = x + 1
        return x.t(), y, y[1:].view(-1), *y.split(2)

    x = noise(4, 6)
    launches = fusec.stats().launches
    transposed, y, *parts = check(function, x)
    assert fusec.stats().launches == launches + 1
    assert transposed.data_ptr() == x.data_ptr()
    assert {part.untyped_storage().data_ptr() for part in parts} == {y.data_ptr()}


def swap(a, b):
    kept = a.clone()
    a.copy_(b)
    b.copy_(kept)
    return kept


def write_a_slice(a, b):
    a[1:, ::2] += b[:-1, ::2]
    return a.sum()


def read_late(a, b):
    before = a * 1
    a.mul_(2)
    return twice(twice(b) + 1) + before


def by_a_custom_op(a, b):
    a.mul_(b)
    bump(a)
    return a + 1


def around_a_view(a, b):
    part = a[1:, 1:]
    part[:, :2] = b[1:, :2] * 2
    return part.as_strided((3,), (1,), 2) + twice(part[0])


def through_a_strided_view(a, b):
    corner = a.as_strided((2, 2), (1, 2)) * 3
    a.zero_()
    return corner


@pytest.mark.parametrize(
    "function",
    [swap, write_a_slice, read_late, by_a_custom_op, around_a_view, through_a_strided_view],
)
@pytest.mark.parametrize("transposed", [False, True])
def test_inputs_are_mutated(function, transposed):
    ours = [noise(4, 4).t() if transposed else noise(4, 4), noise(4, 4)]
    theirs = [x.clone() for x in ours]
    assert_same(compiled(function)(*ours), function(*theirs))
    assert_same(ours, theirs)


def test_a_write_in_place_is_one_launch_and_allocates_nothing():
    x, y = noise(100), noise(100)
    want = x.clone()
    want[1::2] += 2 * y[::2]
    compiled(lambda x, y: x[1::2].add_(y[::2], alpha=2).numel())(x, y)
    assert_same(x, want)
    (program,) = only_graph().programs.values()
    assert (program.launches, program.temporary_bytes) == (1, 0)


def test_a_mutated_input_can_be_returned():
    x = noise(5)
    want = x + 1
    assert compiled(lambda a: a.add_(1))(x) is x
    assert_same(x, want)
    assert_all_fused()


@pytest.mark.parametrize("read", [torch.clone, lambda u: u.chunk(2)[0].exp().repeat(2)])
def test_a_gradient_has_the_value_of_a_buffer_from_before_it_was_mutated(read):
    def function(w, u):
        old = read(u)
        u.add_(1)
        return (w * old).sum()

    w, u = noise(6).requires_grad_(), noise(6)
    want = read(u)
    compiled(function)(w, u).backward()
    assert_same(w.grad, want)


def test_a_factor_with_no_axes_is_not_rounded_to_16_bits():
    x = torch.tensor([0.01, 0.5], dtype=torch.half, device=DEVICE)
    scale = torch.tensor(1e5, device=DEVICE)
    got = compiled(lambda x, s: (x * s, x * 1000 / s))(x, scale)
    assert_same(got, ((x.float() * 1e5).half(), ((x * 1000).float() / 1e5).half()))


def test_a_product_of_two_dtypes_is_pytorchs_error():
    with pytest.raises(RuntimeError, match="dtype"):
        compiled(lambda a, b: a @ b)(noise(2, 2), noise(2, 2).double())


def test_a_bound_that_the_dtype_cannot_hold_is_left_to_pytorch():
    x = torch.tensor([0, 1, 5], dtype=torch.uint8, device=DEVICE)
    assert_same(compiled(lambda x: x.clamp(-1, 3))(x), x.clamp(-1, 3))


def test_a_step_of_an_optimizer_is_fused():
    def trained(wrap):
        weights = torch.linspace(-1, 1, 9, device=DEVICE, requires_grad=True)
        step = wrap(torch.optim.AdamW([weights], foreach=False).step)
        for _ in range(3):
            weights.grad = weights.detach().cos()
            step()
        return weights

    assert_same(trained(torch.compile(backend="fusec")), trained(lambda step: step))
    assert_all_fused()


def test_inputs_that_overlap_and_are_mutated():
    def function(a, b):
        a.add_(1)
        return a[:3] + b[:3]

    x = noise(8)
    y = x.clone()
    assert_same(compiled(function)(x[:6], x[2:]), function(y[:6], y[2:]))
    assert_same(x, y)


def test_new_batch_and_sequence_sizes_compile_no_graph_and_few_kernels():
    layer = torch.nn.TransformerEncoderLayer(32, 4, 64, 0.0, batch_first=True, device=DEVICE)
    fast = compiled(layer, dynamic=True)
    for batch, length in [(3, 10), (5, 17), (2, 40), (3, 10)]:
        x = noise(batch, length, 32, grad=True)
        got, want = fast(x), layer(x)
        assert_same(got, want)
        pull = torch.randn_like(want)
        assert_same(*(torch.autograd.grad(y, x, pull) for y in (got, want)), atol=1e-4, rtol=1e-4)
    assert [graph.kind for graph in fusec.torch.report().graphs] == ["forward", "backward"]

    function = compiled(
        lambda x: (x * x.shape[1]).softmax(-1)[:, 1 : x.shape[1] // 2], dynamic=True
    )
    function(noise(40, 100))
    before = fusec.stats()
    x = noise(44, 108)
    assert_same(function(x), (x * 108).softmax(-1)[:, 1:54])
    after = fusec.stats()
    assert (after.kernels_compiled, after.disk_hits) == (before.kernels_compiled, before.disk_hits)


def test_sizes_that_depend_on_data_are_left_to_pytorch():
    def function(x):
        return (x.sin()[x > 0] * 2).sum() + x.cos()

    x = noise(20)
    assert_same(compiled(function)(x), function(x))
    assert any("depends on data" in node.reason for node in fusec.torch.report().unfused)


def test_a_float_argument_may_change():
    function = compiled(lambda x, rate: x - rate * x.sin())
    x = noise(9)
    for rate in (0.1, 0.2, 0.3):
        assert_same(function(x, rate), x - rate * x.sin())


def test_autocast():
    model = torch.nn.Sequential(torch.nn.Linear(16, 8), torch.nn.LayerNorm(8), torch.nn.GELU())
    model, x = model.to(DEVICE), noise(4, 16)
    with torch.autocast(DEVICE, torch.bfloat16):
        got, want = compiled(model)(x), model(x)
    assert_same(got, want, atol=0.03, rtol=0.02)
    gradients = [torch.autograd.grad(y.sum(), model[0].weight) for y in (got, want)]
    assert_same(*gradients, atol=0.1, rtol=0.05)
    assert_all_fused()


def test_manual_seed_repeats_the_draws_and_nothing_else_does():
    function = compiled(
        lambda x: (F.dropout(x, 0.5), torch.rand_like(x), twice(x) + torch.rand_like(x))
    )
    x = torch.ones(1000, device=DEVICE)
    torch.manual_seed(7)
    first, second = function(x), function(x)
    torch.manual_seed(7)
    assert_same(function(x), first, rtol=0, atol=0)
    assert not any(map(torch.equal, first, second))
    assert not torch.allclose(first[1], first[2] - 2)


@pytest.mark.parametrize("checkpointed", [False, True])
def test_the_gradient_of_dropout_has_its_mask(checkpointed):
    def drop(x):
        return F.dropout(x, 0.25) * x

    def again(x):
        return torch.utils.checkpoint.checkpoint(drop, x, use_reentrant=False)

    x = torch.ones(1000, device=DEVICE, requires_grad=True)
    y = compiled(again if checkpointed else drop)(x)
    y.sum().backward()
    assert_same(x.grad, 2 * y.detach())
    assert 200 < (y == 0).sum() < 300


@pytest.mark.parametrize("bad", [10, -1])
@pytest.mark.parametrize(
    "function",
    [lambda i, x: F.embedding(i, x), lambda i, x: x.t().scatter(1, i.view(2, 1), 1.0)],
)
def test_an_index_out_of_range_is_an_error(function, bad):
    fast, x = compiled(function), noise(10, 2)
    with pytest.raises(fusec.Error, match=r"(index 10|negative one.*) is out of range"):
        fast(torch.tensor([1, bad], device=DEVICE), x)
        fusec.synchronize()
    good = torch.tensor([1, 9], device=DEVICE)
    assert_same(fast(good, x), function(good, x))


def test_a_custom_op_may_differ_from_its_fake_in_strides_but_not_in_shape():
    def function(x, shorter):
        y = liar(x, shorter)
        return y + 1, twice(y[1:, 1])

    x = noise(4, 3)
    torch.testing.assert_close(compiled(function)(x, False), function(x, False))
    with pytest.raises(fusec.Error, match=r"liar.* gave .* shape \(3, 3\)"):
        compiled(function)(x, True)


def test_a_region_that_fails_runs_eagerly_with_one_warning(monkeypatch):
    def fail(*arguments):
        raise fusec.Error("planted")

    def function(x, y):
        y.add_(1)
        return twice(x.t().sin() * x.shape[0]).chunk(2)[1].cos()

    monkeypatch.setattr(_region.Region, "_compile", fail)
    with pytest.raises(fusec.Error, match="planted"):
        compiled(lambda x: x + 1)(noise(3))
    fusec.torch.report(clear=True)

    monkeypatch.setattr(fusec._core, "settings", lambda: {"fallback": True})
    fast = compiled(function, dynamic=True)
    with pytest.warns(RuntimeWarning, match="runs in eager PyTorch.*planted") as warned:
        for rows in (3, 3, 5):
            x, y = noise(rows, 4), torch.zeros(2, device=DEVICE)
            assert_same(fast(x, y), function(x, y.clone()))
            assert y.tolist() == [1, 1]
    assert sum("planted" in str(w.message) for w in warned) == only_graph().regions == 2
    assert "aten.sin.default: its region did not compile: planted" in str(fusec.torch.report())


def test_deterministic_mode_keeps_sums_of_scatters_in_pytorch():
    torch.use_deterministic_algorithms(True)
    try:
        compiled(lambda x, i: x.index_add(0, i, x))(
            noise(3), torch.tensor([0, 0, 1], device=DEVICE)
        )
    finally:
        torch.use_deterministic_algorithms(False)
    assert "deterministic" in fusec.torch.report().unfused[0].reason


def test_modes_and_options_are_refused():
    with pytest.raises(Exception, match="no modes or options"):
        compiled(lambda x: x + 1, mode="max-autotune")(noise(3))


@needs_gpu
def test_it_takes_pytorchs_stream_and_memory():
    function = compiled(lambda x: (x @ x).softmax(0) @ x)
    x = noise(512, 512) / 8
    want = function(x)
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        y = torch.zeros_like(x)
        torch.cuda._sleep(10**8)
        y.copy_(x)
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        got = function(y)
    side.synchronize()
    assert_same(got, want)
    (program,) = only_graph().programs.values()
    assert torch.cuda.max_memory_allocated() - before >= program.temporary_bytes + got.nbytes


@needs_gpu
def test_it_runs_within_a_cuda_graph_and_draws_anew():
    function = compiled(lambda x: F.dropout(x @ x, 0.5).sum(0))
    x = noise(512, 512)
    function(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = function(x)
    graph.replay()
    first = y.clone()
    graph.replay()
    assert first.isfinite().all() and not torch.equal(first, y)
