"""What the package shows of itself, which is what it promises."""

import subprocess
from types import ModuleType

import pytest

import fusec


def test_the_module_exports_only_its_entry():
    command = ["nm", "-D", "--defined-only", "-j", fusec._core.__file__]
    assert subprocess.check_output(command, text=True).split() == ["PyInit__core"]


def test_importing_everything_leaves_pythons_eval():
    scope = {}
    exec("from fusec import *", scope)
    assert "zeros" in scope and "eval" not in scope


@pytest.mark.parametrize("name", ["exceptions", "fd", "fft", "linalg", "mpi", "random", "testing"])
def test_a_submodule_shows_none_of_its_imports(name):
    module = getattr(fusec, name)
    shown = {key: getattr(module, key) for key in dir(module) if key[0] != "_"}
    assert shown and "fail" not in shown
    assert not any(isinstance(value, ModuleType) for value in shown.values())


def test_a_program_describes_itself():
    def scale(x, rate):
        x *= rate
        return x.sum()

    program = fusec.jit(scale).compile(fusec.Spec(3, "f4"), 0.5, arch="sm_90")
    assert [(one.shape, one.scalar) for one in program.parameters] == [((3,), False), ((), True)]
    assert {one.shape: one.into for one in program.results} == {(): None, (3,): 0}
    assert repr(program).startswith("Program(name='scale', target='sm_90'")


def test_a_draw_takes_a_shape_or_a_size():
    assert fusec.random.integers(0, 5, size=3).shape == (3,)
    with pytest.raises(TypeError, match="Give one"):
        fusec.random.integers(0, 5, (2,), size=3)
