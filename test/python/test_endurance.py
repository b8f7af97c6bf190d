"""Many threads, many calls, too little memory, and names that are not made for files or code."""

import os
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy
import pytest
from support import assert_same, counts_kernels, run_python

import fusec

CALLS = int(os.environ.get("FUSEC_ENDURANCE_CALLS", "0"))


def test_sixteen_threads_compile_and_run_at_once():
    functions = ["sin", "cos", "tanh", "exp", "floor", "sqrt", "log1p", "square"]
    together = threading.Barrier(2 * len(functions))
    shared = fusec.jit(lambda x: x - x.mean(0))

    def work(number):
        # Two threads want each new kernel.
        name = functions[number // 2]
        x = numpy.random.default_rng(number).random((5 + number, 7))
        together.wait()
        for rows in range(2, 6):
            got = getattr(fusec, name)(shared(fusec.asarray(x[:rows])) + 3).cumsum(1)
            assert_same(got, getattr(numpy, name)(x[:rows] - x[:rows].mean(0) + 3).cumsum(1))

    with ThreadPoolExecutor(together.parties) as pool:
        list(pool.map(work, range(together.parties)))


@pytest.mark.skipif(not CALLS, reason="takes minutes: set FUSEC_ENDURANCE_CALLS=1000000")
def test_calls_over_changing_shapes_leave_memory_flat():
    def resident():
        with open("/proc/self/statm") as file:
            return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    step, sizes = fusec.jit(lambda x: x * 2 + 1), []
    for call in range(CALLS):
        # A new shape every 20 calls: far more than any cache of plans holds.
        x = fusec.ones(1 + call // 20)
        fusec.eval(step(x) if call % 2 else x + call)
        if call % (CALLS // 10) == 0:
            sizes.append(resident())
    assert max(sizes[5:]) < 1.05 * sizes[4], sizes


@counts_kernels
def test_running_out_of_memory_loses_nothing():
    x = fusec.arange(1000.0)
    fusec.eval(x)
    x += 1
    with pytest.raises(fusec.exceptions.DeviceError, match=r"out of memory.*7\.\d PiB"):
        fusec.eval(x, x[:, None] + fusec.zeros(1 << 40))
    assert_same(x * 2, numpy.arange(1.0, 1001) * 2)


@counts_kernels
@pytest.mark.parametrize("name", ['a"b\\<i>&amp;{x}|', "../../größe 层", "x\n.entry y(", "9" * 500])
def test_a_name_stays_text(name, tmp_path):
    source = "def function(x): return (x + 1).sum()"
    names = {}
    exec(compile(source, name + ".py", "exec"), names)
    function = names["function"]
    function.__name__ = function.__qualname__ = name
    dumps = tmp_path / "a" / "b"
    fusec.configure(dump=dumps)
    try:
        program = fusec.jit(function).compile(fusec.Spec(7, "f4"), arch="sm_90")
        assert float(fusec.jit(function)(fusec.ones(7))) == 14
    finally:
        fusec.configure(dump="")

    assert fusec.Program.from_bytes(program.to_bytes()).name == name
    for kernel in program.kernels:
        assert kernel.name.isascii() and kernel.name.isidentifier()
        assert kernel.ptx.count(".entry") == 1
    written = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert written and all(dumps in path.parents for path in written)
    explanation = program.explain()
    page = ElementTree.fromstring(f"<page>{explanation.html}</page>".replace("<br>", "<br/>"))
    assert name in "".join(page.itertext()) and page.find(".//i") is None
    if shutil.which("dot"):
        drawn = subprocess.run(
            ["dot", "-Tsvg"], input=explanation.dot.encode(), capture_output=True
        )
        assert (drawn.returncode, drawn.stderr) == (0, b"")
        texts = "".join(ElementTree.fromstring(drawn.stdout).itertext())
        assert name.split("\n")[0] in texts


def test_programs_beyond_the_limits_are_refused_at_once():
    source = """
        import sys, fusec
        sys.setrecursionlimit(10_000)

        def nested(depth, x):
            return fusec.for_loop(2, lambda i, u: nested(depth - 1, u), x) if depth else x + 1

        def long(x):
            for _ in range(1_000_000):
                x = -x
            return x

        for function in lambda x: nested(201, x), long:
            try:
                fusec.jit(function)(fusec.ones(2))
            except fusec.Error as error:
                print(error)
    """
    deep, long = run_python(source).splitlines()
    assert "nested more than 200 deep" in deep and "more than 1000000 ops" in long


def test_compile_time_is_near_linear_in_steps_that_share_values():
    source = """
        import time, fusec
        def smooth(x, steps):
            for _ in range(steps):
                x = 0.5 * (fusec.roll(x, 1) + fusec.roll(x, -1))
            return x
        fusec.jit(smooth).compile(fusec.Spec(1 << 20, "f8"), {})
        print(time.process_time())
    """
    few, many = (float(run_python(source.format(n), FUSEC_CACHE_DIR="off")) for n in (40, 400))
    assert many < 15 * few
