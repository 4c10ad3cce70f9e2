"""AdaBoost on eight rows, round by round. Writes eight_rows.png."""

import matplotlib.pyplot as plt
import numpy as np

import stumpwise

X = np.array([[1, 2], [2, 6], [3, 4], [4, 8], [5, 1], [6, 5], [7, 7], [8, 3]])
y = np.array([0, 1, 0, 0, 0, 1, 1, 1])
ROUNDS = 3

figure = plt.figure(figsize=(12, 6.4), layout="constrained")
models = {}
for strip, sampling in zip(figure.subfigures(2), ("reweight", "resample"), strict=True):
    model = stumpwise.AdaBoostClassifier(n_estimators=ROUNDS, sampling=sampling, random_state=8)
    models[sampling] = model.fit(X, y)
    strip.suptitle(f'sampling="{sampling}"', fontweight="bold")
    panels = strip.subplots(1, ROUNDS + 1)
    for done, ax in enumerate(panels):
        stumpwise.plot.boundary(model, X, y, n_rounds=done, ax=ax)
        ax.get_legend().set_visible(done == ROUNDS)
        ax.get_legend().set_in_layout(done == ROUNDS)
    panels[0].set_title("start")

    print(sampling)
    for index, ax in enumerate(panels[1:]):
        step = {name: column[index] for name, column in model.history_.items()}
        summary = f"round {index + 1}: error {step['error']:.3f}, alpha {step['alpha']:.2f}"
        ax.set_title(summary, fontsize="medium")
        print(f"  {summary}, stump x{step['feature']} <= {step['threshold']}")
        if sampling == "resample":
            print("    rows drawn   ", model.estimators_samples_[index])
        print("    weights after", model.row_weights(X, y, n_rounds=index + 1).round(3))

figure.savefig("eight_rows.png", dpi=80)
