"""Test error falls, and margins grow, after the training error is zero.

Writes growing_margins.png. It uses scikit-learn's digits, or the UCI letter table if the path of
letter-recognition.data is given.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

import stumpwise

ROUNDS = 100
if len(sys.argv) > 1:
    # Each line is a letter and 16 numbers. By custom the last fifth is the test set.
    table = np.loadtxt(sys.argv[1], str, delimiter=",")
    X, y, leaves = table[:, 1:].astype(float), table[:, 0], 1024
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, shuffle=False)
else:
    (X, y), leaves = load_digits(return_X_y=True), 32
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.4, stratify=y, random_state=0)

model = stumpwise.AdaBoostClassifier(n_estimators=ROUNDS, max_leaf_nodes=leaves).fit(X, y)
perfect = 1 + list(model.staged_score(X, y)).index(1.0)
test_errors = 1 - np.array(list(model.staged_score(X_test, y_test)))
for done in (perfect, model.n_iter_):
    print(
        f"round {done}: test error {test_errors[done - 1]:.1%}, "
        f"least training margin {model.margins(X, y, n_rounds=done).min():.2f}"
    )

forest = RandomForestClassifier(ROUNDS, random_state=0).fit(X, y)
votes = np.cumsum([tree.predict_proba(X_test) for tree in forest], axis=0)
forest_errors = (forest.classes_[votes.argmax(axis=2)] != y_test).mean(axis=1)
print(f"random forest of {ROUNDS} trees: test error {forest_errors[-1]:.1%}")

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
stumpwise.plot.learning_curve(model, X, y, X_test=X_test, y_test=y_test, ax=left)
left.plot(range(1, ROUNDS + 1), forest_errors, ":", color="black", label="random forest, test")
left.set(xscale="log", ylim=(-0.005, 0.4), title=f"no training error after round {perfect}")
left.legend()
stumpwise.plot.margins(
    model, X, y, n_rounds=[perfect, min(3 * perfect, model.n_iter_), model.n_iter_], ax=right
)
right.set_title("the least margins keep growing")
figure.savefig("growing_margins.png", dpi=80)
