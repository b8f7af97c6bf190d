"""Bad input raises what NumPy's users catch, which is a fusec.Error too, and names their line."""

import threading

import numpy
import pytest

import fusec

CASES = [
    ("x + np.ones(2)", ValueError, r"\(2, 3\) and \(2\) do not broadcast"),
    ("x.reshape(4)", ValueError, "reshape"),
    ("x.T.reshape(6, copy=False)", ValueError, "needs a copy"),
    ("np.hstack([x, np.ones((3, 3))])", ValueError, "cannot be joined"),
    ("np.array([[1], [2, 3]])", ValueError, "ragged"),
    ("nest = []; nest.append(nest); np.array(nest)", ValueError, "hold themselves"),
    ("np.zeros(-1)", ValueError, "negative"),
    ("np.zeros(10**30)", ValueError, "too large"),
    ("bool(x)", ValueError, r"any\(\) or all\(\)"),
    ("x[::0]", ValueError, "step"),
    ("np.broadcast_to(x, (2, 2, 3))[0] = 1", ValueError, "read-only"),
    ("np.asarray([1], copy=False)", ValueError, "copy=False"),
    ("np.max(x[:0])", ValueError, "max"),
    ("np.seterr(all='raise')", ValueError, "cannot trap"),
    ("x.sum(2)", IndexError, "axis 2"),
    ("np.swapaxes(x, 0, 5)", ValueError, "axis 5"),
    ("x[2]", IndexError, "index 2"),
    ("x[10**30]", IndexError, "out of range"),
    ("x[0, 0, 0]", IndexError, "too many"),
    ("x[1.5]", IndexError, "1.5"),
    ("x[np.ones(3, bool)] = 0", IndexError, "mask of shape"),
    ("x[:1.5]", TypeError, "slice"),
    ("i += 0.5", TypeError, "float64.*int8"),
    ("np.sqrt(i, out=i)", TypeError, "astype"),
    ("x & 1", TypeError, "float64"),
    ("np.zeros(2.5)", TypeError, "integer"),
    ("np.zeros(2, 'text')", TypeError, "not a dtype"),
    ("np.sin('a')", TypeError, "str"),
    ("np.sin(None)", TypeError, "NoneType"),
    ("np.add(x)", TypeError, "2 operands"),
    ("float(x)", TypeError, "not a number"),
    ("len(x[0, 0])", TypeError, "no length"),
    ("hash(x)", TypeError, "hashed"),
    ("np.arange(2**64, 2**64 + 3)", OverflowError, "64 bits"),
    ("i + 300", OverflowError, "300"),
    ("i + 10**30", OverflowError, "64 bits"),
    ("x @ x", ValueError, "matmul"),
    ("x @= x.T", ValueError, "cannot replace"),
    ("x[[0.5]]", IndexError, "integers or bools"),
    ("x[[0, 1], [0, 1, 2]]", IndexError, "do not broadcast"),
    ("np.add.at([1], [0], 1)", TypeError, "writes to a fusec array"),
    ("x[x > 9].max()", ValueError, "no element"),
    ("x.T.ravel('K')", ValueError, "'C' or 'F'"),
    ("x.T.reshape(6, order='A')", ValueError, "'C' or 'F'"),
    ("x.flags['OWNDATA']", ValueError, "C_CONTIGUOUS"),
    ("np.array([[x[0]], [np.ones(3, device=other)]])", ValueError, "different devices"),
    ("x[x > 0] = x[x > 1]", ValueError, "5 elements.*picks 6"),
    ("x < 1j", TypeError, "less: takes real numbers, not complex128"),
    ("numpy.poly(x)", NotImplementedError, "numpy.poly.*numpy.asarray"),
    ("numpy.linalg.norm(x)", NotImplementedError, "numpy.linalg.norm"),
    ("np.poly", AttributeError, "does not have 'poly'"),
    ("x.byteswap()", AttributeError, "do not have 'byteswap'"),
    ("x.sort(None)", TypeError, "integer"),
    ("np.broadcast_to(x, (2, 2, 3)).sort()", ValueError, "read-only"),
    ("np.arange(1j)", TypeError, "integer"),
    ("x + np.ones(3, device=other)", ValueError, "different devices"),
]


@pytest.mark.parametrize(("statement", "kind", "message"), CASES, ids=[case[0] for case in CASES])
def test_refused(statement, kind, message):
    names = {
        "np": fusec,
        "numpy": numpy,
        "x": fusec.asarray([[1.0, 2, 3], [4, 5, 6]]),
        "i": fusec.asarray([1, 2], fusec.int8),
        "other": "sim" if fusec.default_device() == "reference" else "reference",
    }
    with pytest.raises(kind, match=f"^model.py:2: .*{message}") as raised:
        exec(compile(f"\n{statement}", "model.py", "exec"), names)
    assert isinstance(raised.value, fusec.Error)


@pytest.mark.parametrize("index", [-1, 6])
def test_unravel_index_checks_its_range(index):
    with pytest.raises(fusec.Error, match="out of range"):
        int(fusec.unravel_index(index, (2, 3))[0])


def test_polyval_picks_no_element():
    with fusec.guard(element_access=True):
        assert fusec.polyval([1, 2, 3], fusec.arange(3.0)).tolist() == [3, 6, 11]


def test_the_widening_guard():
    narrow, wide = fusec.ones(2, fusec.float32), fusec.ones(2)
    add = fusec.jit(lambda a, b: a + b)
    add(narrow, wide)
    with fusec.guard(widening=True):
        for widens in (
            lambda: narrow + wide,
            lambda: narrow * numpy.float64(2),
            lambda: fusec.hstack([narrow, wide]),
            lambda: add(narrow, wide),
        ):
            with pytest.raises(fusec.Error, match="float32 would be widened to float64"):
                widens()
        assert (narrow * 0.1 + wide.astype(fusec.float32)).dtype == fusec.float32
        with fusec.guard(widening=False):
            assert (narrow + wide).dtype == fusec.float64
    assert (narrow + wide).dtype == fusec.float64


def test_the_element_guard():
    x = fusec.asarray([[1.0, 2], [3, 4]])
    with fusec.guard(element_access=True):
        for touches in (lambda: x[0, 1], lambda: x.__setitem__((0, 0), 1), lambda: list(x[0])):
            with pytest.raises(fusec.Error, match="single element"):
                touches()
        x[0] = x[1]
        assert (float(x.sum()), x.tolist()) == (14, [[3, 4], [3, 4]])
    assert x[0, 0] == 3


def test_a_global_guard_reaches_other_threads_and_a_scope_does_not():
    def refused_elsewhere():
        outcome = []

        def touch():
            try:
                fusec.zeros(2)[0]
            except fusec.Error as error:
                outcome.append(error)

        thread = threading.Thread(target=touch)
        thread.start()
        thread.join()
        return bool(outcome)

    with fusec.guard(element_access=True):
        assert not refused_elsewhere()
    fusec.set_guard(element_access=True)
    try:
        assert refused_elsewhere()
    finally:
        fusec.set_guard(element_access=False)
