//! Row weights that change by a factor for each leaf and class.
//!
//! Each class folds its most common factor into one scale, so only the other rows are touched, and
//! the root's histogram is brought up to date from those rows alone.

use std::sync::Arc;

use super::entries::{BATCH, Entries};
use super::stats::{FULL_SCALE, FixedPoint, LeafMinimum, RowStats, Values, scale_for, to_fixed};
use crate::data::{Dataset, RowSet, keep_rows};
use crate::util::{
    BLOCK, SlotSums, exp, ln, log_sum_exp, parallel, power_of_two_above, vectorized,
};

/// No row falls below this share of its class, nor a class below [`LIGHTEST_CLASS`] of the total.
const LIGHTEST_ROW: f64 = 1e-200;
const LIGHTEST_CLASS: f64 = 1e-100;

/// What a round does to the rows of one leaf.
pub struct Factors<'a> {
    pub rows: &'a RowSet,
    /// The leaf's true weight in each slot.
    pub sums: &'a [f64],
    /// The logarithm of the factor for each slot.
    pub logs: Vec<f64>,
}

/// How the search's histogram of all rows stands to the weights.
#[derive(Clone, Copy, PartialEq)]
pub enum RootState {
    Stale,
    Current,
    /// Adding `changes` makes it current.
    Behind,
}

pub struct ClassWeights {
    n_rows: usize,
    slots: Arc<[u16]>,
    stored: Vec<f64>,
    scales: Vec<f64>,
    to_units: Vec<f64>,
    is_complete: bool,
    pub repeats: Option<Vec<u32>>,
    pub(super) root: RootState,
    /// The fixed-point totals of all rows, unless `root` is stale.
    pub(super) totals: Vec<u64>,
    pub(super) changes: Vec<Entries>,
}

impl ClassWeights {
    /// `slots` and `weights` hold one or more planes of `n_rows`. The true weights will sum to 1.
    pub fn new(n_rows: usize, n_slots: usize, slots: Arc<[u16]>, mut stored: Vec<f64>) -> Self {
        let mut sums = SlotSums::new(n_slots);
        for (row, (&slot, &weight)) in slots.iter().zip(&stored).enumerate() {
            sums.add(slot.into(), row, weight);
        }
        let sums = sums.totals();
        let total = sums.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        // Powers of two keep whole-number weights exact, and so equal to repeated rows.
        let shrink: Vec<f64> = sums.iter().map(|&sum| 1.0 / power_of_two_above(sum)).collect();
        for (&slot, weight) in slots.iter().zip(&mut stored) {
            *weight = scaled(*weight, shrink[usize::from(slot)]);
        }
        let scales =
            shrink.iter().map(|shrink| (1.0 / shrink / total).max(LIGHTEST_CLASS)).collect();
        let (to_units, root) = (vec![FULL_SCALE; n_slots], RootState::Stale);
        Self {
            n_rows,
            slots,
            is_complete: !stored.contains(&0.0),
            stored,
            scales,
            to_units,
            repeats: None,
            root,
            totals: Vec::new(),
            changes: Vec::new(),
        }
    }

    /// The same classes under other weights.
    pub fn with_weights(&self, weights: Vec<f64>) -> Self {
        Self::new(self.n_rows, self.scales.len(), self.slots.clone(), weights)
    }

    /// The weights of the rows whose `counts` are 1. If asked, each class keeps its whole total.
    pub fn of_draw(&self, counts: &[u32], keeps_totals: bool) -> Self {
        let mut stored = self.stored.clone();
        let [mut all, mut drawn] = [self.scales.len(); 2].map(SlotSums::new);
        for (weights, slots) in stored.chunks_mut(self.n_rows).zip(self.slots.chunks(self.n_rows)) {
            for (row, ((weight, &slot), &count)) in
                weights.iter_mut().zip(slots).zip(counts).enumerate()
            {
                all.add(slot.into(), row, *weight);
                *weight *= f64::from(count);
                drawn.add(slot.into(), row, *weight);
            }
        }
        let (all, drawn) = (all.totals(), drawn.totals());
        let share: f64 = drawn.iter().zip(&self.scales).map(|(sum, scale)| sum * scale).sum();
        let share = share.max(f64::MIN_POSITIVE);
        let growth = |slot: usize| {
            if keeps_totals && drawn[slot] > 0.0 { all[slot] / drawn[slot] } else { 1.0 / share }
        };
        let scales = (0..all.len()).map(|slot| self.scales[slot] * growth(slot));
        Self {
            scales: scales.map(|scale| scale.clamp(LIGHTEST_CLASS, 1.0 / LIGHTEST_ROW)).collect(),
            to_units: drawn.into_iter().map(scale_for).collect(),
            slots: self.slots.clone(),
            is_complete: false,
            repeats: None,
            root: RootState::Stale,
            totals: Vec::new(),
            changes: Vec::new(),
            stored,
            ..*self
        }
    }

