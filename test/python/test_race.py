"""The race's workloads: their launches and registers at full size, and their results when tiny."""

import dataclasses
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy
import pytest

import fusec

sys.path.insert(0, str(Path(__file__).parents[2] / "tools" / "bench"))
sys.path.insert(0, str(Path(__file__).parents[2] / "tools" / "bench" / "race"))

import small
from engines import fusec_jit
from more_stencils import FAMILY as SIMULATIONS
from referees import NumpyReferee, WrongResult, as_tuple
from registry import Input
from workloads import WORKLOADS

pytestmark = pytest.mark.skipif(
    fusec.default_device().name.startswith(("sim", "reference")),
    reason="compiles the same for every device, and is too large to simulate",
)

PTXAS = shutil.which("ptxas", path=os.pathsep.join([*os.get_exec_path(), "/usr/local/cuda/bin"]))
needs_ptxas = pytest.mark.skipif(PTXAS is None, reason="needs ptxas")


def members(*families):
    return [name for name, workload in WORKLOADS.items() if workload.family in families]


STREAMING = members("pointwise", "layout", "reduction", "normalization")
COMPILED = [*STREAMING, *members("scan", "irregular", "compute")]
STENCILS = members("stencil", SIMULATIONS)

# The rest are one launch. A reduction with too few results to fill the GPU is split among blocks,
# and a second launch combines their parts.
LAUNCHES = {
    "integrate": [2],
    "column_moments": [2],
    "column_moments_of_3": [2],
    "worst_error": [2],
    "both_matvecs": [2],
    "rms_norm_backward": [2],
    # The rows, and then their mean, which may be split.
    "cross_entropy": [2, 3],
    # Enough results to fill the GPU, but barely.
    "n_body": [1, 2],
    "monte_carlo_pi": [2],
    # The first clears the totals that blocks look back at.
    "scan_flat": [2],
    "scan_columns_of_3": [2],
    "select": [2],
    # The bins are cleared, counted in int32, and widened.
    "histogram": [3],
    # A count, a scan and a scatter for each byte.
    "sort_flat": [12],
}
# Room for the parts of a split reduction, but not for an intermediate array. A library has its
# workspace, and a long sort two copies of its keys.
TEMPORARY_MIB = {"matmul_bias_relu": 32, "matmul_f32": 32, "sort_flat": 272}


def compile_for_h100(function, inputs):
    return function.compile(*(fusec.Spec(x.shape, x.dtype) for x in inputs), arch="sm_90")


def compile_workload(name):
    workload = WORKLOADS[name]
    return compile_for_h100(fusec_jit().compile(workload.program), workload.inputs)


def assert_no_spills(program, folder, allowed=0):
    assert program.kernels
    for kernel in program.kernels:
        source = folder / "kernel.ptx"
        source.write_text(kernel.ptx)
        command = [PTXAS, "-v", "-arch=sm_90", source, "-o", folder / "kernel.cubin"]
        report = subprocess.run(command, check=True, capture_output=True, text=True).stderr
        assert max(map(int, re.findall(r"(\d+) bytes spill", report))) <= allowed, report


@pytest.mark.parametrize("name", COMPILED)
def test_launches(name):
    program = compile_workload(name)
    assert program.launches in LAUNCHES.get(name, [1]), program.explain()
    assert program.temporary_bytes <= TEMPORARY_MIB.get(name, 16) << 20


