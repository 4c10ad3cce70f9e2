"""From a frame of made-up bicycle hires to curves and pairs."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import stumpwise

rng, n_rows = np.random.default_rng(0), 10_000
days = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
X = pd.DataFrame(
    {
        "hour": rng.uniform(5, 23, n_rows).round(1),
        "day": pd.Categorical(rng.choice(days, n_rows), days),
        "temperature": rng.normal(15, 7, n_rows).round(1),
        "wind": rng.gamma(3, 4, n_rows).round(),
    }
)
rush = np.exp(-((X["hour"] - 8) ** 2)) + np.exp(-((X["hour"] - 17.5) ** 2) / 2)
outing = np.exp(-((X["hour"] - 14) ** 2) / 12)
weather = -(((X["temperature"] - 22) / 20) ** 2) - X["wind"] / 60
expected = np.exp(2 + weather + 1.2 * np.where(X["day"].isin(days[5:]), outing, rush))
hires = rng.poisson(expected)

model = stumpwise.AdditiveBoostingRegressor(loss="poisson", interactions=2, random_state=0)
model.fit(X, hires)
for term, size in zip(model.terms_, model.term_importances_, strict=True):
    print(f"{size:.2f}  {' and '.join(term)}")
print(f"the rates are off by {np.mean(np.abs(model.predict(X) / expected - 1)):.0%} on average")

figure, panels = plt.subplots(2, 3, figsize=(13, 7), layout="constrained")
stumpwise.plot.shape_functions(model, list(X), ax=panels.flat[:4])
stumpwise.plot.pairs(model, [("hour", "day")], ax=panels[1, 1])
stumpwise.plot.terms(model, ax=panels[1, 2])
figure.savefig("curves_and_pairs.png", dpi=80)
