"""The programs in docs/examples, against NumPy with only their import changed, or closed forms."""

import doctest
import runpy
from pathlib import Path

import numpy
import pytest
from support import counts_kernels

import fusec

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
IMPORT = "import fusec as np"
SIZES = {
    "cavity": {"n": 21, "steps": 4, "sweeps": 3},
    "ocean": {"nx": 14, "ny": 11, "nz": 7, "steps": 4},
    "n_body": {"n": 75, "steps": 3},
}


def simulate(name, library):
    path = EXAMPLES / f"{name}.py"
    source = path.read_text()
    assert (source.count(IMPORT), source.count("fusec")) == (1, 1)
    names = {"__name__": name}
    exec(compile(source.replace(IMPORT, f"import {library} as np"), path, "exec"), names)
    return names["simulate"](**SIZES[name])


@pytest.mark.parametrize("name", SIZES)
def test_example(name):
    got, want = simulate(name, "fusec"), simulate(name, "numpy")
    assert got.keys() == want.keys()
    for key, expected in want.items():
        assert isinstance(got[key], fusec.Array)
        assert numpy.isfinite(expected).all() and expected.any()
        margin = 1e-12 * abs(expected).max()
        numpy.testing.assert_allclose(
            numpy.asarray(got[key]), expected, 0, margin, err_msg=key, strict=True
        )


@pytest.mark.skipif(
    fusec.default_device().name.startswith(("sim", "reference")), reason="too large to simulate"
)
def test_a_wave_in_a_uniform_medium_is_the_analytic_one():
    wave = runpy.run_path(str(EXAMPLES / "acoustic_wave.py"))
    speed, size = 1500, 56
    record = numpy.asarray(wave["simulate"](size, 210, 8, size // 2, [speed]))
    for points in (-12, 6, 10):
        distance = abs(points) * wave["SPACING"]
        times = numpy.arange(len(record)) * wave["STEP"] - distance / speed
        expected = numpy.vectorize(wave["ricker"])(times) / (4 * numpy.pi * distance)
        margin = 0.01 * expected.max()
        numpy.testing.assert_allclose(record[:, size // 2 + points], expected, 0, margin)


@counts_kernels
def test_the_tutorial():
    page = str(EXAMPLES.parent / "tutorial.md")
    results = doctest.testfile(page, module_relative=False, optionflags=doctest.ELLIPSIS)
    assert results.attempted > 10 and results.failed == 0
