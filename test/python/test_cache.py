"""The kernel cache, as processes that really compile share it."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import counts_kernels, run_python

pytestmark = counts_kernels

# The constant has every digit that float32 can hold.
SOURCE = """
    import fusec
    y = fusec.jit(lambda x: x * (1 + 2**-23))(fusec.ones(1, "f4"))
    assert y.tolist() == [1 + 2**-23]
    print(fusec.stats().kernels_compiled)
"""


def compiles(folder, **environment):
    return run_python(SOURCE, FUSEC_CACHE_DIR=str(folder), **environment) != "0"


def test_a_new_process_compiles_only_for_another_option_or_build(tmp_path):
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]
    assert compiles(tmp_path, FUSEC_DEBUG="1")
    library = Path(re.search(r"/.*/libfusec\.so.*", Path("/proc/self/maps").read_text())[0])
    image = bytearray(library.read_bytes())
    # The type and the name of the note that holds the build's id, which follows them.
    image[image.index(b"\3\0\0\0GNU\0") + 8] ^= 1
    (tmp_path / library.name).write_bytes(image)
    path = f"{tmp_path}:{library.parent}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    assert compiles(tmp_path, LD_LIBRARY_PATH=path)


def test_racing_processes_and_torn_entries(tmp_path):
    with ThreadPoolExecutor(16) as pool:
        assert any(list(pool.map(compiles, [tmp_path] * 16)))
    assert not compiles(tmp_path)
    for entry in tmp_path.glob("kernels/*.entry"):
        os.truncate(entry, entry.stat().st_size // 2)
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]
