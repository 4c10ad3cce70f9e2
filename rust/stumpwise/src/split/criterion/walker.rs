//! Follows a cut through a bin's rows as they are stored, to see whether their exact sums are needed.

use std::iter::zip;

use fearless_simd::{f64x2, prelude::*};

use super::classes::Classes;
use super::kinds::Criterion;
use super::sieve::{Hurdle, Sieve};
use crate::binning::SortedRow;
use crate::options::Impurity;
use crate::split::stats::{FixedPoint, RowStats, Values};
use crate::util::{larger, prefetch, smaller, vectorized};

pub enum Walker<'a> {
    Rise(RiseWalker<'a>),
    Gini(GiniWalker<'a>),
}

/// For a criterion that has a sieve.
pub struct RiseWalker<'a> {
    sieve: Sieve,
    values: Values<'a>,
    /// What a stored 1 of each of the first two components adds to the rise and to the left side.
    /// Those are the two classes, or a residual and a hessian.
    slopes: [[f64; 2]; 2],
    /// The slot of the second class.
    second: u16,
}

/// For many classes. A row changes one class's term of the gain, so the others cost nothing.
pub struct GiniWalker<'a> {
    slots: &'a [u16],
    weights: &'a [f64],
    /// For each slot, its place among the node's classes, and what makes a stored weight a share of the node.
    classes: Vec<(usize, f64)>,
    /// For each of the node's classes, its share and that of a fixed-point step.
    shares: Vec<[f64; 2]>,
}

impl<'a> Walker<'a> {
    /// `components` are those that the node has, with their `totals` and `units`.
    pub fn new(
        (criterion, sieve): (Criterion, Option<Sieve>),
        (stats, fixed): (&RowStats<'a>, &FixedPoint),
        (components, totals, units): (&[usize], &[u64], &[f64]),
    ) -> Option<Self> {
        let to_units = |place: usize| fixed.to_units[components[place]];
        if let Some(sieve) = sieve {
            let slopes =
                [0, 1].map(|place| sieve.slopes(place).map(|slope| slope * to_units(place)));
            let second = components[1] as u16;
            return Some(Self::Rise(RiseWalker { sieve, values: stats.values, slopes, second }));
        }
        let (
            Criterion::Classes(Classes { impurity: Impurity::Gini, is_paired: false, .. }),
            Values::Classes { slots, weights, .. },
        ) = (criterion, stats.values)
        else {
            return None;
        };
        let mut classes = vec![(0, 0.0); stats.n_values()];
        for (place, unit) in units.iter().enumerate() {
            classes[components[place]] = (place, unit * to_units(place));
        }
        let shares =
            zip(totals, units).map(|(&total, &unit)| [total as f64 * unit, unit]).collect();
        Some(Self::Gini(GiniWalker { slots, weights, classes, shares }))
    }

    /// Whether a cut after any of `rows`, which lead from the sums `before` to those `after`, could reach `cutoff`.
    #[inline]
    pub fn could_reach(
        &self,
        [before, after]: [&[u64]; 2],
        rows: &[SortedRow],
        cutoff: f64,
        buffer: &mut Vec<f64>,
    ) -> bool {
        match self {
            Self::Rise(own) => own.could_reach(before, after, rows, cutoff),
            Self::Gini(own) => own.could_reach(before, rows, cutoff, buffer),
        }
    }
}

impl RiseWalker<'_> {
    #[inline]
    fn could_reach(&self, before: &[u64], after: &[u64], rows: &[SortedRow], cutoff: f64) -> bool {
        vectorized!(|simd| {
            let Hurdle { up, down, slope } = self.sieve.hurdle(before, after, rows.len(), cutoff);
            // One lane follows the way up and one the way down, each less its hurdle.
            let lanes = |[rise, left]: [f64; 2]| [rise - slope * left, -rise - slope * left];
            let steps = [
                f64x2::load_array(simd, lanes(self.slopes[0])),
                f64x2::load_array(simd, lanes(self.slopes[1])),
            ];
            let (mut lead, mut most) =
                (f64x2::load_array(simd, [-up, -down]), f64x2::splat(simd, -1.0));
            match self.values {
                Values::Classes { slots, weights, .. } => {
                    for row in fetched(weights, rows) {
                        lead += steps[usize::from(slots[row] == self.second)] * weights[row];
                        most = most.max(lead);
                    }
                }
                Values::Gradients { pairs, .. } => {
                    for [residual, hessian] in fetched(pairs, rows).map(|row| pairs[row]) {
                        lead += steps[0] * residual + steps[1] * hessian;
                        most = most.max(lead);
                    }
                }
            }
            most.simd_ge(0.0).any_true()
        })
    }
}

impl GiniWalker<'_> {
    /// A side's purity is the sum of its classes' squared shares, over its own share. A cut gains
    /// its sides' purities less the node's.
    fn could_reach(
        &self,
        before: &[u64],
        rows: &[SortedRow],
        cutoff: f64,
        left: &mut Vec<f64>,
    ) -> bool {
        left.clear();
        left.extend(zip(before, &self.shares).map(|(&sum, [_, unit])| sum as i64 as f64 * unit));
        let ([mut weight, mut purity, mut step], mut squares) = ([0.0; 3], [0.0; 2]);
        for (&left, &[whole, unit]) in zip(&*left, &self.shares) {
            squares = [squares[0] + left * left, squares[1] + (whole - left) * (whole - left)];
            (weight, purity, step) = (weight + left, purity + whole * whole, larger(unit, step));
        }
        // More than rounding can move any of these sums, each of which is at most 1.
        let margin = 4.0 * (rows.len() + left.len()) as f64 * (step + 4.0 * f64::EPSILON);
        let most = |squares: f64, side: f64| {
            smaller((squares + margin) / larger(side - margin, margin), side + margin)
        };
        let mut best = 0.0;
        for row in fetched(self.weights, rows) {
            let (place, to_share) = self.classes[usize::from(self.slots[row])];
            let (own, so_far) = (self.weights[row] * to_share, left[place]);
            squares[0] += own * (2.0 * so_far + own);
            squares[1] -= own * (2.0 * (self.shares[place][0] - so_far) - own);
            (left[place], weight) = (so_far + own, weight + own);
            best = larger(most(squares[0], weight) + most(squares[1], 1.0 - weight), best);
        }
        best - purity + margin >= cutoff
    }
}

/// The rows' indices. Where `values` are too many for a near cache, theirs are all asked for first.
#[inline(always)]
fn fetched<T>(values: &[T], rows: &[SortedRow]) -> impl Iterator<Item = usize> {
    let rows = rows.iter().map(|entry| entry.row() as usize);
    if size_of_val(values) > 1 << 18 {
        rows.clone().for_each(|row| prefetch(values, row));
    }
    rows
}
