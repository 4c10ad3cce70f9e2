//! A fitted weak learner, as an algorithm sees it: each leaf's rows and value.

use std::mem::take;

use crate::data::RowSet;
use crate::model::{Leaf, Role, Tree, Vote};
use crate::split::{ANY_VALUE, NodeStats};

/// The rows that reach one leaf, or for which a custom learner predicts one class.
pub struct LeafRows {
    /// The leaf's index in its tree.
    pub node: usize,
    pub rows: RowSet,
    /// The rows' totals as the learner saw them.
    pub stats: NodeStats,
    /// Their totals under the true weights, if those differ.
    pub full_stats: Option<NodeStats>,
    /// The Newton steps that monotonic constraints allow.
    pub range: [f64; 2],
    pub leaf: Leaf,
}

impl LeafRows {
    pub fn new(node: usize, rows: RowSet, vote: Vote) -> Self {
        Self {
            node,
            rows,
            stats: NodeStats::Unknown,
            full_stats: None,
            range: ANY_VALUE,
            leaf: vote.into(),
        }
    }

    /// Each class's true weight, drawn or not.
    pub fn sums(&self) -> &[f64] {
        self.full_stats.as_ref().unwrap_or(&self.stats).class_weights()
    }
}

#[derive(Default)]
pub struct Fit {
    /// Without nodes, for a custom learner. Its leaves are in `leaves` until it is kept.
    pub tree: Tree,
    pub leaves: Vec<LeafRows>,
    /// What a custom learner predicts for each row.
    pub predictions: Option<Vec<f64>>,
    /// How often each row was drawn, if the learner saw a draw.
    pub counts: Option<Vec<u32>>,
}

impl Fit {
    /// Each row's value, for a regression learner.
    pub fn values(&self, n_rows: usize) -> Vec<f64> {
        self.predictions.clone().unwrap_or_else(|| {
            let mut values = vec![0.0; n_rows];
            for part in &self.leaves {
                let value = part.leaf.vote.value();
                part.rows.for_each(|row| values[row] = value);
            }
            values
        })
    }

    /// Adds `weight` times its leaf's value to each of the `scores`, which start at row `first`.
    pub fn add_values(&self, weight: f64, scores: &mut [f64], first: usize) {
        let amounts = self.leaves.iter().map(|part| (&part.rows, weight * part.leaf.vote.value()));
        RowSet::add_each(amounts, scores, first);
    }

    /// How often the learner saw `row`.
    pub fn count(&self, row: usize) -> f64 {
        self.counts.as_ref().map_or(1.0, |counts| counts[row].into())
    }

    /// The tree with its leaves, if there is one.
    pub fn take_tree(&mut self) -> Option<Tree> {
        let mut tree = Some(take(&mut self.tree)).filter(|tree| !tree.nodes.is_empty())?;
        self.leaves.iter().for_each(|own| tree.nodes[own.node].role = Role::Leaf(own.leaf.clone()));
        Some(tree)
    }
}
