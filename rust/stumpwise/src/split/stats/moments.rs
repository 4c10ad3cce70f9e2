//! Sums of squares, from which the noise in a category's levels is judged.

use super::node_stats::{HESSIAN, POSITIVE};
use super::rows::{RowStats, Values};
use crate::data::RowSet;
use crate::util::{SlotSums, sum_of, vectorized};

pub enum Moments {
    /// Each class's sum of squared weights.
    Classes(Vec<f64>),
    /// The sums of squared residuals, of their products with the hessians, and of squared hessians.
    Gradients([f64; 3]),
}

impl RowStats<'_> {
    /// Stored values are first multiplied by their components' `factors`.
    pub fn moments(&self, rows: &RowSet, factors: &[f64]) -> Moments {
        const TILE: usize = 128;
        let mut squares = SlotSums::new(factors.len());
        match self.values {
            Values::Gradients { pairs, .. } => {
                let (factors, mut sums) = ([factors[POSITIVE], factors[HESSIAN]], [0.0; 3]);
                rows.for_each(|row| {
                    let [residual, hessian] = [0, 1].map(|at| pairs[row][at] * factors[at]);
                    sums = [
                        sums[0] + residual * residual,
                        sums[1] + residual * hessian,
                        sums[2] + hessian * hessian,
                    ];
                });
                return Moments::Gradients(sums);
            }
            // Stumps ask this of all rows every round, while touching few of them otherwise.
            Values::Classes { slots, weights, scales: &[_, _], .. }
                if rows.len() == self.n_rows =>
            {
                let mut terms = [0.0; TILE];
                for (slots, weights) in slots.chunks(TILE).zip(weights.chunks(TILE)) {
                    vectorized!(|| {
                        for (slot, &factor) in (0..).zip(factors) {
                            for ((term, &own), weight) in terms.iter_mut().zip(slots).zip(weights) {
                                *term = weight * if own == slot { factor } else { 0.0 };
                            }
                            let total = sum_of(&terms[..slots.len()], |term| term * term);
                            squares.add(slot.into(), 0, total);
                        }
                    });
                }
            }
            Values::Classes { .. } => rows.for_each(|row| {
                self.for_each_stored(row, |class, weight| {
                    let share = weight * factors[class];
                    squares.add(class, row, share * share);
                });
            }),
        }
        Moments::Classes(squares.totals())
    }
}
