//! Follows the scores of some rows through a fit, and stops it when their loss no longer falls.

use std::borrow::Cow;

use super::sampling::choose_rows;
use super::scaled_loss::LogLoss;
use super::weak_learner::{Learner, Rows, ask};
use crate::algorithms::loss::regression_loss;
use crate::data::dataset::Dataset;
use crate::data::row_set::Mask;
use crate::data::table::Table;
use crate::model::ensemble::{Ensemble, Round};
use crate::options::{EarlyStopping, require};
use crate::predict::output::Output;
use crate::predict::staged::Stages;
use crate::tree::fit::Fit;
use crate::util::error::Result;
use crate::util::math::TIE;
use crate::util::random::{Purpose, Random};

/// Enough to end a fit whose validation rows are all right, and little beside a rare class's few rows.
const SMOOTHING_ROWS: f64 = 0.1;

/// Where the followed rows are.
pub enum Source<'a> {
    /// All the training rows. Each fit has already sent them to their leaves.
    All,
    /// Some of them.
    Training { rows: Vec<u32>, mask: Mask, places: Vec<u32> },
    /// In a table of their own, or one that only an outside learner knows.
    Apart(Option<Table<'a>>),
}

impl Source<'_> {
    pub fn training(rows: Vec<u32>, n_rows: usize) -> Self {
        let (mut mask, mut places) = (Mask::empty(n_rows), vec![0; n_rows]);
        mask.flip(rows.iter().copied());
        rows.iter().zip(0..).for_each(|(&row, place)| places[row as usize] = place);
        Self::Training { rows, mask, places }
    }

    /// Adds a round's votes to the rows' `stages`. `fits` still hold the leaves of `round`.
    pub fn add(
        &self,
        stages: &mut Stages,
        ensemble: &Ensemble,
        round: &Round,
        fits: &[Fit],
        learner: &mut Learner,
        data: &Dataset,
    ) -> Result<()> {
        match (self, learner, &fits[0].predictions) {
            (Self::Apart(_), Learner::Custom(learner), _) => {
                stages.add_custom(
                    ensemble,
                    round,
                    ask(*learner, round.attempt, Rows::Validation, data)?.into_iter(),
                );
            }
            (Self::Apart(table), ..) => {
                table.iter().for_each(|table| stages.add_round(ensemble, round, table))
            }
            (Self::Training { rows, .. }, _, Some(all)) => {
                stages.add_custom(ensemble, round, rows.iter().map(|&row| all[row as usize]))
            }
            (Self::All, _, Some(all)) if fits[0].leaves.is_empty() => {
                stages.add_custom(ensemble, round, all.iter().copied())
            }
            _ => {
                stages.begin(round);
                for (output, fit) in fits.iter().enumerate() {
                    let leaves = fit.leaves.iter().map(|part| (&part.rows, &part.leaf.vote));
                    let Self::Training { mask, places, .. } = self else {
                        stages.cast_all(leaves, output);
                        continue;
                    };
                    for (rows, vote) in leaves {
                        let [held, _] = rows.split(Cow::Borrowed(mask));
                        held.for_each(|row| stages.cast(places[row] as usize, output, vote));
                    }
                }
            }
        }
        Ok(())
    }
}

/// Sets a share of each class aside. Returns the data without those rows, and the rows.
pub fn hold_out(data: Dataset, share: f64, seed: u64) -> Result<(Dataset, Dataset, Vec<u32>)> {
    // Every class keeps a row to train on.
    let size = |&(_, rows): &(f64, usize)| {
        ((share * rows as f64).round() as usize).min(rows.saturating_sub(1))
    };
    let mut wanted: Vec<usize> = data.groups.iter().map(size).collect();
    require(wanted.iter().any(|&size| size > 0), "validation_fraction", || {
        format!(
            "of {share} holds out none of {} rows; raise it, pass X_val, or turn early stopping off",
            data.n_present_rows()
        )
    })?;
    // Without a row of some class, ignoring that class would look best.
    for (size, &(_, rows)) in wanted.iter_mut().zip(&data.groups) {
        *size = usize::from(rows > 1).max(*size);
    }
    let is_held = choose_rows(
        &data,
        &wanted,
        |row| data.group(row),
        &mut Random::new(seed, Purpose::Validation, 0),
    );
    let rows: Vec<u32> =
        (0..data.n_rows() as u32).filter(|&row| is_held[row as usize] == 1).collect();
    let (held, weights) = (
        data.select(&rows),
        data.weights
            .iter()
            .zip(is_held)
            .map(|(&weight, held)| if held == 1 { 0.0 } else { weight })
            .collect(),
    );
    Ok((data.with_weights(weights), held, rows))
}

