#!/usr/bin/env python3
"""Races torch.compile's back ends on three transformers: the time of a step, and of compiling.

    torch_race.py [--out FILE] [--only gpt2,train,...] [--backends fusec,inductor] [--jobs N]
    torch_race.py --report FILE

Each case runs in a process of its own, with empty caches. Inference is in bfloat16, without
gradients. A training step is forward, loss and backward under autocast to bfloat16, with dropout
and without an optimiser. A step's time is the median of seven batches, each ended by a wait.

"Compile" counts from each graph's arrival from AOTAutograd until it can run. Inductor's passes on
the joint graph and its tuning at the first launch are left out of it. "Wait" is the whole first
step. With --jobs, cases compile side by side on separate cores, and then have the GPU in turn.
"""

import argparse
import fcntl
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import Queue
from typing import Any

MODELS = ("gpt2", "bert", "llama")
BATCHES = {"small": (1, 128), "large": (16, 512)}
Record = dict[str, Any]


def timed_backend(name: str) -> tuple[Any, Callable[[], float]]:
    if name == "fusec":
        import fusec.torch

        return name, lambda: fusec.torch.report().compile_seconds
    from torch._inductor.compile_fx import compile_fx, compile_fx_inner

    spent: list[float] = []

    def inner(*args: Any, **kwargs: Any) -> Any:
        start = time.perf_counter()
        compiled = compile_fx_inner(*args, **kwargs)
        spent.append(time.perf_counter() - start)
        return compiled

    return lambda graph, inputs: compile_fx(graph, inputs, inner_compile=inner), lambda: sum(spent)


def step_of(name: str, task: str, batch: str, backend: Any) -> Callable[[], Any]:
    import torch
    from torch_models import TRANSFORMERS, tokens_for

    torch.manual_seed(0)
    with torch.device("cuda"):
        model = TRANSFORMERS[name](False, 0.1)
    tokens = tokens_for(model, *BATCHES[batch])
    fast = torch.compile(model if task == "train" else model.bfloat16().eval(), backend=backend)

    def infer() -> Any:
        with torch.no_grad():
            return fast(tokens).logits[0, -1]

    def train() -> Any:
        model.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            loss = fast(tokens, labels=tokens).loss
        loss.backward()
        return loss.detach()

    return train if task == "train" else infer


def measure(name: str, task: str, batch: str, backend: str, lock: str) -> Record:
    import torch

    def seconds(count: int) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(count):
            step()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / count

    compiler, compile_seconds = timed_backend(backend)
    step = step_of(name, task, batch, compiler)
    with open(lock) as gpu:
        fcntl.flock(gpu, fcntl.LOCK_SH)
        wait = seconds(1)
        fcntl.flock(gpu, fcntl.LOCK_UN)
        fcntl.flock(gpu, fcntl.LOCK_EX)
        count = max(2, round(0.1 / seconds(5)))
        each = statistics.median(seconds(count) for _ in range(7))
        check = step().float().norm().item()
    return {
        **{"model": name, "task": task, "batch": batch, "backend": backend, "check": check},
        **{"step_ms": 1e3 * each, "compile_s": compile_seconds(), "wait_s": wait},
        "peak_gb": torch.cuda.max_memory_allocated() / 1e9,
    }


def race(cases: list[tuple[str, ...]], jobs: int, out: Path) -> None:
    cores = sorted(os.sched_getaffinity(0))
    shares: Queue[list[int]] = Queue()
    for job in range(jobs):
        shares.put(cores[job::jobs])

    def run(case: tuple[str, ...]) -> None:
        share = shares.get()
        with tempfile.TemporaryDirectory() as empty:
            caches = (
                "FUSEC_CACHE_DIR",
                "TORCHINDUCTOR_CACHE_DIR",
                "TRITON_CACHE_DIR",
                "CUDA_CACHE_PATH",
            )
            pinned = ["taskset", "-c", ",".join(map(str, share))]
            command = [*pinned, sys.executable, __file__, "--case", *case, str(out)]
            subprocess.run(command, env={**os.environ, **dict.fromkeys(caches, empty)}, check=False)
        shares.put(share)

    out.touch()
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(run, cases))


def report(path: Path) -> None:
    records = [json.loads(line) for line in path.read_text().splitlines()]
    found = {(r["model"], r["task"], r["batch"], r["backend"]): r for r in records}
    columns = {"step_ms": "Step (ms)", "compile_s": "Compile (s)", "wait_s": "Wait (s)"}
    print("| Case |", *(f"{title}: Inductor | fusec |" for title in columns.values()))
    print("|---|" + "---:|" * 2 * len(columns))
    leads: dict[str, list[float]] = {column: [] for column in columns}
    for case in itertools.product(MODELS, ("infer", "train"), BATCHES):
        theirs, ours = found.get((*case, "inductor")), found.get((*case, "fusec"))
        if theirs and ours:
            print(
                f"| {', '.join(case)} |", *(f"{theirs[k]:.2f} | {ours[k]:.2f} |" for k in columns)
            )
            for column, lead in leads.items():
                lead.append(theirs[column] / ours[column])
            if abs(ours["check"] / theirs["check"] - 1) > 0.03:
                print(f"The results differ: {ours['check']} and {theirs['check']}")
    if leads["step_ms"]:
        means = (f"| {statistics.geometric_mean(lead):.2f} |" for lead in leads.values())
        print("| Lead (geometric mean) |", *means)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--out", type=Path, default=Path("torch_race.jsonl"), help="is added to")
    parser.add_argument("--only", default="", help="words that a case must have, with commas")
    parser.add_argument("--backends", default="inductor,fusec")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--report", type=Path, help="prints the table of an earlier race")
    parser.add_argument("--case", nargs=5, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.case:
        record = measure(*given.case)
        with open(given.case[-1], "a") as out:
            print(json.dumps(record), file=out)
        return
    if not given.report:
        cases = itertools.product(MODELS, ("train", "infer"), BATCHES, given.backends.split(","))
        words = set(filter(None, given.only.split(",")))
        race([case for case in cases if words <= set(case)], given.jobs, given.out)
    report(given.report or given.out)


if __name__ == "__main__":
    main()
