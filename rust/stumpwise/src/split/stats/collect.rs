//! Turns rows into entries. A row has one in each *layer*: for each plane of values, then for each leaf minimum.

use std::array::from_fn;
use std::iter::zip;
use std::ops::Range;

use fearless_simd::{f64x4, prelude::*, u64x4};

use super::entries::Entries;
use super::fixed::{FixedPoint, to_fixed_lanes};
use super::node_stats::{HESSIAN, NEGATIVE, POSITIVE};
use super::rows::{CellForm, RowStats, Values};
use crate::data::{RowSet, keep_rows};
use crate::util::vectorized;

impl RowStats<'_> {
    /// The layers that a histogram takes.
    pub fn n_layers(&self) -> usize {
        if self.form() == CellForm::Counted { 1 } else { self.n_planes() + self.minimums.len() }
    }

    /// Replaces `entries` with one layer of the set's rows in `piece`, and gives `add` their total of each component.
    pub fn collect(
        &self,
        (set, piece): (&RowSet, Range<usize>),
        layer: usize,
        fixed: &FixedPoint,
        entries: &mut Entries,
        mut add: impl FnMut(usize, u64),
    ) {
        entries.clear();
        if let Some(minimum) = layer.checked_sub(self.n_planes()) {
            set.list(piece, &mut entries.rows);
            self.keep_weighted(entries);
            let total = if self.has_gradients() {
                self.count::<2>(minimum, entries)
            } else {
                self.count::<1>(minimum, entries)
            };
            return add(self.n_values() + minimum, total);
        }
        self.slots(layer).list(
            (set, piece),
            |_| true,
            entries,
            |slot, entries| {
                self.keep_weighted(entries);
                match self.values {
                    Values::Classes { weights, .. } => {
                        let weights = weights[layer * self.n_rows..].as_chunks().0;
                        add(slot, round(weights, [fixed.to_units[slot]], entries.end_run(slot))[0]);
                    }
                    Values::Gradients { pairs, .. } => {
                        let to_units = [POSITIVE, HESSIAN].map(|at| fixed.to_units[at]);
                        let [sizes, hessians] = round(pairs, to_units, entries.end_run(slot));
                        add([POSITIVE, NEGATIVE][slot], sizes);
                        add(HESSIAN, hessians);
                    }
                }
            },
        );
        if self.form() == CellForm::Counted {
            add(self.n_values(), entries.len() as u64);
        }
    }

    /// Drops the rows of zero weight since the last run.
    fn keep_weighted(&self, entries: &mut Entries) {
        if !self.is_complete {
            let start = entries.run_start();
            keep_rows(&mut entries.rows, start, |row| self.has_weight(row));
        }
    }

    fn count<const WORDS: usize>(&self, minimum: usize, entries: &mut Entries) -> u64 {
        let (rows, amounts) =
            entries.end_run::<WORDS>(self.n_slots() - self.minimums.len() + minimum);
        for (amounts, &row) in zip(&mut *amounts, rows) {
            *amounts = [0; WORDS];
            amounts[0] = self.amount(&self.minimums[minimum], row as usize);
        }
        amounts.iter().map(|amounts| amounts[0]).sum()
    }
}

/// Writes the sizes of the rows' `values` in fixed point, and returns their totals.
fn round<const WORDS: usize>(
    values: &[[f64; WORDS]],
    to_units: [f64; WORDS],
    (rows, amounts): (&[u32], &mut [[u64; WORDS]]),
) -> [u64; WORDS] {
    vectorized!(|simd| {
        let to_units = f64x4::load_array(simd, from_fn(|lane| to_units[lane % WORDS]));
        let (lines, last) = amounts.as_flattened_mut().as_chunks_mut::<4>();
        let (rows, mut totals) = (rows.chunks_exact(4 / WORDS), u64x4::splat(simd, 0));
        let rest = rows.remainder();
        for (line, rows) in zip(lines, rows) {
            let mut own = [0.0; 4];
            for (own, &row) in zip(own.as_chunks_mut().0, rows) {
                *own = values[row as usize];
            }
            let amounts = to_fixed_lanes(f64x4::load_array(simd, own).abs(), to_units);
            (*line, totals) = (amounts.to_array(), totals + amounts);
        }
        let own = from_fn(|lane| {
            rest.get(lane / WORDS).map_or(0.0, |&row| values[row as usize][lane % WORDS])
        });
        let amounts = to_fixed_lanes(f64x4::load_array(simd, own).abs(), to_units);
        zip(last, amounts.to_array()).for_each(|(out, amount)| *out = amount);
        let totals = (totals + amounts).to_array();
        from_fn(|word| totals.iter().skip(word).step_by(WORDS).sum())
    })
}
