"""Memory that is shared with other libraries. Tests that need a library skip without it."""

import gc
import weakref

import numpy
import pytest
from support import ON_GPU, Counter, assert_same, counts_kernels, needs_gpu, on_host, run_python

import fusec


class Owner:
    """Another library's array on the default device, as DLPack alone shows it."""

    def __init__(self, values):
        self.array = values if isinstance(values, fusec.Array) else fusec.asarray(values)

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class OldOwner(Owner):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("kind", [Owner, OldOwner])
@pytest.mark.parametrize("dtype", [fusec.bool, fusec.uint16, fusec.bfloat16, fusec.float64])
def test_writes_go_both_ways(kind, dtype):
    owner = kind(fusec.asarray([0, 0, 1], dtype))
    x = fusec.from_dlpack(owner)
    x[0] = 1
    owner.array[2] = 0
    assert (x.dtype, x.tolist(), owner.array.tolist()) == (dtype, [1, 0, 0], [1, 0, 0])


def test_negative_strides_and_offsets():
    x = fusec.from_dlpack(Owner(fusec.arange(6).reshape(2, 3)[:, ::-1]))
    assert (x.strides, (x + 1).tolist()) == ((24, -8), [[3, 2, 1], [6, 5, 4]])


def test_a_read_of_shared_memory_is_not_deferred():
    owner = Owner([1.0, 2.0])
    x = fusec.from_dlpack(owner)
    twice, first = x * 2, x[0]
    owner.array[...] = 0
    assert (twice.tolist(), float(first)) == ([2, 4], 1)


def test_overlap_is_judged_by_address():
    def shift(to, source):
        to[1:] = source[:-1]

    for f in (shift, fusec.jit(shift)):
        owner = Owner([0, 1, 2, 3, 4])
        f(fusec.from_dlpack(owner), fusec.from_dlpack(owner))
        assert owner.array.tolist() == [0, 0, 1, 2, 3]


def test_the_read_only_flag():
    repeated = fusec.broadcast_to(fusec.asarray([1.0]), (3,))
    with pytest.raises(ValueError, match="read-only"):
        fusec.from_dlpack(Owner(repeated))[0] = 2
    with pytest.raises(BufferError, match="read-only"):
        repeated.__dlpack__()


def test_copies_and_devices():
    owner = Owner([1.0, 2.0])
    fusec.from_dlpack(owner, copy=True)[0] = 5
    fusec.from_dlpack(owner.array.__dlpack__(copy=True))[1] = 5
    assert fusec.from_dlpack(owner, device="reference").device == "reference"
    assert numpy.from_dlpack(owner.array, device="cpu").tolist() == [1, 2]


def test_a_capsule_is_taken_once():
    capsule = fusec.ones(2).__dlpack__(max_version=(1, 0))
    assert fusec.from_dlpack(capsule).tolist() == [1, 1]
    with pytest.raises(BufferError, match="used already"):
        fusec.from_dlpack(capsule)


@counts_kernels
def test_imported_arrays_fuse_under_jit_or_a_promise():
    def f(a):
        return fusec.tanh(a * a + 1) * 0.5

    x = fusec.from_dlpack(Owner([1.0, 2.0]))
    counter = Counter()
    jitted = fusec.jit(f)(x)
    with fusec.exclusive():
        promised = f(x)
    assert (float(x[1]), counter.launches) == (2, 2)
    assert_same([jitted, promised], [numpy.tanh([2.0, 5.0]) / 2] * 2)


@on_host
def test_numpy_shares_memory_both_ways():
    host = numpy.arange(6.0).reshape(2, 3)
    x = fusec.from_dlpack(host[::-1, 1:])
    x *= 10
    numpy.from_dlpack(x.T)[0, 0] = -1
    assert host.tolist() == [[0, 10, 20], [3, -1, 50]]
    host.flags.writeable = False
    assert not numpy.from_dlpack(fusec.from_dlpack(host)).flags.writeable
    assert not hasattr(x, "__cuda_array_interface__")


def test_the_producer_lives_as_long_as_it_is_needed():
    host = numpy.ones(4)
    reference = weakref.ref(host)
    view = fusec.from_dlpack(host)[1:]
    unused_capsule = view.__dlpack__()
    del host, view
    assert reference() is not None
    del unused_capsule
    gc.collect()
    assert reference() is None


def test_a_refused_tensor_stays_with_its_producer():
    host = numpy.zeros(17, numpy.uint8)[1:].view(numpy.float64)
    reference = weakref.ref(host)
    with pytest.raises(ValueError, match="not a multiple of 8"):
        fusec.from_dlpack(host)
    del host
    assert reference() is None


def test_torch(torch):
    tensor = torch.arange(6, dtype=torch.bfloat16, device="cuda" if ON_GPU else "cpu").reshape(2, 3)
    x = fusec.from_dlpack(tensor.T)
    x += 1
    back = torch.from_dlpack(fusec.jit(lambda a: a * 2)(x))
    assert torch.equal(back, 2 * tensor.T)
    assert tensor.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert torch.from_dlpack(x).data_ptr() == tensor.data_ptr()


