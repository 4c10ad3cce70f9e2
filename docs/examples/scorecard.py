"""Turns boosted stumps into a card of whole points. Needs pandas, and writes scorecard.png."""

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import stumpwise

X, is_benign = load_breast_cancer(return_X_y=True, as_frame=True)
X = X[["worst radius", "worst texture", "worst concave points"]]
X, X_test, y, _ = train_test_split(X, 1 - is_benign, random_state=0)
model = stumpwise.AdaBoostClassifier(n_estimators=8).fit(X, y)

# probability_scale_ turns scores into log-odds, and 20 points double the odds of malignancy.
card = pd.DataFrame(model.shape_functions())
points_per_score = model.probability_scale_ * 20 / np.log(2)
card["points"] = (card["score"] * points_per_score).round().astype(int)
print(card[["name", "label", "points"]].to_string(index=False))

# From here on, only the card is used.
totals = np.full(len(X_test), card["points"].iloc[0])
for step in card[card["kind"] == "interval"].itertuples():
    totals += step.points * X_test[step.name].between(step.lower, step.upper, "right").to_numpy()
probabilities = 1 / (1 + 2 ** (-totals / 20))
gap = np.abs(probabilities - model.predict_proba(X_test)[:, 1]).max()
print(f"on the test rows, the card's probabilities are within {gap:.3f} of the model's")

stumpwise.plot.shape_functions(model)[0].figure.savefig("scorecard.png", dpi=80)
