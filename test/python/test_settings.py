"""What an application can choose about the process that fusec is a guest in."""

import pytest
from support import ON_GPU, counts_kernels, run_python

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
        import os, fusec
        fusec.configure(threads=1, cache_dir="off")
        x = fusec.arange(1e5).reshape(100, -1)
        print(float((x - x.mean()).max(0).sum()), len(os.listdir("/proc/self/task")))
    """
    assert run_python(source, XDG_CACHE_HOME=str(tmp_path), FUSEC_CACHE_DIR="") == "49500000.0 1"
    assert not any(tmp_path.iterdir())
