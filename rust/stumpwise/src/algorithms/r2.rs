//! AdaBoost.R2 (Drucker 1997): regression by resampling, predicting the weighted median.

use std::iter::zip;
use std::sync::Arc;

use super::algorithm::{Algorithm, Outcome};
use super::spec::{Metric, Setting, Setup, Spec};
use super::warning::Warning;
use crate::data::{Dataset, Task};
use crate::model::{Combine, Leaf, Round, StopReason, Vote};
use crate::options::{Loss, Options, R2Loss, Sampling};
use crate::split::{Gradients, TreeTarget};
use crate::tree::{Fit, LeafRows};
use crate::util::{Result, TIE, exp, ln, lower_quantile, sum, vectorized};

/// No row with a non-zero starting weight falls below this share of the weight.
const LIGHTEST: f64 = 1e-100;
/// The most rows on which the model is compared with its first round.
const REVIEWED_ROWS: usize = 4096;

pub fn spec(loss: R2Loss) -> Spec {
    Spec {
        tasks: &[Task::Regression],
        defaults: Options { max_depth: Some(3), ..Options::default() },
        settings: &[Setting::LearningRate, Setting::CustomLearner],
        sampling: Some(Sampling::Resample),
        combine: Combine::Median,
        metric: Metric::Loss(Loss::SquaredError),
        ..Spec::new("AdaBoost.R2", move |setup| R2::new(setup, loss))
    }
}

struct R2 {
    data: Arc<Dataset>,
    loss: R2Loss,
    learning_rate: f64,
    /// They sum to 1.
    weights: Vec<f64>,
    /// Trees fit the target less its median, so that an offset costs no precision.
    centre: f64,
    target: Gradients,
    is_first: bool,
    /// Whether the first round was no better than chance, which ends the fit.
    has_failed: bool,
    /// A sample of rows and each round's values for them, to compare the model with its first round.
    reviewed: (Vec<usize>, Vec<Vec<f64>>),
    /// What [`Self::losses`] gave for the latest learner.
    losses: Option<[Vec<f64>; 2]>,
}

impl R2 {
    fn new(&Setup { options, data, .. }: &Setup, loss: R2Loss) -> Self {
        let present = (0..data.n_rows()).filter(|&row| data.weights[row] > 0.0);
        let step = data.n_present_rows().div_ceil(REVIEWED_ROWS);
        Self {
            weights: data.weights.iter().map(|weight| weight / data.total()).collect(),
            centre: lower_quantile(&mut data.weighted(|row| data.values[row]), 0.5),
            target: Gradients::new(data.n_rows(), 0.0),
            data: data.clone(),
            learning_rate: options.learning_rate,
            is_first: true,
            has_failed: false,
            reviewed: (present.step_by(step).collect(), Vec::new()),
            losses: None,
            loss,
        }
    }

    /// Each row's loss, and the learner's values for the rows in `reviewed`.
    fn losses(&self, fit: &Fit) -> [Vec<f64>; 2] {
        let mut losses = fit.values(self.data.n_rows());
        let reviewed = self.reviewed.0.iter().map(|&row| losses[row]).collect();
        vectorized!(|| {
            for ((error, value), &weight) in zip(&mut losses, &self.data.values).zip(&self.weights)
            {
                *error = if weight > 0.0 { (*error - value).abs() } else { 0.0 };
            }
            // The bits of floats above zero are ordered as they are, and integers vectorise.
            let largest = losses.iter().map(|error| error.to_bits()).max().unwrap_or(0);
            let largest = f64::from_bits(largest).max(f64::MIN_POSITIVE);
            for error in &mut losses {
                let share = *error / largest;
                *error = match self.loss {
                    R2Loss::Linear => share,
                    R2Loss::Square => share * share,
                    R2Loss::Exponential => 1.0 - exp(-share),
                };
            }
        });
        [losses, reviewed]
    }

    fn mean_loss(&self, losses: &[f64]) -> f64 {
        sum(&Vec::from_iter(zip(losses, &self.weights).map(|(loss, weight)| loss * weight)))
    }
}

