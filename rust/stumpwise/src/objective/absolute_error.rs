//! Absolute error, which predicts the median. It is twice the pinball loss at 0.5.

use super::formula::{Errors, Formula, Terms};
use super::quantile::Quantile;

pub struct AbsoluteError;

impl Formula for AbsoluteError {
    #[inline(always)]
    fn terms(&self, target: f64, score: f64, _: f64) -> Terms {
        let half = Quantile(0.5).terms(target, score, 0.0);
        Terms { loss: 2.0 * half.loss, residual: 2.0 * half.residual, ..half }
    }

    fn leaf_value(&self, errors: Errors) -> Option<f64> {
        Quantile(0.5).leaf_value(errors)
    }
}
