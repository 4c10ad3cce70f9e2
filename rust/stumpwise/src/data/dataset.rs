//! The target and starting weights of some rows, as every algorithm reads them.

use std::sync::Arc;

use super::examples::{Examples, Target};
use crate::model::ensemble::n_scores;
use crate::split::weights::ClassWeights;
use crate::util::math::ln;
use crate::util::simd::SlotSums;

pub struct Dataset {
    /// 0 for regression.
    pub n_classes: usize,
    /// Empty for regression.
    pub classes: Arc<[u16]>,
    /// Empty for classification.
    pub values: Vec<f64>,
    pub weights: Arc<[f64]>,
    /// The weight and the number of the rows that have any, in each class or, for regression, in all.
    pub groups: Vec<(f64, usize)>,
}

impl Dataset {
    pub fn new(examples: &Examples, n_classes: usize) -> Self {
        let (classes, values) = match examples.target {
            Target::Classes(classes) => {
                (classes.iter().map(|&class| class as u16).collect(), Vec::new())
            }
            Target::Values(values) => (Arc::default(), values.to_vec()),
        };
        let weights = examples
            .weights
            .map_or_else(|| std::iter::repeat_n(1.0, examples.target.len()).collect(), Arc::from);
        Self::counted(n_classes, classes, values, weights)
    }

    fn counted(
        n_classes: usize,
        classes: Arc<[u16]>,
        values: Vec<f64>,
        weights: Arc<[f64]>,
    ) -> Self {
        let mut data = Self { n_classes, classes, values, weights, groups: Vec::new() };
        let (mut totals, mut counts) =
            (SlotSums::new(n_classes.max(1)), SlotSums::new(n_classes.max(1)));
        for (row, &weight) in data.weights.iter().enumerate() {
            totals.add(data.group(row), row, weight);
            counts.add(data.group(row), row, f64::from(weight > 0.0));
        }
        data.groups = totals
            .totals()
            .into_iter()
            .zip(counts.totals())
            .map(|(total, count)| (total, count as usize))
            .collect();
        data
    }

    pub fn with_weights(self, weights: Arc<[f64]>) -> Self {
        Self::counted(self.n_classes, self.classes, self.values, weights)
    }

    /// The same rows, with the total weight shared equally among the classes.
    pub fn balanced(self) -> Self {
        let share = self.total() / self.n_present_classes() as f64;
        let balance = |(row, &weight): (usize, &f64)| {
            if weight > 0.0 { weight / self.groups[self.group(row)].0 * share } else { 0.0 }
        };
        let weights = self.weights.iter().enumerate().map(balance).collect();
        self.with_weights(weights)
    }

    pub fn select(&self, rows: &[u32]) -> Self {
        fn pick<T: Copy, C: FromIterator<T>>(all: &[T], rows: &[u32]) -> C {
            rows.iter().filter_map(|&row| all.get(row as usize).copied()).collect()
        }
        Self::counted(
            self.n_classes,
            pick(&self.classes, rows),
            pick(&self.values, rows),
            pick(&self.weights, rows),
        )
    }

    /// The row's class, or 0 for regression.
    #[inline]
    pub fn group(&self, row: usize) -> usize {
        self.classes.get(row).map_or(0, |&class| class.into())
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

    /// The larger of the weight sum and the row count, which keeps weights equal to repeated rows.
    pub fn size(&self) -> f64 {
        self.total().max(self.n_present_rows() as f64)
    }

    /// The scores whose probabilities are the classes' shares of the weight.
    pub fn prior(&self) -> Vec<f64> {
        let logs: Vec<f64> =
            self.groups.iter().map(|group| ln((group.0 / self.total()).max(1e-100))).collect();
        if let [first, second] = logs[..] { vec![second - first] } else { logs }
    }

    /// The starting weights, with a slot for each class.
    pub fn class_weights(&self) -> ClassWeights {
        ClassWeights::new(
            self.n_rows(),
            self.n_classes,
            self.classes.clone(),
            self.weights.to_vec(),
        )
    }

    /// Each row that has weight, as (`value(row)`, weight).
    pub fn weighted(&self, value: impl Fn(usize) -> f64) -> Vec<(f64, f64)> {
        self.weights
            .iter()
            .enumerate()
            .filter(|(_, weight)| **weight > 0.0)
            .map(|(row, &weight)| (value(row), weight))
            .collect()
    }
}
