//! Row weights that change by a factor for each leaf and class.
//!
//! Each class folds its most common factor into one scale, so only the other rows are touched, and
//! the root's histogram is brought up to date from those rows alone.

use std::array::from_fn;
use std::iter::zip;
use std::sync::Arc;

use fearless_simd::{f64x4, prelude::*, u64x4};

use super::collect::fetch_ahead;
use super::entries::Entries;
use super::fixed::{Extremes, FULL_SCALE, FixedPoint, PerComponent, scale_for, to_fixed_lanes};
use super::rows::{LeafMinimum, RowStats, Values};
use super::slots::Slots;
use crate::data::{Dataset, Mask, RowSet};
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
    pub logs: PerComponent<f64>,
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
    /// Where each plane has two slots, the rows of its second.
    seconds: Arc<[Mask]>,
    stored: Vec<f64>,
    scales: Vec<f64>,
    to_units: Vec<f64>,
    is_complete: bool,
    pub repeats: Option<Vec<u32>>,
    pub(in crate::split) root: RootState,
    /// The fixed-point totals of all rows, unless `root` is stale.
    pub(in crate::split) totals: PerComponent<u64>,
    changes: Vec<Entries>,
}

impl ClassWeights {
    /// `slots` and `weights` hold one or more planes of `n_rows`. The true weights will sum to 1.
    pub fn new(n_rows: usize, n_slots: usize, slots: Arc<[u16]>, stored: Vec<f64>) -> Self {
        let word =
            |slots: &[u16]| slots.iter().rfold(0, |word, slot| word << 1 | u64::from(slot & 1));
        let planes = slots.chunks(n_rows).filter(|_| n_slots * n_rows == 2 * slots.len());
        let seconds = planes.map(|slots| Mask(slots.chunks(64).map(word).collect())).collect();
        Self::with_slots(n_rows, n_slots, (slots, seconds), stored)
    }

