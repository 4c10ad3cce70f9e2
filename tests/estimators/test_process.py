"""Living in a Python process: interrupts, forks, threads, memory and absent libraries."""

import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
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
def test_ctrl_c_reaches_into_every_long_call():
    # Signals merge while they wait, so a handler that runs thrice in one place was run by the core.
    script = """
    import signal
    def handle(_, frame):
        places.append((frame, frame.f_lasti))
        if places[-3:] == [places[-1]] * 3:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt
    signal.signal(signal.SIGALRM, handle)
    model = GradientBoostingClassifier(n_estimators=300, max_depth=10).fit(X, y)
    tall, labels = np.tile(X, (100, 1)), np.tile(y, 100)
    tree = AdaBoostClassifier(n_estimators=1, max_depth=None, criterion="entropy")
    for model.n_jobs in 1, 2:
        for job in [
            lambda: model.predict(np.broadcast_to(X[0], (10**8, 12))),
            lambda: model.contributions(tall),
            lambda: model.row_weights(tall, labels),
            lambda: tree.set_params(n_jobs=model.n_jobs).fit(X, np.arange(len(X)) % 500),
        ]:
            places = []
            signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
            try:
                job()
            except KeyboardInterrupt:
                print("stopped")
    """
    assert run(script) == ["stopped"] * 8


@on_linux
def test_idle_threads_end():
    script = """
    import pathlib, time
    from concurrent.futures import ThreadPoolExecutor
    def count():
        return len(list(pathlib.Path("/proc/self/task").iterdir()))
    AdaBoostClassifier(n_jobs=1).fit(X, y)
    before = count()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: AdaBoostClassifier(n_jobs=2).fit(X, y), range(16)))
    while count() > before:
        time.sleep(0.05)
    print(len(AdaBoostClassifier(n_jobs=2, n_estimators=9).fit(X, y)))
    """
    assert run(script) == ["9"]


@pytest.mark.parametrize(
    "settings",
    [
        "estimator=ExtraTreeClassifier(max_depth=2)",
        "verbose=1",
        "scoring='f1', n_iter_no_change=10**7",
        "",
    ],
)
def test_a_program_may_end_while_a_daemon_thread_fits(settings):
    script = f"""
    import threading, time
    from sklearn.tree import ExtraTreeClassifier
    model = AdaBoostClassifier({settings}).set_params(n_estimators=10**7)
    threading.Thread(target=model.fit, args=(X, y), daemon=True).start()
    time.sleep(0.3)
    print("over")
    """
    assert run(script) == ["over"]


def test_a_table_that_changes_during_a_fit_gives_no_panic():
    script = """
    import contextlib, threading, scipy.sparse
    S = scipy.sparse.random(len(X), 30, density=0.1, format="csc", random_state=0)
    rows, is_over = S.indices.copy(), False
    def scribble():
        while not is_over:
            X[:] = rng.choice([np.nan, -np.inf, 0, 1, 1e300], X.shape)
            S.indices[:] = 2**30
            X[:] = rng.normal(size=X.shape)
            S.indices[:] = rows
    S.has_canonical_format = True
    (thread := threading.Thread(target=scribble)).start()
    try:
        for table in [X, S] * 10:
            with contextlib.suppress(RuntimeError, ValueError):
                GradientBoostingClassifier(n_estimators=10, max_depth=5).fit(table, y)
    finally:
        is_over = True
    print("over")
    """
    assert run(script) == ["over"]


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


@on_linux
def test_a_wide_table_fits_and_saves_or_is_refused_under_any_cap(tmp_path):
    script = f"""
    import resource, scipy.sparse
    rows = np.arange(len(X))
    S = scipy.sparse.csc_array((X[:, 0], (rows, rows % 50)), (len(X), 2**21))
    model, path = AdaBoostClassifier(n_estimators=3), {str(tmp_path / "model.json")!r}
    def under_cap(megabytes, job):
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + megabytes * 2**20, resource.RLIM_INFINITY))
        try:
            return job() or True
        except MemoryError:
            return False
    for job in lambda: model.fit(S, y), lambda: model.save(path), lambda: stumpwise.load(path):
        print(next(cap for cap in range(10, 2000, 50) if under_cap(cap, job)))
    """
    to_fit, to_save, to_load = map(int, run(script))
    assert to_save == 10 < min(to_fit, to_load)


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


@pytest.mark.parametrize(
    "method", ["predict", "staged_predict", "score", "staged_score", "margins"]
)
def test_a_refit_in_mid_prediction_does_not_mix_the_models(method):
    X, signal = numbers()
    y = np.where(signal > 0, "a", "b")
    model = make("log_loss").fit(X, y)

    class Refitting:
        """Stands in for another thread, which runs while X is read."""

        def __array__(self, dtype=None, copy=None):
            model.fit(X, np.digitize(signal, [-1, 1]))
            return X

    def call(table):
        result = getattr(model, method)(table, *[y] * ("predict" not in method))
        return list(result) if "staged" in method else result

    expected = call(X)
    np.testing.assert_array_equal(call(Refitting()), expected)
