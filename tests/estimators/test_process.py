"""Living in a Python process: interrupts, forks, threads, memory and absent libraries."""

import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest
from fixtures.samples import (
    KINDS,
    assert_same_outputs,
    customers,
    make,
    numbers,
    outputs,
    target,
)

PRELUDE = """
import numpy as np, stumpwise
from stumpwise import AdaBoostClassifier, GradientBoostingClassifier
rng = np.random.default_rng(0)
X = rng.normal(size=(20_000, 12))
y = X[:, 0] + rng.normal(size=len(X)) > 0
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals and /proc")


def run(script, first=""):
    """Run a script in a new interpreter. The time limit only turns a hang into a failure."""
    command = [sys.executable, "-c", first + PRELUDE + textwrap.dedent(script)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


@on_linux
def test_ctrl_c_leaves_the_estimator_as_it_was():
    script = """
    import os, signal, threading
    signal.signal(signal.SIGINT, signal.default_int_handler)
    fitted = GradientBoostingClassifier(n_estimators=3).fit(X, y)
    before = fitted.predict_proba(X)
    for model, warm_start in (GradientBoostingClassifier(), False), (fitted, False), (fitted, True):
        state = dict(vars(model.set_params(n_estimators=10**8, warm_start=warm_start)))
        try:
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            model.fit(X, y)
        except KeyboardInterrupt:
            print(vars(model).keys() == state.keys())
            print(all(vars(model)[name] is state[name] for name in state))
    print((fitted.predict_proba(X) == before).all())
    print(len(fitted.set_params(n_estimators=5).fit(X, y)))
    """
    assert run(script) == ["True"] * 7 + ["5"]


@on_linux
def test_fit_fork_fit():
    script = """
    import multiprocessing
    def scores():
        return AdaBoostClassifier(n_jobs=2).fit(X, y).decision_function(X)
    first = scores()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print((pool.apply_async(scores).get(120) == first).all(), (scores() == first).all())
    """
    assert run(script) == ["True", "True"]


@on_linux
def test_too_little_memory_is_an_error_and_not_an_abort():
    script = """
    import resource
    classes = np.arange(len(X)) % 2000
    wide = AdaBoostClassifier(n_estimators=2).fit(X[:2000], classes[:2000])
    huge = np.broadcast_to(X[:, :1], (len(X), 100_000))
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + 200 * 2**20, resource.RLIM_INFINITY))
    for job in [
        lambda: AdaBoostClassifier().fit(huge, y),
        lambda: GradientBoostingClassifier().fit(X, classes),
        lambda: wide.predict_proba(X),
        lambda: next(wide.staged_predict(X)),
    ]:
        try:
            job()
        except MemoryError as error:
            print("fewer" in str(error))
    print(len(AdaBoostClassifier(n_estimators=2, n_jobs=1).fit(X, y)))
    """
    assert run(script) == ["True"] * 4 + ["2"]


def test_no_optional_library_is_required():
    absent = """
import sys
class Absent:
    def find_spec(self, name, *rest):
        if name in ("pandas", "polars", "pyarrow", "matplotlib", "onnx", "dask"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
"""
    script = """
    import pickle
    model = AdaBoostClassifier().fit([["a", 1], ["b", None]] * 1500, ["no", "yes"] * 1500)
    print(*pickle.loads(pickle.dumps(model)).predict([["b", None], ["a", 1]]))
    """
    assert run(script, absent) == ["yes", "no"]


def test_threads_fit_different_models_at_once():
    X, signal = numbers(4000, 8)

    def fit(kind, n_jobs=2):
        model = make(kind, n_jobs=n_jobs)
        return outputs(model.fit(X, target(model, signal)), X)

    with ThreadPoolExecutor(4) as pool:
        for kind, result in zip(KINDS, pool.map(fit, KINDS), strict=True):
            assert_same_outputs(result, fit(kind, n_jobs=1))


def test_threads_predict_with_one_model():
    frames = [customers(100, seed)[0] for seed in range(4)]
    frame, signal = customers()
    model = make("log_loss").fit(frame, signal > 0)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda frame: outputs(model, frame), frames * 10))
    for frame, result in zip(frames * 10, results, strict=True):
        assert_same_outputs(result, outputs(model, frame))
