"""Files that NumPy and safetensors wrote are read, and they read fusec's."""

import json
import struct
import subprocess
import zipfile
from pathlib import Path

import numpy
import pytest
from support import assert_same

import fusec

DTYPES = "?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8"
ARRAYS = {code: numpy.arange(24).reshape(2, 3, 4).astype(code) for code in DTYPES} | {
    "no axes": numpy.array(2.5),
    "empty": numpy.zeros((0, 3), "f4"),
    "größe/层.0": numpy.arange(3.0),
    "long": numpy.arange(100_000) // 7,
}
ODD = {
    "fortran": numpy.asfortranarray(ARRAYS["f4"]),
    "big": ARRAYS["c8"].astype(">c16"),
    "both": numpy.asfortranarray(ARRAYS["i2"].astype(">i2")),
}


def native(array):
    return array.astype(array.dtype.newbyteorder("="))


def assert_holds(loaded, want):
    assert loaded.keys() == want.keys()
    for name, array in want.items():
        numpy.testing.assert_array_equal(numpy.asarray(loaded[name]), native(array), strict=True)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy(version, tmp_path):
    path = tmp_path / "größe.npy"
    for array in (ARRAYS | ODD).values():
        with path.open("wb") as file:
            numpy.lib.format.write_array(file, array, version)
        assert_same(fusec.load(path), native(array))


@pytest.mark.parametrize("save", ["savez", "savez_compressed"])
@pytest.mark.parametrize("arrays", [ARRAYS | ODD, {}], ids=["many", "none"])
def test_npz(save, arrays, tmp_path):
    getattr(numpy, save)(tmp_path / "theirs", **arrays)
    with fusec.load(tmp_path / "theirs.npz") as loaded:
        assert loaded.files == list(arrays)
        assert_holds(loaded, arrays)
    getattr(fusec, save)(tmp_path / "ours", **loaded)
    assert zipfile.ZipFile(tmp_path / "ours.npz").testzip() is None
    assert_holds(dict(numpy.load(tmp_path / "ours.npz")), arrays)
    assert_holds(fusec.load(tmp_path / "ours.npz"), arrays)
    assert ((tmp_path / "ours.npz").stat().st_size < 200_000) == ("comp" in save or not arrays)


def test_arrays_without_names_are_numbered(tmp_path):
    fusec.savez(tmp_path / "a.npz", [1, 2], 3.5, x=fusec.ones(2, fusec.bfloat16))
    want = {"x": numpy.ones(2, "f4"), "arr_0": numpy.array([1, 2]), "arr_1": numpy.array(3.5)}
    assert_holds(dict(numpy.load(tmp_path / "a.npz")), want)
    with pytest.raises(ValueError, match="arr_0"):
        fusec.savez(tmp_path / "a.npz", 1, arr_0=2)


def test_a_folder_that_another_tool_zipped(tmp_path):
    numpy.save(tmp_path / "x", ARRAYS["f4"])
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.mkdir("run")
        archive.write(tmp_path / "x.npy", "run/x.npy")
        archive.writestr("__MACOSX/run/._x.npy", "attributes")
        archive.comment = b"results"
    assert_holds(fusec.load(tmp_path / "a.zip"), {"run/x": ARRAYS["f4"]})


@pytest.mark.parametrize("arrays", [ARRAYS, {}], ids=["many", "none"])
def test_safetensors(arrays, tmp_path):
    safetensors = pytest.importorskip("safetensors.numpy")
    safetensors.save_file(arrays, tmp_path / "theirs", {"note": '[[[[[[[[[[ " {'})
    loaded = fusec.load(tmp_path / "theirs")
    assert_holds(loaded, arrays)
    fusec.save_safetensors(tmp_path / "ours", loaded)
    assert_holds(safetensors.load_file(tmp_path / "ours"), arrays)


def test_safetensors_keeps_bfloat16(tmp_path):
    fusec.save_safetensors(tmp_path / "a", {"w": fusec.asarray([1, -2.5], dtype=fusec.bfloat16)})
    assert (tmp_path / "a").read_bytes().endswith(bytes([0x80, 0x3F, 0x20, 0xC0]))
    loaded = fusec.load(tmp_path / "a")["w"]
    assert (loaded.dtype, loaded.tolist()) == (fusec.bfloat16, [1, -2.5])


