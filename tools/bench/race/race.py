#!/usr/bin/env python3
"""Checks and times engines on the workloads, then prints them side by side.

  race.py run fusec softmax stencil --out mine.jsonl    workloads or families; none means the 48
  race.py table h100.jsonl mine.jsonl --markdown        beside the recorded peers and the targets
  race.py run numpy,fusec-cpu --out host.jsonl          on the host, at reduced sizes

A time is the median of five batches of back-to-back calls, by the wall clock, with one wait at the
end of each batch. The first call includes compiling, with every cache empty. Results are checked on
fresh inputs against the same program in float64. The GPU's engines need PyTorch, and the host's
only NumPy.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence

from chart import draw_chart
from engines import ENGINES, Engine
from more_stencils import FAMILY as SIMULATIONS
from referees import NumpyReferee, Referee, TorchReferee, WrongResult, as_tuple, seconds_per_call
from registry import Workload, f32
from report import Row, print_table, read_results
from workloads import WORKLOADS

CACHE_VARIABLES = (
    "TORCHINDUCTOR_CACHE_DIR",
    "TRITON_CACHE_DIR",
    "CUPY_CACHE_DIR",
    "FUSEC_CACHE_DIR",
    "CUDA_CACHE_PATH",
)
# Its float32 sums down long columns lose digits, but it is the only peer on the host.
TIMED_EVEN_IF_INEXACT = "numpy"


def measure(name: str, engine: Engine, referee: Referee, workload: Workload) -> Row:
    arrays = list(map(engine.take, referee.inputs(workload.inputs)))
    function = engine.compile(workload.program)

    def batch(calls: int) -> float:
        return seconds_per_call(engine.wait, function, arrays, calls)

    first = batch(1)
    batch(3)
    calls = max(3, min(5000, round(0.04 / batch(3))))
    steady = statistics.median(batch(calls) for _ in range(5))

    # Checked on fresh values, so that nothing remembered from the timed calls can pass.
    inputs = referee.inputs(workload.inputs)
    results = as_tuple(function(*map(engine.take, inputs)))
    engine.wait(results)
    results = tuple(map(referee.adopt, results))
    moved = sum(array.nbytes for array in (*inputs, *results))
    row: Row = {"us": steady * 1e6, "first_ms": first * 1e3, "bytes": moved}
    try:
        referee.check(workload, inputs, results)
    except WrongResult as wrong:
        if name != TIMED_EVEN_IF_INEXACT:
            raise
        row["inexact"] = str(wrong)
    return row


def record(out: str, **row: object) -> None:
    with open(out, "a") as file:
        print(json.dumps(row), file=file)


def run_engine(name: str, labels: Sequence[str], out: str) -> None:
    engine = ENGINES[name]()
    referee = NumpyReferee() if engine.on_host else TorchReferee()
    machine = referee.machine()
    # One unrelated program first, so that start-up is not counted as compile time.
    warm_up = engine.compile(lambda xp, x: xp.sum(x * 3))
    engine.wait(warm_up(*map(engine.take, referee.inputs([f32(64)]))))
    for label in labels:
        workload = WORKLOADS[label].reduced() if engine.on_host else WORKLOADS[label]
        try:
            row = measure(name, engine, referee, workload)
        except Exception as failure:  # one engine's failure is a result, not the end of the race
            verdict = "unsupported" if isinstance(failure, engine.unsupported) else "failed"
            row = {verdict: f"{type(failure).__name__}: {failure}"[:400]}
        record(out, engine=name, workload=label, **machine, **row)
        referee.release()


def run(engines: Sequence[str], labels: Sequence[str], out: str, kept_caches: str | None) -> None:
    """Each engine gets a process of its own, and empty caches unless kept ones are given."""
    for name in engines:
        for label in labels:  # stands if the engine's process dies
            record(out, engine=name, workload=label, failed="not reached")
        with tempfile.TemporaryDirectory() as empty:
            caches = {v: os.path.join(kept_caches or empty, v) for v in CACHE_VARIABLES}
            environment = os.environ | caches | {"FUSEC_FALLBACK": "0"}
            command = [sys.executable, __file__, "engine", name, *labels, "--out", out]
            subprocess.run(command, env=environment, check=False)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=["run", "table", "engine"])
    parser.add_argument("words", nargs="+", help="ENGINE[,ENGINE...] [WORKLOAD...], or FILE...")
    parser.add_argument("--out", default="results.jsonl", help="results are appended to this file")
    parser.add_argument("--caches", help="keep the compile caches here, so a second run is warm")
    parser.add_argument("--only", nargs="+", default=[], help="the table's workloads or families")
    parser.add_argument("--markdown", action="store_true", help="print the table as Markdown")
    parser.add_argument("--chart", metavar="PNG", help="also draw the table's leads there")
    options = parser.parse_args()

    def selected(words: Sequence[str]) -> list[str]:
        if unknown := set(words) - set(WORKLOADS) - {w.family for w in WORKLOADS.values()}:
            parser.error(f"no such workload or family: {', '.join(sorted(unknown))}")
        return [k for k, w in WORKLOADS.items() if not words or k in words or w.family in words]

    if options.command == "table":
        if missing := [path for path in options.words if not os.path.isfile(path)]:
            parser.error(f"no such file: {', '.join(missing)}")
        print_table(options.words, selected(options.only), options.markdown)
        if options.chart:
            draw_chart(read_results(options.words, selected(options.only)), options.chart)
        return
    engines, labels = options.words[0].split(","), selected(options.words[1:])
    if not options.words[1:]:
        labels = [k for k in labels if WORKLOADS[k].family != SIMULATIONS]
    if unknown := set(engines) - set(ENGINES):
        parser.error(f"no such engine: {', '.join(sorted(unknown))}; try {', '.join(ENGINES)}")
    if options.command == "engine":
        run_engine(engines[0], labels, options.out)
    else:
        run(engines, labels, options.out, options.caches)
        print_table([options.out], selected(options.only), options.markdown)


if __name__ == "__main__":
    main()
