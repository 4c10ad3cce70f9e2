"""What a split gains. Each criterion is asked about lists of row numbers."""

from math import fsum, log2

TIE = 1e-12

# Each is the impurity of a list of class weights, times their total.
IMPURITIES = {
    "gini": lambda sums, total: fsum(s * (1 - s / total) for s in sums),
    "entropy": lambda sums, total: -fsum(s * log2(s / total) for s in sums if s > 0),
    "error": lambda sums, total: total - max(sums),
}


def heaviest(sums):
    """The first of the classes that tie for the most weight."""
    return next(k for k, s in enumerate(sums) if s >= max(sums) - TIE * fsum(sums))


class Impurity:
    """The fall in impurity, added over one or more (labels, weights) problems on the same rows."""

    def __init__(self, problems, n_classes, name):
        self.problems, self.classes, self.impurity = problems, range(n_classes), IMPURITIES[name]

    def sums(self, rows):
        """For each problem, the weight of each class."""
        return [
            [fsum(w[i] for i in rows if y[i] == k) for k in self.classes] for y, w in self.problems
        ]

    def weight(self, rows):
        return fsum(w[i] for _, w in self.problems for i in rows)

    def cost(self, rows):
        return fsum(self.impurity(sums, fsum(sums)) for sums in self.sums(rows))

    def tolerance(self, rows, gain):
        return TIE * max(self.weight(rows), gain)

    def is_worth_splitting(self, rows, gain):
        return any(len({y[i] for i in rows}) > 1 for y, _ in self.problems)

    def responses(self, rows, _node_rows):
        """The numbers by which a category's levels are ordered, each in its turn."""
        shares = [[s / fsum(sums) for s in sums] for sums in self.sums(rows)]
        return shares[0] if len(shares) == 1 else [pair[1] for pair in shares]

    def orderings(self, rows):
        """Which of the responses are tried. Two classes need only one."""
        if len(self.problems) > 1:
            classes = range(len(self.problems))
        else:
            classes = sorted({self.problems[0][0][i] for i in rows})
        return classes[1:] if len(classes) == 2 else classes


class Newton:
    """The second-order gain, from each row's weighted negative gradient and hessian."""

    def __init__(self, residuals, hessians, penalty=0.0):
        self.residuals, self.hessians, self.penalty = residuals, hessians, penalty

    def residual(self, rows):
        return fsum(self.residuals[i] for i in rows)

    def weight(self, rows):
        return fsum(self.hessians[i] for i in rows)

    def step(self, rows):
        return self.residual(rows) / (self.weight(rows) + self.penalty)

    def cost(self, rows):
        return -self.residual(rows) * self.step(rows)

    def tolerance(self, rows, gain):
        size = fsum(abs(self.residuals[i]) for i in rows)
        return TIE * max(size**2 / (self.weight(rows) + self.penalty), gain)

    def is_worth_splitting(self, rows, gain):
        """A split that gains nothing is made only among residuals of both signs, as in XOR."""
        residuals, tolerance = [self.residuals[i] for i in rows], self.tolerance(rows, gain)
        return gain > (-tolerance if min(residuals) < 0 < max(residuals) else tolerance)

    def responses(self, rows, node_rows):
        size = fsum(abs(self.residuals[i]) for i in node_rows)
        response = self.residual(rows) / self.weight(rows)
        is_noise = abs(response) < TIE * size / (self.weight(node_rows) + self.penalty)
        return [0.0 if is_noise else response]

    def orderings(self, rows):
        return [0]
