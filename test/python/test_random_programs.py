"""Random programs give NumPy's results, and leave NumPy's values in their arguments.

For a longer search with new programs, set RANDOM_PROGRAMS to their number.
"""

import os

import numpy
import pytest
from hypothesis import HealthCheck, given, settings
from random_programs import programs
from support import assert_same

import fusec

SEARCH = int(os.environ.get("RANDOM_PROGRAMS", "0"))
quick = settings(
    max_examples=SEARCH or 100,
    derandomize=not SEARCH,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
# On the tiny GPU, small arrays take the schedules of large ones.
DEFAULT = fusec.default_device().name
on_each_device = pytest.mark.parametrize("device", [DEFAULT, *["sim-tiny"] * (DEFAULT == "sim")])


def compare(program, function, device):
    host = [x.copy() for x in program.inputs]
    with numpy.errstate(all="ignore"):
        want = program.function(numpy)(*host)
    with fusec.Device(device):
        arguments = [fusec.asarray(x) for x in program.inputs]
        assert_same(function(*arguments), want)
        assert_same(arguments, host)


@on_each_device
@quick
@given(programs())
def test_lazy(device, program):
    compare(program, program.function(fusec, fusec.eval), device)


@on_each_device
@quick
@given(programs())
def test_jit(device, program):
    function = fusec.jit(program.function(fusec))
    compare(program, function, device)
    # The second call replays the trace.
    compare(program, function, device)
