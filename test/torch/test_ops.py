"""Each row of the table against eager PyTorch, on every dtype that PyTorch takes for it."""

import functools

import pytest
import torch
from torch.utils._pytree import tree_map
from torch_support import (
    DEVICE,
    DTYPES,
    FLOATS,
    assert_all_fused,
    assert_same,
    compiled,
    noise,
    specials,
)

import fusec
from fusec.torch._ops import TABLE

aten, prims = torch.ops.aten, torch.ops.prims
T = torch.Tensor


def grid(dtype):
    """4 by 6, with special values in the first two rows."""
    return torch.cat([specials(dtype).view(2, 6), noise(2, 6, dtype=dtype)])


def at(*rows):
    return torch.tensor(rows, device=DEVICE)


def made(dtype):
    return {"dtype": dtype, "device": DEVICE}


def pointwise_calls(op):
    """Each operand meets each special value of the others, in its own dtype and in mixed ones."""
    parameters = [p for p in op._schema.arguments if not p.kwarg_only]
    kinds = [str(p.type).removeprefix("Optional[").rstrip("]") for p in parameters]
    pairs = [(d, d) for d in DTYPES]
    if kinds.count("Tensor") > 1:
        pairs += [
            (torch.int64, torch.bfloat16),
            (torch.uint8, torch.int8),
            (torch.bool, torch.int32),
        ]
        pairs += [(torch.float16, torch.bfloat16), (torch.float32, torch.float64)]
    for first, others in pairs:
        for number in (3, -0.75) if "number" in kinds else (None,):
            args = []
            for kind in kinds:
                axis = sum(isinstance(x, T) for x in args)
                values = specials(others if axis else first).view(-1, *[1] * axis)
                args.append(values if kind == "Tensor" else number)
            yield args


def without_traps(op, args):
    """Eager PyTorch raises or crashes at these, or leaves their results undefined."""
    name = op._schema.name
    if any(word in name for word in ("div", "remainder", "fmod")) and isinstance(args[1], T):
        if not args[1].is_floating_point():
            args[1] = torch.where((args[1] == 0) | (args[1] == -1), 5, args[1]).to(args[1].dtype)
    elif name in ("aten::gcd", "aten::lcm"):
        args = [x if x.is_floating_point() else (x % 11).to(x.dtype) for x in args]
    elif op is aten.pow.Scalar and not args[1].is_floating_point():
        args[1] = args[1].clamp(min=0).to(args[1].dtype)
    elif "shift__" in name:
        args = [x.char() if isinstance(x, T) and x.dtype is torch.bool else x for x in args]
    elif name == "aten::gelu":
        args = [torch.where(args[0].isinf(), 5, args[0]).to(args[0].dtype)]
    return args


def pointwise(op, **kwargs):
    return op, lambda: [(without_traps(op, args), kwargs) for args in pointwise_calls(op)]


def case(op, *makers):
    """A maker takes a grid, and gives the arguments, with those by name last if there are any."""

    def calls():
        given = [list(make(grid(dtype))) for make in makers for dtype in DTYPES]
        return [(x[:-1], x[-1]) if isinstance(x[-1], dict) else (x, {}) for x in given]

    return op, calls


def cases(ops, *makers):
    return [case(op, *makers) for op in ops]


def plain(x):
    return x[2:]


