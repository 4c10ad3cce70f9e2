//! Rows' amounts in fixed point: the form in which histograms and scans take them.

use std::ops::Range;

use super::stats::{FixedPoint, RowStats, Values, to_fixed};
use crate::data::RowSet;
use crate::util::vectorized;

/// Rows whose floats are fetched onto the stack at once.
pub const BATCH: usize = 128;

/// Some rows, each with a slot and what it adds to the slot's components.
#[derive(Default)]
pub struct Entries {
    pub rows: Vec<u32>,
    /// Whether the rows follow each other without a gap.
    pub is_run: bool,
    // These never shrink, so that reuse needs no clearing.
    slots: Vec<u16>,
    amounts: Vec<u64>,
}

impl Entries {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// How many rows its buffers have held.
    pub fn capacity(&self) -> usize {
        self.slots.len()
    }

    pub fn columns<const SPAN: usize>(&self) -> (&[u32], &[u16], &[[u64; SPAN]]) {
        (&self.rows, &self.slots[..self.len()], &self.amounts.as_chunks().0[..self.len()])
    }

    /// Makes room for a slot and amounts for each of `rows`. New ones hold anything.
    pub fn columns_mut<const SPAN: usize>(&mut self) -> (&[u32], &mut [u16], &mut [[u64; SPAN]]) {
        let len = self.len();
        self.slots.resize(len.max(self.slots.len()), 0);
        self.amounts.resize((SPAN * len).max(self.amounts.len()), 0);
        (&self.rows, &mut self.slots[..len], &mut self.amounts.as_chunks_mut().0[..len])
    }

    /// Adds each component's amounts to its total.
    pub fn add_totals(&self, span: usize, totals: &mut [u64]) {
        match span {
            1 => self.add_totals_of::<1>(totals.as_chunks_mut().0),
            _ => self.add_totals_of::<2>(totals.as_chunks_mut().0),
        }
    }

    fn add_totals_of<const SPAN: usize>(&self, totals: &mut [[u64; SPAN]]) {
        /// Up to here, a vector pass for each slot beats adding to a slot by its index.
        const FEW_SLOTS: usize = 4;
        let (_, slots, amounts) = self.columns::<SPAN>();
        let plus = |sum: [u64; SPAN], amount: [u64; SPAN], mask: u64| -> [u64; SPAN] {
            std::array::from_fn(|part| sum[part].wrapping_add(amount[part] & mask))
        };
        if totals.len() > FEW_SLOTS {
            for (&slot, &amount) in slots.iter().zip(amounts) {
                totals[usize::from(slot)] = plus(totals[usize::from(slot)], amount, u64::MAX);
            }
            return;
        }
        for (wanted, total) in (0..).zip(totals) {
            vectorized!(move || {
                let mut sum = *total;
                for (&slot, &amount) in slots.iter().zip(amounts) {
                    sum = plus(sum, amount, u64::from(slot == wanted).wrapping_neg());
                }
                *total = sum;
            });
        }
    }

    /// Writes what each row adds to one component.
    pub fn spread(&self, span: usize, component: usize, out: &mut [u64]) {
        #[inline(always)]
        fn pick<const SPAN: usize, const PART: usize>(
            entries: &Entries,
            wanted: u16,
            out: &mut [u64],
        ) {
            let (_, slots, amounts) = entries.columns::<SPAN>();
            for ((out, &slot), amount) in out.iter_mut().zip(slots).zip(amounts) {
                *out = amount[PART] & u64::from(slot == wanted).wrapping_neg();
            }
        }
        vectorized!(move || match (span, component % 2) {
            (1, _) => pick::<1, 0>(self, component as u16, out),
            (_, 0) => pick::<2, 0>(self, component as u16 / 2, out),
            _ => pick::<2, 1>(self, component as u16 / 2, out),
        });
    }
}

/// The items of `all` at `rows`. A run needs no copy, and in a loop this short cache misses overlap.
#[inline(always)]
fn fetched<'a>(all: &'a [f64], rows: &[u32], is_run: bool, buffer: &'a mut [f64]) -> &'a [f64] {
    if is_run {
        return &all[rows[0] as usize..][..rows.len()];
    }
    buffer.iter_mut().zip(rows).for_each(|(out, &row)| *out = all[row as usize]);
    &buffer[..rows.len()]
}

