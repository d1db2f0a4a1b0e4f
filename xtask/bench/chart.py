"""Draws the results of `cargo xtask bench --json` as bars: `chart.py RESULTS.json > CHART.svg`."""

from __future__ import annotations

import json
import sys
from html import escape
from pathlib import Path
from typing import Any

WIDTH, MARGIN, WRITER_X, BAR_X, LONGEST_BAR, ROW, GAP = 760, 12, 140, 220, 400, 17, 12
OURS, THEIRS = "#d9480f", "#9aa5b1"


def text(x: float, y: float, content: str, weight: str = "normal") -> str:
    return f'<text x="{x:.0f}" y="{y + 11:.0f}" font-weight="{weight}">{escape(content)}</text>'


def row(y: int, writer: str, run: dict[str, float], slowest: float) -> str:
    length = max(1, run["seconds"] / slowest * LONGEST_BAR)
    colour = OURS if writer == "lakeql" else THEIRS
    bar = f'<rect x="{BAR_X}" y="{y}" width="{length:.0f}" height="{ROW - 3}" fill="{colour}"/>'
    figures = f"{run['seconds']:.3g} s, {run['peak_mib']:,.0f} MiB"
    return text(WRITER_X, y, writer) + bar + text(BAR_X + length + 6, y, figures)


def draw(report: dict[str, Any]) -> str:
    machine = report["machine"]
    title = f"Time and peak memory on {machine['cores']} cores ({machine['cpu']}). Each workload has its own scale."
    shapes = [text(MARGIN, MARGIN, title)]
    y = MARGIN + ROW + GAP
    for name, result in report["workloads"].items():
        shapes.append(text(MARGIN, y, name, "bold"))
        runs = sorted(result["runs"].items(), key=lambda item: item[1]["seconds"])
        for writer, run in runs:
            shapes.append(row(y, writer, run, runs[-1][1]["seconds"]))
            y += ROW
        for writer in result["failures"]:
            shapes.append(text(WRITER_X, y, writer) + text(BAR_X, y, "failed"))
            y += ROW
        y += GAP
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" font-family="sans-serif" font-size="12">'
    )
    return "\n".join([svg, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(draw(json.loads(Path(sys.argv[1]).read_text())))
