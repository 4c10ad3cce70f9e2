"""The equations that define RobustBoost (Freund 2009), at margin `m` and time `t`."""

from math import e, erfc, exp, sqrt
from statistics import NormalDist

FINAL_WIDTH = 0.1


def width(t):
    return sqrt((FINAL_WIDTH**2 + 1) * exp(2 * (1 - t)) - 1)


def z(m, t, goal):
    inverse_erf = NormalDist().inv_cdf(1 - goal / 2) / sqrt(2)
    rho = width(0) * inverse_erf / (2 * (e - 1))
    return (m - 2 * rho * (1 - exp(1 - t))) / width(t)


def potential(m, t, goal):
    return min(1.0, erfc(z(m, t, goal)))


def weight(m, t, goal):
    return exp(-(z(m, t, goal) ** 2)) if z(m, t, goal) > 0 else 0.0
