//! The checked target and starting weights of some rows, as every algorithm reads them.

use std::sync::{Arc, OnceLock};

use super::examples::{ClassWeight, Examples, Target};
use crate::util::{Result, SlotSums, ensure, ln};

/// Sums of squares of anything up to here stay finite.
const LARGEST: f64 = 1e100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Regression,
    /// One or two classes, which share a score.
    Binary,
    /// More classes, with a score each.
    Multiclass,
}

impl Task {
    pub fn of(n_classes: usize) -> Self {
        match n_classes {
            0 => Self::Regression,
            1 | 2 => Self::Binary,
            _ => Self::Multiclass,
        }
    }
}

/// How many scores a row has.
pub fn n_scores(n_classes: usize) -> usize {
    if Task::of(n_classes) == Task::Multiclass { n_classes } else { 1 }
}

#[derive(Default)]
pub struct Dataset {
    /// 0 for regression.
    pub n_classes: usize,
    /// Empty for regression.
    pub classes: Arc<[u16]>,
    /// Empty for classification.
    pub values: Vec<f64>,
    /// Where each row's scores start, row by row. Empty if they start at zero.
    pub offset: Vec<f64>,
    /// Whether a regression's scores, and so its offsets, are logarithms.
    pub has_log_link: bool,
    /// What the offset alone predicts, once a large category has needed it.
    pub expected: OnceLock<Vec<f64>>,
    pub weights: Arc<[f64]>,
    pub has_unit_weights: bool,
    /// The weight and the count of the rows of positive weight: in each class, or for regression in all.
    pub groups: Vec<(f64, usize)>,
    /// What each class's weights were multiplied by.
    pub class_factors: Option<Vec<f64>>,
}

impl Dataset {
    /// Checks the rows. Messages add `suffix` to the names X, y and sample_weight.
    pub fn new(examples: &Examples, n_classes: usize, suffix: &str) -> Result<Self> {
        let n_rows = match examples.target {
            Target::Classes(classes) => classes.len(),
            Target::Values(values) => values.len(),
        };
        if let Some(table) = &examples.table {
            let found = table.n_rows();
            ensure!(
                found == n_rows,
                "X{suffix} has {found} rows but y{suffix} has {n_rows}; they must be equally long"
            );
            ensure!(table.n_columns() > 0, "X{suffix} has no columns; at least one is needed");
        }
        ensure!(n_rows > 0, "y{suffix} has no rows; at least one is needed");
        let mut data = Self { n_classes, ..Self::default() };
        match examples.target {
            Target::Classes(classes) => {
                ensure!(
                    n_classes > 0,
                    "y{suffix} holds classes, but this method is for regression; pass values"
                );
                let last = classes.iter().copied().max().unwrap_or(0) as usize;
                ensure!(
                    last < n_classes,
                    "y{suffix} has class number {last}, but there are {n_classes} classes; number them from 0"
                );
                data.classes = classes.iter().map(|&class| class as u16).collect();
            }
            Target::Values(values) => {
                ensure!(
                    n_classes == 0,
                    "y{suffix} holds values, but this method is for classification; pass classes"
                );
                let bad = values.iter().position(|value| value.is_nan() || value.abs() > LARGEST);
                ensure!(
                    bad.is_none(),
                    "y{suffix} is NaN, infinite or beyond ±1e100 in row {}; drop such rows, or rescale y",
                    bad.unwrap_or(0)
                );
                // Gains are squares, which would underflow.
                let largest = values.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
                ensure!(
                    largest == 0.0 || largest >= 1e-140,
                    "y{suffix} is all within ±1e-140 of zero; rescale y"
                );
                data.values = values.to_vec();
            }
        }
        if let Some(table) = &examples.table {
            data.offset = table.checked_offset(data.n_scores(), suffix)?.to_vec();
        }
        let name = format!("sample_weight{suffix}");
        examples.weights.map_or(Ok(()), |weights| check_weights(weights, n_rows, &name))?;
        let ones = || std::iter::repeat_n(1.0, n_rows).collect();
        data = data.with_weights(examples.weights.map_or_else(ones, Arc::from));
        if let Some(class_weight) = &examples.class_weight {
            let share = data.equal_share();
            let balance = |&(weight, rows): &(f64, _)| if rows > 0 { share / weight } else { 1.0 };
            let factors = match class_weight {
                ClassWeight::Balanced => data.groups.iter().map(balance).collect(),
                ClassWeight::Factors(factors) => factors.clone(),
            };
            let is_weight = |factor: &f64| (0.0..f64::INFINITY).contains(factor);
            ensure!(
                factors.len() == n_classes
                    && factors.iter().all(is_weight)
                    && factors.iter().sum::<f64>() > 0.0,
                "class_weight must hold a finite weight of at least 0 for each class, and not all 0"
            );
            data = data.reweighted(|class, weight| factors[class] * weight);
            data.class_factors = Some(factors);
        }
        let total = data.total();
        ensure!(total > 0.0, "{name} is all zero; at least one weight must be non-zero");
        ensure!(
            (1.0 / LARGEST..=LARGEST).contains(&total),
            "{name} sums to {total:e}, outside 1e-100 to 1e100; rescale it"
        );
        Ok(data)
    }