def test_jax():
    jnp = pytest.importorskip("jax.numpy")
    x = fusec.from_dlpack(jnp.arange(4.0))
    assert jnp.from_dlpack(x * 2).tolist() == [0, 2, 4, 6]


@needs_gpu
def test_an_import_waits_for_the_producers_stream(torch):
    with torch.cuda.stream(torch.cuda.Stream()), fusec.Stream():
        tensor = torch.zeros(1 << 24, device="cuda")
        torch.cuda._sleep(200_000_000)
        tensor.fill_(3)
        x = fusec.from_dlpack(tensor)
        del tensor
        torch.full((1 << 24,), 9.0, device="cuda")
        assert (float(x.min()), float(x.max())) == (3, 3)


@needs_gpu
def test_an_export_holds_back_the_consumers_stream(torch):
    producer = torch.cuda.Stream()
    with fusec.Stream.borrow(producer.cuda_stream):
        x = fusec.asarray(numpy.zeros(1 << 20, "f4"))
        fusec.eval(x + 1)
        with torch.cuda.stream(producer):
            torch.cuda._sleep(200_000_000)
        with torch.cuda.stream(torch.cuda.Stream()):
            assert torch.from_dlpack(x + 3).min().item() == 3
        fusec.synchronize()


@needs_gpu
def test_the_cuda_array_interface():
    cupy = pytest.importorskip("cupy")

    class Bare:
        def __init__(self, array):
            self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__

    theirs = cupy.arange(6.0).reshape(2, 3)
    x = fusec.asarray(Bare(theirs[:, ::2]))
    x += 10
    cupy.asarray(Bare(x.T))[0] = -1
    assert theirs.tolist() == [[-1, 1, 12], [-1, 4, 15]]
    assert fusec.asarray(theirs).__cuda_array_interface__["data"][0] == theirs.data.ptr


@needs_gpu
@pytest.mark.parametrize("order", ["fusec, torch, triton, jax", "jax, triton, torch, fusec"])
def test_one_process_with_the_other_compilers(order, tmp_path):
    for name in ("torch", "triton", "jax"):
        pytest.importorskip(name)
    source = f"""
        import os, warnings
        warnings.simplefilter("ignore")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        import {order}
        def f(x):
            return (x * x + 1).sum()
        t = torch.arange(4.0, device="cuda")
        ours = lambda: fusec.jit(f)(fusec.from_dlpack(t))
        print(*map(int, [ours(), torch.compile(f)(t), jax.jit(f)(jax.numpy.arange(4.0)), ours()]))
    """
    assert run_python(source, FUSEC_CACHE_DIR=str(tmp_path)) == "18 18 18 18"


class Producer:
    """A NumPy array that claims another of DLPack's devices."""

    def __init__(self, array, device):
        self.array, self.device = array, device

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, *, dl_device=None, **options):
        assert dl_device == (1, 0) or self.device[0] == 3
        return self.array.__dlpack__(**options)


def test_pinned_memory_is_copied_as_any_on_the_host():
    host = numpy.arange(3.0)
    x = fusec.asarray(Producer(host, (3, 0)))
    x += 1
    assert (x.device, host.tolist()) == (fusec.default_device(), [0, 1, 2])


def test_an_owner_copies_what_cannot_be_shared():
    field = numpy.array([(1, 2.5), (3, 4.5)], "i1,f8")["f1"]
    assert fusec.from_dlpack(field, copy=True).tolist() == [2.5, 4.5]
    with pytest.raises(BufferError):
        fusec.from_dlpack(field, copy=False)
    rocm = Producer(numpy.arange(2.0), (10, 0))
    assert fusec.from_dlpack(rocm, device="cpu").tolist() == [0, 1]
    with pytest.raises(BufferError, match="neither CUDA nor the host"):
        fusec.from_dlpack(rocm, copy=False)


@pytest.mark.parametrize("device", [(3, 0), (1, 1), (2, 99), (13, 0)])
def test_an_export_to_a_device_that_is_not_ours_is_refused(device):
    with pytest.raises(BufferError, match="cannot export"):
        fusec.arange(3).__dlpack__(dl_device=device, copy=True)


@needs_gpu
def test_a_pinned_tensor_goes_to_the_gpu():
    torch = pytest.importorskip("torch")
    x = fusec.asarray(torch.arange(3.0).pin_memory())
    assert (x.device, x.tolist()) == (fusec.default_device(), [0, 1, 2])


@needs_gpu
def test_dropping_an_import_spares_the_capture_of_another_library():
    torch = pytest.importorskip("torch")
    tensor = torch.zeros(4, device="cuda")
    imported, graph = fusec.from_dlpack(torch.ones(4, device="cuda")), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        tensor += 1
        del imported
    graph.replay()
    assert tensor.tolist() == [1] * 4
