"""Beside an application that uses MPI itself."""

import numpy
import pytest
from ranks_support import RANK, RANKS, assert_equal, noise

import fusec
from fusec import mpi

MPI = pytest.importorskip("mpi4py.MPI")
DATA = noise(0, (11, 5))


def test_bad_communicators_are_refused():
    with pytest.raises(fusec.Error, match="communicator is null"):
        mpi.shard(DATA, MPI.COMM_NULL)
    with pytest.raises(fusec.Error, match="different communicators"):
        mpi.shard(DATA) + mpi.shard(DATA, MPI.COMM_SELF)


def test_a_communicator_of_the_application():
    comm = MPI.COMM_WORLD.Split(RANK % 2)
    # Its own messages are never taken for fusec's.
    waiting = comm.irecv(source=MPI.ANY_SOURCE)
    x = mpi.shard(DATA + RANK % 2, comm)
    assert (mpi.rank(comm), mpi.size(comm)) == (comm.rank, comm.size)
    assert_equal(fusec.roll(x, 3, 0), numpy.roll(DATA + RANK % 2, 3, 0))
    comm.send("mine", comm.rank)
    assert waiting.wait() == "mine"
    comm.Free()
    assert_equal(x.max(), DATA.max() + RANK % 2)


@pytest.mark.skipif(fusec.default_device().name.startswith("cuda"), reason="needs MPI for CUDA")
def test_an_array_made_ready_for_the_applications_calls():
    x = fusec.arange(4.0) * (RANK + 1)
    MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, mpi.ready(x))
    assert_equal(x + 0, numpy.arange(4.0) * RANKS * (RANKS + 1) / 2)