    /// The true weights, plane after plane.
    pub fn to_vec(&self) -> Vec<f64> {
        let rows = self.slots.iter().zip(&self.stored);
        rows.map(|(&slot, weight)| weight * self.scales[usize::from(slot)]).collect()
    }

    /// The starting weights, with a slot for each class.
    pub fn of(data: &Dataset) -> Self {
        Self::new(data.n_rows(), data.n_classes, data.classes.clone(), data.weights.to_vec())
    }

    pub fn stats<'a>(&'a self, minimums: &'a [LeafMinimum]) -> RowStats<'a> {
        let values =
            Values::Classes { slots: &self.slots, weights: &self.stored, scales: &self.scales };
        RowStats {
            n_rows: self.n_rows,
            values,
            repeats: self.repeats.as_deref(),
            minimums,
            is_complete: self.is_complete,
            equal_rows: None,
        }
    }

    pub fn fixed(&self) -> FixedPoint {
        self.stats(&[]).fixed(self.to_units.clone())
    }

    /// Multiplies the weights by the leaves' factors, renormalises, and returns ln Z.
    pub fn reweight(&mut self, leaves: &[Factors]) -> f64 {
        let n_slots = self.scales.len();
        let holding = |slot: usize| leaves.iter().filter(move |leaf| leaf.sums[slot] > 0.0);
        let new_log_total =
            |slot| log_sum_exp(holding(slot).map(|leaf| ln(leaf.sums[slot]) + leaf.logs[slot]));
        let log_totals: Vec<f64> = (0..n_slots).map(new_log_total).collect();
        let log_z = log_sum_exp(log_totals.iter().copied());

        // What is folded into each scale. Rows take the rest of their factor.
        let mut folded: Vec<f64> = (0..n_slots)
            .map(|slot| majority(holding(slot).map(|leaf| (leaf.logs[slot], leaf.rows.len()))))
            .collect();
        let present = || (0..n_slots).filter(|&slot| log_totals[slot].is_finite());
        let keeps_scale = present().all(|slot| {
            let total =
                exp(log_totals[slot] - folded[slot]) / self.scales[slot] * self.to_units[slot];
            (FULL_SCALE / 32.0..FULL_SCALE * 60.0).contains(&total)
        });
        if !keeps_scale {
            for slot in present() {
                folded[slot] = log_totals[slot] - ln(self.scales[slot]);
                self.to_units[slot] = scale_for(1.0);
            }
        }
        let can_update = keeps_scale && self.root == RootState::Current;
        self.root = if can_update { RootState::Behind } else { RootState::Stale };

        let ratios = |leaf: &Factors| -> Vec<f64> {
            let changes = |slot: usize| leaf.sums[slot] > 0.0 && leaf.logs[slot] != folded[slot];
            (0..n_slots)
                .map(|slot| if changes(slot) { exp(leaf.logs[slot] - folded[slot]) } else { 1.0 })
                .collect()
        };
        let mut touched: Vec<_> = leaves.iter().map(|leaf| (leaf.rows, ratios(leaf))).collect();
        touched.retain(|(_, ratios)| ratios.iter().any(|&ratio| ratio != 1.0));
        self.multiply(&touched);
        for slot in present() {
            self.scales[slot] = (self.scales[slot] * exp(folded[slot] - log_z)).max(LIGHTEST_CLASS);
        }
        log_z
    }

