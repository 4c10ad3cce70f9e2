"""AdaBoost for classes. A vote has an amount for each class, and the largest total wins.

`draws` holds, for each round, how often each row was drawn, or None if none are drawn.
"""

from dataclasses import dataclass, field
from math import copysign, exp, fsum, log

from .criteria import TIE, Impurity, heaviest
from .rounds import Round, normalised, size, total_votes, voter
from .trees import Limits, grow


@dataclass
class Learner:
    """A tree, and the way in which it is shown the weights."""

    limits: Limits = field(default_factory=Limits)
    criterion: str = "gini"
    sampling: str = "reweight"

    def starting_weights(self, y, weights):
        if self.sampling != "undersample":
            return weights
        each = fsum(weights) / len(present_classes(y, weights))
        return with_class_totals(y, weights, lambda k: each)

    def shown(self, y, w, counts):
        if counts is None:
            return w
        if self.sampling == "resample":
            return counts
        drawn = [weight * count for weight, count in zip(w, counts, strict=True)]
        if self.sampling == "undersample":
            return with_class_totals(y, drawn, lambda k: class_total(y, w, k))
        return drawn

    def fit(self, X, problems, n_classes, counts, vote):
        """Grow one tree for all the (labels, weights) problems. Leaves vote on their class sums."""
        shown = [(y, self.shown(y, w, counts)) for y, w in problems]
        weights = [fsum(row) for row in zip(*(w for _, w in shown), strict=True)]
        shares = [(y, [weight / fsum(weights) for weight in w]) for y, w in shown]
        criterion = Impurity(shares, n_classes, self.criterion)
        tree = grow(X, criterion, self.limits, weights, counts)
        return voter(tree, lambda rows: vote(*criterion.sums(rows)))


def present_classes(y, weights):
    return {label for label, weight in zip(y, weights, strict=True) if weight > 0}


def class_total(y, w, k):
    return fsum(weight for label, weight in zip(y, w, strict=True) if label == k)


def with_class_totals(y, w, wanted):
    return [v and v / class_total(y, w, k) * wanted(k) for k, v in zip(y, w, strict=True)]


def samme(X, y, weights, n_classes, rate, learner, draws):
    """Zhu et al. 2009. For two classes it is Freund and Schapire's, with twice their alpha."""
    rows, K = range(len(X)), len(present_classes(y, weights))
    w, rounds = normalised(weights), []

    def vote(sums):
        return [float(k == heaviest(sums)) for k in range(n_classes)]

    for counts in draws:
        h = learner.fit(X, [(y, w)], n_classes, counts, vote)
        is_wrong = [h(X[i])[y[i]] == 0 for i in rows]
        error = fsum(w[i] for i in rows if is_wrong[i])
        right = fsum(w[i] for i in rows if not is_wrong[i])
        if abs(error - (1 - 1 / K)) <= TIE or (error > 1 - 1 / K and n_classes > 2):
            return
        if error == 0 or right == 0:
            least = rate * (log(2 * size(weights) - 1) + log(K - 1))
            scores = {i: total_votes(rounds, X[i], [0] * n_classes) for i in rows if w[i] > 0}
            needed = max(max(scores[i]) - scores[i][y[i]] for i in scores)
            yield Round(copysign(max(least, needed * (1 + 1e-6)), right - error), error, h)
            return
        alpha = rate * (log(right / error) + log(K - 1))
        rounds.append(Round(alpha, error, h))
        yield rounds[-1]
        w = normalised([w[i] * exp(alpha * is_wrong[i]) for i in rows])


def samme_r(X, y, weights, K, rate, learner, draws):
    """Zhu et al. 2006. For two classes it is Real AdaBoost."""
    rows, w, smoothing = range(len(X)), normalised(weights), 1 / (2 * size(weights))

    def vote(sums):
        logs = [log(s + smoothing) for s in sums]
        return [(K - 1) * (value - fsum(logs) / K) for value in logs]

    for counts in draws:
        h = learner.fit(X, [(y, w)], K, counts, vote)
        yield Round(rate, None, h)
        w = normalised([w[i] * exp(-rate * h(X[i])[y[i]] / (K - 1)) for i in rows])


def gentle(X, y, weights, K, rate, learner, draws):
    """Friedman, Hastie and Tibshirani 2000, for each class against the rest."""
    labels = [[int(label == k) for label in y] for k in range(K)]
    ws = [normalised(weights)] * K

    def mean(sums):
        return (sums[1] - sums[0]) / (sums[1] + sums[0])

    for counts in draws:
        problems = list(zip(labels, ws, strict=True))
        if K == 2:
            f = learner.fit(X, problems[1:], 2, counts, mean)
            fs = [lambda x, f=f: -f(x), f]
        else:
            fs = [learner.fit(X, [problem], 2, counts, mean) for problem in problems]
        yield Round(rate, None, lambda x, fs=fs: [log_odds(f(x), K) for f in fs])
        ws = [normalised(reweighted(X, labels[k], ws[k], rate, fs[k])) for k in range(K)]


def mh(X, y, weights, K, rate, learner, draws):
    """Schapire and Singer 1999: a weight for each row and class, and one tree for them all."""
    labels = [[int(label == k) for label in y] for k in range(K)]
    ws, smoothing = [weights] * K, 1 / (2 * K * size(weights))

    def vote(*pairs):
        return [log((own + smoothing) / (rest + smoothing)) / 2 for rest, own in pairs]

    for counts in draws:
        f = learner.fit(X, list(zip(labels, ws, strict=True)), 2, counts, vote)
        yield Round(rate, None, lambda x, f=f: [log_odds(value, K) for value in f(x)])
        ws = [reweighted(X, labels[k], ws[k], rate, lambda x, f=f, k=k: f(x)[k]) for k in range(K)]


def reweighted(X, is_own, w, rate, f):
    return [w[i] * exp(-rate * (1 if is_own[i] else -1) * f(X[i])) for i in range(len(X))]


def log_odds(F, K):
    """Scores are log-odds, or 2F. With two classes that is the difference between theirs."""
    return F if K == 2 else 2 * F


ALGORITHMS = {"SAMME": samme, "SAMME.R": samme_r, "gentle": gentle, "MH": mh}
