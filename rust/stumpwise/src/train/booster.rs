//! The one round loop.

use std::sync::Arc;

use super::early_stopping::Validation;
use super::sampling::{Sampler, pack};
use super::tracked::Tracked;
use super::watched::Validated;
use super::weak_learner::{Learner, RoundContext};
use crate::algorithms::{Algorithm, GoalSearch, Outcome, Setup, Warning};
use crate::data::{Dataset, Task};
use crate::model::{Ensemble, Round, StopReason, Tree};
use crate::options::Calibration;
use crate::predict::Stages;
use crate::tree::{Fit, clip_votes};
use crate::util::{Growth, Result, checkpoint, parallel};

/// How far a fit has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// Rounds tried, out of `n_estimators`. It starts again for each goal that RobustBoost tries.
    pub attempts: usize,
    /// The rounds kept so far.
    pub n_rounds: usize,
    /// Whether this step added a round to the final model. A replayed, dropped or trial one does not.
    pub is_new_round: bool,
    /// The last kept round's [`loss`](Round::loss).
    pub loss: Option<f64>,
    /// The last kept round's [`error`](Round::error).
    pub error: Option<f64>,
    /// The validation loss after that round.
    pub validation_loss: Option<f64>,
}

/// What a fit records beside its model.
pub(super) struct Records<'a> {
    pub validation: Option<Validation<'a>>,
    /// The training rows' scores, where the table is not all here to predict at the end.
    pub scores: Option<Stages>,
    /// The rows that each round drew, if they are kept.
    pub draws: Option<Vec<(usize, Vec<u8>)>>,
}

/// A fit in progress, from [`Training::start`](crate::Training::start). Drop it to cancel.
pub struct Booster<'a> {
    pub(super) data: Arc<Dataset>,
    pub(super) algorithm: Box<dyn Algorithm>,
    pub(super) learner: Learner<'a>,
    pub(super) sampler: Sampler,
    pub(super) ensemble: Ensemble,
    pub(super) n_trees: usize,
    pub(super) records: Records<'a>,
    /// RobustBoost's search for its goal, while it lasts. Trial fits are only validated, so the
    /// other records wait here for the final one.
    pub(super) search: Option<(GoalSearch, Records<'a>)>,
    /// The rounds of an earlier fit that a warm start has yet to replay, last first.
    pub(super) to_replay: Vec<Round>,
    pub(super) stop: Option<StopReason>,
    pub(super) warnings: Vec<Warning>,
    /// About how many bytes the rounds and their draws take.
    pub(super) size: (usize, Growth),
}

impl<'a> Booster<'a> {
    /// Runs one round. Returns `None` once the fit is over.
    pub fn step(&mut self) -> Result<Option<Progress>> {
        let mut is_new_round = false;
        if let Some(round) = self.to_replay.pop() {
            self.replay(round)?;
        } else if self.stop.is_none() && self.ensemble.attempts < self.ensemble.options.n_estimators
        {
            let n_before = self.ensemble.rounds.len();
            self.boost()?;
            is_new_round = self.search.is_none() && self.ensemble.rounds.len() > n_before;
        } else if let Some(search) = self.search.take() {
            self.try_next_goal(search)?;
        } else {
            return Ok(None);
        }
        let last = self.ensemble.rounds.last();
        let attempts = self.to_replay.last().map_or(self.ensemble.attempts, |next| next.attempt);
        Ok(Some(Progress {
            attempts,
            n_rounds: self.ensemble.rounds.len(),
            is_new_round,
            loss: last.map(|round| round.loss),
            error: last.map(|round| round.error),
            validation_loss: last.and_then(|round| round.validation_loss),
        }))
    }

    /// Ends the fit, after a step that [added a round](Progress::is_new_round). [`finish`](Self::finish) then
    /// keeps every round so far.
    pub fn stop(&mut self) -> Result<()> {
        if self.stop.is_none() && self.search.is_none() {
            self.stop = Some(StopReason::Callback);
            self.records.validation.iter_mut().try_for_each(|own| own.keep_all(&self.ensemble))?;
        }
        Ok(())
    }

