"""CUDA C++ kernels. All but their running is tested without a GPU, through NVRTC."""

import re
from pathlib import Path

import numpy
import pytest
from support import ON_GPU, Counter, needs_gpu, run_python

import fusec
from fusec import CudaKernel, CudaStruct, by_groups, by_range

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples" / "kernels"

SAXPY = """
// A comment that names __global__ void saxpy(int decoy).
extern "C" __global__ void __launch_bounds__(256)
saxpy(float a, const float *__restrict__ x, float *y, unsigned short n = 0) {
  if (const int i = blockIdx.x * blockDim.x + threadIdx.x; i < n)
    y[i] += a * x[i];
}
"""
VIEWS = """#include <fusec/kernel.cuh>
namespace grid {
template <class T, int Shift>
__global__ void move(fusec::View<const T, 2> from, fusec::View<T, 2> to) {
  to(threadIdx.y, threadIdx.x + Shift) = from(threadIdx.y, threadIdx.x) * FACTOR;
}
}
"""


def add_scaled(a, x, y, n):
    y[:n] += a * x[:n]


saxpy = CudaKernel(SAXPY, "saxpy", twin=add_scaled)


def floats(*values):
    return fusec.asarray(values, fusec.float32)


def test_compile_gives_ptx_and_the_signature():
    assert ".target sm_80" in saxpy.compile(arch="sm_80")
    assert ".entry saxpy(" in saxpy.compile(arch="sm_90")
    assert saxpy.parameters == ["a: float32", "x: const float32 *", "y: float32 *", "n: uint16"]


def test_it_or_its_twin_runs_lazily_and_under_jit():
    def step(x, a):
        y = x * 10
        saxpy(by_range(len(x)), a, x, y, len(x))
        return y + 1

    x = floats(1, 2, 3)
    assert step(x, numpy.float32(2)).tolist() == [13, 25, 37]
    fused = fusec.jit(step)
    assert [fused(x, float(a)).tolist()[0] for a in range(4)] == [11, 12, 13, 14]
    program = fusec.jit(lambda x: step(x, 2)).compile(fusec.Spec(3, fusec.float32), arch="sm_90")
    assert "saxpy" in [kernel.name for kernel in program.kernels]
    assert program.launches == 3


@pytest.mark.parametrize(
    ("change", "kind", "words"),
    [
        (lambda x: (1, x, x), TypeError, r"takes 4 arguments \(a, x, y, n\), not 3"),
        (lambda x: (1, x.astype("f8"), x, 4), TypeError, "parameter 'x' takes float32.*float64"),
        (lambda x: (1, x, x[::2], 2), ValueError, "parameter 'y'.*not contiguous"),
        (lambda x: (1, x, x, 65536), OverflowError, "parameter 'n' is uint16.*65536"),
        (lambda x: (1, x, x, -1), OverflowError, "parameter 'n'.*-1"),
        (lambda x: (1e39, x, x, 4), OverflowError, "parameter 'a' is float32"),
        (lambda x: (1, x, x, 2.5), TypeError, "parameter 'n' takes one uint16"),
        (lambda x: (x, x, x, 4), TypeError, "parameter 'a' takes one float32"),
        (lambda x: (1, 0, x, 4), TypeError, "parameter 'x' takes an array"),
        (lambda x: (1, x, fusec.broadcast_to(x[0], 4), 4), ValueError, "'y' is written.*read-only"),
        (lambda x: (1, numpy.ones(4, "f"), x, 4), TypeError, "ndarray.*nothing is copied"),
    ],
)
def test_arguments_are_checked_before_the_launch(change, kind, words):
    x = floats(1, 2, 3, 4)
    with pytest.raises(kind, match=f"test_cuda_kernels.py.*{words}"):
        saxpy(by_range(4), *change(x))
    assert x.tolist() == [1, 2, 3, 4]


