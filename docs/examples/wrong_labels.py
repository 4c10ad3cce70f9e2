"""Finds wrong labels among the rows that boosting weighs most. Writes wrong_labels.png."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer

import stumpwise

X, y = load_breast_cancer(return_X_y=True)
flipped = np.random.default_rng(0).choice(len(y), 20, replace=False)
y[flipped] = 1 - y[flipped]

# Small steps keep the stumps from learning the wrong labels, so weight piles up on those rows.
model = stumpwise.AdaBoostClassifier(n_estimators=50, learning_rate=0.2).fit(X, y)
suspects = np.argsort(-model.row_weights(X, y))
found = np.cumsum(np.isin(suspects, flipped))
for checked in (20, 40):
    print(
        f"the {checked} heaviest of {len(y)} rows hold {found[checked - 1]} of the 20 wrong labels"
    )

figure, ax = plt.subplots(figsize=(6, 3.6), layout="constrained")
counts = np.arange(1, 101)
ax.step(counts, found[: len(counts)], where="post", color="#0072B2", label="heaviest first")
ax.plot(counts, counts * len(flipped) / len(y), "--", color="#666666", label="in random order")
ax.set(xlabel="rows checked", ylabel="wrong labels found", yticks=range(0, 21, 5))
ax.legend()
figure.savefig("wrong_labels.png", dpi=80)
