"""Markdown tables, printed row by row."""

from collections.abc import Iterable, Iterator
from statistics import geometric_mean
from typing import Self

import numpy as np

from benches import workloads
from benches.timing import Timing
from benches.workloads import Workload


def duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.1f} µs"
    return f"{seconds * 1e3:.1f} ms" if seconds < 1 else f"{seconds:,.2f} s"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.2f}x"


def verdict(passed: bool) -> str:
    return "pass" if passed else "**FAIL**"


def quality(timing: Timing, workload: Workload) -> str:
    """The test accuracy or error of a timed fit's model."""
    predicted = np.ravel(timing.result.predict(workload.X_test))
    if workload.is_regression:
        return f"RMSE {np.sqrt(np.mean((predicted - workload.y_test) ** 2)):,.1f}"
    return f"{np.mean(predicted == workload.y_test):.3f}"


class Table:
    """Use in a `with` block. A table that gets no rows and no notes prints nothing."""

    def __init__(self, title: str, *columns: str) -> None:
        self.title = title
        self.notes: list[str] = []
        self._columns = columns
        self._has_rows = False

    def each(self, names: Iterable[str]) -> Iterator[Workload]:
        return workloads.each(names, self.title, self.notes)

    def row(self, *cells: str) -> None:
        if not self._has_rows:
            self._has_rows = True
            print(f"\n### {self.title}\n")
            self.row(*self._columns)
            self.row(*["---"] * len(self._columns))
        print("|", " | ".join(cells), "|", flush=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.notes and not self._has_rows:
            print(f"\n### {self.title}")
        if self.notes:
            print("", *self.notes, sep="\n", flush=True)


class Race(Table):
    """Our time against a peer's, with targets for the ratios' geometric mean and minimum."""

    def __init__(self, title: str, mean: float | None = None, least: float | None = None) -> None:
        super().__init__(title, "workload", "ours", "fastest peer", "its time", "ratio")
        self._targets = {"Geometric mean": (geometric_mean, mean), "Minimum": (min, least)}
        self._ratios: list[float] = []

    def add(
        self, label: str, ours: Timing, peer: Timing | None, scored_on: Workload | None = None
    ) -> None:
        def cell(timing: Timing) -> str:
            remarks = [quality(timing, scored_on) if scored_on else "", timing.note]
            remark = "; ".join(filter(None, remarks))
            return duration(timing.seconds) + (f" ({remark})" if remark else "")

        if peer is None:
            self.row(label, cell(ours), "", "", "")
            return
        self._ratios.append(peer.seconds / ours.seconds)
        self.row(label, cell(ours), peer.name, cell(peer), times(self._ratios[-1]))

    def __exit__(self, *_: object) -> None:
        for name, (summarise, target) in self._targets.items() if self._ratios else ():
            value = summarise(self._ratios)
            against = f" (target {target:,g}x: {verdict(value >= target)})" if target else ""
            self.notes.append(f"{name} {times(value)}{against}.")
        super().__exit__()
