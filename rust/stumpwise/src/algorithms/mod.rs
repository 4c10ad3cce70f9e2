//! What sets one boosting algorithm apart from another.

mod gentle;
mod gradient;
pub mod loss;
mod mh;
mod r2;
mod real_votes;
mod robustboost;
mod samme;
mod samme_r;
pub mod warning;

use std::sync::Arc;

use crate::algorithms::warning::Warning;
use crate::data::dataset::Dataset;
use crate::model::ensemble::{Ensemble, Round, StopReason};
use crate::model::tree::{Leaf, Vote};
use crate::options::{Method, Options};
use crate::split::search::Target;
use crate::split::weights::ClassWeights;
use crate::tree::fit::{Fit, LeafRows};

/// What becomes of a round.
pub enum Outcome {
    Keep(Round),
    /// It makes no mistake: keep it, with vote enough to fit every row, and stop.
    Perfect(Round),
    /// Keep it, and stop.
    Last(Round, StopReason),
    /// It is no better than chance: drop it, and stop unless rounds are random.
    AtChance,
    /// Drop it, and stop.
    Stop(StopReason),
}

pub trait Algorithm: Send + Sync {
    /// Where each score starts.
    fn intercept(&self) -> Vec<f64>;

    /// How many trees a round has. `output` numbers them.
    fn n_trees(&self) -> usize {
        1
    }

    /// What the next tree is fitted to.
    fn target(&mut self, output: usize) -> Target<'_>;

    /// What a leaf of that tree says.
    fn leaf(&self, output: usize, part: &LeafRows, fit: &Fit) -> Leaf;

    /// Measures the round's error, and gives it its weight.
    fn weigh(&mut self, fits: &[Fit]) -> Outcome;

    /// Updates the rows for the next round, and records the loss. A warm start calls only this.
    fn reweight(&mut self, round: &mut Round, fits: &[Fit]);

    /// The weights by which a tree's error is measured, if they are class weights.
    fn class_weights(&self, _output: usize) -> Option<&ClassWeights> {
        None
    }

    /// How much each row now matters, on any scale.
    fn row_weights(&self) -> Vec<f64>;

    /// Whether this run only tries out a setting.
    fn is_trial(&self) -> bool {
        false
    }

    /// Called when a run ends. True if the algorithm has reset itself for another.
    fn start_over(&mut self, _reason: Option<StopReason>) -> bool {
        false
    }

    /// What to say about a fit that kept these rounds, if it was not validated.
    fn review(&self, _rounds: &[Round]) -> Option<Warning> {
        None
    }

    fn error_goal(&self) -> Option<f64> {
        None
    }
}

/// `earlier` is the model that a warm start goes on from.
pub fn new(
    options: &Options,
    data: &Arc<Dataset>,
    earlier: Option<&Ensemble>,
) -> Box<dyn Algorithm> {
    let intercept =
        earlier.filter(|model| !model.rounds.is_empty()).map(|model| model.intercept.clone());
    match options.method {
        Method::Samme => Box::new(samme::Samme::new(options, data)),
        Method::SammeR => Box::new(samme_r::new(options, data)),
        Method::Gentle => Box::new(gentle::new(options, data)),
        Method::Mh => Box::new(mh::new(options, data)),
        Method::R2(loss) => Box::new(r2::R2::new(options, data, loss)),
        Method::RobustBoost { error_goal } => {
            // Rows of one class allow no search, so a warm start on them keeps its goal.
            let kept = earlier
                .filter(|_| data.n_present_classes() == 1)
                .and_then(|model| model.error_goal);
            Box::new(robustboost::RobustBoost::new(options, data, error_goal.or(kept)))
        }
        Method::LogitBoost | Method::Gradient(_) => {
            Box::new(gradient::GradientBoosting::new(options, data, intercept))
        }
    }
}

/// A classification leaf that records the share of each class in `weights`.
fn leaf_with_shares(vote: Vote, weights: &[f64]) -> Leaf {
    let total: f64 = weights.iter().sum();
    let shares = (0..)
        .zip(weights)
        .filter(|(_, weight)| **weight > 0.0)
        .map(|(class, weight)| (class, weight / total));
    Leaf { shares: shares.collect(), ..vote.into() }
}

/// A leaf that votes for its heaviest class.
fn majority_leaf(part: &LeafRows) -> Leaf {
    leaf_with_shares(Vote::Class(crate::util::math::heaviest(&part.stats) as u32), &part.stats)
}

/// The weight that a learner of class votes gets wrong, and that it gets right, as shares.
fn wrong_and_right(fit: &Fit) -> [f64; 2] {
    let mut sums = [0.0; 2];
    for part in &fit.leaves {
        for (class, weight) in (0..).zip(part.sums()) {
            sums[usize::from(part.leaf.vote == Vote::Class(class))] += weight;
        }
    }
    sums.map(|sum| sum / f64::max(sums[0] + sums[1], f64::MIN_POSITIVE))
}