    pub fn with_weights(self, weights: Arc<[f64]>) -> Self {
        let n_groups = self.n_classes.max(1);
        let (mut totals, mut counts) = (SlotSums::new(n_groups), SlotSums::new(n_groups));
        for (row, &weight) in weights.iter().enumerate() {
            totals.add(self.group(row), row, weight);
            counts.add(self.group(row), row, f64::from(weight > 0.0));
        }
        let counts = counts.totals().into_iter().map(|count| count as usize);
        let has_unit_weights = weights.iter().fold(true, |all, &weight| all & (weight == 1.0));
        Self {
            groups: totals.totals().into_iter().zip(counts).collect(),
            weights,
            has_unit_weights,
            ..self
        }
    }

    /// The weight of each class that has any, if they share the total equally.
    fn equal_share(&self) -> f64 {
        self.total() / self.n_present_classes() as f64
    }

    pub fn balanced(self) -> Self {
        let (share, totals) = (self.equal_share(), self.groups.clone());
        self.reweighted(|class, weight| weight / totals[class].0 * share)
    }

    /// The same rows, each positive weight replaced by `change(class, weight)`.
    fn reweighted(self, change: impl Fn(usize, f64) -> f64) -> Self {
        let new = |(row, &weight): (usize, &f64)| {
            if weight > 0.0 { change(self.group(row), weight) } else { 0.0 }
        };
        let weights = self.weights.iter().enumerate().map(new).collect();
        self.with_weights(weights)
    }

    pub fn select(&self, rows: &[u32]) -> Self {
        fn pick<T: Copy, C: FromIterator<T>>(all: &[T], rows: &[u32]) -> C {
            rows.iter().filter_map(|&row| all.get(row as usize).copied()).collect()
        }
        let (classes, values) = (pick(&self.classes, rows), pick(&self.values, rows));
        let by_row = Vec::from_iter(self.offset.chunks(self.n_scores()));
        let offset = pick::<_, Vec<_>>(&by_row, rows).concat();
        let Self { n_classes, has_log_link, .. } = *self;
        Self { n_classes, classes, values, offset, has_log_link, ..Self::default() }
            .with_weights(pick(&self.weights, rows))
    }

    /// The row's class, or 0 for regression.
    #[inline]
    pub fn group(&self, row: usize) -> usize {
        self.classes.get(row).map_or(0, |&class| class.into())
    }

    #[inline]
    pub fn offset_of(&self, row: usize, score: usize) -> f64 {
        self.offset.get(row * self.n_scores() + score).copied().unwrap_or(0.0)
    }

    /// What a regression's offset leaves to be learned.
    pub fn value_less_offset(&self, row: usize) -> f64 {
        self.values[row] - self.offset_of(row, 0)
    }

    /// The penalty, times the mean weight if that is under 1, so that small weights do not strengthen it.
    pub fn penalty(&self, l2_regularization: f64) -> f64 {
        l2_regularization * self.total() / self.size()
    }

    pub fn task(&self) -> Task {
        Task::of(self.n_classes)
    }

    pub fn n_rows(&self) -> usize {
        self.weights.len()
    }

    pub fn n_scores(&self) -> usize {
        n_scores(self.n_classes)
    }

    pub fn total(&self) -> f64 {
        self.groups.iter().map(|group| group.0).sum()
    }

    pub fn n_present_rows(&self) -> usize {
        self.groups.iter().map(|group| group.1).sum()
    }

    pub fn n_present_classes(&self) -> usize {
        self.groups.iter().filter(|group| group.1 > 0).count()
    }

    pub fn has_one_class(&self) -> bool {
        self.task() != Task::Regression && self.n_present_classes() == 1
    }

    /// The larger of the weight sum and the row count, which keeps weights equal to repeated rows.
    pub fn size(&self) -> f64 {
        self.total().max(self.n_present_rows() as f64)
    }

    /// The scores whose probabilities are the classes' proportions of the weight.
    pub fn prior(&self) -> Vec<f64> {
        let log = |class: &(f64, usize)| ln((class.0 / self.total()).max(1e-100));
        let logs: Vec<f64> = self.groups.iter().map(log).collect();
        if let [first, second] = logs[..] { vec![second - first] } else { logs }
    }

    /// The first value is subtracted before summing, so that a large shared part costs no precision.
    pub fn weighted_mean(&self, value: impl Fn(usize) -> f64) -> f64 {
        let targets = self.weighted(value);
        let gaps = targets.iter().map(|(value, weight)| (value - targets[0].0) * weight);
        targets[0].0 + gaps.sum::<f64>() / self.total()
    }

    /// Each row of positive weight, as (`value(row)`, weight).
    pub fn weighted(&self, value: impl Fn(usize) -> f64) -> Vec<(f64, f64)> {
        let present = self.weights.iter().enumerate().filter(|(_, weight)| **weight > 0.0);
        present.map(|(row, &weight)| (value(row), weight)).collect()
    }
}

fn check_weights(weights: &[f64], n_rows: usize, name: &str) -> Result<()> {
    let found = weights.len();
    ensure!(found == n_rows, "{name} has {found} entries for {n_rows} rows; give one for each");
    if let Some(row) = weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) {
        ensure!(
            weights[row].is_finite(),
            "{name} is NaN or infinite in row {row}; give it a finite weight, or 0 to leave it out"
        );
        ensure!(
            false,
            "Negative values in data passed to `{name}` (row {row}) have no meaning in boosting; with two classes, give those rows the other label and the absolute weight; otherwise leave them out. Keep the signs for evaluation"
        );
    }
    Ok(())
}
