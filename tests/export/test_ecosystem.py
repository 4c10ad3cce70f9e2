"""LightGBM's frames, SHAP, skl2onnx's pipelines and MLflow."""

import lightgbm
import numpy as np
import onnx
import pandas as pd
import pytest
import runtimes
import skl2onnx
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder, StandardScaler

import stumpwise as sw


def customers(n_classes=2):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age, years": rng.integers(18, 80, 400).astype(float),
            "age__years": rng.normal(size=400).round(1),
            "town": pd.Categorical(rng.choice(list("zab"), 400), list("zba")),
        }
    )
    signal = frame["age, years"] / 20 + frame["age__years"] + (frame["town"] == "a") * 2
    signal = (signal + rng.normal(size=400)).to_numpy()
    return frame, signal.argsort().argsort() * n_classes // 400 if n_classes else signal


def test_a_booster_reads_a_frames_categories_by_value():
    frame, y = customers()
    model = sw.AdaBoostClassifier(max_depth=2).fit(frame, y)
    booster = lightgbm.Booster(model_str=model.to_lightgbm())
    assert booster.feature_name() == ["age__years", "age__years_1", "town"]
    assert_allclose(booster.predict(frame), model.predict_proba(frame)[:, 1])


def test_a_booster_refuses_the_frames_that_it_would_code_wrongly():
    zone = np.arange(200) % 4 + 1.0
    blanks, days = np.where(zone < 4, zone, np.nan), pd.to_datetime(zone, unit="D")
    for column in blanks, pd.cut(zone, [0, 1, 2, 9]), pd.Categorical(days):
        frame = pd.DataFrame({"zone": column})
        model = sw.AdditiveBoostingRegressor(categorical_features=["zone"]).fit(frame, zone)
        with pytest.raises(ValueError, match="categorical"):
            lightgbm.Booster(model_str=model.to_lightgbm()).predict(frame)


@pytest.mark.filterwarnings("ignore:LightGBM binary")
@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (sw.AdaBoostClassifier(), 2),
        (sw.GradientBoostingClassifier(n_estimators=20), 2),
        (sw.GradientBoostingClassifier(n_estimators=20, max_depth=2), 3),
        (sw.GradientBoostingRegressor(max_depth=1), 0),
        (sw.AdditiveBoostingRegressor(interactions=0, random_state=0), 0),
    ],
)
def test_shap_gives_the_models_own_contributions(model, n_classes):
    shap = pytest.importorskip("shap")
    frame, y = customers(n_classes)
    model.fit(frame, y, sample_weight=1 + 3 * (frame["age__years"] > 0))
    explainer = shap.TreeExplainer(lightgbm.Booster(model_str=model.to_lightgbm()))
    found = explainer.shap_values(runtimes.codes_of(model, frame))
    if n_classes == 3:
        found -= found.mean(axis=2, keepdims=True)
    assert_allclose(found, model.contributions(frame)[:, :-1], atol=1e-5)


def test_what_lightgbm_cannot_express():
    with pytest.raises(ValueError, match="one class"):
        sw.AdaBoostClassifier().fit([[0], [1]], [1, 1]).to_lightgbm()
    with pytest.raises(ValueError, match="'x0' is split at"):
        sw.AdaBoostClassifier().fit([[0], [1e-40]], [0, 1]).to_lightgbm()


@pytest.mark.parametrize("options", [None, {"zipmap": False}])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_pipeline_of_mixed_columns_converts(n_classes, options):
    frame, y = customers(n_classes)
    frame = frame.set_axis(["a", "b", "town"], axis=1).astype(
        {"a": "f4", "b": "f4", "town": object}
    )
    steps = [("numbers", "passthrough", ["a", "b"]), ("towns", OrdinalEncoder(), ["town"])]
    model = sw.GradientBoostingClassifier(n_estimators=10, categorical_features=[2])
    pipeline = make_pipeline(ColumnTransformer(steps), model).fit(frame, y)
    graph = skl2onnx.to_onnx(pipeline, frame[:1], options=options)
    onnx.checker.check_model(graph, full_check=True)
    labels, chances = runtimes.run_onnx(graph, [frame[[name]].to_numpy() for name in frame])
    assert_array_equal(labels, pipeline.predict(frame))
    assert_allclose(chances, pipeline.predict_proba(frame), atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("method", ["sigmoid", "isotonic", "temperature"])
def test_calibration_gets_the_scores_that_it_was_fitted_on(n_classes, method):
    frame, y = customers(n_classes)
    X, model = frame.iloc[:, :2].to_numpy("f4"), sw.AdaBoostClassifier(n_estimators=20)
    model.onnx_converter()
    calibrated = CalibratedClassifierCV(model, method=method, cv=2).fit(X, y)
    graph = skl2onnx.to_onnx(calibrated, X[:1], options={"zipmap": False})
    assert_allclose(runtimes.run_onnx(graph, [X])[1], calibrated.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("opset", [15, None])
def test_a_scaled_regressor_converts(opset):
    X = np.random.default_rng(0).normal(size=(200, 3))
    pipeline = make_pipeline(StandardScaler(), sw.AdaBoostRegressor(random_state=0)).fit(X, X[:, 0])
    (values,) = runtimes.run_onnx(skl2onnx.to_onnx(pipeline, X[:1], target_opset=opset), [X])
    assert_allclose(values, pipeline.predict(X)[:, None], rtol=1e-9)
    with pytest.raises(ValueError, match="target_opset"):
        skl2onnx.to_onnx(pipeline, X[:1], target_opset=12)


@pytest.mark.parametrize("kind", [sw.AdaBoostClassifier, sw.ScorecardClassifier])
def test_mlflow_needs_to_trust_only_the_estimators_class(kind, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    flavour, pyfunc = pytest.importorskip("mlflow.sklearn"), pytest.importorskip("mlflow.pyfunc")
    frame, y = customers()
    model, path = kind().fit(frame, np.array(["no", "yes"], object)[y]), str(tmp_path / "model")
    trusted = [f"stumpwise.{kind.__name__}"]
    flavour.save_model(model, path, skops_trusted_types=trusted, pip_requirements=[])
    assert_array_equal(flavour.load_model(path).predict_proba(frame), model.predict_proba(frame))
    assert_array_equal(pyfunc.load_model(path).predict(frame), model.predict(frame))


def test_encode_gives_the_codes_that_exports_take():
    frame = pd.DataFrame({"zone": pd.Categorical([1, 2, 10, 20, 30] * 8, [0, 30, 20, 10, 2, 1])})
    frame["day"] = pd.date_range("2024-01-01", periods=40)
    model = sw.GradientBoostingRegressor().fit(frame, frame["zone"].astype(int) + frame.index)
    frame.loc[:1, "zone"] = [0, None]
    booster = lightgbm.Booster(model_str=model.to_lightgbm())
    assert_allclose(booster.predict(model.encode(frame)), model.predict(frame))
    assert model.encode(frame)[:3, 0].tolist() == [-2, -1, 2]
