//! The end of a fit: the rounds to keep, a perfect learner's vote, and the scale of the probabilities.

use super::booster::Booster;
use super::calibration::{best_scale, least_unbiased_scale, mean_gap, n_trusted_rounds, safe_gap};
use super::early_stopping::Validation;
use super::tracked::Tracked;
use super::weak_learner::Learner;
use crate::algorithms::{Metric, Spec, Warning};
use crate::data::{Dataset, Task};
use crate::model::{Ensemble, Round, StopReason};
use crate::options::Calibration;
use crate::predict::{Model, Output, Stages};
use crate::util::{Result, lead};

/// A finished fit.
#[derive(Debug)]
#[non_exhaustive]
pub struct Fitted {
    /// The model.
    pub model: Model,
    /// The share of the starting weight that a classifier gets wrong, unless it was validated.
    pub training_error: Option<f64>,
    /// What seems wrong with the result. Each worker of a cluster reports on its own columns.
    pub warnings: Vec<Warning>,
    /// The rows that AdaBoost drew for each round of this fit, by [`attempt`](Round::attempt).
    /// From the lowest bit up, each row has a 1 for every time that it was drawn, and then a 0.
    pub draws: Vec<(usize, Vec<u8>)>,
}

impl Booster<'_> {
    /// Runs any rounds that are left, and fits the scale of the probabilities.
    pub fn finish(mut self) -> Result<Fitted> {
        while self.step()?.is_some() {}
        let ensemble = &mut self.ensemble;
        let is_improving = |own: &Validation| own.is_improving(ensemble.rounds.len());
        if self.stop.is_none() && self.records.validation.as_ref().is_some_and(is_improving) {
            self.warnings
                .push(Warning::OutOfRounds { n_estimators: ensemble.options.n_estimators });
        }
        let best = self.records.validation.as_mut().and_then(|validation| validation.best.take());
        if let Some(best) = best.as_ref().filter(|best| best.n_rounds < ensemble.rounds.len()) {
            ensemble.rounds.truncate(best.n_rounds);
            ensemble.attempts = ensemble.rounds[best.n_rounds - 1].attempt + 1;
            self.stop = Some(StopReason::EarlyStopping);
        }
        let is_empty = ensemble.rounds.is_empty();
        let otherwise = if is_empty { StopReason::Chance } else { StopReason::NEstimators };
        ensemble.stop_reason = self.stop.unwrap_or(otherwise);
        if is_empty && self.data.task() != Task::Regression {
            ensemble.intercept = self.data.prior();
        }
        if let Learner::Trees(grower) = &mut self.learner {
            ensemble.tallies = super::tallies::count(ensemble, grower, &self.data)?;
        }
        let mut draws = self.records.draws.take().unwrap_or_default();
        draws.retain(|draw| draw.0 < ensemble.attempts);
        let (rounds, features) =
            (std::mem::take(&mut ensemble.rounds), std::mem::take(&mut ensemble.features));
        let tallies = std::mem::take(&mut ensemble.tallies);
        let mut model = Model::trusted(Ensemble { rounds, features, tallies, ..ensemble.clone() });

        let spec = crate::algorithms::spec(model.options.method, model.classes.len());
        let (mut error, is_validated) = (None, self.records.validation.is_some());
        if self.data.n_present_classes() > 1 && !is_empty && spec.metric == Metric::ScaledLogLoss {
            let (scores, data) = match (best, &self.records.validation) {
                (Some(best), Some(validation)) => (best.scores, &validation.data),
                _ => (self.training_scores(&model)?, &*self.data),
            };
            error = Some(error_rate(&scores, data));
            let scale = match model.options.calibration {
                Calibration::Sklearn => 1.0 / (data.n_classes - 1) as f64,
                Calibration::Fitted if is_validated => {
                    round_mantissa(best_scale(&scores, data), 24)
                }
                Calibration::Fitted => round_mantissa(self.cautious_scale(&model, &scores)?, 24),
            };
            model.set_probability_scale(scale);
        }
        self.warnings.extend(self.review(&model, &spec, error));
        let training_error = error.filter(|_| !is_validated);
        Ok(Fitted { model, training_error, warnings: self.warnings, draws })
    }

    /// `error` is a classifier's, on the validation rows or else the training rows.
    fn review(&self, model: &Model, spec: &Spec, error: Option<f64>) -> Option<Warning> {
        let (options, n_rounds) = (&model.options, model.rounds.len());
        let n_classes = self.data.n_present_classes();
        let are_weak_stumps = spec.has_weak_stumps
            && options.grows_stumps()
            && model.is_native()
            && (n_rounds >= 20 || model.stop_reason == StopReason::EarlyStopping);
        match (model.stop_reason, error) {
            (StopReason::Underflow, _) => Some(Warning::Underflow { n_rounds }),
            (StopReason::Chance, _) if n_rounds == 0 => Some(Warning::NoBetterThanChance),
            (_, Some(error)) if are_weak_stumps && n_classes > 3 && error > 0.2 => {
                Some(Warning::TooManyClassesForStumps { error, n_classes })
            }
            _ if self.records.validation.is_none() => self.algorithm.review(&model.rounds),
            _ => None,
        }
    }

    /// The best scale for the training rows' `scores`, lowered where overfitting inflates it.
    fn cautious_scale(&mut self, model: &Model, scores: &[f64]) -> Result<f64> {
        let data = self.data.clone();
        let (scale, gap) = (best_scale(scores, &data), mean_gap(scores, &data));
        let (mut limit, n_trusted) = (safe_gap(&data), n_trusted_rounds(&model.rounds, &data));
        if scale * gap <= limit || n_trusted == model.rounds.len() {
            return Ok(scale);
        }
        if n_trusted > 0 {
            let early = self.early_scores(model, n_trusted)?;
            limit = limit.max(best_scale(&early, &data) * mean_gap(&early, &data));
        }
        Ok(least_unbiased_scale(scores, &data, [scale.min(limit / gap), scale]))
    }

    /// The training rows' scores after the model's first `n_rounds`.
    fn early_scores(&mut self, model: &Model, n_rounds: usize) -> Result<Vec<f64>> {
        let early = Model::trusted(model.with_rounds(model.rounds[..n_rounds].to_vec()));
        if let Some(stages) = &mut self.records.scores {
            *stages = Stages::unrounded(&early, &self.data)?;
            for (index, round) in early.rounds.iter().enumerate() {
                let fits = self.learner.replay(round, &early.features, &self.data)?;
                Tracked::All.add(stages, &early, index, &fits, &mut self.learner, &self.data)?;
            }
        }
        self.training_scores(&early)
    }

    /// `model` must be the ensemble as it stands.
    fn training_scores(&self, model: &Model) -> Result<Vec<f64>> {
        let scores = match (&self.records.scores, &self.learner) {
            (Some(stages), _) => stages.evaluate(model, Output::Scores)?,
            (None, Learner::Trees(trees)) => {
                model.evaluate(trees.data().table(), Output::Scores)?
            }
            (None, Learner::Custom(_)) => unreachable!("a custom learner's scores are recorded"),
        };
        Ok(scores.into_raw_vec_and_offset().0)
    }

    /// A perfect learner gets just enough weight to overrule the earlier rounds' mistakes.
    pub(super) fn raise_to_fit_every_row(&self, mut round: Round) -> Result<Round> {
        let mut needed = self.ensemble.rounds.iter().map(|round| round.weight).sum();
        if self.data.task() != Task::Regression {
            let scores = self.training_scores(&Model::trusted(self.ensemble.clone()))?;
            let rows = scores.chunks(self.data.n_scores()).enumerate();
            let rows = rows.filter(|(row, _)| self.data.weights[*row] > 0.0);
            let deficit =
                rows.map(|(row, own)| -lead(own, self.data.group(row))).fold(0.0, f64::max);
            needed = deficit / self.ensemble.score_factor(self.ensemble.rounds.len());
        }
        let least = round_mantissa(needed, 36) * (1.0 + 1e-6);
        round.weight = round.weight.abs().max(least).copysign(round.weight);
        Ok(round)
    }
}

/// Keeps only some bits. Scores summed round by round, as on a cluster, differ from a finished model's in
/// their last bits, and what is fitted to them must not.
fn round_mantissa(value: f64, bits: u32) -> f64 {
    let scaled = value * f64::from((1 << (53 - bits)) + 1);
    scaled - (scaled - value)
}

fn error_rate(scores: &[f64], data: &Dataset) -> f64 {
    let rows = scores.chunks_exact(data.n_scores()).zip(&*data.classes).zip(&*data.weights);
    let wrong = rows.map(|((own, &class), w)| f64::from(lead(own, class.into()) <= 0.0) * w);
    wrong.sum::<f64>() / data.total()
}
