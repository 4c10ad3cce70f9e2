//! Holds rows out, and stops a fit when their loss no longer falls.

use super::sampling::choose_rows;
use super::tracked::Tracked;
use super::watched::{Validated, Watched};
use crate::data::Dataset;
use crate::model::Ensemble;
use crate::options::{EarlyStopping, require};
use crate::predict::{Output, Stages};
use crate::util::{Purpose, Random, Result, TIE};

/// Sets a share of each class aside, and gives those rows no weight in `data`.
pub fn hold_out(data: &mut Dataset, share: f64, seed: u64) -> Result<(Dataset, Tracked<'static>)> {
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
    let mut random = Random::new(seed, Purpose::Validation, 0);
    let is_held = choose_rows(data, &wanted, |row| data.group(row), &mut random);
    let rows: Vec<u32> =
        (0..data.n_rows() as u32).filter(|&row| is_held[row as usize] == 1).collect();
    let held = data.select(&rows);
    let weights =
        data.weights.iter().zip(is_held).map(|(w, held)| w * f64::from(1 - held)).collect();
    *data = std::mem::take(data).with_weights(weights);
    Ok((held, Tracked::training(rows, data.n_rows())))
}

/// The round with the lowest validation loss so far.
pub struct Best {
    pub n_rounds: usize,
    pub scores: Vec<f64>,
    pub loss: f64,
}

pub struct Validation<'a> {
    pub data: Dataset,
    pub source: Tracked<'a>,
    pub stages: Stages,
    pub best: Option<Best>,
    rule: EarlyStopping,
    watched: Watched<'a>,
    /// The loss at the last round that made progress, and how many rounds have passed since.
    progress: (f64, usize),
    /// Whether a round has beaten an earlier one, and not only been the first to count.
    has_fallen: bool,
    highest_loss: f64,
    was_constant: bool,
    /// Whether a scorer has so far seen one class predicted for every row, and given one score.
    is_idle: bool,
}

impl<'a> Validation<'a> {
    pub fn new(
        data: Dataset,
        source: Tracked<'a>,
        ensemble: &Ensemble,
        watched: Watched<'a>,
    ) -> Result<Self> {
        Ok(Self {
            is_idle: watched.has_scorer() && !ensemble.classes.is_empty(),
            watched,
            stages: Stages::unrounded(ensemble, &data)?,
            data,
            source,
            best: None,
            rule: ensemble.options.early_stopping.unwrap_or_default(),
            progress: (f64::INFINITY, 0),
            has_fallen: false,
            highest_loss: f64::MIN,
            was_constant: false,
        })
    }

    /// The same rows, for a fit that starts again.
    pub fn afresh(mut self, ensemble: &Ensemble) -> Result<Self> {
        self.watched.scale = 1.0;
        Self::new(self.data, self.source, ensemble, self.watched)
    }

    pub fn rows<'r>(&'r self, ensemble: &'r Ensemble) -> Validated<'r> {
        Validated {
            ensemble,
            stages: &self.stages,
            scale: self.watched.scale,
            held_out: self.source.held_out(),
        }
    }

    fn scores(&self, ensemble: &Ensemble) -> Result<Vec<f64>> {
        Ok(self.stages.evaluate(ensemble, Output::Scores)?.into_raw_vec_and_offset().0)
    }

    /// Has the fit keep every round so far, whichever was the best.
    pub fn keep_all(&mut self, ensemble: &Ensemble) -> Result<()> {
        let loss = ensemble.rounds.last().and_then(|round| round.validation_loss);
        let (n_rounds, scores) = (ensemble.rounds.len(), self.scores(ensemble)?);
        self.best = loss.map(|loss| Best { n_rounds, scores, loss });
        Ok(())
    }

    /// The loss after the ensemble's last round, whose votes have been added.
    pub fn record_loss(&mut self, ensemble: &Ensemble) -> Result<f64> {
        let (scores, width) = (self.scores(ensemble)?, ensemble.n_scores());
        let rows = Validated {
            ensemble,
            stages: &self.stages,
            scale: 1.0,
            held_out: self.source.held_out(),
        };
        let loss = self.watched.measure(rows, &scores, &self.data)?;
        let is_constant = self.watched.flatters_constants()
            && ensemble.rounds.len() < self.rule.n_iter_no_change
            && scores.chunks(width).all(|row| *row == scores[..width]);
        // Scaled to the validation rows, a constant gives their exact rate. With few rows of a rare
        // class that can beat every real model by luck, so the search starts after it.
        if std::mem::replace(&mut self.was_constant, is_constant) {
            self.restart();
        }
        // A score of labels, such as F1, shows no progress until a second class is first predicted.
        self.is_idle = self.is_idle && self.best.as_ref().is_none_or(|best| best.loss == loss) && {
            let classes = self.stages.evaluate(ensemble, Output::Prediction)?;
            classes.iter().all(|class| Some(class) == classes.first())
        };
        if self.is_idle {
            self.restart();
        }
        // A stray target can add any constant to the loss, which must not make progress look too small.
        self.highest_loss = self.highest_loss.max(loss);
        let unit = loss.abs().min(10.0 * (self.highest_loss - loss));
        let beats = |earlier: f64, share: f64| {
            earlier - loss > (share * unit).max(TIE / 100.0 * loss.abs())
        };
        let (last, n_since) = self.progress;
        self.has_fallen |= last.is_finite() && beats(last, self.rule.tol);
        self.progress = if beats(last, self.rule.tol) { (loss, 0) } else { (last, n_since + 1) };
        if self.best.as_ref().is_none_or(|best| beats(best.loss, 1e-9)) {
            self.best = Some(Best { n_rounds: ensemble.rounds.len(), scores, loss });
        }
        Ok(loss.min(f64::MAX))
    }

    /// Forgets the rounds so far, so that the next is the best and makes progress.
    pub fn restart(&mut self) {
        (self.best, self.progress, self.has_fallen) = (None, (f64::INFINITY, 0), false);
    }

    /// Whether one of the last tenth of so many rounds made progress.
    pub fn is_improving(&self, n_rounds: usize) -> bool {
        self.has_fallen && self.progress.1 <= n_rounds / 10
    }

    pub fn should_stop(&self) -> bool {
        self.progress.1 >= self.rule.n_iter_no_change
    }
}
