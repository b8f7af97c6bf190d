"""Writes first inputs for each parser, in folders under the one that is named."""

import shutil
import sys
from pathlib import Path

import numpy
from safetensors.numpy import save_file

import fusec

ROOT = Path(__file__).parents[2]
ARRAYS = {
    "a": numpy.arange(6, dtype="f4").reshape(2, 3),
    "b": numpy.array(True),
    "c": numpy.zeros((0, 2), "c8"),
}


def folder(name):
    path = Path(sys.argv[1], name)
    path.mkdir(parents=True, exist_ok=True)
    return path


def looped(x):
    x = fusec.while_loop(lambda u: u.sum() < 9, lambda u: u @ u + 1, x)
    return fusec.cond(x.max() > 0, lambda: fusec.fd.laplacian(x), lambda: x[2:, 2:])


for name, array in ARRAYS.items():
    numpy.save(folder("npy") / name, array)
numpy.save(folder("npy") / "odd", ARRAYS["a"].astype(">i2").T)
numpy.savez(folder("npz") / "stored", **ARRAYS)
numpy.savez_compressed(folder("npz") / "deflated", **ARRAYS)
fusec.savez(folder("npz") / "wide", **ARRAYS)
save_file(ARRAYS, folder("safetensors") / "arrays", {"note": "text"})
for saved in ROOT.glob("test/cli/Inputs/*.fusec"):
    shutil.copy(saved, folder("program"))
fusec.jit(looped).compile(fusec.Spec((512, 512), "f4")).save(folder("program") / "looped")
(folder("cache") / "entry").write_bytes(b"name\0code")
for source in ROOT.glob("docs/examples/kernels/*.cu"):
    shutil.copy(source, folder("signatures"))
(folder("signatures") / "field").write_text("fusec::View<const double, 2>")
ptx = fusec.jit(fusec.negative).compile(fusec.Spec(4, "f4")).kernels[0].ptx
(folder("signatures") / "ptx").write_text(ptx)
