"""The package as a guest in a process: importing, threads, signals, fork and exit."""

import ctypes
import threading

import numpy
from support import counts_kernels, needs_gpu, run_python

import fusec


def test_importing_starts_nothing():
    source = """
        import os, sys
        import fusec
        print(len(os.listdir("/proc/self/task")), "libcuda" in open("/proc/self/maps").read())
        print((fusec.asarray([1, 2]) + 1).tolist(), "numpy" in sys.modules)
    """
    assert run_python(source).splitlines() == ["1 False", "[2, 3] False"]


def test_llvm_is_not_exported():
    core = ctypes.CDLL(fusec._core.__file__)
    assert hasattr(core, "_ZN5fusec5statsEv")
    assert not hasattr(core, "LLVMContextCreate")


def test_a_child_computes_after_import_and_fork():
    source = """
        import os, fusec
        if os.fork() == 0:
            print(int(fusec.arange(5).sum()), flush=True)
            os._exit(0)
        print(os.wait()[1], int(fusec.arange(4).sum()))
    """
    assert run_python(source).split() == ["10", "0", "6"]


@needs_gpu
def test_a_child_of_a_process_that_used_the_gpu_gets_an_error():
    source = """
        import os, warnings, fusec
        warnings.simplefilter("ignore")
        int(fusec.arange(4).sum())
        if os.fork() == 0:
            try:
                int(fusec.arange(5).sum())
            except fusec.Error as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
    """
    assert "forked" in run_python(source)


@needs_gpu
def test_arrays_outlive_the_end_of_their_context():
    source = """
        import ctypes, fusec
        f = fusec.jit(lambda a: (a * 2).sum())
        x = fusec.arange(1000.0)
        y = x + f(x)
        fusec.eval(y)
        driver = ctypes.CDLL("libcuda.so.1")
        # What cudaDeviceReset does, and then what the next call of CUDA's runtime does.
        assert driver.cuDevicePrimaryCtxReset_v2(0) == 0
        for _ in range(2):
            try:
                float(f(y))
            except fusec.Error as error:
                print(error)
            assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0) == 0
        del x
    """
    assert run_python(source).count("cuda:0 has been reset") == 2


def test_threads_share_arrays_and_jit_functions():
    shared = fusec.asarray(numpy.arange(100.0)) * 2
    f = fusec.jit(lambda a, k: (a + k).sum())
    results = {}

    def work(k):
        results[k] = {float(f(shared, k)) for _ in range(20)} | {float((shared + k).sum())}

    threads = [threading.Thread(target=work, args=(k,)) for k in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {k: {9900.0 + 100 * k} for k in range(4)}


@counts_kernels
def test_another_thread_runs_during_a_compile_and_ctrl_c_ends_it():
    source = """
        import os, signal, threading, time, fusec
        def step(x, k):
            for bit in bin(k)[2:]:
                x = fusec.tanh(x) if bit == "1" else fusec.erf(x)
            return x
        def slow():
            "Hundreds of kernels, each unlike the others."
            return [step(fusec.arange(float(k)), k) for k in range(1000, 1400)]
        def interrupt():
            while fusec.stats().kernels_compiled == 0:
                time.sleep(0.005)
            os.kill(os.getpid(), signal.SIGINT)
        threading.Thread(target=interrupt).start()
        try:
            fusec.jit(slow)()
        except KeyboardInterrupt:
            print(fusec.stats().launches, int(fusec.arange(5).sum()), flush=True)
        os._exit(0)
    """
    launches, total = run_python(source, FUSEC_CACHE_DIR="off").split()
    assert (launches, total) == ("0", "10")


@needs_gpu
def test_ctrl_c_ends_a_wait():
    source = """
        import os, signal, threading, time, fusec
        x = fusec.asarray([float(k) for k in range(1 << 20)])
        fusec.eval(fusec.sin(x[:, None] * x).sum())
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        start = time.monotonic()
        try:
            fusec.synchronize()
        except KeyboardInterrupt:
            print(time.monotonic() - start < 0.5)
    """
    assert run_python(source) == "True"


def test_exit_with_shared_arrays_and_a_busy_daemon_thread():
    source = """
        import threading, numpy, fusec
        imported = fusec.from_dlpack(numpy.ones(3))
        exported, capsule = numpy.from_dlpack(imported), imported.__dlpack__()
        f = fusec.jit(lambda a: a + imported)
        f(imported)
        started = threading.Event()
        def spin():
            while True:
                f(fusec.from_dlpack(numpy.ones(3)))
                started.set()
        threading.Thread(target=spin, daemon=True).start()
        started.wait()
        print("done")
    """
    assert run_python(source) == "done"
