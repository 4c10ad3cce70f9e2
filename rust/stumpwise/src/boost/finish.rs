//! The end of a fit: the rounds to keep, a perfect learner's vote, and the scale of the probabilities.

use super::booster::Booster;
use super::learner::Learner;
use super::log_loss::LogLoss;
use super::problem::Problem;
use crate::base::error::Result;
use crate::model::ensemble::{Ensemble, Round, StopReason};
use crate::model::link::Output;
use crate::model::predict::Model;
use crate::options::Calibration;

/// A finished fit.
#[derive(Debug)]
#[non_exhaustive]
pub struct Fitted {
    /// The model.
    pub model: Model,
    /// The share of the starting weight that a classifier gets wrong, unless it was validated.
    pub training_error: Option<f64>,
    /// The rows that AdaBoost drew for each round of this fit, by [`attempt`](Round::attempt).
    /// From the lowest bit up, each row has a 1 for every time that it was drawn, and then a 0.
    pub draws: Vec<(usize, Vec<u8>)>,
}

impl Booster<'_> {
    /// Runs any rounds that are left, and fits the scale of the probabilities.
    pub fn finish(mut self) -> Result<Fitted> {
        while self.step()?.is_some() {}
        let ensemble = &mut self.ensemble;
        let best = self.validation.as_mut().and_then(|validation| validation.best.take());
        if let Some(best) = best.as_ref().filter(|best| best.n_rounds < ensemble.rounds.len()) {
            ensemble.rounds.truncate(best.n_rounds);
            ensemble.attempts = ensemble.rounds[best.n_rounds - 1].attempt + 1;
            self.stop = Some(StopReason::EarlyStopping);
        }
        let is_empty = ensemble.rounds.is_empty();
        ensemble.stop_reason = self.stop.unwrap_or(if is_empty {
            StopReason::Chance
        } else {
            StopReason::NEstimators
        });
        ensemble.error_goal = self.algorithm.error_goal();
        if is_empty && self.problem.n_classes > 0 {
            ensemble.intercept = self.problem.prior();
        }
        self.draws.retain(|draw| draw.0 < ensemble.attempts);
        let (rounds, features) =
            (std::mem::take(&mut ensemble.rounds), std::mem::take(&mut ensemble.features));
        let mut model = Model::trusted(Ensemble { rounds, features, ..ensemble.clone() });

        let mut training_error = None;
        if self.problem.n_classes > 1 && !is_empty && !model.options.method.is_log_loss() {
            let (scores, problem) = match (best, &self.validation) {
                (Some(best), Some(validation)) => (best.scores, &validation.problem),
                _ => (self.training_scores(&model)?, &*self.problem),
            };
            training_error = self.validation.is_none().then(|| error_rate(&scores, problem));
            model.set_probability_scale(match model.options.calibration {
                Calibration::Fitted => {
                    steady(LogLoss::smoothed(&scores, problem).best_scale(1.0, 1e-5).0, 24)
                }
                Calibration::Sklearn => 1.0 / (problem.n_classes - 1) as f64,
            });
        }
        Ok(Fitted { model, training_error, draws: self.draws })
    }

    /// `model` must be the ensemble as it stands.
    fn training_scores(&self, model: &Model) -> Result<Vec<f64>> {
        let scores = match (&self.followed, &self.learner) {
            (Some(stages), _) => stages.evaluate(model, Output::Scores)?,
            (None, Learner::Trees(grower)) => {
                model.evaluate(grower.data().table(), Output::Scores)?
            }
            (None, Learner::Outside(_)) => {
                unreachable!("an outside learner's rows are always followed")
            }
        };
        Ok(scores.into_raw_vec_and_offset().0)
    }

    /// A perfect learner gets just enough of a vote to overrule the earlier rounds' mistakes.
    pub(super) fn raise_to_fit_every_row(&self, mut round: Round) -> Result<Round> {
        let mut needed = self.ensemble.rounds.iter().map(|round| round.weight).sum();
        if self.problem.n_classes > 0 {
            let scores = self.training_scores(&Model::trusted(self.ensemble.clone()))?;
            let rows = scores
                .chunks(self.problem.n_scores())
                .enumerate()
                .filter(|(row, _)| self.problem.weights[*row] > 0.0);
            let deficit = rows
                .map(|(row, scores)| -lead(scores, self.problem.group(row)))
                .fold(0.0, f64::max);
            needed = deficit / self.ensemble.score_factor(self.ensemble.rounds.len());
        }
        round.weight =
            round.weight.abs().max(steady(needed, 36) * (1.0 + 1e-6)).copysign(round.weight);
        Ok(round)
    }
}

/// Keeps only some bits. Scores summed round by round, as on a cluster, differ from a finished model's in
/// their last bits, and what is fitted to them must not.
fn steady(value: f64, bits: u32) -> f64 {
    let scaled = value * f64::from((1 << (53 - bits)) + 1);
    scaled - (scaled - value)
}

/// How far the class's score is ahead of the best other.
fn lead(scores: &[f64], class: usize) -> f64 {
    if let [score] = *scores {
        return if class == 1 { score } else { -score };
    }
    let others = scores.iter().enumerate().filter(|(other, _)| *other != class);
    scores[class] - others.fold(f64::MIN, |top, (_, &score)| top.max(score))
}

fn error_rate(scores: &[f64], problem: &Problem) -> f64 {
    let rows =
        scores.chunks_exact(problem.n_scores()).zip(&*problem.classes).zip(&*problem.weights);
    rows.map(|((scores, &class), weight)| f64::from(lead(scores, class.into()) <= 0.0) * weight)
        .sum::<f64>()
        / problem.total()
}
