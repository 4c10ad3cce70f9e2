//! The choice among the criteria.

use super::classes::Classes;
use super::cuts::{Cuts, Directions, TILE};
use super::newton::Newton;
use super::sieve::Sieve;
use crate::options::Impurity;
use crate::split::stats::{HESSIAN, NEGATIVE, POSITIVE};

#[derive(Clone, Copy)]
pub enum Criterion {
    Classes(Classes),
    Newton(Newton),
}

impl Criterion {
    /// Writes each cut's gain as a share of its node, or [`ILLEGAL`](super::ILLEGAL) if a side is too light.
    pub fn gains(self, cuts: Cuts, directions: &Directions, out: &mut [f64; TILE]) {
        match self {
            Self::Classes(classes) => classes.gains(cuts, directions, out),
            Self::Newton(newton) => newton.gains(cuts, directions, out),
        }
    }

    /// Writes at least the gain of every cut from each of `cuts` to the next.
    pub fn bounds(self, cuts: Cuts, directions: &Directions, out: &mut [f64; TILE]) {
        match self {
            Self::Classes(classes) => classes.bounds(cuts, directions, out),
            Self::Newton(newton) => newton.bounds(cuts, directions, out),
        }
    }

    /// A quicker way to both, where there is one. It knows nothing of monotonic constraints.
    pub fn sieve(self, totals: &[u64], units: &[f64]) -> Option<Sieve> {
        match self {
            Self::Classes(Classes {
                impurity: Impurity::Gini, n_weights: 2, least_weight, ..
            }) => Sieve::for_two_classes(totals, units, least_weight),
            Self::Classes(_) => None,
            Self::Newton(newton) => newton.sieve(totals),
        }
    }

    /// The ratios of sums by which a category's levels are ordered, each in its turn.
    pub fn n_responses(self) -> usize {
        match self {
            Self::Classes(own) => own.n_weights / if own.is_paired { 2 } else { 1 },
            Self::Newton(_) => 1,
        }
    }

    /// What a component adds to a response's numerator and denominator.
    pub fn response(self, response: usize, component: usize) -> [f64; 2] {
        match self {
            Self::Classes(Classes { is_paired: true, .. }) => {
                [component == 2 * response + 1, component / 2 == response].map(f64::from)
            }
            Self::Classes(_) => [f64::from(component == response), 1.0],
            Self::Newton(_) => {
                let is = |wanted: usize| f64::from(component == wanted);
                [is(POSITIVE) - is(NEGATIVE), is(HESSIAN)]
            }
        }
    }
}
