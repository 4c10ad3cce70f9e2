"""How our fit time follows rows, columns and threads."""

from benches import fits
from benches.models import Job
from benches.report import Table, duration, times, verdict
from benches.workloads import LARGE_CONTINUOUS, load

_MOST_GROWTH = 13
_LEAST_SPEED_UP = 1.8
# Each large workload's partner, with a tenth of the rows or of the columns.
_A_TENTH = {
    "generated 100000x50": "generated 10000x50",
    "generated 1000000x28": "generated 100000x28",
    "generated 2000x2000": "generated 2000x200",
    "generated 50000x200": "generated 50000x20",
}


def _growth(job: Job) -> None:
    title = f"Ten times the input, depth {job.depth} (target: at most {_MOST_GROWTH}x the time)"
    with Table(title, "small", "its time", "large", "its time", "growth", "") as table:
        for large in table.each(_A_TENTH):
            small = load(_A_TENTH[large.name])
            short, long = (fits.ours("SAMME", each, job).seconds for each in (small, large))
            cells = small.name, duration(short), large.name, duration(long), times(long / short)
            table.row(*cells, verdict(long / short <= _MOST_GROWTH))


def _threads(algorithm: str, depth: int) -> None:
    title = f"Two threads against one, {algorithm}, depth {depth} (target {_LEAST_SPEED_UP}x)"
    with Table(title, "workload", "one", "two", "speed-up", "") as table:
        for workload in table.each([*LARGE_CONTINUOUS, "fashion_mnist halves"]):
            jobs = Job(depth, threads=1), Job(depth, threads=2)
            one, two = (fits.ours(algorithm, workload, job).seconds for job in jobs)
            cells = workload.name, duration(one), duration(two), times(one / two)
            table.row(*cells, verdict(one / two >= _LEAST_SPEED_UP))


def run() -> None:
    for depth in (1, 3):
        _growth(Job(depth))
        _threads("SAMME", depth)
    _threads("gradient", 1)
