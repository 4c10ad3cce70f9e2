//! The choice among the criteria.

use super::classes::Classes;
use super::cuts::{Cuts, Directions, TILE};
use super::newton::Newton;
use super::sieve::Sieve;
use crate::options::Impurity;
use crate::split::stats::{HESSIAN, Moments, NEGATIVE, POSITIVE};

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

    /// For each response, the sum over some rows of (numerator − mean × denominator)². `components`
    /// are the node's.
    pub fn squared_deviations(
        self,
        means: &[f64],
        moments: Moments,
        components: &[usize],
    ) -> Vec<f64> {
        let squares = match moments {
            Moments::Gradients([residuals, products, hessians]) => {
                return vec![residuals + means[0] * (means[0] * hessians - 2.0 * products)];
            }
            Moments::Classes(squares) => squares,
        };
        let (total, square): (f64, _) =
            (squares.iter().sum(), |place: usize| squares[components[place]]);
        let of_response = |(response, &mean): (usize, &f64)| {
            let (own, others) = match self {
                Self::Classes(Classes { is_paired: true, .. }) => {
                    (square(2 * response + 1), square(2 * response))
                }
                _ => (square(response), total - square(response)),
            };
            (1.0 - mean) * (1.0 - mean) * own + mean * mean * others
        };
        means.iter().enumerate().map(of_response).collect()
    }
}
