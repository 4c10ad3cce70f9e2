//! The one round loop.

use std::sync::Arc;

use super::algorithms::{Algorithm, Verdict};
use super::learner::{Learner, Turn};
use super::log_loss::LogLoss;
use super::problem::Problem;
use super::sampling::{Sampler, pack};
use super::stopping::{Source, Validation};
use crate::base::error::Result;
use crate::base::parallel;
use crate::model::ensemble::{Ensemble, Round, StopReason};
use crate::model::link::Output;
use crate::model::predict::Model;
use crate::model::stages::Stages;
use crate::options::Calibration;
use crate::tree::fit::Fit;
use crate::tree::monotone::clip_votes;

/// How far a fit has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// Rounds tried, out of `n_estimators`. It starts again for each goal that RobustBoost tries.
    pub attempts: usize,
    /// The last kept round's [`error`](Round::error).
    pub error: Option<f64>,
    /// The validation loss after that round.
    pub validation_loss: Option<f64>,
}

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

/// A fit in progress, from [`Training::start`](crate::Training::start). Drop it to cancel.
pub struct Booster<'a> {
    pub(super) problem: Arc<Problem>,
    pub(super) algorithm: Box<dyn Algorithm>,
    pub(super) learner: Learner<'a>,
    pub(super) sampler: Sampler,
    pub(super) ensemble: Ensemble,
    pub(super) validation: Option<Validation<'a>>,
    /// The training rows' scores, where no table here could give them at the end.
    pub(super) followed: Option<Stages>,
    /// Rounds of an earlier fit that are still to be gone through, last first.
    pub(super) to_replay: Vec<Round>,
    pub(super) draws: Vec<(usize, Vec<u8>)>,
    pub(super) stop: Option<StopReason>,
}