def test_a_program_checks_them_too():
    def compiled(function):
        return fusec.jit(function).compile(fusec.Spec((4, 4), fusec.float32), arch="sm_90")

    assert compiled(lambda u: saxpy(by_range(4), 1, u[0], u[1], 4)).launches == 1
    with pytest.raises(ValueError, match=r"parameter 'x'.*not contiguous"):
        compiled(lambda u: saxpy(by_range(4), 1, u[:, 0], u[1], 4))
    with pytest.raises(ValueError, match=r"parameter 'a'.*computed on the device"):
        compiled(lambda u: saxpy(by_range(4), u.max(), u[0], u[1], 4))
    wide = CudaKernel("__global__ void wide(float4 *x) {}", "wide")
    with pytest.raises(ValueError, match="aligned to 16 bytes"):
        compiled(lambda u: wide(by_range(1), u[0, 1:]))


def test_faults_in_the_source_name_its_line():
    broken = CudaKernel("\n__global__ void f() { oops; }", "f", path="mine.cu")
    with pytest.raises(fusec.Error, match=r"mine.cu\(2\): error.*oops"):
        broken.compile()
    with pytest.raises(fusec.Error, match="missing"):
        CudaKernel(SAXPY, "missing").compile()
    with pytest.raises(fusec.Error, match="no such parameter"):
        CudaKernel(SAXPY, "saxpy", writes="z").compile()


def test_variants_are_keyed_and_compiled_once():
    move = CudaKernel(VIEWS, "grid::move", defines={"FACTOR": 1})
    doubled = move.variant(fusec.float64, 0, FACTOR=2)
    assert doubled.parameters == ["from: View<const float64, 2>", "to: View<float64, 2>"]
    assert move.variant(fusec.int8, 0).compile() != doubled.compile()
    counter = Counter()
    move.variant("double", 0, FACTOR=2).compile()
    assert counter.kernels == 0
    if ON_GPU:
        x, y = fusec.arange(6.0).reshape(2, 3), fusec.zeros((3, 4))
        doubled(by_groups(1, (2, 3)), x.T, y[::-1, ::2])
        assert y[:, ::2].tolist() == [[4, 10], [2, 8], [0, 6]]


def test_a_struct_has_one_definition():
    fields = "bool on; const double *x, *unused; fusec::View<int, 2> to; float scale; short count;"
    job = CudaStruct("Job", fields)
    source = """__global__ void run(Job job) {
      if (job.on && threadIdx.x < job.count)
        job.to(1, threadIdx.x) = job.scale * job.x[threadIdx.x];
    }"""

    def twin(job):
        job.to[1] = job.scale * job.x

    run = CudaKernel(source, "run", structs=[job], twin=twin)
    x, to = fusec.arange(3.0), fusec.zeros((3, 2), fusec.int32)
    for scale in (2, 4):
        run(by_range(3), job(True, x, x, to.T, count=3, scale=scale))
        assert to.tolist() == [[0, 0], [0, scale], [0, 2 * scale]]
    with pytest.raises(TypeError, match="field 'to' of parameter 'job' takes int32"):
        run(by_range(3), job(True, x, x, x, 1, 3))
    with pytest.raises(TypeError, match="another struct"):
        run(by_range(3), CudaStruct("Other", fields)(True, x, x, to, 1, 3))
    for bad in ["float x[3];", "Thing t;", "float;", "", "float **x;"]:
        with pytest.raises(fusec.Error, match="CudaStruct"):
            CudaStruct("Bad", bad)


def test_objects_expand_for_the_device_and_a_mirror_moves_when_asked():
    class Scaled:
        def __kernel_arguments__(self, device):
            self.device = device
            return 2, floats(1, 2)

    host = numpy.ones(2, numpy.float32)
    mirror, scaled = fusec.Mirror(host), Scaled()
    saxpy(by_range(2), scaled, mirror, 2)
    assert (scaled.device, host.tolist()) == (fusec.default_device(), [1, 1])
    mirror.download()
    assert host.tolist() == [3, 5]
    host[0] = 7
    mirror.upload()
    assert mirror.array.tolist() == [7, 5]
    with pytest.raises(fusec.Error, match="contiguous"):
        fusec.Mirror(numpy.ones((2, 2)).T)


