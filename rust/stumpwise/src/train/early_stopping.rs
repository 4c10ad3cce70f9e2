//! Holds rows out, and stops a fit when their loss no longer falls.

use super::sampling::choose_rows;
use super::scaled_loss::ScaledLoss;
use super::tracked::Tracked;
use crate::algorithms::Metric;
use crate::data::{Dataset, Task};
use crate::model::Ensemble;
use crate::objective::{self, Objective};
use crate::options::{EarlyStopping, require};
use crate::predict::{Output, Stages};
use crate::util::{Purpose, Random, Result, TIE};

/// Label smoothing, in rows: enough to stop a perfect fit, and too little to swamp a rare class.
const SMOOTHING_ROWS: f64 = 0.1;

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
    metric: Metric,
    /// The loss to watch, or `None` for the log loss at the best scale.
    objective: Option<Box<dyn Objective>>,
    /// The loss at the last round that made progress, and how many rounds have passed since.
    progress: (f64, usize),
    highest_loss: f64,
    was_constant: bool,
    scale: f64,
}

impl<'a> Validation<'a> {
    pub fn new(
        data: Dataset,
        source: Tracked<'a>,
        ensemble: &Ensemble,
        metric: Metric,
    ) -> Result<Self> {
        let loss = if let Metric::Loss(loss) = metric { Some(loss) } else { None };
        Ok(Self {
            metric,
            stages: Stages::unrounded(ensemble, data.n_rows())?,
            data,
            source,
            best: None,
            rule: ensemble.options.early_stopping.unwrap_or_default(),
            objective: loss.map(objective::of),
            progress: (f64::INFINITY, 0),
            highest_loss: 0.0,
            was_constant: false,
            scale: 1.0,
        })
    }

    /// The same rows, for a fit that starts again.
    pub fn afresh(self, ensemble: &Ensemble) -> Result<Self> {
        Self::new(self.data, self.source, ensemble, self.metric)
    }

    /// The loss after the ensemble's last round, whose votes have been added.
    ///
    /// For AdaBoost it is the log loss at the best scale. The exponential loss rises while the
    /// error still falls, and the error itself is too jumpy to show a trend.
    pub fn record_loss(&mut self, ensemble: &Ensemble) -> Result<f64> {
        let scores = self.stages.evaluate(ensemble, Output::Scores)?.into_raw_vec_and_offset().0;
        let mut is_constant = false;
        let loss = if let (Some(objective), true) =
            (&mut self.objective, self.data.task() != Task::Multiclass)
        {
            objective.mean_loss(&self.data, &scores)
        } else if self.objective.is_some() {
            ScaledLoss::plain(&scores, &self.data).at(1.0)[0]
        } else {
            let (scale, loss) = ScaledLoss::smoothed(&scores, &self.data, SMOOTHING_ROWS)
                .best_scale(self.scale, 1e-3);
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
        // A stray target can add any constant to the loss, which must not make progress look too small.
        self.highest_loss = self.highest_loss.max(loss);
        let unit = loss.min(10.0 * (self.highest_loss - loss));
        let beats =
            |earlier: f64, share: f64| earlier - loss > (share * unit).max(TIE / 100.0 * loss);
        let (last, n_since) = self.progress;
        self.progress = if beats(last, self.rule.tol) { (loss, 0) } else { (last, n_since + 1) };
        if self.best.as_ref().is_none_or(|best| beats(best.loss, 1e-9)) {
            self.best = Some(Best { n_rounds: ensemble.rounds.len(), scores, loss });
        }
        Ok(loss.min(f64::MAX))
    }

    /// Forgets the rounds so far, so that the next is the best and makes progress.
    pub fn restart(&mut self) {
        (self.best, self.progress) = (None, (f64::INFINITY, 0));
    }

    pub fn should_stop(&self) -> bool {
        self.progress.1 >= self.rule.n_iter_no_change
    }
}
