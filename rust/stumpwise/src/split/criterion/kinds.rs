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

    /// Appends each response's numerator and denominator, for some rows with these `sums`.
    #[inline]
    pub fn add_responses(self, sums: &[u64], units: &[f64], out: &mut Vec<[f64; 2]>) {
        let share = |component: usize| sums[component] as i64 as f64 * units[component];
        match self {
            Self::Classes(Classes { is_paired: true, n_weights, .. }) => out.extend(
                (1..n_weights).step_by(2).map(|yes| [share(yes), share(yes - 1) + share(yes)]),
            ),
            Self::Classes(Classes { n_weights, .. }) => {
                let total = (0..n_weights).map(share).sum();
                out.extend((0..n_weights).map(|class| [share(class), total]))
            }
            Self::Newton(_) => out.push([share(POSITIVE) - share(NEGATIVE), share(HESSIAN)]),
        }
    }

    /// For each response, the sum over some rows of (numerator − mean × denominator)². The rows are
    /// given by their [`moments`](crate::split::RowStats::moments).
    pub fn squared_deviations(self, means: &[f64], squares: &[f64], products: &[f64]) -> Vec<f64> {
        let of_class = |mean: f64, own: f64, others: f64| {
            (1.0 - mean) * (1.0 - mean) * own + mean * mean * others
        };
        let total: f64 = squares.iter().sum();
        let of_response = |(response, &mean): (usize, &f64)| match self {
            Self::Classes(Classes { is_paired: true, .. }) => {
                of_class(mean, squares[2 * response + 1], squares[2 * response])
            }
            Self::Classes(_) => of_class(mean, squares[response], total - squares[response]),
            Self::Newton(_) => {
                let product = products[POSITIVE] - products[NEGATIVE];
                squares[POSITIVE]
                    + squares[NEGATIVE]
                    + mean * (mean * squares[HESSIAN] - 2.0 * product)
            }
        };
        means.iter().enumerate().map(of_response).collect()
    }
}
