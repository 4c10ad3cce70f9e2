"""AdaBoost.R2 (Drucker 1997), given how often each row was drawn in each round."""

from math import exp, fsum, log

from .criteria import TIE, Newton
from .rounds import Round, lower_quantile, normalised, size, voter
from .trees import grow

LOSSES = {"linear": lambda r: r, "square": lambda r: r * r, "exponential": lambda r: 1 - exp(-r)}


def fit_tree(X, y, counts, limits, centre):
    """A least-squares tree of the drawn rows."""

    def mean(rows):
        first = y[rows[0]]
        return first + fsum(counts[i] * (y[i] - first) for i in rows) / sum(counts[i] for i in rows)

    residuals = [count * (value - centre) for count, value in zip(counts, y, strict=True)]
    return voter(grow(X, Newton(residuals, counts), limits, counts, counts), mean)


def r2(X, y, weights, loss, rate, limits, draws):
    rows, w, votes = range(len(X)), normalised(weights), []
    for counts in draws:
        h = fit_tree(X, y, counts, limits, lower_quantile(y, weights, 0.5))
        misses = [abs(h(X[i]) - y[i]) if w[i] > 0 else 0.0 for i in rows]
        if max(misses) == 0:
            least = rate * log(2 * max(size(weights), 2) - 1)
            yield Round(max(least, fsum(votes) * (1 + 1e-6)), 0.0, h)
            return
        losses = [LOSSES[loss](miss / max(misses)) for miss in misses]
        error = fsum(w[i] * losses[i] for i in rows)
        if error >= 0.5 - TIE:
            if not votes:
                yield Round(1.0, error, h)
            return
        beta = error / (1 - error)
        votes.append(rate * log(1 / beta))
        yield Round(votes[-1], error, h)
        w = normalised([w[i] * beta ** ((1 - losses[i]) * rate) for i in rows])


def weighted_median(rounds, x):
    return lower_quantile([r.vote(x) for r in rounds], [r.weight for r in rounds], 0.5)