impl Algorithm for R2 {
    fn target(&mut self, _: usize) -> TreeTarget<'_> {
        self.target.fill(|rows, pairs| {
            let inputs = zip(&self.data.values[rows.clone()], &self.weights[rows]);
            for (pair, (value, &weight)) in zip(pairs, inputs) {
                *pair = [weight * (value - self.centre), weight];
            }
        });
        TreeTarget::Gradients(&self.target)
    }

    /// The mean of the drawn rows, taken about one of them so that equal values give it exactly.
    fn leaf(&self, part: &LeafRows, fit: &Fit) -> Leaf {
        let (mut origin, mut sums) = (0.0, [0.0; 3]);
        part.rows.for_each(|row| {
            origin = if sums[0] == 0.0 { self.data.values[row] } else { origin };
            let (count, offset) = (fit.count(row), self.data.values[row] - origin);
            sums = [sums[0] + count, sums[1] + count * offset, sums[2] + count * offset * offset];
        });
        let [mean, square] = [sums[1], sums[2]].map(|sum| sum / sums[0].max(1.0));
        let variance = Some((square - mean * mean).max(0.0));
        Leaf { variance, ..Vote::Score(origin + mean).into() }
    }

    fn estimator_weight(&mut self, fits: &[Fit]) -> Outcome {
        let losses = self.losses(&fits[0]);
        let error = self.mean_loss(&losses[0]);
        let weight = |error: f64| self.learning_rate * ln((1.0 - error) / error);
        self.losses = Some(losses);
        if self.has_failed {
            Outcome::Stop(StopReason::Chance)
        } else if error == 0.0 {
            Outcome::Perfect(Round::new(weight(0.5 / self.data.size().max(2.0)), error))
        } else if error < 1e10 * LIGHTEST && !self.is_first {
            Outcome::Stop(StopReason::Underflow)
        } else if error < 0.5 - TIE {
            Outcome::Keep(Round::new(weight(error), error))
        } else if self.is_first {
            // A median needs at least one round, however poor.
            Outcome::Last(Round::new(1.0, error), StopReason::Chance)
        } else {
            Outcome::Stop(StopReason::Chance)
        }
    }

    fn reweight(&mut self, round: &mut Round, fits: &[Fit]) -> Result<()> {
        let [losses, values] = self.losses.take().unwrap_or_else(|| self.losses(&fits[0]));
        self.reviewed.1.push(values);
        // A warm start stops after such a round too, unless the round does better on the new rows.
        self.has_failed = round.error >= 0.5 - TIE && self.mean_loss(&losses) >= 0.5 - TIE;
        let weights = &mut self.weights;
        let top = if self.loss == R2Loss::Exponential { 1.0 - exp(-1.0) } else { 1.0 };
        vectorized!(|| {
            // β^((1 − L)·rate), scaled so that the worst row's factor is 1.
            for (weight, loss) in weights.iter_mut().zip(&losses) {
                *weight *= exp(-(round.weight * (top - loss)).min(200.0));
            }
            let total = sum(weights);
            weights.iter_mut().for_each(|weight| {
                *weight = if *weight > 0.0 { (*weight / total).max(LIGHTEST) } else { 0.0 }
            });
        });
        self.is_first = false;
        Ok(())
    }

    fn review(&self, rounds: &[Round]) -> Option<Warning> {
        /// A smaller difference can be due to the seed.
        const WORTH_A_WARNING: f64 = 1.02;
        let ((rows, values), mut errors) = (&self.reviewed, [0.0; 2]);
        let mut votes = Vec::with_capacity(rounds.len());
        for (place, &row) in rows.iter().enumerate() {
            votes.clear();
            votes.extend(zip(values, rounds).map(|(own, round)| (own[place], round.weight)));
            let predictions = [votes.first()?.0, lower_quantile(&mut votes, 0.5)];
            for (error, prediction) in errors.iter_mut().zip(predictions) {
                let miss = prediction - self.data.values[row];
                *error += self.data.weights[row] * miss * miss;
            }
        }
        let ratio = errors[1] / errors[0];
        (ratio > WORTH_A_WARNING && ratio.is_finite())
            .then_some(Warning::WorseThanFirstRound { ratio })
    }

    fn row_weights(&self) -> Vec<f64> {
        self.weights.clone()
    }
}
