"""What the tests of the package share."""

import functools
import os
import subprocess
import sys
import textwrap

import numpy
import pytest

import fusec

ON_GPU = fusec.default_device().name.startswith("cuda")
needs_gpu = pytest.mark.skipif(not ON_GPU, reason="needs a GPU")
on_host = pytest.mark.skipif(ON_GPU, reason="shares memory with NumPy")
counts_kernels = pytest.mark.skipif(fusec.default_device() == "reference", reason="counts kernels")
streams = pytest.mark.skipif(
    not fusec.default_device().name.startswith(("sim", "cuda")),
    reason="only a GPU streams stencils",
)
each_mode = pytest.mark.parametrize("mode", [lambda f: f, fusec.jit], ids=["lazy", "jit"])

TOLERANCES = {2: 2e-3, 4: 1e-6, 8: 1e-12}


def assert_same(got, want):
    """Of one structure, shape and dtype, and equal but for rounding."""
    if isinstance(want, tuple | list):
        assert type(got) is type(want)
        for pair in zip(got, want, strict=True):
            assert_same(*pair)
    elif isinstance(want, numpy.ndarray | numpy.generic):
        assert isinstance(got, fusec.Array)
        tolerance = TOLERANCES[want.real.itemsize] if want.dtype.kind in "fc" else 0
        numpy.testing.assert_allclose(numpy.asarray(got), want, tolerance, tolerance, strict=True)
    else:
        assert (type(got), got) == (type(want), want)


def counted(function, **options):
    """A jit function, whose `traces` grows by one at each trace."""

    @functools.wraps(function)
    def run(*args, **kwargs):
        jitted.traces += 1
        return function(*args, **kwargs)

    jitted = fusec.jit(run, **options)
    jitted.traces = 0
    return jitted


class Counter:
    """What has happened since it was made."""

    def __init__(self):
        self.start = fusec.stats()

    @property
    def kernels(self):
        """Those that were new to the process, whether compiled or read from the disk."""
        now, start = fusec.stats(), self.start
        return now.kernels_compiled + now.disk_hits - start.kernels_compiled - start.disk_hits

    @property
    def launches(self):
        return fusec.stats().launches - self.start.launches


def run_python(source, **environment):
    """The output of a new interpreter, which must end well and complain of nothing."""
    run = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(source)],
        env=os.environ | {"FUSEC_LOG": "error"} | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (run.returncode, run.stderr) == (0, "")
    return run.stdout.strip()
