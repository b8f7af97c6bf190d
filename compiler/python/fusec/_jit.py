"""fusec.jit. Its dispatch is in C++; here is what happens only when a function is traced."""

import functools
import itertools
import os
import sys
import types
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar, overload

from . import _core, _exchange
from ._arguments import fail
from ._convert import asarray
from ._core import Array, Program
from ._explanation import Explanation
from ._snapshot import Snapshot
from .exceptions import DTypeError

__all__ = ["Jit", "jit"]

_P = ParamSpec("_P")
_R = TypeVar("_R")
_MOST_CONSTANTS = 4096


class _Static:
    """An argument that the function sees as it is, whatever its type."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value


def _unmarked(given: Any) -> Any:
    return given.value if type(given) is _Static else given


def _contents(tree: Any) -> list[Any]:
    """All the containers, keys and leaves."""
    if type(tree) is dict:
        return [tree, *tree, *itertools.chain.from_iterable(map(_contents, tree.values()))]
    if type(tree) is list or isinstance(tree, tuple):
        return [tree, *itertools.chain.from_iterable(map(_contents, tree))]
    return [tree]


class Jit(_core.Dispatcher, Generic[_P, _R]):
    """What `jit` returns."""

    def __init__(self, function: Callable[_P, _R]) -> None:
        if not callable(function):
            fail(f"jit: takes a function, not {type(function).__name__}.", DTypeError)
        inner = function.func if isinstance(function, functools.partial) else function
        super().__init__(getattr(inner, "__name__", type(inner).__name__).strip("<>"))
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._constants: dict[object, int] = {}
        self._serials = itertools.count()

    if TYPE_CHECKING:

        def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R:
            """All the work has been enqueued when this returns."""

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def explain(self, *args: Any, measure: bool = False, **kwargs: Any) -> Explanation:
        """The kernels that a call would launch. With `measure`, it times them on copies."""
        return self._explain(*self._mark(args, kwargs), bool(measure))

    def compile(self, *args: Any, arch: str | None = None, **kwargs: Any) -> Program:
        """A Program for `arch`, such as "sm_90", which needs no GPU; or for the default device.

        Its parameters are the Specs, arrays and floats among the arguments. Ints are built in.
        """
        if not isinstance(arch, str | None):
            fail(f'arch is {arch!r}, but must be a name such as "sm_90".', DTypeError)
        return self._compile(*self._mark(args, kwargs), arch or _core.default_device().name)

    def save(
        self,
        path: str | os.PathLike[str],
        *signatures: Any,
        arch: str | Iterable[str] | None = None,
    ) -> Program:
        """Writes, and returns, one Program with a variant for each signature and each `arch`.

        A signature is a tuple of what `compile` takes, or the one Spec of a function of one array.
        """
        if not signatures:
            fail("save: give a signature, such as (Spec((8, 4), float32), 0.5), for each variant.")
        targets = list(arch) if isinstance(arch, Iterable) and not isinstance(arch, str) else [arch]
        calls = [given if isinstance(given, tuple) else (given,) for given in signatures]
        program = Program.merge([self.compile(*args, arch=to) for to in targets for args in calls])
        program.save(path)
        return program

    def _mark(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return args, kwargs

    def _identify(self, constant: Any) -> int:
        """A number that is the same only for equal constants, of one type and in one state."""
        value = _unmarked(constant)
        # 0.0 equals -0.0, and (1,) equals (1.0,).
        text = repr(value) if isinstance(value, float | tuple) else None
        state = None if value is None or type(value) in (str, bool) else Snapshot(value).key
        key = (type(value), value, text, state)
        try:
            serial = self._constants.get(key)
        except TypeError:
            fail(
                f"jit: an argument of type {type(value).__name__} cannot be hashed, so it cannot "
                "select a trace. Pass arrays and numbers, in tuples, lists and dicts.",
                DTypeError,
            )
        if serial is None:
            if len(self._constants) >= _MOST_CONSTANTS:
                self._constants.clear()
            serial = self._constants[key] = next(self._serials)
        return serial

    def _interpret(self, leaf: Any) -> Array | int:
        """For an argument that is neither a fusec array nor one of Python's numbers."""
        numpy = sys.modules.get("numpy")
        if numpy and isinstance(leaf, numpy.inexact):
            return _core.from_buffer(leaf.tobytes(), (), leaf.dtype, None)[()]
        if isinstance(leaf, type) or not hasattr(leaf, "__dlpack__"):
            return self._identify(leaf)
        shared = _exchange.share_gpu_array(leaf)
        # A write to a copy would be lost, so it is an error.
        return _exchange.read_only(asarray(leaf)) if shared is None else shared

    def _trace(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _R:
        tree = (args, kwargs)
        before = _contents(tree)
        leaves = [_unmarked(item) for item in before if not isinstance(item, dict | list | tuple)]
        snapshot = Snapshot(leaves)
        try:
            result = self._function(*args, **kwargs)
        finally:
            if changed := Snapshot(leaves).key != snapshot.key:
                snapshot.restore()
        if changed:
            fail(
                "jit: the function changed an attribute of an object among its arguments, which "
                "later calls would not do. Write to the arrays themselves, as in "
                "`self.u[...] = new`, or return the new values."
            )
        if list(map(id, before)) != list(map(id, _contents(tree))):
            fail(
                "jit: the function changed a list or a dict among its arguments, which its caller "
                "would not see. Write to the arrays themselves, as in `state['u'][...] = new`, or "
                "return the new values."
            )
        return result


class _PartlyStaticJit(Jit[_P, _R]):
    def __init__(self, function: Callable[_P, _R], names: Iterable[str]) -> None:
        import inspect

        def run(*args: Any, **kwargs: Any) -> _R:
            return function(*map(_unmarked, args), **{k: _unmarked(v) for k, v in kwargs.items()})

        super().__init__(function)
        self._function = run
        parameters = inspect.signature(function).parameters
        self._static: set[str | int] = set()
        for name in names:
            if name not in parameters:
                fail(f"jit: static_argnames has {name!r}, which the function does not take.")
            self._static.add(name)
            if parameters[name].kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD:
                self._static.add(list(parameters).index(name))

    def _mark(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (
            tuple(_Static(v) if k in self._static else v for k, v in enumerate(args)),
            {k: _Static(v) if k in self._static else v for k, v in kwargs.items()},
        )

    def __call__(self, *args: Any, **kwargs: Any) -> _R:
        args, kwargs = self._mark(args, kwargs)
        return super().__call__(*args, **kwargs)


@overload
def jit(function: Callable[_P, _R], /, *, static_argnames: Iterable[str] = ()) -> Jit[_P, _R]: ...
@overload
def jit(*, static_argnames: Iterable[str] = ()) -> Callable[[Callable[_P, _R]], Jit[_P, _R]]: ...
def jit(function: Any = None, /, *, static_argnames: Iterable[str] = ()) -> Any:
    """Fuses the whole of a function, which is traced once for each signature.

    Arguments and results may be nested tuples, lists and dicts, and the function may write to the
    arrays among its arguments. Floats are run-time values, and so are ints that it uses only in
    arithmetic or as offsets in subscripts. Other ints, other objects, and the arguments in
    `static_argnames` select a trace.
    """
    if function is None:
        return functools.partial(jit, static_argnames=static_argnames)
    names = [static_argnames] if isinstance(static_argnames, str) else list(static_argnames)
    return _PartlyStaticJit(function, names) if names else Jit(function)