def test_ptx_is_checked_as_far_as_it_says():
    kernel = CudaKernel(saxpy.compile("sm_75"), "saxpy", writes=[2], twin=add_scaled)
    x, y = fusec.broadcast_to(floats(1, 2), (1, 2))[0], floats(0, 0)
    kernel(by_range(2), 3, x, y, 2)
    assert y.tolist() == [3, 6]
    with pytest.raises(OverflowError, match="parameter 3"):
        kernel(by_range(2), 3, x, y, 1 << 16)
    with pytest.raises(fusec.Error, match=r"no entry 'other'\. It has: saxpy"):
        CudaKernel(saxpy.compile(), "other").compile()


def test_a_missing_twin_raises_or_falls_back_by_copying():
    with fusec.Device("cpu"):
        x, y = floats(1, 2), floats(1, 1)
    with pytest.raises(fusec.Error, match="on cpu, and it has no twin"):
        CudaKernel(SAXPY, "saxpy")(by_range(2), 1, x, y, 2)
    copying = CudaKernel(SAXPY, "saxpy", copies=True)
    if ON_GPU:
        copying(by_range(2), 2, x, y, 2)
        assert (y.tolist(), y.device) == ([3, 5], "cpu")
    else:
        with pytest.raises(fusec.Error, match="no GPU"):
            copying(by_range(2), 2, x, y, 2)


def test_a_twin_may_not_return_its_result():
    with fusec.Device("cpu"):
        x, y = floats(1, 2), floats(1, 1)
    with pytest.raises(fusec.Error, match="would be lost"):
        CudaKernel(SAXPY, "saxpy", twin=lambda a, x, y, n: a * x + y)(by_range(2), 1, x, y, 2)


def test_the_disk_cache_follows_included_headers(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "outer.h").write_text('#include "inner/value.h"\n')
    value = tmp_path / "inner" / "value.h"

    def compiled(include="<outer.h>"):
        script = f"""
            import re, fusec
            source = '#include {include}\\n__global__ void f(int *x) {{ *x = VALUE; }}'
            folders = [{str(tmp_path)!r}]
            kernel = fusec.CudaKernel(source, "f", folders, defines={{"H": "<outer.h>"}})
            print(re.search("123[0-9]", kernel.compile())[0], fusec.stats().kernels_compiled)
        """
        return run_python(script, FUSEC_CACHE_DIR=str(tmp_path / "cache"))

    value.write_text("#define VALUE 1234\n")
    assert [compiled(), compiled(), compiled("H")] == ["1234 1", "1234 0", "1234 1"]
    value.write_text("#define VALUE 1235\n")
    assert [compiled(), compiled(), compiled("H")] == ["1235 1", "1235 0", "1235 1"]


def test_a_catalog_compiles_the_examples():
    catalog = fusec.Catalog(EXAMPLES)
    assert len(catalog) == 10
    assert len(re.findall("kernels.cu: [0-9]+ bytes of PTX", catalog.compile("sm_90"))) == 10
    assert catalog["relax"].parameters[:2] == ["distance: float32 *", "via: int32"]


def test_a_catalog_tries_every_kernel_of_a_folder(tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "views.cu").write_bytes(b"\xef\xbb\xbf" + VIEWS.replace("\n", "\r\n").encode())
    (tmp_path / "more" / "built.ptx").write_text(saxpy.compile())
    assert list(fusec.Catalog(tmp_path)) == ["grid::move", "saxpy"]
    (tmp_path / "bad.cu").write_text("__global__ void bad() { oops; }")
    with pytest.raises(fusec.Error, match=r"(?s)1 failed, of 3.*oops.*template.*bytes of PTX"):
        fusec.Catalog(tmp_path).compile()
    (tmp_path / "again.cu").write_text(SAXPY)
    with pytest.raises(fusec.Error, match="both have a kernel saxpy"):
        fusec.Catalog(tmp_path)


