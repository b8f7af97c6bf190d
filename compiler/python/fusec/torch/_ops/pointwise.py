"""Pointwise ops. PyTorch has chosen each result's dtype, and so that of the operands."""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch._inductor.inductor_prims  # It defines prims::fma.

import fusec as np
from fusec import Array

from .._layouts import DTYPES
from .table import Call, cast, maps, wide, widened

_TORCH_DTYPES = {ours: theirs for theirs, ours in DTYPES.items()}
# It does in later versions of PyTorch.
_ANGLE_HEEDS_SIGN_OF_ZERO = bool(torch.tensor(-0.0, device="cpu").angle())
_SAME_NAME = """abs acos acosh asin asinh atan atan2 atanh ceil cos cosh deg2rad erf erfc exp exp2
    expm1 floor fmax fmin frac gcd hypot lcm lgamma log log10 log1p log2 logaddexp maximum minimum
    rad2deg reciprocal round rsqrt sigmoid sin sinh sqrt tan tanh trunc"""


def _both(name: str) -> str:
    return f"{name}.Tensor {name}.Scalar"


def _shifts(side: str) -> str:
    name = f"bitwise_{side}_shift"
    return f"{name}.Tensor {name}.Tensor_Scalar {name}.Scalar_Tensor {_both(f'__{side[0]}shift__')}"


def _scaled(x: Any, factor: Any) -> Any:
    return x if factor == 1 else x * factor


def _add(a: Any, b: Any, alpha: Any = 1) -> Any:
    if alpha != 1 and not isinstance(b, Array):
        b = np.full((), b, a.dtype)
    return a + _scaled(b, alpha)


def _subtract(a: Any, b: Any, alpha: Any = 1) -> Any:
    if alpha != 1 and not isinstance(b, Array):
        b = np.full((), b, a.dtype)
    return a - _scaled(b, alpha)


def _clamp(x: Array, min: Any = None, max: Any = None) -> Array:
    x = x if min is None else np.maximum(x, min)
    return x if max is None else np.minimum(x, max)


def _power(base: Any, exponent: Any) -> Any:
    roots = {0.5: np.sqrt, -0.5: np.rsqrt}
    if not isinstance(exponent, Array):
        return roots[exponent](base) if exponent in roots else np.pow(base, exponent)
    if exponent.dtype.kind != "i":
        return np.pow(base, exponent)
    # A negative power of an integer is 0, unless that integer is 1 or -1.
    inverse = np.where(abs(base) == 1, np.pow(base, exponent & 1), 0)
    return np.where(exponent < 0, inverse, np.pow(base, np.maximum(exponent, 0)))


def _floor_divide(a: Array, b: Any) -> Any:
    if a.dtype.kind in "iu":
        return a // b
    # At infinities PyTorch follows Python, and fusec the array API.
    is_just_below_zero = (abs(b) == math.inf) & (a * b < 0)
    return np.where(np.isinf(a) & (b != 0), math.nan, np.where(is_just_below_zero, -1, a // b))


def _sign(x: Array) -> Array:
    return x if x.dtype is np.bool else (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype)


def _angle(x: Array) -> Any:
    is_negative = np.signbit(x) if _ANGLE_HEEDS_SIGN_OF_ZERO else x < 0
    return np.where(np.isnan(x), x, is_negative.astype(x.dtype) * math.pi)


def _lerp(start: Array, end: Array, weight: Any) -> Any:
    near = start + weight * (end - start)
    return np.where(abs(weight) < 0.5, near, end - (end - start) * (1 - weight))


# These take their arguments in the result's dtype, or in float32 for a 16-bit float.
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in _SAME_NAME.split()},
    _both("add"): _add,
    _both("sub"): _subtract,
    _both("fmod"): np.fmod,
    _both("copysign"): np.copysign,
    _both("remainder") + " remainder.Scalar_Tensor": np.remainder,
    "floor_divide floor_divide.Scalar": _floor_divide,
    "pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar": _power,
    "neg": np.negative,
    "relu": np.relu,
    "sign sgn": _sign,
    "angle": _angle,
    "prims::fma": lambda a, b, c: a * b + c,
    "threshold": np.threshold,
    "lerp.Scalar lerp.Tensor": _lerp,
    "addcmul": lambda x, a, b, value=1: x + _scaled(a, value) * b,
    "addcdiv": lambda x, a, b, value=1: x + _scaled(a, value) / b,
    "bitwise_not": np.bitwise_invert,
    **{
        f"{_both(name)} {name}.Scalar_Tensor": getattr(np, name)
        for name in ("bitwise_and", "bitwise_or", "bitwise_xor")
    },
    _shifts("left"): np.bitwise_left_shift,
    _shifts("right"): np.bitwise_right_shift,
}