impl Booster<'_> {
    /// Runs one round. Returns `None` once the fit is over.
    pub fn step(&mut self) -> Result<Option<Progress>> {
        if let Some(round) = self.to_replay.pop() {
            self.replay(round)?;
        } else if self.stop.is_none() && self.ensemble.attempts < self.ensemble.options.n_estimators
        {
            self.boost()?;
        } else if self.algorithm.start_over(self.stop) {
            (self.ensemble.rounds, self.ensemble.attempts, self.stop) = (Vec::new(), 0, None);
        } else {
            return Ok(None);
        }
        let last = self.ensemble.rounds.last();
        let attempts = self.to_replay.last().map_or(self.ensemble.attempts, |next| next.attempt);
        Ok(Some(Progress {
            attempts,
            error: last.map(|round| round.error),
            validation_loss: last.and_then(|round| round.validation_loss),
        }))
    }

    fn boost(&mut self) -> Result<()> {
        // 1. Fit a weak learner to the weighted rows.
        let mut fits = (0..self.algorithm.n_trees())
            .map(|output| self.fit_learner(output))
            .collect::<Result<Vec<Fit>>>()?;
        let attempt = self.ensemble.attempts;
        self.ensemble.attempts += 1;

        // 2. Measure its error, and 3. turn that into its vote.
        let mut round = match self.algorithm.weigh(&fits) {
            Verdict::Keep(round) => round,
            Verdict::Perfect(round) => {
                self.stop = Some(StopReason::PerfectFit);
                self.raise_to_fit_every_row(round)?
            }
            Verdict::Last(round, reason) => {
                self.stop = Some(reason);
                round
            }
            // Another draw may do better.
            Verdict::AtChance if self.ensemble.options.is_random() => return Ok(()),
            Verdict::AtChance => return self.end(StopReason::Chance),
            Verdict::Stop(reason) => return self.end(reason),
        };
        round.attempt = attempt;
        round.trees = fits.iter_mut().filter_map(Fit::take_tree).collect();

        // 4. Put more weight on the rows that it got wrong.
        self.algorithm.reweight(&mut round, &fits);
        self.keep(round, &fits)
    }

    fn end(&mut self, reason: StopReason) -> Result<()> {
        self.ensemble.attempts -= 1;
        self.stop = Some(reason);
        Ok(())
    }

    fn fit_learner(&mut self, output: usize) -> Result<Fit> {
        let (options, attempt) = (&self.ensemble.options, self.ensemble.attempts);
        let turn = Turn {
            problem: &self.problem,
            seed: options.seed,
            attempt,
            output,
            is_unweighted: self.sampler.resamples(),
        };
        let (target, counts) =
            self.sampler.draw(self.algorithm.target(output), &self.problem, attempt);
        let mut fit = self.learner.fit(target, counts, turn)?;
        if !fit.tree.nodes.is_empty() {
            let work = if options.method.is_regression() { self.problem.n_rows() } else { 0 };
            let leaves =
                parallel::map(&fit.parts, work, |part| self.algorithm.leaf(output, part, &fit));
            fit.parts.iter_mut().zip(leaves).for_each(|(part, leaf)| part.leaf = leaf);
            if options.is_monotonic() {
                clip_votes(&mut fit, &options.monotonic_cst);
            }
        }
        if fit.counts.is_some() || fit.predictions.is_some() {
            self.weigh_all_rows(output, &mut fit);
        }
        Ok(fit)
    }

    /// An error is measured on all the rows, whichever of them the learner saw.
    fn weigh_all_rows(&self, output: usize, fit: &mut Fit) {
        if let Some(weights) = self.algorithm.class_weights(output) {
            fit.parts
                .iter_mut()
                .for_each(|part| part.true_sums = Some(weights.stats(&[]).sums(&part.rows)));
        }
    }

    /// Brings the weights to where a round of an earlier fit left them.
    fn replay(&mut self, mut round: Round) -> Result<()> {
        let mut fits = self.learner.replay(&round, &self.problem)?;
        fits.iter_mut().enumerate().for_each(|(output, fit)| self.weigh_all_rows(output, fit));
        self.algorithm.reweight(&mut round, &fits);
        self.keep(round, &fits)
    }

    fn keep(&mut self, round: Round, fits: &[Fit]) -> Result<()> {
        let is_trial = self.algorithm.is_trial();
        if let (Some(counts), false) =
            (&fits[0].counts, is_trial || self.ensemble.options.method.is_gradient())
        {
            self.draws.push((round.attempt, pack(counts)));
        }
        self.ensemble.rounds.push(round);
        let (ensemble, last) = (&self.ensemble, self.ensemble.rounds.len() - 1);
        if let Some(stages) = self.followed.as_mut().filter(|_| !is_trial) {
            Source::All.add(
                stages,
                ensemble,
                &ensemble.rounds[last],
                fits,
                &mut self.learner,
                &self.problem,
            )?;
        }
        if let Some(validation) = self.validation.as_mut().filter(|_| !is_trial) {
            validation.source.add(
                &mut validation.stages,
                ensemble,
                &ensemble.rounds[last],
                fits,
                &mut self.learner,
                &validation.problem,
            )?;
            self.ensemble.rounds[last].validation_loss = Some(validation.judge(ensemble)?);
            if validation.has_lost_patience() && self.to_replay.is_empty() {
                self.stop = Some(StopReason::EarlyStopping);
            }
        }
        Ok(())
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
    fn raise_to_fit_every_row(&self, mut round: Round) -> Result<Round> {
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

    /// The share of the weight that boosting now puts on each training row.
    pub fn row_weights(&self) -> Vec<f64> {
        let mut weights = self.algorithm.row_weights();
        let total = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        weights.iter_mut().for_each(|weight| *weight /= total);
        weights
    }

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
}

/// Keeps only some bits. Scores summed round by round, as on a cluster, differ from a finished model's in
/// their last bits, and what is fitted to them must not.
fn steady(value: f64, bits: u32) -> f64 {
    let scaled = value * f64::from((1 << (53 - bits)) + 1);
    scaled - (scaled - value)
}

/// How far the class's score is ahead of the best other.
fn lead(scores: &[f64], class: usize) -> f64 {
    match *scores {
        [score] => {
            if class == 1 {
                score
            } else {
                -score
            }
        }
        _ => {
            scores[class]
                - scores
                    .iter()
                    .enumerate()
                    .filter(|(other, _)| *other != class)
                    .fold(f64::MIN, |top, (_, &score)| top.max(score))
        }
    }
}

fn error_rate(scores: &[f64], problem: &Problem) -> f64 {
    let rows =
        scores.chunks_exact(problem.n_scores()).zip(&*problem.classes).zip(&*problem.weights);
    rows.map(|((scores, &class), weight)| f64::from(lead(scores, class.into()) <= 0.0) * weight)
        .sum::<f64>()
        / problem.total()
}
