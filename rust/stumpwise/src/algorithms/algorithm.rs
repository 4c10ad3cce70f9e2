//! The steps in which one boosting algorithm differs from another.

use super::warning::Warning;
use crate::model::{Leaf, Round, StopReason, Vote};
use crate::split::{ClassWeights, TreeTarget};
use crate::tree::{Fit, LeafRows};
use crate::util::Result;

/// What becomes of a round.
pub enum Outcome {
    Keep(Round),
    /// It makes no mistake: keep it, with enough weight to classify every row, and stop.
    Perfect(Round),
    /// Keep it, and stop.
    Last(Round, StopReason),
    /// It is no better than chance: drop it, and stop unless rounds are random.
    AtChance,
    /// Drop it, and stop.
    Stop(StopReason),
}

pub trait Algorithm: Send + Sync {
    /// Where each score starts, if not at zero.
    fn intercept(&self) -> Option<&[f64]> {
        None
    }

    /// What the round's tree number `output` is fitted to.
    fn target(&mut self, output: usize) -> TreeTarget<'_>;

    /// The value of a leaf of that tree.
    fn leaf(&self, part: &LeafRows, fit: &Fit) -> Leaf;

    /// Measures the round's error, and gives it its weight.
    fn estimator_weight(&mut self, fits: &[Fit]) -> Outcome;

    /// Updates the rows for the next round, and records the loss.
    ///
    /// A warm start replays a round with this alone, so it must not rely on the three steps above.
    fn reweight(&mut self, round: &mut Round, fits: &[Fit]) -> Result<()>;

    /// The weights by which a tree's error is measured, if they are class weights.
    fn class_weights(&self, _output: usize) -> Option<&ClassWeights> {
        None
    }

    /// How much each row now matters, on any scale.
    fn row_weights(&self) -> Vec<f64>;

    /// What to say about a fit that kept these rounds, if it was not validated.
    fn review(&self, _rounds: &[Round]) -> Option<Warning> {
        None
    }
}

/// A classification leaf that records the proportion of each class in `weights`.
pub fn leaf_with_shares(vote: Vote, weights: &[f64]) -> Leaf {
    let total: f64 = weights.iter().sum();
    let present = (0..).zip(weights).filter(|(_, weight)| **weight > 0.0);
    let shares = present.map(|(class, weight)| (class, weight / total));
    Leaf { shares: shares.collect(), ..vote.into() }
}

/// A leaf that votes for its heaviest class.
pub fn majority_leaf(part: &LeafRows) -> Leaf {
    let weights = part.stats.class_weights();
    leaf_with_shares(Vote::Class(crate::util::heaviest(weights) as u32), weights)
}

/// The weight that a learner of class votes gets wrong, and that it gets right, as proportions.
pub fn wrong_and_right(fit: &Fit) -> [f64; 2] {
    let mut sums = [0.0; 2];
    for part in &fit.leaves {
        for (class, weight) in (0..).zip(part.sums()) {
            sums[usize::from(part.leaf.vote == Vote::Class(class))] += weight;
        }
    }
    sums.map(|sum| sum / f64::max(sums[0] + sums[1], f64::MIN_POSITIVE))
}
