"""One booster, three losses: from AdaBoost's to the focal loss. Writes swapping_the_loss.png."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.special import expit, log_expit
from sklearn.datasets import make_classification
from sklearn.metrics import average_precision_score

import stumpwise


def exponential(y, score):
    """AdaBoost's loss. A row's weight in AdaBoost is the size of this gradient."""
    sign = 2 * y - 1
    loss = np.exp(-sign * score / 2)
    return -sign * loss / 2, loss / 4


def logistic(y, score):
    p = expit(score)
    return p - y, p * (1 - p)


def focal(y, score, gamma=2):
    """-(1 - p)^gamma ln p, where p is the probability of the row's own class."""
    sign = 2 * y - 1
    p, q, log_p = expit(sign * score), expit(-sign * score), log_expit(sign * score)
    gradient = q**gamma * (gamma * p * log_p - q)
    hessian = p * q**gamma * (gamma * log_p * (q - gamma * p) + (2 * gamma + 1) * q)
    # This loss is not convex: the hessian of a badly scored row is negative.
    return sign * gradient, np.maximum(hessian, 1e-3)


X, y = make_classification(20_000, n_informative=8, weights=[0.95], flip_y=0.02, random_state=0)
figure, ax = plt.subplots(figsize=(6, 3.6), layout="constrained")
margins = np.linspace(-6, 4, 200)
for loss, line in (exponential, "-"), (logistic, "--"), (focal, ":"):
    model = stumpwise.GradientBoostingClassifier(loss=loss, n_estimators=200)
    scores = model.fit(X[:10_000], y[:10_000]).decision_function(X[10_000:])
    print(f"{loss.__name__}: average precision {average_precision_score(y[10_000:], scores):.2f}")
    ax.plot(margins, -loss(1, margins)[0], line, label=loss.__name__)
ax.set(xlabel="score of a row of class 1", ylabel="pull on the next tree", ylim=(0, 3))
ax.legend()
figure.savefig("swapping_the_loss.png", dpi=80)
