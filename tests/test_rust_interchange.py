"""Model files pass between Python and the crate's examples, which also all run here."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import stumpwise

ROOT = Path(__file__).parents[1]


def run_example(name, *args, rows=None):
    # The test profile reuses what `cargo test` compiled.
    command = ["cargo", "run", "--quiet", "--profile", "test", "--example", name, "--", *args]
    records = (
        [] if rows is None else rows.astype(object).where(rows.notna(), None).to_dict("records")
    )
    lines = "\n".join(map(json.dumps, records))
    done = subprocess.run(command, cwd=ROOT, input=lines, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def predict_in_rust(path, rows):
    lines = run_example("python_model", "predict", path, rows=rows).splitlines()
    return np.array([json.loads(line) for line in lines])


def customers(seed, towns=("Rye", "Ely", "Århus", "Bath")):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"age": random.uniform(18, 80, 300), "town": random.choice(towns, 300)})
    risk = X["age"] / 30 + X["town"].isin(["Ely", "Århus"]) + random.normal(0, 0.4, 300)
    X["town"] = pd.Categorical(X["town"], categories=towns)
    return X.mask(random.random(X.shape) < 0.1), risk


NEW_ROWS = customers(1, towns=("Bath", "unseen", "Århus", "Ely", "Rye"))[0]


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (stumpwise.AdaBoostClassifier(), 2),
        (stumpwise.AdaBoostClassifier(algorithm="SAMME.R", max_depth=3), 3),
        (stumpwise.LogitBoostClassifier(), 2),
        (stumpwise.RobustBoostClassifier(n_estimators=30), 2),
        (stumpwise.GradientBoostingClassifier(), 3),
        (stumpwise.AdaBoostRegressor(random_state=0), None),
        (stumpwise.GradientBoostingRegressor(), None),
    ],
    ids=str,
)
def test_rust_predicts_what_python_does(model, n_classes, tmp_path):
    X, risk = customers(0)
    model.fit(X, pd.qcut(risk, n_classes, labels=False) if n_classes else risk)
    model.save(tmp_path / "model.json")

    expected = model.predict_proba(NEW_ROWS) if n_classes else model.predict(NEW_ROWS)[:, None]
    assert model.feature_importances_.all()
    assert_array_equal(predict_in_rust(tmp_path / "model.json", NEW_ROWS), expected)


def test_python_loads_what_rust_fits(tmp_path):
    X, risk = customers(0)
    churn, path = np.where(risk > 2, "yes", "no"), tmp_path / "model.json"
    run_example("python_model", "fit", path, rows=X.assign(churn=churn))

    loaded, own = stumpwise.load(path), stumpwise.AdaBoostClassifier().fit(X, churn)
    assert type(loaded) is stumpwise.AdaBoostClassifier
    assert list(loaded.feature_names_in_) == ["age", "town"]
    assert_array_equal(loaded.predict(NEW_ROWS), own.predict(NEW_ROWS))
    assert_array_equal(loaded.predict_proba(NEW_ROWS), own.predict_proba(NEW_ROWS))
    assert_array_equal(loaded.predict_proba(NEW_ROWS), predict_in_rust(path, NEW_ROWS))


def test_the_training_example_learns_its_disc():
    right = re.match(r"(\d+) of 1000 test rows", run_example("train_and_predict"))
    assert int(right[1]) > 950


def test_the_own_learner_example_learns_its_diamond():
    assert run_example("own_learner") == "[0.1, 0.2] is in class 1\n[0.8, -0.8] is in class 0\n"


@pytest.mark.parametrize("page", ["docs/rust.md", "rust/stumpwise/README.md"])
def test_the_rust_sample_in_the_docs_is_an_example_that_runs(page):
    [sample] = re.findall(r"```rust\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert (ROOT / "rust/stumpwise/examples/quick_start.rs").read_text("utf-8").endswith(sample)
    assert run_example("quick_start") == "A customer of 30 from Ely leaves\n"
