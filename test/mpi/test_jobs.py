"""Starts MPI jobs on this machine: the tests that run on every rank, and jobs that must fail."""

import importlib.util
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ON_GPU = os.environ.get("FUSEC_DEVICE", "").startswith("cuda")
JOBS = [(2, "cuda")] if ON_GPU else [(1, "cpu"), (2, "cpu"), (3, "sim"), (4, "cpu")]
ENVIRONMENT = os.environ | {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "FUSEC_FALLBACK": "0",
    "FUSEC_THREADS": "1",
}


def run(command, **environment):
    return subprocess.run(
        command,
        env=ENVIRONMENT | environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )


def job(ranks, *command, **environment):
    # More ranks than cores take turns, and stay off the network.
    options = ["--oversubscribe", "--bind-to", "none", "--mca", "btl", "self,vader"]
    return run(["mpirun", *options, "-n", str(ranks), *command], **environment)


def passes(finished):
    assert finished.returncode == 0, finished.stdout
    return finished.stdout


def python(source):
    return sys.executable, "-c", textwrap.dedent(source)


@pytest.mark.parametrize(("ranks", "device"), JOBS)
def test_python_on_every_rank(ranks, device):
    command = sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", HERE / "ranks"
    assert passes(job(ranks, *command, FUSEC_DEVICE=device)).count(" passed") == ranks


@pytest.mark.parametrize(("ranks", "device"), JOBS)
def test_cpp_on_every_rank(ranks, device):
    assert passes(job(ranks, "fusec_mpi_tests", FUSEC_DEVICE=device)).count("PASSED") == ranks


@pytest.mark.parametrize("ranks", [2] if ON_GPU else [1, 2, 3, 4])
def test_the_examples_draw_the_same_pictures(ranks, tmp_path):
    alone, shared = tmp_path / "alone.png", tmp_path / "shared.png"
    passes(run(["fusec_gray_scott", "64", "120", alone]))
    passes(job(ranks, "fusec_gray_scott_mpi", "64", "120", shared))
    assert shared.read_bytes() == alone.read_bytes()

    wave = sys.executable, HERE.parents[1] / "docs/examples/acoustic_wave.py"
    passes(run([*wave, "--size=16", "--steps=40", "--out", alone]))
    passes(job(ranks, *wave, "--size=16", "--steps=40", "--out", shared, "--mpi"))
    assert shared.read_bytes() == alone.read_bytes()


START = """
import os, sys, time
import fusec
from fusec import mpi
x = mpi.shard(fusec.arange(12.0))
"""
FAILURES = {
    "ends the job: ZeroDivisionError": "1 / (mpi.rank() - 1)",
    "has finished": "mpi.rank() == 1 and sys.exit()",
    "exiting with status 1": "sys.exit('no input') if mpi.rank() == 1 else time.sleep(600)",
    "computing something else": "mpi.rank() == 1 and print(x.max())",
    "waited 2 s": "mpi.rank() == 1 and time.sleep(600)",
    "signal 9": "mpi.rank() == 1 and os.kill(os.getpid(), 9)",
    "index 40": "print((x * fusec.ones(3)[(x > 10) * 40]).sum())",
    "out of memory": "print(mpi.gather(mpi.from_local(fusec.ones((mpi.rank() % 2, 1)))"
    " * fusec.ones(1 << 38))[0, 0])",
}


@pytest.mark.parametrize("message", FAILURES)
def test_a_failure_on_one_rank_ends_the_job(message):
    source = f"{START}{FAILURES[message]}\nprint('the sum is', x.sum())"
    limit = "2" if "waited" in message else "0"
    finished = job(3, *python(source), FUSEC_MPI_TIMEOUT=limit)
    assert finished.returncode != 0
    assert message in finished.stdout and "the sum is 66" not in finished.stdout


