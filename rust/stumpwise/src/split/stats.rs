//! What each row adds to a histogram, and its fixed-point form.
//!
//! A histogram keeps several *slots* apart: the classes, or the signs of the residuals. A slot is
//! `span` components wide: a weight, or a residual's size and a hessian. A row whose last
//! component is zero has no weight, and is left out.

use super::cuts::TILE;
use crate::data::{RowSet, keep_rows};
use crate::util::{
    SlotSums, larger, parallel, power_of_two_above, smaller, sum_of, to_integer, vectorized,
};

/// A total's size in fixed point, which leaves it room to grow 64-fold.
pub const FULL_SCALE: f64 = (1u64 << 57) as f64;

#[derive(Clone, Copy)]
pub enum Values<'a> {
    /// One or more planes of a slot and a weight for each row. True weight = weight × scale[slot].
    Classes {
        slots: &'a [u16],
        weights: &'a [f64],
        scales: &'a [f64],
    },
    Gradients {
        residuals: &'a [f64],
        hessians: &'a [f64],
    },
}

/// A total that each side of a split must reach, summed in a slot of its own.
#[derive(Clone)]
pub enum LeafMinimum {
    Rows { minimum: u64 },
    Weight { amounts: Vec<u64>, minimum: u64 },
}

impl LeafMinimum {
    pub fn minimum(&self) -> u64 {
        let (Self::Rows { minimum } | Self::Weight { minimum, .. }) = self;
        *minimum
    }
}

/// How each component's stored values become integers.
pub struct FixedPoint {
    pub to_units: Vec<f64>,
    /// The true value of one integer step.
    pub unit: Vec<f64>,
}

/// The fixed-point scale that brings `total` to about [`FULL_SCALE`].
pub fn scale_for(total: f64) -> f64 {
    FULL_SCALE / power_of_two_above(total)
}

/// Converts to fixed point. A positive value never rounds to zero, so a zero sum means "no rows".
#[inline(always)]
pub fn to_fixed(value: f64, to_units: f64) -> u64 {
    const LARGEST: f64 = i64::MAX as f64 * 0.99;
    let least = if value > 0.0 { 1.0 } else { 0.0 };
    to_integer(smaller(larger(value * to_units + 0.5, least), LARGEST))
}

#[derive(Clone, Copy)]
pub struct RowStats<'a> {
    pub n_rows: usize,
    pub values: Values<'a>,
    /// How many times each row was drawn, where that can be more than once.
    pub repeats: Option<&'a [u32]>,
    pub minimums: &'a [LeafMinimum],
    /// Whether every row has non-zero weight.
    pub is_complete: bool,
    /// Where all rows have one hessian, it counts them: the fewest rows in a leaf, and that hessian.
    pub equal_rows: Option<(u64, f64)>,
}

