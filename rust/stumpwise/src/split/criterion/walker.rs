//! Follows a cut through a bin's rows as they are stored, to see whether their exact sums are needed.

use fearless_simd::{f64x2, prelude::*};

use super::sieve::{Hurdle, Sieve};
use crate::binning::SortedRow;
use crate::split::stats::{FixedPoint, HESSIAN, POSITIVE, RowStats, Values};
use crate::util::{prefetch, vectorized};

pub struct Walker<'a> {
    sieve: Sieve,
    values: Values<'a>,
    /// What a stored 1 adds to the rise and to the left side: of each class, or of a residual and a hessian.
    slopes: [[f64; 2]; 2],
    /// The slot of the second class.
    second: u16,
}

impl<'a> Walker<'a> {
    /// `components` are those that the sieve reads.
    pub fn new(
        sieve: Sieve,
        stats: &RowStats<'a>,
        fixed: &FixedPoint,
        components: &[usize],
    ) -> Self {
        let slopes = [POSITIVE, HESSIAN].map(|place| {
            sieve.slopes(place).map(|slope| slope * fixed.to_units[components[place]])
        });
        Self { sieve, values: stats.values, slopes, second: components[1] as u16 }
    }

    /// Whether a cut after any of `rows`, which lead from the sums `before` to those `after`, could reach `cutoff`.
    #[inline]
    pub fn could_reach(
        &self,
        before: impl Fn(usize) -> u64,
        after: impl Fn(usize) -> u64,
        rows: &[SortedRow],
        cutoff: f64,
    ) -> bool {
        vectorized!(|simd| {
            let Hurdle { up, down, slope } = self.sieve.hurdle(before, after, rows.len(), cutoff);
            // One lane follows the way up and one the way down, each less its hurdle.
            let lanes = |[rise, left]: [f64; 2]| [rise - slope * left, -rise - slope * left];
            let steps = [
                f64x2::load_array(simd, lanes(self.slopes[0])),
                f64x2::load_array(simd, lanes(self.slopes[1])),
            ];
            let mut lead = f64x2::load_array(simd, [-up, -down]);
            let mut most = f64x2::splat(simd, -1.0);
            match self.values {
                Values::Classes { slots, weights, .. } => {
                    fetch(weights, rows);
                    for row in rows.iter().map(|entry| entry.row() as usize) {
                        lead += steps[usize::from(slots[row] == self.second)] * weights[row];
                        most = most.max(lead);
                    }
                }
                Values::Gradients { pairs, .. } => {
                    fetch(pairs, rows);
                    for [residual, hessian] in rows.iter().map(|entry| pairs[entry.row() as usize])
                    {
                        lead += steps[0] * residual + steps[1] * hessian;
                        most = most.max(lead);
                    }
                }
            }
            most.simd_ge(0.0).any_true()
        })
    }
}

/// Asks for all the rows' values at once, where they are too many to be in a near cache.
#[inline(always)]
fn fetch<T>(values: &[T], rows: &[SortedRow]) {
    if size_of_val(values) > 1 << 18 {
        rows.iter().for_each(|entry| prefetch(values, entry.row() as usize));
    }
}
