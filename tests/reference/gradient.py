"""Gradient boosting (Friedman 2001) and LogitBoost (Friedman, Hastie and Tibshirani 2000).

A loss gives the starting scores and, at any scores, each row's negative gradient and hessian for
each of them. Two classes have one score, their log-odds.
"""

from math import exp, fsum, log

from .adaboost import class_total
from .criteria import TIE, Newton
from .rounds import Round, lower_quantile, size, total_votes, voter
from .trees import grow


def clip(value, limit):
    return max(-limit, min(value, limit))


def mean(values, weights):
    return fsum(v * w for v, w in zip(values, weights, strict=True)) / fsum(weights)


class Loss:
    #: From a leaf's errors and weights to its value, where that is not the Newton step.
    line_search = None

    def prepare(self, y, scores, weights):
        """Called before each round."""

    def unit_of_penalty(self, y, weights):
        return 1.0


class LogLoss(Loss):
    def __init__(self, n_classes):
        self.K = n_classes

    def start(self, y, weights):
        logs = [log(class_total(y, weights, k) / fsum(weights)) for k in range(self.K)]
        return logs if self.K > 2 else [logs[1] - logs[0]]

    def derivatives(self, label, scores, k):
        if self.K == 2:
            scores, k = [0.0, scores[0]], 1
        odds = [exp(score - max(scores)) for score in scores]
        p, rest = odds[k] / fsum(odds), fsum(odds[:k] + odds[k + 1 :]) / fsum(odds)
        residual = rest if label == k else -p
        hessian = max(p * rest, abs(residual) / 4)
        # With a tree for each class, each takes (K - 1) / K of its step.
        return residual, hessian * (self.K / (self.K - 1) if self.K > 2 else 1)


class LogitBoostLoss(LogLoss):
    def start(self, y, weights):
        return [0.0] * (self.K if self.K > 2 else 1)


class Exponential(LogLoss):
    def derivatives(self, label, scores, k):
        sign = 1 if label else -1
        loss = exp(-sign * scores[0] / 2)
        return sign * loss / 2, loss / 4


class SquaredError(Loss):
    def start(self, y, weights):
        return [mean(y, weights)]

    def derivatives(self, value, scores, k):
        return value - scores[0], 1.0


class Tweedie(Loss):
    def __init__(self, power):
        self.power = power

    def start(self, y, weights):
        return [log(mean(y, weights))]

    def unit_of_penalty(self, y, weights):
        return mean(y, weights) ** (2 - self.power) / mean([value > 0 for value in y], weights)

    def derivatives(self, value, scores, k):
        a, b = value * exp(scores[0]) ** (1 - self.power), exp(scores[0]) ** (2 - self.power)
        return a - b, a / 4 + 1.5 * b if self.power == 1 else (a + b) / 2


class Quantile(Loss):
    """`slope` 2 at the median is the absolute error."""

    def __init__(self, share, slope=1):
        self.share, self.slope = share, slope

    def start(self, y, weights):
        return [lower_quantile(y, weights, self.share)]

    def derivatives(self, value, scores, k):
        is_above, is_below = value > scores[0], value < scores[0]
        return self.slope * (self.share * is_above - (1 - self.share) * is_below), 1.0

    def line_search(self, errors, weights):
        return lower_quantile(errors, weights, self.share)


class Huber(Loss):
    def __init__(self, share):
        self.share = share

    def start(self, y, weights):
        return [lower_quantile(y, weights, 0.5)]

    def prepare(self, y, scores, weights):
        misses = [abs(value - score[0]) for value, score in zip(y, scores, strict=True)]
        (median,) = self.start(y, weights)
        others = [w * (value != median) for value, w in zip(y, weights, strict=True)]
        if 0 < fsum(others) <= (1 - self.share + TIE) * fsum(weights):
            weights = others
        self.knee = lower_quantile(misses, weights, self.share)
        missed = [w * (miss > 0) for miss, w in zip(misses, weights, strict=True)]
        if self.knee == 0 and any(missed):
            self.knee = lower_quantile(misses, missed, self.share)

    def derivatives(self, value, scores, k):
        return clip(value - scores[0], self.knee), 1.0

    def line_search(self, errors, weights):
        median = lower_quantile(errors, weights, 0.5)
        return median + mean([clip(error - median, self.knee) for error in errors], weights)


def fit_tree(X, y, weights, scores, k, loss, penalty, limits):
    pairs = [loss.derivatives(y[i], scores[i], k) for i in range(len(X))]
    residuals = [w * pair[0] for w, pair in zip(weights, pairs, strict=True)]
    hessians = [w * pair[1] for w, pair in zip(weights, pairs, strict=True)]
    criterion = Newton(residuals, hessians, penalty)

    def search(rows):
        return loss.line_search([y[i] - scores[i][0] for i in rows], [weights[i] for i in rows])

    tree = grow(X, criterion, limits, weights)
    return voter(tree, search if loss.line_search else criterion.step)


def gradient_boosting(X, y, weights, loss, rate, l2, limits, n_rounds):
    # The penalty is counted in rows, however small the weights are.
    start, penalty, rounds = loss.start(y, weights), l2 * fsum(weights) / size(weights), []
    penalty *= loss.unit_of_penalty(y, weights)
    for _ in range(n_rounds):
        scores = [total_votes(rounds, x, start) for x in X]
        loss.prepare(y, scores, weights)
        fs = [fit_tree(X, y, weights, scores, k, loss, penalty, limits) for k in range(len(start))]
        rounds.append(Round(rate, None, lambda x, fs=fs: [f(x) for f in fs]))
        yield rounds[-1]