def test_the_shipped_atomics_and_dynamic_shared_memory():
    source = """#include <fusec/kernel.cuh>
    template <class T>
    __global__ void extremes(fusec::View<T> out, int count) {
      extern __shared__ int many[];
      const int own = threadIdx.x + 4 * threadIdx.y + 16 * threadIdx.z;
      many[count - 1 - own] = own - 3;
      __syncthreads();
      const int value = many[count - 64 + own];
      fusec::atomic_add(out(0), value);
      fusec::atomic_min(out(1), value);
      fusec::atomic_max(out(2), value);
    }"""
    for dtype in (fusec.float32, fusec.float64, fusec.int32, fusec.int64):
        kernel = CudaKernel(source, "extremes").variant(dtype)
        assert "atom." in kernel.compile()
        if ON_GPU:
            out = fusec.zeros(3, dtype)
            kernel(by_groups((1, 2), (4, 4, 4), shared_bytes=100_000), out, 25_000)
            assert out.tolist() == [2 * (63 * 32 - 192), -3, 60]


def test_debug_mode_adds_lines():
    move = CudaKernel(VIEWS, "grid::move<float, 1>", defines={"FACTOR": 1})
    assert ".loc\t" not in move.compile()
    with fusec.debug():
        assert ".loc\t" in move.compile()


@needs_gpu
def test_debug_mode_catches_a_write_out_of_bounds():
    script = f"""
        import fusec
        move = fusec.CudaKernel({VIEWS!r}, "grid::move<double, 1>", defines={{"FACTOR": 1}})
        wild = fusec.CudaKernel("__global__ void wild(double *x) {{ x[1LL << 40] = 1; }}", "wild")
        x = fusec.ones((2, 3))
        for kernel, arguments in ((move, (x, x + 1)), (wild, (x,))):
            try:
                kernel(fusec.by_groups(1, (3, 1)), *arguments)
            except fusec.Error as error:
                print(error)
    """
    checked, unchecked = run_python(script, FUSEC_DEBUG="1").splitlines()
    assert "kernel.cu:5: index (0, 3) is out of range for shape (2, 3) of parameter 'to'" in checked
    assert re.search("wild.*with grid 1 and block 3.*has failed.*illegal", unchecked)


@needs_gpu
def test_a_loops_turn_is_passed_by_value():
    def body(i, y):
        saxpy(by_range(4), 1, fusec.ones(4, fusec.float32), y, i)
        return y

    assert fusec.for_loop(4, body, fusec.zeros(4, fusec.float32)).tolist() == [3, 2, 1, 0]


def test_the_helpers_for_tests():
    spec = fusec.Spec(50, fusec.float32)
    fusec.testing.assert_devices_agree(lambda x: {"y": fusec.exp(x)}, [spec], None, "reference")
    with pytest.raises(AssertionError, match="result 0 differs in 50 of 50"):
        fusec.testing.assert_devices_agree(lambda x: x + (x.device == "sim"), [spec], "sim", "cpu")

    source = "template <class A, class B> __device__ auto mix(A a, B b) { return 10 * a + b; }"
    mix = fusec.testing.elementwise(source, "mix", fusec.float64)
    arrays = fusec.arange(2)[:, None], floats(1, 2)
    if ON_GPU:
        fusec.testing.assert_twin_agrees(saxpy, by_range(50), [0.5, spec, spec, 50])
        assert mix(*arrays).tolist() == [[1, 2], [11, 12]]
    else:
        with pytest.raises(fusec.Error, match="no twin"):
            mix(*arrays)


@pytest.mark.parametrize("form", ["-I|{}", "-I {}", "-I={}", "-I{}", "--include-path|{}"])
def test_an_edit_is_seen_however_a_flag_names_the_folder(form, tmp_path):
    source = "#include <value.h>\n__global__ void f(int *x) { *x = VALUE; }"
    for value in "4321", "4322":
        (tmp_path / "value.h").write_text(f"#define VALUE {value}\n")
        assert value in CudaKernel(source, "f", flags=form.format(tmp_path).split("|")).compile()


def test_a_flag_that_only_holds_the_name_of_an_option_is_not_that_option():
    kernel = CudaKernel(SAXPY, "saxpy", flags=["-Darch_x=1", "-Dstd_dev=1"])
    assert ".target sm_90" in kernel.compile("sm_90")


def test_the_toolkits_headers_are_found():
    source = "#include <cuda/std/cstdint>\n__global__ void f(cuda::std::int32_t *x) { *x = 4321; }"
    assert "4321" in CudaKernel(source, "f").compile()