ROWS = at([2, 0, 1, 3, 1, 0], [1, 3, 0, 0, 2, 2]).clone
CASES = [
    pointwise(aten.add.Tensor, alpha=3),
    pointwise(aten.sub.Tensor, alpha=2),
    pointwise(aten.addcmul.default, value=2),
    case(prims.fma.default, lambda x: (plain(x), plain(x), plain(x))),
    pointwise(aten.addcdiv.default, value=-0.5),
    pointwise(aten.gelu.default, approximate="tanh"),
    *[pointwise(aten.round.decimals, decimals=n) for n in (1, -1)],
    *[
        pointwise(op, rounding_mode=mode)
        for op in (aten.div.Tensor_mode, aten.div.Scalar_mode)
        for mode in ("floor", "trunc", None)
    ],
    pointwise(aten.true_divide.Tensor),
    pointwise(aten.floor_divide.default),
    pointwise(aten.floor_divide.Scalar),
    case(aten.clamp.default, lambda x: (x, None, 2), lambda x: (x, 0.5), lambda x: (x, 2, 1)),
    case(aten.clamp.Tensor, lambda x: (x, None, x[0]), lambda x: (x, x[0], None)),
    case(aten.pow.Tensor_Scalar, *[lambda x, p=p: (x, p) for p in (0, 1, 2, 0.5, -0.5, -1, -2.0)]),
    case(aten.where.self, lambda x: (x[0] > 0, x, x[3].to(torch.int16))),
    case(aten.add.Tensor, lambda x: (x, noise(dtype=torch.float64)), lambda x: (x, 300)),
    case(aten.eq.Tensor, lambda x: (x, at(1)[0])),
    case(aten._to_copy.default, *[lambda x, d=d: (plain(x).float().abs().to(x.dtype), {"dtype": d}) for d in DTYPES]),
    case(prims.convert_element_type.default, lambda x: (x, torch.bool)),
    case(aten.clone.default, lambda x: (x.t(),), lambda x: (x.t(), {"memory_format": torch.contiguous_format})),
    case(aten.lift_fresh_copy.default, lambda x: (x,)),
    case(aten.copy.default, lambda x: (x, noise(6, dtype=torch.uint8))),
    case(aten.fill.Tensor, lambda x: (x, x[3, 0])),
    # Views
    *cases([aten.alias.default, aten.detach.default, aten.t.default], lambda x: (x,)),
    *cases([aten.view.default, aten._unsafe_view.default], lambda x: (x, [3, -1, 2])),
    case(aten._reshape_alias.default, lambda x: (x, [24], [1])),
    case(aten.expand.default, lambda x: (x[:, :1], [2, -1, 3])),
    case(aten.unsqueeze.default, lambda x: (x, -2)),
    case(aten.squeeze.default, lambda x: (x[:1],)),
    case(aten.squeeze.dim, lambda x: (x[:1], 0), lambda x: (x, 0)),
    case(aten.squeeze.dims, lambda x: (x[:1, :1], [0, 1])),
    case(aten.permute.default, lambda x: (x.view(2, 3, 4), [-1, 0, 1])),
    case(aten.transpose.int, lambda x: (x.view(2, 3, 4), 0, -1)),
    case(aten.diagonal.default, lambda x: (x, 1), lambda x: (x.view(2, 3, 4), -1, 2, 1)),
    case(aten.select.int, lambda x: (x, -1, -2), lambda x: (x[0], 0, 3)),
    case(aten.slice.Tensor, lambda x: (x, 1, -5, 2**63 - 1, 2), lambda x: (x, 0, 3, 1)),
    *cases([aten.split.Tensor, aten.unsafe_split.Tensor], lambda x: (x, 4, -1)),
    *cases([aten.split_with_sizes.default, aten.unsafe_split_with_sizes.default], lambda x: (x, [1, 0, 3])),
    case(aten.unbind.int, lambda x: (x, 1)),
    case(aten.cat.default, lambda x: ([x, x[0, :0], noise(4, 1, dtype=torch.int8)], -1)),
    case(aten.flip.default, lambda x: (x, [0, -1])),
    case(aten.roll.default, lambda x: (x, [5]), lambda x: (x, [1, -8], [0, 1])),
    case(aten.repeat.default, lambda x: (x, [2, 1, 3])),
    case(aten.constant_pad_nd.default, lambda x: (x, [2, -1, -1, 3], 1), lambda x: (x, [1, 0])),
    case(aten.slice_scatter.default, lambda x: (x, x[:, :2], 1, 1, 5, 2)),
    case(aten.select_scatter.default, lambda x: (x, x[3], 0, 1)),
    # Reductions
    *cases(
        [aten.sum.default, aten.prod.default, aten.mean.default, aten.max.default, aten.min.default, aten.any.default, aten.all.default],
        lambda x: (x,),
        lambda x: (plain(x)[:, :3],),
    ),
    *cases(
        [aten.sum.dim_IntList, aten.mean.dim, aten.amax.default, aten.amin.default, aten.any.dims, aten.all.dims],
        lambda x: (x, [0], True),
        lambda x: (x, []),
        lambda x: (x[3, 0], [0]),
    ),
    case(aten.sum.dim_IntList, lambda x: (x, [1], {"dtype": torch.float64}), lambda x: (x[:0], [0])),
    *cases(
        [aten.prod.dim_int, aten.any.dim, aten.all.dim, aten.argmax.default, aten.argmin.default, aten.max.dim, aten.min.dim],
        lambda x: (x, 0),
        lambda x: (x, -1, True),
    ),
    *cases([aten.var.correction, aten.var_mean.correction], lambda x: (x[1:], [1], {"correction": 0}), lambda x: (plain(x),)),
    *cases([aten.cumsum.default, aten.cumprod.default], lambda x: (x, 0), lambda x: (plain(x), 1, {"dtype": torch.float64})),
    # Indexing
    case(aten.embedding.default, lambda x: (x, ROWS()), lambda x: (x, ROWS().int())),
    case(aten.index_select.default, lambda x: (x, 1, at(5, 0, 5)), lambda x: (x, 0, at(2)[0])),
    case(aten.gather.default, lambda x: (x, 0, ROWS()), lambda x: (x, -1, ROWS()[:, :2])),
    *cases([aten.index.Tensor, aten._unsafe_index.Tensor], lambda x: (x, [None, at(-1, 2)]), lambda x: (x.view(2, 3, 4), [at(0, 1), None, at([3], [-2])])),
    *cases(
        [aten.index_put.default, aten._unsafe_index_put.default],
        lambda x: (x, [at(-1, 1)], x[0]),
        lambda x: (x, [None, at(2, 2, 0)], x[:, 3:], True),
        lambda x: (x, [x[:, 0] > 0], x[3, 0]),
    ),
    case(aten.index_fill.int_Scalar, lambda x: (x, 1, at(-1, 2), 1)),
    case(aten.index_fill.int_Tensor, lambda x: (x, 0, at(1), x[3, 0])),
    case(aten.scatter.src, lambda x: (x, 0, ROWS(), x), lambda x: (x, 1, at([5], [0]), x)),
    case(aten.scatter.value, lambda x: (x, 0, ROWS()[:, :3], 1), lambda x: (x, -1, at([5], [0], [1], [1]), 1)),
    case(aten.scatter_add.default, lambda x: (x, 1, ROWS(), plain(x))),
    case(
        aten.scatter_reduce.two,
        *[
            lambda x, how=how, own=own: (x, 1, ROWS(), plain(x), how, {"include_self": own})
            for how in ("sum", "amax", "amin")
            for own in (True, False)
        ],
    ),
    # Products
    case(aten.mm.default, lambda x: (plain(x), x.t())),
    case(aten.bmm.default, lambda x: (plain(x).view(2, 2, 3), x.view(2, 3, 4))),
    case(
        aten.addmm.default,
        lambda x: (x[3, :2], plain(x), plain(x).t()),
        lambda x: (x[0, :2], plain(x), plain(x).t(), {"beta": 0, "alpha": 2}),
    ),
    case(aten.baddbmm.default, lambda x: (x[3, :2], plain(x).view(2, 2, 3), plain(x).view(2, 3, 2), {"beta": 2})),
    # Creation
    case(aten.full.default, lambda x: ([2, 3], 7, made(x.dtype))),
    *cases([aten.full_like.default, aten.fill.Scalar], lambda x: (x.t(), 2.5)),
    case(aten.scalar_tensor.default, lambda x: (1, made(x.dtype))),
    case(aten.arange.default, lambda x: (5, made(x.dtype))),
    case(aten.arange.start, lambda x: (2, 5, made(x.dtype))),
    case(aten.arange.start_step, lambda x: (9, 2, -3, made(x.dtype)), lambda x: (0.1, 2, 0.3, {"device": DEVICE})),
    case(prims.iota.default, lambda x: (4, {"start": 2, "step": 3, "requires_grad": False, **made(torch.int32)})),
]  # fmt: skip
# These reach the table in pieces.
COMPOSED = [
    *cases([aten._softmax.default, aten._log_softmax.default], lambda x: (x, 0, False), lambda x: (x, -1, False)),
    case(aten.layer_norm.default, lambda x: (x, [6], x[2], x[3])),
    case(aten.rms_norm.default, lambda x: (x, [6], x[2], 1e-5)),
    case(aten.group_norm.default, lambda x: (x.view(4, 2, 3), 1)),
    case(aten.chunk.default, lambda x: (x, 4, 1)),
    case(aten.masked_fill.Scalar, lambda x: (x, x[0] > 0, 1)),
    *cases([aten.silu.default, aten.softplus.default, aten.leaky_relu.default, aten.elu.default, aten.nan_to_num.default, aten.tril.default], lambda x: (x,)),
    case(aten.hardtanh.default, lambda x: (x, 1, 3)),
]  # fmt: skip
NEED_OPTIONS = {aten.div.Tensor_mode, aten.div.Scalar_mode, aten.round.decimals, aten.where.self}
CASES += [
    pointwise(op)
    for op in TABLE
    if torch.Tag.pointwise in op.tags and op.namespace == "aten" and op not in NEED_OPTIONS
]

