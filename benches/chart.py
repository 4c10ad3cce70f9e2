"""Draw the README's chart from the first table of docs/performance.md."""

import re
from pathlib import Path

from matplotlib.figure import Figure

_DOCS = Path(__file__).parents[1] / "docs"


def main() -> None:
    first_table = re.search(r"(^\|.*\n)+", (_DOCS / "performance.md").read_text(), re.MULTILINE)
    rows = [line.split("|")[1:-1] for line in first_table.group().splitlines()[2:]]
    names = [row[0].strip() for row in rows]
    ratios = [float(row[1].strip(" x")) for row in rows]

    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.bar_label(axes.barh(names, ratios, color="#0072B2"), fmt="%.1fx", padding=3)
    axes.axvline(1, color="#D55E00")
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Speed over the fastest histogram booster (the line)")
    axes.set_title("Exact fits with AVX2: the mean of nine tables")
    figure.savefig(_DOCS / "images" / "speed.png", dpi=110)


if __name__ == "__main__":
    main()
