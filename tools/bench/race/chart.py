"""The lead on each workload, as a picture. It needs matplotlib."""
# mypy: disable-error-code="import-not-found"

import statistics

from report import ByEngine, lead
from workloads import WORKLOADS


def draw_chart(results: dict[str, ByEngine], path: str) -> None:
    from matplotlib.figure import Figure

    leads = {label: ahead for label, row in results.items() if (ahead := lead(row))}
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    axes = figure.subplots()
    for family in dict.fromkeys(WORKLOADS[label].family for label in leads):
        labels = [label for label in leads if WORKLOADS[label].family == family]
        axes.bar(labels, [leads[label] - 1 for label in labels], bottom=1, label=family)
    mean = statistics.geometric_mean(leads.values())
    axes.axhline(1, color="black", linewidth=0.8)
    axes.axhline(mean, color="grey", linestyle="--", label=f"geometric mean, {mean:.2f}")
    axes.set_yscale("log")
    axes.set_ylim(bottom=min(0.8, *leads.values()))
    axes.set_yticks([1, 1.5, 2, 3, 5, 8], ["1", "1.5", "2", "3", "5", "8"])
    axes.minorticks_off()
    axes.set_ylabel("The fastest peer's time over fusec's")
    axes.tick_params(axis="x", rotation=90, labelsize=8)
    axes.margins(x=0.01)
    axes.legend(ncols=2, fontsize=8, loc="upper left")
    figure.savefig(path, dpi=100)
