"""What the C file has beside its predictions."""

import ctypes
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import runtimes
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer
from sklearn.naive_bayes import GaussianNB

import stumpwise as sw

LEVELS = ["", "a", "ab", "a\0b", 'say "*/', "??/", "\\", "é1", "new\nline", "$name", "ü" * 3000]


def test_a_levels_text_gives_its_code():
    rng = np.random.default_rng(0)
    days = pd.to_datetime(["2024-01-31 00:00", "2024-02-01 09:30"])
    choices = {"*/ #error\n": LEVELS, "zone": [-3, 10, 2], "flag": [True, False], "day": days}
    frame = pd.DataFrame(
        {name: rng.choice(np.array(own, object), 300) for name, own in choices.items()}
    )
    model = sw.AdditiveBoostingClassifier(categorical_features=list(frame), random_state=0)
    model.fit(frame, rng.choice(["*/", "\\\n"], 300))
    code = runtimes.compile_c(model.to_c("risk_2")).risk_2_code
    code.argtypes, code.restype = [ctypes.c_long, ctypes.c_char_p], ctypes.c_double
    for level in set(LEVELS) - {"a\0b"}:
        assert code(0, level.encode()) == sorted(LEVELS).index(level)
    texts = (1, b"-3"), (1, b"10"), (2, b"True"), (3, b"2024-01-31"), (3, b"2024-02-01T09:30")
    assert [code(*own) for own in texts] == [0, 2, 1, 0, 1]
    assert [code(0, b"abc"), code(1, b"a"), code(9, b"a")] == [-2] * 3
    assert np.isnan(code(0, None))


@pytest.mark.skipif(sys.platform != "linux", reason="It reads the output of GNU size.")
@pytest.mark.parametrize("float32", [False, True])
@pytest.mark.parametrize("kind", [sw.AdaBoostClassifier, sw.LogitBoostClassifier])
def test_200_stumps_compile_to_under_4_kb_and_call_only_exp(kind, float32, tmp_path):
    X, y = load_breast_cancer(return_X_y=True)
    text = kind(n_estimators=200).fit(X, y ^ (np.arange(len(y)) % 9 == 0)).to_c(float32=float32)
    (tmp_path / "model.c").write_text(text)

    def output(*command):
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    output("cc", "-Os", "-fno-stack-protector", "-c", "model.c")
    assert int(output("size", "model.o")[-3]) < 4000
    assert output("nm", "--undefined-only", "model.o") == ["U", "expf" if float32 else "exp"]


@pytest.mark.parametrize("n_classes", [1, 2, 3])
def test_an_offset_and_a_single_class(n_classes):
    rng = np.random.default_rng(0)
    X, offset = rng.normal(size=(90, 2)), rng.normal(size=(90, 3 if n_classes == 3 else 1))
    model = sw.GradientBoostingClassifier(n_estimators=5).fit(X, np.arange(90) % n_classes)
    expected = model.predict_proba(X, offset=offset.squeeze())
    assert_allclose(runtimes.run_c(model, X, offset), expected)


def test_refusals():
    X, y = [[0.0], [1.0]], [0, 1]
    model = sw.AdaBoostClassifier().fit(X, y)
    for name in "2nd", "a b", "é", "a\n", "", None:
        with pytest.raises(ValueError, match="name must be"):
            model.to_c(name)
    with pytest.raises(ValueError, match="offset"):
        model.to_c(offset=True)
    with pytest.raises(ValueError, match="beyond float32"):
        sw.GradientBoostingRegressor().fit(X, [0, 1e50]).to_c(float32=True)
    custom = sw.AdaBoostClassifier(GaussianNB()).fit([[0], [1], [5], [6]], [0, 0, 1, 1])
    for export in custom.to_c, custom.to_lightgbm, lambda: custom.to_sql("t"):
        with pytest.raises(ValueError, match="own trees"):
            export()