def with_header(header, data=bytes(8)):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return lambda path: path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def entry(dtype="F32", shape=(2,), offsets=(0, 8)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


def saved(edit=bytes, save=numpy.savez, **arrays):
    def write(path):
        with path.open("wb") as file:
            save(file, **(arrays or {"x": ARRAYS["long"]}))
        path.write_bytes(edit(path.read_bytes()))

    return write


def zipped(name, method=zipfile.ZIP_STORED):
    def write(path):
        with zipfile.ZipFile(path, "w", method) as archive:
            archive.writestr(name, "text")

    return write


BAD = {
    "array 'o': object arrays": saved(o=numpy.array([None])),
    "array 's': structured arrays": saved(s=numpy.zeros(2, "f4,i4")),
    "no directory": saved(lambda data: data[:-30]),
    "array 'x': .*checksum": saved(lambda data: data[:999] + b"!" + data[1000:]),
    "array 'x': .*damaged": saved(lambda d: d[:999] + bytes(99) + d[1098:], numpy.savez_compressed),
    "method 12": zipped("x.npy", zipfile.ZIP_BZIP2),
    "array 'notes.txt': this is not a .npy": zipped("notes.txt"),
    "PyTorch": zipped("model/data.pkl"),
    "Git LFS": lambda path: path.write_text("version https://git-lfs.github.com/spec/v1"),
    "array 'w': the dtype F8_E4M3": with_header({"w": entry("F8_E4M3", [8])}),
    "lacks 4 bytes": with_header({"w": entry()}, bytes(4)),
    "takes 12": with_header({"w": entry(shape=[3])}),
    "do not follow": with_header({"v": entry(), "w": entry()}),
    "whole numbers": with_header({"w": entry(shape=[-2])}),
    "64": with_header({"w": entry(shape=[1] * 64 + [2])}),
    "no dtype": with_header({"w": 1}),
    "not a JSON object": with_header(b"{'w': 1}"),
    "nested": with_header(b'{"w":' + b"[" * 1_000_000),
    "over the limit": lambda path: path.write_bytes(struct.pack("<Q", 1 << 30) + b"{}"),
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_file_is_refused_by_name(message, tmp_path):
    BAD[message](tmp_path / "bad")
    with pytest.raises(fusec.Error, match=f"load: .*/bad: .*{message}"):
        fusec.load(tmp_path / "bad")


def test_a_write_that_is_refused_leaves_the_earlier_file(tmp_path):
    fusec.save_safetensors(tmp_path / "a", {"x": [1]})
    with pytest.raises(fusec.Error, match="array 'z': safetensors has no complex128"):
        fusec.save_safetensors(tmp_path / "a", {"x": [2], "z": [1j]})
    assert fusec.load(tmp_path / "a")["x"].tolist() == [1]


def test_the_command_takes_arrays_of_archives(tmp_path):
    command = Path(fusec.__file__).parents[2] / "bin" / "fusec"
    program = Path(__file__).parents[2] / "docs" / "examples" / "softmax.mlir"

    def run(*words):
        line = [command, "run", program, *words]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)

    numpy.savez(tmp_path / "in.npz", **{"a:b": numpy.zeros((1, 4), "f4"), "notes": [None]})
    assert run("in.npz:a:b", "-o", "y.safetensors").returncode == 0
    assert run("y.safetensors", "-o", "z.npz").returncode == 0
    assert numpy.load(tmp_path / "z.npz")["result_0"].tolist() == [[0.25] * 4]
    assert "no array named 'c'" in run("in.npz:c").stderr
    numpy.savez(tmp_path / "two.npz", u=1, v=2)
    assert "Name one, as in two.npz:NAME. It has: u v" in run("two.npz").stderr


def test_a_path_is_any_bytes_but_nul(tmp_path):
    odd = bytes(tmp_path) + b"/\xe9"
    program = fusec.jit(fusec.negative).compile(fusec.Spec(3, "f4"), arch="sm_90")
    fusec.save(odd, [1, 2])
    program.save(odd)
    assert fusec.load(odd + b".npy").tolist() == [1, 2]
    assert fusec.Program.load(odd).to_bytes() == program.to_bytes()
    for call in fusec.load, program.save, lambda path: fusec.save(path, [1]):
        with pytest.raises(fusec.Error, match="holds a NUL"):
            call(f"{tmp_path}/n\0ul")
    assert not (tmp_path / "n").exists()


def test_numpys_options_and_its_error_for_no_file(tmp_path):
    fusec.savez(tmp_path / "a", x=[1], allow_pickle=False)
    assert fusec.load(tmp_path / "a.npz", mmap_mode="r", allow_pickle=False).files == ["x"]
    with pytest.raises(NotImplementedError):
        fusec.load(tmp_path / "a.npz", mmap_mode="r+")
    for load in fusec.load, fusec.Program.load:
        with pytest.raises(FileNotFoundError, match="absent"):
            load(tmp_path / "absent")