    /// Multiplies each set's stored weights by a ratio for each slot, and records the changes.
    fn multiply(&mut self, touched: &[(&RowSet, Vec<f64>)]) {
        let (n_rows, to_units) = (self.n_rows, &self.to_units);
        let n_touched: usize = touched.iter().map(|(rows, _)| rows.len()).sum();
        let step = (n_rows / 16).next_multiple_of(BLOCK).max(BLOCK);
        let n_planes = self.slots.len() / n_rows;
        self.changes.resize_with(n_planes * n_rows.div_ceil(step), Entries::default);
        let planes = self.slots.chunks(n_rows).zip(self.stored.chunks_mut(n_rows));
        let pieces = planes.flat_map(|(slots, stored)| {
            slots.chunks(step).zip(stored.chunks_mut(step)).zip((0..).step_by(step))
        });
        let growth = parallel::map(
            pieces.zip(&mut self.changes),
            3 * n_touched * n_planes,
            |(((slots, stored), first), changes)| {
                let mut piece = Piece { first, slots, stored, to_units };
                changes.rows.clear();
                for (rows, ratios) in touched {
                    piece.multiply(rows, ratios, changes);
                }
                let mut growth = vec![0; to_units.len()];
                changes.add_totals(1, &mut growth);
                growth
            },
        );
        for growth in growth {
            let totals = self.totals.iter_mut().zip(growth);
            totals.for_each(|(total, growth)| *total = total.wrapping_add(growth));
        }
    }
}

/// Neighbouring rows of one plane.
struct Piece<'a> {
    first: usize,
    slots: &'a [u16],
    stored: &'a mut [f64],
    to_units: &'a [f64],
}

impl Piece<'_> {
    /// Multiplies the weights of its part of `rows`, and appends their changes.
    fn multiply(&mut self, rows: &RowSet, ratios: &[f64], changes: &mut Entries) {
        let (first, start) = (self.first, changes.len());
        rows.list(first..first + self.stored.len(), &mut changes.rows);
        if ratios.contains(&1.0) {
            keep_rows(&mut changes.rows, start, |row| {
                ratios[usize::from(self.slots[row - first])] != 1.0
            });
        }
        let (rows, slots, amounts) = changes.columns_mut::<1>();
        let [weights, factors, row_to_units] = &mut [[0.0; BATCH]; 3];
        let outputs = slots[start..].chunks_mut(BATCH).zip(amounts[start..].chunks_mut(BATCH));
        for (rows, (slots, amounts)) in rows[start..].chunks(BATCH).zip(outputs) {
            for (index, (&row, slot)) in rows.iter().zip(slots).enumerate() {
                *slot = self.slots[row as usize - first];
                weights[index] = self.stored[row as usize - first];
                (factors[index], row_to_units[index]) =
                    (ratios[usize::from(*slot)], self.to_units[usize::from(*slot)]);
            }
            let terms = weights.iter_mut().zip(&*factors).zip(&*row_to_units);
            vectorized!(move || {
                for (change, ((weight, &factor), &to_units)) in amounts.iter_mut().zip(terms) {
                    let before = to_fixed(*weight, to_units);
                    *weight = scaled(*weight, factor);
                    *change = [to_fixed(*weight, to_units).wrapping_sub(before)];
                }
            });
            rows.iter()
                .zip(&*weights)
                .for_each(|(&row, &weight)| self.stored[row as usize - first] = weight);
        }
    }
}

/// A non-zero weight never underflows to zero.
#[inline(always)]
fn scaled(weight: f64, factor: f64) -> f64 {
    let least = if weight > 0.0 { LIGHTEST_ROW } else { 0.0 };
    let product = weight * factor;
    if product > least { product } else { least }
}

/// The value with most of the count, if there is one (Boyer and Moore's vote).
fn majority(counted: impl Iterator<Item = (f64, usize)>) -> f64 {
    let contest = |(leader, lead): (f64, usize), (value, count): (f64, usize)| {
        if value == leader {
            (leader, lead + count)
        } else {
            (if count > lead { value } else { leader }, lead.abs_diff(count))
        }
    };
    counted.fold((0.0, 0), contest).0
}
