//! Rows in the form that the histogram kernel reads.

use std::hint::select_unpredictable;

use super::stats::{Grid, RowStats, Values, to_fixed};
use crate::base::lanes::vectorized;
use crate::data::rows::RowSet;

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

impl RowStats<'_> {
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
