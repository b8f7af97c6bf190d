"""What an application can choose about the process that fusec is a guest in."""

import numpy
import pytest
from support import ON_GPU, Counter, counts_kernels, run_python, streams

import fusec


def test_every_setting_can_be_read_and_changed():
    before = fusec.settings()
    fusec.configure(halo_rows=3, graphs=False)
    assert fusec.settings() == before | {"halo_rows": 3, "graphs": False}
    fusec.configure(**before)
    assert fusec.settings() == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"colour": 1}, "no setting 'colour'. They are: device, "),
        ({"threads": "2"}, "threads takes int"),
        ({"threads": 2**40}, "threads takes int"),
        ({"debug": 1}, "debug takes bool"),
        ({"log": "loud"}, "log level"),
        ({"cache_limit": 0}, "FUSEC_CACHE_LIMIT"),
    ],
)
def test_a_bad_setting_changes_nothing(changes, message):
    before = fusec.settings()
    with pytest.raises(fusec.Error, match=message):
        fusec.configure(halo_rows=5, **changes)
    assert fusec.settings() == before


@counts_kernels
def test_the_log_goes_to_a_logger(tmp_path):
    (tmp_path / "file").touch()
    source = f"""
        import logging, sys, fusec
        logging.basicConfig(stream=sys.stdout)
        fusec.set_log_sink(logging.getLogger("app").log)
        fusec.configure(log="warning", cache_dir={str(tmp_path / "file")!r})
        float(fusec.arange(9.0).sum())
    """
    assert run_python(source).startswith("WARNING:app:kernels are not being cached on disk")


@pytest.mark.skipif(ON_GPU, reason="the driver has threads of its own")
def test_threads_and_the_disk_can_be_refused(tmp_path):
    source = """
        import os, time, fusec
        fusec.configure(threads=1, cache_dir="off")
        x = fusec.arange(1e5).reshape(100, -1)
        print(float((x - x.mean()).max(0).sum()), len(os.listdir("/proc/self/task")))
        assert time.process_time() - time.thread_time() < 1e-3
    """
    assert run_python(source, XDG_CACHE_HOME=str(tmp_path), FUSEC_CACHE_DIR="") == "49500000.0 1"
    assert not any(tmp_path.iterdir())


@pytest.fixture
def restored():
    before = fusec.settings()
    yield
    fusec.configure(**before)


@streams
@pytest.mark.usefixtures("restored")
def test_another_option_makes_another_plan():
    def smooth(u):
        for _ in range(8):
            u = u + 0.1 * (fusec.roll(u, 1, 0) + fusec.roll(u, -1, 1))
        return u

    x, jitted = fusec.asarray(numpy.ones((64, 128), "f4")), fusec.jit(smooth)
    for depth in 1, 4:
        fusec.configure(stencil_depth=depth)
        for function in smooth, jitted:
            counter = Counter()
            fusec.eval(function(x))
            assert counter.launches == 8 // depth


@pytest.mark.usefixtures("restored")
@pytest.mark.parametrize(("given", "meant"), [(True, "on"), ("0", "off"), ("auto", "auto")])
def test_mpi_direct_is_spelt_as_any_switch(given, meant):
    fusec.configure(mpi_direct=given)
    assert fusec.settings()["mpi_direct"] == meant


def test_the_pool_is_counted_capped_and_trimmed():
    source = """
        import fusec
        fusec.set_memory_limit(3 << 20)
        x = fusec.asarray(bytearray(2 << 20), dtype="u1")
        print(fusec.memory_usage().in_use >> 20)
        try:
            fusec.eval(x + 1)
        except fusec.exceptions.DeviceError as error:
            print("under the limit of 3" in str(error))
        fusec.set_memory_limit(None)
        print(int((x + 1)[5]))
        del x
        fusec.trim_memory()
        print(fusec.memory_usage().reserved)
    """
    assert run_python(source).split() == ["2", "True", "1", "0"]