ROUND_EACH_STEP = {
    prims.fma.default,
    aten.add.Tensor,
    aten.sub.Tensor,
    aten.pow.Tensor_Scalar,
    aten.prod.dim_int,
    aten.round.decimals,
}

# Only their layouts can be compared.
EMPTY = [
    case(aten.empty.memory_format, lambda x: ([2, 3], made(x.dtype))),
    case(aten.empty_like.default, lambda x: (x.t(),)),
    case(aten.empty_permuted.default, lambda x: ([2, 3], [1, 0], made(x.dtype))),
    case(aten.empty_strided.default, lambda x: ([2, 3], [1, 2], made(x.dtype))),
    case(aten.new_empty_strided.default, lambda x: (x, [2, 3], [1, 2])),
]

# The arguments, and then the mean, the deviation and the bounds.
DRAWS = {
    aten.rand.default: (lambda x: ([x.shape], made(x.dtype)), 0.5, 12**-0.5, 0, 1),
    aten.rand_like.default: (lambda x: ([x], {}), 0.5, 12**-0.5, 0, 1),
    aten.uniform.default: (lambda x: ([x, -2, 4], {}), 1, 3**0.5, -2, 4),
    aten.randn.default: (lambda x: ([x.shape], made(x.dtype)), 0, 1, -9, 9),
    aten.randn_like.default: (lambda x: ([x], {}), 0, 1, -9, 9),
    aten.normal_functional.default: (lambda x: ([x, 3, 0.5], {}), 3, 0.5, -9, 9),
    aten.randint.default: (lambda x: ([4, x.shape], made(x.dtype)), 1.5, 1.25**0.5, 0, 4),
    aten.randint.low: (lambda x: ([-1, 3, x.shape], made(x.dtype)), 0.5, 1.25**0.5, -1, 3),
    aten.bernoulli.p: (lambda x: ([x, 0.2], {}), 0.2, 0.4, 0, 2),
    aten.native_dropout.default: (lambda x: ([x, 0.2, True], {}), 1, 0.5, 0, 2),
}


