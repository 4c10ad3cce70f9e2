//! The rule by which a split sends a row left or right.

use super::feature::{Feature, level_of};

/// Which present values go left.
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// Values at or below the threshold.
    AtMost(f64),
    /// Only -∞. No finite threshold separates it from the lowest finite number.
    NegativeInfinity,
    /// Every value: the split is "missing against the rest".
    Present,
    /// These levels of a category, ascending.
    In(Vec<u32>),
}

impl Test {
    /// The condition that separates neighbouring values `low < high`: their midpoint, kept below `high`.
    pub(crate) fn between(low: f64, high: f64) -> Self {
        let middle = match (low.is_finite(), high.is_finite()) {
            (false, false) => 0.0,
            _ => (low / 2.0 + high / 2.0).clamp(f64::MIN, f64::MAX),
        };
        match if low <= middle && middle < high { middle } else { low } {
            f64::NEG_INFINITY => Self::NegativeInfinity,
            threshold => Self::AtMost(threshold + 0.0),
        }
    }

    /// How many significant digits print the threshold well inside the gap from `low` to `high`,
    /// if the usual seven do not.
    pub(crate) fn digits_to_part(&self, low: f64, high: f64) -> Option<u8> {
        let (mut digits, mut rounding) = (7, 5e-7 * self.threshold()?.abs());
        while digits < 17 && rounding > (high - low) / 4.0 {
            (digits, rounding) = (digits + 1, rounding / 10.0);
        }
        (digits > 7).then_some(digits)
    }

    /// The largest number that goes left, or `None` for a category.
    #[inline]
    pub fn threshold(&self) -> Option<f64> {
        match *self {
            Self::AtMost(threshold) => Some(threshold),
            Self::NegativeInfinity => Some(f64::NEG_INFINITY),
            Self::Present => Some(f64::INFINITY),
            Self::In(_) => None,
        }
    }
}

/// A split rule: a condition on one feature, which sends every row left or right.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    /// The column's index.
    pub feature: usize,
    /// Which present values go left.
    pub test: Test,
    /// Whether missing values, and unknown levels, go left.
    pub missing_left: bool,
}

impl Question {
    /// An ordered category is searched as a number. This lists the levels at or below its cut.
    pub(crate) fn list_levels(&mut self, features: &[Feature]) {
        let feature = &features[self.feature];
        if let (true, Some(cut)) = (feature.ordered, self.test.threshold()) {
            let levels = 0..feature.levels.len() as u32;
            self.test = Test::In(levels.take_while(|&level| f64::from(level) <= cut).collect());
        }
    }

    /// What is wrong with it as a rule on these features, if anything.
    pub(crate) fn check(&self, features: &[Feature]) -> Result<(), &'static str> {
        let feature =
            features.get(self.feature).ok_or("splits on a feature that does not exist")?;
        let suits = match &self.test {
            Test::In(levels) => {
                let end = levels.last().map_or(0, |&last| last as usize + 1);
                let is_set = end <= feature.levels.len() && levels.is_sorted_by(|a, b| a < b);
                feature.is_category() && is_set && (end == levels.len() || !feature.ordered)
            }
            Test::AtMost(threshold) => !feature.is_category() && threshold.is_finite(),
            Test::NegativeInfinity | Test::Present => !feature.is_category(),
        };
        suits.then_some(()).ok_or("has a threshold or levels that do not suit its feature")
    }

    /// The reverse of [`Self::list_levels`].
    pub(crate) fn as_searched(&self, features: &[Feature]) -> Self {
        let test = match &self.test {
            Test::In(levels) if features[self.feature].ordered => {
                Test::AtMost(levels.len() as f64 - 0.5)
            }
            test => test.clone(),
        };
        Self { test, ..*self }
    }

    /// Whether `value` goes left. `n_levels` matters for categories only.
    #[inline]
    pub fn goes_left(&self, value: f64, n_levels: usize) -> bool {
        match (&self.test, self.test.threshold()) {
            (Test::In(left), _) => level_of(value, n_levels)
                .map_or(self.missing_left, |level| left.binary_search(&(level as u32)).is_ok()),
            (_, threshold) => {
                threshold.is_some_and(|limit| value <= limit) | (value.is_nan() & self.missing_left)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_threshold_always_parts_its_neighbours() {
        let values = [f64::NEG_INFINITY, f64::MIN, -1.0, 0.0, 5e-324, 1e-323, 1.0];
        let values = [&values[..], &[1f64.next_up(), f64::MAX, f64::INFINITY]].concat();
        for (index, &low) in values.iter().enumerate() {
            for &high in &values[index + 1..] {
                let threshold = Test::between(low, high).threshold().unwrap();
                assert!(low <= threshold && threshold < high, "{low} {high}");
                assert!(threshold.is_finite() || high == f64::MIN);
            }
        }
        assert_eq!(Test::between(1.0, 2.0), Test::AtMost(1.5));
    }
}