impl RowStats<'_> {
    /// A row has an entry in each layer: one for each plane of values, then one for each leaf minimum.
    pub fn n_layers(&self) -> usize {
        self.n_planes() + self.minimums.len()
    }

    pub fn layer_of(&self, component: usize) -> usize {
        match (component / self.span()).checked_sub(self.n_slots()) {
            Some(minimum) => self.n_planes() + minimum,
            None if self.n_planes() > 1 => component / 2,
            None => 0,
        }
    }

    /// Replaces `entries` with one layer of the set's rows in `piece`.
    pub fn collect(
        &self,
        (rows, piece): (&RowSet, Range<usize>),
        layer: usize,
        fixed: &FixedPoint,
        entries: &mut Entries,
    ) {
        entries.rows.clear();
        rows.list(piece.clone(), &mut entries.rows);
        self.keep_weighted(&mut entries.rows);
        entries.is_run = entries.len() == piece.len();
        self.round(layer, fixed, entries);
    }

    /// Gives each of the entries' rows its slot and amounts in `layer`.
    pub fn round(&self, layer: usize, fixed: &FixedPoint, entries: &mut Entries) {
        match (layer.checked_sub(self.n_planes()), self.values) {
            (Some(minimum), Values::Classes { .. }) => self.count::<1>(minimum, entries),
            (Some(minimum), Values::Gradients { .. }) => self.count::<2>(minimum, entries),
            (None, Values::Classes { slots, weights, .. }) => {
                let first = layer * self.n_rows;
                round_weights(&slots[first..], &weights[first..], &fixed.to_units, entries)
            }
            (None, Values::Gradients { residuals, hessians }) => {
                let to_units = [fixed.to_units[0], fixed.to_units[1]];
                round_gradients(residuals, hessians, to_units, entries)
            }
        }
    }

    fn count<const SPAN: usize>(&self, minimum: usize, entries: &mut Entries) {
        let (rows, slots, amounts) = entries.columns_mut::<SPAN>();
        slots.fill((self.n_slots() + minimum) as u16);
        for (amounts, &row) in amounts.iter_mut().zip(rows) {
            *amounts = [0; SPAN];
            amounts[0] = self.amount(&self.minimums[minimum], row as usize);
        }
    }
}

fn round_weights(all_slots: &[u16], all_weights: &[f64], to_units: &[f64], entries: &mut Entries) {
    let (rows, slots, amounts) = entries.columns_mut::<1>();
    let [mut weights, mut row_to_units] = [[0.0; BATCH]; 2];
    let outputs = slots.chunks_mut(BATCH).zip(amounts.chunks_mut(BATCH));
    for (rows, (slots, amounts)) in rows.chunks(BATCH).zip(outputs) {
        for (index, (&row, slot)) in rows.iter().zip(slots).enumerate() {
            *slot = all_slots[row as usize];
            (weights[index], row_to_units[index]) =
                (all_weights[row as usize], to_units[usize::from(*slot)]);
        }
        let (weights, row_to_units) = (&weights, &row_to_units);
        vectorized!(move || {
            for ((amount, &weight), &to_units) in amounts.iter_mut().zip(weights).zip(row_to_units)
            {
                *amount = [to_fixed(weight, to_units)];
            }
        });
    }
}

fn round_gradients(residuals: &[f64], hessians: &[f64], to_units: [f64; 2], entries: &mut Entries) {
    let is_run = entries.is_run;
    let (rows, slots, amounts) = entries.columns_mut::<2>();
    let [first_buffer, second_buffer] = &mut [[0.0; BATCH]; 2];
    let outputs = slots.chunks_mut(BATCH).zip(amounts.chunks_mut(BATCH));
    for (rows, (slots, amounts)) in rows.chunks(BATCH).zip(outputs) {
        let residuals = fetched(residuals, rows, is_run, first_buffer);
        let hessians = fetched(hessians, rows, is_run, second_buffer);
        vectorized!(move || {
            for (slot, &residual) in slots.iter_mut().zip(residuals) {
                *slot = u16::from(residual < 0.0);
            }
            for ((amount, residual), &hessian) in amounts.iter_mut().zip(residuals).zip(hessians) {
                *amount = [to_fixed(residual.abs(), to_units[0]), to_fixed(hessian, to_units[1])];
            }
        });
    }
}
