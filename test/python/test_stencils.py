"""Which programs take several steps in a kernel, and that they give the bits of single steps."""

import numpy
import pytest
from stencil_patterns import INSIDE, PATTERNS, assigned, laplacian, run
from support import streams

import fusec

each_pattern = pytest.mark.parametrize("step", PATTERNS, ids=lambda step: step.__name__)
plans = pytest.mark.skipif(
    fusec.default_device().name.startswith(("sim", "reference")),
    reason="compiles the same for every device",
)

LARGE = (4003, 4100)
FIELD_BYTES = 4 * LARGE[0] * LARGE[1]


def plan(function, *shapes, arch="sm_90", dtype="float32"):
    return fusec.jit(function).compile(*(fusec.Spec(s, dtype) for s in shapes), arch=arch)


def loop(step, steps):
    def function(*given):
        return [u for u in run(fusec, step, steps, *given) if all(u is not v for v in given)]

    return function


def noise(seed, shape):
    return fusec.asarray(numpy.random.default_rng(seed).random(shape, dtype=numpy.float32))


def assert_same_bits(got, want):
    for pair in zip(got, want, strict=True):
        numpy.testing.assert_array_equal(*map(numpy.asarray, pair), strict=True)


@plans
@each_pattern
def test_a_long_loop_has_few_launches_kernels_and_buffers(step):
    short, long = (plan(loop(step, steps), LARGE, LARGE) for steps in (20, 1000))
    assert short.launches <= 20 // 4, short.explain()
    assert long.launches <= 1000 // 4
    assert len(long.kernels) <= len(short.kernels) + 2
    fields = 2 if step.__name__ in ("swapped", "leapfrog", "staggered") else 1
    assert long.temporary_bytes <= 2.01 * fields * FIELD_BYTES


@streams
@each_pattern
def test_steps_together_have_the_bits_of_single_steps(step):
    def start():
        return noise(0, (45, 301)), noise(1, (45, 301))

    together = fusec.jit(lambda *fields: run(fusec, step, 7, *fields))
    assert "levels of a stencil" in together.explain(*start())
    single, fields = fusec.jit(lambda t, *fields: step(fusec, t, *fields)), start()
    for t in range(7):
        fields = single(t, *fields)
    assert_same_bits(together(*start()), fields)


@plans
@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
@pytest.mark.parametrize("shape", [(2**24 + 3,), LARGE, (301, 302, 303)], ids=len)
def test_each_rank_and_dtype_streams(shape, dtype):
    def function(u):
        for _ in range(8):
            u[(INSIDE,) * u.ndim] += 3 * laplacian(u)

    assert plan(function, shape, dtype=dtype).launches <= 4


@plans
def test_the_stages_of_an_image_pipeline_are_one_kernel():
    def corners(image):
        def blur(x):
            x = x[:-2] + 2 * x[INSIDE] + x[2:]
            return x[:, :-2] + 2 * x[:, INSIDE] + x[:, 2:]

        image = blur(image)
        dy, dx = image[2:, INSIDE] - image[:-2, INSIDE], image[INSIDE, 2:] - image[INSIDE, :-2]
        yy, xy, xx = blur(dy * dy), blur(dx * dy), blur(dx * dx)
        return xx * yy - xy * xy - 0.04 * (xx + yy) ** 2

    assert plan(corners, LARGE).launches == 1


@plans
def test_a_loop_in_place_takes_turns_with_one_temporary_and_copies_nothing():
    program = plan(loop(assigned, 16), LARGE, LARGE)
    assert [kernel.name.startswith("stencil") for kernel in program.kernels] == [True]
    assert program.temporary_bytes <= 1.01 * FIELD_BYTES


def with_changes(u):
    changes = []
    for _ in range(12):
        change = 0.1 * laplacian(u)
        u = fusec.pad(u[INSIDE, INSIDE] + change, 1)
        changes.append(abs(change).max())
    return u, fusec.stack(changes)


def with_receivers(u, steps=24):
    places, heard = fusec.arange(9), []
    for _ in range(steps):
        u = u + 0.1 * laplacian(fusec.pad(u, 1))
        heard.append(u[places * 7 % 40, places * 31])
    return u, fusec.stack(heard)


@plans
def test_the_totals_of_a_round_are_finished_by_one_launch():
    program = plan(with_changes, LARGE)
    assert program.launches <= 7, program.explain()


@plans
def test_receivers_by_index_arrays_keep_only_one_round_of_fields():
    program = plan(lambda u: with_receivers(u, 96), LARGE)
    assert program.launches < 96 // 2
    assert program.temporary_bytes <= 18 * FIELD_BYTES


def with_a_record(u):
    record = fusec.zeros((24, u[0, ::10].size), dtype=u.dtype)
    for t in range(24):
        u[INSIDE, INSIDE] += 0.1 * laplacian(u)
        record[t] = u[5, ::10]
    return u, record


@plans
def test_a_record_is_written_once_or_twice_a_round():
    program = plan(lambda u: with_a_record(u)[1], LARGE)
    assert program.launches <= 7, program.explain()


@streams
@pytest.mark.parametrize("function", [with_changes, with_receivers, with_a_record])
def test_what_each_step_records_is_right(function):
    jitted = fusec.jit(function)
    assert "levels of a stencil" in jitted.explain(noise(0, (45, 301)))
    with fusec.Device("reference"):
        want = jitted(noise(0, (45, 301)))
    assert_same_bits(jitted(noise(0, (45, 301))), want)


@plans
@pytest.mark.parametrize(
    ("arch", "side", "copies"), [("sm_90", 512, True), ("sm_90", 511, False), ("sm_80", 512, False)]
)
def test_tiles_are_copied_where_the_card_and_the_alignment_allow(arch, side, copies):
    def wave(u, before, speed):
        return 2 * u - before + speed * laplacian(fusec.pad(u, 4), 4)

    ptx = "".join(kernel.ptx for kernel in plan(wave, *[(side,) * 3] * 3, arch=arch).kernels)
    assert ("cp.async.bulk.tensor" in ptx) == copies
    assert ("mbarrier.try_wait" in ptx) == copies


@pytest.mark.parametrize("dtype", [numpy.float32, numpy.float64])
def test_a_damped_field_has_the_bits_of_one_step_at_a_time(dtype):
    def step(u, v):
        v = (v + 0.2 * fusec.fd.laplacian(fusec.pad(u, 1))) * 0.99
        return (u + 0.3 * v) * 0.98, v

    def simulate(take, u, v):
        for _ in range(5):
            u, v = take(u, v)
        return u, v

    start = numpy.random.default_rng(0).random((2, 21, 36)).astype(dtype)
    apart = simulate(fusec.jit(step), *map(fusec.asarray, start))
    fused = fusec.jit(lambda u, v: simulate(step, u, v))(*map(fusec.asarray, start))
    for ours, expected in zip(fused, apart, strict=True):
        numpy.testing.assert_array_equal(numpy.asarray(ours), numpy.asarray(expected))


def test_an_assignment_under_a_mask_streams():
    def simulate(u, walls):
        for _ in range(16):
            u[1:-1, 1:-1] += 0.2 * fusec.fd.laplacian(u)
            u[walls] = 0
            u[u > 1] *= 0.5

    specs = fusec.Spec((4099, 4100), fusec.float32), fusec.Spec((4099, 4100), fusec.bool)
    assert fusec.jit(simulate).compile(*specs, arch="sm_90").launches <= 4
