//! A fitted weak learner, as an algorithm sees it: parts of the rows, each with a vote.

use crate::data::RowSet;
use crate::model::{Leaf, Role, Tree, Vote};
use crate::split::ANY_VALUE;

/// The rows that reach one leaf, or for which an outside learner predicts one class.
pub struct LeafRows {
    /// The leaf's index in its tree.
    pub node: usize,
    pub rows: RowSet,
    /// Each component's total as the learner saw it.
    pub stats: Vec<f64>,
    /// Each slot's total under the true weights, if that differs from `seen`.
    pub full_stats: Option<Vec<f64>>,
    /// The Newton steps that monotonic constraints allow.
    pub range: [f64; 2],
    pub leaf: Leaf,
}

impl LeafRows {
    pub fn new(node: usize, rows: RowSet, vote: Vote) -> Self {
        Self {
            node,
            rows,
            stats: Vec::new(),
            full_stats: None,
            range: ANY_VALUE,
            leaf: vote.into(),
        }
    }

    /// Each slot's true weight, drawn or not.
    pub fn sums(&self) -> &[f64] {
        self.full_stats.as_deref().unwrap_or(&self.stats)
    }
}

#[derive(Default)]
pub struct Fit {
    /// Without nodes, for an outside learner. Its leaves are in `parts` until the round is kept.
    pub tree: Tree,
    pub leaves: Vec<LeafRows>,
    /// What an outside learner predicts for each row.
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
                let value = part.leaf.vote.amount();
                part.rows.for_each(|row| values[row] = value);
            }
            values
        })
    }

    /// How often the learner saw `row`.
    pub fn count(&self, row: usize) -> f64 {
        self.counts.as_ref().map_or(1.0, |counts| counts[row].into())
    }

    /// The tree with its leaves, if there is one.
    pub fn take_tree(&mut self) -> Option<Tree> {
        let mut tree =
            Some(std::mem::take(&mut self.tree)).filter(|tree| !tree.nodes.is_empty())?;
        self.leaves
            .iter()
            .for_each(|part| tree.nodes[part.node].role = Role::Leaf(part.leaf.clone()));
        Some(tree)
    }
}