impl RowStats<'_> {
    pub fn span(&self) -> usize {
        if matches!(self.values, Values::Classes { .. }) { 1 } else { 2 }
    }

    pub fn n_planes(&self) -> usize {
        if let Values::Classes { slots, .. } = self.values { slots.len() / self.n_rows } else { 1 }
    }

    /// The slots before those of the leaf minimums.
    pub fn n_slots(&self) -> usize {
        if let Values::Classes { scales, .. } = self.values { scales.len() } else { 2 }
    }

    /// The number of components, with those of the leaf minimums.
    pub fn width(&self) -> usize {
        (self.n_slots() + self.minimums.len()) * self.span()
    }

    /// The least fixed-point hessian that each side of a split needs.
    pub fn least_hessian(&self, fixed: &FixedPoint) -> u64 {
        let of_rows =
            |(rows, own): (u64, f64)| rows.saturating_mul(to_fixed(own, fixed.to_units[1]));
        self.equal_rows.map_or(1, of_rows)
    }

    /// The true value of a stored 1 in `component`.
    pub fn scale(&self, component: usize) -> f64 {
        if let Values::Classes { scales, .. } = self.values { scales[component] } else { 1.0 }
    }

    #[inline(always)]
    pub fn has_weight(&self, row: usize) -> bool {
        match self.values {
            Values::Classes { weights, .. } => weights[row] > 0.0,
            Values::Gradients { hessians, .. } => hessians[row] > 0.0,
        }
    }

    /// Drops the rows of zero weight.
    pub fn keep_weighted(&self, rows: &mut Vec<u32>) {
        if !self.is_complete {
            keep_rows(rows, 0, |row| self.has_weight(row));
        }
    }

    /// Calls `add` with each component of the row and its stored value.
    #[inline(always)]
    pub fn for_each_stored(&self, row: usize, mut add: impl FnMut(usize, f64)) {
        match self.values {
            Values::Classes { slots, weights, .. } if slots.len() == self.n_rows => {
                add(slots[row].into(), weights[row])
            }
            Values::Classes { slots, weights, .. } => {
                let mut at = row;
                while at < slots.len() {
                    add(slots[at].into(), weights[at]);
                    at += self.n_rows;
                }
            }
            Values::Gradients { residuals, hessians } => {
                let first = 2 * usize::from(residuals[row] < 0.0);
                add(first, residuals[row].abs());
                add(first + 1, hessians[row]);
            }
        }
    }

    #[inline(always)]
    pub fn amount(&self, minimum: &LeafMinimum, row: usize) -> u64 {
        match minimum {
            LeafMinimum::Rows { .. } => self.repeats.map_or(1, |repeats| repeats[row].into()),
            LeafMinimum::Weight { amounts, .. } => amounts[row],
        }
    }

    /// Each component's stored total over `rows`, in floats, which keep tiny totals precise.
    fn stored_sums(&self, rows: &RowSet) -> Vec<f64> {
        let width = self.n_slots() * self.span();
        let parts =
            parallel::map(rows.pieces(self.n_rows), rows.len() * self.n_planes(), |piece| {
                let mut sums = SlotSums::new(width);
                rows.for_each_in(piece, |row| {
                    self.for_each_stored(row, |at, value| sums.add(at, row, value))
                });
                sums.totals()
            });
        (0..width).map(|at| parts.iter().map(|part| part[at]).sum()).collect()
    }

    /// Each component's true total over `rows`.
    pub fn sums(&self, rows: &RowSet) -> Vec<f64> {
        let mut sums = self.stored_sums(rows);
        sums.iter_mut().enumerate().for_each(|(at, sum)| *sum *= self.scale(at));
        sums
    }

    /// Each component's sum of squares over `rows`, and of products with the component before it
    /// in its slot. Stored values are first multiplied by their `factors`.
    pub fn moments(&self, rows: &RowSet, factors: &[f64]) -> [Vec<f64>; 2] {
        let (mut squares, mut products) =
            (SlotSums::new(factors.len()), SlotSums::new(factors.len()));
        match self.values {
            // Stumps ask this of all rows every round, while touching few of them otherwise.
            Values::Classes { slots, weights, scales: &[_, _] } if rows.len() == self.n_rows => {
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
            _ => rows.for_each(|row| {
                let mut previous = 0.0;
                self.for_each_stored(row, |component, value| {
                    let value = value * factors[component];
                    squares.add(component, row, value * value);
                    products.add(component, row, value * std::mem::replace(&mut previous, value));
                });
            }),
        }
        [squares.totals(), products.totals()]
    }

    pub fn fixed(&self, to_units: Vec<f64>) -> FixedPoint {
        let unit = (0..to_units.len()).map(|at| self.scale(at) / to_units[at]).collect();
        FixedPoint { to_units, unit }
    }

    /// The largest fixed-point scale that holds the totals of `rows`. Gradients of both signs share theirs.
    pub fn fixed_for(&self, rows: &RowSet) -> FixedPoint {
        let sums = self.stored_sums(rows);
        self.fixed(match self.values {
            Values::Classes { .. } => sums.into_iter().map(scale_for).collect(),
            Values::Gradients { .. } => {
                [sums[0] + sums[2], sums[1] + sums[3]].map(scale_for).repeat(2)
            }
        })
    }
}
