//! Turns rows into entries. A row has one for each plane of values, and one for each leaf minimum.

use std::array::from_fn;
use std::iter::zip;
use std::ops::Range;

use fearless_simd::{f64x4, prelude::*};

use super::entries::{Amounts, Entries};
use super::fixed::{FixedPoint, PairScale, PerComponent, to_fixed, to_fixed_lanes};
use super::node_stats::{HESSIAN, POSITIVE};
use super::rows::{CellForm, RowStats, Values};
use crate::data::{RowSet, keep_rows};
use crate::util::{parallel, prefetch, vectorized};

/// Some rows to add to a histogram, or to take from it.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub rows: &'a RowSet,
    pub fixed: &'a FixedPoint,
    pub is_negated: bool,
}

impl RowStats<'_> {
    /// Appends the requested rows that are in `piece`.
    pub fn collect(&self, request: &Request, piece: Range<usize>, entries: &mut Entries) {
        let &Request { rows: set, fixed: FixedPoint { to_units, .. }, is_negated } = request;
        let finish = |amounts: &mut [u64]| {
            if is_negated {
                amounts.iter_mut().for_each(|amount| *amount = amount.wrapping_neg());
            }
        };
        for plane in 0..self.n_planes() {
            let end_run = |slot: usize, entries: &mut Entries| {
                self.keep_weighted(entries);
                if let Values::Classes { weights, .. } = self.values {
                    let (rows, amounts) = entries.end_listed_run(slot);
                    round(&weights[plane * self.n_rows..], to_units[slot], rows, amounts);
                    finish(amounts);
                } else {
                    let to_units = [to_units[POSITIVE], to_units[HESSIAN]];
                    let scale = PairScale::new(to_units, self.extremes, slot == 1, is_negated);
                    entries.end_run(slot, Amounts::Gradients(scale));
                }
            };
            self.slots(plane).list((set, piece.clone()), |_| true, entries, end_run);
        }
        if self.form() != CellForm::Counted {
            for (slot, minimum) in zip(self.n_slots() - self.minimums.len().., self.minimums) {
                set.list(piece.clone(), &mut entries.rows);
                self.keep_weighted(entries);
                let (rows, amounts) = entries.end_listed_run(slot);
                zip(&mut *amounts, rows)
                    .for_each(|(out, &row)| *out = self.amount(minimum, row as usize));
                finish(amounts);
            }
        }
    }

    /// Drops the rows of zero weight since the last run.
    fn keep_weighted(&self, entries: &mut Entries) {
        if !self.is_complete {
            let start = entries.run_start();
            keep_rows(&mut entries.rows, start, |row| self.has_weight(row));
        }
    }

    /// The fixed-point total of each component over `rows`.
    pub fn totals(&self, rows: &RowSet, fixed: &FixedPoint) -> PerComponent<u64> {
        let pieces = rows.pieces(self.n_rows, parallel::threads());
        let parts = parallel::map(pieces, rows.len() * self.n_planes(), |piece| {
            let mut totals = PerComponent::from_iter(std::iter::repeat_n(0, self.n_values()));
            let own = &mut totals[..];
            vectorized!(|| rows.for_each_in(piece, |row| {
                self.for_each_stored(row, |at, value| {
                    own[at] += to_fixed(value, fixed.to_units[at])
                })
            }));
            totals
        });
        let totals = (0..self.n_values()).map(|at| parts.iter().map(|part| part[at]).sum());
        totals.chain(self.minimum_totals(rows)).collect()
    }

    /// Those of the leaf minimums.
    pub fn minimum_totals(&self, rows: &RowSet) -> impl Iterator<Item = u64> {
        self.minimums.iter().map(move |minimum| {
            if self.is_complete && self.repeats.is_none() && minimum.counts_rows() {
                return rows.len() as u64;
            }
            let mut total = 0;
            rows.for_each(|row| {
                total += self.amount(minimum, row) * u64::from(self.has_weight(row))
            });
            total
        })
    }
}

/// Asks for the weights of the rows some way after line `index`. They are stored from row `first` on.
#[inline(always)]
pub fn fetch_ahead(weights: &[f64], first: usize, lines: &[[u32; 4]], index: usize) {
    for &row in lines.get(index + 32).into_iter().flatten() {
        prefetch(weights, row as usize - first);
    }
}

/// Writes the rows' weights in fixed point.
fn round(weights: &[f64], to_units: f64, rows: &[u32], amounts: &mut [u64]) {
    vectorized!(|simd| {
        let ((lines, last), (rows, rest)) = (amounts.as_chunks_mut::<4>(), rows.as_chunks::<4>());
        for (index, (line, own)) in zip(lines, rows).enumerate() {
            fetch_ahead(weights, 0, rows, index);
            let own = f64x4::load_array(simd, from_fn(|lane| weights[own[lane] as usize]));
            *line = to_fixed_lanes(own, f64x4::splat(simd, to_units)).to_array();
        }
        zip(last, rest).for_each(|(out, &row)| *out = to_fixed(weights[row as usize], to_units));
    })
}
