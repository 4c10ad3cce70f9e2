//! One term of an additive model: a table of scores over the steps of one feature, or of two.

use crate::data::{is_missing_code, level_of};

/// How a feature's values fall into steps. Step 0 is for missing values.
#[derive(Clone, Debug, PartialEq)]
pub enum Bins {
    /// Intervals of a number, from step 1 on.
    Intervals {
        /// Where all but the last end, ascending. Each holds its own end.
        thresholds: Vec<f64>,
        /// The lowest and the highest finite value in training.
        range: [f64; 2],
    },
    /// The step of each level of a category, from 1 on.
    Levels(Vec<u16>),
}

/// One of a term's features.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    /// The column's index.
    pub feature: usize,
    /// Its steps.
    pub bins: Bins,
    /// Whether a category's steps end with one more, for every level that the model does not keep.
    pub has_others: bool,
}

impl Axis {
    /// How many steps it has, with the one for missing values.
    pub fn n_steps(&self) -> usize {
        match &self.bins {
            Bins::Intervals { thresholds, .. } => thresholds.len() + 2,
            Bins::Levels(steps) => 1 + usize::from(steps.iter().copied().max().unwrap_or(0)),
        }
    }

    /// The step of a value. Without [`has_others`](Self::has_others), an unknown level has none, and scores 0.
    pub fn step(&self, value: f64) -> Option<usize> {
        match &self.bins {
            Bins::Intervals { .. } if value.is_nan() => Some(0),
            Bins::Intervals { thresholds, .. } => {
                Some(1 + thresholds.partition_point(|&end| end < value))
            }
            Bins::Levels(_) if is_missing_code(value) => Some(0),
            Bins::Levels(steps) => {
                let other = || steps.len().checked_sub(1).filter(|_| self.has_others);
                level_of(value, steps.len()).or_else(other).map(|level| steps[level].into())
            }
        }
    }
}

/// A curve, or a pair's table. It has a *cell* for each step or pair of steps, and the second axis changes faster.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    /// Its one or two features.
    pub axes: Vec<Axis>,
    /// What each cell adds to each of the model's scores.
    pub scores: Vec<f64>,
    /// How many training rows of positive weight each cell has.
    pub rows: Vec<usize>,
    /// For a fitted curve, the standard deviation of each score over the folds. Otherwise empty.
    pub spread: Vec<f64>,
    /// In a scorecard, the second class's share of each cell's weight. Otherwise empty.
    pub event_rates: Vec<f64>,
}

impl Term {
    /// The scores of one row, whose columns `value` reads. It has none if a level is unknown.
    ///
    /// `n_last` is how many steps its last axis has.
    pub(crate) fn look_up(&self, n_last: usize, value: impl Fn(usize) -> f64) -> &[f64] {
        let width = self.scores.len() / self.rows.len();
        let step = |axis: &Axis| axis.step(value(axis.feature));
        let cell = match &self.axes[..] {
            [first, second] => step(first).zip(step(second)).map(|(a, b)| a * n_last + b),
            axes => step(&axes[0]),
        };
        cell.map_or(&[], |cell| &self.scores[cell * width..][..width])
    }

    /// The mean size of its scores over the training rows.
    pub fn importance(&self) -> f64 {
        let (width, n_rows) = (
            self.scores.len() / self.rows.len(),
            self.rows.iter().map(|&rows| rows as f64).sum::<f64>(),
        );
        let cells = self.scores.chunks(width).zip(&self.rows);
        let sizes = cells.map(|(scores, &rows)| {
            rows as f64 / n_rows.max(1.0) * scores.iter().map(|own| own.abs()).sum::<f64>()
        });
        sizes.sum::<f64>() / width as f64
    }
}