    /// The validation rows, if there are any.
    pub fn validated(&self) -> Option<Validated<'_>> {
        self.records.validation.as_ref().map(|validation| validation.rows(&self.ensemble))
    }

    fn try_next_goal(&mut self, (mut search, records): (GoalSearch, Records<'a>)) -> Result<()> {
        let validation = self.records.validation.take();
        search.record(
            self.stop.take(),
            validation.as_ref().and_then(|own| Some(own.best.as_ref()?.loss)),
        );
        let setup = Setup {
            options: &self.ensemble.options,
            data: &self.data,
            intercept: None,
            objective: None,
        };
        self.algorithm = (crate::algorithms::spec(search.method(), 2).start)(&setup)?;
        (self.ensemble.rounds, self.ensemble.attempts) = (Vec::new(), 0);
        self.ensemble.error_goal = Some(search.goal);
        if search.is_over() {
            self.records = records;
        } else {
            self.search = Some((search, records));
        }
        self.records.validation = validation.map(|own| own.afresh(&self.ensemble)).transpose()?;
        Ok(())
    }

    fn boost(&mut self) -> Result<()> {
        // 1. Fit a weak learner to the weighted rows.
        let fits = (0..self.n_trees).map(|output| self.fit_learner(output));
        let mut fits: Vec<Fit> = fits.collect::<Result<_>>()?;
        let attempt = self.ensemble.attempts;
        self.ensemble.attempts += 1;

        // 2. Measure its error, and 3. turn that into its vote.
        let mut round = match self.algorithm.estimator_weight(&fits) {
            Outcome::Keep(round) => round,
            Outcome::Perfect(round) => {
                self.stop = Some(StopReason::PerfectFit);
                self.raise_to_fit_every_row(round)?
            }
            Outcome::Last(round, reason) => {
                self.stop = Some(reason);
                round
            }
            // Another draw may do better.
            Outcome::AtChance if self.is_random() => return Ok(()),
            Outcome::AtChance => return self.end(StopReason::Chance),
            Outcome::Stop(reason) => return self.end(reason),
        };
        round.attempt = attempt;
        round.trees = fits.iter_mut().filter_map(Fit::take_tree).collect();
        for split in round.trees.iter_mut().flat_map(Tree::splits_mut) {
            split.question.list_levels(&self.ensemble.features);
        }

        // 4. Put more weight on the rows that it got wrong.
        self.algorithm.reweight(&mut round, &fits)?;
        self.keep(round, &fits)
    }

    /// Whether a round could come out differently under the same weights.
    fn is_random(&self) -> bool {
        self.sampler.is_random(&self.data)
            || matches!(&self.learner, Learner::Trees(grower) if grower.draws_features())
    }

    fn end(&mut self, reason: StopReason) -> Result<()> {
        self.ensemble.attempts -= 1;
        self.stop = Some(reason);
        Ok(())
    }

    fn fit_learner(&mut self, output: usize) -> Result<Fit> {
        checkpoint();
        let (options, attempt) = (&self.ensemble.options, self.ensemble.attempts);
        let context = RoundContext {
            data: &self.data,
            seed: options.seed,
            attempt,
            output,
            is_unweighted: self.sampler.resamples(),
            // A learner with a penalty, such as an SVM, learns nothing from weights that sum to 1.
            weight_sum: (options.calibration == Calibration::Fitted).then(|| self.data.size()),
        };
        let (target, counts) =
            self.sampler.draw(self.algorithm.target(output), &self.data, attempt);
        let mut fit = self.learner.fit(target, counts, context)?;
        if !fit.tree.nodes.is_empty() {
            let work = if self.data.task() == Task::Regression { self.data.n_rows() } else { 0 };
            let leaves = parallel::map(&fit.leaves, work, |part| self.algorithm.leaf(part, &fit));
            fit.leaves.iter_mut().zip(leaves).for_each(|(part, leaf)| part.leaf = leaf);
            if options.is_monotonic() {
                clip_votes(&mut fit, &options.monotonic_cst);
            }
        }
        if fit.counts.is_some() || fit.predictions.is_some() {
            self.measure_all_rows(output, &mut fit);
        }
        Ok(fit)
    }

    /// An error is measured on all the rows, whichever of them the learner saw.
    fn measure_all_rows(&self, output: usize, fit: &mut Fit) {
        if let Some(weights) = self.algorithm.class_weights(output) {
            let stats = weights.stats(&[]);
            fit.leaves.iter_mut().for_each(|leaf| leaf.full_stats = Some(stats.sums(&leaf.rows)));
        }
    }

    /// Brings the weights to where a round of an earlier fit left them.
    fn replay(&mut self, mut round: Round) -> Result<()> {
        checkpoint();
        let mut fits = self.learner.replay(&round, &self.ensemble.features, &self.data)?;
        fits.iter_mut().enumerate().for_each(|(output, fit)| self.measure_all_rows(output, fit));
        self.algorithm.reweight(&mut round, &fits)?;
        // Early stopping must keep every earlier round, so its search starts after the last.
        self.records.validation.iter_mut().for_each(Validation::restart);
        self.keep(round, &fits)
    }

    fn keep(&mut self, round: Round, fits: &[Fit]) -> Result<()> {
        let Self { records, ensemble, learner, data, size: (bytes, growth), .. } = self;
        if let (Some(draws), Some(counts)) = (&mut records.draws, &fits[0].counts) {
            *bytes += draws.push_mut((round.attempt, pack(counts))).1.len();
        }
        *bytes += round.bytes();
        growth.check(*bytes)?;
        ensemble.rounds.push(round);
        let last = ensemble.rounds.len() - 1;
        if let Some(stages) = &mut records.scores {
            Tracked::All.add(stages, ensemble, last, fits, learner, data)?;
        }
        if let Some(validation) = &mut records.validation {
            let Validation { source, stages, data, .. } = validation;
            source.add(stages, ensemble, last, fits, learner, data)?;
            ensemble.rounds[last].validation_loss = Some(validation.record_loss(ensemble)?);
            if validation.should_stop() {
                self.stop = Some(StopReason::EarlyStopping);
            }
        }
        Ok(())
    }

    /// The share of the weight that boosting now puts on each training row.
    pub fn row_weights(&self) -> Vec<f64> {
        let mut weights = self.algorithm.row_weights();
        let total = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        weights.iter_mut().for_each(|weight| *weight /= total);
        weights
    }
}