    fn with_slots(
        n_rows: usize,
        n_slots: usize,
        (slots, seconds): (Arc<[u16]>, Arc<[Mask]>),
        mut stored: Vec<f64>,
    ) -> Self {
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
            seconds,
            is_complete: !stored.contains(&0.0),
            stored,
            scales,
            to_units,
            repeats: None,
            root,
            totals: PerComponent::new(),
            changes: Vec::new(),
        }
    }

    /// The same classes under other weights.
    pub fn with_weights(&self, weights: Vec<f64>) -> Self {
        Self::with_slots(
            self.n_rows,
            self.scales.len(),
            (self.slots.clone(), self.seconds.clone()),
            weights,
        )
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
            seconds: self.seconds.clone(),
            is_complete: false,
            repeats: None,
            root: RootState::Stale,
            totals: PerComponent::new(),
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
        let values = Values::Classes {
            slots: &self.slots,
            weights: &self.stored,
            scales: &self.scales,
            seconds: &self.seconds,
        };
        RowStats {
            n_rows: self.n_rows,
            values,
            repeats: self.repeats.as_deref(),
            minimums,
            is_complete: self.is_complete,
            fewest_rows: 1,
            extremes: Extremes::default(),
            total_hessian: 0.0,
            steepest: 1.0,
            common_hessian: None,
            penalty: 0.0,
        }
    }

    /// What makes the search's histogram of all rows current, unless it must be made afresh.
    pub fn changes(&self) -> Option<&[Entries]> {
        match self.root {
            RootState::Stale => None,
            RootState::Current => Some(&[]),
            RootState::Behind => Some(&self.changes),
        }
    }

    pub fn fixed(&self) -> FixedPoint {
        self.stats(&[]).fixed(self.to_units[..].into())
    }

    /// Multiplies the weights by the leaves' factors, renormalises, and returns ln Z.
    pub fn reweight(&mut self, leaves: &[Factors]) -> f64 {
        let n_slots = self.scales.len();
        let holding = |slot: usize| leaves.iter().filter(move |leaf| leaf.sums[slot] > 0.0);
        let new_log_total =
            |slot| log_sum_exp(holding(slot).map(|leaf| ln(leaf.sums[slot]) + leaf.logs[slot]));
        let log_totals: PerComponent<f64> = (0..n_slots).map(new_log_total).collect();
        let log_z = log_sum_exp(log_totals.iter().copied());

        // What is folded into each scale. Rows take the rest of their factor.
        let mut folded: PerComponent<f64> = (0..n_slots)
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

        let ratios = |leaf: &Factors| -> PerComponent<f64> {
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
    fn multiply(&mut self, touched: &[(&RowSet, PerComponent<f64>)]) {
        let (n_rows, to_units) = (self.n_rows, &self.to_units);
        let n_touched: usize = touched.iter().map(|(rows, _)| rows.len()).sum();
        let step = n_rows.div_ceil(2 * n_rows.div_ceil(8 * BLOCK).min(8)).next_multiple_of(64);
        let n_planes = self.slots.len() / n_rows;
        self.changes.resize_with(n_planes * n_rows.div_ceil(step), Entries::default);
        let planes = self.stored.chunks_mut(n_rows).enumerate();
        let pieces = planes.flat_map(|(plane, stored)| {
            stored.chunks_mut(step).zip((0..).step_by(step)).map(move |piece| (plane, piece))
        });
        let growth = parallel::map(
            pieces.zip(&mut self.changes),
            n_touched * n_planes,
            |((plane, (stored, first)), changes)| {
                let slots = Slots::of_classes(&self.slots, to_units.len(), &self.seconds, plane);
                let mut growth = PerComponent::from_iter(std::iter::repeat_n(0u64, to_units.len()));
                changes.clear();
                for (rows, ratios) in touched {
                    let piece = (*rows, first..first + stored.len());
                    slots.list(
                        piece,
                        |slot| ratios[slot] != 1.0,
                        changes,
                        |slot, changes| {
                            let own = multiply(
                                (stored, first),
                                ratios[slot],
                                to_units[slot],
                                changes.end_listed_run(slot),
                            );
                            growth[slot] = growth[slot].wrapping_add(own);
                        },
                    );
                }
                growth
            },
        );
        for growth in growth {
            let totals = self.totals.iter_mut().zip(growth);
            totals.for_each(|(total, growth)| *total = total.wrapping_add(growth));
        }
    }
}

/// Multiplies some rows' weights, which are stored from row `first` on. Writes how much each grows
/// in fixed point, and returns the total.
fn multiply(
    (stored, first): (&mut [f64], usize),
    factor: f64,
    to_units: f64,
    (rows, changes): (&[u32], &mut [u64]),
) -> u64 {
    vectorized!(|simd| {
        let (to_units, mut total) = (f64x4::splat(simd, to_units), u64x4::splat(simd, 0));
        let ((lines, rest), (out, last)) = (rows.as_chunks::<4>(), changes.as_chunks_mut());
        for (index, (rows, out)) in zip(lines, out).enumerate() {
            fetch_ahead(stored, first, lines, index);
            let places = from_fn::<_, 4, _>(|lane| rows[lane] as usize - first);
            let (weights, changes) =
                grown(simd, from_fn(|lane| stored[places[lane]]), factor, to_units);
            (0..4).for_each(|lane| stored[places[lane]] = weights[lane]);
            (*out, total) = (changes.to_array(), total + changes);
        }
        let weights =
            from_fn(|lane| rest.get(lane).map_or(0.0, |&row| stored[row as usize - first]));
        let (weights, changes) = grown(simd, weights, factor, to_units);
        for (lane, (&row, out)) in zip(rest, last).enumerate() {
            (stored[row as usize - first], *out) = (weights[lane], changes[lane]);
        }
        (total + changes).to_array().into_iter().fold(0, u64::wrapping_add)
    })
}

/// The new weights, and their changes in fixed point.
#[inline(always)]
fn grown<S: Simd>(simd: S, old: [f64; 4], factor: f64, to_units: f64x4<S>) -> ([f64; 4], u64x4<S>) {
    let new = from_fn(|lane| scaled(old[lane], factor));
    let before = to_fixed_lanes(f64x4::load_array(simd, old), to_units);
    (new, to_fixed_lanes(f64x4::load_array(simd, new), to_units) - before)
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
