//! Discrete AdaBoost (Freund and Schapire 1997), and SAMME for more classes (Zhu et al. 2009).

use super::algorithm::{Algorithm, Outcome, majority_leaf, wrong_and_right};
use super::spec::{Setting, Setup, Spec};
use crate::model::{Leaf, Round, StopReason, Vote};
use crate::split::{ClassWeights, Factors, TreeTarget};
use crate::tree::{Fit, LeafRows};
use crate::util::{Result, TIE, exp, ln};

/// An error this small rests on weights that are near the bottom of their range.
const UNDERFLOW: f64 = 1e-80;

pub fn spec(n_classes: usize) -> Spec {
    use Setting::{Calibration, Criterion, CustomLearner, LearningRate, Sampling};
    Spec {
        settings: &[LearningRate, Criterion, Sampling, Calibration, CustomLearner],
        chance: Some(1.0 - 1.0 / n_classes as f64),
        has_alpha: true,
        loss_bounds_error: true,
        has_weak_stumps: true,
        bytes_per_class: 8,
        ..Spec::new("SAMME", Samme::new)
    }
}

struct Samme {
    weights: ClassWeights,
    learning_rate: f64,
    /// Those that have weight.
    n_classes: f64,
    lacks_class: bool,
    /// The error that a perfect learner is credited with.
    least_error: f64,
    /// Whether a learner that is worse than chance may vote against its own predictions.
    may_flip: bool,
    log_bound: f64,
}

impl Samme {
    fn new(&Setup { options, data, .. }: &Setup) -> Self {
        Self {
            weights: ClassWeights::of(data),
            learning_rate: options.learning_rate,
            n_classes: data.n_present_classes() as f64,
            lacks_class: data.n_present_classes() < data.n_classes,
            least_error: 0.5 / data.size(),
            may_flip: data.n_classes == 2 && !options.is_monotonic(),
            log_bound: 0.0,
        }
    }
}

impl Algorithm for Samme {
    fn target(&mut self, _: usize) -> TreeTarget<'_> {
        TreeTarget::Classes(&mut self.weights)
    }

    fn leaf(&self, part: &LeafRows, _: &Fit) -> Leaf {
        majority_leaf(part)
    }

    fn estimator_weight(&mut self, fits: &[Fit]) -> Outcome {
        let [error, right] = wrong_and_right(&fits[0]);
        let edge = 1.0 - 1.0 / self.n_classes - error;
        let round = |right: f64, wrong: f64| {
            let weight = self.learning_rate * (ln(right / wrong) + ln(self.n_classes - 1.0));
            Round { edge: self.lacks_class.then_some(edge), ..Round::new(weight, error) }
        };
        if edge.abs() <= TIE || (edge < 0.0 && !self.may_flip) {
            Outcome::AtChance
        } else if error == 0.0 {
            Outcome::Perfect(round(1.0 - self.least_error, self.least_error))
        } else if right == 0.0 {
            Outcome::Perfect(round(self.least_error, 1.0 - self.least_error))
        } else if error.min(right) < UNDERFLOW {
            Outcome::Stop(StopReason::Underflow)
        } else {
            Outcome::Keep(round(right, error))
        }
    }

    fn reweight(&mut self, round: &mut Round, fits: &[Fit]) -> Result<()> {
        let alpha = round.weight / 2.0;
        let leaves = fits[0].leaves.iter().map(|part| {
            let log_factor = |class: usize| {
                if part.leaf.vote == Vote::Class(class as u32) { -alpha } else { alpha }
            };
            let logs = (0..part.sums().len()).map(log_factor).collect();
            Factors { rows: &part.rows, sums: part.sums(), logs }
        });
        self.log_bound += self.weights.reweight(&leaves.collect::<Vec<_>>());
        round.loss = exp(self.log_bound);
        Ok(())
    }

    fn class_weights(&self, _: usize) -> Option<&ClassWeights> {
        Some(&self.weights)
    }

    fn row_weights(&self) -> Vec<f64> {
        self.weights.to_vec()
    }
}
