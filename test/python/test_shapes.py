"""New shapes seldom need new kernels, and a saved Program holds several."""

import numpy
import pytest
from support import assert_same

import fusec


def softmax(xp, x):
    e = xp.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def jitted():
    return fusec.jit(lambda x: softmax(fusec, x))


def test_softmax_at_a_thousand_shapes_takes_thirty_kernels_at_most():
    run, names = jitted(), set()
    for shape in numpy.random.default_rng(0).integers(1, 20_001, (1000, 2)).tolist():
        program = run.compile(fusec.Spec(shape, fusec.float32), arch="sm_90")
        names.update(kernel.name for kernel in program.kernels)
    assert len(names) <= 30


def test_a_file_holds_several_shapes_and_architectures(tmp_path):
    here = fusec.default_device().name
    specs = fusec.Spec((3, 5)), fusec.Spec((2, 700))
    jitted().save(tmp_path / "softmax.fusec", *specs, arch=["sm_70", "sm_80", here])
    program = fusec.Program.from_bytes((tmp_path / "softmax.fusec").read_bytes())
    assert [variant.target for variant in program.variants[:4:2]] == ["sm_70", "sm_80"]
    assert program.explain().count("On (float64 (2, 700))") == 3
    for spec in specs:
        x = numpy.random.default_rng(0).normal(size=spec.shape)
        assert_same(program(x)[0], softmax(numpy, x))
    with pytest.raises(fusec.Error, match=r"no variant for \(float64 \(3, 6\)\)"):
        program(numpy.ones((3, 6)))


def test_a_signature_may_have_several_arguments(tmp_path):
    scale = fusec.jit(lambda x, by: x * by)
    program = scale.save(tmp_path / "scale.fusec", (fusec.Spec(2), 0.0), (fusec.Spec(3), 0.0))
    assert program(numpy.ones(3), 2.5)[0].tolist() == [2.5] * 3


@pytest.mark.parametrize(
    ("signatures", "message"), [((), "give a signature"), ((fusec.Spec(3),) * 2, "twice")]
)
def test_a_bad_save_leaves_the_earlier_file(tmp_path, signatures, message):
    path = tmp_path / "kept"
    path.write_text("earlier")
    with pytest.raises(fusec.Error, match=message):
        jitted().save(path, *signatures)
    assert path.read_text() == "earlier"