def run_both(op, calls):
    """Those of the calls that eager PyTorch takes, as one graph."""
    taken, want = [], []
    for args, kwargs in calls:
        try:
            want.append(op(*args, **kwargs))
        except (RuntimeError, TypeError, AssertionError):
            continue
        taken.append((args, kwargs))
    assert taken
    is_view = TABLE[op].is_view if op in TABLE else op.is_view

    def function(calls):
        results = [op(*args, **kwargs) for args, kwargs in calls]
        # A view costs nothing unless a kernel reads it.
        return results, tree_map(torch.clone, results) if is_view else results

    got, read = compiled(function)(taken)
    assert_all_fused()
    return zip(taken, got, read, want, strict=True)


def with_one_rounding(op, args, kwargs, got, want):
    """Some of PyTorch's kernels round each of their steps to 16 bits, on one device and not on
    another. Where fusec differs from those, it must give PyTorch's float32 result, rounded."""
    if not isinstance(want, T) or want.dtype not in FLOATS[:2] or op not in ROUND_EACH_STEP:
        return want
    wide = [x.float() if isinstance(x, T) else x for x in args]
    agrees = torch.isclose(got, want, rtol=0, atol=0, equal_nan=True)
    return want.copy_(torch.where(agrees, want, op(*wide, **kwargs)))


@pytest.mark.parametrize(
    ("op", "calls"), CASES + COMPOSED, ids=[str(op) for op, _ in CASES + COMPOSED]
)
def test_it_matches_eager_pytorch(op, calls):
    launches = fusec.stats().launches
    for call, got, read, want in run_both(op, calls()):
        want = with_one_rounding(op, *call, got, want)
        assert_same(got, want, msg=functools.partial("{}\n{}".format, call))
        torch.testing.assert_close(read, got, rtol=0, atol=0, equal_nan=True)
    assert fusec.stats().launches > launches


@pytest.mark.parametrize(("op", "calls"), EMPTY, ids=[str(op) for op, _ in EMPTY])
def test_an_empty_tensor_has_the_right_layout(op, calls):
    for _, got, _, want in run_both(op, calls()):
        assert (got.dtype, got.shape, got.stride()) == (want.dtype, want.shape, want.stride())


@pytest.mark.parametrize("op", DRAWS, ids=str)
def test_draws_have_their_distribution(op):
    make, mean, deviation, low, high = DRAWS[op]
    calls = [make(torch.ones(300, 200, **made(dtype)).t()) for dtype in FLOATS]
    for _, got, _, want in run_both(op, calls):
        if op is aten.native_dropout.default:
            assert torch.equal(got[0] != 0, got[1])
            got, want = got[0], want[0]
        assert (got.dtype, got.shape, got.stride()) == (want.dtype, want.shape, want.stride())
        assert got.double().mean().item() == pytest.approx(mean, abs=0.02 * deviation)
        assert got.double().std().item() == pytest.approx(deviation, rel=0.02)
        assert low <= got.min() and got.max() < high


def test_every_row_has_a_test():
    tested = {op for op, _ in CASES + EMPTY} | set(DRAWS)
    # test_calls.py has the writes.
    assert {op for op, rule in TABLE.items() if not rule.writes} == tested
