"""A fit's peak resident memory above its input, in a fresh process. Linux only."""

import multiprocessing
import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import joblib
import numpy as np
from scipy import sparse

from benches import fits, models
from benches.models import Job
from benches.report import Table, verdict
from benches.workloads import MANY_CLASSES, SPARSE, TWO_CLASSES, Workload, load


def _peak_resident_bytes() -> int:
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024


def _measure_here(path: Path, job: Job) -> int:
    # A small fit first, so that loading the code is not counted.
    fits.fit(models.ours("SAMME", job), load("generated 200x20"))
    workload = joblib.load(path)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak to the present size.
    before = _peak_resident_bytes()
    fits.fit(models.ours("SAMME", job), workload)
    return _peak_resident_bytes() - before


def _measure(workload: Workload) -> int:
    # The child reads finished arrays: building them would leave freed memory for the fit to reuse.
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, spawn) as child:
        path = Path(folder, "workload")
        joblib.dump(workload, path)
        return child.submit(_measure_here, path, Job()).result()


def _allowed_bytes(workload: Workload) -> int:
    rows, columns = workload.X.shape
    if sparse.issparse(workload.X):
        return int(40 * workload.X.nnz + 100 * rows + 200 * columns)
    allowed = 8 * rows * columns + 100 * rows
    if (classes := len(np.unique(workload.y))) > 2:
        bins = sum(min(len(np.unique(column)), 4 * rows**0.5) for column in workload.X.T)
        allowed += 16 * classes * (rows + bins)
    return int(allowed)


def run() -> None:
    with Table("Peak memory above the input, stumps", "workload", "peak", "allowed", "") as table:
        for workload in table.each([*TWO_CLASSES, *MANY_CLASSES, *SPARSE]):
            peak, allowed = _measure(workload), _allowed_bytes(workload)
            sizes = (f"{size / 1e6:,.1f} MB" for size in (peak, allowed))
            table.row(workload.name, *sizes, verdict(peak <= allowed))
