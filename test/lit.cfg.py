"""Configures lit. CMake writes the paths into build/test/lit.site.cfg.py, which loads this file.

To run some tests alone: /usr/lib/llvm-22/bin/lit -v build/test/fusion
"""

import atexit
import os
import shutil
import tempfile

import lit.formats

config.name = "fusec"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(config.binary_dir, "test")

folders = [
    os.path.join(config.binary_dir, "bin"),
    config.llvm_tools_dir,
    os.path.join(config.cuda_root, "bin"),
    config.environment["PATH"],
]
cache = tempfile.mkdtemp(prefix="fusec-lit-")
atexit.register(shutil.rmtree, cache, ignore_errors=True)
config.environment.update(
    PATH=os.pathsep.join(folders),
    FUSEC_CACHE_DIR=cache,
    FUSEC_DEVICE="sim",
    FUSEC_FALLBACK="0",
)

if config.sanitizers:
    config.available_features.add("sanitized")

if shutil.which("ptxas", path=config.environment["PATH"]):
    config.available_features.add("ptxas")

config.substitutions += [
    ("%build", config.binary_dir),
    ("%examples", os.path.join(config.test_source_root, os.pardir, "docs", "examples")),
    # `%exits 2 COMMAND...` passes if the command's exit code is 2, and joins stderr to stdout.
    ("%exits", """sh -c '"$@" 2>&1; test $? -eq "$0"'"""),
]
