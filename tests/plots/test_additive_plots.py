"""The pictures of an additive model draw its own numbers."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from stumpwise import AdditiveBoostingClassifier, ScorecardClassifier, plot

# Read as mathematics, this would fail to draw.
PRICE = r"$\oops{ <b>$"


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def fitted(model, cuts=(0,)):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            PRICE: rng.normal(size=3000),
            "town": rng.integers(25, size=3000).astype(str),
            "day": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(900, size=3000), "D"),
        }
    )
    signal = X[PRICE] * (1 + X.town.astype(int) % 2) + rng.normal(size=3000)
    return model.set_params(random_state=0).fit(X, np.digitize(signal, cuts)), X


@pytest.mark.parametrize("cuts", [(0,), (-1, 1)])
def test_curves_cover_the_range_and_every_common_level(cuts):
    model, X = fitted(AdditiveBoostingClassifier(interactions=0), cuts)
    price, town, _ = plot.shape_functions(model, list(X))
    assert_allclose(price.get_xlim(), [X[PRICE].min(), X[PRICE].max()])
    assert len(price.collections) == (2 if len(cuts) == 1 else 4)
    assert {text.get_text() for text in town.get_yticklabels()} == {*X.town, "missing"}
    price.figure.savefig(io.BytesIO())


def test_a_heat_map_has_the_pairs_scores():
    model, X = fitted(AdditiveBoostingClassifier(interactions=[(0, 1), (1, 2)]))
    first, _ = plot.pairs(model)
    drawn = first.collections[0].get_array()
    assert np.isin(model.term_scores(X)[:, 3], drawn).all()
    assert_allclose(plot.pairs(model, [3], label=0)[0].collections[0].get_array(), -drawn)
    first.figure.savefig(io.BytesIO())
    widths = [bar.get_width() for bar in plot.terms(model).patches]
    assert_allclose(widths, sorted(model.term_importances_, reverse=True))


def test_a_card_has_curves_but_no_pairs_or_rounds():
    card, X = fitted(ScorecardClassifier())
    plot.shape_functions(card, list(X))[0].figure.savefig(io.BytesIO())
    assert plot.contributions(card, X).patches
    with pytest.raises(ValueError, match="no such pairs"):
        plot.pairs(card)
    for picture in plot.learning_curve, plot.margins, plot.boundary:
        with pytest.raises(TypeError, match="model of rounds"):
            picture(card, X, card.predict(X))
