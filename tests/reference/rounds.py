"""What the boosters share. Each is a generator of rounds, which ends where the fit would."""

from collections.abc import Callable
from dataclasses import dataclass
from math import fsum

from .criteria import TIE


@dataclass
class Round:
    weight: float
    error: float
    #: From a row to the round's vote: a list with an amount for each score, or R2's value.
    vote: Callable


def voter(tree, vote_of_rows):
    """A function from a row to the vote of its leaf."""
    votes = {leaf: vote_of_rows(leaf.rows) for leaf in tree.leaves()}
    return lambda x: votes[tree.leaf(x)]


def normalised(weights):
    total = fsum(weights)
    return [weight / total for weight in weights]


def size(weights):
    """The n of the formulas: the weight sum or the number of rows, whichever is larger."""
    return max(fsum(weights), sum(weight > 0 for weight in weights))


def lower_quantile(values, weights, share):
    """The lowest value with at least `share` of the weight at or below it."""
    pairs = [(value, weight) for value, weight in zip(values, weights, strict=True) if weight > 0]
    wanted = (share - TIE) * fsum(weights)
    return min(v for v, _ in pairs if fsum(w for u, w in pairs if u <= v) >= wanted)


def total_votes(rounds, x, intercept):
    """The row's scores: the intercept plus each round's weighted vote."""
    scores = list(intercept)
    for kept in rounds:
        scores = [s + kept.weight * v for s, v in zip(scores, kept.vote(x), strict=True)]
    return scores