/// The round with the lowest validation loss so far.
pub struct Best {
    pub n_rounds: usize,
    pub scores: Vec<f64>,
    loss: f64,
}

pub struct Validation<'a> {
    pub data: Dataset,
    pub source: Source<'a>,
    pub stages: Stages,
    pub best: Option<Best>,
    rule: EarlyStopping,
    /// The loss at the last round that made progress, and how many rounds have passed since.
    progress: (f64, usize),
    highest_loss: f64,
    was_constant: bool,
    scale: f64,
}

impl<'a> Validation<'a> {
    pub fn new(data: Dataset, source: Source<'a>, ensemble: &Ensemble) -> Result<Self> {
        let (stages, rule) = (
            Stages::unrounded(ensemble, data.n_rows())?,
            ensemble.options.early_stopping.unwrap_or_default(),
        );
        Ok(Self {
            data,
            source,
            stages,
            best: None,
            rule,
            progress: (f64::INFINITY, 0),
            highest_loss: 0.0,
            was_constant: false,
            scale: 1.0,
        })
    }

    /// The loss after the ensemble's last round, whose votes have been added.
    ///
    /// For AdaBoost it is the log loss at the best scale. The exponential loss rises while the
    /// error still falls, and the error itself is too jumpy to show a trend.
    pub fn judge(&mut self, ensemble: &Ensemble) -> Result<f64> {
        let scores = self.stages.evaluate(ensemble, Output::Scores)?.into_raw_vec_and_offset().0;
        let (method, mut is_constant) = (ensemble.options.method, false);
        let loss = if method.is_regression() {
            regression_loss(method, &self.data, &scores)
        } else if method.is_log_loss() {
            LogLoss::plain(&scores, &self.data).at(1.0)[0]
        } else {
            let (scale, loss) =
                LogLoss::smoothed(&scores, &self.data, SMOOTHING_ROWS).best_scale(self.scale, 1e-3);
            self.scale = scale;
            let width = ensemble.n_scores();
            is_constant = ensemble.rounds.len() < self.rule.n_iter_no_change
                && scores.chunks(width).all(|row| *row == scores[..width]);
            loss
        };
        // Scaled to the validation rows, a constant gives their exact rate. With few rows of a rare
        // class that can beat every real model by luck, so the search starts after it.
        if std::mem::replace(&mut self.was_constant, is_constant) {
            self.restart();
        }
        // A stray target can add any constant to the loss, which must not raise the bar.
        self.highest_loss = self.highest_loss.max(loss);
        let unit = loss.min(10.0 * (self.highest_loss - loss));
        let beats =
            |earlier: f64, share: f64| earlier - loss > (share * unit).max(TIE / 100.0 * loss);
        self.progress = if beats(self.progress.0, self.rule.tol) {
            (loss, 0)
        } else {
            (self.progress.0, self.progress.1 + 1)
        };
        if self.best.as_ref().is_none_or(|best| beats(best.loss, 1e-9)) {
            self.best = Some(Best { n_rounds: ensemble.rounds.len(), scores, loss });
        }
        Ok(loss.min(f64::MAX))
    }

    /// Forgets the rounds so far, so that the next is the best and makes progress.
    pub fn restart(&mut self) {
        (self.best, self.progress) = (None, (f64::INFINITY, 0));
    }

    pub fn has_lost_patience(&self) -> bool {
        self.progress.1 >= self.rule.n_iter_no_change
    }
}
