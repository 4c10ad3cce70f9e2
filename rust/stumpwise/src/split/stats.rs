//! What each row adds to a histogram, and its fixed-point form.
//!
//! A histogram keeps several *slots* apart: the classes, or the signs of the residuals. A slot is
//! `span` components wide: a weight, or a residual's size and a hessian. A row whose last
//! component is zero does not exist.

use crate::base::math::power_of_two_above;
use crate::base::parallel;
use crate::data::rows::RowSet;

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
pub enum Quota {
    Rows { minimum: u64 },
    Weight { amounts: Vec<u64>, minimum: u64 },
}

impl Quota {
    pub fn minimum(&self) -> u64 {
        let (Self::Rows { minimum } | Self::Weight { minimum, .. }) = self;
        *minimum
    }
}

/// How each component's stored values become integers.
pub struct Grid {
    pub zoom: Vec<f64>,
    /// The true value of one integer step.
    pub unit: Vec<f64>,
}

/// The zoom that brings `total` to about [`FULL_SCALE`].
pub fn zoom_for(total: f64) -> f64 {
    FULL_SCALE / power_of_two_above(total)
}

/// Rounds to the grid. What is there never rounds to nothing, so a zero sum means "no rows".
#[inline(always)]
pub fn to_fixed(value: f64, zoom: f64) -> u64 {
    ((value * zoom + 0.5) as i64).max(i64::from(value > 0.0)) as u64
}

/// Changes to a histogram: records of a word with the row and slot, then the slot's components.
#[derive(Default)]
pub struct Entries(pub Vec<u64>);

#[inline(always)]
pub fn entry_key(row: usize, slot: usize) -> u64 {
    (slot as u64) << 32 | row as u64
}

#[derive(Clone, Copy)]
pub struct RowStats<'a> {
    pub n_rows: usize,
    pub values: Values<'a>,
    /// How many times each row was drawn, where that can be more than once.
    pub repeats: Option<&'a [u32]>,
    pub quotas: &'a [Quota],
}

impl RowStats<'_> {
    pub fn span(&self) -> usize {
        if matches!(self.values, Values::Classes { .. }) { 1 } else { 2 }
    }

    pub fn n_planes(&self) -> usize {
        if let Values::Classes { slots, .. } = self.values { slots.len() / self.n_rows } else { 1 }
    }

    /// The slots before the quotas'.
    pub fn n_slots(&self) -> usize {
        if let Values::Classes { scales, .. } = self.values { scales.len() } else { 2 }
    }

    /// The number of components, with the quotas'.
    pub fn width(&self) -> usize {
        (self.n_slots() + self.quotas.len()) * self.span()
    }

    /// The true value of a stored 1 in `component`.
    pub fn scale(&self, component: usize) -> f64 {
        if let Values::Classes { scales, .. } = self.values { scales[component] } else { 1.0 }
    }

    #[inline(always)]
    pub fn exists(&self, row: usize) -> bool {
        match self.values {
            Values::Classes { weights, .. } => weights[row] > 0.0,
            Values::Gradients { hessians, .. } => hessians[row] > 0.0,
        }
    }

    /// Calls `add` with each component of the row and its stored value.
    #[inline(always)]
    pub fn for_each_stored(&self, row: usize, mut add: impl FnMut(usize, f64)) {
        match self.values {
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
    pub fn amount(&self, quota: &Quota, row: usize) -> u64 {
        match quota {
            Quota::Rows { .. } => self.repeats.map_or(1, |repeats| repeats[row].into()),
            Quota::Weight { amounts, .. } => amounts[row],
        }
    }

    /// Each component's stored total over `rows`, in floats, which keep tiny totals precise.
    fn stored_sums(&self, rows: &RowSet) -> Vec<f64> {
        let width = self.n_slots() * self.span();
        let parts =
            parallel::map(rows.pieces(self.n_rows), rows.len() * self.n_planes(), |piece| {
                let mut sums = vec![0.0; width];
                rows.for_each_in(piece, |row| {
                    self.for_each_stored(row, |at, value| sums[at] += value)
                });
                sums
            });
        (0..width).map(|at| parts.iter().map(|part| part[at]).sum()).collect()
    }

    /// Each component's true total over `rows`.
    pub fn sums(&self, rows: &RowSet) -> Vec<f64> {
        let mut sums = self.stored_sums(rows);
        sums.iter_mut().enumerate().for_each(|(at, sum)| *sum *= self.scale(at));
        sums
    }

    pub fn grid(&self, zoom: Vec<f64>) -> Grid {
        Grid {
            unit: zoom.iter().enumerate().map(|(at, zoom)| self.scale(at) / zoom).collect(),
            zoom,
        }
    }

    /// The finest grid that holds the totals of `rows`.
    pub fn grid_for(&self, rows: &RowSet) -> Grid {
        self.grid(self.stored_sums(rows).into_iter().map(zoom_for).collect())
    }

    /// Replaces `entries` with those of the set's rows in `piece`, and returns their totals.
    pub fn collect(
        &self,
        rows: &RowSet,
        piece: std::ops::Range<usize>,
        grid: &Grid,
        entries: &mut Entries,
    ) -> Vec<u64> {
        let mut totals = vec![0; self.width()];
        let most = rows.count_in(piece.clone());
        entries.0.resize(most * (self.n_planes() + self.quotas.len()) * (1 + self.span()), 0);
        let mut count = 0;
        match self.values {
            Values::Classes { slots, weights, .. } => {
                let records = entries.0.as_chunks_mut::<2>().0;
                for (slots, weights) in slots.chunks(self.n_rows).zip(weights.chunks(self.n_rows)) {
                    rows.for_each_in(piece.clone(), |row| {
                        let slot = usize::from(slots[row]);
                        let weight = to_fixed(weights[row], grid.zoom[slot]);
                        records[count] = [entry_key(row, slot), weight];
                        totals[slot] += weight;
                        count += usize::from(weight > 0);
                    });
                }
            }
            Values::Gradients { residuals, hessians } => {
                let records = entries.0.as_chunks_mut::<3>().0;
                let zoom: [f64; 4] = std::array::from_fn(|at| grid.zoom[at]);
                let (mut all, mut negative) = ([0u64; 2], [0u64; 2]);
                rows.for_each_in(piece.clone(), |row| {
                    let slot = usize::from(residuals[row] < 0.0);
                    let size = to_fixed(residuals[row].abs(), zoom[2 * slot]);
                    let hessian = to_fixed(hessians[row], zoom[2 * slot + 1]);
                    records[count] = [entry_key(row, slot), size, hessian];
                    let keep = (slot as u64).wrapping_neg();
                    all = [all[0] + size, all[1] + hessian];
                    negative = [negative[0] + (size & keep), negative[1] + (hessian & keep)];
                    count += usize::from(hessian > 0);
                });
                totals[..4].copy_from_slice(&[
                    all[0] - negative[0],
                    all[1] - negative[1],
                    negative[0],
                    negative[1],
                ]);
            }
        }
        entries.0.truncate(count * (1 + self.span()));
        for (quota, slot) in self.quotas.iter().zip(self.n_slots()..) {
            rows.for_each_in(piece.clone(), |row| {
                if self.exists(row) {
                    let amount = self.amount(quota, row);
                    entries.0.extend(&[entry_key(row, slot), amount, 0][..1 + self.span()]);
                    totals[slot * self.span()] += amount;
                }
            });
        }
        totals
    }
}
