//! What each row adds to a histogram, and its fixed-point form.
//!
//! A histogram keeps several *slots* apart: the classes, or the signs of the residuals. A slot is
//! `span` components wide: a weight, or a residual's size and a hessian. A row whose last
//! component is zero does not exist.

use std::hint::select_unpredictable;

use super::cuts::{Sums, TILE};
use crate::base::lanes::vectorized;
use crate::base::math::{larger, power_of_two_above, smaller};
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
    const LARGEST: f64 = i64::MAX as f64 * 0.99;
    let scaled = smaller(larger(value * zoom + 0.5, if value > 0.0 { 1.0 } else { 0.0 }), LARGEST);
    // SAFETY: the comparisons leave a number from 0 to `LARGEST`, even of a NaN. The checked cast
    // does not vectorise.
    unsafe { scaled.to_int_unchecked::<i64>() as u64 }
}

/// Changes to a histogram: records of a word with the row and slot, then the slot's components.
#[derive(Default)]
pub struct Entries {
    /// It never shrinks, so that reuse needs no clearing.
    buffer: Vec<u64>,
    len: usize,
}

impl Entries {
    /// Sets the number of words. New ones hold anything.
    pub fn resize(&mut self, len: usize) {
        self.buffer.resize(len.max(self.buffer.len()), 0);
        self.len = len;
    }

    pub fn words(&self) -> &[u64] {
        &self.buffer[..self.len]
    }

    pub fn words_mut(&mut self) -> &mut [u64] {
        &mut self.buffer[..self.len]
    }
}

#[inline(always)]
pub fn entry_key(row: usize, slot: usize) -> u64 {
    (slot as u64) << 32 | row as u64
}

/// A row's record. It is also added to `totals`, without an index so that loops vectorise.
#[inline(always)]
fn gradient_entry(
    row: usize,
    residual: f64,
    hessian: f64,
    zoom: [f64; 4],
    totals: &mut [u64; 4],
) -> [u64; 3] {
    let is_negative = residual < 0.0;
    let size = to_fixed(residual.abs(), select_unpredictable(is_negative, zoom[2], zoom[0]));
    let hessian = to_fixed(hessian, select_unpredictable(is_negative, zoom[3], zoom[1]));
    let negative = u64::from(is_negative).wrapping_neg();
    *totals = [
        totals[0] + (size & !negative),
        totals[1] + (hessian & !negative),
        totals[2] + (size & negative),
        totals[3] + (hessian & negative),
    ];
    [entry_key(row, usize::from(is_negative)), size, hessian]
}

#[derive(Clone, Copy)]
pub struct RowStats<'a> {
    pub n_rows: usize,
    pub values: Values<'a>,
    /// How many times each row was drawn, where that can be more than once.
    pub repeats: Option<&'a [u32]>,
    pub quotas: &'a [Quota],
    /// Whether every row exists.
    pub is_complete: bool,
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

    /// Writes a tile of rows' amounts in each of `components`, exactly as a histogram holds them.
    pub fn amounts(&self, rows: &[u32], components: &[usize], grid: &Grid, tile: &mut [Sums]) {
        // Fetching first, in loops this short, lets the cache misses overlap.
        let fetch = |all: &[f64], out: &mut [f64; TILE]| {
            out.iter_mut().zip(rows).for_each(|(out, &row)| *out = all[row as usize])
        };
        let (mut values, mut others, mut own_slots) = ([0.0; TILE], [0.0; TILE], [0u16; TILE]);
        let (mut fetched, n_planes) = (None, self.n_planes());
        for (&component, Sums(amounts)) in components.iter().zip(tile) {
            let Some(&zoom) = grid.zoom.get(component) else {
                let quota = &self.quotas[component / self.span() - self.n_slots()];
                amounts
                    .iter_mut()
                    .zip(rows)
                    .for_each(|(amount, &row)| *amount = self.amount(quota, row as usize));
                continue;
            };
            let plane = if n_planes > 1 { component / 2 } else { 0 };
            match (self.values, fetched.replace(plane) == Some(plane)) {
                (_, true) => {}
                (Values::Classes { slots, weights, .. }, _) => {
                    let slots = &slots[plane * self.n_rows..];
                    fetch(&weights[plane * self.n_rows..], &mut values);
                    own_slots
                        .iter_mut()
                        .zip(rows)
                        .for_each(|(slot, &row)| *slot = slots[row as usize]);
                }
                (Values::Gradients { residuals, hessians }, _) => {
                    fetch(residuals, &mut values);
                    fetch(hessians, &mut others);
                    own_slots
                        .iter_mut()
                        .zip(&values)
                        .for_each(|(slot, &residual)| *slot = u16::from(residual < 0.0));
                }
            }
            let (slot, values) = (
                (component / self.span()) as u16,
                if component % self.span() == 1 { &others } else { &values },
            );
            let (own_slots, n) = (&own_slots, rows.len().next_multiple_of(32));
            vectorized(
                #[inline(always)]
                move || {
                    for row in 0..n.min(TILE) {
                        amounts[row] = if own_slots[row] == slot {
                            to_fixed(values[row].abs(), zoom)
                        } else {
                            0
                        };
                    }
                },
            );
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
        entries.resize(most * self.n_planes() * (1 + self.span()));
        let mut count = 0;
        match self.values {
            Values::Gradients { residuals, hessians }
                if self.is_complete && most == piece.len() =>
            {
                let (records, zoom) = (
                    entries.words_mut().as_chunks_mut::<3>().0,
                    [0, 1, 2, 3].map(|at| grid.zoom[at]),
                );
                let (first, residuals, hessians) =
                    (piece.start, &residuals[piece.clone()], &hessians[piece.clone()]);
                let sums = vectorized(
                    #[inline(always)]
                    move || {
                        let mut sums = [0; 4];
                        for (index, ((record, &residual), &hessian)) in
                            records.iter_mut().zip(residuals).zip(hessians).enumerate()
                        {
                            *record =
                                gradient_entry(first + index, residual, hessian, zoom, &mut sums);
                        }
                        sums
                    },
                );
                totals[..4].copy_from_slice(&sums);
                count = most;
            }
            Values::Classes { slots, weights, .. } => {
                let records = entries.words_mut().as_chunks_mut::<2>().0;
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
                let records = entries.words_mut().as_chunks_mut::<3>().0;
                let (zoom, mut sums) = ([0, 1, 2, 3].map(|at| grid.zoom[at]), [0; 4]);
                rows.for_each_in(piece.clone(), |row| {
                    records[count] =
                        gradient_entry(row, residuals[row], hessians[row], zoom, &mut sums);
                    count += usize::from(hessians[row] > 0.0);
                });
                totals[..4].copy_from_slice(&sums);
            }
        }
        let record = 1 + self.span();
        for (quota, slot) in self.quotas.iter().zip(self.n_slots()..) {
            entries.resize((count + most) * record);
            entries.words_mut()[count * record..].fill(0);
            let (words, mut total) = (entries.words_mut(), 0);
            rows.for_each_in(piece.clone(), |row| {
                let amount =
                    if self.is_complete || self.exists(row) { self.amount(quota, row) } else { 0 };
                words[count * record..][..2].copy_from_slice(&[entry_key(row, slot), amount]);
                (total, count) = (total + amount, count + usize::from(amount > 0));
            });
            totals[slot * self.span()] = total;
        }
        entries.resize(count * record);
        totals
    }
}