@pytest.mark.skipif(not importlib.util.find_spec("mpi4py"), reason="needs mpi4py")
def test_an_error_before_the_first_sharded_array_ends_the_job():
    source = """
        from mpi4py import MPI
        import fusec
        assert MPI.COMM_WORLD.rank != 1, "no input file"
        MPI.COMM_WORLD.Barrier()
    """
    finished = job(2, *python(source))
    assert finished.returncode != 0
    assert "rank 1 ends the job: AssertionError: no input file" in finished.stdout


def test_a_process_that_no_launcher_started_is_a_job_of_one():
    assert passes(run(python(f"{START}print(mpi.size(), mpi.local_rank(), x.sum())"))) == (
        "1 None 66.0\n"
    )


def test_plain_fusec_loads_no_mpi():
    source = "import fusec; print(fusec.ones(3).sum(), 'mpi' in open('/proc/self/maps').read())"
    assert passes(run(python(source))) == "3.0 False\n"


LAUNCHERS = [
    "LOCAL_RANK",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "SLURM_LOCALID",
]


def test_the_innermost_launcher_gives_the_local_rank():
    source = f"""
        import os, fusec
        for number, variable in enumerate(reversed({LAUNCHERS})):
            os.environ[variable] = str(number)
            print(fusec.mpi.local_rank(), end=" ")
        os.environ[variable] = "first"
        fusec.mpi.local_rank()
    """
    output = run(python(source)).stdout
    assert "0 1 2 3 4 " in output and "LOCAL_RANK is 'first', which is not a rank" in output


def test_a_forked_child_is_no_rank():
    source = """
        if (child := os.fork()) == 0:
            try:
                mpi.gather(x)
            except fusec.Error as error:
                print("refused" if "forked" in str(error) else error)
            sys.exit(0)
        os.waitpid(child, 0)
        print("the sum is", x.sum())
    """
    output = passes(job(2, *python(START + textwrap.dedent(source))))
    assert output.count("refused") == output.count("66.0") == 2


def test_the_variable_of_another_mpi_is_not_heeded():
    source = "from fusec import mpi; print(mpi.takes_device_pointers())"
    assert passes(run(python(source), MPICH_GPU_SUPPORT_ENABLED="1")) == passes(run(python(source)))


@pytest.mark.skipif(not importlib.util.find_spec("mpi4py"), reason="needs mpi4py")
def test_mpi_for_one_thread_is_not_called_from_another():
    source = """
        import mpi4py, threading
        mpi4py.rc.thread_level = "single"
        from mpi4py import MPI
        from fusec import mpi
        print(mpi.size())
        threading.Thread(target=mpi.size).start()
    """
    assert "MPI was started for one thread" in run(python(source)).stdout


@pytest.mark.skipif(not importlib.util.find_spec("mpi4py"), reason="needs mpi4py")
def test_an_error_in_a_forked_child_leaves_the_job_running():
    source = """
        from mpi4py import MPI
        import os, sys, fusec
        if os.fork() == 0:
            # An ordinary exit would run mpi4py's own finalizer.
            sys.excepthook(ValueError, ValueError("the child fails"), None)
            os._exit(1)
        os.wait()
        print(fusec.mpi.shard(fusec.arange(12.0)).sum())
    """
    assert passes(job(2, *python(source), FUSEC_MPI_TIMEOUT="20")).count("66.0") == 2


@pytest.mark.skipif(not importlib.util.find_spec("mpi4py"), reason="needs mpi4py")
def test_an_mpi_that_is_only_built_for_cuda_is_staged_and_keeps_its_threads(tmp_path):
    (tmp_path / "built.c").write_text("int MPIX_Query_cuda_support(void) { return 1; }")
    passes(run(["gcc", "-shared", tmp_path / "built.c", "-o", tmp_path / "built.so"]))
    source = """
        from mpi4py import MPI
        from fusec import mpi
        print(mpi.takes_device_pointers(), MPI.Query_thread() == MPI.THREAD_MULTIPLE)
    """
    assert passes(run(python(source), LD_PRELOAD=str(tmp_path / "built.so"))) == "False True\n"
