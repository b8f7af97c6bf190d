"""The sweep's results, as a summary and as a picture."""
# mypy: disable-error-code="import-not-found"

import itertools
import statistics
from collections import defaultdict
from typing import Any, TypeAlias

from sweep_cases import AXES, ITEMSIZES, KINDS

Row: TypeAlias = dict[str, Any]

SHORT_NAMES = {"bfloat16": "bf16", "float32": "f32", "float64": "f64"}


def title(row: Row) -> str:
    return f"{row['op']}, axis {row['axis']}" if len(AXES[row["op"]]) > 1 else str(row["op"])


def describe(row: Row) -> str:
    return f"{title(row)}, {SHORT_NAMES[row['dtype']]} {row['shape'][0]} x {row['shape'][1]}"


def by_title(rows: list[Row]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[title(row)].append(row)
    return groups


def select(rows: list[Row], dtype: str, kind: str) -> list[Row]:
    return [row for row in rows if (row["dtype"], row["kind"]) == (dtype, kind)]


def median_and_worst(rows: list[Row]) -> str:
    shares = [100 * row["of_copy"] for row in rows]
    return f"{statistics.median(shares):.0f}/{min(shares):.0f}" if shares else ""


def print_summary(rows: list[Row], worst: int) -> None:
    failed = [row for row in rows if "failed" in row]
    timed = sorted((row for row in rows if "of_copy" in row), key=lambda row: row["of_copy"])
    for row in failed[:worst]:
        print(f"failed: {describe(row)}: {row['failed']}")
    print(f"{len(timed)} cases are right, and {len(failed)} failed.")
    if not timed:
        return
    copy = statistics.median(row["copy"] for row in timed)
    print(f"Percent of a copy's {copy / 1e9:.0f} GB/s, median/worst: {median_and_worst(timed)}\n")

    columns = [pair for pair in itertools.product(ITEMSIZES, KINDS) if select(timed, *pair)]
    print(" " * 17 + "".join(f"{SHORT_NAMES[dtype]:>9}" for dtype, _ in columns))
    print(" " * 17 + "".join(f"{kind:>9}" for _, kind in columns))
    for name, group in by_title([row for row in rows if "of_copy" in row]).items():
        print(f"{name:17}" + "".join(f"{median_and_worst(select(group, *c)):>9}" for c in columns))
    print()
    for row in timed[:worst]:
        print(f"{row['of_copy']:4.0%} {describe(row)}: {' | '.join(row['schedules'])}")


def plot(rows: list[Row], path: str) -> None:
    """A panel for each op and axis, a colour for each dtype, a line style for each kind of size."""
    from matplotlib.figure import Figure

    timed = [row for row in rows if "of_copy" in row]
    groups = by_title(timed)
    colours = dict(zip(ITEMSIZES, ("#d55e00", "#0072b2", "#009e73"), strict=True))
    styles = dict(zip(KINDS, ("-", "--", ":"), strict=True))
    height = -(-len(groups) // 3)
    figure = Figure(figsize=(9, 1.2 + 1.8 * height), layout="constrained")
    panels = figure.subplots(height, 3, sharex=True, sharey=True, squeeze=False).ravel()
    legend = {}
    for panel, (name, group) in zip(panels, groups.items(), strict=False):
        panel.set_title(f"{name} ({median_and_worst(group)})", fontsize=10)
        panel.grid(axis="y", color="0.9")
        panel.spines[["top", "right"]].set_visible(False)
        for dtype, kind in itertools.product(ITEMSIZES, KINDS):
            points = sorted(
                (r["ratio_log2"], 100 * r["of_copy"]) for r in select(group, dtype, kind)
            )
            if points:
                (legend[f"{SHORT_NAMES[dtype]} {kind}"],) = panel.plot(
                    *zip(*points, strict=True), styles[kind], color=colours[dtype], linewidth=1
                )
    for panel in panels[len(groups) :]:
        panel.set_visible(False)
    panels[0].set_ylim(bottom=0)
    figure.supxlabel("log2 of columns / rows. In brackets: median/worst", fontsize=10)
    figure.supylabel("Percent of copy bandwidth", fontsize=10)
    figure.legend(
        legend.values(), legend, loc="outside upper center", ncols=3, fontsize=8, frameon=False
    )
    figure.savefig(path, dpi=100)
