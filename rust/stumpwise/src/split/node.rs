//! A tree node as the search sees it.

use std::iter::zip;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ratios::Ratios;
use super::stats::{FixedPoint, RowStats};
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
    pub left: Vec<u64>,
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

pub struct Node {
    pub rows: RowSet,
    /// The fixed-point total of each component.
    pub totals: Vec<u64>,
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
    pub(super) ratios: Ratios,
}

/// Nodes searched together: a root, or siblings, the larger of which is its parent less the other.
pub struct Siblings {
    pub nodes: Vec<Node>,
    pub(super) parent_histogram: Option<usize>,
}

impl Siblings {
    pub fn alone(node: Node) -> Self {
        Self { nodes: vec![node], parent_histogram: None }
    }
}

impl Node {
    pub(super) fn new(
        rows: RowSet,
        totals: Vec<u64>,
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
            ratios: Ratios::UNKNOWN,
        }
    }

    pub fn into_children(self, left_totals: Vec<u64>, rows: [RowSet; 2]) -> Siblings {
        let right_totals =
            self.totals.iter().zip(&left_totals).map(|(all, left)| all - left).collect();
        let child = |(rows, totals)| Self {
            ratios: self.ratios,
            ..Self::new(rows, totals, self.fixed.clone(), self.range)
        };
        let nodes = rows.into_iter().zip([left_totals, right_totals]).map(child).collect();
        Siblings { nodes, parent_histogram: self.histogram }
    }

    /// The true totals, to fixed-point precision.
    pub fn rough_sums(&self) -> Vec<f64> {
        self.totals.iter().zip(&self.fixed.unit).map(|(&total, unit)| total as f64 * unit).collect()
    }

    /// The true totals, each precise relative to itself however small it is.
    pub fn sums(&self, stats: &RowStats) -> Vec<f64> {
        const PRECISE: u64 = 1 << 44;
        let totals = &self.totals[..self.fixed.unit.len()];
        if totals.iter().all(|&total| total == 0 || total >= PRECISE) {
            self.rough_sums()
        } else {
            stats.sums(&self.rows)
        }
    }

    /// The slots that hold any row.
    pub(super) fn filled_slots(&self, span: usize) -> impl Iterator<Item = usize> {
        let slots = self.totals.chunks(span).enumerate();
        slots.filter(|(_, slot)| slot.iter().any(|&total| total > 0)).map(|(slot, _)| slot)
    }

    /// Whether some split could be both legal and of use.
    pub fn can_split(&self, stats: &RowStats) -> bool {
        let size_totals = self.totals[self.fixed.unit.len()..].iter().step_by(stats.span());
        let has_room =
            zip(stats.minimums, size_totals).all(|(own, total)| total / 2 >= own.minimum());
        let is_mixed = if stats.span() == 1 {
            self.filled_slots(1).filter(|&slot| slot < stats.n_slots()).count() > stats.n_planes()
        } else {
            let half = (self.totals[1] + self.totals[3]) / 2;
            let is_heavy = stats.equal_rows.is_none() || half >= stats.least_hessian(&self.fixed);
            is_heavy && (self.totals[0] > 0 || self.totals[2] > 0)
        };
        has_room && is_mixed && self.rows.len() > 1
    }

    /// Whether the node is so light that fixed-point rounding could decide a tie.
    pub(super) fn is_coarse(&self, span: usize) -> bool {
        (0..span).any(|part| {
            let components = self.totals.iter().zip(&self.fixed.unit).skip(part).step_by(span);
            let filled = components.filter(|(total, _)| **total > 0);
            let (sum, step) = filled.fold((0.0, 0.0f64), |(sum, step), (&total, &unit)| {
                (sum + total as f64 * unit, step.max(unit))
            });
            step > sum * TIE / 256.0
        })
    }
}
