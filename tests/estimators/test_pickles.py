"""Pickles of the first release keep opening, and new ones hold only public names and plain data."""

import copy
import pickle
import pickletools
import threading

import numpy as np
import pandas as pd
import pytest
import skops.io
from fixtures.learner import NearestMean
from fixtures.samples import FOLDER, customers, every_kind, make, target
from numpy.testing import assert_array_equal, assert_equal

import stumpwise

*FIRST_RELEASE, UNFITTED = pickle.loads((FOLDER / "models_0_1_0.pickle").read_bytes())


def outputs(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


@pytest.mark.parametrize("case", FIRST_RELEASE, ids=lambda case: type(case["model"]).__name__)
def test_a_pickle_of_the_first_release_is_whole(case):
    model, X = case["model"], pd.DataFrame(case["X"]) if type(case["X"]) is dict else case["X"]
    assert_equal(getattr(model, "estimators_samples_", None), case["samples"])
    for same in (model, pickle.loads(pickle.dumps(model))):
        assert_array_equal(outputs(same, X), case["expected"])
    resumed = copy.deepcopy(model).set_params(warm_start=True, n_estimators=5).fit(X, case["y"])
    assert resumed.n_iter_ >= model.n_iter_ == len(model.history_.get("error", model))


def test_an_unfitted_one_too():
    assert UNFITTED["model"].fit([[0], [1]], [0, 1]).n_estimators == 7


@every_kind
def test_a_pickle_names_only_the_public_class(kind):
    frame, signal = customers()
    model = make(kind)
    model.fit(frame, target(model, signal))
    names = {
        argument
        for opcode, argument, _ in pickletools.genops(pickle.dumps(model, protocol=3))
        if opcode.name == "GLOBAL" and argument.startswith("stumpwise")
    }
    assert names == {f"stumpwise {type(model).__name__}"}
    restored = skops.io.loads(skops.io.dumps(model), trusted=[type(model), np.dtype])
    assert_array_equal(outputs(restored, frame), outputs(model, frame))


def test_a_pickle_does_not_grow_with_the_rows_and_a_copy_keeps_the_draws():
    sizes = []
    for n_rows in (1000, 100_000):
        X = np.random.default_rng(0).normal(size=(n_rows, 2))
        model = stumpwise.AdaBoostRegressor(n_estimators=10, random_state=0).fit(X, X.sum(axis=1))
        sizes.append(len(pickle.dumps(model)))
    assert sizes[1] < 1.1 * sizes[0]
    for other in (copy.copy(model), copy.deepcopy(model)):
        assert_equal(other.estimators_samples_, model.estimators_samples_)


def test_a_pickle_keeps_custom_learners():
    X = np.random.default_rng(0).normal(size=(50, 2))
    model = stumpwise.AdaBoostClassifier(NearestMean(), n_estimators=3).fit(
        X, X[:, 0] > X[:, 1] ** 2
    )
    assert_array_equal(outputs(pickle.loads(pickle.dumps(model)), X), outputs(model, X))


def test_trees_pickled_by_the_first_release_are_whole():
    case = pickle.loads((FOLDER / "trees_0_1_0.pickle").read_bytes())
    for view in (case["tree"], case["trees"][1][2]):
        assert_array_equal(view.predict(case["X"]), case["expected"])
        assert_array_equal(view.tree_.threshold, case["arrays"].threshold)


class DropsLock(stumpwise.AdaBoostRegressor):
    def __getstate__(self):
        return {name: value for name, value in vars(self).items() if name != "lock"}


class RestoresPlainly(stumpwise.AdaBoostRegressor):
    def __setstate__(self, state):
        vars(self).update(state)


@pytest.mark.parametrize("kind", [DropsLock, RestoresPlainly])
def test_a_subclass_may_have_its_own_pickle_hooks(kind):
    X = np.random.default_rng(0).normal(size=(50, 2))
    model = kind(n_estimators=3, warm_start=True).fit(X, X[:, 0])
    model.lock = threading.Lock() if kind is DropsLock else None
    for other in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert_array_equal(other.predict(X), model.predict(X))
    resumed = pickle.loads(pickle.dumps(model)).set_params(n_estimators=4).fit(X, X[:, 0])
    assert_array_equal(resumed.estimator_weights_[:3], model.estimator_weights_)
