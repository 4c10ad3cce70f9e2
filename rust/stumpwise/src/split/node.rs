//! A tree node as the search sees it.

use std::iter::zip;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::stats::{
    CellForm, FixedPoint, HESSIAN, NEGATIVE, NodeStats, POSITIVE, PerComponent, RowStats,
};
use crate::data::{Question, RowSet};
use crate::util::TIE;

/// The value range of a node that no monotonic constraint limits.
pub const ANY_VALUE: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// A split that is, or ties with, the best of those seen so far.
#[derive(Clone, Serialize, Deserialize)]
pub struct Candidate {
    pub question: Question,
    pub gain: f64,
    /// What splits compete on: the gain, less what a many-level category owes to noise.
    pub penalised_gain: f64,
    /// Penalised gains this close to each other tie.
    pub tolerance: f64,
    /// The fixed-point totals of the left side.
    pub left: PerComponent<u64>,
    /// As in [`Split::digits`](crate::Split::digits).
    pub digits: Option<u8>,
}

/// The winner: among those that tie with the best, the first of the lowest feature.
pub fn best_of(mut candidates: Vec<Candidate>) -> Option<Candidate> {
    let top = candidates.iter().max_by(|a, b| a.penalised_gain.total_cmp(&b.penalised_gain))?;
    let least = top.penalised_gain - top.tolerance;
    candidates.retain(|candidate| candidate.penalised_gain >= least);
    candidates.into_iter().min_by_key(|candidate| candidate.question.feature)
}

pub struct SearchNode {
    pub rows: RowSet,
    /// The fixed-point total of each component.
    pub totals: PerComponent<u64>,
    pub fixed: Arc<FixedPoint>,
    /// The leaf values that monotonic constraints allow.
    pub range: [f64; 2],
    /// The features that may be used, if not all.
    pub features: Option<Vec<bool>>,
    /// Whether to search it.
    pub is_wanted: bool,
    /// Whether its children may be searched too, so that its histogram is worth keeping.
    pub has_future: bool,
    /// Its near-best splits, once searched.
    pub candidates: Vec<Candidate>,
    pub(super) histogram: Option<usize>,
    /// Whether its search gave it a finer scale than its parent's.
    pub(super) is_rescaled: bool,
}

/// Nodes searched together: a root, or siblings, the larger of which is its parent less the other.
pub struct Siblings {
    pub nodes: Vec<SearchNode>,
    pub(super) parent_histogram: Option<usize>,
}

impl Siblings {
    pub fn alone(node: SearchNode) -> Self {
        Self { nodes: vec![node], parent_histogram: None }
    }
}

impl SearchNode {
    pub fn may_use(&self, column: usize) -> bool {
        self.features.as_ref().is_none_or(|usable| usable[column])
    }

    pub(super) fn new(
        rows: RowSet,
        totals: PerComponent<u64>,
        fixed: Arc<FixedPoint>,
        range: [f64; 2],
    ) -> Self {
        let (features, candidates) = (None, Vec::new());
        Self {
            rows,
            totals,
            fixed,
            range,
            features,
            is_wanted: false,
            has_future: false,
            candidates,
            histogram: None,
            is_rescaled: false,
        }
    }

    /// The children, to which it hands its histogram.
    pub fn children(&mut self, left: &[u64], rows: [RowSet; 2]) -> Siblings {
        let right = zip(&self.totals, left).map(|(all, left)| all - left).collect();
        let child = |(rows, totals)| Self::new(rows, totals, self.fixed.clone(), self.range);
        let nodes = zip(rows, [left.into(), right]).map(child).collect();
        Siblings { nodes, parent_histogram: self.histogram.take() }
    }

    /// A component's true total, to fixed-point precision.
    pub(super) fn rough_sum(&self, component: usize) -> f64 {
        self.totals[component] as f64 * self.fixed.unit[component]
    }

    pub fn rough_stats(&self, stats: &RowStats) -> NodeStats {
        stats.named(|component| self.rough_sum(component))
    }

    /// The true totals, each precise relative to itself however small it is.
    pub fn stats(&self, stats: &RowStats) -> NodeStats {
        const PRECISE: u64 = 1 << 44;
        let is_precise =
            self.totals[..stats.n_values()].iter().all(|&total| total == 0 || total >= PRECISE);
        // Whether a leaf was searched depends on the threads, so that must not change the result.
        if is_precise && !self.is_rescaled && !self.needs_finer_scale(stats) {
            self.rough_stats(stats)
        } else {
            stats.sums(&self.rows)
        }
    }

    /// The components that are read. Classes that the node lacks are skipped.
    pub(super) fn live_components(&self, stats: &RowStats) -> PerComponent<usize> {
        let is_all = stats.has_gradients() || stats.n_planes() > 1;
        (0..self.totals.len()).filter(|&own| is_all || self.totals[own] > 0).collect()
    }

    /// The slots of its histogram that hold those.
    pub(super) fn live_slots(&self, stats: &RowStats) -> PerComponent<usize> {
        if stats.form() == CellForm::Weight {
            self.live_components(stats)
        } else {
            (0..stats.n_slots()).collect()
        }
    }

    /// Whether some split could be both legal and of use.
    pub fn can_split(&self, stats: &RowStats) -> bool {
        let (values, sizes) = self.totals.split_at(stats.n_values());
        let has_room = zip(stats.minimums, sizes).all(|(own, total)| total / 2 >= own.minimum());
        let is_mixed = if stats.has_gradients() {
            let is_heavy = values[HESSIAN] / 2 >= stats.least_hessian(&self.fixed);
            is_heavy && (values[POSITIVE] > 0 || values[NEGATIVE] > 0)
        } else {
            values.iter().filter(|&&total| total > 0).count() > stats.n_planes()
        };
        has_room && is_mixed && self.rows.len() > 1
    }

    /// Whether the node is so light that fixed-point rounding could decide a tie.
    pub(super) fn needs_finer_scale(&self, stats: &RowStats) -> bool {
        let is_coarse = |components: &mut dyn Iterator<Item = usize>| {
            let filled = components.filter(|&own| self.totals[own] > 0);
            let (sum, step) = filled.fold((0.0, 0.0f64), |(sum, step), own| {
                (sum + self.rough_sum(own), step.max(self.fixed.unit[own]))
            });
            step > sum * TIE / 256.0
        };
        if !stats.has_gradients() {
            return is_coarse(&mut (0..stats.n_values()));
        }
        is_coarse(&mut [POSITIVE, NEGATIVE].into_iter()) || is_coarse(&mut [HESSIAN].into_iter())
    }
}
