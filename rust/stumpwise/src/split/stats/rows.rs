//! What each row adds to a node's sums.
//!
//! The sums have a *component* for each class, or three for gradients, and then one for each leaf
//! minimum. A row of zero weight, or zero hessian, is left out.

use super::fixed::{Extremes, FixedPoint, PerComponent, scale_for, to_fixed};
use super::node_stats::{HESSIAN, NEGATIVE, NodeStats, POSITIVE};
use super::slots::Slots;
use crate::data::{Mask, RowSet};
use crate::util::{SlotSums, parallel};

#[derive(Clone, Copy)]
pub enum Values<'a> {
    /// One or more planes of a slot and a weight for each row. True weight = weight × scale[slot].
    /// Where each plane has two slots, `seconds` has the rows of its second.
    Classes { slots: &'a [u16], weights: &'a [f64], scales: &'a [f64], seconds: &'a [Mask] },
    /// Each row's residual and hessian, and the rows whose residual is negative.
    Gradients { pairs: &'a [[f64; 2]], negative: &'a Mask },
}

/// How a histogram holds the components. A row adds to one *slot*, so the narrower that is, the faster.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum CellForm {
    /// A slot of one word for each component.
    #[default]
    Weight,
    /// A slot of a residual's size and a hessian for each sign. A leaf minimum then uses half a slot.
    BySign,
    /// One slot of the three components of gradients, and the number of rows.
    Counted,
}

impl CellForm {
    /// The words of a cell in one slot.
    pub fn span(self) -> usize {
        match self {
            Self::Weight => 1,
            Self::BySign => 2,
            Self::Counted => 4,
        }
    }
}

/// A total that each side of a split must reach, summed in a component of its own.
#[derive(Clone, Debug)]
pub enum LeafMinimum {
    Rows { minimum: u64 },
    Weight { amounts: Vec<u64>, minimum: u64 },
}

impl LeafMinimum {
    pub fn counts_rows(&self) -> bool {
        matches!(self, Self::Rows { .. })
    }

    pub fn minimum(&self) -> u64 {
        let (Self::Rows { minimum } | Self::Weight { minimum, .. }) = self;
        *minimum
    }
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
    /// The fewest rows that a leaf can have, each counted once.
    pub fewest_rows: u64,
    /// Only for gradients: the smallest and largest residual and hessian, and the hessians' sum.
    pub extremes: Extremes,
    pub total_hessian: f64,
    /// No row's residual size over its hessian is larger.
    pub steepest: f64,
    /// Set only while a root is summed, if each row has this fixed-point hessian. Only their residuals
    /// are then added, to the first half of each slot, and the bins' sizes give the rest.
    pub common_hessian: Option<u64>,
    /// The L2 penalty on leaf values, with gradients.
    pub penalty: f64,
}

