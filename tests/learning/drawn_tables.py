"""Small, awkward problems for Hypothesis, in the reference's form and in the estimators'."""

import math
import random
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from hypothesis import settings
from hypothesis import strategies as st
from reference.trees import Limits

EXTREMES = [-math.inf, -1.7e308, -1.0, -0.0, 0.0, 5e-324, 1.0, 1 + 2**-52, 1.7e308, math.inf]
NUMBERS = {
    "constant": lambda rng: 7.0,
    "binary": lambda rng: float(rng.random() < 0.5),
    "repeated": lambda rng: float(rng.randint(-2, 3)),
    "continuous": lambda rng: rng.gauss(0, 1),
    "mostly zero": lambda rng: rng.gauss(0, 1) if rng.random() < 0.3 else 0.0,
    "extreme": lambda rng: rng.choice(EXTREMES),
}
WEIGHTS = {
    "equal": lambda rng: 1.0,
    "whole": lambda rng: float(rng.randint(0, 3)),
    "real": lambda rng: rng.uniform(0.01, 1),
    "uneven": lambda rng: math.exp(rng.uniform(-6, 6)),
    "wild": lambda rng: math.exp(rng.uniform(-40, 40)) * (rng.random() < 0.9),
}
TAME = ("equal", "whole", "real")
CRITERIA = st.sampled_from(["gini", "entropy", "error"])
RATES = st.sampled_from([1.0, 0.3])
LIMITS = st.builds(
    Limits,
    max_depth=st.sampled_from([1, 2, 3, None]),
    max_leaf_nodes=st.sampled_from([None, None, 2, 3, 5, 9]),
    min_samples_leaf=st.sampled_from([1, 1, 2, 4]),
    min_weight_fraction_leaf=st.sampled_from([0.0, 0.0, 0.1, 0.25]),
    min_samples_split=st.sampled_from([2, 2, 2, 7]),
    interaction_cst=st.sampled_from([None, None, None, 1, 2]),
)


def share_of_examples(share):
    """Settings for a test that runs a multiple of 60% of the profile's examples, for speed."""
    return settings(max_examples=round(settings.default.max_examples * share * 0.6))


@dataclass
class Problem:
    X: list
    y: list
    weights: list
    #: X, and then new rows that mix its columns' values with some that training never saw.
    probes: list

    @property
    def n_classes(self):
        return max(self.y) + 1

    def table(self, rows):
        """The rows as an array or, if there is a category, as a frame."""
        is_text = [any(isinstance(cell, str) for cell in c) for c in zip(*self.X, strict=True)]
        if not any(is_text):
            return np.array(rows, dtype=float)
        columns = enumerate(zip(*rows, strict=True))
        return pd.DataFrame(
            {f"x{j}": pd.Categorical(c) if is_text[j] else np.array(c, float) for j, c in columns}
        )

    def fit(self, model, limits=None):
        model.set_params(**asdict(limits) if limits else {})
        return model.fit(self.table(self.X), self.y, self.weights)


def _column(rng, kind, n_rows, missing):
    def cell():
        return rng.choice("abcde") if kind == "category" else NUMBERS[kind](rng)

    return [None if rng.random() < missing else cell() for _ in range(n_rows)]


def _probes(rng, column):
    if any(isinstance(cell, str) for cell in column):
        return column + rng.choices([*column, None, "unseen"], k=20)
    return column + [
        rng.choice([None, rng.gauss(0, 2), *rng.choices(column, k=3)]) for _ in range(20)
    ]


@st.composite
def problems(draw, classes=(2, 3, 7), weights=TAME, kinds=(*NUMBERS, "category"), rows=(2, 30)):
    """With no `classes` the target is a number. Every class has a row of positive weight."""
    rng, n_rows = random.Random(draw(st.integers(0, 2**32))), draw(st.integers(*rows))
    shapes = st.tuples(st.sampled_from(kinds), st.sampled_from([0.0, 0.0, 0.25]))
    columns = [
        _column(rng, kind, n_rows, missing)
        for kind, missing in draw(st.lists(shapes, min_size=1, max_size=4))
    ]
    if draw(st.booleans()):
        columns.append(rng.choice(columns))
    weight = WEIGHTS[draw(st.sampled_from(weights))]
    w = [weight(rng) for _ in range(n_rows)]
    n_classes = min(draw(st.sampled_from(classes)), n_rows) if classes else 0
    if classes:
        y = [rng.randrange(n_classes) for _ in range(n_rows)]
    else:
        value = NUMBERS[draw(st.sampled_from(["continuous", "repeated"]))]
        y = [value(rng) for _ in range(n_rows)]
    for label, row in enumerate(rng.sample(range(n_rows), max(n_classes, 1))):
        y[row], w[row] = label if classes else y[row], w[row] or 1.0
    probes = [_probes(rng, column) for column in columns]
    return Problem(list(zip(*columns, strict=True)), y, w, list(zip(*probes, strict=True)))


def counts_of_draws(model, n_rows):
    """For each kept round, how often each row was drawn."""
    return [np.bincount(rows, minlength=n_rows).tolist() for rows in model.estimators_samples_]
