"""The scripts in docs/examples run, and show what the manual says that they show."""

import runpy
import string
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, log_expit
from sklearn.datasets import make_classification

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a script, check that it prints what the manual shows, and return its variables."""

    def run_script(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        variables = runpy.run_path(str(DOCS / "examples" / f"{name}.py"))
        assert plt.imread(f"{name}.png").std() > 0
        # The random forest's figure may change with scikit-learn's release.
        if name != "growing_margins":
            assert capsys.readouterr().out in (DOCS / "examples.md").read_text(encoding="utf-8")
        return variables

    plt.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    yield run_script
    plt.close("all")


def test_eight_rows(run):
    made = run("eight_rows")
    reweighted, resampled = made["models"].values()
    weights = reweighted.row_weights(made["X"], made["y"], n_rounds=1)
    assert_allclose(sorted(weights), [1 / 14] * 7 + [1 / 2])
    assert reweighted.score(made["X"], made["y"]) == 1
    assert 0 < abs(resampled.history_["alpha"][-1]) < 0.05


def test_growing_margins(run):
    made = run("growing_margins")
    model, perfect, errors = made["model"], made["perfect"], made["test_errors"]
    assert errors[-1] < errors[perfect - 1] / 2
    least = [model.margins(made["X"], made["y"], n_rounds=n).min() for n in (perfect, None)]
    assert least[1] > least[0] + 0.1 > 0.1


def test_growing_margins_reads_a_letter_file(run):
    X, y = make_classification(100, 16, n_informative=6, n_classes=3, random_state=0)
    # Small whole numbers, as in the real file.
    table = np.column_stack([np.array(list(string.ascii_uppercase))[y], (X + 8).astype(int)])
    np.savetxt("letters.data", table, fmt="%s", delimiter=",")
    made = run("growing_margins", "letters.data")
    assert made["model"].classes_.tolist() == ["A", "B", "C"]
    assert made["X_test"].shape == (20, 16)


def test_wrong_labels(run):
    assert run("wrong_labels")["found"][39] >= 16


def test_scorecard(run):
    made = run("scorecard")
    assert made["card"].terms_ == [("age",), ("home",), ("debt ratio",)]


def test_curves_and_pairs(run):
    assert run("curves_and_pairs")["model"].terms_[4] == ("hour", "day")


def test_face_cascade(run):
    made = run("face_cascade")
    assert len(made["test_faces"]) > 0.85 * made["n_faces"]
    assert len(made["test_others"]) < 0.05 * made["n_others"]


def test_swapping_the_loss(run):
    focal, scores, step = run("swapping_the_loss")["focal"], np.linspace(-6, 1, 50), 1e-4
    below, at, above = (
        -(expit(-s) ** 2) * log_expit(s) for s in (scores - step, scores, scores + step)
    )
    curvature = (above - 2 * at + below) / step**2
    assert curvature.min() < 0
    assert_allclose(focal(1, scores), [(above - below) / step / 2, curvature.clip(1e-3)], atol=1e-6)