impl RowStats<'_> {
    pub fn has_gradients(&self) -> bool {
        matches!(self.values, Values::Gradients { .. })
    }

    pub fn form(&self) -> CellForm {
        match (self.values, self.minimums, self.repeats) {
            (Values::Classes { .. }, ..) => CellForm::Weight,
            (_, [LeafMinimum::Rows { .. }], None) => CellForm::Counted,
            _ => CellForm::BySign,
        }
    }

    pub fn n_planes(&self) -> usize {
        if let Values::Classes { slots, .. } = self.values { slots.len() / self.n_rows } else { 1 }
    }

    /// The components before those of the leaf minimums.
    pub fn n_values(&self) -> usize {
        if let Values::Classes { scales, .. } = self.values { scales.len() } else { 3 }
    }

    pub fn n_components(&self) -> usize {
        self.n_values() + self.minimums.len()
    }

    pub fn n_slots(&self) -> usize {
        match self.form() {
            CellForm::Weight => self.n_components(),
            CellForm::BySign => self.n_components() - 1,
            CellForm::Counted => 1,
        }
    }

    /// The size of a histogram with so many cells.
    pub fn n_words(&self, n_cells: usize) -> usize {
        n_cells * self.n_slots() * self.form().span()
    }

    /// The least fixed-point hessian of a legal side. Where all rows have the same, this counts them.
    pub fn least_hessian(&self, fixed: &FixedPoint) -> u64 {
        let of_row = to_fixed(self.extremes.least[1], fixed.to_units[HESSIAN]);
        self.fewest_rows.saturating_mul(of_row.max(1))
    }

    /// The true value of a stored 1 in `component`.
    pub fn scale(&self, component: usize) -> f64 {
        if let Values::Classes { scales, .. } = self.values { scales[component] } else { 1.0 }
    }

    #[inline(always)]
    pub fn has_weight(&self, row: usize) -> bool {
        match self.values {
            Values::Classes { weights, .. } => weights[row] > 0.0,
            Values::Gradients { pairs, .. } => pairs[row][1] > 0.0,
        }
    }

    /// [`Self::steepest`] for the rows' values in fixed point, each off by up to one step.
    pub fn steepest_in(&self, FixedPoint { to_units, .. }: &FixedPoint) -> f64 {
        /// Covers the rounding of the limit itself.
        const MARGIN: f64 = 1e-9;
        let slip = 1.0 / (self.extremes.least[1] * to_units[HESSIAN] - 1.0).max(1.0) + MARGIN;
        let ratio = self.steepest * to_units[POSITIVE] / to_units[HESSIAN];
        ratio + (ratio + 1.0) * slip
    }

    pub fn slots(&self, plane: usize) -> Slots<'_> {
        match self.values {
            Values::Classes { slots, scales, seconds, .. } => {
                Slots::of_classes(slots, scales.len(), seconds, plane)
            }
            Values::Gradients { negative, .. } => Slots::Two { first: 0, second: negative },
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
            Values::Gradients { pairs, .. } => {
                let [residual, hessian] = pairs[row];
                add(HESSIAN, hessian);
                add(if residual < 0.0 { NEGATIVE } else { POSITIVE }, residual.abs());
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
        let width = self.n_values();
        // The order of a float sum must not depend on the real number of threads.
        let parts =
            parallel::map(rows.pieces(self.n_rows, 2), rows.len() * self.n_planes(), |piece| {
                let mut sums = SlotSums::new(width);
                rows.for_each_in(piece, |row| {
                    self.for_each_stored(row, |at, value| sums.add(at, row, value))
                });
                sums.totals()
            });
        (0..width).map(|at| parts.iter().map(|part| part[at]).sum()).collect()
    }

    /// The statistics whose components have these true totals.
    pub fn named(&self, total: impl Fn(usize) -> f64) -> NodeStats {
        match self.values {
            Values::Classes { .. } => NodeStats::Classes((0..self.n_values()).map(total).collect()),
            Values::Gradients { .. } => NodeStats::Gradients {
                residual: total(POSITIVE) - total(NEGATIVE),
                hessian: total(HESSIAN),
            },
        }
    }

    pub fn sums(&self, rows: &RowSet) -> NodeStats {
        let sums = self.stored_sums(rows);
        self.named(|component| sums[component] * self.scale(component))
    }

    pub fn fixed(&self, to_units: PerComponent<f64>) -> FixedPoint {
        let unit = (0..to_units.len()).map(|at| self.scale(at) / to_units[at]).collect();
        FixedPoint { to_units, unit }
    }

    /// The largest scale that holds these totals of gradients. Residuals of both signs share theirs.
    pub fn fixed_for_gradients(&self, sizes: f64, hessians: f64) -> FixedPoint {
        self.fixed([sizes, hessians, sizes].into_iter().map(scale_for).collect())
    }

    /// The largest fixed-point scale that holds the totals of `rows`.
    pub fn fixed_for(&self, rows: &RowSet) -> FixedPoint {
        let sums = self.stored_sums(rows);
        if self.has_gradients() {
            return self.fixed_for_gradients(sums[POSITIVE] + sums[NEGATIVE], sums[HESSIAN]);
        }
        self.fixed(sums.into_iter().map(scale_for).collect())
    }
}
