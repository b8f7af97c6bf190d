"""The programs in docs/examples give NumPy's results with only their import changed."""

from pathlib import Path

import numpy
import pytest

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
