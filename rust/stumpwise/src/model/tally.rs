//! How the training rows fell among the steps that a model's stumps cut one feature into.

use crate::data::{Feature, Test};

/// One feature's training rows of positive weight. It has no part in any prediction.
#[derive(Clone, Debug, PartialEq)]
pub struct Tally {
    /// The column's index.
    pub feature: usize,
    /// Where a number's intervals end, ascending. A category has none.
    pub ends: Vec<Test>,
    /// The rows with a missing value, and then those of each interval or level.
    pub rows: Vec<usize>,
    /// A number's lowest and highest finite value, if it had any.
    pub range: Option<[f64; 2]>,
}

impl Tally {
    /// Whether it has a count for each step of one of these features.
    pub(crate) fn suits(&self, features: &[Feature]) -> bool {
        let Some(feature) = features.get(self.feature) else { return false };
        let is_end = |end: &Test| end.threshold().is_some_and(|own| own < f64::INFINITY);
        let n_steps =
            if feature.is_category() { feature.levels.len() } else { self.ends.len() + 1 };
        self.rows.len() == 1 + n_steps
            && self.rows.iter().all(|&rows| rows <= crate::util::MAX_ROWS)
            && (self.ends.is_empty() || !feature.is_category())
            && self.ends.iter().all(is_end)
            && self
                .range
                .is_none_or(|[low, high]| f64::MIN <= low && low <= high && high <= f64::MAX)
    }

    /// The rows of the steps that end at `thresholds`, if those are among its own.
    pub(crate) fn merged(&self, thresholds: &[f64]) -> Option<Vec<usize>> {
        let (first, rest) = self.rows.split_at(self.rows.len() - self.ends.len());
        let (mut rows, mut wanted) = (first.to_vec(), thresholds.iter().peekable());
        for (end, &next) in self.ends.iter().zip(rest) {
            match wanted.next_if(|&&threshold| Some(threshold) == end.threshold()) {
                Some(_) => rows.push(next),
                None => *rows.last_mut()? += next,
            }
        }
        wanted.next().is_none().then_some(rows)
    }
}
