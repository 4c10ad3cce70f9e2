"""From a raw frame of made-up loans to a scorecard, and the reasons for a low score."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import stumpwise

rng, n_rows = np.random.default_rng(0), 20_000
X = pd.DataFrame(
    {
        "age": rng.integers(18, 80, n_rows),
        "home": rng.choice(["owns", "mortgage", "rents", "parents", "other"], n_rows),
        "debt ratio": np.where(rng.random(n_rows) < 0.03, np.nan, rng.beta(2, 5, n_rows).round(2)),
        "branch": rng.choice(["north", "south", "east", "west"], n_rows),
    }
)
log_odds = 4 * X["debt ratio"].fillna(0.6) - X["age"] / 30 + X["home"].isin(["rents", "other"]) - 3
defaulted = log_odds > rng.logistic(size=n_rows)
X, X_test, y, y_test = train_test_split(X, defaulted, random_state=0)

card = stumpwise.ScorecardClassifier(
    max_bins=4, max_terms=3, monotonic_cst={"age": -1, "debt ratio": 1}, random_state=0
).fit(X, y)
print(card.describe())

points = card.points(X_test)
print(f"\ntest AUC {roc_auc_score(y_test, -points):.3f}")
for total, reasons in zip(points[:3], card.reasons(X_test[:3], 2), strict=True):
    print(f"{total} points, held back by {' and '.join(filter(None, reasons))}")

stumpwise.plot.shape_functions(card)
plt.savefig("scorecard.png", dpi=80)
