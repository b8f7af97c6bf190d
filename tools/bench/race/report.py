"""Results side by side, as plain text or Markdown."""

import json
import statistics
import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypeAlias

from workloads import WORKLOADS

Row: TypeAlias = dict[str, Any]
ByEngine: TypeAlias = dict[str, Row]

OURS = ("fusec", "fusec-cpu")
NOT_PEERS = (*OURS, "target")
LEGEND = (
    "Microseconds a call. floor: inputs and results moved once at copy speed. "
    "lead: best peer / fusec."
)


def read_results(paths: Sequence[str], only: Sequence[str]) -> dict[str, ByEngine]:
    """By workload, then engine. A later row replaces an earlier one."""
    results: dict[str, ByEngine] = defaultdict(dict)
    for path in paths:
        with open(path) as file:
            for row in map(json.loads, file):
                results[row["workload"]][row["engine"]] = row
    rows = [row for by_engine in results.values() for row in by_engine.values()]
    devices = {row["device"] for row in rows if "device" in row}
    if len(devices) > 1:
        sys.exit(f"results from different devices cannot be compared: {'; '.join(sorted(devices))}")
    return {label: row for label, row in results.items() if label in only}


def our_time(by_engine: ByEngine) -> float | None:
    return next((row["us"] for e, row in by_engine.items() if e in OURS and "us" in row), None)


def lead(by_engine: ByEngine) -> float | None:
    """The fastest peer's time over fusec's."""
    peers = [row["us"] for e, row in by_engine.items() if "us" in row and e not in NOT_PEERS]
    ours = our_time(by_engine)
    return min(peers) / ours if peers and ours else None


def over_target(by_engine: ByEngine) -> float | None:
    ours = our_time(by_engine)
    return ours / by_engine["target"]["us"] if ours and "target" in by_engine else None


def floor(by_engine: ByEngine) -> float | None:
    rows = [row for row in by_engine.values() if "bytes" in row and "copy" in row]
    return min((row["bytes"] / row["copy"] * 1e6 for row in rows), default=None)


def number(value: float | None, digits: int) -> str:
    return "" if value is None else f"{value:.{digits}f}"


def outcome(row: Row) -> str:
    if "us" in row:
        return number(row["us"], 1) + ("*" if "inexact" in row else "")
    return next((word for word in ("unsupported", "failed") if word in row), "")


def columns(results: dict[str, ByEngine]) -> list[list[str]]:
    """Each from its heading down, without those that would be empty."""
    workloads = list(results.values())
    table = [
        ["workload", *results, "median first call, ms"],
        ["floor", *(number(floor(w), 1) for w in workloads), ""],
    ]
    for engine in dict.fromkeys(name for w in workloads for name in w):
        rows = [w.get(engine, {}) for w in workloads]
        firsts = [row["first_ms"] for row in rows if row.get("first_ms")]
        first = statistics.median(firsts) if firsts else None
        table.append([engine, *map(outcome, rows), number(first, 0)])
    table.append(["fusec/target", *(number(over_target(w), 2) for w in workloads), ""])
    table.append(["lead", *(number(lead(w), 2) for w in workloads), ""])
    return [column for column in table if any(column[1:])]


def grid(table: list[list[str]], markdown: bool) -> list[str]:
    padded = []
    for position, column in enumerate(table):
        width = max(map(len, column))
        cells = [cell.rjust(width) if position else cell.ljust(width) for cell in column]
        if markdown:
            cells.insert(1, "-" * (width - 1) + (":" if position else "-"))
        padded.append(cells)
    lines = zip(*padded, strict=True)
    return [f"| {' | '.join(line)} |" if markdown else "  ".join(line) for line in lines]


def summary(results: dict[str, ByEngine]) -> list[str]:
    groups: dict[str, dict[str, float]] = defaultdict(dict)
    for label, by_engine in results.items():
        if (ahead := lead(by_engine)) and label in WORKLOADS:
            groups[WORKLOADS[label].family][label] = ahead
    if len(groups) > 1:
        leads = {label: ahead for group in groups.values() for label, ahead in group.items()}
        if "latency" in groups:
            groups["all but latency"] = {
                k: v for k, v in leads.items() if k not in groups["latency"]
            }
        groups[f"all {len(leads)} workloads"] = leads

    lines = []
    for title, group in groups.items():
        worst = min(group, key=group.__getitem__)
        lines.append(
            f"lead on {title}: {statistics.geometric_mean(group.values()):.2f} "
            f"(geometric mean of {len(group)}); worst {group[worst]:.2f}, {worst}"
        )
    for label, by_engine in results.items():
        for engine, row in by_engine.items():
            if engine in OURS and "failed" in row:
                lines.append(f"{engine} failed {label}: {row['failed']}")
            if "inexact" in row:
                lines.append(f"(*) {engine} misses the tolerance on {label}: {row['inexact']}")
    return lines


def print_table(paths: Sequence[str], only: Sequence[str], markdown: bool) -> None:
    results = read_results(paths, only)
    notes = [f"- {line}" if markdown else line for line in summary(results)]
    print(LEGEND, "", *grid(columns(results), markdown), "", *notes, sep="\n")
