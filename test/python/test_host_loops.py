"""Plain loops of many steps: what they compile, plan and keep, lazily and under jit."""

from pathlib import Path

import numpy
import pytest
from simulations import SHAPE, SIMULATIONS, HeatByRebinding, HeatInPlace, name_of, simulate
from support import Counter, counts_kernels, run_python

import fusec

each_simulation = pytest.mark.parametrize("simulation", SIMULATIONS, ids=name_of)
FIELD_BYTES = 4 * SHAPE[0] * SHAPE[1]


def kernels_of(simulation, steps, wrapper="", **environment):
    """How many distinct kernels a new process needs."""
    source = f"""
        import sys
        sys.path.insert(0, {str(Path(__file__).parent)!r})
        import fusec, simulations
        simulation = simulations.{name_of(simulation)}()
        run = {wrapper}(lambda state: simulations.simulate(fusec, simulation, {steps}, state))
        fusec.eval(run(tuple(map(fusec.asarray, simulation.start(1000)))))
        print(fusec.stats().kernels_compiled + fusec.stats().disk_hits)
    """
    return int(run_python(source, **environment))


@each_simulation
def test_flushes_change_no_result(simulation):
    start = simulation.start(400)
    got = simulate(fusec, simulation, 400, tuple(map(fusec.asarray, start)))
    for ours, theirs in zip(got, simulate(numpy, simulation, 400, start), strict=True):
        numpy.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-3)


@counts_kernels
@each_simulation
@pytest.mark.parametrize("wrapper", ["", "fusec.jit"], ids=["lazy", "jit"])
def test_a_thousand_steps_compile_at_most_two_more_kernels_than_twenty(simulation, wrapper):
    extra = kernels_of(simulation, 1000, wrapper) - kernels_of(simulation, 20, wrapper)
    if extra == 3 and wrapper and isinstance(simulation, HeatByRebinding):
        pytest.xfail("for a GPU, fusion cuts a long chain of padded stencils at uneven places")
    assert extra <= 2


@pytest.mark.parametrize("simulation", SIMULATIONS[:3], ids=name_of)
def test_all_flushes_but_the_first_and_the_last_share_one_plan(simulation, tmp_path):
    kernels_of(simulation, 1000, FUSEC_DUMP=str(tmp_path))
    assert len(list(tmp_path.glob("*-input.mlir"))) in (2, 3)


@counts_kernels
@each_simulation
def test_later_flushes_compile_nothing(simulation):
    state = tuple(map(fusec.asarray, simulation.start(700)))
    for t in range(700):
        if t == 350:
            counter = Counter()
        state = simulation.step(fusec, t, *state)
    assert counter.launches > 0
    assert counter.kernels == 0


def test_a_list_of_records_has_each_step():
    def run(xp):
        (u,), records = map(xp.asarray, HeatInPlace().start(0)), []
        for t in range(400):
            records.append(u[3, 4] + 0)
            u = u + 0.1 * (xp.roll(u, 1, 0) - u)
            if t % 7 == 0:
                records.append(u.max())
        fusec.eval(records)
        return [float(record) for record in records]

    numpy.testing.assert_allclose(run(fusec), run(numpy), rtol=1e-4)


def test_a_long_chain_on_one_element_compiles():
    @fusec.jit
    def iterate(x):
        for _ in range(60):
            x[...] = x * (2 - x)

    x = fusec.asarray([0.25])
    iterate(x)
    assert x.tolist() == pytest.approx([1])


def test_an_array_that_was_named_in_mid_loop_keeps_its_values():
    x = fusec.asarray([0, 10])
    for t in range(5000):
        x += 1
        if t == 1000:
            saved = x.copy()
    assert (saved.tolist(), x.tolist()) == ([1001, 1011], [5000, 5010])


@counts_kernels
@each_simulation
def test_temporaries_under_jit_do_not_grow_with_the_steps(simulation):
    def temporary_bytes(steps):
        run = fusec.jit(lambda state: simulate(fusec, simulation, steps, state))
        return run.compile(simulation.start(200), arch="sm_90").temporary_bytes

    assert temporary_bytes(200) <= temporary_bytes(40) + 2 * simulation.fields * FIELD_BYTES