@pytest.mark.parametrize("name", STENCILS)
def test_a_stencil_takes_several_steps_in_a_kernel(name):
    steps = int(name.rpartition("_x")[2]) if "_x" in name else 1
    program = compile_workload(name)
    assert program.kernels[0].name.startswith("stencil")
    assert program.launches <= max(steps // 3, min(steps, 2)), program.explain()


@needs_ptxas
@pytest.mark.parametrize("name", [name for name in COMPILED if not name.startswith("matmul")])
def test_no_spills(name, tmp_path):
    # The tile that leaves room for these eight words takes 10% longer on an H100.
    assert_no_spills(compile_workload(name), tmp_path, 32 if name == "scan_flat" else 0)


def equation_of_state(salt, heat, depth):
    """A polynomial of 400 ops whose terms share their powers, as in an ocean model."""
    powers = [[x := base, *(x := x * base for _ in range(3))] for base in (salt, heat, depth)]
    total = fusec.sqrt(salt)
    for k in range(78):
        s, t, p = powers[0][k % 4], powers[1][k // 4 % 4], powers[2][k // 16 % 4]
        total = total + (s * (1 + k / 7) + (k + 1)) * t * p
    return total


def long_expression():
    return compile_for_h100(fusec.jit(equation_of_state), [Input((2**24,), "float64")] * 3)


def long_sum():
    return compile_for_h100(fusec.jit(lambda *arrays: sum(arrays)), [Input((2**20,))] * 5000)


def test_a_long_float64_expression_is_one_kernel():
    assert long_expression().launches == 1


def test_a_sum_of_5000_arrays_is_split_into_few_kernels():
    assert 1 < long_sum().launches <= 5000 // 16


@needs_ptxas
@pytest.mark.parametrize("program", [long_expression, long_sum])
def test_long_programs_do_not_spill(program, tmp_path):
    assert_no_spills(program(), tmp_path)


def tiny(workload):
    """Keeps what the programs rely on: short axes, equal extents, and ratios of middling ones."""
    if workload.family == "latency":
        return workload
    if workload.family == SIMULATIONS:
        first = workload.inputs[0].shape
        inputs = [
            dataclasses.replace(
                x, shape=tuple(n - m + 70 for n, m in zip(x.shape, first, strict=True))
            )
            if len(x.shape) == len(first)
            else x
            for x in workload.inputs
        ]
        return dataclasses.replace(workload, inputs=tuple(inputs))

    def shrink(n):
        return n if n <= 128 else max(n // 128, 16) if n <= 2**16 else 4096

    inputs = [dataclasses.replace(x, shape=tuple(map(shrink, x.shape))) for x in workload.inputs]
    small = dataclasses.replace(workload, inputs=tuple(inputs), on_host=None).reduced(2**18)
    indices = (0, min(small.inputs[0].shape))
    inputs = [Input(x.shape, x.dtype, indices) if x.dtype == "int64" else x for x in small.inputs]
    return dataclasses.replace(small, inputs=tuple(inputs))


def run_tiny(name):
    workload, referee = tiny(WORKLOADS[name]), NumpyReferee(seed=0)
    inputs = referee.inputs(workload.inputs)
    results = fusec_jit().compile(workload.program)(*map(fusec.asarray, inputs))
    results = tuple(map(numpy.asarray, as_tuple(results)))
    return results, lambda: referee.check(workload, inputs, results)


@pytest.mark.parametrize("name", WORKLOADS)
def test_results(name):
    _, check = run_tiny(name)
    check()


@pytest.mark.parametrize("error", [0.1, numpy.nan])
def test_the_referee_sees_one_wrong_element(error):
    results, check = run_tiny("transpose_add")
    results[0][3, 5] += error
    with pytest.raises(WrongResult):
        check()


@pytest.mark.parametrize("case", small.CASES, ids=lambda case: case.name)
def test_small_arrays(case):
    call = small.checked(case)
    before = fusec.stats().kernels_compiled
    call()
    assert fusec.stats().kernels_compiled == before


@needs_ptxas
@pytest.mark.parametrize("name", ['a"b', "a\\b", "größe 层", "x\n.entry y("])
def test_a_path_stays_text_in_the_lines_of_ptx(name, tmp_path):
    function = eval(compile("lambda x: x + 1", name + ".py", "eval"))
    with fusec.debug():
        program = fusec.jit(function).compile(fusec.Spec(7, "f4"), arch="sm_90")
    assert ".file" in program.kernels[0].ptx
    assert_no_spills(program, tmp_path)


@needs_ptxas
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2"])
def test_ptx_has_no_narrow_instruction_that_the_assembler_gets_wrong(dtype, tmp_path):
    def program(x, y):
        low = fusec.where(x < y, x, y)
        # LLVM's back end makes a minimum or a maximum of each of these.
        formed = (x < 5) | (y < 5), fusec.where(x > y, x - y, y - x), fusec.where(x > y, x - y, 0)
        return (
            *formed,
            abs(x),
            -x,
            0 - y,
            low,
            fusec.clip(x, 3, 9),
            x.max(),
            fusec.cumulative_min(y),
        )

    compiled = fusec.jit(program).compile(*[fusec.Spec(4096, dtype)] * 2, arch="sm_90")
    ptx = "".join(kernel.ptx for kernel in compiled.kernels)
    assert "min." in ptx and not re.findall(r"(?:min|max|abs|neg)\.[su]16", ptx)
    assert_no_spills(compiled, tmp_path, allowed=float("inf"))  # It assembles.
