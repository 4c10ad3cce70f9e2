//! Squared error, which predicts the mean.

use super::formula::{Formula, Terms};

pub struct SquaredError;

impl Formula for SquaredError {
    #[inline(always)]
    fn terms(&self, target: f64, score: f64, _: f64) -> Terms {
        let error = target - score;
        Terms { loss: error * error, residual: error, hessian: 1.0 }
    }
}
