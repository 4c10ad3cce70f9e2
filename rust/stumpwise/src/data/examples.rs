//! Rows with their answers.

use super::table::Table;
use crate::util::error::{Error, Result, ensure};

/// What to predict.
#[derive(Clone, Copy, Debug)]
pub enum Target<'a> {
    /// Each row's class, numbered from 0.
    Classes(&'a [u32]),
    /// Each row's value.
    Values(&'a [f64]),
}

impl Target<'_> {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Classes(classes) => classes.len(),
            Self::Values(values) => values.len(),
        }
    }
}

/// Rows to train or validate on.
#[derive(Clone)]
pub struct Examples<'a> {
    pub(crate) table: Option<Table<'a>>,
    pub(crate) target: Target<'a>,
    pub(crate) weights: Option<&'a [f64]>,
}

/// Sums of squares of anything up to here stay finite.
const LARGEST: f64 = 1e100;

impl<'a> Examples<'a> {
    /// A table's rows, equally weighted.
    pub fn new(table: &Table<'a>, target: Target<'a>) -> Self {
        Self { table: Some(table.clone()), target, weights: None }
    }

    /// Rows whose features only the caller's own [`WeakLearner`](crate::WeakLearner) knows.
    pub fn without_table(target: Target<'a>) -> Self {
        Self { table: None, target, weights: None }
    }

    /// Gives each row a weight. A whole number acts as that many copies, and 0 as no row.
    pub fn weighted(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Checks the rows. Messages add `suffix` to the names X, y and sample_weight.
    pub(crate) fn check(&self, n_classes: usize, suffix: &str) -> Result<()> {
        let n_rows = self.target.len();
        if let Some(table) = &self.table {
            ensure!(
                table.n_rows() == n_rows,
                Input,
                "X{suffix} has {} rows but y{suffix} has {n_rows}; they must be equally long",
                table.n_rows()
            );
            ensure!(
                table.n_columns() > 0,
                Input,
                "X{suffix} has no columns; at least one is needed"
            );
        }
        ensure!(n_rows > 0, Input, "y{suffix} has no rows; at least one is needed");
        match self.target {
            Target::Classes(classes) => {
                ensure!(
                    n_classes > 0,
                    Input,
                    "y{suffix} holds classes, but this method is for regression; pass values"
                );
                let last = classes.iter().copied().max().unwrap_or(0);
                ensure!(
                    (last as usize) < n_classes,
                    Input,
                    "y{suffix} has class number {last}, but there are {n_classes} classes; number them from 0"
                );
            }
            Target::Values(values) => {
                ensure!(
                    n_classes == 0,
                    Input,
                    "y{suffix} holds values, but this method is for classification; pass classes"
                );
                let bad = values.iter().position(|value| value.is_nan() || value.abs() > LARGEST);
                ensure!(
                    bad.is_none(),
                    Input,
                    "y{suffix} is NaN, infinite or beyond ±1e100 in row {}; drop such rows, or rescale y",
                    bad.unwrap_or(0)
                );
            }
        }
        self.weights.map_or(Ok(()), |weights| check_weights(weights, n_rows, suffix))
    }
}

fn check_weights(weights: &[f64], n_rows: usize, suffix: &str) -> Result<()> {
    let name = format!("sample_weight{suffix}");
    ensure!(
        weights.len() == n_rows,
        Input,
        "{name} has {} entries for {n_rows} rows; give one for each",
        weights.len()
    );
    if let Some(row) = weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) {
        return Err(Error::Input(if weights[row].is_finite() {
            format!(
                "Negative values in data passed to `{name}` (row {row}) have no meaning in boosting; leave those rows out of training, and keep them for evaluation"
            )
        } else {
            format!(
                "{name} is NaN or infinite in row {row}; give it a finite weight, or 0 to leave it out"
            )
        }));
    }
    let total: f64 = weights.iter().sum();
    ensure!(total > 0.0, Input, "{name} is all zero; at least one weight must be non-zero");
    ensure!(
        (1.0 / LARGEST..=LARGEST).contains(&total),
        Input,
        "{name} sums to {total:e}, outside 1e-100 to 1e100; rescale it"
    );
    Ok(())
}
