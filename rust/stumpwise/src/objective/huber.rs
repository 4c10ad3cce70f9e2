//! Huber's loss: squared up to delta, a quantile of the absolute errors, and linear beyond it.

use super::formula::{Errors, Formula, Terms};
use crate::data::Dataset;
use crate::options::check_fraction;
use crate::util::{Result, TIE, lower_quantile};

#[derive(Default)]
pub struct Huber {
    quantile: f64,
    delta: f64,
    /// A cache of `common_target`. Its rows are left out of delta, which they would otherwise hold at zero.
    common_target: Option<Option<f64>>,
}

impl Huber {
    pub fn new(quantile: f64) -> Self {
        Self { quantile, ..Self::default() }
    }
}

/// The median target, if the rows that equal it hold `quantile` of the weight, and others exist.
fn common_target(data: &Dataset, quantile: f64) -> Option<f64> {
    let mut targets = data.weighted(|row| data.value_less_offset(row));
    let median = lower_quantile(&mut targets, 0.5);
    let others: f64 = targets.iter().filter(|(value, _)| *value != median).map(|row| row.1).sum();
    (others > 0.0 && others <= (1.0 - quantile + TIE) * data.total()).then_some(median)
}

impl Formula for Huber {
    #[inline(always)]
    fn terms(&self, target: f64, score: f64, _: f64) -> Terms {
        let error = target - score;
        let residual = error.max(-self.delta).min(self.delta);
        Terms { loss: residual * (error - residual / 2.0), residual, hessian: 1.0 }
    }

    fn check(&self) -> Result<()> {
        check_fraction("quantile", self.quantile)
    }

    /// One step from the median (Friedman 2001).
    fn leaf_value(&self, errors: Errors) -> Option<f64> {
        let mut errors = errors();
        let median = lower_quantile(&mut errors, 0.5);
        let pulls =
            errors.iter().map(|&(error, weight)| weight * self.terms(error, median, 0.0).residual);
        let weight: f64 = errors.iter().map(|error| error.1).sum();
        Some(median + pulls.sum::<f64>() / weight.max(f64::MIN_POSITIVE))
    }

    fn is_adaptive(&self) -> bool {
        true
    }

    fn adapt(&mut self, data: &Dataset, score: &dyn Fn(usize) -> f64) {
        let common = *self.common_target.get_or_insert_with(|| common_target(data, self.quantile));
        let mut errors = data.weighted(|row| match data.value_less_offset(row) {
            value if Some(value) == common => f64::NAN,
            _ => (data.values[row] - score(row)).abs(),
        });
        errors.retain(|error| !error.0.is_nan());
        self.delta = lower_quantile(&mut errors, self.quantile);
        if self.delta == 0.0 {
            // A delta of zero would clip every gradient to nothing.
            errors.retain(|error| error.0 > 0.0);
            self.delta = lower_quantile(&mut errors, self.quantile);
        }
    }
}