# These take them in their common dtype.
_COMPARISONS: dict[str, Callable[..., Any]] = {
    _both("eq"): np.equal,
    _both("ne"): np.not_equal,
    _both("lt"): np.less,
    _both("le"): np.less_equal,
    _both("gt"): np.greater,
    _both("ge"): np.greater_equal,
}

# These take them as they are.
_TESTS = "isinf isnan signbit logical_and logical_not logical_or logical_xor"


def _arithmetic(function: Callable[..., Any]) -> Callable[..., Any]:
    def lower(call: Call, /, *args: Any, **kwargs: Any) -> Any:
        def operand(x: Any) -> Any:
            return None if x is None else widened(x, call.dtype)

        return function(*map(operand, args), **{name: operand(x) for name, x in kwargs.items()})

    return lower


def _scaling(function: Callable[..., Any]) -> Callable[..., Any]:
    """A factor or a divisor with no axes is not first rounded to 16 bits."""

    def lower(call: Call, a: Any, b: Any) -> Any:
        is_single = isinstance(b, Array) and b.ndim == 0
        b = cast(b, wide(call.dtype)) if is_single else widened(b, call.dtype)
        return function(widened(a, call.dtype), b)

    return lower


def _refusal_of_bounds(x: torch.Tensor, *bounds: Any, **named: Any) -> str | None:
    if x.is_floating_point() or x.dtype is torch.bool:
        return None
    held = range(torch.iinfo(x.dtype).min, torch.iinfo(x.dtype).max + 1)
    if any(type(bound) is int and bound not in held for bound in (*bounds, *named.values())):
        return "versions of PyTorch differ on a bound that the dtype cannot hold"
    return None


def _common_dtype(*operands: Any) -> np.dtype:
    def example(x: Any) -> Any:
        if not isinstance(x, Array):
            return x
        return torch.empty((1,) if x.ndim else (), dtype=_TORCH_DTYPES[x.dtype], device="meta")

    return DTYPES[torch.result_type(*map(example, operands))]


def _comparison(function: Callable[..., Any]) -> Callable[..., Any]:
    def lower(call: Call, a: Any, b: Any) -> Any:
        dtype = _common_dtype(a, b)
        return function(cast(a, dtype), cast(b, dtype))

    return lower


def _as_given(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda call, *operands: function(*operands)


for _names, _function in _ARITHMETIC.items():
    maps(_names)(_arithmetic(_function))
for _names, _function in _COMPARISONS.items():
    maps(_names)(_comparison(_function))
for _names in _TESTS.split():
    maps(_names)(_as_given(getattr(np, _names)))
maps(_both("mul"))(_scaling(np.multiply))
maps(_both("div") + " true_divide.Tensor")(_scaling(np.divide))
maps("clamp clamp.Tensor clamp_min clamp_min.Tensor", refusal=_refusal_of_bounds)(
    _arithmetic(_clamp)
)
maps("clamp_max clamp_max.Tensor", refusal=_refusal_of_bounds)(_arithmetic(np.minimum))


@maps("div.Tensor_mode div.Scalar_mode")
def _divide(call: Call, a: Array, b: Any, rounding_mode: str | None) -> Any:
    a, b = widened(a, call.dtype), widened(b, call.dtype)
    if rounding_mode != "trunc":
        return _floor_divide(a, b) if rounding_mode else a / b
    if call.dtype.kind in "iu":
        return (a - np.fmod(a, b)) // b
    return np.trunc(cast(a / b, call.dtype))


@maps("round.decimals")
def _round(call: Call, x: Array, decimals: int) -> Array:
    x, scale = widened(x, call.dtype), 10.0 ** abs(decimals)
    return np.round(x * scale) / scale if decimals >= 0 else np.round(x / scale) * scale


@maps("gelu")
def _gelu(call: Call, x: Array, approximate: str = "none") -> Any:
    x = widened(x, call.dtype)
    if approximate == "none":
        return np.gelu(x)
    return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * (x * x * x))))


@maps("nextafter")
def _nextafter(call: Call, a: Array, b: Array) -> Array:
    return np.nextafter(cast(a, call.dtype), cast(b, call.dtype))


@maps("where.self")
def _where(call: Call, condition: Array, a: Array, b: Array) -> Array:
    return np.where(condition, cast(a, call.dtype), cast(b, call.dtype))


@maps("clone _to_copy lift_fresh_copy prims::convert_element_type")
def _copy(call: Call, x: Array, *args: Any, **options: Any) -> Array:
    return x


@maps("copy fill.Tensor")
def _assigned(call: Call, x: Array, source: Array, non_blocking: bool = False) -> Array:
    return source


@maps("copy_", writes=True)
def _write(call: Call, x: Array, source: Array, non_blocking: bool = False) -> Array:
    x[...] = cast(source, x.dtype)
    return x
