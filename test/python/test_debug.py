"""Debug mode, ranges, transfers and explanations, as Python has them."""

import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy
import pytest
from support import counts_kernels, run_python

import fusec

# A profiler's side of NVTX: it fills in two entries of the core module's table.
PROFILER = r"""
#include <stdio.h>
static int push(const char *name) { return printf("<%s>", name) < 0; }
static int pop(void) { return printf("</>") < 0; }
struct Callbacks { size_t size; int (*table)(int module, void ****entries, unsigned *count); };
int InitializeInjectionNvtx2(const struct Callbacks *(*exported)(unsigned)) {
  void ***entries;
  unsigned count;
  exported(1)->table(1, &entries, &count);
  *entries[9] = push, *entries[11] = pop;
  return 1;
}
"""


def here(offset=0):
    return f"test_debug.py:{sys._getframe(1).f_lineno + offset}"


@counts_kernels
def test_the_first_nan_names_its_line():
    x = fusec.asarray([1.0, -1.0])
    y = fusec.sqrt(x)
    with fusec.debug(stop_at_nan=True), pytest.raises(fusec.Error, match=f"NaN.*{here(-1)}.*sqrt"):
        fusec.eval(y)
    assert numpy.isnan(y.tolist()[1])


def test_transfers_are_counted_or_forbidden():
    with fusec.count_transfers() as seen:
        x = fusec.asarray(numpy.ones(4))
        float(x.sum())
    assert [(t.to_device, t.bytes) for t in seen.transfers] == [(True, 32), (False, 8)]
    assert f"{here(-2)}: 1 copy to the host" in seen.summary
    with fusec.no_transfers(), pytest.raises(fusec.Error, match=f"{here(1)}.*forbids"):
        numpy.asarray(x)


def test_a_timed_region_has_its_time_at_its_end():
    with fusec.timed_region() as region:
        fusec.eval(fusec.arange(100.0).sum())
        assert region.seconds is None
    assert 0 < region.seconds < 60


@counts_kernels
@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_profiler_sees_ranges_around_programs_and_kernels(tmp_path):
    library = tmp_path / "profiler.so"
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(command, input=PROFILER, text=True, check=True)
    script = """
        import fusec
        @fusec.jit
        def energy(x):
            return (x * x).sum()
        x = fusec.asarray([1.0] * 40)
        with fusec.profiler_range("step"):
            energy(x)
    """
    seen = run_python(script, NVTX_INJECTION64_PATH=str(library))
    assert seen == "<step><fusec: energy><multiply, sum></></></>"


@counts_kernels
def test_an_explanation_is_text_a_graph_and_a_table():
    def step(x):
        x += fusec.sort(x)[::-1] + fusec.sort(-x)

    step.__name__ = 'a "<b>" & \\'
    x = fusec.arange(300.0)
    said = fusec.jit(step).explain(x, measure=True)
    assert isinstance(said, str)
    assert "measured" in said
    assert float(x[1]) == 1
    assert "<b>&" not in said.html.split("</caption>")[0]
    assert "t1: 2.3 KiB" in said._repr_html_()
    if shutil.which("dot"):
        texts = [node.text for node in ElementTree.fromstring(said.svg()).iter() if node.text]
        assert any(text.startswith(step.__name__) for text in texts)
        assert "argument 0" in texts
