"""Requests by name, and the speed of a model once it is exported."""

import ctypes
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benches import timing
from benches.models import Job
from benches.predictions import our_model, peer_model
from benches.report import Race, Table, duration, times, verdict
from stumpwise import GradientBoostingClassifier

_MOST_RATIO = 5
_LOOP = """
void predict_all(const double *rows, long n_rows, long n_columns, double *out) {
    for (long row = 0; row < n_rows; row++) model_predict(rows + row * n_columns, out);
}
"""


def _requests() -> None:
    title = f"One row (target: a dict takes at most {_MOST_RATIO}x a NumPy row's time)"
    names = ["adult frame", "flights late frame", "generated 5000x20", "generated 2000x2000"]
    with Table(title, "workload", "NumPy", "dict", "ratio", "", "pandas") as table:
        for workload in table.each(names):
            frame, y = pd.DataFrame(workload.X[:20_000]).rename(columns=str), workload.y[:20_000]
            codes = frame.apply(lambda own: own.cat.codes if own.dtype == "category" else own)
            codes = codes.to_numpy(float)
            plain, named = (GradientBoostingClassifier().fit(X, y) for X in (codes, frame))
            calls = (plain, codes[:1]), (named, frame[:1].to_dict("records")[0]), (named, frame[:1])
            array, request, of_frame = (
                timing.best("", partial(model.predict_proba, X)).seconds for model, X in calls
            )
            ratio = times(request / array), verdict(request <= _MOST_RATIO * array)
            table.row(workload.name, duration(array), duration(request), *ratio, duration(of_frame))


def _compiled(model: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.c").write_text(model.to_c() + _LOOP)
        command = ["cc", "-O2", "-shared", "-fPIC", "model.c", "-o", "model.so", "-lm"]
        subprocess.run(command, cwd=folder, check=True)
        predict = ctypes.CDLL(Path(folder, "model.so")).predict_all
    matrix = np.ctypeslib.ndpointer(float, flags="C")
    predict.argtypes = [matrix, ctypes.c_long, ctypes.c_long, matrix]
    return predict


def _c_export(depth: int) -> None:
    with Race(f"The C export on one thread, depth {depth}, 10,000 rows") as race:
        for workload in race.each(["generated 100000x50", "adult", "letter"]):
            X, job = np.ascontiguousarray(workload.X[:10_000], float), Job(depth)
            model, booster = (
                our_model(workload, job),
                peer_model("LightGBM", workload, job).booster_,
            )
            ours = partial(_compiled(model), X, *X.shape, np.zeros(model.n_classes_))
            peer = timing.best("LightGBM", partial(booster.predict, X, num_threads=1))
            race.add(workload.name, timing.best("ours", ours), peer)


def run() -> None:
    _requests()
    for depth in 1, 6:
        _c_export(depth)
