"""Random stencil programs give the bits that `reference` does, one op at a time."""

import json

import pytest
import random_stencils
from support import run_python, streams

pytestmark = streams


@pytest.mark.parametrize("seed", range(40))
def test_as_the_cost_model_chooses(seed):
    random_stencils.check(seed)


@pytest.mark.parametrize(("first", "depth"), [(100, 2), (200, 3), (300, 16), (400, 16)])
def test_at_a_set_depth(first, depth):
    """On grids this small, the cost model often prefers other schedules."""
    source = f"""
        import runpy, sys
        sys.argv[1:] = ["{first}", "50"]
        runpy.run_path({random_stencils.__file__!r}, run_name="__main__")
    """
    counts = json.loads(run_python(source, FUSEC_STENCIL_DEPTH=str(depth)))
    assert counts["stencil:"] >= 45
    assert counts["levels"] >= 35
    assert counts.keys() == set(random_stencils.SCHEDULES)
